//! `silver_sweep_request_stats`: figures recomputed from a run's requests, and how far its summary is from them.

use itertools::iproduct;
use serde::{Deserialize, Serialize};

use super::summaries::Summary;
use crate::formats::loadtest::harnesses::traits_of;
use crate::formats::loadtest::latency::{Latencies, LatencyMetric, Statistic};
use crate::formats::loadtest::totals::RequestTotals;
use crate::stats::{Sample, relative_gap};
use crate::table::{Text, table};

/// A smaller gap is rounding.
const SAME_FIGURE: f64 = 1e-6;

table! {
    /// One row per load-test run that lists its requests, with figures recomputed from them. Latencies are over
    /// completed requests, by nearest rank.
    pub struct RequestStats in "silver_sweep_request_stats", PerFile, key(run_id) {
        /// The run.
        run_id: Text,
        /// Requests listed, without warm-up. They may be a sample of the run.
        n_requests: i64,
        /// Those that succeeded.
        n_ok: i64,
        /// Those that failed.
        n_failed: i64,
        /// Those of the failed ones that ended with no error and no output.
        n_empty: i64,
        /// Those of the succeeded ones whose TTFT was written as 0.
        n_zero_ttft: i64,
        /// Warm-up and cool-down requests, which are left out.
        n_warmup: i64,
        /// The commonest cause of failure; causes that differ only in their numbers count as one.
        commonest_error: Option<Text>,
        /// How many requests failed of it.
        n_commonest_error: Option<i64>,
        /// Mean time to first token.
        ttft_ms_mean: Option<f64>,
        /// Median time to first token.
        ttft_ms_p50: Option<f64>,
        /// 90th percentile of time to first token.
        ttft_ms_p90: Option<f64>,
        /// 95th percentile of time to first token.
        ttft_ms_p95: Option<f64>,
        /// 99th percentile of time to first token.
        ttft_ms_p99: Option<f64>,
        /// Mean time per output token.
        tpot_ms_mean: Option<f64>,
        /// Median time per output token.
        tpot_ms_p50: Option<f64>,
        /// 90th percentile of time per output token.
        tpot_ms_p90: Option<f64>,
        /// 95th percentile of time per output token.
        tpot_ms_p95: Option<f64>,
        /// 99th percentile of time per output token.
        tpot_ms_p99: Option<f64>,
        /// Mean end-to-end latency.
        e2e_ms_mean: Option<f64>,
        /// Median end-to-end latency.
        e2e_ms_p50: Option<f64>,
        /// 90th percentile of end-to-end latency.
        e2e_ms_p90: Option<f64>,
        /// 95th percentile of end-to-end latency.
        e2e_ms_p95: Option<f64>,
        /// 99th percentile of end-to-end latency.
        e2e_ms_p99: Option<f64>,
        /// The summary's figure that is furthest from what any percentile method makes of the requests. Null if all
        /// fit, or if the requests are a sample.
        gap_figure: Option<Text>,
        /// That figure in the summary.
        gap_reported: Option<f64>,
        /// The nearest value that the requests allow.
        gap_recomputed: Option<f64>,
    }
}

impl RequestStats {
    pub(super) fn new(run_id: Text, totals: &RequestTotals, claims: &Claims) -> Self {
        let cause = totals.commonest_cause();
        let mut stats = Self {
            run_id,
            n_requests: totals.n_requests,
            n_ok: totals.n_ok,
            n_failed: totals.n_failed,
            n_empty: totals.n_empty,
            n_zero_ttft: totals.n_zero_ttft,
            n_warmup: totals.n_warmup,
            commonest_error: cause.map(|cause| cause.text.clone()),
            n_commonest_error: cause.map(|cause| cause.n_requests),
            ..Self::default()
        };
        stats.set_latencies(&totals.latencies());
        let widest = claims.checked(totals).into_iter().max_by(|a, b| a.gap().total_cmp(&b.gap()));
        if let Some(widest) = widest
            && widest.gap() > SAME_FIGURE
        {
            stats.gap_figure = Some(widest.figure.into());
            stats.gap_reported = Some(widest.reported);
            stats.gap_recomputed = Some(widest.nearest_allowed);
        }
        stats
    }

    pub fn latency(&self, metric: LatencyMetric, statistic: Statistic) -> Option<f64> {
        match (metric, statistic) {
            (LatencyMetric::Ttft, Statistic::Mean) => self.ttft_ms_mean,
            (LatencyMetric::Ttft, Statistic::P50) => self.ttft_ms_p50,
            (LatencyMetric::Ttft, Statistic::P90) => self.ttft_ms_p90,
            (LatencyMetric::Ttft, Statistic::P95) => self.ttft_ms_p95,
            (LatencyMetric::Ttft, Statistic::P99) => self.ttft_ms_p99,
            (LatencyMetric::Tpot, Statistic::Mean) => self.tpot_ms_mean,
            (LatencyMetric::Tpot, Statistic::P50) => self.tpot_ms_p50,
            (LatencyMetric::Tpot, Statistic::P90) => self.tpot_ms_p90,
            (LatencyMetric::Tpot, Statistic::P95) => self.tpot_ms_p95,
            (LatencyMetric::Tpot, Statistic::P99) => self.tpot_ms_p99,
            (LatencyMetric::E2e, Statistic::Mean) => self.e2e_ms_mean,
            (LatencyMetric::E2e, Statistic::P50) => self.e2e_ms_p50,
            (LatencyMetric::E2e, Statistic::P90) => self.e2e_ms_p90,
            (LatencyMetric::E2e, Statistic::P95) => self.e2e_ms_p95,
            (LatencyMetric::E2e, Statistic::P99) => self.e2e_ms_p99,
            (LatencyMetric::Itl, _) => None,
        }
    }

