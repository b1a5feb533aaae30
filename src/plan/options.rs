//! All that a judgement depends on, beside the runs.

use anyhow::{Result, anyhow};

use super::repeats;
use super::targets::Targets;
use crate::project::Analysis;

pub struct Options {
    pub targets: Targets,
    pub demand_requests_per_s: Option<f64>,
    /// Replaces the tagged price of each system whose GPUs are counted.
    pub usd_per_gpu_hr: Option<f64>,
    pub max_repeat_ratio: f64,
}

impl Options {
    /// Those of `benchlake.toml`.
    pub fn of(settings: &Analysis) -> Result<Self> {
        Ok(Self {
            targets: Targets::parse(&settings.slo).map_err(|error| anyhow!("[slo] {error}"))?,
            demand_requests_per_s: settings.plan.demand_requests_per_s,
            usd_per_gpu_hr: None,
            max_repeat_ratio: repeats::MAX_RATIO.value(settings),
        })
    }
}
