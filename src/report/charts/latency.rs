//! Latency against throughput: one chart for each latency that has a target, or else for the medians.

use super::{ChartKind, Subject};
use crate::report::subjects::measure::Measure;
use crate::report::values::chart::{Chart, Plot};

pub const CHART: ChartKind = ChartKind { file: Some("latency.svg"), draw };

const MAX_CHARTS: usize = 3;
const NOTE: &str = "Lower right is better. A mark is the mean of a load's repeats, and its arms are their range.";

fn draw(subject: &Subject) -> Vec<Chart> {
    let Subject::Rivals(rivals) = subject else { return Vec::new() };
    let mut charts = Vec::new();
    for latency in rivals.ranking.shown_latencies(&rivals.judged.options).into_iter().take(MAX_CHARTS) {
        let measure = Measure::Latency(latency);
        let mut plot = rivals.plot(rivals.throughput(), measure);
        plot.y_rules.extend(rivals.target(latency));
        if plot.n_marks() > 1 {
            let note = if charts.is_empty() { NOTE } else { "Lower right is better." };
            charts.push(rivals.chart(format!("{} against throughput", measure.title()), note, Plot::Xy(plot)));
        }
    }
    charts
}
