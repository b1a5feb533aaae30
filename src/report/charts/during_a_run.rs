//! The server's queue, cache and power over one run's time.

use itertools::Itertools;

use super::{ChartKind, Subject};
use crate::report::subjects::recorded::{Gauge, Recorded};
use crate::report::values::chart::{Axis, Chart, Extent, Mark, Plot, Quantity, Series, Standing, Xy, thinned};

pub const CHART: ChartKind = ChartKind { file: None, draw };

/// For all lines of one gauge.
const MAX_POINTS: usize = 80;
const MAX_LINES: usize = 8;
const GAUGES: [Gauge; 4] = [Gauge::Running, Gauge::Waiting, Gauge::KvCache, Gauge::Power];

fn draw(subject: &Subject) -> Vec<Chart> {
    let Subject::Run(recorded) = subject else { return Vec::new() };
    let [running, waiting, cache, power] = GAUGES.map(|gauge| series(recorded, gauge));
    let all = [&running, &waiting, &cache, &power].into_iter().flatten();
    let end = all.flat_map(|series| series.lines.concat()).map(|(ms, _)| ms).fold(1000.0, f64::max);
    let chart = |title: &str, each: &str, y: Axis, series: Vec<Series>| {
        let note = if series.first()?.lines.len() > 1 { format!("A line for each {each}.") } else { String::new() };
        let plot = Xy::new(Axis::new("Since the run began", Quantity::Milliseconds, Extent::UpTo(end)), y, series);
        Some(Chart { is_brief: true, ..Chart::new(title, note, Plot::Xy(plot)) })
    };
    let (requests, whole) = (Axis::new("Requests", Quantity::Plain, Extent::UpTo(4.0)), Extent::UpTo(1.0));
    let charts = [
        chart("Queue", "engine", requests, running.into_iter().chain(waiting).collect()),
        chart("KV cache", "engine", Axis::new("In use", Quantity::Share, whole), Vec::from_iter(cache)),
        chart("Power", "GPU", Axis::new("Watts", Quantity::Plain, Extent::FromZero), Vec::from_iter(power)),
    ];
    charts.into_iter().flatten().collect()
}

fn series(recorded: &Recorded, gauge: Gauge) -> Option<Series> {
    let (name, colour) = match gauge {
        Gauge::Running => ("running", 0),
        Gauge::Waiting => ("waiting", 1),
        Gauge::KvCache => ("", 2),
        Gauge::Power => ("", 6),
    };
    let lines = recorded.lines(gauge);
    let room = MAX_POINTS / lines.len().clamp(1, MAX_LINES / 2);
    let lines = lines.into_iter().take(MAX_LINES).map(|line| thinned(line, room)).collect_vec();
    // A single reading makes no line.
    let lone = lines.iter().filter(|line| line.len() == 1);
    let marks = lone.map(|line| Mark { at: line[0], standing: Standing::Reading, ..Mark::default() }).collect();
    (!lines.is_empty()).then(|| Series { name: name.into(), colour: Some(colour), lines, marks, ..Series::default() })
}
