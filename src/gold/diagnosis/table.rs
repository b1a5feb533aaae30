//! The declaration of `gold_run_diagnosis`.

use crate::silver::join::JoinedBy;
use crate::table::{Text, table, text_enum};

text_enum! {
    pub enum Bottleneck {
        Queueing = "queueing",
        KvCache = "kv_cache",
        Prefill = "prefill",
        Decode = "decode",
        Client = "client",
        None = "none",
        #[default]
        Unknown = "unknown",
    }
}

table! {
    /// One row per load-test run that a log, scrapes or GPU telemetry were joined to: what held it back, and what its
    /// server and GPUs did meanwhile. `benchlake explain` says it in words.
    pub struct RunDiagnosis in "gold_run_diagnosis", Whole, key(run_id) {
        /// The run.
        run_id: Text,
        /// Its landed file.
        source_file: Text,
        /// The line on which it starts.
        source_line: Option<i64>,
        /// Its system.
        system: Text,
        /// Its load, in words.
        load: Option<Text>,
        /// What ties it to its server: `link` (the tag `recording`), `folder` or `time`. `gold_run_evidence` says so
        /// for each file.
        joined_by: Option<JoinedBy>,
        /// `queueing`, `kv_cache`, `prefill`, `decode`, `client`, `none`, or `unknown` with too little evidence.
        bottleneck: Bottleneck,
        /// The log or scrape that shows it best.
        evidence_file: Option<Text>,
        /// The line there.
        evidence_line: Option<i64>,
        /// The requests that were running then, if that line is a reading of the queue.
        evidence_running: Option<i64>,
        /// The requests that were waiting then.
        evidence_waiting: Option<i64>,
        /// The share of the KV cache in use then.
        evidence_kv_cache_usage: Option<f64>,
        /// The server's engine.
        engine: Option<Text>,
        /// How often the queue was read during the run.
        n_readings: i64,
        /// The most requests running at any reading.
        running_max: Option<i64>,
        /// The most that the server was set to run at once, if its log says.
        running_limit: Option<i64>,
        /// The most requests waiting at any reading.
        waiting_max: Option<i64>,
        /// The requests running, as a mean over the run's time.
        running_mean: Option<f64>,
        /// The requests waiting, as a mean over the run's time.
        waiting_mean: Option<f64>,
        /// The highest share of the KV cache in use.
        kv_cache_usage_max: Option<f64>,
        /// How often a running request was stopped to free KV cache.
        preemptions: Option<i64>,
        /// The share of prompt tokens that the prefix cache held. That of vLLM's log is of its last 1,000 requests.
        prefix_cache_hit_rate: Option<f64>,
        /// Whether the server did much more than the run asked of it, so that its figures are of other requests too.
        is_server_shared: bool,
        /// The client's mean time to first token.
        ttft_s_mean: Option<f64>,
        /// The client's mean time for a request. Where the harness gives none, it follows from the pace of the tokens.
        e2e_s_mean: Option<f64>,
        /// The server's own mean time to first token.
        server_ttft_s_mean: Option<f64>,
        /// The server's own mean time for a request.
        server_e2e_s_mean: Option<f64>,
        /// The mean wait in the queue, as the server timed it.
        queue_s_mean: Option<f64>,
        /// Where it did not: that wait as the readings of the queue give it, by Little's law, or the TTFT less a
        /// prefill that the server timed. Null if the readings are too far apart to have seen a queue.
        queue_s_estimate: Option<f64>,
        /// The rest of the time to first token; null if the wait is unknown.
        prefill_s_mean: Option<f64>,
        /// The time from the first token to the last.
        decode_s_mean: Option<f64>,
        /// What the client saw beyond the server's own time: the network, a proxy or the client itself.
        outside_s_mean: Option<f64>,
        /// Its median time to first token over that of its system's lightest run of the workload; null if no load
        /// was lighter.
        ttft_slowdown: Option<f64>,
        /// The same of its median time per output token.
        tpot_slowdown: Option<f64>,
        /// The load of that lightest run.
        lightest_load: Option<Text>,
        /// The GPUs that were its own, by index; empty if that cannot be told.
        gpus: Vec<Text>,
        /// The share of the time in which they ran a kernel, as a mean over them.
        gpu_utilization_mean: Option<f64>,
        /// The most memory that one of them had in use.
        gpu_memory_used_mib_max: Option<f64>,
        /// The mean power that they drew together.
        gpu_power_w_mean: Option<f64>,
        /// That power over the run's output throughput.
        joules_per_output_token: Option<f64>,
    }
}

impl RunDiagnosis {
    /// The mean wait in the queue, timed or estimated.
    pub fn queue_s(&self) -> Option<f64> {
        self.queue_s_mean.or(self.queue_s_estimate)
    }
}
