//! A sweep: the load points of one system, commit and workload, and the best of them.

use std::cmp::Ordering;

use itertools::Itertools;

use super::load_point::{LoadPoint, Unsteady, Verdict};
use super::options::Options;
use super::repeats::{self, Disagreement};
use super::run::{Run, usd_per_m_tokens};
use super::words;
use crate::silver::loadtest::summaries::Summary;
use crate::text::count;

/// Throughput that a step up in load raised by less than this has levelled off.
const LEVEL_GAIN: f64 = 1.05;

#[derive(Clone, Copy, PartialEq)]
pub enum Status {
    Found,
    AtLeast,
    Peak,
    NoneHolds,
    Unknown,
}

impl Status {
    pub fn name(self) -> &'static str {
        match self {
            Self::Found => "found",
            Self::AtLeast => "at_least",
            Self::Peak => "peak",
            Self::NoneHolds => "none_holds",
            Self::Unknown => "unknown",
        }
    }
}

pub struct Sweep<'a> {
    /// At least one.
    pub runs: Vec<&'a Run>,
    pub points: Vec<LoadPoint<'a>>,
    best: Option<usize>,
    pub status: Status,
    /// Of one replica.
    pub usd_per_hr: Option<f64>,
}

impl<'a> Sweep<'a> {
    pub fn new(runs: Vec<&'a Run>, options: &Options) -> Self {
        let targets = options.targets.for_run(runs[0]);
        let points = LoadPoint::all(&runs, &targets);
        let usd_per_hr = usd_per_hr(&runs, options);
        let mut sweep = Self { best: best_of(&points), runs, points, status: Status::Unknown, usd_per_hr };
        sweep.status = sweep.find_status(targets.limit_latency());
        sweep
    }

    fn find_status(&self, has_latency_target: bool) -> Status {
        if self.best.is_none() {
            return if self.unjudged().is_none() { Status::NoneHolds } else { Status::Unknown };
        }
        if self.is_provisional() {
            Status::Unknown
        } else if self.failure(Ordering::Greater).is_some() {
            Status::Found
        } else if has_latency_target {
            Status::AtLeast
        } else {
            Status::Peak
        }
    }

