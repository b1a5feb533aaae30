//! Boots in the columns of the published Runpod table.

use anyhow::Result;
use chrono::SubsecRound;

use crate::formats::logs::engines;
use crate::silver::logs::boots::length::{ROUNDING_S, seconds_between};
use crate::silver::logs::boots::table::{LoggedBoot, OpenedBy};
use crate::step::{Build, Inputs, Step};
use crate::table::{Output, Text, Time, View, table};

table! {
    /// One row per vLLM boot, in the columns of the published Runpod table. A time is the prefix's, unless the line's own
    /// stamp shows that the prefix is late.
    pub struct WorkerBootPhases in "gold_worker_boot_phases", Whole, key(source_file, source_sha256, worker_id, boot_index) {
        /// The log; of several that hold the boot, the one with most of it.
        source_file: Text,
        /// The worker's boots in this log, from 1; 0 for a boot that began before the log.
        boot_index: i64,
        /// The worker that the prefix names.
        worker_id: Option<Text>,
        /// `wrapper` if the log has the wrapper's start line, else `engine_init` if it has the engine's, else `none`.
        segmented_by: OpenedBy,
        /// The prefix of the boot's first line.
        ts_format: Text,
        /// vLLM's version, with its `v`.
        vllm_version: Option<Text>,
        /// The Runpod SDK's version.
        runpod_sdk_version: Option<Text>,
        /// The graphs captured: `FULL`, `PIECEWISE` or `FULL+PIECEWISE`.
        graph_mode: Option<Text>,
        /// The wrapper's start line, cut to whole seconds.
        t_start_vllm: Option<Time>,
        /// When the API was ready, cut to whole seconds.
        t_api_ready: Option<Time>,
        /// From the start line until the first rank had read its weights.
        start_to_weights_s: Option<f64>,
        /// Reading the weights, on the slowest rank.
        weights_load_s: Option<f64>,
        /// The model's GPU memory.
        model_gib: Option<f64>,
        /// Loading the model, with download and weights.
        model_load_s: Option<f64>,
        /// `torch.compile`, on the slowest rank.
        torch_compile_s: Option<f64>,
        /// The slowest rank's graph captures together.
        graph_capture_s: Option<f64>,
        /// How many captures that is.
        n_graph_passes: i64,
        /// Initialising the engine, with compiling and graph capture.
        init_engine_s: Option<f64>,
        /// The compile time that the same line gives.
        init_engine_compile_s: Option<f64>,
        /// From the start line until the API was ready; `launch_to_ready_s` of `gold_engine_boots` if that line's prefix
        /// is late or absent.
        start_to_api_ready_s: Option<f64>,
        /// From then until the Runpod SDK started.
        api_ready_to_sdk_s: Option<f64>,
        /// From then until the first job was queued.
        api_ready_to_first_job_s: Option<f64>,
        /// The memory left for the KV cache, on the GPU that has least.
        kv_cache_gib: Option<f64>,
        /// How many requests of full length the KV cache holds.
        max_concurrency_x: Option<f64>,
        /// Lines that are progress bars.
        n_progress_lines: i64,
        /// The worker's lines, from the line of `segmented_by` to that of its next boot.
        n_lines: i64,
        /// Every log that holds it.
        source_files: Vec<Text>,
        /// The sha256 of that version of `source_file`.
        source_sha256: Text,
        /// The boot's first line.
        source_line: i64,
    }
}

pub const STEP: Step = Step {
    name: "worker_boot_phases",
    version: 2,
    reads: &[LoggedBoot::TABLE],
    writes: &[WorkerBootPhases::TABLE],
    lineage: &[],
    build: Build::Whole(build),
};

fn build(inputs: &Inputs, output: &mut Output) -> Result<()> {
    inputs.scan(|boot: LoggedBoot| {
        if boot.engine.as_deref().and_then(engines::named).is_some_and(|engine| engine.has_runpod_worker) {
            output.push(&row(boot));
        }
    })
}

fn row(boot: LoggedBoot) -> WorkerBootPhases {
    let (started, api_ready) = (boot.wrapper_started_at_utc, boot.engine_ready_at_utc);
    WorkerBootPhases {
        start_to_api_ready_s: start_to_api_ready_s(&boot),
        source_file: boot.source_file,
        boot_index: boot.boot_index,
        worker_id: boot.worker_id,
        segmented_by: boot.opened_by,
        ts_format: boot.ts_format,
        vllm_version: boot.engine_version.map(|version| format!("v{version}").into()),
        runpod_sdk_version: boot.runpod_sdk_version,
        graph_mode: boot.graph_mode,
        t_start_vllm: started.map(|time| time.trunc_subsecs(0)),
        t_api_ready: api_ready.map(|time| time.trunc_subsecs(0)),
        start_to_weights_s: elapsed_s(started, boot.weights_read_at_utc),
        weights_load_s: boot.weights_load_s,
        model_gib: boot.model_gib,
        model_load_s: boot.model_load_s,
        torch_compile_s: boot.compile_s,
        graph_capture_s: boot.graph_capture_s,
        n_graph_passes: boot.n_graph_passes,
        init_engine_s: boot.init_engine_s,
        init_engine_compile_s: boot.init_engine_compile_s,
        api_ready_to_sdk_s: elapsed_s(api_ready, boot.sdk_started_at_utc),
        api_ready_to_first_job_s: elapsed_s(api_ready, boot.first_job_at_utc),
        kv_cache_gib: boot.kv_cache_gib,
        max_concurrency_x: boot.max_concurrency_x,
        n_progress_lines: boot.n_progress_lines,
        n_lines: boot.n_lines,
        source_files: boot.source_files,
        source_sha256: boot.source_sha256,
        source_line: boot.source_line,
    }
}

fn start_to_api_ready_s(boot: &LoggedBoot) -> Option<f64> {
    if boot.opened_by != OpenedBy::Wrapper {
        return None;
    }
    match boot.prefix_lag_s {
        Some(lag_s) if lag_s.abs() <= ROUNDING_S => elapsed_s(boot.wrapper_started_at_utc, boot.engine_ready_at_utc),
        _ => boot.launch_to_ready_s,
    }
}

/// Between times that are cut to milliseconds, as the published ones are.
fn elapsed_s(from: Option<Time>, to: Option<Time>) -> Option<f64> {
    let seconds = seconds_between(Some(from?.trunc_subsecs(3)), Some(to?.trunc_subsecs(3)))?;
    if seconds >= 0.0 { Some(seconds) } else { None }
}
