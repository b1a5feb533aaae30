//! The one renderer of charts, for the page and for the files beside the Markdown.
//!
//! Across, places are percentages; down, they are pixels. So a plot fills any width, and its text keeps its size.

mod canvas;
pub mod file;
pub mod legend;
mod rows;
mod scale;
mod xy;

use self::canvas::Canvas;
use super::markup::LabelIds;
use super::values::chart::{Chart, Plot};

/// The colours, and how a plot's parts look.
pub const STYLE: &str = include_str!("chart.css");
/// What marks refer to. A document holds it once.
pub const SHAPES: &str = concat!(
    r#"<defs><circle id="shape0" r="4"/><path id="shape1" d="M-3.6-3.6h7.2v7.2h-7.2z"/>"#,
    r#"<path id="shape2" d="M0-4.8 4.8 3.8h-9.6z"/><path id="shape3" d="M0-5 5 0 0 5-5 0z"/>"#,
    r#"<path id="shape4" d="M0 4.8 4.8-3.8h-9.6z"/><path id="cross" d="M-3.6-3.6 3.6 3.6m0-7.2-7.2 7.2"/>"#,
    r#"<circle id="dot" r="2.9"/></defs>"#
);
/// About what a character takes.
const CHARACTER_WIDTH: f64 = 6.8;

/// The elements of a plot, and the room that its labels take beside it.
pub struct Drawn {
    pub elements: String,
    pub height: f64,
    pub left: f64,
    pub right: f64,
}

/// Only a plot for the page, which brings its `labels`, gets tips and links.
pub fn draw(chart: &Chart, labels: Option<&mut LabelIds>) -> Drawn {
    let canvas = Canvas::new(labels);
    match &chart.plot {
        Plot::Rows(plot) => rows::draw(plot, canvas),
        Plot::Xy(plot) => xy::draw(plot, chart.is_brief, canvas),
    }
}

fn width_of(text: &str) -> f64 {
    text.chars().count() as f64 * CHARACTER_WIDTH
}
