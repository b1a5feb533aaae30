//! Statistics over the requests of one run, gathered as they pass.

use std::collections::BTreeMap;

use super::requests::{Observed, Request};
use super::summaries::{Latencies, METRICS, STATISTICS, Spread};
use crate::stats::Sample;
use crate::table::{Text, table};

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
        /// 99th percentile of time to first token.
        ttft_ms_p99: Option<f64>,
        /// Mean time per output token.
        tpot_ms_mean: Option<f64>,
        /// Median time per output token.
        tpot_ms_p50: Option<f64>,
        /// 90th percentile of time per output token.
        tpot_ms_p90: Option<f64>,
        /// 99th percentile of time per output token.
        tpot_ms_p99: Option<f64>,
        /// Mean end-to-end latency.
        e2e_ms_mean: Option<f64>,
        /// Median end-to-end latency.
        e2e_ms_p50: Option<f64>,
        /// 90th percentile of end-to-end latency.
        e2e_ms_p90: Option<f64>,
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
    pub fn latencies(&self) -> Latencies {
        [
            [self.ttft_ms_mean, self.ttft_ms_p50, self.ttft_ms_p90, self.ttft_ms_p99],
            [self.tpot_ms_mean, self.tpot_ms_p50, self.tpot_ms_p90, self.tpot_ms_p99],
            [None; 4],
            [self.e2e_ms_mean, self.e2e_ms_p50, self.e2e_ms_p90, self.e2e_ms_p99],
        ]
    }
}

/// How far apart two figures are, over the larger.
pub fn relative_gap(a: f64, b: f64) -> f64 {
    crate::stats::ratio((a - b).abs(), a.max(b)).unwrap_or(0.0)
}

/// What a summary says that its requests can confirm.
#[derive(serde::Serialize, serde::Deserialize)]
pub struct Claims {
    pub num_requests: Option<i64>,
    pub completed: Option<i64>,
    pub output_tokens: Option<i64>,
    pub latencies: Latencies,
}

/// The percent of each of [`STATISTICS`]; the mean has none.
const PERCENTS: [Option<u64>; 4] = [None, Some(50), Some(90), Some(99)];
const CAUSES_KEPT: usize = 1000;
const CAUSE_CHARACTERS: usize = 200;

#[derive(Default)]
pub struct Tally {
    pub n_requests: i64,
    pub n_ok: i64,
    pub n_failed: i64,
    pub n_warmup: i64,
    pub prompt_tokens: Option<i64>,
    pub output_tokens: Option<i64>,
    /// From the first start to the last end, on the file's clock.
    pub span_s: Option<(f64, f64)>,
    /// By [`METRICS`]. Requests have no ITL.
    samples: [Sample; 4],
    /// The first example and the count, by the text without its digits.
    causes: BTreeMap<String, (Text, i64)>,
}

impl Tally {
    pub fn add(&mut self, observed: &Observed) {
        if observed.is_warmup {
            self.n_warmup += 1;
            return;
        }
        self.n_requests += 1;
        if let Some((start, end)) = observed.span_s {
            self.span_s = Some(self.span_s.map_or((start, end), |(first, last)| (first.min(start), last.max(end))));
        }
        match observed.request.ok {
            Some(true) => self.add_success(&observed.request),
            Some(false) => self.add_failure(observed.request.error.as_deref()),
            None => {}
        }
    }

    fn add_success(&mut self, request: &Request) {
        self.n_ok += 1;
        let plus =
            |total: Option<i64>, more: Option<i64>| more.map(|more| more.saturating_add(total.unwrap_or(0))).or(total);
        self.prompt_tokens = plus(self.prompt_tokens, request.prompt_tokens);
        self.output_tokens = plus(self.output_tokens, request.output_tokens);
        let [ttft, tpot, _, e2e] = &mut self.samples;
        ttft.add(request.ttft_ms);
        tpot.add(request.tpot_ms);
        e2e.add(request.e2e_ms);
    }

