//! The lines of a log that mean something.

use super::clock::ZoneSource;
use crate::formats::logs::event::Event;
use crate::formats::logs::failure::Cause;
use crate::table::{Text, Time, table};

table! {
    /// One row per fact that a log line tells: a boot step, a failure or a job. Access lines and progress bars are only
    /// counted, and each worker's rows run from `log_start` to `log_end`.
    pub struct LogEvent in "silver_worker_log_events", PerFile, key(event_index) {
        /// The row's place in its file, from 1.
        event_index: i64,
        /// The line that tells it.
        source_line: i64,
        /// The worker, pod and container, service, task or host that the prefix names.
        worker_id: Option<Text>,
        /// The process tag or rank, such as `Worker_TP0 pid=840`.
        process: Option<Text>,
        /// The engine, if the wording is its own.
        engine: Option<Text>,
        /// What the line tells, such as `launch`, `weights_load_s`, `api_ready` or `failure`.
        event: Event,
        /// Its figure, in the unit that `event` ends with.
        value: Option<f64>,
        /// Its version, model, graph mode, cause of failure or exception class, or the arguments that say how it
        /// serves. Other arguments and prompts are never copied.
        detail: Option<Text>,
        /// Whether Ray printed the line for several ranks, as `[repeated 3x across cluster]`.
        is_folded: bool,
        /// The line's prefix: `console`, `iso`, `pipe`, `container`, `journald` or `none`.
        ts_format: Text,
        /// The time of the prefix, or of one that a script put before each line, which is when the line was collected.
        ts_utc: Option<Time>,
        /// The program's own stamp, if the year is known. `api_ready` has none, and gets the last one before it plus the
        /// time that the prefix shows since.
        written_at_utc: Option<Time>,
        /// The same stamp as written, counted from 1 January of the log's first year; llama.cpp's, from its launch.
        clock_s: Option<f64>,
        /// Where the time zone came from: `stated`, `setting`, `inner_stamps` or `assumed` (UTC).
        zone_from: Option<ZoneSource>,
        /// How many lines this worker had logged before this one; at `log_end`, all of them.
        n_lines_before: i64,
        /// How many of those were progress bars.
        n_progress_lines_before: i64,
    }
}

impl LogEvent {
    /// `clock_s` as a whole number.
    pub fn clock_micros(&self) -> Option<i64> {
        Some((self.clock_s? * 1e6).round() as i64)
    }

    /// Of a `failure`.
    pub fn cause(&self) -> Option<Cause> {
        Cause::named(self.detail.as_deref()?)
    }
}
