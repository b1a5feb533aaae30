//! A canvas and its axes.

use crate::stats::round;
use crate::text::{abridged, number};

pub const WIDTH: f64 = 860.0;
pub const MARGIN: f64 = 20.0;
/// Okabe and Ito's, which colour-blind readers can tell apart.
pub const COLOURS: [&str; 7] = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#8b929c"];
/// The picture brings its own background, since a site's theme need not be the one that the browser reports.
const STYLE: &str = "svg{font:12px system-ui,sans-serif;--paper:#fff;--ink:#1c2128;--muted:#59636e;--grid:#e4e7eb}\
    @media(prefers-color-scheme:dark){svg{--paper:#151b23;--ink:#e6edf3;--muted:#9aa4b0;--grid:#2c343f}}\
    text{fill:#1c2128;fill:var(--ink)}.paper{fill:#fff;fill:var(--paper)}.muted{fill:var(--muted)}\
    .title{font-size:16px}.title,.strong{font-weight:600}.middle{text-anchor:middle}.end{text-anchor:end}\
    .grid{stroke:#e4e7eb;stroke:var(--grid)}.ink{stroke:#1c2128;stroke:var(--ink);stroke-width:2}\
    .target{stroke:#59636e;stroke:var(--muted);stroke-dasharray:5 4}";
/// About what a character takes.
const CHARACTER_WIDTH: f64 = 6.6;

pub type Point = (f64, f64);

pub struct Canvas(String);

impl Canvas {
    pub fn new(title: &str, subtitle: &str) -> Self {
        let mut canvas = Self(String::new());
        canvas.text((MARGIN, 32.0), "title", &clipped(title, (WIDTH - 2.0 * MARGIN) * 0.72));
        canvas.text((MARGIN, 52.0), "muted", subtitle);
        canvas
    }

    fn add(&mut self, element: &str) {
        self.0.extend([element, "\n"]);
    }

