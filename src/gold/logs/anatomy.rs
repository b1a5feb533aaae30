//! Where a cold start goes.

use std::collections::BTreeMap;

use anyhow::Result;

use super::boot_join::{CLOCK_TOLERANCE_S, LoggedBoots, can_be_joined, delay_s};
use super::engine_boots::EngineBoot;
use super::seconds_between;
use crate::silver::coldstart::boots::Boot as Wait;
use crate::silver::coldstart::series::Phase;
use crate::stats::round;
use crate::step::{Build, Inputs, Step};
use crate::table::{Output, Text, Time, View, table, view};

table! {
    /// One row per cold start that its own timeline or a worker's log explains. The seven parts from `before_launch_s`
    /// to `unexplained_s` do not overlap and add up to `total_s`; a null part is inside another, or unexplained.
    pub struct Anatomy in "gold_coldstart_anatomy", Whole, key() {
        /// The request's row in `silver_coldstart_requests`; null for a warm-up.
        request_id: Option<i64>,
        /// The serving engine, or `unknown`.
        engine: Text,
        /// The model, after aliases.
        model: Option<Text>,
        /// The card.
        gpu_model: Option<Text>,
        /// Where the weights came from, or `unknown`.
        weights_mode: Text,
        /// The state of the host, or `unknown`.
        host_state: Text,
        /// The series' label; null for Pulse.
        series_label: Option<Text>,
        /// The endpoint.
        endpoint_id: Option<Text>,
        /// The run of the series, or Pulse's cycle.
        run_index: Option<i64>,
        /// The worker, from the request or the log.
        worker_id: Option<Text>,
        /// The request's own time.
        request_ts_utc: Option<Time>,
        /// Where the parts come from: the series' `timeline`, or a `log`.
        explained_by: Text,
        /// How the log was matched: by `worker_id` or by `time`; null if none was.
        joined_by: Option<Text>,
        /// The request's wait for a worker.
        total_s: f64,
        /// Until the container started, or the log's launch line: finding a GPU and pulling the image.
        before_launch_s: Option<f64>,
        /// Imports, starting processes and setting up the API.
        startup_s: Option<f64>,
        /// Loading the model, with any download.
        model_load_s: Option<f64>,
        /// Compiling, profiling and graph capture.
        warmup_s: Option<f64>,
        /// The engine's boot, where it cannot be split into loading and warm-up.
        engine_boot_s: Option<f64>,
        /// From a ready engine until the worker took the job.
        handover_s: Option<f64>,
        /// The rest.
        unexplained_s: f64,
        /// The GPU label, after any correction.
        gpu_label: Option<Text>,
        /// The nominal memory of the label's card.
        label_gpu_memory_gib: Option<f64>,
        /// The memory that the log shows.
        logged_gpu_memory_gib: Option<f64>,
        /// The log that was matched.
        log_file: Option<Text>,
        /// The sha256 of that version of the log.
        log_sha256: Option<Text>,
        /// The boot's first line in it.
        log_line: Option<i64>,
        /// The request's file.
        source_file: Text,
        /// The sha256 of that version of the file.
        source_sha256: Text,
        /// The line on which the request starts.
        source_line: i64,
    }
}

pub const STEP: Step = Step {
    name: "coldstart_anatomy",
    version: 1,
    reads: &[Wait::TABLE, Phase::TABLE, EngineBoot::TABLE],
    writes: &[Anatomy::TABLE],
    build: Build::Whole(build),
};

view! { struct TimedPhase of Phase { request_id: i64, phase: Text, duration_s: Option<f64> } }

fn build(inputs: &Inputs, output: &mut Output) -> Result<()> {
    let mut timelines = BTreeMap::<i64, Parts>::new();
    inputs.scan(|timed: TimedPhase| timelines.entry(timed.request_id).or_default().add_phase(&timed))?;
    let mut joinable = Vec::new();
    inputs.scan(|boot: EngineBoot| joinable.extend(Some(boot).filter(can_be_joined)))?;
    let mut logs = LoggedBoots::new(joinable, &inputs.settings);

    let mut explained = Vec::new();
    inputs.scan(|wait: Wait| {
        let (timeline, claim) = (wait.request_id.and_then(|id| timelines.remove(&id)), logs.claim(&wait));
        if timeline.is_some() || claim.is_some() {
            explained.push((wait, timeline, claim));
        }
    })?;
    for (wait, timeline, claim) in explained {
        let log = claim.and_then(|claim| logs.award(claim));
        let logged = log.and_then(|boot| Parts::of_log(&wait, boot).fitted(delay_s(&wait)));
        let log = log.zip(claim).filter(|_| logged.is_some()).map(|(boot, claim)| (boot, claim.joined_by));
        let timed = timeline.and_then(|parts| parts.fitted(delay_s(&wait))).map(|parts| (parts, "timeline"));
        if let Some((parts, explained_by)) = timed.or(logged.map(|parts| (parts, "log"))) {
            output.push(&row(wait, parts, explained_by, log));
        }
    }
    Ok(())
}

