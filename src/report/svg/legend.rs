//! What a chart's colours and marks mean.

use itertools::Itertools;

use super::canvas::{colour_class, glyph, line_class};
use crate::report::values::chart::{Chart, Mark, Plot, Series, Standing};

/// The width and the height of a swatch.
pub const SWATCH: f64 = 18.0;
const BLOCK: &str = r#"<rect class="bar" x="3" y="3" width="12" height="12" rx="2"/>"#;

pub struct Key {
    pub text: String,
    /// Elements that fill a square of [`SWATCH`].
    pub swatch: String,
}

impl Key {
    fn new(text: &str, colour: Option<usize>, shape: &str) -> Self {
        Self { text: text.into(), swatch: format!(r#"<g class="{}">{shape}</g>"#, colour_class(colour)) }
    }
}

pub fn of_colours(chart: &Chart) -> Vec<Key> {
    match &chart.plot {
        Plot::Xy(plot) => {
            let named = plot.series.iter().filter(|series| !series.name.is_empty());
            named.unique_by(|series| (&series.name, series.colour)).map(series_key).collect()
        }
        Plot::Rows(plot) => {
            let parts = plot.rows.iter().flat_map(|row| &row.bars).filter_map(|bar| Some((bar.part?, bar.colour)));
            let in_order = parts.unique().sorted_by_key(|(_, colour)| *colour);
            in_order.map(|(part, colour)| Key::new(part, Some(colour), BLOCK)).collect()
        }
    }
}

fn series_key(series: &Series) -> Key {
    let line = format!(r#"<path class="{}" d="M1 9h16"/>"#, line_class(series));
    let has_shape = series.marks.iter().any(|mark| mark.standing != Standing::Reading);
    let shape = if has_shape { glyph("9", 9.0, series.colour, Standing::Counts) } else { line };
    Key::new(&series.name, series.colour, &shape)
}

/// The same for all charts, so those that are shown together need it once.
pub fn of_marks(charts: &[Chart]) -> Vec<Key> {
    let standings = charts.iter().flat_map(marks_of).map(|mark| mark.standing).unique().sorted();
    standings
        .filter_map(|standing| Some(Key::new(meaning(standing)?, None, &glyph("9", 9.0, None, standing))))
        .collect()
}

fn marks_of(chart: &Chart) -> Vec<&Mark> {
    match &chart.plot {
        Plot::Xy(plot) => plot.series.iter().flat_map(|series| &series.marks).collect(),
        Plot::Rows(plot) => plot.rows.iter().flat_map(|row| &row.marks).collect(),
    }
}

fn meaning(standing: Standing) -> Option<&'static str> {
    match standing {
        Standing::Counts | Standing::Reading => None,
        Standing::Best => Some("a system's best load"),
        Standing::Misses => Some("misses a target"),
        Standing::Unjudged => Some("too short to judge, or lacks a figure"),
        Standing::Unsound => Some("did not do its work"),
        Standing::FailedJob => Some("its job failed"),
        Standing::Median => Some("median, with its 95% interval"),
    }
}
