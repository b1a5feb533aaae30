//! The user's targets: `[slo]` in `benchlake.toml`, and `--slo`.

use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};
use itertools::Itertools;

use super::run::{Latency, Run};
use super::words;
use crate::formats::loadtest::latency::LatencyMetric;
use crate::text::{number, percent};

const FAILED_SHARE: &str = "failed_share";
const MIN_DURATION: &str = "min_duration_s";
const DEFAULT_MIN_DURATION_S: f64 = 10.0;

/// What a target can limit.
#[derive(Clone, Copy, PartialEq)]
pub enum Figure {
    Latency(Latency),
    FailedShare,
}

impl Figure {
    pub fn of(self, run: &Run) -> Option<f64> {
        match self {
            Self::Latency(latency) => run.latency_ms(latency),
            Self::FailedShare => run.summary.failed_share(),
        }
    }

    /// As in `[slo]`.
    pub fn name(self) -> String {
        match self {
            Self::Latency(latency) => latency.name(),
            Self::FailedShare => FAILED_SHARE.into(),
        }
    }

    pub fn in_words(self) -> String {
        match self {
            Self::Latency(latency) => latency.in_words(),
            Self::FailedShare => "failure rate".into(),
        }
    }

    pub fn amount(self, value: f64) -> String {
        match self {
            Self::Latency(_) => words::time(value),
            Self::FailedShare => percent(value),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Target {
    pub figure: Figure,
    pub limit: f64,
}

impl Target {
    /// "p99 TTFT ≤ 1,000 ms".
    pub fn in_words(&self) -> String {
        let limit = match self.figure {
            Figure::Latency(_) => format!("{} ms", number(self.limit)),
            Figure::FailedShare => percent(self.limit),
        };
        format!("{} ≤ {limit}", self.figure.in_words())
    }
}

pub struct Targets {
    /// TTFT first, and failures last.
    pub all: Vec<Target>,
    /// A shorter run is a burst.
    pub min_duration_s: f64,
}

impl Targets {
    /// Refuses a misspelt target, which would otherwise hold for every run. The message follows `[slo]` or `--slo`.
    pub fn parse(limits: &BTreeMap<String, f64>) -> Result<Self> {
        let mut latencies = Vec::new();
        for (name, &limit) in limits {
            match Latency::parse(name) {
                Some(latency) => latencies.push((latency, limit)),
                None if name == FAILED_SHARE || name == MIN_DURATION => {}
                None => bail!(
                    "has no `{name}`; a target is {FAILED_SHARE}, {MIN_DURATION}, or one of {} followed by _mean or a \
                     percentile, such as ttft_ms_p99",
                    LatencyMetric::ALL.map(LatencyMetric::name).join(", ")
                ),
            }
        }
        latencies.sort_by_key(|(latency, _)| latency.metric as u8);
        let as_target = |(latency, limit)| Target { figure: Figure::Latency(latency), limit };
        let mut all = latencies.into_iter().map(as_target).collect_vec();
        if let Some(&limit) = limits.get(FAILED_SHARE) {
            ensure!(limit <= 1.0, "{FAILED_SHARE} is {limit}, and must be from 0 to 1: 1% is 0.01");
            all.push(Target { figure: Figure::FailedShare, limit });
        }
        Ok(Self { all, min_duration_s: limits.get(MIN_DURATION).copied().unwrap_or(DEFAULT_MIN_DURATION_S) })
    }

    /// Those that a run can show to hold. With no server and no queue, an offline run shows none.
    pub fn for_run(&self, run: &Run) -> Self {
        let all = if run.summary.is_offline { Vec::new() } else { self.all.clone() };
        Self { all, min_duration_s: self.min_duration_s }
    }

    /// Each latency that has a target, with its limit.
    pub fn latencies(&self) -> impl Iterator<Item = (Latency, f64)> {
        self.all.iter().filter_map(|target| match target.figure {
            Figure::Latency(latency) => Some((latency, target.limit)),
            Figure::FailedShare => None,
        })
    }

    pub fn failed_share(&self) -> Option<f64> {
        self.all.iter().find(|target| target.figure == Figure::FailedShare).map(|target| target.limit)
    }

    /// If not, nothing is said to hold.
    pub fn limit_latency(&self) -> bool {
        self.latencies().next().is_some()
    }
}
