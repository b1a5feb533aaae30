//! A run with the statistics of its requests, and the judgements that every gold table and rule makes the same way.

use std::collections::HashMap;

use anyhow::Result;

use super::targets;
use crate::formats::loadtest::kind;
use crate::project::Analysis;
use crate::silver::loadtest::summaries::Summary;
use crate::silver::loadtest::tally::RequestStats;
use crate::stats::ratio;
use crate::step::Inputs;
use crate::table::{Table, View};

/// A threshold under `[findings.<rule>]` that also decides which runs count for capacity and the frontier.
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

/// With everything sent at once the load only falls, so such a run must last this many times longer to count.
const ALL_AT_ONCE_FACTOR: f64 = 6.0;

pub struct Run {
    pub summary: Summary,
    pub requests: Option<RequestStats>,
}

pub const RUN_TABLES: &[&Table] = &[Summary::TABLE, RequestStats::TABLE];

impl Run {
    pub fn all(inputs: &Inputs) -> Result<Vec<Self>> {
        let stats = inputs.rows::<RequestStats>()?;
        let mut stats: HashMap<_, _> = stats.into_iter().map(|stats| (stats.run_id.clone(), stats)).collect();
        let summaries = inputs.rows::<Summary>()?.into_iter();
        Ok(summaries.map(|summary| Self { requests: stats.remove(&summary.run_id), summary }).collect())
    }

    /// A latency by its places in `METRICS` and `STATISTICS`: as reported, or else from the requests if all are listed.
    pub fn latency(&self, metric: usize, statistic: usize) -> Option<f64> {
        let is_doubtful = self.summary.is_pace_per_chunk && [targets::TPOT, targets::ITL].contains(&metric);
        let reported = self.summary.latencies()[metric][statistic].filter(|_| !is_doubtful);
        let all_listed = self.requests.as_ref().filter(|stats| Some(stats.n_ok) == self.summary.completed);
        reported.or_else(|| all_listed?.latencies()[metric][statistic])
    }

    /// Unknown without a planned length.
    pub fn is_truncated(&self, settings: &Analysis) -> Option<bool> {
        self.summary.delivered_share().map(|share| share < MIN_DELIVERED.value(settings))
    }

    pub fn hides_failures(&self, settings: &Analysis) -> bool {
        self.summary.failed_share().is_some_and(|share| share > MAX_FAILED.value(settings))
    }

    pub fn is_short_burst(&self, settings: &Analysis) -> bool {
        let run = &self.summary;
        let is_never_limited =
            run.max_concurrency.is_none_or(|limit| run.num_requests.is_some_and(|sent| limit >= sent));
        // GuideLLM's unlimited mode keeps sending until its time is up.
        let is_all_at_once = run.is_unbounded == Some(true) && is_never_limited && run.harness != kind::GUIDELLM;
        let shortest = targets::min_duration_s(settings) * if is_all_at_once { ALL_AT_ONCE_FACTOR } else { 1.0 };
        run.duration_s.is_some_and(|duration| duration < shortest)
    }

    /// Per million output tokens, and per million of both kinds.
    pub fn usd_per_m_tokens(&self) -> [Option<f64>; 2] {
        let run = &self.summary;
        [run.output_tok_s, run.total_tok_s].map(|tok_s| ratio(run.price_per_hr_usd? * 1e6, tok_s? * 3600.0))
    }
}