    pub fn text(&mut self, (x, y): Point, class: &str, text: &str) {
        self.add(&format!(r#"<text x="{x:.1}" y="{y:.1}" class="{class}">{}</text>"#, escape(text)));
    }

    pub fn line(&mut self, (x1, y1): Point, (x2, y2): Point, class: &str) {
        self.add(&format!(r#"<path d="M{x1:.1} {y1:.1}L{x2:.1} {y2:.1}" class="{class}"/>"#));
    }

    pub fn segment(&mut self, (x1, y1): Point, (x2, y2): Point, colour: &str) {
        self.add(&format!(r#"<path d="M{x1:.1} {y1:.1}L{x2:.1} {y2:.1}" stroke="{colour}" stroke-width="2"/>"#));
    }

    pub fn dot(&mut self, (x, y): Point, colour: &str) {
        self.add(&format!(r#"<circle cx="{x:.1}" cy="{y:.1}" r="4" fill="{colour}" opacity=".8"/>"#));
    }

    pub fn ring(&mut self, (x, y): Point, colour: &str) {
        self.add(&format!(r#"<circle cx="{x:.1}" cy="{y:.1}" r="4" fill="none" stroke="{colour}" stroke-width="2"/>"#));
    }

    pub fn cross(&mut self, (x, y): Point, colour: &str) {
        self.segment((x - 4.0, y - 4.0), (x + 4.0, y + 4.0), colour);
        self.segment((x - 4.0, y + 4.0), (x + 4.0, y - 4.0), colour);
    }

    pub fn bar(&mut self, (x, y): Point, (width, height): Point, colour: &str) {
        self.add(&format!(r#"<rect x="{x:.1}" y="{y:.1}" width="{width:.1}" height="{height:.1}" fill="{colour}"/>"#));
    }

    /// Wraps as needed, and gives the height that it ends at.
    pub fn legend<'a>(&mut self, mut y: f64, entries: impl IntoIterator<Item = (&'a str, &'a str)>) -> f64 {
        let mut x = MARGIN;
        for (name, colour) in entries {
            let name = clipped(name, WIDTH - 4.0 * MARGIN);
            let width = 38.0 + name.chars().count() as f64 * CHARACTER_WIDTH;
            if x > MARGIN && x + width > WIDTH {
                (x, y) = (MARGIN, y + 18.0);
            }
            self.bar((x, y - 9.0), (10.0, 10.0), colour);
            self.text((x + 15.0, y), "", &name);
            x += width;
        }
        y
    }

    /// Grid lines from `top` to `bottom`, with their values and the title below.
    pub fn x_axis(&mut self, scale: &Scale, (top, bottom): (f64, f64), title: &str) {
        for &tick in &scale.ticks {
            self.line((scale.at(tick), top), (scale.at(tick), bottom), "grid");
            self.text((scale.at(tick), bottom + 16.0), "muted middle", &number(tick));
        }
        self.text((f64::midpoint(scale.pixels.0, scale.pixels.1), bottom + 36.0), "muted middle", title);
    }

    pub fn y_axis(&mut self, scale: &Scale, (left, right): (f64, f64), title: &str) {
        for &tick in &scale.ticks {
            self.line((left, scale.at(tick)), (right, scale.at(tick)), "grid");
            self.text((left - 8.0, scale.at(tick) + 4.0), "muted end", &number(tick));
        }
        self.text((MARGIN, scale.pixels.1 - 14.0), "muted", title);
    }

    pub fn finish(self, height: f64) -> String {
        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{WIDTH}\" height=\"{height}\" viewBox=\"0 0 {WIDTH} {height}\">\n\
             <style>{STYLE}</style>\n<rect width=\"100%\" height=\"100%\" rx=\"8\" class=\"paper\"/>\n{}</svg>\n",
            self.0
        )
    }
}

/// From values to pixels. It starts and ends on a tick.
pub struct Scale {
    ticks: Vec<f64>,
    is_log: bool,
    pixels: (f64, f64),
}

/// 1, 2, 5, 10, 20 and so on, from a millionth.
fn round_numbers() -> impl Iterator<Item = f64> {
    (-6..15).flat_map(|power| [1.0, 2.0, 5.0].map(|digit| round(digit * 10_f64.powi(power), 6)))
}

impl Scale {
    pub fn from_zero(values: impl Iterator<Item = f64>, pixels: (f64, f64)) -> Self {
        let highest = values.fold(0.0, f64::max);
        let step = round_numbers().find(|step| step * 8.0 >= highest).unwrap_or(highest);
        let ticks = (0..=(highest / step).ceil().max(1.0) as u32).map(|at| step * f64::from(at)).collect();
        Self { ticks, is_log: false, pixels }
    }

    /// For values above zero.
    pub fn log(values: impl Iterator<Item = f64>, pixels: (f64, f64)) -> Self {
        let (lowest, highest) = values.fold((f64::MAX, 0.0), |(low, high), value| (value.min(low), value.max(high)));
        let first = round_numbers().filter(|&tick| tick < lowest).last().unwrap_or(lowest / 2.0);
        let last = round_numbers().find(|&tick| tick > highest).unwrap_or(highest * 2.0);
        let between = round_numbers().filter(|&tick| first < tick && tick < last);
        Self { ticks: [first].into_iter().chain(between).chain([last]).collect(), is_log: true, pixels }
    }

    pub fn at(&self, value: f64) -> f64 {
        let ends = [self.ticks[0], self.ticks[self.ticks.len() - 1], value];
        let [first, last, value] = if self.is_log { ends.map(f64::ln) } else { ends };
        self.pixels.0 + (self.pixels.1 - self.pixels.0) * (value - first) / (last - first)
    }
}

/// Users' text, in the room that there is.
pub fn clipped(text: &str, width: f64) -> String {
    abridged(text, (width / CHARACTER_WIDTH) as usize)
}

/// XML has no way to write control characters.
fn escape(text: &str) -> String {
    let is_unwritable = |character: char| character.is_control() || matches!(character, '\u{fffe}' | '\u{ffff}');
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace(is_unwritable, " ")
}

#[cfg(test)]
mod tests {
    use super::Scale;

    #[test]
    fn scales_end_on_round_numbers_around_their_values() {
        let log = Scale::log([17.0, 330.0].into_iter(), (0.0, 100.0));
        assert_eq!(log.ticks, [10.0, 20.0, 50.0, 100.0, 200.0, 500.0]);
        let linear = Scale::from_zero([37.0].into_iter(), (100.0, 180.0));
        assert_eq!((linear.at(0.0), linear.at(5.0), linear.at(40.0)), (100.0, 110.0, 180.0));
        assert!(Scale::from_zero([0.0].into_iter(), (0.0, 1.0)).at(0.0).is_finite());
    }
}
