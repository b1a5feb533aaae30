//! The user's targets: `[slo]` in `benchlake.toml`.

use anyhow::{Result, bail};
use itertools::{Itertools, iproduct};

use super::run::{MAX_FAILED, Run};
use crate::project::Analysis;
use crate::silver::loadtest::summaries::{METRICS, STATISTICS};

/// Places in [`METRICS`].
pub const TTFT: usize = 0;
pub const TPOT: usize = 1;
pub const ITL: usize = 2;
pub const E2E: usize = 3;
/// Places in [`STATISTICS`].
pub const P50: usize = 1;
pub const P99: usize = 3;

const FAILED_SHARE: &str = "failed_share";
const MIN_DURATION: &str = "min_duration_s";
const DEFAULT_MIN_DURATION_S: f64 = 10.0;

pub fn min_duration_s(settings: &Analysis) -> f64 {
    settings.slo.get(MIN_DURATION).copied().unwrap_or(DEFAULT_MIN_DURATION_S)
}

#[derive(Clone, Copy)]
enum Figure {
    Latency { metric: usize, statistic: usize },
    FailedShare,
}

pub struct Target {
    pub name: String,
    pub limit: f64,
    figure: Figure,
    /// False for the limit on failures that applies when the user sets none.
    pub is_set: bool,
}

impl Target {
    pub fn value(&self, run: &Run) -> Option<f64> {
        match self.figure {
            Figure::Latency { metric, statistic } => run.latency(metric, statistic),
            Figure::FailedShare => run.summary.failed_share(),
        }
    }

    pub fn metric(&self) -> Option<usize> {
        match self.figure {
            Figure::Latency { metric, .. } => Some(metric),
            Figure::FailedShare => None,
        }
    }
}

fn figures() -> impl Iterator<Item = (String, Figure)> {
    iproduct!(METRICS.iter().enumerate(), STATISTICS.iter().enumerate())
        .map(|((metric, name), (statistic, suffix))| {
            (format!("{name}_{suffix}"), Figure::Latency { metric, statistic })
        })
        .chain([(FAILED_SHARE.into(), Figure::FailedShare)])
}

pub fn of(settings: &Analysis) -> Vec<Target> {
    let target = |(name, figure): (String, Figure)| {
        let set = settings.slo.get(&name).copied();
        let limit = set.or((name == FAILED_SHARE).then(|| MAX_FAILED.value(settings)))?;
        Some(Target { name, limit, figure, is_set: set.is_some() })
    };
    figures().filter_map(target).collect()
}

/// Refuses a misspelt target, which would otherwise hold for every run.
pub fn check_settings(settings: &Analysis) -> Result<()> {
    let known = figures().map(|(name, _)| name).chain([MIN_DURATION.into()]).collect_vec();
    for (name, &limit) in &settings.slo {
        if !known.contains(name) {
            bail!(
                "[slo] has no `{name}`; a target is {FAILED_SHARE}, {MIN_DURATION}, or one of {} followed by one of _{}, \
                 such as ttft_ms_p99",
                METRICS.iter().join(", "),
                STATISTICS.iter().join(", _")
            );
        }
        if name == FAILED_SHARE && limit > 1.0 {
            bail!("[slo] {FAILED_SHARE} is {limit}, and must be from 0 to 1: 1% is 0.01");
        }
    }
    Ok(())
}