    fn add_failure(&mut self, error: Option<&str>) {
        self.n_failed += 1;
        let Some(error) = error else { return };
        // A Python traceback ends with its cause.
        let lines = || error.lines().filter(|line| !line.trim().is_empty());
        let line = if error.starts_with("Traceback") { lines().next_back() } else { lines().next() };
        let cause: String = line.unwrap_or_default().trim().chars().take(CAUSE_CHARACTERS).collect();
        let key = without_figures(&cause);
        if self.causes.len() < CAUSES_KEPT || self.causes.contains_key(&key) {
            self.causes.entry(key).or_insert((cause.into(), 0)).1 += 1;
        }
    }

    pub fn latencies(&self) -> Latencies {
        let spread = |sample: &Sample| -> Spread {
            PERCENTS.map(|percent| percent.map_or_else(|| sample.mean(), |percent| sample.percentile(percent)))
        };
        self.samples.each_ref().map(spread)
    }

    pub fn stats(&self, run_id: Text, claims: &Claims) -> RequestStats {
        let (commonest_error, n_commonest_error) =
            self.causes.values().max_by_key(|(_, count)| *count).cloned().unzip();
        let mut stats = RequestStats {
            run_id,
            n_requests: self.n_requests,
            n_ok: self.n_ok,
            n_failed: self.n_failed,
            n_warmup: self.n_warmup,
            commonest_error,
            n_commonest_error,
            ..RequestStats::default()
        };
        let [ttft, tpot, _, e2e] = self.latencies();
        [stats.ttft_ms_mean, stats.ttft_ms_p50, stats.ttft_ms_p90, stats.ttft_ms_p99] = ttft;
        [stats.tpot_ms_mean, stats.tpot_ms_p50, stats.tpot_ms_p90, stats.tpot_ms_p99] = tpot;
        [stats.e2e_ms_mean, stats.e2e_ms_p50, stats.e2e_ms_p90, stats.e2e_ms_p99] = e2e;
        let gap = |(_, reported, recomputed): &(Text, f64, f64)| relative_gap(*reported, *recomputed);
        let widest = self.checks(claims).into_iter().max_by(|a, b| gap(a).total_cmp(&gap(b)));
        if let Some((figure, reported, recomputed)) = widest.filter(|check| gap(check) > 1e-6) {
            (stats.gap_figure, stats.gap_reported, stats.gap_recomputed) =
                (Some(figure), Some(reported), Some(recomputed));
        }
        stats
    }

    /// Each claim's name and value, and the nearest value that the requests allow.
    fn checks(&self, claims: &Claims) -> Vec<(Text, f64, f64)> {
        let Some(completed) = claims.completed else { return Vec::new() };
        if self.n_ok < completed && claims.num_requests.is_none_or(|sent| self.n_requests < sent) {
            return Vec::new();
        }
        let mut checks = vec![("completed".into(), completed as f64, self.n_ok as f64)];
        let tokens = claims.output_tokens.zip(self.output_tokens);
        checks.extend(tokens.map(|(reported, summed)| ("output_tokens".into(), reported as f64, summed as f64)));
        for ((metric, spread), sample) in METRICS.iter().zip(claims.latencies).zip(&self.samples) {
            for ((statistic, percent), reported) in STATISTICS.iter().zip(PERCENTS).zip(spread) {
                if let Some((reported, (low, high))) = reported.zip(allowed(sample, percent, self.n_ok as u64)) {
                    checks.push((format!("{metric}_{statistic}").into(), reported, reported.max(low).min(high)));
                }
            }
        }
        checks
    }
}

/// The range of a statistic over every percentile method, with unmeasured requests left out or taken as 0.
fn allowed(sample: &Sample, percent: Option<u64>, n_ok: u64) -> Option<(f64, f64)> {
    let Some(percent) = percent else { return Some((sample.sum()? / n_ok as f64, sample.mean()?)) };
    let rank = (percent * sample.count()).div_ceil(100);
    let lowest_rank = rank.saturating_sub(1 + n_ok - sample.count()).max(1);
    sample.nth(lowest_rank).zip(sample.nth((rank + 1).min(sample.count())))
}

/// Numbers are taken out of a cause, except an HTTP status.
fn without_figures(cause: &str) -> String {
    let is_status = |word: &str| word.parse().is_ok_and(|code: u16| (400..600).contains(&code));
    let words = cause.split(|character: char| !character.is_alphanumeric());
    words.filter(|word| is_status(word) || !word.contains(|character: char| character.is_ascii_digit())).collect()
}
