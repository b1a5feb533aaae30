//! What a seed is, and the only way to its rows, which leads through the redactor.

use std::collections::BTreeMap;
use std::io::{ErrorKind, Read};
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use arrow::array::{AsArray, RecordBatch, StringArray};
use itertools::Itertools;

use crate::formats::csv::Layout;
use crate::formats::decode::{Bom, decoded};
use crate::redact::Redactor;
use crate::table::{Batches, Output, Row, Table};
use crate::text::FIXED_SPACES;

/// The column in which every seed table gives the row's line. It is left out of the inputs' digest.
pub const LINE_COLUMN: &str = "seed_line";
const EXTRA_COLUMN: &str = "extra_json";

pub struct Seed {
    /// Its name in `seeds/`.
    pub file: &'static str,
    pub table: &'static Table,
    pub(super) parse: fn(text: &SeedText, output: &mut Output) -> Result<()>,
}

impl Seed {
    /// From the project folder.
    pub fn path(&self) -> String {
        format!("seeds/{}", self.file)
    }

    /// Pushes the good rows and reports the others. A seed that is absent has none.
    pub fn read(&self, seeds_dir: &Path, redactor: &Redactor, output: &mut Output) -> Result<()> {
        let file = match std::fs::File::open(seeds_dir.join(self.file)) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
            opened => opened?,
        };
        let mut bytes = Vec::new();
        decoded(file, Bom::Strip)?.read_to_end(&mut bytes)?;
        let text = String::from_utf8_lossy(&bytes).replace("\r\n", "\n").replace('\r', "\n");
        let text = redactor.text(&text.replace(FIXED_SPACES, " "));
        (self.parse)(&SeedText { text, redactor }, output)
    }
}

/// A seed file that has passed the redactor, so that a message may quote it.
pub(super) struct SeedText<'a> {
    text: String,
    pub redactor: &'a Redactor,
}

impl SeedText<'_> {
    /// The good rows, for a further check. The others are reported.
    pub fn rows<R: Row>(&self, layout: &Layout, output: &mut Output) -> Result<Vec<R>> {
        let mut batches = Batches::default();
        let mut unchecked = Output::new(&mut batches);
        if let Err(cause) = layout.read(&mut self.text.as_bytes(), &mut unchecked) {
            unchecked.problem("", None, cause);
        }
        for problem in unchecked.finish()?.listed {
            if problem.fails_strict() {
                output.problem("", problem.line, problem.cause);
            } else {
                output.warning("", problem.line, problem.cause);
            }
        }
        for (_, batch) in &mut batches.0 {
            self.redact_extra_columns(batch)?;
        }
        batches.rows()
    }

    /// The CSV reader finds headers that the redactor cannot be sure of, so each cell is judged again by its heading.
    fn redact_extra_columns(&self, batch: &mut RecordBatch) -> Result<()> {
        let Ok(index) = batch.schema().index_of(EXTRA_COLUMN) else { return Ok(()) };
        let mut objects = Vec::new();
        for json in batch.column(index).as_string::<i32>() {
            objects.push(json.map(|json| self.redact_object(json)).transpose()?);
        }
        let mut columns = batch.columns().to_vec();
        columns[index] = Arc::new(StringArray::from(objects));
        *batch = RecordBatch::try_new(batch.schema(), columns)?;
        Ok(())
    }

    fn redact_object(&self, json: &str) -> Result<String> {
        let cells: BTreeMap<String, String> = serde_json::from_str(json)?;
        let cells: BTreeMap<_, _> = cells.iter().map(|(heading, cell)| self.redactor.pair(heading, cell)).collect();
        Ok(serde_json::to_string(&cells)?)
    }
}

/// A seed needs its `required` columns, with a value in each. It may leave out any other.
pub(super) fn layout(table: &'static Table, required: &'static [&'static str]) -> Layout {
    Layout { name: "this seed", table, required, filled: required, aliases: &[], is_typed_by_hand: true }
}

/// A row of a seed that has at most one row about each subject.
pub(super) trait Fact: Row + PartialEq {
    /// The columns that every row must fill.
    const REQUIRED: &'static [&'static str];

    /// In words, for a message.
    fn subject(&self) -> String;

    fn line_mut(&mut self) -> &mut i64;
}

/// Pushes one row per subject. Rows that contradict each other are all left out, since either may be the wrong one.
pub(super) fn parse_facts<F: Fact>(text: &SeedText, output: &mut Output) -> Result<()> {
    let mut by_subject = BTreeMap::<String, Vec<F>>::new();
    for row in text.rows::<F>(&layout(F::TABLE, F::REQUIRED), output)? {
        by_subject.entry(row.subject()).or_default().push(row);
    }
    for (subject, mut rows) in by_subject {
        // Without their lines, rows that say the same are equal.
        let lines = rows.iter_mut().map(|row| std::mem::take(row.line_mut())).collect_vec();
        let agree = rows.iter().all_equal();
        let outcome = if agree { "remove one" } else { "they differ, so neither is applied" };
        for &line in &lines[1..] {
            output.bad_record(line as u64, format!("{subject} already has a row, on line {}: {outcome}", lines[0]));
        }
        if agree {
            *rows[0].line_mut() = lines[0];
            output.push(&rows[0]);
        }
    }
    Ok(())
}
