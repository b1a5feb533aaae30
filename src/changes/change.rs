//! What is found in a history.

use std::ops::RangeInclusive;

use crate::measure::Metric;

/// A lasting step of one metric. Nights are places in the history's list of nights.
pub struct Change {
    pub metric: Metric,
    /// The loads at which it happened.
    pub loads: Vec<Shift>,
    /// The nights on each side that have the metric, up to the next steps.
    pub before: Vec<usize>,
    pub after: Vec<usize>,
    /// The nights that could well be the first after it.
    pub plausible: RangeInclusive<usize>,
    /// 0.06 for 6% more.
    pub size: f64,
    /// Its 95% interval.
    pub interval: Option<(f64, f64)>,
    /// For a regression, the first night of a level that is as good as the one before it.
    pub recovered_at: Option<usize>,
}

/// One load's mean level on each side.
#[derive(Clone, Copy)]
pub struct Shift {
    pub load: usize,
    pub before: f64,
    pub after: f64,
    /// The standard error of their difference.
    pub error: f64,
}

/// The latest nights are far worse than the level before them, and too few to have lasted.
pub struct Suspicion {
    pub metric: Metric,
    pub n_nights: usize,
    pub size: f64,
}

impl Shift {
    pub fn rise(&self) -> f64 {
        self.after - self.before
    }
}

impl Change {
    pub fn is_regression(&self) -> bool {
        is_worse(self.metric, self.size)
    }

    pub fn first_after(&self) -> usize {
        self.after[0]
    }

    pub fn last_before(&self) -> usize {
        self.before[self.before.len() - 1]
    }
}

pub fn is_worse(metric: Metric, size: f64) -> bool {
    (size > 0.0) != metric.is_higher_better()
}
