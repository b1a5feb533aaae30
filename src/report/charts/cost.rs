//! Cost against latency: against the one with a target, or else with the frontier that gold found.

use itertools::Itertools;

use super::{ChartKind, Subject};
use crate::plan::load_point;
use crate::plan::run::Latency;
use crate::report::subjects::measure::Measure;
use crate::report::subjects::rivals::Rivals;
use crate::report::values::chart::{Chart, Plot, Series};

pub const CHART: ChartKind = ChartKind { file: None, draw };

fn draw(subject: &Subject) -> Vec<Chart> {
    let Subject::Rivals(rivals) = subject else { return Vec::new() };
    let mut points = rivals.drawn.iter().flat_map(|rival| &rival.points);
    let of_frontier = points.find_map(|point| *rivals.judged.frontier.get(&load_point::id_of(point.first()))?);
    let shown = rivals.ranking.shown_latencies(&rivals.judged.options).first().copied();
    let targeted = shown.filter(|&latency| rivals.target(latency).is_some());
    let Some(latency) = targeted.or(of_frontier).or(shown) else { return Vec::new() };

    let mut plot = rivals.plot(Measure::Latency(latency), Measure::Cost);
    if plot.n_marks() < 2 {
        return Vec::new();
    }
    plot.x_rules.extend(rivals.target(latency));
    if targeted.is_none() && of_frontier.is_some() {
        plot.series.insert(0, frontier(rivals, latency));
    }
    vec![rivals.chart("Cost against latency", "Lower left is better.", Plot::Xy(plot))]
}

fn frontier(rivals: &Rivals, latency: Latency) -> Series {
    let mut corners = Vec::new();
    for rival in &rivals.drawn {
        for point in rival.points.iter().filter(|point| rivals.is_on_frontier(point)) {
            corners.extend(point.latency_ms(latency).zip(rival.candidate.sweep.usd_per_m_output_tokens(point)));
        }
    }
    let line = corners.into_iter().sorted_by(|a, b| a.0.total_cmp(&b.0)).collect_vec();
    let name = if line.len() > 1 { "frontier: no run is both cheaper and quicker" } else { "" };
    Series { name: name.into(), lines: vec![line], is_band: true, ..Series::default() }
}
