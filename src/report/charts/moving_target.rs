//! What each system holds as a latency target moves, from `gold_capacity_by_target`.

use itertools::Itertools;

use super::{ChartKind, Subject};
use crate::gold::loadtest::by_target::CapacityByTarget;
use crate::plan::run::Latency;
use crate::plan::{load_point, moving_target, words};
use crate::report::subjects::measure::Measure;
use crate::report::subjects::rivals::{Rival, Rivals, panel_id};
use crate::report::values::chart::{Axis, Chart, Extent, Mark, Plot, Quantity, Series, Xy};

pub const CHART: ChartKind = ChartKind { file: Some("targets.svg"), draw };

const MAX_CHARTS: usize = 2;

fn draw(subject: &Subject) -> Vec<Chart> {
    let Subject::Rivals(rivals) = subject else { return Vec::new() };
    let latencies = moving_target::latencies(rivals.ranking, &rivals.judged.options);
    latencies.into_iter().take(MAX_CHARTS).filter_map(|latency| chart(rivals, latency)).collect()
}

fn chart(rivals: &Rivals, latency: Latency) -> Option<Chart> {
    let measure = rivals.throughput().per_gpu_among(rivals.drawn.iter().map(|rival| rival.candidate));
    let series = rivals.drawn.iter().filter_map(|rival| staircase(rivals, rival, latency, measure)).collect();
    let x = Axis::new(format!("Target for {}", latency.in_words()), Quantity::Milliseconds, Extent::ZeroOrLog);
    let mut plot = Xy::new(x, measure.axis(), series);
    plot.x_rules.extend(rivals.target(latency));
    let others = if rivals.judged.options.targets.all.len() > 1 { " The other targets stay as they are." } else { "" };
    let note = format!("Pick a target on the axis: the highest line holds most. Only tested loads count.{others}");
    let title = format!("What each holds as the {} target moves", latency.in_words());
    (plot.n_marks() > 1).then(|| rivals.chart(title, note, Plot::Xy(plot)))
}

fn staircase(rivals: &Rivals, rival: &Rival, latency: Latency, measure: Measure) -> Option<Series> {
    let system = rival.candidate.sweep.system();
    let steps = rivals.judged.by_target.get(&(system.system_id.clone(), system.workload.clone()))?;
    let mut series = Series { lines: vec![Vec::new()], ..rivals.series(rival) };
    let drawn = rival.points.iter().map(|point| load_point::id_of(point.first())).collect_vec();
    let mut level = 0.0;
    for step in steps.iter().filter(|step| step.metric == latency.name()) {
        let Some(held) = held(step, measure) else { continue };
        series.lines[0].extend([(step.target_ms, level), (step.target_ms, held)]);
        level = held;
        if drawn.contains(&step.load_point_id) {
            let tip = vec![
                rival.label(),
                format!("Holds {} {}", measure.figure(held), measure.unit()),
                format!("with a target of {} or more", words::time(step.target_ms)),
                step.load.iter().map(|load| format!("at {load}")).join(""),
            ];
            let link = Some(panel_id(&step.load_point_id));
            series.marks.push(Mark { at: (step.target_ms, held), tip, link, ..Mark::default() });
        }
    }
    series.lines[0].push((f64::INFINITY, level));
    (level > 0.0).then_some(series)
}

fn held(step: &CapacityByTarget, measure: Measure) -> Option<f64> {
    match measure {
        Measure::RequestsPerGpu => step.requests_per_s_per_gpu,
        Measure::Output => step.output_tok_s,
        Measure::OutputPerGpu => step.output_tok_s_per_gpu,
        _ => step.requests_per_s,
    }
}
