//! A load point: the repeats of one system, commit, workload and load, judged together.

use std::cmp::Ordering;

use itertools::Itertools;

use super::run::{Latency, Run};
use super::targets::{Figure, Target, Targets};
use super::words;
use crate::digest;
use crate::table::Text;

/// Below this share of the offered rate, requests piled up. It leaves room for the drain at a run's end.
const KEPT_UP_SHARE: f64 = 0.75;
/// With no more requests than this for each client, half of a run or more is its first and last wave.
const FEW_WAVES: i64 = 2;
/// A run that lasts fewer request latencies than this is mostly ramp and drain.
const FEW_LATENCIES: f64 = 3.0;

pub const UNKNOWN_LOAD: &str = "an unknown load";

/// The mean of the repeats, and their range.
#[derive(Clone, Copy)]
pub struct Spread {
    pub mean: f64,
    pub low: f64,
    pub high: f64,
}

impl Spread {
    pub fn times(self, factor: f64) -> Self {
        Self { mean: self.mean * factor, low: self.low * factor, high: self.high * factor }
    }

    pub fn inverse(self) -> Self {
        Self { mean: 1.0 / self.mean, low: 1.0 / self.high, high: 1.0 / self.low }
    }
}

pub enum Verdict {
    /// Sound, within every target, and long enough.
    Qualifies,
    /// It would qualify, had it lasted longer.
    TooShort,
    /// A repeat lacks these figures, which have a target.
    Lacks(Vec<Figure>),
    LacksRate,
    /// The target that is missed by most.
    Misses {
        target: Target,
        worst: f64,
        n_repeats: usize,
    },
    Unsound {
        flaw: Text,
        n_repeats: usize,
    },
}

#[derive(Clone, Copy, PartialEq)]
pub enum Unsteady {
    FellBehind,
    RampAndDrain,
}

pub struct LoadPoint<'a> {
    pub load: Option<Text>,
    /// At least one.
    pub repeats: Vec<&'a Run>,
    /// Short runs of few requests beside full ones, such as a smoke test. They are no repeats of them.
    pub trials: Vec<&'a Run>,
    pub requests_per_s: Option<Spread>,
    /// Orders the points of one sweep: the mean rate of requests, or of output if a run has only that. 0 if unknown.
    pub throughput: f64,
    pub is_short: bool,
    pub verdict: Verdict,
}

/// Equal for the repeats of a load point. Runs of an unknown load are not known to be repeats.
pub fn id_of(run: &Run) -> Text {
    let summary = &run.summary;
    let load = summary.load().unwrap_or_else(|| summary.run_id.to_string());
    digest::short(&(&summary.system_id, &summary.commit, &summary.workload, load)).into()
}

impl<'a> LoadPoint<'a> {
    /// The load points of one system, commit and workload: rates first, then concurrencies, each from the lowest.
    pub fn all(runs: &[&'a Run], targets: &Targets) -> Vec<Self> {
        let by_load = runs.iter().map(|&run| (run.summary.load(), run)).sorted_by(|a, b| a.0.cmp(&b.0)).collect_vec();
        let has_output_only = |run: &&Run| run.requests_per_s().is_none() && run.output_tok_s().is_some();
        let gauge = if runs.iter().any(has_output_only) { Run::output_tok_s } else { Run::requests_per_s };
        let mut points = Vec::new();
        for alike in by_load.chunk_by(|a, b| a.0.is_some() && a.0 == b.0) {
            let load = alike[0].0.as_deref().map(Text::new);
            points.push(Self::new(load, alike.iter().map(|(_, run)| *run).collect(), gauge, targets));
        }
        points.sort_by(|a, b| {
            let by_limit = a.first().summary.max_concurrency.cmp(&b.first().summary.max_concurrency);
            by_limit.then(a.offered_rate().total_cmp(&b.offered_rate()))
        });
        points
    }

    fn new(load: Option<Text>, runs: Vec<&'a Run>, gauge: fn(&Run) -> Option<f64>, targets: &Targets) -> Self {
        let is_short = |run: &Run| run.is_short_burst(targets.min_duration_s);
        let full_size = runs.iter().filter(|run| !is_short(run)).filter_map(|run| run.summary.num_requests).min();
        let is_trial = |run: &&Run| match (run.summary.num_requests, full_size) {
            (Some(sent), Some(full_size)) => sent <= full_size / 2 && is_short(run) && run.flaw().is_none(),
            _ => false,
        };
        let (trials, repeats): (Vec<&Run>, Vec<&Run>) = runs.iter().copied().partition(is_trial);
        let is_short = 2 * repeats.iter().filter(|run| is_short(run)).count() > repeats.len();
        let verdict = judge(&repeats, is_short, targets);
        let throughput = spread(&repeats, gauge).map_or(0.0, |rate| rate.mean);
        Self {
            load,
            requests_per_s: spread(&repeats, Run::requests_per_s),
            throughput,
            repeats,
            trials,
            is_short,
            verdict,
        }
    }

    pub fn first(&self) -> &'a Run {
        self.repeats[0]
    }

