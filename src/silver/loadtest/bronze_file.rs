//! Shows a harness's mapping the bronze rows of one file.

use anyhow::Result;

use crate::formats::loadtest::harness::{Batches, BronzeFile};
use crate::lake::{Columns, FileId, Snapshot, Span, SpanReader};
use crate::step::FileInputs;
use crate::table::Table;

/// One file among all that a whole step sees.
pub struct FileInSnapshot<'a> {
    pub id: &'a FileId,
    pub tables: &'a Snapshot,
    pub reader: &'a mut SpanReader,
}

impl BronzeFile for FileInSnapshot<'_> {
    fn path(&self) -> &str {
        &self.id.path
    }

    fn batches(&mut self, table: &'static Table, columns: &'static [&'static str]) -> Result<Batches<'_>> {
        batches(self.reader, self.tables.spans(table)?.get(self.id), columns)
    }
}

impl BronzeFile for FileInputs<'_> {
    fn path(&self) -> &str {
        &self.planned.id.path
    }

    fn batches(&mut self, table: &'static Table, columns: &'static [&'static str]) -> Result<Batches<'_>> {
        batches(self.reader, self.spans.get(table.name), columns)
    }
}

fn batches<'a>(
    reader: &'a mut SpanReader,
    span: Option<&Span>,
    columns: &'static [&'static str],
) -> Result<Batches<'a>> {
    match span {
        Some(span) if span.rows > 0 => Ok(Box::new(reader.batches(span, Columns::OfView(columns))?)),
        _ => Ok(Box::new(std::iter::empty())),
    }
}
