//! A run's figures as they are judged. Silver has already said whether it is sound, and which figures to trust.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;

use crate::formats::loadtest::harnesses::traits_of;
use crate::formats::loadtest::latency::{LatencyMetric, Statistic};
use crate::silver::loadtest::percentiles::ReportedPercentile;
use crate::silver::loadtest::request_stats::RequestStats;
use crate::silver::loadtest::soundness::{Soundness, scan_trusted};
use crate::silver::loadtest::summaries::Summary;
use crate::stats::ratio;
use crate::step::Inputs;
use crate::table::{Table, Text, View};

/// With everything sent at once the load only falls, so such a run must last this many times longer to count.
const ALL_AT_ONCE_FACTOR: f64 = 6.0;

/// One figure of latency, such as the 99th percentile of TTFT.
#[derive(Clone, Copy, PartialEq)]
pub struct Latency {
    pub metric: LatencyMetric,
    /// `None` is the mean.
    percentile: Option<f64>,
}

impl Latency {
    pub const TTFT_P50: Self = Self::at(LatencyMetric::Ttft, 50.0);
    pub const TTFT_P99: Self = Self::at(LatencyMetric::Ttft, 99.0);
    pub const TPOT_P50: Self = Self::at(LatencyMetric::Tpot, 50.0);
    pub const TPOT_P99: Self = Self::at(LatencyMetric::Tpot, 99.0);
    pub const E2E_P50: Self = Self::at(LatencyMetric::E2e, 50.0);
    pub const E2E_P99: Self = Self::at(LatencyMetric::E2e, 99.0);
    pub const TTFT_MEAN: Self = Self { metric: LatencyMetric::Ttft, percentile: None };
    pub const TPOT_MEAN: Self = Self { metric: LatencyMetric::Tpot, percentile: None };
    pub const E2E_MEAN: Self = Self { metric: LatencyMetric::E2e, percentile: None };

    const fn at(metric: LatencyMetric, percentile: f64) -> Self {
        Self { metric, percentile: Some(percentile) }
    }

    /// From `ttft_ms_mean`, `ttft_ms_p95` or `ttft_ms_p99.9`.
    pub fn parse(name: &str) -> Option<Self> {
        let (metric, statistic) = name.rsplit_once('_')?;
        let metric = LatencyMetric::ALL.into_iter().find(|known| known.name() == metric)?;
        if statistic == "mean" {
            return Some(Self { metric, percentile: None });
        }
        let percentile = statistic.strip_prefix('p')?.parse().ok()?;
        if (0.0..=100.0).contains(&percentile) { Some(Self::at(metric, percentile)) } else { None }
    }

    pub fn name(self) -> String {
        match self.percentile {
            Some(percentile) => format!("{}_p{percentile}", self.metric.name()),
            None => self.metric.column(Statistic::Mean),
        }
    }

    /// "p99 TTFT", "median TPOT".
    pub fn in_words(self) -> String {
        let metric = match self.metric {
            LatencyMetric::Ttft => "TTFT",
            LatencyMetric::Tpot => "TPOT",
            LatencyMetric::Itl => "ITL",
            LatencyMetric::E2e => "E2E latency",
        };
        match self.percentile {
            None => format!("mean {metric}"),
            Some(50.0) => format!("median {metric}"),
            Some(percentile) => format!("p{percentile} {metric}"),
        }
    }
}

/// The statistic whose column holds this percentile, or with none the mean.
fn column_of(percentile: Option<f64>) -> Option<Statistic> {
    Statistic::ALL.into_iter().find(|statistic| statistic.percent().map(|percent| percent as f64) == percentile)
}

pub struct Run {
    /// With the trusted figures.
    pub summary: Summary,
    pub requests: Option<RequestStats>,
    pub soundness: Soundness,
    /// Those that have no column.
    other_percentiles: Vec<ReportedPercentile>,
}

impl Run {
    /// What [`Self::all`] reads.
    pub const TABLES: &[&Table] = &[Summary::TABLE, RequestStats::TABLE, Soundness::TABLE, ReportedPercentile::TABLE];

    pub fn all(inputs: &Inputs) -> Result<Arc<Vec<Self>>> {
        inputs.derived(Self::TABLES, || Self::read(inputs))
    }

    /// As [`Self::all`], for a caller who changes the list.
    pub fn read(inputs: &Inputs) -> Result<Vec<Self>> {
        let mut by_run = HashMap::<Text, Vec<ReportedPercentile>>::new();
        inputs.scan(|reported: ReportedPercentile| {
            if column_of(Some(reported.percentile)).is_none() {
                by_run.entry(reported.run_id.clone()).or_default().push(reported);
            }
        })?;
        let mut runs = Vec::with_capacity(inputs.count(Summary::TABLE) as usize);
        scan_trusted(inputs, |summary, requests, soundness| {
            let other_percentiles = by_run.remove(&summary.run_id).unwrap_or_default();
            runs.push(Self { summary, requests, soundness, other_percentiles });
        })?;
        Ok(runs)
    }

    /// Why it is not sound, if it is not.
    pub fn flaw(&self) -> Option<&str> {
        self.soundness.reason.as_deref()
    }

    /// As reported, or else from the requests if all are listed.
    pub fn latency_ms(&self, latency: Latency) -> Option<f64> {
        let Latency { metric, percentile } = latency;
        let is_per_chunk = self.summary.is_pace_per_chunk && matches!(metric, LatencyMetric::Tpot | LatencyMetric::Itl);
        let Some(statistic) = column_of(percentile) else {
            if is_per_chunk || !self.soundness.is_summary_trusted {
                return None;
            }
            let is_wanted =
                |row: &&ReportedPercentile| row.metric == metric.name() && Some(row.percentile) == percentile;
            return self.other_percentiles.iter().find(is_wanted).map(|row| row.latency_ms);
        };
        if !is_per_chunk && let Some(reported) = self.summary.latency(metric, statistic) {
            return Some(reported);
        }
        let listed = self.requests.as_ref()?;
        if Some(listed.n_ok) == self.summary.completed { listed.latency(metric, statistic) } else { None }
    }

    pub fn requests_per_s(&self) -> Option<f64> {
        self.summary.requests_per_s
    }

    pub fn output_tok_s(&self) -> Option<f64> {
        self.summary.output_tok_s
    }

    pub fn total_tok_s(&self) -> Option<f64> {
        self.summary.total_tok_s
    }

    /// The pace at which one reply streams.
    pub fn output_tok_s_per_user(&self) -> Option<f64> {
        ratio(1000.0, self.latency_ms(Latency::TPOT_P50).or(self.latency_ms(Latency::TPOT_MEAN))?)
    }

    pub fn is_all_at_once(&self) -> bool {
        let run = &self.summary;
        let is_never_limited =
            run.max_concurrency.is_none_or(|limit| run.num_requests.is_some_and(|sent| limit >= sent));
        run.is_unbounded == Some(true) && is_never_limited && !traits_of(&run.harness).sends_until_time_is_up
    }

    /// An offline run does not claim a load that can be sustained, so it is never too short.
    pub fn is_short_burst(&self, min_duration_s: f64) -> bool {
        let shortest = min_duration_s * if self.is_all_at_once() { ALL_AT_ONCE_FACTOR } else { 1.0 };
        !self.summary.is_offline && self.summary.duration_s.is_some_and(|duration| duration < shortest)
    }
}

pub fn usd_per_m_tokens(usd_per_hr: Option<f64>, tok_s: Option<f64>) -> Option<f64> {
    ratio(usd_per_hr? * 1e6, tok_s? * 3600.0)
}
