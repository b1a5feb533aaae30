//! A chart as figures and words. `svg` alone turns it into a picture.

use itertools::Itertools;

use super::Labels;

/// How many series can be told apart.
pub const COLOURS: usize = 8;
/// The last colour is a grey.
pub const GREY: usize = COLOURS - 1;
const BRIEF_ROWS: usize = 4;

pub type Point = (f64, f64);

pub struct Chart {
    pub title: String,
    /// What it is of, for a picture that stands alone.
    pub subject: String,
    /// How to read it.
    pub note: String,
    pub plot: Plot,
    /// Its name beside the Markdown, if the first of its kind is written there.
    pub file: Option<&'static str>,
    pub is_brief: bool,
}

pub enum Plot {
    Rows(Rows),
    Xy(Xy),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Quantity {
    Plain,
    Milliseconds,
    Dollars,
    /// From 0 to 1.
    Share,
    /// 0.06 is +6%.
    Change,
}

#[derive(Clone, PartialEq)]
pub enum Extent {
    FromZero,
    /// From zero, or logarithmic if the values are far apart.
    ZeroOrLog,
    /// From zero to this value at least.
    UpTo(f64),
    /// Places in a sequence, of which these have a name on the axis.
    Places(Vec<(f64, String)>),
}

pub struct Axis {
    pub title: String,
    pub quantity: Quantity,
    pub extent: Extent,
}

/// What a mark stands for. Each looks the same in every chart.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Standing {
    #[default]
    Counts,
    Best,
    Misses,
    Unjudged,
    Unsound,
    /// One of many.
    Reading,
    FailedJob,
    Median,
}

#[derive(Default)]
pub struct Mark {
    /// In a row, only the first counts.
    pub at: Point,
    pub x_range: Option<(f64, f64)>,
    pub y_range: Option<(f64, f64)>,
    pub standing: Standing,
    /// What it is, then its figures.
    pub tip: Vec<String>,
    /// The id of its panel.
    pub link: Option<String>,
}

#[derive(Default)]
pub struct Series {
    /// Empty for one that the legend leaves out.
    pub name: String,
    /// `None` is the ink of a guide, such as a level or a frontier.
    pub colour: Option<usize>,
    pub labels: Option<Labels>,
    pub lines: Vec<Vec<Point>>,
    /// Its lines are wide and pale, to be seen under others that they follow.
    pub is_band: bool,
    pub marks: Vec<Mark>,
}

/// A named line across a plot, such as a target.
pub struct Rule {
    pub at: f64,
    pub text: String,
}

pub struct Xy {
    pub x: Axis,
    pub y: Axis,
    pub series: Vec<Series>,
    pub x_rules: Vec<Rule>,
    pub y_rules: Vec<Rule>,
}

pub struct Rows {
    /// Bars need none: their figures are beside them.
    pub axis: Option<Axis>,
    pub rows: Vec<Row>,
}

#[derive(Default)]
pub struct Row {
    /// A heading over the rows that share it.
    pub group: Option<String>,
    pub name: String,
    pub detail: String,
    pub figure: String,
    pub colour: usize,
    pub labels: Option<Labels>,
    /// End to end, from zero.
    pub bars: Vec<Bar>,
    /// Of the bars' whole length.
    pub range: Option<(f64, f64)>,
    pub marks: Vec<Mark>,
}

#[derive(Default)]
pub struct Bar {
    pub length: f64,
    pub colour: usize,
    /// Its name in the legend.
    pub part: Option<&'static str>,
    pub is_provisional: bool,
    pub tip: Vec<String>,
    pub link: Option<String>,
}

impl Axis {
    pub fn new(title: impl Into<String>, quantity: Quantity, extent: Extent) -> Self {
        Self { title: title.into(), quantity, extent }
    }
}

impl Xy {
    pub fn new(x: Axis, y: Axis, series: Vec<Series>) -> Self {
        Self { x, y, series, x_rules: Vec::new(), y_rules: Vec::new() }
    }

    pub fn n_marks(&self) -> usize {
        self.series.iter().map(|series| series.marks.len()).sum()
    }
}

impl Chart {
    pub fn new(title: impl Into<String>, note: impl Into<String>, plot: Plot) -> Self {
        Self { title: title.into(), subject: String::new(), note: note.into(), plot, file: None, is_brief: false }
    }

    /// The small form that goes with an answer.
    pub fn brief(mut self) -> Self {
        if let Plot::Rows(Rows { rows, .. }) = &mut self.plot {
            let first_group = rows.first().and_then(|row| row.group.clone());
            rows.retain(|row| row.group == first_group);
            if rows.len() > BRIEF_ROWS {
                self.title += &format!(": the first {BRIEF_ROWS}");
            }
            rows.truncate(BRIEF_ROWS);
            rows.iter_mut().for_each(|row| row.group = None);
        }
        Self { note: String::new(), file: None, is_brief: true, ..self }
    }
}

/// At most about `most` of a line's points: the lowest and the highest of each stretch, so that no spike is lost.
pub fn thinned(line: Vec<Point>, most: usize) -> Vec<Point> {
    if line.len() <= most {
        return line;
    }
    let extremes = |stretch: &[Point]| {
        let places = stretch.iter().position_minmax_by(|a, b| a.1.total_cmp(&b.1)).into_option();
        let (low, high) = places.unwrap_or_default();
        [stretch[low.min(high)], stretch[low.max(high)]]
    };
    let inner = line.chunks(line.len().div_ceil((most / 2).max(1))).flat_map(extremes);
    [line[0]].into_iter().chain(inner).chain([line[line.len() - 1]]).dedup().collect()
}

#[cfg(test)]
mod tests {
    use super::thinned;

    #[test]
    fn thinning_keeps_spikes_and_both_ends() {
        let line = [3, 9, 2, 4, 5, 5, 0, 4].into_iter().zip(0..).map(|(y, x)| (f64::from(x), f64::from(y)));
        let kept: Vec<f64> = thinned(line.collect(), 4).into_iter().map(|(_, y)| y).collect();
        assert_eq!(kept, [3.0, 9.0, 2.0, 5.0, 0.0, 4.0]);
    }
}
