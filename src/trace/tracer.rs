//! Gathers a trace: each row that is taken adds its file, its line and its seed rows.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use arrow::array::{BooleanArray, RecordBatch};
use arrow::compute::filter_record_batch;

use super::rows::{Pick, Rows, cell, cells};
use super::seeds::Seeds;
use super::{FileLines, Listing, Trace, lineage};
use crate::condition::Condition;
use crate::lake::FileId;
use crate::step::Inputs;
use crate::table::{Refresh, Table, Value};

pub struct Tracer<'a> {
    pub inputs: &'a Inputs,
    conditions: &'a [Condition],
    limit: usize,
    listings: Vec<Listing>,
    lines: BTreeMap<FileId, BTreeSet<i64>>,
    seeds: Seeds,
    pub notes: Vec<String>,
}

impl<'a> Tracer<'a> {
    pub fn new(inputs: &'a Inputs, conditions: &'a [Condition], limit: usize) -> Result<Self> {
        let seeds = Seeds::load(inputs)?;
        Ok(Self { inputs, conditions, limit, listings: Vec::new(), lines: BTreeMap::new(), seeds, notes: Vec::new() })
    }

    /// Whether the row was picked by a figure whose column's name starts in one of these ways. A row's figures can
    /// rest on different rows, and then only that figure's are wanted.
    pub fn is_about(&self, prefixes: &[&str]) -> bool {
        self.conditions.iter().any(|condition| prefixes.iter().any(|prefix| condition.column.starts_with(prefix)))
    }

    /// Lists some rows of a table, and then whatever is behind them.
    pub fn follow(&mut self, table: &'static Table, role: &'static str, pick: &Pick) -> Result<()> {
        let lineage = lineage::of(table);
        let mut listing = Listing { table, role, n_rows: 0, rows: Vec::new() };
        let mut followed = Rows::default();
        scan(self.inputs, table, pick, &mut |batch| {
            let room = self.limit - listing.rows.len();
            listing.rows.extend((0..batch.num_rows().min(room)).map(|row| cells(table, &batch, row)));
            listing.n_rows += batch.num_rows();
            match lineage {
                Some(_) => followed.0.push(batch),
                None => self.note_origins(table, &batch),
            }
        })?;
        if listing.n_rows == 0 {
            return Ok(());
        }
        self.listings.push(listing);
        lineage.map_or(Ok(()), |behind| behind(self, &followed))
    }

    fn note_origins(&mut self, table: &Table, batch: &RecordBatch) {
        for row in 0..batch.num_rows() {
            if let [Value::Text(path), Value::Text(sha256)] =
                ["source_file", "source_sha256"].map(|name| cell(batch, name, row))
            {
                let file = FileId { path, sha256 };
                self.seeds.note(table, batch, row, &file);
                let lines = self.lines.entry(file).or_default();
                if let Value::Int(line) = cell(batch, "source_line", row) {
                    lines.insert(line);
                }
            }
        }
    }

    pub fn finish(self) -> Result<Trace> {
        let seeds = self.seeds.used(self.inputs, self.lines.keys())?;
        let n_files = self.lines.len();
        let files = self.lines.into_iter().take(self.limit).map(|(file, lines)| FileLines {
            source_file: file.path,
            sha256: file.sha256,
            n_lines: lines.len(),
            lines: lines.into_iter().take(self.limit).collect(),
        });
        Ok(Trace { tables: self.listings, seeds, n_files, files: files.collect(), notes: self.notes })
    }
}

/// Streams the picked rows. Of a per-file table those are of the files that count.
fn scan(inputs: &Inputs, table: &'static Table, pick: &Pick, each: &mut dyn FnMut(RecordBatch)) -> Result<()> {
    let mut take = |batch: Result<RecordBatch>| {
        let batch = batch?;
        let mask = BooleanArray::from((pick.mask)(&batch)?);
        if mask.true_count() > 0 {
            each(filter_record_batch(&batch, &mask)?);
        }
        anyhow::Ok(())
    };
    if table.refresh == Refresh::Whole {
        return inputs.tables.batches(table.name, None).try_for_each(take);
    }
    let mut reader = inputs.tables.span_reader();
    for (file, span) in inputs.tables.spans(table)? {
        let is_wanted = pick.files.as_ref().is_none_or(|paths| paths.contains(&file.path));
        if span.rows > 0 && is_wanted && inputs.files.contains_key(file) {
            reader.batches(span, None)?.try_for_each(&mut take)?;
        }
    }
    Ok(())
}
