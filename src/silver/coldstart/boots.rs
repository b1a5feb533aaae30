//! `silver_coldstart_boots`: the requests that waited for a worker to boot.

use chrono::TimeDelta;

use super::requests::{FROM_SERIES, Request};
use crate::table::{Text, Time, table};

pub const WARM_UP: Text = Text::new_static("warmup");

table! {
    /// One row per true boot. That is a request that a worker took after at least the hit threshold, whether it was
    /// labelled cold or warm, was a throughput run's warm-up, or then failed.
    pub struct Boot in "silver_coldstart_boots", Whole, key() {
        /// Its row in `silver_coldstart_requests`; null for a warm-up, which has none.
        request_id: Option<i64>,
        /// `emberserve_results`, `pulse_coldstart` or `pulse_throughput`.
        source: Text,
        /// `cold`, `warm` or `warmup`, as the harness labelled it.
        kind: Text,
        /// Whether the job then completed.
        ok: bool,
        /// The serving engine, or `unknown`.
        engine: Text,
        /// The model, after aliases.
        model: Option<Text>,
        /// The card.
        gpu_model: Option<Text>,
        /// The GPU label, after any correction.
        gpu_label: Option<Text>,
        /// The nominal memory of the label's card.
        gpu_memory_gib: Option<f64>,
        /// Where the weights came from, or `unknown`.
        weights_mode: Text,
        /// The endpoint's FlashBoot setting: `on`, `off` or `unknown`.
        flashboot: Text,
        /// The state of the host, or `unknown`.
        host_state: Text,
        /// The series' label; null for Pulse.
        series_label: Option<Text>,
        /// The endpoint.
        endpoint_id: Option<Text>,
        /// The run of the series, or Pulse's cycle.
        run_index: Option<i64>,
        /// The worker; Pulse does not record it.
        worker_id: Option<Text>,
        /// The file's own time, by which an override names the request.
        request_ts_utc: Option<Time>,
        /// When the request was sent. For Pulse, its end less its wall time, good to a second.
        request_start_utc: Option<Time>,
        /// The wait until a worker took the job.
        delay_ms: i64,
        /// The time on the worker.
        exec_ms: Option<i64>,
        /// What went wrong.
        error: Option<Text>,
        /// The file's tags, as a JSON object.
        tags: Option<Text>,
        /// The file's path in the landing.
        source_file: Text,
        /// The sha256 of that version of the landed file.
        source_sha256: Text,
        /// The line on which the request starts.
        source_line: i64,
        /// The tags that set its system apart and have no column, such as `tp=2`.
        system_tags: Option<Text>,
        /// Equal for one system: its model, GPU, engine, weights and `system_tags`.
        system_id: Text,
    }
}

impl Boot {
    pub(super) fn of(request: &Request, request_id: Option<i64>, delay_ms: i64, system_id: Text) -> Self {
        Self {
            request_id,
            source: request.source.clone(),
            kind: request.kind.clone(),
            ok: request.ok,
            engine: request.engine.clone(),
            model: request.model.clone(),
            gpu_model: request.gpu_model.clone(),
            gpu_label: request.gpu_label.clone(),
            gpu_memory_gib: request.gpu_memory_gib,
            weights_mode: request.weights_mode.clone(),
            flashboot: request.flashboot.clone(),
            host_state: request.host_state.clone(),
            series_label: request.series_label.clone(),
            endpoint_id: request.endpoint_id.clone(),
            run_index: request.run_index,
            worker_id: request.worker_id.clone(),
            request_ts_utc: request.request_ts_utc,
            request_start_utc: sent_at(request, delay_ms),
            delay_ms,
            exec_ms: request.exec_ms,
            error: request.error.clone(),
            tags: request.tags.clone(),
            source_file: request.source_file.clone(),
            source_sha256: request.source_sha256.clone(),
            source_line: request.source_line,
            system_tags: request.system_tags.clone(),
            system_id,
        }
    }
}

/// A series stamps a request when it is sent, and Pulse when it ends.
fn sent_at(request: &Request, delay_ms: i64) -> Option<Time> {
    let mut time = request.request_ts_utc?;
    if request.source != FROM_SERIES {
        let wall_ms = request.wall_ms.unwrap_or(delay_ms + request.exec_ms.unwrap_or(0));
        time = time.checked_sub_signed(TimeDelta::try_milliseconds(wall_ms)?)?;
    }
    if time >= Time::UNIX_EPOCH { Some(time) } else { None }
}