#[derive(Clone, Copy, Default)]
struct Parts {
    before_launch: Option<f64>,
    startup: Option<f64>,
    model_load: Option<f64>,
    warmup: Option<f64>,
    engine_boot: Option<f64>,
    handover: Option<f64>,
}

impl Parts {
    /// Only the phases that follow one another count. The others, such as a download, run beside them.
    fn add_phase(&mut self, timed: &TimedPhase) {
        let part = match timed.phase.as_str() {
            "schedule_pull_create" => &mut self.before_launch,
            "container_to_python" | "python_imports" | "to_serve_spawn" => &mut self.startup,
            "engine_boot" => &mut self.engine_boot,
            "boot_to_healthy" | "healthy_to_sdk" | "sdk_to_first_job" => &mut self.handover,
            _ => return,
        };
        if let Some(seconds) = timed.duration_s {
            *part.get_or_insert(0.0) += seconds;
        }
    }

    fn of_log(wait: &Wait, boot: &EngineBoot) -> Self {
        let ends = Self {
            before_launch: seconds_between(wait.request_start_utc, boot.launched_at_utc),
            handover: seconds_between(boot.ready_at_utc, boot.first_job_at_utc),
            ..Self::default()
        };
        match (boot.launch_to_ready_s, boot.other_s) {
            (Some(whole), None) => Self { engine_boot: Some(whole), ..ends },
            (_, startup) => Self { startup, model_load: boot.model_load_s, warmup: boot.warmup_s, ..ends },
        }
    }

    fn each(&mut self) -> [&mut Option<f64>; 6] {
        let Self { before_launch, startup, model_load, warmup, engine_boot, handover } = self;
        [before_launch, handover, startup, model_load, warmup, engine_boot]
    }

    fn sum(mut self) -> Option<f64> {
        self.each().into_iter().filter_map(|part| *part).reduce(|sum, part| sum + part)
    }

    /// The two outer parts are read across clocks, and give way if all would exceed the total by a little.
    /// `None` if the parts cannot be those of this wait.
    fn fitted(mut self, total_s: f64) -> Option<Self> {
        for seconds in self.each().into_iter().flatten() {
            *seconds = (*seconds >= -CLOCK_TOLERANCE_S).then(|| round(seconds.max(0.0), 3))?;
        }
        let mut excess = Some(self.sum()? - total_s).filter(|excess| *excess <= CLOCK_TOLERANCE_S)?.max(0.0);
        for seconds in self.each().into_iter().take(2).flatten() {
            let cut = excess.min(*seconds);
            (*seconds, excess) = (round(*seconds - cut, 3), excess - cut);
        }
        (round(excess, 3) == 0.0).then_some(self)
    }
}

fn row(wait: Wait, parts: Parts, explained_by: &'static str, log: Option<(&EngineBoot, &'static str)>) -> Anatomy {
    let (boot, joined_by) = log.unzip();
    let total_s = delay_s(&wait);
    Anatomy {
        request_id: wait.request_id,
        engine: wait.engine,
        model: wait.model,
        gpu_model: wait.gpu_model,
        weights_mode: wait.weights_mode,
        host_state: wait.host_state,
        series_label: wait.series_label,
        endpoint_id: wait.endpoint_id,
        run_index: wait.run_index,
        worker_id: wait.worker_id.or_else(|| boot?.worker_id.clone()),
        request_ts_utc: wait.request_ts_utc,
        explained_by: Text::new_static(explained_by),
        joined_by: joined_by.map(Text::new_static),
        total_s,
        before_launch_s: parts.before_launch,
        startup_s: parts.startup,
        model_load_s: parts.model_load,
        warmup_s: parts.warmup,
        engine_boot_s: parts.engine_boot,
        handover_s: parts.handover,
        unexplained_s: round(total_s - parts.sum().unwrap_or(0.0), 3).abs(),
        gpu_label: wait.gpu_label,
        label_gpu_memory_gib: wait.gpu_memory_gib,
        logged_gpu_memory_gib: boot.and_then(|boot| boot.gpu_memory_gib),
        log_file: boot.map(|boot| boot.source_file.clone()),
        log_sha256: boot.map(|boot| boot.source_sha256.clone()),
        log_line: boot.map(|boot| boot.source_line),
        source_file: wait.source_file,
        source_sha256: wait.source_sha256,
        source_line: wait.source_line,
    }
}
