//! A candidate: one system on one workload, at its latest commit.

use std::cmp::Ordering;

use itertools::Itertools;

use super::caution::Caution;
use super::load_point::{LoadPoint, Spread};
use super::options::Options;
use super::run::{Latency, Run, usd_per_m_tokens};
use super::sweep::Sweep;
use crate::table::Text;

const HOURS_A_MONTH: f64 = 730.0;
/// Single runs that are nearer than this cannot be told apart.
pub const FEW_PERCENT: f64 = 1.05;

/// What rivals are ranked by.
#[derive(Clone, Copy, PartialEq)]
pub enum Basis {
    Cost,
    RatePerGpu,
    Rate,
    /// These two stand in for the two before them, where a rival has no rate of requests.
    OutputPerGpu,
    Output,
    /// The time of an offline batch.
    Latency,
}

impl Basis {
    pub fn name(self) -> &'static str {
        match self {
            Self::Cost => "cost",
            Self::RatePerGpu => "rate_per_gpu",
            Self::Rate => "rate",
            Self::OutputPerGpu => "output_per_gpu",
            Self::Output => "output",
            Self::Latency => "latency",
        }
    }

    pub fn is_per_gpu(self) -> bool {
        matches!(self, Self::RatePerGpu | Self::OutputPerGpu)
    }

    /// Whether more GPUs make a rival rank higher.
    pub fn is_blind_to_size(self) -> bool {
        matches!(self, Self::Rate | Self::Output)
    }
}

/// What it takes to serve the demand.
#[derive(Clone, Copy)]
pub struct Fleet {
    pub replicas: i64,
    pub gpus: Option<i64>,
    pub usd_per_month: Option<f64>,
}

impl Fleet {
    pub fn of(sweep: &Sweep, options: &Options) -> Option<Self> {
        if sweep.system().is_offline {
            return None;
        }
        let needed = options.demand_requests_per_s? / sweep.best()?.requests_per_s?.mean;
        // 2.1 over 0.7 is a hair above 3 in floats.
        let replicas = (needed * (1.0 - 1e-12)).ceil();
        Some(Self {
            replicas: replicas as i64,
            gpus: sweep.system().gpu_count.map(|each| each.saturating_mul(replicas as i64)),
            usd_per_month: sweep.usd_per_hr.map(|usd_per_hr| usd_per_hr * replicas * HOURS_A_MONTH),
        })
    }
}

pub struct Candidate<'a> {
    pub sweep: Sweep<'a>,
    /// Its other commits, oldest first. They are judged, and not ranked.
    pub earlier: Vec<Sweep<'a>>,
    /// From 1.
    pub rank: Option<usize>,
    pub cautions: Vec<Caution>,
}

