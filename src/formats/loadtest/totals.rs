//! Counts and latencies over the requests of one run, gathered as they pass.

use std::collections::BTreeMap;

use super::latency::{Distribution, Latencies, LatencyMetric, Statistic};
use super::request::{Interval, ReportedRequest};
use crate::stats::Sample;
use crate::table::Text;

const CAUSES_KEPT: usize = 1000;
const CAUSE_CHARACTERS: usize = 200;

#[derive(Default)]
pub struct RequestTotals {
    pub n_requests: i64,
    pub n_ok: i64,
    pub n_failed: i64,
    pub n_warmup: i64,
    /// Of the failed ones.
    pub n_empty: i64,
    /// Of the completed ones.
    pub n_zero_ttft: i64,
    pub prompt_tokens: Option<i64>,
    pub output_tokens: Option<i64>,
    /// From the first start to the last end.
    pub interval: Option<Interval>,
    ttft_ms: Sample,
    tpot_ms: Sample,
    e2e_ms: Sample,
    /// By the text without its figures.
    causes: BTreeMap<String, FailureCause>,
}

pub struct FailureCause {
    /// The first example.
    pub text: Text,
    pub n_requests: i64,
}

impl RequestTotals {
    pub fn add(&mut self, request: &ReportedRequest) {
        if request.is_warmup {
            self.n_warmup += 1;
            return;
        }
        self.n_requests += 1;
        self.n_empty += i64::from(request.is_empty);
        self.n_zero_ttft += i64::from(request.has_zero_ttft);
        if let (Some(start_s), Some(end_s)) = (request.start_s, request.end_s) {
            let all = self.interval.get_or_insert(Interval { start_s, end_s });
            all.start_s = all.start_s.min(start_s);
            all.end_s = all.end_s.max(end_s);
        }
        match request.ok {
            Some(true) => self.add_success(request),
            Some(false) => self.add_failure(request.error.as_deref()),
            None => {}
        }
    }

    fn add_success(&mut self, request: &ReportedRequest) {
        self.n_ok += 1;
        add_tokens(&mut self.prompt_tokens, request.prompt_tokens);
        add_tokens(&mut self.output_tokens, request.output_tokens);
        self.ttft_ms.add(request.ttft_ms);
        self.tpot_ms.add(request.tpot_ms);
        self.e2e_ms.add(request.e2e_ms);
    }

    fn add_failure(&mut self, error: Option<&str>) {
        self.n_failed += 1;
        let Some(error) = error else { return };
        let text = cause_in(error);
        let key = without_figures(&text);
        if self.causes.len() < CAUSES_KEPT || self.causes.contains_key(&key) {
            self.causes.entry(key).or_insert(FailureCause { text: text.into(), n_requests: 0 }).n_requests += 1;
        }
    }

    pub fn commonest_cause(&self) -> Option<&FailureCause> {
        self.causes.values().max_by_key(|cause| cause.n_requests)
    }

    /// Requests have no ITL.
    pub fn sample(&self, metric: LatencyMetric) -> Option<&Sample> {
        match metric {
            LatencyMetric::Ttft => Some(&self.ttft_ms),
            LatencyMetric::Tpot => Some(&self.tpot_ms),
            LatencyMetric::Itl => None,
            LatencyMetric::E2e => Some(&self.e2e_ms),
        }
    }

    /// By nearest rank.
    pub fn latencies(&self) -> Latencies {
        Latencies {
            ttft: distribution(&self.ttft_ms),
            tpot: distribution(&self.tpot_ms),
            itl: Distribution::default(),
            e2e: distribution(&self.e2e_ms),
        }
    }
}

/// The line of an error that gives its cause. A Python traceback ends with it.
pub fn cause_in(error: &str) -> String {
    let mut lines = error.lines().filter(|line| !line.trim().is_empty());
    let line = if error.starts_with("Traceback") { lines.next_back() } else { lines.next() };
    line.unwrap_or_default().trim().chars().take(CAUSE_CHARACTERS).collect()
}

fn add_tokens(total: &mut Option<i64>, tokens: Option<i64>) {
    if let Some(tokens) = tokens {
        *total = Some(total.unwrap_or(0).saturating_add(tokens));
    }
}

fn distribution(sample: &Sample) -> Distribution {
    let mut distribution = Distribution { mean_ms: sample.mean(), percentiles: Vec::new() };
    for percent in Statistic::ALL.into_iter().filter_map(Statistic::percent) {
        if let Some(ms) = sample.percentile(percent) {
            distribution.add_percentile(percent as f64, ms);
        }
    }
    distribution
}

/// Numbers are taken out of a cause, except an HTTP status.
fn without_figures(cause: &str) -> String {
    let is_status = |word: &str| word.parse().is_ok_and(|code: u16| (400..600).contains(&code));
    let words = cause.split(|character: char| !character.is_alphanumeric());
    words.filter(|word| is_status(word) || !word.contains(|character: char| character.is_ascii_digit())).collect()
}
