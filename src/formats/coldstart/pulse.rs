//! Pulse's CSV files of requests to a serverless endpoint.

use super::pulse_format;
use crate::formats::Format;
use crate::formats::csv::Layout;
use crate::table::{Text, Time, View, table};

table! {
    /// One row per line of a Pulse cold-start CSV.
    pub struct PulseColdstartRow in "bronze_pulse_coldstart_requests", PerFile, key() {
        /// The line on which the row starts.
        source_line: i64,
        /// When the request ended.
        ts_utc: Option<Time>,
        /// The endpoint.
        endpoint_id: Option<Text>,
        /// The GPU label that the operator typed.
        gpu: Option<Text>,
        /// The model as it was asked for.
        model: Option<Text>,
        /// `cold` or `warm`.
        kind: Text,
        /// Which cold start of the run.
        cycle: Option<i64>,
        /// Which request of the cycle.
        req: Option<i64>,
        /// The client's wall time.
        wall_ms: Option<i64>,
        /// The wait until a worker took the job.
        delay_ms: Option<i64>,
        /// The time on the worker.
        exec_ms: Option<i64>,
        /// A job state such as `COMPLETED`, or an HTTP code.
        status: Option<Text>,
        /// The length of the prompt.
        prompt_tokens: Option<i64>,
        /// The length of the reply.
        completion_tokens: Option<i64>,
        /// Why the reply ended.
        finish_reason: Option<Text>,
        /// The reply.
        text: Option<Text>,
        /// The endpoint's worker counts before the request, as JSON.
        workers_before: Option<Text>,
        /// What went wrong.
        error: Option<Text>,
        /// How many cells of the row have a value. Of duplicate rows, silver keeps the fullest.
        n_filled_cells: i64,
        /// Any other columns.
        extra_json: Option<Text>,
    }
}

pub(super) const COLDSTART_CSV: Layout = Layout {
    name: "a Pulse cold-start CSV",
    table: PulseColdstartRow::TABLE,
    required: &["ts_utc", "endpoint_id", "gpu", "model", "kind", "cycle", "req", "delay_ms", "exec_ms", "status"],
    filled: &["kind"],
    aliases: &[],
    is_typed_by_hand: false,
};

pub const COLDSTART: Format = pulse_format!("pulse_coldstart", COLDSTART_CSV);

table! {
    /// One row per line of a Pulse throughput CSV.
    pub struct PulseThroughputRow in "bronze_pulse_throughput_requests", PerFile, key() {
        /// The line on which the row starts.
        source_line: i64,
        /// When the request ended.
        ts_utc: Option<Time>,
        /// The endpoint.
        endpoint_id: Option<Text>,
        /// The GPU label that the operator typed.
        gpu: Option<Text>,
        /// The model as it was asked for.
        model: Option<Text>,
        /// The run's name.
        label: Option<Text>,
        /// How many requests the run planned.
        n: Option<i64>,
        /// How many requests were in flight at once.
        concurrency: Option<i64>,
        /// Which request of the run; -1 is its warm-up.
        req: Option<i64>,
        /// The client's wall time.
        wall_ms: Option<i64>,
        /// The wait until a worker took the job.
        delay_ms: Option<i64>,
        /// The time on the worker.
        exec_ms: Option<i64>,
        /// A job state such as `COMPLETED`, or an HTTP code.
        status: Option<Text>,
        /// The length of the prompt.
        prompt_tokens: Option<i64>,
        /// The length of the reply.
        completion_tokens: Option<i64>,
        /// Why the reply ended.
        finish_reason: Option<Text>,
        /// The score in the reply.
        score: Option<f64>,
        /// What went wrong. Pulse writes two quote characters when nothing did.
        error: Option<Text>,
        /// Any other columns.
        extra_json: Option<Text>,
    }
}

pub(super) const THROUGHPUT_CSV: Layout = Layout {
    name: "a Pulse throughput CSV",
    table: PulseThroughputRow::TABLE,
    required: &["ts_utc", "endpoint_id", "model", "label", "concurrency", "req", "wall_ms", "status"],
    filled: &["req"],
    aliases: &[],
    is_typed_by_hand: false,
};

pub const THROUGHPUT: Format = pulse_format!("pulse_throughput", THROUGHPUT_CSV);

/// Whether a Pulse `status` means success.
pub fn is_completed(status: Option<&str>) -> bool {
    status.is_some_and(|status| status.eq_ignore_ascii_case("COMPLETED"))
}
