//! The settings that decide which runs are sound.

use crate::project::Analysis;

/// A threshold under `[findings.<rule>]`.
pub struct Limit {
    pub rule: &'static str,
    pub name: &'static str,
    pub default: f64,
}

pub const MIN_DELIVERED: Limit = Limit { rule: "truncated_output", name: "min_delivered_share", default: 0.9 };
pub const MAX_FAILED: Limit = Limit { rule: "failures_hidden", name: "max_failed_share", default: 0.05 };

impl Limit {
    pub fn value(&self, settings: &Analysis) -> f64 {
        settings.findings.get(self.rule).and_then(|set| set.get(self.name)).copied().unwrap_or(self.default)
    }
}
