//! Boots by the published method, flaws included, so that its figures can be checked.

use anyhow::Result;
use chrono::SubsecRound;

use super::{fold_by_worker, keep_largest, seconds_between};
use crate::formats::logs::event::Event;
use crate::formats::logs::message::SGLANG;
use crate::silver::logs::events::LogEvent;
use crate::step::{Build, Inputs, SourceFile, Step};
use crate::table::{Output, Text, Time, View, table};

table! {
    /// One row per vLLM boot, by the published method. That times a boot by the log's prefix, which can be stamped late,
    /// and adds up the ranks' graph captures: `gold_engine_boots` has the figures to rely on.
    pub struct WorkerBootPhases in "gold_worker_boot_phases", Whole, key(source_file, source_sha256, worker_id, boot_index) {
        /// The log.
        source_file: Text,
        /// Counts a worker's opening lines; 0 for a boot that began before the log.
        boot_index: i64,
        /// The worker that the prefix names.
        worker_id: Option<Text>,
        /// What opened the boot: `wrapper` (its start line), `engine_init` or `none`.
        segmented_by: Text,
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
        /// From the start line until the weights were read.
        start_to_weights_s: Option<f64>,
        /// Reading the weights.
        weights_load_s: Option<f64>,
        /// The model's GPU memory.
        model_gib: Option<f64>,
        /// Loading the model, with download and weights.
        model_load_s: Option<f64>,
        /// The longest `torch.compile`.
        torch_compile_s: Option<f64>,
        /// All graph captures together.
        graph_capture_s: Option<f64>,
        /// How many captures that is.
        n_graph_passes: i64,
        /// Initialising the engine, with compiling and graph capture.
        init_engine_s: Option<f64>,
        /// The compile time that the same line gives.
        init_engine_compile_s: Option<f64>,
        /// From the start line until the API was ready.
        start_to_api_ready_s: Option<f64>,
        /// From then until the Runpod SDK started.
        api_ready_to_sdk_s: Option<f64>,
        /// From then until the first job was queued.
        api_ready_to_first_job_s: Option<f64>,
        /// The memory left for the KV cache.
        kv_cache_gib: Option<f64>,
        /// How many requests of full length the KV cache holds.
        max_concurrency_x: Option<f64>,
        /// Lines that are progress bars.
        n_progress_lines: i64,
        /// The worker's lines until its next boot.
        n_lines: i64,
        /// The sha256 of that version of the log.
        source_sha256: Text,
        /// The boot's first line.
        source_line: i64,
    }
}

pub const STEP: Step = Step {
    name: "worker_boot_phases",
    version: 1,
    reads: &[LogEvent::TABLE],
    writes: &[WorkerBootPhases::TABLE],
    build: Build::Whole(build),
};

fn build(inputs: &Inputs, output: &mut Output) -> Result<()> {
    inputs.scan_files::<LogEvent>(|file, events| {
        let workers = fold_by_worker(events, |worker: &mut Worker, event| worker.add(file, &event));
        workers.iter().flat_map(|worker| &worker.rows).for_each(|row| output.push(row));
        Ok(())
    })
}

#[derive(Default)]
struct Worker {
    n_start_lines: i64,
    n_engine_lines: i64,
    boot: Boot,
    rows: Vec<WorkerBootPhases>,
}

impl Worker {
    fn add(&mut self, file: &SourceFile, event: &LogEvent) {
        let is_engine_line = event.event == Event::EngineInit && event.value == Some(1.0);
        self.n_start_lines += i64::from(event.event == Event::WrapperLaunch);
        self.n_engine_lines += i64::from(is_engine_line);
        match event.event {
            Event::LogStart => self.boot = Boot::open(file, event, 0, "none"),
            Event::WrapperLaunch => self.next_boot(file, event, "wrapper"),
            Event::LogEnd => self.next_boot(file, event, "none"),
            _ if is_engine_line && self.n_engine_lines > self.n_start_lines => {
                self.next_boot(file, event, "engine_init")
            }
            _ => {}
        }
        if event.engine.as_deref() != Some(SGLANG) {
            self.boot.add(event);
        }
    }