impl<'a> Candidate<'a> {
    /// Of all its commits, oldest first.
    pub fn sweeps(&self) -> impl Iterator<Item = &Sweep<'a>> {
        self.earlier.iter().chain([&self.sweep])
    }

    /// Higher is better.
    pub fn merit_at(&self, point: &LoadPoint, basis: Basis) -> Option<Spread> {
        match basis {
            Basis::Cost => {
                // A price of 0 must still order its systems.
                let usd_per_hr = self.sweep.usd_per_hr?.max(1e-9);
                Some(point.spread(|run| usd_per_m_tokens(Some(usd_per_hr), run.output_tok_s()))?.inverse())
            }
            Basis::RatePerGpu => Some(throughput(point)?.times(self.sweep.per_gpu(Some(1.0))?)),
            Basis::Rate => throughput(point),
            Basis::OutputPerGpu => Some(point.spread(Run::output_tok_s)?.times(self.sweep.per_gpu(Some(1.0))?)),
            Basis::Output => point.spread(Run::output_tok_s),
            Basis::Latency => Some(point.spread(|run| run.latency_ms(Latency::E2E_MEAN))?.inverse()),
        }
    }

    pub fn merit(&self, basis: Basis) -> Option<Spread> {
        self.merit_at(self.sweep.best()?, basis)
    }

    /// Whether it has a best point, and that lacks this figure.
    pub fn lacks(&self, figure: fn(&Run) -> Option<f64>) -> bool {
        self.sweep.best().is_some_and(|best| best.spread(figure).is_none())
    }

    pub fn n_repeats(&self) -> usize {
        self.sweep.best().map_or(0, |best| best.repeats.len())
    }

    /// Whether their ranges overlap, or one is a single run and they are within a few percent.
    pub fn is_close_to(&self, other: &Self, basis: Basis) -> bool {
        let (Some(ours), Some(theirs)) = (self.merit(basis), other.merit(basis)) else { return false };
        let ranges_overlap = ours.low <= theirs.high && theirs.low <= ours.high;
        let has_single_run = self.n_repeats() == 1 || other.n_repeats() == 1;
        ranges_overlap || (has_single_run && ours.mean.max(theirs.mean) < ours.mean.min(theirs.mean) * FEW_PERCENT)
    }

    /// Why it has no rank, if it has none.
    pub fn why_unranked(&self) -> Option<String> {
        if self.rank.is_some() {
            return None;
        }
        let why = if self.sweep.is_provisional() {
            "too short to judge"
        } else {
            "its files give no rate of requests, and a rival's no output rate"
        };
        Some(self.sweep.shortfall().unwrap_or_else(|| why.into()))
    }

    pub fn caution_texts(&self) -> Vec<String> {
        match self.why_unranked() {
            Some(why) => vec![why],
            None => self.cautions.iter().map(Caution::text).collect(),
        }
    }

    /// Of all its commits.
    pub fn source_files(&self) -> Vec<Text> {
        let runs = self.sweeps().flat_map(|sweep| &sweep.runs);
        runs.map(|run| run.summary.source_file.clone()).sorted().dedup().collect()
    }
}

/// Offline benchmarks count tokens, and may give their rate of requests with a digit or two.
fn throughput(point: &LoadPoint) -> Option<Spread> {
    let tokens = if point.first().summary.is_offline { point.spread(Run::total_tok_s) } else { None };
    tokens.or(point.requests_per_s)
}

/// The cautions that need no look at a rival.
pub fn own_cautions(sweep: &Sweep, options: &Options) -> Vec<Caution> {
    let Some(best) = sweep.best() else { return Vec::new() };
    let is_served = !sweep.system().is_offline;
    let mut cautions = Vec::new();
    if sweep.is_provisional() {
        cautions.push(Caution::TooShort);
    } else if let Some(unsteady) = best.unsteady().filter(|_| is_served) {
        cautions.push(Caution::NoSteadyState(unsteady));
    }
    if sweep.disagreements(options).next().is_some() {
        cautions.push(Caution::RepeatsDisagree);
    }
    if let Some(lower) = sweep.failure(Ordering::Less) {
        cautions.push(Caution::LowerLoadFails { load: lower.load_in_words().into() });
    }
    if let Some(burst) = sweep.best_burst()
        && burst.throughput > best.throughput * FEW_PERCENT
    {
        cautions.push(Caution::FasterBurst {
            load: burst.load_in_words().into(),
            achieved: burst.achieved_in_words(),
            duration_s: burst.mean(|run| run.summary.duration_s).unwrap_or_default(),
        });
    }
    if sweep.may_go_higher() && !sweep.is_provisional() {
        cautions.push(Caution::MayGoHigher);
    }
    if best.repeats.len() == 1 {
        cautions.push(Caution::SingleRun);
    }
    if let Some(why) = sweep.unjudged().and_then(LoadPoint::reason) {
        cautions.push(Caution::LoadNotJudged { why });
    }
    if is_served && best.repeats.iter().any(|run| run.summary.failed.is_none()) {
        cautions.push(Caution::FailuresNotCounted);
    }
    cautions
}