    pub(super) fn forget_tpot(&mut self) {
        self.tpot_ms_mean = None;
        self.tpot_ms_p50 = None;
        self.tpot_ms_p90 = None;
        self.tpot_ms_p95 = None;
        self.tpot_ms_p99 = None;
    }

    fn set_latencies(&mut self, latencies: &Latencies) {
        self.ttft_ms_mean = latencies.ttft.get(Statistic::Mean);
        self.ttft_ms_p50 = latencies.ttft.get(Statistic::P50);
        self.ttft_ms_p90 = latencies.ttft.get(Statistic::P90);
        self.ttft_ms_p95 = latencies.ttft.get(Statistic::P95);
        self.ttft_ms_p99 = latencies.ttft.get(Statistic::P99);
        self.tpot_ms_mean = latencies.tpot.get(Statistic::Mean);
        self.tpot_ms_p50 = latencies.tpot.get(Statistic::P50);
        self.tpot_ms_p90 = latencies.tpot.get(Statistic::P90);
        self.tpot_ms_p95 = latencies.tpot.get(Statistic::P95);
        self.tpot_ms_p99 = latencies.tpot.get(Statistic::P99);
        self.e2e_ms_mean = latencies.e2e.get(Statistic::Mean);
        self.e2e_ms_p50 = latencies.e2e.get(Statistic::P50);
        self.e2e_ms_p90 = latencies.e2e.get(Statistic::P90);
        self.e2e_ms_p95 = latencies.e2e.get(Statistic::P95);
        self.e2e_ms_p99 = latencies.e2e.get(Statistic::P99);
    }
}

/// What a summary says that its requests can confirm.
#[derive(Serialize, Deserialize)]
pub(super) struct Claims {
    pub num_requests: Option<i64>,
    completed: Option<i64>,
    output_tokens: Option<i64>,
    latencies: Vec<LatencyClaim>,
}

#[derive(Serialize, Deserialize)]
struct LatencyClaim {
    metric: LatencyMetric,
    statistic: Statistic,
    ms: f64,
}

struct CheckedClaim {
    figure: String,
    reported: f64,
    nearest_allowed: f64,
}

impl CheckedClaim {
    fn of_count(figure: &str, reported: i64, counted: i64) -> Self {
        Self { figure: figure.into(), reported: reported as f64, nearest_allowed: counted as f64 }
    }

    fn gap(&self) -> f64 {
        relative_gap(self.reported, self.nearest_allowed)
    }
}

impl Claims {
    pub fn of(run: &Summary) -> Self {
        let has_own_tpot = traits_of(&run.harness).has_own_tpot;
        let mut latencies = Vec::new();
        for (metric, statistic) in iproduct!(LatencyMetric::ALL, Statistic::ALL) {
            if metric == LatencyMetric::Tpot && has_own_tpot {
                continue;
            }
            if let Some(ms) = run.latency(metric, statistic) {
                latencies.push(LatencyClaim { metric, statistic, ms });
            }
        }
        Self { num_requests: run.num_requests, completed: run.completed, output_tokens: run.output_tokens, latencies }
    }

    /// None are checked against a sample of the requests.
    fn checked(&self, totals: &RequestTotals) -> Vec<CheckedClaim> {
        let Some(completed) = self.completed else { return Vec::new() };
        // A harness may count empty replies as completed.
        let counted = completed.clamp(totals.n_ok, totals.n_ok + totals.n_empty);
        if counted < completed && self.num_requests.is_none_or(|sent| totals.n_requests < sent) {
            return Vec::new();
        }
        let mut checked = vec![CheckedClaim::of_count("completed", completed, counted)];
        if let (Some(reported), Some(summed)) = (self.output_tokens, totals.output_tokens) {
            checked.push(CheckedClaim::of_count("output_tokens", reported, summed));
        }
        // Their latencies are in the summary and not in the requests, as is the TPOT of a request with no TTFT.
        if counted > totals.n_ok {
            return checked;
        }
        for claim in &self.latencies {
            if claim.metric != LatencyMetric::Ttft && totals.n_zero_ttft > 0 {
                continue;
            }
            if let Some(sample) = totals.sample(claim.metric)
                && let Some(nearest_allowed) = nearest_allowed(claim, sample, totals.n_ok as u64)
            {
                let figure = claim.metric.column(claim.statistic);
                checked.push(CheckedClaim { figure, reported: claim.ms, nearest_allowed });
            }
        }
        checked
    }
}

/// Over every percentile method, with unmeasured requests left out or taken as 0.
fn nearest_allowed(claim: &LatencyClaim, sample: &Sample, n_ok: u64) -> Option<f64> {
    let (lowest, highest) = match claim.statistic.percent() {
        None => (sample.sum()? / n_ok as f64, sample.mean()?),
        Some(percent) => {
            let rank = (percent * sample.count()).div_ceil(100);
            let n_unmeasured = n_ok - sample.count();
            (sample.nth(rank.saturating_sub(1 + n_unmeasured).max(1))?, sample.nth((rank + 1).min(sample.count()))?)
        }
    };
    Some(claim.ms.max(lowest).min(highest))
}
