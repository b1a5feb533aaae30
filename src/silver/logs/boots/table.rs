//! `silver_engine_boots`.

use crate::formats::logs::failure::Cause;
use crate::table::{Text, Time, table, text_enum};

text_enum! {
    pub enum Outcome {
        Ready = "ready",
        Failed = "failed",
        #[default]
        Incomplete = "incomplete",
    }
}

text_enum! {
    /// The clock that gave a length.
    pub enum TimedBy {
        Wrapper = "wrapper",
        Prefix = "prefix",
        #[default]
        Engine = "engine",
        EngineDst = "engine_dst",
    }
}

text_enum! {
    pub enum OpenedBy {
        Wrapper = "wrapper",
        EngineInit = "engine_init",
        #[default]
        Neither = "none",
    }
}

table! {
    /// One row per boot of an engine, assembled from the events of the logs that hold it. Every table of boots is built from it.
    pub struct LoggedBoot in "silver_engine_boots", Whole, key(boot_id) {
        /// The row's number, from 1. It changes when logs are added.
        boot_id: i64,
        /// The log; of several that hold the boot, the one with most of it.
        source_file: Text,
        /// The worker, pod and container, service, task or host that the prefix names.
        worker_id: Option<Text>,
        /// The worker's boots in this log, from 1; 0 for one that began before the log.
        boot_index: i64,
        /// The engine, such as `vllm`.
        engine: Option<Text>,
        /// Its version, without a `v`. llama.cpp's is its build number. SGLang and TGI log none.
        engine_version: Option<Text>,
        /// The model, after aliases.
        model: Option<Text>,
        /// The model as the log names it.
        served_model: Option<Text>,
        /// The log's `gpu_model` tag.
        gpu_model: Option<Text>,
        /// How many GPUs share the model's layers.
        tensor_parallel_size: Option<i64>,
        /// How many stages its layers are split into; null if the log does not say.
        pipeline_parallel_size: Option<i64>,
        /// How many copies of it serve side by side; null if the log does not say.
        data_parallel_size: Option<i64>,
        /// The logged arguments that say how it serves, such as `max_num_seqs`, as a JSON object of texts.
        settings: Option<Text>,
        /// `ready`, `failed`, or `incomplete` if the log shows neither.
        outcome: Outcome,
        /// Why it failed: `out_of_memory`, `gpu_in_use`, `no_kv_cache_memory` or `context_too_long`; else
        /// `graph_capture_failed`, `failed_to_start`, `engine_died` or `exception`.
        failure: Option<Cause>,
        /// Downloading the weights.
        weights_download_s: Option<f64>,
        /// Reading the weights. SGLang's figure includes any download.
        weights_load_s: Option<f64>,
        /// Loading the model, with download and weights.
        model_load_s: Option<f64>,
        /// `torch.compile`; null if the engine ran eagerly.
        compile_s: Option<f64>,
        /// Whether all compiled graphs came from the cache.
        compile_cache_hit: Option<bool>,
        /// Capturing CUDA graphs.
        graph_capture_s: Option<f64>,
        /// vLLM's engine initialisation, with compiling, profiling and graph capture.
        init_engine_s: Option<f64>,
        /// What follows model loading: `init_engine_s` for vLLM, `graph_capture_s` for SGLang, else the warm-up.
        warmup_s: Option<f64>,
        /// The rest of the boot, such as imports and starting processes; null unless both other parts are known.
        other_s: Option<f64>,
        /// From the launch line until the server was ready; null if the log lacks either.
        launch_to_ready_s: Option<f64>,
        /// The clock for that: `wrapper` (Runpod's, which includes Python's imports), `prefix`, `engine`, or
        /// `engine_dst` if an hour of daylight time was inferred.
        timed_by: Option<TimedBy>,
        /// How many tokens the KV cache holds, on the rank that has least room.
        kv_cache_tokens: Option<i64>,
        /// The most tokens that one request may have, prompt and reply together.
        context_tokens: Option<i64>,
        /// How many requests llama.cpp serves at once.
        slots: Option<i64>,
        /// How many layers llama.cpp put on GPUs.
        gpu_layers: Option<i64>,
        /// One GPU's total memory.
        gpu_memory_gib: Option<f64>,
        /// The launch, if the year is known.
        launched_at_utc: Option<Time>,
        /// When the server was ready.
        ready_at_utc: Option<Time>,
        /// When the Runpod worker then took its first job.
        first_job_at_utc: Option<Time>,
        /// How much later than the launch line's own stamp its prefix is.
        prefix_lag_s: Option<f64>,
        /// Why the server failed after it was ready, in the words of `failure`.
        later_failure: Option<Cause>,
        /// The line that gives either failure.
        failure_line: Option<i64>,
        /// The columns that are null although a whole boot of this engine and version logs them.
        missing_phases: Vec<Text>,
        /// `wrapper` if the log has the Runpod wrapper's start line, else `engine_init` if it has the engine's, else `none`.
        opened_by: OpenedBy,
        /// The prefix of its first line.
        ts_format: Text,
        /// The Runpod SDK's version.
        runpod_sdk_version: Option<Text>,
        /// The graphs captured: `FULL`, `PIECEWISE` or `FULL+PIECEWISE`.
        graph_mode: Option<Text>,
        /// How often one rank captured graphs.
        n_graph_passes: i64,
        /// The compile time that the line of `init_engine_s` gives.
        init_engine_compile_s: Option<f64>,
        /// The model's memory on one GPU.
        model_gib: Option<f64>,
        /// The memory left for the KV cache, on the GPU that has least.
        kv_cache_gib: Option<f64>,
        /// How many requests of full length the KV cache holds.
        max_concurrency_x: Option<f64>,
        /// The wrapper's start line. Like the next two, by the prefix where the line's own stamp agrees with it.
        wrapper_started_at_utc: Option<Time>,
        /// When the first rank had read its weights.
        weights_read_at_utc: Option<Time>,
        /// When the engine itself said that it was ready.
        engine_ready_at_utc: Option<Time>,
        /// When the Runpod SDK started.
        sdk_started_at_utc: Option<Time>,
        /// The worker's lines, from the line of `opened_by` to that of its next boot.
        n_lines: i64,
        /// How many of those are progress bars.
        n_progress_lines: i64,
        /// Every log that holds it.
        source_files: Vec<Text>,
        /// The sha256 of that version of `source_file`.
        source_sha256: Text,
        /// The boot's first line.
        source_line: i64,
    }
}

table! {
    /// One row per stretch of a log that tells of a boot. A boot has several if it spans nodes or was saved twice.
    pub struct BootStretch in "silver_engine_boot_stretches", Whole, key() {
        /// Its row in `silver_engine_boots`.
        boot_id: i64,
        /// The log.
        source_file: Text,
        /// The sha256 of that version of the log.
        source_sha256: Text,
        /// The worker whose lines these are.
        worker_id: Option<Text>,
        /// The first line.
        source_line: i64,
        /// The last line that tells anything before the worker's next boot.
        last_line: i64,
    }
}
