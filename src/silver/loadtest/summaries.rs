//! The declaration of `silver_sweep_summaries`.

use crate::formats::loadtest::harnesses::traits_of;
use crate::formats::loadtest::latency::{Latencies, LatencyMetric, Statistic};
use crate::formats::loadtest::run::{file_name, folder_of};
use crate::stats::ratio;
use crate::table::{Text, Time, table};
use crate::text::number;

/// The load of an offline run that does not say how many requests it ran at once.
const ONE_BATCH: &str = "one batch";

table! {
    /// One row per load-test run, with its figures as the harness reported them. A run that was written twice is
    /// here once. Latencies cover completed requests only.
    pub struct Summary in "silver_sweep_summaries", Whole, key(run_id) {
        /// A digest of the run's own content: the same under any path.
        run_id: Text,
        /// The landed file.
        source_file: Text,
        /// The sha256 of that version of the file.
        source_sha256: Text,
        /// The line on which the run starts.
        source_line: Option<i64>,
        /// The run's position in its file, from 0.
        run_index: i64,
        /// The other landed files that hold this run: see `silver_sweep_twins`.
        twin_files: Vec<Text>,
        /// The tool that measured it, such as `vllm`, `aiperf` or `llama_bench`.
        harness: Text,
        /// The `system` tag or the sweep's own name; otherwise what sets it apart from its rivals, or the model if it has none.
        system: Text,
        /// Equal for the runs of one system, at any commit. Landing a rival does not change it.
        system_id: Text,
        /// The model, as the harness names it.
        served_model: Option<Text>,
        /// The serving engine, from a tag, the server or the path.
        engine: Option<Text>,
        /// The GPU, from a tag or the path.
        gpu_model: Option<Text>,
        /// The GPUs of one replica: as stated, or else `tp` times `pp` times `dp`.
        gpu_count: Option<i64>,
        /// The price of the whole system, from a tag.
        price_per_hr_usd: Option<f64>,
        /// The `commit` tag.
        commit: Option<Text>,
        /// The other tags, with those from the server, the harness's metadata and the path, as a JSON object of texts.
        tags: Text,
        /// The Runpod endpoint.
        endpoint_id: Option<Text>,
        /// `queue` or `load_balancer`.
        endpoint_mode: Option<Text>,
        /// When the run began.
        started_at_utc: Option<Time>,
        /// True if the file gives local time, and UTC was assumed for want of a `[time_zones]` setting.
        is_zone_assumed: bool,
        /// The rate asked for; null if it was unlimited or a ramp.
        request_rate: Option<f64>,
        /// Whether the rate was unlimited; null if the file does not give the load.
        is_unbounded: Option<bool>,
        /// The limit on requests in flight; null if there was none.
        max_concurrency: Option<i64>,
        /// How the rate rose during the run, such as `linear`; null if it did not.
        ramp_strategy: Option<Text>,
        /// The rate at which a ramp began.
        ramp_start_rate: Option<f64>,
        /// The rate at which it ended.
        ramp_end_rate: Option<f64>,
        /// True if the benchmark drove the engine in its own process, with no server and no arriving requests.
        is_offline: bool,
        /// A name shared by the runs of one model that have the same dataset and lengths.
        workload: Option<Text>,
        /// The harness's name for its dataset.
        dataset: Option<Text>,
        /// The seed of the requests, if the harness wrote it.
        seed: Option<i64>,
        /// The prompt length in the harness's settings: a mean, or only an upper bound.
        asked_prompt_tokens: Option<f64>,
        /// The reply length in the harness's settings, forced or not.
        asked_output_tokens: Option<f64>,
        /// The mean prompt length that was planned.
        planned_prompt_tokens: Option<f64>,
        /// The mean reply length that the harness forced. An upper bound is not a plan.
        planned_output_tokens: Option<f64>,
        /// The mean prompt length of the completed requests.
        prompt_tokens_mean: Option<f64>,
        /// The mean reply length of the completed requests.
        output_tokens_mean: Option<f64>,
        /// Requests sent, those still running when time ran out included.
        num_requests: Option<i64>,
        /// Requests that succeeded; null if the harness does not count them.
        completed: Option<i64>,
        /// Requests that failed; null if the file does not say.
        failed: Option<i64>,
        /// The commonest cause of failure, if the summary gives one.
        commonest_error: Option<Text>,
        /// Why the harness itself calls the run invalid; null if it does not.
        invalid_because: Option<Text>,
        /// The length of the measured window.
        duration_s: Option<f64>,
        /// Prompt tokens of the completed requests.
        prompt_tokens: Option<i64>,
        /// Output tokens of the completed requests.
        output_tokens: Option<i64>,
        /// The output tokens that arrived, if the file shows that they are far fewer than those it booked.
        delivered_output_tokens: Option<i64>,
        /// Completed requests with no output: at least so many, by the summary's own figures. Null if it shows none.
        n_empty_replies: Option<i64>,
        /// Completed requests with a TTFT of 0: at least so many, by its percentiles. Null if it shows none.
        n_zero_ttfts: Option<i64>,
        /// The achieved rate of completed requests.
        requests_per_s: Option<f64>,
        /// Output throughput.
        output_tok_s: Option<f64>,
        /// Prompt plus output throughput.
        total_tok_s: Option<f64>,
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
        /// Mean time per output token: a request's decode time over its tokens after the first.
        tpot_ms_mean: Option<f64>,
        /// Median time per output token.
        tpot_ms_p50: Option<f64>,
        /// 90th percentile of time per output token.
        tpot_ms_p90: Option<f64>,
        /// 95th percentile of time per output token.
        tpot_ms_p95: Option<f64>,
        /// 99th percentile of time per output token.
        tpot_ms_p99: Option<f64>,
        /// Mean inter-token latency: the gaps in the stream, pooled over all requests.
        itl_ms_mean: Option<f64>,
        /// Median inter-token latency.
        itl_ms_p50: Option<f64>,
        /// 90th percentile of inter-token latency.
        itl_ms_p90: Option<f64>,
        /// 95th percentile of inter-token latency.
        itl_ms_p95: Option<f64>,
        /// 99th percentile of inter-token latency.
        itl_ms_p99: Option<f64>,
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
        /// Mean time to first token as the server saw it.
        server_ttft_ms_mean: Option<f64>,
        /// Mean end-to-end latency as the server saw it.
        server_e2e_ms_mean: Option<f64>,
        /// `linear`, `weighted_rank` (GuideLLM), `nearest_rank` (ours, for a run that has requests but no summary) or `unknown`.
        percentile_method: Text,
        /// True if TPOT and ITL look to be per chunk and not per token, as in inference-perf before April 2026.
        is_pace_per_chunk: bool,
        /// What else to know before using these figures.
        note: Option<Text>,
        /// The landed file that lists the run's requests, if one does.
        requests_file: Option<Text>,
        /// The sha256 of that version of the file.
        requests_sha256: Option<Text>,
        /// The model after `[model_aliases]`, in one spelling and without its path.
        model: Option<Text>,
        /// The model without an ending such as `-AWQ`. Systems that share it and a workload are rivals.
        model_family: Option<Text>,
        /// The evidence that sets its system apart: see `gold_systems`.
        identified_by: Text,
    }
}

