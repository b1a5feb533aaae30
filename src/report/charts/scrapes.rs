//! Each figure of a server or a gateway, from one scrape to the next.

use itertools::Itertools;

use super::{ChartKind, Subject};
use crate::plan::words;
use crate::report::subjects::servers::{Interval, Scraped};
use crate::report::values::chart::{Axis, Chart, Extent, Mark, Plot, Point, Quantity, Series, Standing, Xy, thinned};
use crate::text::{number, percent};

pub const CHART: ChartKind = ChartKind { file: None, draw };

const MAX_POINTS: usize = 240;
const MAX_MARKS: usize = 24;

fn draw(subject: &Subject) -> Vec<Chart> {
    let Subject::Scraped(scraped) = subject else { return Vec::new() };
    (0..scraped.figures.len()).filter_map(|figure| chart(scraped, figure)).collect()
}

fn chart(scraped: &Scraped, figure: usize) -> Option<Chart> {
    let (title, quantity) = scraped.figures[figure];
    // Those with no time are first, so the first has one only if all have.
    let start = scraped.intervals[0].at;
    let point = |(place, interval): (usize, &Interval)| {
        let elapsed = start.zip(interval.at).map(|(start, at)| (at - start).num_milliseconds() as f64);
        Some((elapsed.unwrap_or(place as f64 + 1.0), interval.values[figure]?))
    };
    let points = scraped.intervals.iter().enumerate().map(point).collect_vec();
    let known =
        points.iter().zip(&scraped.intervals).filter_map(|(point, interval)| Some(((*point)?, interval))).collect_vec();
    if known.is_empty() {
        return None;
    }
    // Where it is thinned a gap is too narrow to see.
    let lines = match known.len() > MAX_POINTS {
        true => vec![thinned(known.iter().map(|(point, _)| *point).collect(), MAX_POINTS)],
        false => points.split(Option::is_none).map(|line| line.iter().flatten().copied().collect()).collect(),
    };
    let marked = known.iter().step_by(known.len().div_ceil(MAX_MARKS));
    let marks = marked.map(|(at, interval)| mark(*at, interval, quantity)).collect();
    let series = Series { colour: Some(0), labels: Some(scraped.labels.clone()), lines, marks, ..Series::default() };
    let end = Extent::UpTo(known[known.len() - 1].0.0.max(2.0));
    let x = match start {
        Some(start) => {
            Axis::new(format!("Since {} UTC", start.format("%Y-%m-%d %H:%M:%S")), Quantity::Milliseconds, end)
        }
        None => Axis::new("Intervals between scrapes, in order", Quantity::Plain, end),
    };
    let plot = Xy::new(x, Axis::new("", quantity, Extent::FromZero), vec![series]);
    Some(Chart { is_brief: true, ..Chart::new(title, "", Plot::Xy(plot)) })
}

fn mark(at: Point, interval: &Interval, quantity: Quantity) -> Mark {
    let figure = match quantity {
        Quantity::Milliseconds => words::time(at.1),
        Quantity::Share => percent(at.1),
        _ => number(at.1),
    };
    let time = interval.at.map(|at| at.format("at %H:%M:%S").to_string());
    let tip = [figure].into_iter().chain(time).chain([format!("{}, line {}", interval.file, interval.line)]);
    Mark { at, standing: Standing::Reading, tip: tip.collect(), ..Mark::default() }
}