    pub fn load_in_words(&self) -> &str {
        self.load.as_deref().unwrap_or(UNKNOWN_LOAD)
    }

    /// Over the repeats that have the figure.
    pub fn spread(&self, figure: impl Fn(&Run) -> Option<f64>) -> Option<Spread> {
        spread(&self.repeats, figure)
    }

    pub fn mean(&self, figure: impl Fn(&Run) -> Option<f64>) -> Option<f64> {
        self.spread(figure).map(|spread| spread.mean)
    }

    pub fn latency_ms(&self, latency: Latency) -> Option<f64> {
        self.mean(|run| run.latency_ms(latency))
    }

    /// The mean rate of requests.
    pub fn achieved(&self) -> Option<f64> {
        self.requests_per_s.map(|rate| rate.mean)
    }

    /// "3.51 requests/s", or for want of that "640 output tok/s".
    pub fn achieved_in_words(&self) -> String {
        match self.achieved() {
            Some(rate) => format!("{} requests/s", words::rate(rate)),
            None => format!("{} output tok/s", words::tokens(self.throughput)),
        }
    }

    pub fn fails(&self) -> bool {
        matches!(self.verdict, Verdict::Misses { .. } | Verdict::Unsound { .. })
    }

    fn offered_rate(&self) -> f64 {
        self.first().summary.request_rate.unwrap_or(f64::INFINITY)
    }

    /// By the load asked for. Where that cannot say, as of a rate against a concurrency, a point that achieved more
    /// is above, and none is below.
    pub fn against(&self, other: &Self) -> Option<Ordering> {
        let is_level = |point: &Self| {
            let run = &point.first().summary;
            point.load.is_some() && run.ramp_strategy.is_none()
        };
        let limit = |point: &Self| point.first().summary.max_concurrency.unwrap_or(i64::MAX);
        let by_rate = self.offered_rate().total_cmp(&other.offered_rate());
        let by_limit = limit(self).cmp(&limit(other));
        if is_level(self) && is_level(other) && by_rate != by_limit.reverse() {
            Some(by_rate.then(by_limit))
        } else if self.throughput > other.throughput {
            Some(Ordering::Greater)
        } else {
            None
        }
    }

    /// Why it has not shown a steady state, if it has not.
    pub fn unsteady(&self) -> Option<Unsteady> {
        if let (Some(achieved), Some(offered)) = (self.requests_per_s, self.first().summary.request_rate)
            && achieved.mean < offered * KEPT_UP_SHARE
        {
            return Some(Unsteady::FellBehind);
        }
        if self.repeats.iter().any(|run| is_ramp_and_drain(run)) { Some(Unsteady::RampAndDrain) } else { None }
    }

