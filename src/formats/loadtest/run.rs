//! One run of a load test as its harness reports it, in our words.

use chrono::{NaiveDateTime, TimeDelta};

use super::latency::{Distribution, Latencies};
use super::lookup::{Json, whole};
use super::report::Report;
use super::totals::RequestTotals;
use crate::formats::format::Tags;
use crate::table::{Text, Time};

/// Some people write a huge rate for an unlimited one.
const UNLIMITED_RATE: f64 = 1e9;

/// Fields without a comment are the columns of `silver_sweep_summaries`. Silver works out those that follow from
/// others, so a harness sets only what its file says.
#[derive(Default)]
pub struct ReportedRun {
    /// How first-hand this is, in case other files hold the run too.
    pub report: Report,
    /// The name that the file gives the system.
    pub system: Option<Text>,
    pub served_model: Option<Text>,
    pub endpoint_id: Option<Text>,
    pub endpoint_mode: Option<Text>,
    pub started_at_utc: Option<Time>,
    /// The start, if the file gives it without a zone.
    pub local_start: Option<NaiveDateTime>,
    /// `None` if the file does not give it.
    pub load: Option<Load>,
    /// It takes the place of the load's rate.
    pub ramp: Option<Ramp>,
    pub is_offline: bool,
    pub dataset: Option<Text>,
    pub seed: Option<i64>,
    pub asked_prompt_tokens: Option<f64>,
    pub asked_output_tokens: Option<f64>,
    pub planned_prompt_tokens: Option<f64>,
    pub planned_output_tokens: Option<f64>,
    pub prompt_tokens_mean: Option<f64>,
    pub output_tokens_mean: Option<f64>,
    pub num_requests: Option<i64>,
    pub completed: Option<i64>,
    /// Its layout need not give `completed`. Any other run without one is broken, and is left out.
    pub may_lack_count: bool,
    pub failed: Option<i64>,
    pub commonest_error: Option<Text>,
    pub invalid_because: Option<Text>,
    pub duration_s: Option<f64>,
    pub prompt_tokens: Option<i64>,
    pub output_tokens: Option<i64>,
    pub delivered_output_tokens: Option<i64>,
    /// The share of the completed requests that had no output, at least.
    pub empty_share: f64,
    pub requests_per_s: Option<f64>,
    pub output_tok_s: Option<f64>,
    pub total_tok_s: Option<f64>,
    pub latencies: Latencies,
    pub server_ttft_ms_mean: Option<f64>,
    pub server_e2e_ms_mean: Option<f64>,
    pub percentile_method: PercentileMethod,
    pub is_pace_per_chunk: bool,
    /// It pools several runs, and counts only if none of them is in its folder.
    pub is_pooled: bool,
    /// Sentences for `note`.
    pub notes: Vec<&'static str>,
    /// What the harness was told about the system. It is part of what tells one run from another.
    pub metadata: Tags,
    pub server: ServerAccount,
    /// Tags from settings or from a file beside it, which are no part of the run's content.
    pub looked_up: Tags,
    /// A label to look up in `seeds/gpu_labels.csv`.
    pub gpu_label: Option<Text>,
    pub gpus: Vec<ReportedGpu>,
}

/// A GPU that the harness watched. The fields are those of `silver_reported_gpus`.
pub struct ReportedGpu {
    pub host: Option<Text>,
    pub index: Text,
    pub name: Option<Text>,
    pub utilization_mean: Option<f64>,
    pub memory_used_mib_max: Option<f64>,
    pub power_w_mean: Option<f64>,
}

/// What the server said of itself, where the harness asked it.
#[derive(Default)]
pub struct ServerAccount {
    /// What is worth a tag: the engine, its version and its parallelism.
    pub tags: Tags,
    /// Its other settings, without those that differ between two starts of one system.
    pub settings: Tags,
    /// Equal for the runs that one start of the server served, if the account shows that.
    pub boot: Option<String>,
}

