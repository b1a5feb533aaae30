//! Every boot of an engine.

use anyhow::Result;

use crate::formats::logs::failure::Cause;
use crate::silver::logs::boots::table::{LoggedBoot, Outcome, TimedBy};
use crate::step::{Build, Inputs, Step};
use crate::table::{Output, Text, Time, View, table};

table! {
    /// One row per boot of an engine, however many logs hold it. Of parallel ranks the slowest counts, and a draft model's time is
    /// added to its target's. Only `model_load_s`, `warmup_s` and `other_s` add up to the whole.
    pub struct EngineBoot in "gold_engine_boots", Whole, key(source_file, source_sha256, worker_id, boot_index) {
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
        /// The launch, if the log gives a year.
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
        /// Every log that holds it.
        source_files: Vec<Text>,
        /// The sha256 of that version of `source_file`.
        source_sha256: Text,
        /// The boot's first line.
        source_line: i64,
    }
}

pub const STEP: Step = Step {
    name: "engine_boots",
    version: 3,
    reads: &[LoggedBoot::TABLE],
    writes: &[EngineBoot::TABLE],
    lineage: &[],
    build: Build::Whole(build),
};

fn build(inputs: &Inputs, output: &mut Output) -> Result<()> {
    inputs.scan(|boot: LoggedBoot| output.push(&row(boot)))
}

fn row(boot: LoggedBoot) -> EngineBoot {
    EngineBoot {
        source_file: boot.source_file,
        worker_id: boot.worker_id,
        boot_index: boot.boot_index,
        engine: boot.engine,
        engine_version: boot.engine_version,
        model: boot.model,
        served_model: boot.served_model,
        gpu_model: boot.gpu_model,
        tensor_parallel_size: boot.tensor_parallel_size,
        outcome: boot.outcome,
        failure: boot.failure,
        weights_download_s: boot.weights_download_s,
        weights_load_s: boot.weights_load_s,
        model_load_s: boot.model_load_s,
        compile_s: boot.compile_s,
        compile_cache_hit: boot.compile_cache_hit,
        graph_capture_s: boot.graph_capture_s,
        init_engine_s: boot.init_engine_s,
        warmup_s: boot.warmup_s,
        other_s: boot.other_s,
        launch_to_ready_s: boot.launch_to_ready_s,
        timed_by: boot.timed_by,
        kv_cache_tokens: boot.kv_cache_tokens,
        context_tokens: boot.context_tokens,
        slots: boot.slots,
        gpu_layers: boot.gpu_layers,
        gpu_memory_gib: boot.gpu_memory_gib,
        launched_at_utc: boot.launched_at_utc,
        ready_at_utc: boot.ready_at_utc,
        first_job_at_utc: boot.first_job_at_utc,
        prefix_lag_s: boot.prefix_lag_s,
        later_failure: boot.later_failure,
        failure_line: boot.failure_line,
        source_files: boot.source_files,
        source_sha256: boot.source_sha256,
        source_line: boot.source_line,
    }
}
