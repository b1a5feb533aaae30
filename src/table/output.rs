//! Where parsers and steps put their rows and their complaints.

use std::fmt;

use anyhow::Result;
use arrow::array::RecordBatch;

use super::builder::ColumnBuilder;
use super::declaration::{Column, Table};
use super::problem::{Problem, ProblemKind, Problems};
use super::row::{Row, View, decode_rows};

/// Small enough that a batch is still in the processor's cache when it is encoded.
const BATCH_ROWS: usize = 2048;
/// Long text ends a batch early. It is measured every few rows, since that visits every column.
const BATCH_TEXT_BYTES: usize = 512 << 10;
const MEASURE_EVERY_ROWS: usize = 32;

/// Neighbouring rows of a batch that come from one file.
#[derive(Clone, Copy)]
pub struct Run {
    /// As given to [`Output::begin_file`].
    pub file: usize,
    pub rows: usize,
}

/// Takes batches of a table's own columns, in which text may be a dictionary.
pub trait Sink {
    fn write(&mut self, table: &'static Table, batch: RecordBatch, runs: &[Run]) -> Result<()>;
}

/// A sink that keeps everything in memory, with text as plain text: for seeds, answers and tests.
#[derive(Default)]
pub struct Batches(pub Vec<(&'static Table, RecordBatch)>);

impl Sink for Batches {
    fn write(&mut self, table: &'static Table, batch: RecordBatch, _: &[Run]) -> Result<()> {
        let mut plain = Vec::new();
        for (column, array) in table.own_columns.iter().zip(batch.columns()) {
            plain.push((column.name, arrow::compute::cast(array, &column.kind.arrow())?, true));
        }
        self.0.push((table, RecordBatch::try_from_iter_with_nullable(plain)?));
        Ok(())
    }
}

impl Batches {
    pub fn rows<V: View>(&self) -> Result<Vec<V>> {
        let mut rows = Vec::new();
        for (_, batch) in self.0.iter().filter(|(table, _)| *table == V::TABLE) {
            rows.extend(decode_rows::<V>(batch)?);
        }
        Ok(rows)
    }
}

struct Pending {
    table: &'static Table,
    columns: Vec<ColumnBuilder>,
    rows: usize,
    runs: Vec<Run>,
}

impl Pending {
    fn new(table: &'static Table) -> Self {
        let columns = table.own_columns.iter().map(|column| ColumnBuilder::new(column.kind, 0, 0)).collect();
        Self { table, columns, rows: 0, runs: Vec::new() }
    }

    fn is_full(&self) -> bool {
        self.rows >= BATCH_ROWS
            || (self.rows.is_multiple_of(MEASURE_EVERY_ROWS)
                && self.columns.iter().map(ColumnBuilder::text_bytes).sum::<usize>() >= BATCH_TEXT_BYTES)
    }

    fn flush(&mut self, sink: &mut dyn Sink) -> Result<()> {
        let (rows, runs) = (std::mem::take(&mut self.rows), std::mem::take(&mut self.runs));
        if rows == 0 {
            return Ok(());
        }
        let finish = |(builder, column): (&mut ColumnBuilder, &Column)| {
            // The next batch will be much like this one.
            let next = ColumnBuilder::new(column.kind, rows, builder.text_bytes() * 9 / 8);
            (column.name, std::mem::replace(builder, next).finish(), true)
        };
        let arrays = self.columns.iter_mut().zip(self.table.own_columns).map(finish);
        sink.write(self.table, RecordBatch::try_from_iter_with_nullable(arrays)?, &runs)
    }
}

/// Streams rows of any table to a sink. A failure of the sink is kept for `finish`, so that a parser cannot take a
/// full disk for a fault of its file.
pub struct Output<'a> {
    sink: &'a mut dyn Sink,
    pending: Vec<Pending>,
    file: usize,
    rows: u64,
    problems: Problems,
    written: Result<()>,
}

impl<'a> Output<'a> {
    pub fn new(sink: &'a mut dyn Sink) -> Self {
        Self { sink, pending: Vec::new(), file: 0, rows: 0, problems: Problems::default(), written: Ok(()) }
    }

    /// The rows and problems that follow are those of a task's file with this index. Small files share batches.
    pub fn begin_file(&mut self, index: usize) -> Result<()> {
        (self.file, self.rows, self.problems) = (index, 0, Problems::default());
        std::mem::replace(&mut self.written, Ok(()))
    }

    pub fn problems(&self) -> &Problems {
        &self.problems
    }

    pub fn push<R: Row>(&mut self, row: &R) {
        self.push_cells(R::TABLE, |columns| row.write(columns));
    }

    /// Adds a row without building its struct: `write` appends one value to each column.
    #[inline]
    pub fn push_cells(&mut self, table: &'static Table, write: impl FnOnce(&mut [ColumnBuilder])) {
        let index = self.index_of(table);
        write(&mut self.pending[index].columns);
        self.end_row(index);
    }

    #[inline]
    fn index_of(&mut self, table: &'static Table) -> usize {
        if let Some(index) = self.pending.iter().position(|pending| pending.table == table) {
            return index;
        }
        self.pending.push(Pending::new(table));
        self.pending.len() - 1
    }

    #[inline]
    fn end_row(&mut self, index: usize) {
        let pending = &mut self.pending[index];
        pending.rows += 1;
        self.rows += 1;
        match pending.runs.last_mut() {
            Some(run) if run.file == self.file => run.rows += 1,
            _ => pending.runs.push(Run { file: self.file, rows: 1 }),
        }
        if pending.is_full() {
            let flushed = pending.flush(self.sink);
            if self.written.is_ok() {
                self.written = flushed;
            }
        }
    }

    /// How many rows were pushed, to all tables together.
    pub fn rows(&self) -> u64 {
        self.rows
    }

    /// A record of the file being parsed could not be read.
    pub fn bad_record(&mut self, line: u64, cause: impl fmt::Display) {
        self.problem("", Some(line), cause);
    }

    /// Part of an input was not used. It is shown in the report and fails `--strict`.
    pub fn problem(&mut self, file: &str, line: Option<u64>, cause: impl fmt::Display) {
        self.problems.add(Problem {
            file: file.into(),
            line,
            cause: format!("{cause:#}"),
            kind: ProblemKind::Unusable,
        });
    }

    /// An input was used on an assumption. It is shown in the report.
    pub fn warning(&mut self, file: &str, line: Option<u64>, cause: impl fmt::Display) {
        self.problems.add(Problem {
            file: file.into(),
            line,
            cause: format!("{cause:#}"),
            kind: ProblemKind::Assumption,
        });
    }

    pub fn finish(mut self) -> Result<Problems> {
        self.written?;
        for pending in &mut self.pending {
            pending.flush(self.sink)?;
        }
        Ok(self.problems)
    }
}