    fn next_boot(&mut self, file: &SourceFile, event: &LogEvent, segmented_by: &'static str) {
        let next = Boot::open(file, event, self.boot.row.boot_index + 1, segmented_by);
        self.rows.extend(std::mem::replace(&mut self.boot, next).close(event));
    }
}

#[derive(Default)]
struct Boot {
    row: WorkerBootPhases,
    n_lines_before: i64,
    n_progress_lines_before: i64,
    has_main_step: bool,
    started: Option<Time>,
    weights_read: Option<Time>,
    api_ready: Option<Time>,
    sdk_started: Option<Time>,
    first_job: Option<Time>,
}

impl Boot {
    fn open(file: &SourceFile, event: &LogEvent, boot_index: i64, segmented_by: &'static str) -> Self {
        let row = WorkerBootPhases {
            source_file: file.path.clone(),
            source_sha256: file.sha256.clone(),
            source_line: event.source_line,
            worker_id: event.worker_id.clone(),
            boot_index,
            segmented_by: Text::new_static(segmented_by),
            ts_format: event.ts_format.clone(),
            ..WorkerBootPhases::default()
        };
        let LogEvent { n_lines_before, n_progress_lines_before, .. } = *event;
        Self { row, n_lines_before, n_progress_lines_before, ..Self::default() }
    }

    fn add(&mut self, event: &LogEvent) {
        let (row, value) = (&mut self.row, event.value);
        let at = event.ts_utc.map(|time| time.trunc_subsecs(3));
        let keep_earliest = |earliest: &mut Option<Time>| *earliest = at.into_iter().chain(*earliest).min();
        self.has_main_step |=
            matches!(event.event, Event::WeightsLoad | Event::ApiReady | Event::InitEngine | Event::GraphCapture);
        match event.event {
            Event::WrapperLaunch => keep_earliest(&mut self.started),
            Event::EngineInit => row.vllm_version = row.vllm_version.take().max(event.detail.clone()),
            Event::WeightsLoad => {
                keep_earliest(&mut self.weights_read);
                keep_largest(&mut row.weights_load_s, value);
            }
            Event::ModelMemory => keep_largest(&mut row.model_gib, value),
            Event::ModelLoad => keep_largest(&mut row.model_load_s, value),
            Event::Compile => keep_largest(&mut row.torch_compile_s, value),
            Event::GraphMode if row.graph_mode.is_none() => row.graph_mode.clone_from(&event.detail),
            Event::GraphMode if row.graph_mode != event.detail => row.graph_mode = Some("FULL+PIECEWISE".into()),
            Event::GraphCapture => {
                row.graph_capture_s = value.into_iter().chain(row.graph_capture_s).reduce(|a, b| a + b);
                row.n_graph_passes += 1;
            }
            Event::InitEngine => keep_largest(&mut row.init_engine_s, value),
            Event::InitEngineCompile => keep_largest(&mut row.init_engine_compile_s, value),
            Event::KvCacheMemory => keep_largest(&mut row.kv_cache_gib, value),
            Event::MaxConcurrency => keep_largest(&mut row.max_concurrency_x, value),
            Event::ApiReady => keep_earliest(&mut self.api_ready),
            Event::SdkStart => {
                keep_earliest(&mut self.sdk_started);
                row.runpod_sdk_version = row.runpod_sdk_version.take().max(event.detail.clone());
            }
            Event::JobQueued => keep_earliest(&mut self.first_job),
            _ => {}
        }
    }

    fn close(self, next: &LogEvent) -> Option<WorkerBootPhases> {
        (self.row.boot_index > 0 || self.has_main_step).then(|| WorkerBootPhases {
            t_start_vllm: self.started.map(|time| time.trunc_subsecs(0)),
            t_api_ready: self.api_ready.map(|time| time.trunc_subsecs(0)),
            start_to_weights_s: seconds_between(self.started, self.weights_read),
            start_to_api_ready_s: seconds_between(self.started, self.api_ready),
            api_ready_to_sdk_s: seconds_between(self.api_ready, self.sdk_started),
            api_ready_to_first_job_s: seconds_between(self.api_ready, self.first_job).filter(|wait| *wait >= 0.0),
            n_lines: next.n_lines_before - self.n_lines_before,
            n_progress_lines: next.n_progress_lines_before - self.n_progress_lines_before,
            ..self.row
        })
    }
}
