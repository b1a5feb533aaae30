//! What a system would hold if one latency target were tighter or looser, with the other targets as they are.

use itertools::Itertools;

use super::load_point::{LoadPoint, Verdict};
use super::options::Options;
use super::ranking::Ranking;
use super::run::Latency;
use super::sweep::Sweep;
use super::targets::{Figure, Target, Targets};

/// With no target set, the first of these that most systems have is moved.
const USUAL: [Latency; 5] =
    [Latency::TTFT_P99, Latency::TTFT_P50, Latency::TTFT_MEAN, Latency::E2E_P50, Latency::TPOT_P50];

/// From this target up, and until the next step's, this point is the best that holds.
pub struct Step<'a> {
    pub target_ms: f64,
    pub point: LoadPoint<'a>,
}

/// Those whose target is worth moving. An offline benchmark shows no target to hold.
pub fn latencies(ranking: &Ranking, options: &Options) -> Vec<Latency> {
    if ranking.is_offline() {
        return Vec::new();
    }
    if options.targets.limit_latency() {
        return options.targets.latencies().map(|(latency, _)| latency).collect();
    }
    let n_having = |latency: &Latency| {
        let sweeps = ranking.candidates.iter().map(|rival| &rival.sweep);
        sweeps.filter(|sweep| sweep.runs.iter().any(|run| run.latency_ms(*latency).is_some())).count()
    };
    // Of equals `max_by_key` takes the last.
    Vec::from_iter(USUAL.into_iter().rev().max_by_key(n_having))
}

/// From the tightest target. The points are judged with no limit on this latency, and each then holds from the
/// figure of its worst repeat.
pub fn steps<'a>(sweep: &Sweep<'a>, latency: Latency, options: &Options) -> Vec<Step<'a>> {
    let figure = Figure::Latency(latency);
    let others = options.targets.all.iter().copied().filter(|target| target.figure != figure);
    let all = others.chain([Target { figure, limit: f64::INFINITY }]).collect();
    let points = LoadPoint::all(&sweep.runs, &Targets { all, min_duration_s: options.targets.min_duration_s });
    let holding = points.into_iter().filter(|point| matches!(point.verdict, Verdict::Qualifies));
    let placed = holding.filter_map(|point| Some(Step { target_ms: point.spread(|run| figure.of(run))?.high, point }));
    let by_target = |a: &Step, b: &Step| {
        a.target_ms.total_cmp(&b.target_ms).then(b.point.throughput.total_cmp(&a.point.throughput))
    };
    let mut steps: Vec<Step> = Vec::new();
    for step in placed.sorted_by(by_target) {
        if steps.last().is_none_or(|last| step.point.throughput > last.point.throughput) {
            steps.push(step);
        }
    }
    steps
}
