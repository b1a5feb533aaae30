//! Reading one landed file's rows after another's.

use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context, Result};
use arrow::array::RecordBatch;
use arrow::datatypes::Schema;

use super::read::{BATCH_ROWS, BatchIter, Columns, open_batches};
use super::segment::Span;
use super::store::Store;
use crate::table::{ColumnReader, Text, View};

/// Files that a reader keeps open, for when their rows interleave in path order.
const OPEN_FILES: usize = 32;

/// A place in an open Parquet file.
struct Cursor {
    key: Text,
    columns: Columns<'static>,
    batches: BatchIter,
    in_hand: RecordBatch,
    /// Of the batch in hand, once it is read as rows. A batch may hold thousands of small files.
    readers: Vec<ColumnReader>,
    /// The rest of the batch in hand.
    unread: Range<usize>,
    /// The number of the next row.
    position: u64,
}

impl Cursor {
    fn open(store: &dyn Store, span: &Span, columns: Columns<'static>) -> Result<Self> {
        Ok(Self {
            key: span.key.clone(),
            columns,
            batches: open_batches(store, &span.key, columns, span.offset)?,
            in_hand: RecordBatch::new_empty(Arc::new(Schema::empty())),
            readers: Vec::new(),
            unread: 0..0,
            position: span.offset,
        })
    }

    /// Whether reading on to a row costs less than opening the file there.
    fn is_near(&self, row: u64) -> bool {
        (self.position..self.position + 16 * BATCH_ROWS as u64).contains(&row)
    }

    /// Where the batch in hand has the next rows before row `end`.
    fn next_until(&mut self, end: u64) -> Result<Option<Range<usize>>> {
        if self.position >= end {
            return Ok(None);
        }
        if self.unread.is_empty() {
            self.in_hand = self.batches.next().with_context(|| format!("{} has too few rows", self.key))??;
            self.readers.clear();
            self.unread = 0..self.in_hand.num_rows();
        }
        let taken = self.unread.len().min((end - self.position) as usize);
        self.position += taken as u64;
        self.unread.start += taken;
        Ok(Some(self.unread.start - taken..self.unread.start))
    }
}

/// Reads spans, and keeps its place in each file: spans that follow each other are decoded once.
pub struct SpanReader {
    store: Arc<dyn Store>,
    /// The most recently used is last.
    cursors: Vec<Cursor>,
}

impl SpanReader {
    pub fn new(store: Arc<dyn Store>) -> Self {
        Self { store, cursors: Vec::new() }
    }

    pub fn batches(
        &mut self,
        span: &Span,
        columns: Columns<'static>,
    ) -> Result<impl Iterator<Item = Result<RecordBatch>> + use<'_>> {
        let (cursor, end) = (self.cursor_at(span, columns)?, span.offset + span.rows);
        Ok(std::iter::from_fn(move || {
            let rows = cursor.next_until(end).transpose()?;
            Some(rows.map(|rows| cursor.in_hand.slice(rows.start, rows.len())))
        }))
    }

    /// Hands a span's rows to `each`. A failed read ends them early, and is returned in place of its result.
    pub fn read<V: View, T>(&mut self, span: &Span, each: impl FnOnce(&mut dyn Iterator<Item = V>) -> T) -> Result<T> {
        let (cursor, end) = (self.cursor_at(span, Columns::OfView(V::COLUMNS))?, span.offset + span.rows);
        let mut rows = SpanRows { cursor, end, unread: 0..0, failure: None, view: PhantomData };
        let result = each(&mut rows);
        match rows.failure {
            Some(error) => Err(error),
            None => Ok(result),
        }
    }

    fn cursor_at(&mut self, span: &Span, columns: Columns<'static>) -> Result<&mut Cursor> {
        let open = self.cursors.iter().rposition(|cursor| cursor.key == span.key && cursor.columns == columns);
        let mut cursor = match open.map(|index| self.cursors.remove(index)) {
            Some(cursor) if cursor.is_near(span.offset) => cursor,
            _ => Cursor::open(&*self.store, span, columns)?,
        };
        while cursor.next_until(span.offset)?.is_some() {}
        // A cursor with no rows in hand has most likely reached the end of its file.
        self.cursors.retain(|open| !open.unread.is_empty());
        if self.cursors.len() == OPEN_FILES {
            self.cursors.remove(0);
        }
        Ok(self.cursors.push_mut(cursor))
    }
}

/// A cursor's rows before `end`, or up to the first failure.
struct SpanRows<'a, V> {
    cursor: &'a mut Cursor,
    end: u64,
    /// Of the batch in hand.
    unread: Range<usize>,
    failure: Option<anyhow::Error>,
    view: PhantomData<V>,
}

impl<V: View> SpanRows<'_, V> {
    fn next_rows(&mut self) -> Result<Option<Range<usize>>> {
        let rows = self.cursor.next_until(self.end)?;
        if rows.is_some() && self.cursor.readers.is_empty() {
            self.cursor.readers = ColumnReader::for_columns(&self.cursor.in_hand, V::COLUMNS)?;
        }
        Ok(rows)
    }
}

impl<V: View> Iterator for SpanRows<'_, V> {
    type Item = V;

    fn next(&mut self) -> Option<V> {
        loop {
            if let Some(row) = self.unread.next() {
                return Some(V::read(&mut self.cursor.readers, row));
            }
            match self.next_rows() {
                Ok(rows) => self.unread = rows?,
                Err(error) => {
                    self.failure = Some(error);
                    return None;
                }
            }
        }
    }
}
