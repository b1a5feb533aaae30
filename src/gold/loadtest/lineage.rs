//! What is behind the rows of the load-test tables, beyond a join.

use std::collections::HashSet;

use anyhow::Result;

use crate::lake::Columns;
use crate::silver::loadtest::request_stats::RequestStats;
use crate::silver::loadtest::requests::Request;
use crate::silver::loadtest::summaries::Summary;
use crate::step::Tracer;
use crate::step::pick::{self, Pick, Rows};
use crate::table::{Text, Value, View, decode_rows, view};

view! { struct Listed of Summary { requests_file: Option<Text> } }

/// Traces rows that have a `run_id` to the requests of those runs.
pub fn follow_requests(tracer: &mut dyn Tracer, runs: &Rows) -> Result<()> {
    follow_requests_of(tracer, runs.sharing(&["run_id"])?)
}

/// Traces rows that have `run_ids` to those runs and their requests.
pub fn follow_repeats(tracer: &mut dyn Tracer, rows: &Rows) -> Result<()> {
    let mut run_ids = HashSet::new();
    for batch in &rows.0 {
        for row in 0..batch.num_rows() {
            if let Value::TextList(ids) = pick::cell(batch, "run_ids", row) {
                run_ids.extend(ids);
            }
        }
    }
    let is_repeat = |cell: &Value| matches!(cell, Value::Text(run_id) if run_ids.contains(run_id));
    let repeats = || pick::meeting(&[]).and("run_id", is_repeat);
    tracer.follow(Summary::TABLE, "runs that give the figures", &repeats())?;
    follow_requests_of(tracer, repeats())
}

fn follow_requests_of(tracer: &mut dyn Tracer, runs: Pick) -> Result<()> {
    let mut files = Vec::new();
    for batch in tracer.inputs().tables.batches(Summary::TABLE.name, Columns::Named(&["run_id", "requests_file"])) {
        let batch = batch?;
        for (run, is_followed) in decode_rows::<Listed>(&batch)?.zip((runs.mask)(&batch)?) {
            if is_followed {
                files.extend(run.requests_file);
            }
        }
    }
    let pick = runs.in_files(files);
    tracer.follow(RequestStats::TABLE, "figures recomputed from requests", &pick)?;
    tracer.follow(Request::TABLE, "requests", &pick)
}
