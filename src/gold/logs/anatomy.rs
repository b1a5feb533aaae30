//! Where a cold start goes.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::boot_join::{BootJoin, Claim, JoinedBy, can_be_joined, delay_s};
use super::parts::Parts;
use crate::silver::coldstart::boots::Boot as Wait;
use crate::silver::coldstart::series::Phase;
use crate::silver::logs::boots::table::LoggedBoot;
use crate::stats::round;
use crate::step::pick::{Rows, such_that};
use crate::step::{Build, Inputs, Lineage, Step, Tracer};
use crate::table::{Output, Text, Time, View, table, text_enum, view};

text_enum! {
    pub enum ExplainedBy {
        Timeline = "timeline",
        #[default]
        Log = "log",
    }
}

table! {
    /// One row per cold start that its own timeline or a worker's log explains, if its job then completed. The seven parts
    /// from `before_launch_s` to `unexplained_s` do not overlap and add up to `total_s`; a null part is inside another, or
    /// unexplained.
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
        explained_by: ExplainedBy,
        /// How the log was matched: by `worker_id` or by `time`; null if none was.
        joined_by: Option<JoinedBy>,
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
        /// The tags that set its system apart and have no column, such as `tp=2`.
        system_tags: Option<Text>,
    }
}

pub const STEP: Step = Step {
    name: "coldstart_anatomy",
    version: 2,
    reads: &[Wait::TABLE, Phase::TABLE, LoggedBoot::TABLE],
    writes: &[Anatomy::TABLE],
    lineage: &[Lineage::Code(Anatomy::TABLE, rows_behind)],
    build: Build::Whole(build),
};

view! { struct TimedPhase of Phase { request_id: i64, phase: Text, duration_s: Option<f64> } }

/// A wait, with what might explain it.
struct Evidence {
    wait: Wait,
    timeline: Option<Parts>,
    claim: Option<Claim>,
}

/// A logged boot that fits a wait.
struct JoinedLog<'a> {
    boot: &'a LoggedBoot,
    joined_by: JoinedBy,
    parts: Parts,
}

fn build(inputs: &Inputs, output: &mut Output) -> Result<()> {
    let mut timelines = BTreeMap::<i64, Parts>::new();
    inputs.scan(|timed: TimedPhase| {
        timelines.entry(timed.request_id).or_default().add_phase(&timed.phase, timed.duration_s);
    })?;
    let mut joinable = Vec::new();
    inputs.scan(|boot: LoggedBoot| {
        if can_be_joined(&boot) {
            joinable.push(boot);
        }
    })?;
    let mut join = BootJoin::new(joinable);

    let mut all_evidence = Vec::new();
    inputs.scan(|wait: Wait| {
        let timeline = wait.request_id.and_then(|id| timelines.remove(&id));
        let claim = join.claim(&wait);
        // A failed job still claims its boot, which is then no other request's.
        if wait.ok && (timeline.is_some() || claim.is_some()) {
            all_evidence.push(Evidence { wait, timeline, claim });
        }
    })?;
    for Evidence { wait, timeline, claim } in all_evidence {
        let log = claim.and_then(|claim| joined_log(&join, &wait, claim));
        if let Some(parts) = timeline.and_then(|parts| parts.fitted(delay_s(&wait))) {
            output.push(&row(wait, parts, ExplainedBy::Timeline, log.as_ref()));
        } else if let Some(log) = &log {
            output.push(&row(wait, log.parts, ExplainedBy::Log, Some(log)));
        }
    }
    Ok(())
}

fn joined_log<'a>(join: &'a BootJoin, wait: &Wait, claim: Claim) -> Option<JoinedLog<'a>> {
    let boot = join.award(claim)?;
    let parts = Parts::of_log(wait.request_start_utc, boot).fitted(delay_s(wait))?;
    Some(JoinedLog { boot, joined_by: claim.joined_by, parts })
}

fn row(wait: Wait, parts: Parts, explained_by: ExplainedBy, log: Option<&JoinedLog>) -> Anatomy {
    let boot = log.map(|log| log.boot);
    let total_s = delay_s(&wait);
    Anatomy {
        request_id: wait.request_id,
        engine: wait.engine,
        model: wait.model,
        gpu_model: wait.gpu_model,
        weights_mode: wait.weights_mode,
        host_state: wait.host_state,
        series_label: wait.series_label,
        system_tags: wait.system_tags,
        endpoint_id: wait.endpoint_id,
        run_index: wait.run_index,
        worker_id: wait.worker_id.or_else(|| boot?.worker_id.clone()),
        request_ts_utc: wait.request_ts_utc,
        explained_by,
        joined_by: log.map(|log| log.joined_by),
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

fn rows_behind(tracer: &mut dyn Tracer, rows: &Rows) -> Result<()> {
    let waits = rows.sharing(&["request_id", "source_file", "source_sha256", "source_line"])?;
    tracer.follow(Wait::TABLE, "waits", &waits)?;
    let timed = rows.typed::<Anatomy>()?.into_iter().filter(|row| row.explained_by == ExplainedBy::Timeline);
    let timed: BTreeSet<i64> = timed.filter_map(|row| row.request_id).collect();
    tracer.follow(Phase::TABLE, "timelines", &such_that(|phase: &Phase| timed.contains(&phase.request_id)))?;
    let logged =
        rows.joined(&["log_file", "log_sha256", "log_line"], &["source_file", "source_sha256", "source_line"])?;
    tracer.follow(LoggedBoot::TABLE, "logged boots", &logged)
}