/// A rate that rises during the run.
pub struct Ramp {
    pub strategy: Text,
    pub start_rate: Option<f64>,
    pub end_rate: Option<f64>,
}

#[derive(Clone, Copy)]
pub struct Load {
    /// `None` if it was unlimited.
    pub request_rate: Option<f64>,
    /// `None` if there was no limit.
    pub max_concurrency: Option<i64>,
}

impl Load {
    pub fn new(rate: Option<f64>, concurrency: Option<i64>) -> Self {
        Self {
            request_rate: rate.filter(|&rate| rate > 0.0 && rate < UNLIMITED_RATE),
            max_concurrency: concurrency.filter(|&limit| limit > 0),
        }
    }
}

#[derive(Clone, Copy, Default)]
pub enum PercentileMethod {
    #[default]
    Linear,
    WeightedRank,
    NearestRank,
    Unknown,
}

impl PercentileMethod {
    pub fn name(self) -> &'static str {
        match self {
            Self::Linear => "linear",
            Self::WeightedRank => "weighted_rank",
            Self::NearestRank => "nearest_rank",
            Self::Unknown => "unknown",
        }
    }
}

impl ReportedRun {
    /// A run that has no summary but the one that we make.
    pub fn from_requests(totals: &RequestTotals) -> Self {
        Self {
            completed: Some(totals.n_ok),
            failed: Some(totals.n_failed),
            num_requests: Some(totals.n_requests),
            prompt_tokens: totals.prompt_tokens,
            output_tokens: totals.output_tokens,
            duration_s: totals.interval.map(|interval| interval.end_s - interval.start_s),
            latencies: totals.latencies(),
            percentile_method: PercentileMethod::NearestRank,
            ..Self::default()
        }
    }

    pub fn add_metadata(&mut self, key: &str, value: Json) {
        if let Some(text) = value.text() {
            self.metadata.insert(key.into(), text.into());
        }
    }

    /// For harnesses that give mean lengths and no totals.
    pub fn fill_totals(&mut self, prompt_mean: Option<f64>, output_mean: Option<f64>) {
        (self.prompt_tokens_mean, self.output_tokens_mean) = (prompt_mean, output_mean);
        let Some(completed) = self.completed else { return };
        let total = |mean: Option<f64>| whole(mean? * completed as f64);
        self.prompt_tokens = self.prompt_tokens.or(total(prompt_mean));
        self.output_tokens = self.output_tokens.or(total(output_mean));
    }
}

/// The share of empty replies that statistics of their lengths show, by the names that [`Distribution::add`] takes.
pub fn empty_share<'a>(lengths: impl Iterator<Item = (&'a str, Json<'a>)>) -> f64 {
    let mut distribution = Distribution::default();
    for (name, tokens) in lengths {
        distribution.add(name, tokens.number());
    }
    distribution.share_of_zeros()
}

/// Whether a backend or an endpoint of this name answers with vectors or scores, and so with no tokens.
pub fn generates_no_tokens(endpoint: Json) -> bool {
    let name = endpoint.text().unwrap_or_default();
    ["embedding", "rerank", "ranking", "pooling"].iter().any(|kind| name.contains(kind))
}

pub fn unix_time(seconds: f64) -> Option<Time> {
    const END_OF_YEAR_9999: f64 = 253_402_300_799.0;
    if seconds > 0.0 && seconds < END_OF_YEAR_9999 {
        Time::from_timestamp_micros((seconds * 1e6).round() as i64)
    } else {
        None
    }
}

/// A stamp such as `20250416-164604`, less some seconds.
pub fn compact_time(stamp: &str, less_s: f64) -> Option<NaiveDateTime> {
    let time = NaiveDateTime::parse_from_str(stamp, "%Y%m%d-%H%M%S").ok()?;
    time.checked_sub_signed(TimeDelta::try_milliseconds(whole(less_s * 1e3)?)?)
}

pub fn file_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

pub fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}
