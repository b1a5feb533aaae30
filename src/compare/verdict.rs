//! What is said of a metric and of a setup.

use serde::Serialize;

use crate::measure::{Kind, Metric};

/// From the worst, which speaks for a group.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Regressed,
    Inconclusive,
    Improved,
    Unchanged,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Self::Regressed => "regressed",
            Self::Inconclusive => "inconclusive",
            Self::Improved => "improved",
            Self::Unchanged => "unchanged",
        }
    }
}

/// One setup that both sides measured.
#[derive(Serialize)]
pub struct Compared {
    pub kind: Kind,
    pub setup: String,
    pub verdict: Verdict,
    pub n_base: usize,
    pub n_new: usize,
    pub paired_by_seed: bool,
    pub noise_measured: bool,
    pub metrics: Vec<Judged>,
    pub notes: Vec<String>,
}

#[derive(Serialize)]
pub struct Judged {
    pub metric: Metric,
    pub base: Option<f64>,
    pub new: Option<f64>,
    /// Relative for a figure, and a difference for a share.
    pub change: Option<f64>,
    pub low: Option<f64>,
    pub high: Option<f64>,
    pub verdict: Verdict,
    pub decides: bool,
    /// BASE has it, it would decide, and NEW lacks it.
    #[serde(skip)]
    pub is_missing: bool,
    /// It is inconclusive for its noise alone: it does not look worse.
    #[serde(skip)]
    pub is_only_noisy: bool,
}

impl Judged {
    pub(super) fn shows_less_work(&self) -> bool {
        let has_more_failures = self.metric == Metric::FailedShare && self.change > Some(0.0);
        has_more_failures || (self.metric.is_guard() && self.decides && self.verdict <= Verdict::Inconclusive)
    }

    /// Whether it is a measure of speed that decides, and that both sides have.
    pub(super) fn has_say(&self) -> bool {
        self.decides && !self.metric.is_guard() && self.change.is_some()
    }
}
