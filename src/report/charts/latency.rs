//! Latency against throughput, for the model and workload with the most runs. Others do not compare with it.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::Result;
use itertools::Itertools;

use super::svg::{COLOURS, Canvas, MARGIN, Point, Scale, WIDTH};
use crate::gold::loadtest::latency::SweepLatency;
use crate::plan::words;
use crate::step::Inputs;
use crate::text::{count, number};

const PLOT_HEIGHT: f64 = 260.0;
const PLOT: (f64, f64) = (76.0, WIDTH - 30.0);

type Metric = (&'static str, &'static str, fn(&SweepLatency) -> Option<f64>);

/// Of those that the runs have, the first with a target is drawn, or else the first.
const METRICS: [Metric; 9] = [
    ("ttft_ms_p99", "Time to first token, p99", |run| run.ttft_ms_p99),
    ("ttft_ms_p50", "Time to first token, median", |run| run.ttft_ms_p50),
    ("e2e_ms_p99", "End to end, p99", |run| run.e2e_ms_p99),
    ("e2e_ms_p50", "End to end, median", |run| run.e2e_ms_p50),
    ("tpot_ms_p99", "Time per output token, p99", |run| run.tpot_ms_p99),
    ("tpot_ms_p50", "Time per output token, median", |run| run.tpot_ms_p50),
    ("ttft_ms_p95", "Time to first token, p95", |run| run.ttft_ms_p95),
    ("e2e_ms_p95", "End to end, p95", |run| run.e2e_ms_p95),
    ("tpot_ms_p95", "Time per output token, p95", |run| run.tpot_ms_p95),
];

pub fn against_throughput(inputs: &Inputs) -> Result<Option<String>> {
    let mut groups = BTreeMap::<_, Vec<SweepLatency>>::new();
    inputs.scan(|run: SweepLatency| groups.entry(run.rivals_id.clone()).or_default().push(run))?;
    let title = |runs: &[SweepLatency]| words::title(runs[0].model_family.as_deref(), runs[0].workload.as_deref());
    let mut most_runs_first = groups.into_values().sorted_by_cached_key(|runs| (Reverse(runs.len()), title(runs)));
    Ok(most_runs_first.find_map(|runs| chart(inputs, &format!("Latency under load: {}", title(&runs)), &runs)))
}

fn point(run: &SweepLatency, (.., latency): &Metric) -> Option<Point> {
    run.requests_per_s.zip(latency(run).filter(|&ms| ms > 0.0))
}

fn chart(inputs: &Inputs, title: &str, runs: &[SweepLatency]) -> Option<String> {
    let target_of = |(column, ..): &Metric| inputs.settings.slo.get(*column).copied().filter(|&limit| limit > 0.0);
    let usable = METRICS.iter().filter(|metric| runs.iter().filter_map(|run| point(run, metric)).count() > 1);
    let metric = usable.min_by_key(|metric| target_of(metric).is_none())?;
    let target = target_of(metric);
    let (systems, left_out) = best_tested(runs, metric);
    let points = || systems.iter().flatten().map(|(_, point)| *point);

    let mut canvas = Canvas::new(title, "A cross is a run that is not sound, and a ring a short burst.");
    let names =
        systems.iter().map(|runs| [&runs[0].0.system].into_iter().chain(&runs[0].0.commit).join(" at ")).collect_vec();
    let top = canvas.legend(76.0, names.iter().map(String::as_str).zip(COLOURS)) + 44.0;
    let bottom = top + PLOT_HEIGHT;
    let x = Scale::from_zero(points().map(|(rate, _)| rate), PLOT);
    let y = Scale::log(points().map(|(_, ms)| ms).chain(target), (bottom, top));
    canvas.x_axis(&x, (top, bottom), "Achieved throughput (requests/s)");
    canvas.y_axis(&y, PLOT, &format!("{} (ms, log scale)", metric.1));
    if let Some(limit) = target {
        canvas.line((PLOT.0, y.at(limit)), (PLOT.1, y.at(limit)), "target");
        canvas.text((PLOT.0 + 6.0, y.at(limit) - 6.0), "muted", &format!("Target: {} ms", number(limit)));
    }
    for (runs, colour) in systems.iter().zip(COLOURS) {
        let placed = runs.iter().map(|&(run, (rate, ms))| (run, (x.at(rate), y.at(ms))));
        curve(&mut canvas, placed, colour);
    }
    if left_out > 0 {
        let note = format!("Not drawn: {} without this figure, or of further systems.", count(left_out as u64, "run"));
        canvas.text((MARGIN, bottom + 54.0), "muted", &note);
    }
    Some(canvas.finish(bottom + if left_out > 0 { 70.0 } else { 52.0 }))
}

/// The runs of as many systems as there are colours, in order of load, and how many runs that leaves out.
fn best_tested<'a>(runs: &'a [SweepLatency], metric: &Metric) -> (Vec<Vec<(&'a SweepLatency, Point)>>, usize) {
    let mut systems = BTreeMap::<_, Vec<_>>::new();
    for (run, point) in runs.iter().filter_map(|run| Some((run, point(run, metric)?))) {
        systems.entry((&run.system, &run.commit, &run.system_id)).or_default().push((run, point));
    }
    let most_runs = systems.into_iter().sorted_by_key(|(_, runs)| Reverse(runs.len())).take(COLOURS.len());
    let systems = most_runs.collect::<BTreeMap<_, _>>().into_values().collect_vec();
    let drawn: usize = systems.iter().map(Vec::len).sum();
    (systems, runs.len() - drawn)
}

/// The line joins only the runs that can be believed.
fn curve<'a>(canvas: &mut Canvas, runs: impl Iterator<Item = (&'a SweepLatency, Point)>, colour: &str) {
    let mut previous = BTreeMap::new();
    for (run, place) in runs {
        if !run.is_sound {
            canvas.cross(place, colour);
        } else if run.is_short_burst {
            canvas.ring(place, colour);
        } else {
            canvas.dot(place, colour);
            // A sweep of rates and one of concurrency are two lines.
            let is_closed_loop = run.request_rate.is_none() && run.max_concurrency.is_some();
            let sweep = if is_closed_loop { None } else { Some(run.max_concurrency) };
            if let Some(previous) = previous.insert(sweep, place) {
                canvas.segment(previous, place, colour);
            }
        }
    }
}