impl Summary {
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
            (LatencyMetric::Itl, Statistic::Mean) => self.itl_ms_mean,
            (LatencyMetric::Itl, Statistic::P50) => self.itl_ms_p50,
            (LatencyMetric::Itl, Statistic::P90) => self.itl_ms_p90,
            (LatencyMetric::Itl, Statistic::P95) => self.itl_ms_p95,
            (LatencyMetric::Itl, Statistic::P99) => self.itl_ms_p99,
            (LatencyMetric::E2e, Statistic::Mean) => self.e2e_ms_mean,
            (LatencyMetric::E2e, Statistic::P50) => self.e2e_ms_p50,
            (LatencyMetric::E2e, Statistic::P90) => self.e2e_ms_p90,
            (LatencyMetric::E2e, Statistic::P95) => self.e2e_ms_p95,
            (LatencyMetric::E2e, Statistic::P99) => self.e2e_ms_p99,
        }
    }

    pub(super) fn set_latencies(&mut self, latencies: &Latencies) {
        for metric in LatencyMetric::ALL {
            self.set_latency(metric, |statistic| latencies.of(metric).get(statistic));
        }
    }

    /// Sets every statistic of one metric.
    pub(super) fn set_latency(&mut self, metric: LatencyMetric, value: impl Fn(Statistic) -> Option<f64>) {
        match metric {
            LatencyMetric::Ttft => {
                self.ttft_ms_mean = value(Statistic::Mean);
                self.ttft_ms_p50 = value(Statistic::P50);
                self.ttft_ms_p90 = value(Statistic::P90);
                self.ttft_ms_p95 = value(Statistic::P95);
                self.ttft_ms_p99 = value(Statistic::P99);
            }
            LatencyMetric::Tpot => {
                self.tpot_ms_mean = value(Statistic::Mean);
                self.tpot_ms_p50 = value(Statistic::P50);
                self.tpot_ms_p90 = value(Statistic::P90);
                self.tpot_ms_p95 = value(Statistic::P95);
                self.tpot_ms_p99 = value(Statistic::P99);
            }
            LatencyMetric::Itl => {
                self.itl_ms_mean = value(Statistic::Mean);
                self.itl_ms_p50 = value(Statistic::P50);
                self.itl_ms_p90 = value(Statistic::P90);
                self.itl_ms_p95 = value(Statistic::P95);
                self.itl_ms_p99 = value(Statistic::P99);
            }
            LatencyMetric::E2e => {
                self.e2e_ms_mean = value(Statistic::Mean);
                self.e2e_ms_p50 = value(Statistic::P50);
                self.e2e_ms_p90 = value(Statistic::P90);
                self.e2e_ms_p95 = value(Statistic::P95);
                self.e2e_ms_p99 = value(Statistic::P99);
            }
        }
    }

    /// Of the requests that ended.
    pub fn failed_share(&self) -> Option<f64> {
        ratio(self.failed? as f64, (self.failed? + self.completed?) as f64)
    }

    /// The mean reply length over the planned one.
    pub fn delivered_share(&self) -> Option<f64> {
        ratio(self.output_tokens_mean?, self.planned_output_tokens?)
    }

    /// The load that was asked for, in words: "rate 4", "concurrency 8", "rate inf", "linear ramp 1 to 10".
    pub fn load(&self) -> Option<String> {
        let pace = match (&self.ramp_strategy, self.ramp_start_rate.zip(self.ramp_end_rate)) {
            (Some(strategy), Some((start, end))) => {
                Some(format!("{strategy} ramp {} to {}", number(start), number(end)))
            }
            (Some(strategy), None) => Some(format!("{strategy} ramp")),
            (None, _) => self.request_rate.map(|rate| format!("rate {}", number(rate))),
        };
        match (pace, self.max_concurrency) {
            (Some(pace), Some(limit)) => Some(format!("{pace}, concurrency {limit}")),
            (Some(pace), None) => Some(pace),
            (None, Some(limit)) => Some(format!("concurrency {limit}")),
            (None, None) if self.is_unbounded == Some(true) => Some("rate inf".into()),
            (None, None) if self.is_offline => Some(ONE_BATCH.into()),
            (None, None) => None,
        }
    }

    /// What begins the name of an offline run's workload, so that it is a rival of its own kind only.
    pub fn offline_kind(&self) -> Option<&'static str> {
        match (self.is_offline, self.total_tok_s) {
            (false, _) => None,
            (true, Some(_)) => Some("offline"),
            (true, None) => Some("offline latency"),
        }
    }

    /// Its landed path, without a file name that the harness made up.
    pub fn telling_path(&self) -> Text {
        if (traits_of(&self.harness).is_default_name)(file_name(&self.source_file)) {
            format!("{}/", folder_of(&self.source_file)).into()
        } else {
            self.source_file.clone()
        }
    }

    pub(super) fn add_note(&mut self, sentence: &str) {
        self.note = Some(self.note.as_ref().map_or(sentence.into(), |note| format!("{note} {sentence}").into()));
    }
}
