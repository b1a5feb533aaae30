//! A chart as a picture that stands alone, with its title, legend and note.

use super::legend::{self, Key, SWATCH};
use super::{Drawn, SHAPES, STYLE, draw, width_of};
use crate::report::markup::escaped;
use crate::report::values::chart::Chart;
use crate::text::abridged;

const WIDTH: f64 = 720.0;
const MARGIN: f64 = 24.0;
const LINE_CHARS: usize = 100;

/// Elements, and the height that they take.
struct Sheet {
    elements: String,
    y: f64,
}

/// It brings its own background, since a site's theme need not be the one that the browser reports.
pub fn render(chart: &Chart) -> String {
    let mut sheet = Sheet { elements: String::new(), y: 16.0 };
    sheet.text(&chart.title, "title", 22.0);
    sheet.text(&chart.subject, "axis", 18.0);
    sheet.keys(legend::of_colours(chart));
    sheet.plot(draw(chart, None));
    sheet.keys(legend::of_marks(std::slice::from_ref(chart)));
    sheet.y += 4.0;
    sheet.text(&chart.note, "axis", 17.0);
    let (height, title) = (sheet.y + 20.0, escaped(&chart.title));
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" class=\"plot\" width=\"{WIDTH}\" height=\"{height}\" \
         viewBox=\"0 0 {WIDTH} {height}\" role=\"img\">\n<title>{title}</title>\n<style>\n{STYLE}</style>\n{SHAPES}\n\
         <rect class=\"paper\" width=\"100%\" height=\"100%\" rx=\"10\"/>\n{}</svg>\n",
        sheet.elements
    )
}

impl Sheet {
    fn text(&mut self, text: &str, class: &str, line_height: f64) {
        for line in textwrap::wrap(&abridged(text, 4 * LINE_CHARS), LINE_CHARS).iter().filter(|line| !line.is_empty()) {
            self.y += line_height;
            self.elements +=
                &format!("<text x=\"{MARGIN}\" y=\"{}\" class=\"{class}\">{}</text>\n", self.y, escaped(line));
        }
    }

    fn keys(&mut self, keys: Vec<Key>) {
        let mut x = f64::INFINITY;
        for Key { text, swatch } in keys {
            let text = abridged(&text, LINE_CHARS - 10);
            let width = (SWATCH + 4.0 + width_of(&text)).ceil();
            if x + width > WIDTH - MARGIN {
                (x, self.y) = (MARGIN, self.y + SWATCH + 4.0);
            }
            let (top, text) = (self.y - 13.0, escaped(&text));
            self.elements +=
                &format!("<g transform=\"translate({x} {top})\">{swatch}<text x=\"22\" y=\"13\">{text}</text></g>\n");
            x += width + 14.0;
        }
    }

    fn plot(&mut self, Drawn { elements, height, left, right }: Drawn) {
        let (x, y, width) = (MARGIN + left, self.y + 16.0, WIDTH - 2.0 * MARGIN - left - right);
        self.elements +=
            &format!("<svg x=\"{x}\" y=\"{y}\" width=\"{width}\" height=\"{height}\">\n{elements}</svg>\n");
        self.y = y + height;
    }
}
