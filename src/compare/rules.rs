//! All that a comparison depends on, beside the measurements.

use itertools::Itertools;

use crate::measure::{Kind, Metric};
use crate::plan::targets::Target;

/// The threshold where noise is unknown.
const WIDE_THRESHOLD: f64 = 0.2;

pub struct Rules {
    /// 0.05 for 5%.
    pub threshold: f64,
    /// The metrics that decide in place of the usual ones, for the kinds that have any of them.
    pub metrics: Vec<Metric>,
    /// Those of `[slo]`.
    pub targets: Vec<Target>,
    /// Whether what only BASE has is left without a say.
    pub allows_missing: bool,
    /// The limits of a sound run.
    pub min_delivered_share: f64,
    pub max_failed_share: f64,
}

impl Rules {
    pub(super) fn wide_threshold(&self) -> f64 {
        self.threshold.max(WIDE_THRESHOLD)
    }

    /// The kind's own, and for load tests any other latency that is named or has a target.
    pub(super) fn metrics_of(&self, kind: Kind) -> Vec<Metric> {
        let mut metrics = kind.metrics().to_vec();
        if kind == Kind::LoadTest {
            let limited = self.targets.iter().map(|target| Metric::from(target.figure)).collect_vec();
            for metric in self.metrics.iter().chain(&limited) {
                if matches!(metric, Metric::Latency(_)) && !metrics.contains(metric) {
                    metrics.push(*metric);
                }
            }
        }
        metrics
    }

    pub(super) fn target(&self, kind: Kind, metric: Metric) -> Option<Target> {
        if kind != Kind::LoadTest {
            return None;
        }
        self.targets.iter().copied().find(|target| Metric::from(target.figure) == metric)
    }
}