    /// For what all its runs share.
    pub fn system(&self) -> &'a Summary {
        &self.runs[0].summary
    }

    pub fn name(&self) -> String {
        words::name(&self.system().system)
    }

    /// The point that gives the capacity.
    pub fn best(&self) -> Option<&LoadPoint<'a>> {
        self.best.map(|best| &self.points[best])
    }

    /// Whether its figures are those of a point that is too short to judge.
    pub fn is_provisional(&self) -> bool {
        self.best().is_some_and(|best| best.is_short)
    }

    /// The lowest point that fails, of those above or below the best.
    pub fn failure(&self, side: Ordering) -> Option<&LoadPoint<'a>> {
        let best = self.best()?;
        self.points.iter().find(|point| point.fails() && point.against(best) == Some(side))
    }

    /// A point that lacks a figure to judge it by.
    pub fn unjudged(&self) -> Option<&LoadPoint<'a>> {
        self.points.iter().find(|point| matches!(point.verdict, Verdict::Lacks(_) | Verdict::LacksRate))
    }

    /// The best of the points whose only fault is that they are short.
    pub fn best_burst(&self) -> Option<&LoadPoint<'a>> {
        fastest(&self.points, |point| matches!(point.verdict, Verdict::TooShort)).map(|burst| &self.points[burst])
    }

    /// The point that misses a target by least, with its worst figure over the limit.
    pub fn nearest_miss(&self) -> Option<(&LoadPoint<'a>, f64)> {
        let misses = self.points.iter().filter_map(|point| match point.verdict {
            Verdict::Misses { target, worst, .. } => Some((point, worst / target.limit)),
            _ => None,
        });
        misses.min_by(|a, b| a.1.total_cmp(&b.1))
    }

    /// Whether the best is the highest load tested, with no sign that the system was at its limit.
    pub fn may_go_higher(&self) -> bool {
        let Some(best) = self.best().filter(|_| !self.system().is_offline) else { return false };
        let is_beside = |point: &LoadPoint, side: Ordering| point.against(best) == Some(side);
        let has_higher = self.points.iter().any(|point| is_beside(point, Ordering::Greater));
        let is_saturated = best.unsteady() == Some(Unsteady::FellBehind) || best.first().is_all_at_once();
        // Steps between rates can be small, so only a concurrency shows by its gain that throughput levelled off.
        let has_levelled = best.first().summary.request_rate.is_none()
            && self.points.iter().any(|point| {
                is_beside(point, Ordering::Less) && !point.fails() && point.throughput * LEVEL_GAIN > best.throughput
            });
        !(has_higher || is_saturated || has_levelled)
    }

    /// The points whose repeats differ beyond noise. Short ones are too noisy to tell.
    pub fn disagreements(&self, options: &Options) -> impl Iterator<Item = (&LoadPoint<'a>, Disagreement<'a>)> {
        let repeated = self.points.iter().filter(|point| point.repeats.len() > 1 && !point.is_short);
        repeated.filter_map(|point| Some((point, repeats::disagreement(&point.repeats, options.max_repeat_ratio)?)))
    }

    pub fn per_gpu(&self, figure: Option<f64>) -> Option<f64> {
        Some(figure? / self.system().gpu_count? as f64)
    }

    pub fn usd_per_m_output_tokens(&self, point: &LoadPoint) -> Option<f64> {
        point.mean(|run| usd_per_m_tokens(self.usd_per_hr, run.output_tok_s()))
    }

    pub fn usd_per_m_total_tokens(&self, point: &LoadPoint) -> Option<f64> {
        point.mean(|run| usd_per_m_tokens(self.usd_per_hr, run.total_tok_s()))
    }

    /// Why it has no capacity, if it has none.
    pub fn shortfall(&self) -> Option<String> {
        if self.best.is_some() {
            return None;
        }
        if let Some(unjudged) = self.unjudged() {
            return Some(format!("cannot be judged: {}", unjudged.reason()?));
        }
        match self.nearest_miss() {
            Some((point, _)) => Some(format!("no tested load meets the targets: {}", at(point))),
            None => Some(format!("no tested load is sound: {}", at(self.points.iter().find(|point| point.fails())?))),
        }
    }

    /// What its status rests on, in sentences.
    pub fn explanation(&self) -> Vec<String> {
        let mut sentences = Vec::new();
        if let Some(shortfall) = self.shortfall() {
            sentences.push(format!("{}{}.", shortfall[..1].to_uppercase(), &shortfall[1..]));
        }
        if self.system().is_offline {
            sentences.push("Offline, so no target or demand was applied.".into());
        }
        if self.is_provisional() {
            sentences.push("Too short to judge, so its figures are provisional.".into());
        }
        if let Some(lower) = self.failure(Ordering::Less) {
            sentences.push(format!("A lower load fails: {}.", at(lower)));
        }
        if let Some(higher) = self.failure(Ordering::Greater) {
            sentences.push(format!("A higher load fails: {}.", at(higher)));
        } else if self.may_go_higher() {
            sentences.push("No higher load was tested, so the limit may be higher.".into());
        }
        let bursts = self.points.iter().filter(|point| matches!(point.verdict, Verdict::TooShort));
        let n_trials: usize = self.points.iter().map(|point| point.trials.len()).sum();
        let n_bursts = n_trials + bursts.map(|point| point.repeats.len()).sum::<usize>();
        if n_bursts > 0 && !self.is_provisional() {
            sentences.push(format!("{} left out.", count(n_bursts as u64, "short burst")));
        }
        sentences
    }
}

/// "at rate 16, p99 TTFT is 4,000 ms".
pub fn at(point: &LoadPoint) -> String {
    format!("at {}, {}", point.load_in_words(), point.reason().unwrap_or_default())
}

fn best_of(points: &[LoadPoint]) -> Option<usize> {
    if let Some(best) = fastest(points, |point| matches!(point.verdict, Verdict::Qualifies)) {
        return Some(best);
    }
    let burst = fastest(points, |point| matches!(point.verdict, Verdict::TooShort))?;
    // A burst that passed says nothing where a full run at no higher a load failed.
    let refutes = |point: &LoadPoint| {
        point.fails() && !point.is_short && point.against(&points[burst]) != Some(Ordering::Greater)
    };
    if points.iter().any(refutes) { None } else { Some(burst) }
}

/// Of equals, the one at the lowest load.
fn fastest(points: &[LoadPoint], counts: impl Fn(&LoadPoint) -> bool) -> Option<usize> {
    points.iter().positions(counts).min_by(|&a, &b| points[b].throughput.total_cmp(&points[a].throughput))
}

/// A price is no part of a system, so its runs can have several. The latest counts.
fn usd_per_hr(runs: &[&Run], options: &Options) -> Option<f64> {
    if let (Some(each), Some(gpus)) = (options.usd_per_gpu_hr, runs[0].summary.gpu_count) {
        return Some(each * gpus as f64);
    }
    let priced = runs.iter().filter(|run| run.summary.price_per_hr_usd.is_some());
    priced.max_by_key(|run| run.summary.started_at_utc)?.summary.price_per_hr_usd
}
