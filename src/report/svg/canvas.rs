//! The elements that plots are made of. Each `x` is a share of the width, and each `y` is in pixels.

use itertools::Itertools;

use super::Drawn;
use crate::report::markup::{LabelIds, escaped};
use crate::report::values::Labels;
use crate::report::values::chart::{Mark, Point, Series, Standing};
use crate::stats::round;

const N_SHAPES: usize = 5;

pub struct Canvas<'a> {
    elements: String,
    /// Set for the page.
    labels: Option<&'a mut LabelIds>,
}

pub fn across(share: f64) -> String {
    format!("{}%", round(share * 100.0, 2))
}

pub fn down(y: f64) -> f64 {
    round(y, 1)
}

pub fn line_class(series: &Series) -> &'static str {
    if series.is_band { "trace band" } else { "trace" }
}

pub fn colour_class(colour: Option<usize>) -> String {
    colour.map_or("ink".into(), |colour| format!("c{colour}"))
}

/// Each colour has a shape too, for readers and printers that cannot tell colours apart.
pub fn glyph(x: &str, y: f64, colour: Option<usize>, standing: Standing) -> String {
    let own = format!("shape{}", colour.unwrap_or(0) % N_SHAPES);
    let (shape, class) = match standing {
        Standing::Counts => (own.as_str(), "counts"),
        Standing::Best => (own.as_str(), "best"),
        Standing::Misses => (own.as_str(), "misses"),
        Standing::Unjudged => (own.as_str(), "unjudged"),
        Standing::Unsound | Standing::FailedJob => ("cross", "unsound"),
        Standing::Reading => ("dot", "reading"),
        Standing::Median => ("shape3", "median"),
    };
    let y = down(y);
    let halo = match standing {
        Standing::Best => format!(r#"<circle class="halo" cx="{x}" cy="{y}" r="9"/>"#),
        _ => String::new(),
    };
    format!(r##"{halo}<use href="#{shape}" class="{class}" x="{x}" y="{y}"/>"##)
}

impl<'a> Canvas<'a> {
    pub fn new(labels: Option<&'a mut LabelIds>) -> Self {
        Self { elements: String::new(), labels }
    }

    pub fn add(&mut self, element: &str) {
        self.elements.extend([element, "\n"]);
    }

    /// What `fill` adds takes this colour, and is filtered as one.
    pub fn group(&mut self, colour: Option<usize>, labels: Option<&Labels>, fill: impl FnOnce(&mut Self)) {
        let labels = self.labels.as_mut().map(|ids| ids.attribute(labels)).unwrap_or_default();
        self.add(&format!(r#"<g class="{}"{labels}>"#, colour_class(colour)));
        fill(self);
        self.add("</g>");
    }

    /// `shift` moves it to the right, in pixels.
    pub fn text(&mut self, (x, y): Point, shift: f64, class: &str, text: &str) {
        let shift = if shift == 0.0 { String::new() } else { format!(r#" dx="{}""#, down(shift)) };
        self.add(&format!(
            r#"<text x="{}" y="{}"{shift} class="{class}">{}</text>"#,
            across(x),
            down(y),
            escaped(text)
        ));
    }

    pub fn line(&mut self, from: Point, to: Point, class: &str) {
        let (x1, y1, x2, y2) = (across(from.0), down(from.1), across(to.0), down(to.1));
        self.add(&format!(r#"<line x1="{x1}" y1="{y1}" x2="{x2}" y2="{y2}" class="{class}"/>"#));
    }

    /// A path takes no percentages, so it is stretched to the width.
    pub fn paths(&mut self, lines: impl Iterator<Item = Vec<Point>>, class: &str) {
        let point = |&(x, y): &Point| format!("{} {}", round(x * 1000.0, 0), down(y));
        let drawn = lines.filter(|line| line.len() > 1);
        let path = drawn.map(|line| format!("M{}", line.iter().map(point).join(" "))).join("");
        if !path.is_empty() {
            let frame = r#"viewBox="0 0 1000 100" height="100" preserveAspectRatio="none""#;
            self.add(&format!(r#"<svg {frame}><path class="{class}" d="{path}"/></svg>"#));
        }
    }

    pub fn mark(&mut self, mark: &Mark, (x, y): Point, colour: Option<usize>) {
        self.pointable(&glyph(&across(x), y, colour, mark.standing), &mark.tip, mark.link.as_deref());
    }

    /// A shape that tells its figures to a pointer, a keyboard and a screen reader.
    pub fn pointable(&mut self, shape: &str, tip: &[String], link: Option<&str>) {
        if self.labels.is_none() || tip.is_empty() {
            return self.add(shape);
        }
        let title = format!("<title>{}</title>", tip.iter().map(|line| escaped(line)).join("\n"));
        self.add(&match link {
            Some(id) => format!(r##"<a class="mark" href="#{id}">{title}{shape}</a>"##),
            None => format!(r#"<g class="mark">{title}{shape}</g>"#),
        });
    }

    pub fn finish(self, height: f64, left: f64, right: f64) -> Drawn {
        Drawn { elements: self.elements, height: height.ceil(), left: left.ceil(), right: right.ceil() }
    }
}
