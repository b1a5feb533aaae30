//! The declaration of `silver_sweep_summaries`.

use crate::stats::ratio;
use crate::table::{Text, Time, table};
use crate::text::number;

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
        /// `runpod_sweep`, `vllm`, `sglang`, `guidellm`, `aiperf`, `genai_perf`, `llmperf`, `inference_perf` or `pulse`.
        harness: Text,
        /// The `system` tag or the sweep's own name; otherwise the model, with the tags that set it apart.
        system: Text,
        /// Equal for runs whose name, model, engine, GPUs and tags are equal, apart from tags about the load or the repeat.
        system_id: Text,
        /// The model, as the harness names it.
        served_model: Option<Text>,
        /// The serving engine, from a tag or from the server's own description.
        engine: Option<Text>,
        /// The GPU, from a tag.
        gpu_model: Option<Text>,
        /// How many GPUs, from a tag.
        gpu_count: Option<i64>,
        /// The price of the whole system, from a tag.
        price_per_hr_usd: Option<f64>,
        /// The `commit` tag.
        commit: Option<Text>,
        /// The other tags, and the metadata that the harness was given, as a JSON object of texts.
        tags: Text,
        /// The Runpod endpoint.
        endpoint_id: Option<Text>,
        /// `queue` or `load_balancer`.
        endpoint_mode: Option<Text>,
        /// When the run began.
        started_at_utc: Option<Time>,
        /// True if the file gives local time, and UTC was assumed for want of a `[time_zones]` setting.
        is_zone_assumed: bool,
        /// The rate asked for; null if it was unlimited.
        request_rate: Option<f64>,
        /// Whether the rate was unlimited; null if the file does not give the load.
        is_unbounded: Option<bool>,
        /// The limit on requests in flight; null if there was none.
        max_concurrency: Option<i64>,
        /// A name shared by the runs of one dataset whose lengths are within 15% of each other.
        workload: Option<Text>,
        /// The harness's name for its dataset.
        dataset: Option<Text>,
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
        /// Requests that succeeded.
        completed: Option<i64>,
        /// Requests that failed; null if the file does not say.
        failed: Option<i64>,
        /// The commonest cause of failure, if the summary gives one.
        commonest_error: Option<Text>,
        /// The length of the measured window.
        duration_s: Option<f64>,
        /// Prompt tokens of the completed requests.
        prompt_tokens: Option<i64>,
        /// Output tokens of the completed requests.
        output_tokens: Option<i64>,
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
        /// 99th percentile of time to first token.
        ttft_ms_p99: Option<f64>,
        /// Mean time per output token: a request's decode time over its tokens after the first.
        tpot_ms_mean: Option<f64>,
        /// Median time per output token.
        tpot_ms_p50: Option<f64>,
        /// 90th percentile of time per output token.
        tpot_ms_p90: Option<f64>,
        /// 99th percentile of time per output token.
        tpot_ms_p99: Option<f64>,
        /// Mean inter-token latency: the gaps in the stream, pooled over all requests.
        itl_ms_mean: Option<f64>,
        /// Median inter-token latency.
        itl_ms_p50: Option<f64>,
        /// 90th percentile of inter-token latency.
        itl_ms_p90: Option<f64>,
        /// 99th percentile of inter-token latency.
        itl_ms_p99: Option<f64>,
        /// Mean end-to-end latency.
        e2e_ms_mean: Option<f64>,
        /// Median end-to-end latency.
        e2e_ms_p50: Option<f64>,
        /// 90th percentile of end-to-end latency.
        e2e_ms_p90: Option<f64>,
        /// 99th percentile of end-to-end latency.
        e2e_ms_p99: Option<f64>,
        /// Mean time to first token as the server saw it.
        server_ttft_ms_mean: Option<f64>,
        /// Mean end-to-end latency as the server saw it.
        server_e2e_ms_mean: Option<f64>,
        /// `linear`, `weighted_rank` (GuideLLM) or `nearest_rank` (ours, for a run that has requests but no summary).
        percentile_method: Text,
        /// True if TPOT and ITL look to be per chunk and not per token, as in inference-perf before April 2026.
        is_pace_per_chunk: bool,
        /// What else to know before using these figures.
        note: Option<Text>,
        /// The landed file that lists the run's requests, if one does.
        requests_file: Option<Text>,
        /// The sha256 of that version of the file.
        requests_sha256: Option<Text>,
    }
}

pub const METRICS: [&str; 4] = ["ttft_ms", "tpot_ms", "itl_ms", "e2e_ms"];
pub const STATISTICS: [&str; 4] = ["mean", "p50", "p90", "p99"];
/// One metric's [`STATISTICS`].
pub type Spread = [Option<f64>; 4];
/// A run's [`METRICS`].
pub type Latencies = [Spread; 4];

impl Summary {
    pub fn latencies(&self) -> Latencies {
        [
            [self.ttft_ms_mean, self.ttft_ms_p50, self.ttft_ms_p90, self.ttft_ms_p99],
            [self.tpot_ms_mean, self.tpot_ms_p50, self.tpot_ms_p90, self.tpot_ms_p99],
            [self.itl_ms_mean, self.itl_ms_p50, self.itl_ms_p90, self.itl_ms_p99],
            [self.e2e_ms_mean, self.e2e_ms_p50, self.e2e_ms_p90, self.e2e_ms_p99],
        ]
    }

    /// Harnesses write 0 for what they did not measure. Only a gap between two tokens can truly be 0.
    pub(super) fn set_latencies(&mut self, [ttft, tpot, itl, e2e]: Latencies) {
        let measured = |spread: Spread| spread.map(|value| value.filter(|&value| value > 0.0));
        [self.ttft_ms_mean, self.ttft_ms_p50, self.ttft_ms_p90, self.ttft_ms_p99] = measured(ttft);
        [self.tpot_ms_mean, self.tpot_ms_p50, self.tpot_ms_p90, self.tpot_ms_p99] = measured(tpot);
        [self.itl_ms_mean, self.itl_ms_p50, self.itl_ms_p90, self.itl_ms_p99] =
            if measured(itl) == [None; 4] { [None; 4] } else { itl };
        [self.e2e_ms_mean, self.e2e_ms_p50, self.e2e_ms_p90, self.e2e_ms_p99] = measured(e2e);
    }

    /// Of the requests that ended.
    pub fn failed_share(&self) -> Option<f64> {
        ratio(self.failed? as f64, (self.failed? + self.completed?) as f64)
    }

    /// The mean reply length over the planned one.
    pub fn delivered_share(&self) -> Option<f64> {
        ratio(self.output_tokens_mean?, self.planned_output_tokens?)
    }

    /// The load that was asked for, in words: "rate 4", "concurrency 8", "rate inf".
    pub fn load(&self) -> Option<String> {
        match (self.request_rate.map(number), self.max_concurrency) {
            (Some(rate), Some(limit)) => Some(format!("rate {rate}, concurrency {limit}")),
            (Some(rate), None) => Some(format!("rate {rate}")),
            (None, Some(limit)) => Some(format!("concurrency {limit}")),
            (None, None) => self.is_unbounded.map(|_| "rate inf".into()),
        }
    }
}
