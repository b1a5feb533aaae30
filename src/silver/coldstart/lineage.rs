//! The seed rows that were applied to a request.

use std::collections::BTreeSet;

use anyhow::Result;

use super::boots::Boot;
use super::corrections::Correction;
use super::requests::Request;
use crate::seeds::coldstart::{GPU_LABELS, OVERRIDES, RUN_NOTES, SERIES};
use crate::seeds::{LINE_COLUMN, Seed};
use crate::step::pick::Rows;
use crate::step::{Lineage, Tracer};
use crate::table::{Value, View};

pub const LINEAGE: &[Lineage] = &[Lineage::Code(Request::TABLE, seed_rows), Lineage::Code(Boot::TABLE, seed_rows)];

fn seed_rows(tracer: &mut dyn Tracer, rows: &Rows) -> Result<()> {
    tracer.follow(SERIES.table, "series", &rows.joined(&["series_label"], SERIES.table.key)?)?;
    tracer.follow(GPU_LABELS.table, "GPU labels", &rows.joined(&["gpu_label"], GPU_LABELS.table.key)?)?;
    corrections(tracer, rows, &OVERRIDES, &["endpoint_id", "request_ts_utc"])?;
    corrections(tracer, rows, &RUN_NOTES, &["series_label", "run_index"])
}

/// A correction's key may fit requests of several files, but it was applied to one.
fn corrections(tracer: &mut dyn Tracer, rows: &Rows, seed: &Seed, columns: &[&str]) -> Result<()> {
    let files = rows.files();
    let mut applied = BTreeSet::new();
    for correction in tracer.inputs().rows::<Correction>()? {
        let is_in_files = files.contains(&(correction.source_file, correction.source_sha256));
        if is_in_files && correction.seed_file == seed.path() {
            applied.insert(correction.seed_line);
        }
    }
    let is_applied = move |line: &Value| matches!(line, Value::Int(line) if applied.contains(line));
    tracer.follow(seed.table, "corrections", &rows.joined(columns, seed.table.key)?.and(LINE_COLUMN, is_applied))
}
