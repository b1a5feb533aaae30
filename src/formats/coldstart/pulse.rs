//! Pulse's CSV files of requests to a serverless endpoint, and how its four kinds of file are told apart.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::scoring::{BATCHES_CSV, QUALITY_CSV};
use crate::formats::csv::{Layout, best_layout};
use crate::formats::format::{Format, Identity};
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

const COLDSTART_CSV: Layout = Layout {
    name: "a Pulse cold-start CSV",
    table: PulseColdstartRow::TABLE,
    required: &["ts_utc", "endpoint_id", "gpu", "model", "kind", "cycle", "req", "delay_ms", "exec_ms", "status"],
    filled: &["kind"],
    aliases: &[],
    is_typed_by_hand: false,
};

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

const THROUGHPUT_CSV: Layout = Layout {
    name: "a Pulse throughput CSV",
    table: PulseThroughputRow::TABLE,
    required: &["ts_utc", "endpoint_id", "model", "label", "concurrency", "req", "wall_ms", "status"],
    filled: &["req"],
    aliases: &[],
    is_typed_by_hand: false,
};

/// Pulse's files share most of their columns, so a header belongs to the layout that it fits best.
fn is_pulse_csv(head: &[u8], layout: &Layout) -> bool {
    const LAYOUTS: &[&Layout] = &[&COLDSTART_CSV, &THROUGHPUT_CSV, &QUALITY_CSV, &BATCHES_CSV];
    static A_HEADER_CELL: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?i-u)(?:(?:wall|delay|exec)[ _(-]*ms|batch[ _-]*id)[ )"]*[,;\t|]"#).expect("a valid pattern")
    });
    A_HEADER_CELL.is_match(&head[..head.len().min(8 << 10)])
        && best_layout(head, LAYOUTS).is_some_and(|best| best.table == layout.table)
}

/// Declares the format of one of Pulse's layouts.
macro_rules! pulse_format {
    ($dataset:literal, $layout:ident) => {
        Format {
            dataset: $dataset,
            version: 2,
            tables: &[$layout.table],
            identity: Identity::Bytes,
            recognise: |head| is_pulse_csv(head, &$layout),
            parse: |input, output| $layout.read(input, output),
        }
    };
}

pub const COLDSTART: Format = pulse_format!("pulse_coldstart", COLDSTART_CSV);
pub const THROUGHPUT: Format = pulse_format!("pulse_throughput", THROUGHPUT_CSV);
pub const QUALITY: Format = pulse_format!("pulse_quality", QUALITY_CSV);
pub const BATCHES: Format = pulse_format!("pulse_quality_batches", BATCHES_CSV);

/// Whether a Pulse `status` means success.
pub fn is_completed(status: Option<&str>) -> bool {
    status.is_some_and(|status| status.eq_ignore_ascii_case("COMPLETED"))
}