    /// Why it does not qualify: "p99 TTFT reaches 4,000 ms in 2 of 3 runs".
    pub fn reason(&self) -> Option<String> {
        let in_how_many = |how_many: usize| match self.repeats.len() {
            1 => String::new(),
            all => format!(" in {how_many} of {all} runs"),
        };
        match &self.verdict {
            Verdict::Qualifies => None,
            Verdict::TooShort => Some("it is too short to judge".into()),
            Verdict::Lacks(figures) => {
                let figures = figures.iter().map(|figure| figure.in_words()).collect_vec();
                Some(format!("the file gives no {}", figures.join(" or ")))
            }
            Verdict::LacksRate => Some("the file gives no achieved rate".into()),
            Verdict::Misses { target, worst, n_repeats } => {
                let (figure, worst) = (target.figure.in_words(), target.figure.amount(*worst));
                Some(match self.repeats.len() {
                    1 => format!("{figure} is {worst}"),
                    _ => format!("{figure} misses{}, at up to {worst}", in_how_many(*n_repeats)),
                })
            }
            Verdict::Unsound { flaw, n_repeats } => Some(format!("{flaw}{}", in_how_many(*n_repeats))),
        }
    }
}

fn spread(runs: &[&Run], figure: impl Fn(&Run) -> Option<f64>) -> Option<Spread> {
    let values = runs.iter().filter_map(|run| figure(run)).filter(|value| value.is_finite()).collect_vec();
    let (low, high) = values.iter().copied().minmax_by(f64::total_cmp).into_option()?;
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    // Rounding can put the mean of equal values beside them.
    Some(Spread { mean: mean.clamp(low, high), low, high })
}

fn judge(repeats: &[&Run], is_short: bool, targets: &Targets) -> Verdict {
    let flaws = repeats.iter().filter_map(|run| run.flaw()).collect_vec();
    if let Some(&flaw) = flaws.first() {
        return Verdict::Unsound { flaw: flaw.into(), n_repeats: flaws.len() };
    }
    let worst_of = |target: &Target| Some((*target, spread(repeats, |run| target.figure.of(run))?.high));
    let misses = targets.all.iter().filter_map(worst_of).filter(|(target, worst)| *worst > target.limit);
    if let Some((target, worst)) = misses.max_by(|a, b| (a.1 / a.0.limit).total_cmp(&(b.1 / b.0.limit))) {
        let n_repeats = repeats.iter().filter(|run| target.figure.of(run) > Some(target.limit)).count();
        return Verdict::Misses { target, worst, n_repeats };
    }
    let figures = targets.all.iter().map(|target| target.figure);
    let lacking = figures.filter(|figure| repeats.iter().any(|run| figure.of(run).is_none())).collect_vec();
    if !lacking.is_empty() {
        Verdict::Lacks(lacking)
    } else if !repeats.iter().all(|run| can_be_ranked(run)) {
        Verdict::LacksRate
    } else if is_short {
        Verdict::TooShort
    } else {
        Verdict::Qualifies
    }
}

/// A table may give only the output rate, and an offline benchmark only the time of a batch.
fn can_be_ranked(run: &Run) -> bool {
    let has_batch_time = run.summary.is_offline && run.latency_ms(Latency::E2E_MEAN).is_some();
    has_batch_time || run.requests_per_s().or(run.output_tok_s()).is_some_and(|rate| rate > 0.0)
}

fn is_ramp_and_drain(run: &Run) -> bool {
    let summary = &run.summary;
    let has_few_waves = match (summary.request_rate, summary.num_requests, summary.max_concurrency) {
        (None, Some(sent), Some(clients)) => clients > 1 && sent <= clients.saturating_mul(FEW_WAVES),
        _ => false,
    };
    let lasts_few_latencies = match (run.latency_ms(Latency::E2E_P50), summary.duration_s) {
        (Some(latency_ms), Some(duration_s)) => duration_s * 1000.0 < latency_ms * FEW_LATENCIES,
        _ => false,
    };
    summary.ramp_strategy.is_some() || run.is_all_at_once() || has_few_waves || lasts_few_latencies
}
