//! The scrapes behind a gold row. They are paired again by the code that built the tables.

use anyhow::Result;
use arrow::array::RecordBatch;

use super::placed::PlacedScrape;
use super::scrapes::Scrapes;
use crate::lake::FileId;
use crate::step::Inputs;
use crate::step::pick::{Rows, cell, file_of};
use crate::table::{Batches, Output, Text, Value};

/// Which scrapes a row rests on, beside its own.
#[derive(Clone, Copy)]
pub enum Reach {
    Own,
    Previous,
    Series,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct ScrapeId {
    pub file: FileId,
    pub index: i64,
}

impl ScrapeId {
    fn of(placed: &PlacedScrape) -> Self {
        Self { file: placed.file.clone(), index: placed.scrape.scrape_index }
    }
}

/// A row of any table of scrapes or snapshots.
pub struct TracedRow<'a> {
    pub own: ScrapeId,
    /// Its own among them.
    pub reached: Vec<ScrapeId>,
    pub line: i64,
    batch: &'a RecordBatch,
    row: usize,
}

impl TracedRow<'_> {
    /// `None` also if its table has no such column.
    pub fn text(&self, column: &str) -> Option<Text> {
        match cell(self.batch, column, self.row) {
            Value::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn number(&self, column: &str) -> Option<i64> {
        match cell(self.batch, column, self.row) {
            Value::Int(number) => Some(number),
            _ => None,
        }
    }
}

pub fn traced_rows<'a>(inputs: &Inputs, dataset: &str, rows: &'a Rows, reach: Reach) -> Result<Vec<TracedRow<'a>>> {
    let scrapes = Scrapes::of(dataset, inputs, &mut Output::new(&mut Batches::default()))?;
    let mut traced = Vec::new();
    for batch in &rows.0 {
        traced.extend((0..batch.num_rows()).filter_map(|row| traced_row(&scrapes, batch, row, reach)));
    }
    Ok(traced)
}

fn traced_row<'a>(scrapes: &Scrapes, batch: &'a RecordBatch, row: usize, reach: Reach) -> Option<TracedRow<'a>> {
    let (path, sha256) = file_of(batch, row)?;
    let Value::Int(line) = cell(batch, "source_line", row) else { return None };
    let in_file = scrapes.in_file(&FileId { path, sha256 });
    let index = match cell(batch, "scrape_index", row) {
        Value::Int(index) => usize::try_from(index).ok()?,
        _ => in_file.partition_point(|placed| placed.scrape.source_line <= line).checked_sub(1)?,
    };
    let own = in_file.get(index)?;
    let reached = match reach {
        Reach::Own => vec![ScrapeId::of(own)],
        Reach::Previous => scrapes.before(own).into_iter().chain([own]).map(ScrapeId::of).collect(),
        Reach::Series => scrapes.series_of(own).map(ScrapeId::of).collect(),
    };
    Some(TracedRow { own: ScrapeId::of(own), reached, line, batch, row })
}
