//! Every boot of vLLM or SGLang.

use anyhow::Result;

use super::boot_tally::Boot;
use super::fold_by_worker;
use crate::formats::logs::event::Event;
use crate::formats::logs::failure;
use crate::silver::logs::clock::ASSUMED;
use crate::silver::logs::events::LogEvent;
use crate::step::{Build, Inputs, SourceFile, Step};
use crate::table::{Output, Text, Time, View, table};

pub const READY: &str = "ready";
pub const FAILED: &str = "failed";
pub const INCOMPLETE: &str = "incomplete";

table! {
    /// One row per boot of vLLM or SGLang in a log. Of parallel ranks the slowest counts, and a draft model's time is
    /// added to its target's. Only `model_load_s`, `warmup_s` and `other_s` add up to the whole.
    pub struct EngineBoot in "gold_engine_boots", Whole, key(source_file, source_sha256, worker_id, boot_index) {
        /// The log.
        source_file: Text,
        /// The Runpod worker, pod and container, Compose service, or journald host and unit that the prefix names.
        worker_id: Option<Text>,
        /// The worker's boots in this log, from 1; 0 for one that began before the log.
        boot_index: i64,
        /// `vllm` or `sglang`.
        engine: Option<Text>,
        /// Its version, without a `v`. SGLang logs none.
        engine_version: Option<Text>,
        /// The model as the log names it.
        model: Option<Text>,
        /// The log's `gpu_model` tag.
        gpu_model: Option<Text>,
        /// How many GPUs share the model's layers.
        tensor_parallel_size: Option<i64>,
        /// `ready`, `failed`, or `incomplete` if the log shows neither.
        outcome: Text,
        /// Why it failed: `out_of_memory`, `gpu_in_use`, `no_kv_cache_memory` or `context_too_long`; else
        /// `graph_capture_failed`, `failed_to_start`, `engine_died` or `exception`.
        failure: Option<Text>,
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
        /// What follows model loading: `init_engine_s` for vLLM, `graph_capture_s` for SGLang.
        warmup_s: Option<f64>,
        /// The rest of the boot, such as imports and starting processes; null unless both other parts are known.
        other_s: Option<f64>,
        /// From the launch line until the server was ready; null if the log lacks either.
        launch_to_ready_s: Option<f64>,
        /// The clock for that: `wrapper` (Runpod's, which includes Python's imports), `prefix`, `engine`, or
        /// `engine_dst` if an hour of daylight time was inferred.
        timed_by: Option<Text>,
        /// How many tokens the KV cache holds.
        kv_cache_tokens: Option<i64>,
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
        later_failure: Option<Text>,
        /// The line that gives either failure.
        failure_line: Option<i64>,
        /// The sha256 of that version of the log.
        source_sha256: Text,
        /// The boot's first line.
        source_line: i64,
    }
}

pub const STEP: Step = Step {
    name: "engine_boots",
    version: 1,
    reads: &[LogEvent::TABLE],
    writes: &[EngineBoot::TABLE],
    build: Build::Whole(build),
};

fn build(inputs: &Inputs, output: &mut Output) -> Result<()> {
    inputs.scan_files::<LogEvent>(|file, events| {
        let mut is_zone_assumed = false;
        let events = events.inspect(|event| is_zone_assumed |= event.zone_from.as_deref() == Some(ASSUMED));
        boots_of(file, events).iter().for_each(|boot| output.push(boot));
        if is_zone_assumed {
            let advice = "its times name no zone and were read as UTC; set one under [time_zones] in benchlake.toml";
            output.warning(&file.path, None, advice);
        }
        Ok(())
    })
}

pub fn boots_of(file: &SourceFile, events: impl Iterator<Item = LogEvent>) -> Vec<EngineBoot> {
    let workers = fold_by_worker(events, |worker: &mut Worker, event| worker.add(file, event));
    workers.into_iter().flat_map(|worker| worker.rows).collect()
}

#[derive(Default)]
struct Worker {
    n_opened: i64,
    boot: Option<Boot>,
    /// The lines that opened or continued the opening of that boot, each with the name of its process.
    openings: Vec<(Event, Text)>,
    rows: Vec<EngineBoot>,
}

impl Worker {
    fn add(&mut self, file: &SourceFile, event: LogEvent) {
        if (Event::WrapperLaunch..=Event::EngineInit).contains(&event.event) {
            // A restart changes the pid and keeps the name.
            let name = event.process.as_deref().and_then(|tag| tag.split("pid=").next()).unwrap_or_default();
            let opening = (event.event, Text::new(name));
            if !self.continues_boot(&opening) {
                self.close_boot();
                self.n_opened += 1;
                self.boot = Some(Boot::open(file, &event, self.n_opened));
            }
            self.openings.push(opening);
        } else if self.boot.is_none() && shows_a_boot(&event) {
            self.boot = Some(Boot::open(file, &event, 0));
        }
        if event.event == Event::LogEnd {
            self.close_boot();
        } else if let Some(boot) = &mut self.boot {
            boot.add(event);
        }
    }

    fn continues_boot(&self, opening: &(Event, Text)) -> bool {
        let Some(boot) = self.boot.as_ref().filter(|boot| !boot.is_ready()) else { return false };
        let (event, name) = opening;
        let mut earlier = self.openings.iter().filter(|(earlier, _)| earlier == event).peekable();
        if earlier.peek().is_some() {
            // Each rank of a data-parallel server prints the line under a name of its own.
            return earlier.all(|(_, other)| other != name && !other.is_empty() && !name.is_empty());
        }
        !boot.is_under_way() && self.openings.iter().all(|(earlier, _)| earlier < event)
    }

    fn close_boot(&mut self) {
        self.openings.clear();
        self.rows.extend(self.boot.take().map(Boot::close));
    }
}

/// Whether this event proves a boot although the log lacks its opening.
fn shows_a_boot(event: &LogEvent) -> bool {
    match event.event {
        Event::WarmedUp | Event::WrapperReady => true,
        Event::Failure => event.detail.as_deref().is_some_and(failure::is_only_at_boot),
        other => other.is_boot_step(),
    }
}
