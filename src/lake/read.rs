//! Reading our Parquet files: whole, or one landed file's rows of them.

use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context, Result};
use arrow::array::RecordBatch;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder};
use parquet::file::FOOTER_SIZE;
use parquet::file::metadata::{FooterTail, ParquetMetaDataReader};

use super::record::DataFile;
use super::segment::{FileId, SEGMENTS_KEY, Segment, Span};
use super::store::Store;
use crate::overlap::read_ahead;
use crate::table::{ColumnReader, Text, View};

const BATCH_ROWS: usize = 2048;
/// Files that a reader keeps open, for when their rows interleave in path order.
const OPEN_FILES: usize = 32;

pub(super) type BatchIter = Box<dyn Iterator<Item = Result<RecordBatch>> + Send>;

/// A file's rows from `offset` on, in the given columns or all of them.
pub(super) fn open_batches(store: &dyn Store, key: &str, columns: Option<&[&str]>, offset: u64) -> Result<BatchIter> {
    let failure = format!("cannot read {}", store.locate(key));
    let reader = open_reader(store, key, columns, offset as usize).with_context(|| failure.clone())?;
    Ok(Box::new(read_ahead(reader.map(move |batch| batch.with_context(|| failure.clone())))))
}

fn open_reader(
    store: &dyn Store,
    key: &str,
    columns: Option<&[&str]>,
    offset: usize,
) -> Result<ParquetRecordBatchReader> {
    let mut builder = ParquetRecordBatchReaderBuilder::try_new(store.local_file(key)?)?;
    if let Some(columns) = columns {
        let indices = columns.iter().map(|name| builder.schema().index_of(name)).collect::<Result<Vec<_>, _>>()?;
        let mask = ProjectionMask::roots(builder.parquet_schema(), indices);
        builder = builder.with_projection(mask);
    }
    let mut first_group = 0;
    let mut rows_to_skip = offset;
    for group in builder.metadata().row_groups() {
        let rows = group.num_rows() as usize;
        if rows > rows_to_skip {
            break;
        }
        rows_to_skip -= rows;
        first_group += 1;
    }
    let wanted_groups = (first_group..builder.metadata().num_row_groups()).collect();
    builder = builder.with_row_groups(wanted_groups);
    if rows_to_skip > 0 {
        builder = builder.with_offset(rows_to_skip);
    }
    Ok(builder.with_batch_size(BATCH_ROWS).build()?)
}

/// Which file versions a Parquet file holds, from its footer.
pub(super) fn read_spans(store: &dyn Store, key: &str, file: &DataFile) -> Result<Vec<(FileId, Span)>> {
    let segments = read_segments(store, key, file).with_context(|| format!("cannot read {}", store.locate(key)))?;
    let key = Text::new(key);
    let mut spans = Vec::with_capacity(segments.len());
    let mut offset = 0;
    for (Segment { id, fingerprint }, rows) in segments {
        spans.push((id, Span { key: key.clone(), offset, rows, fingerprint }));
        offset += rows;
    }
    Ok(spans)
}

fn read_segments(store: &dyn Store, key: &str, file: &DataFile) -> Result<Vec<(Segment, u64)>> {
    let footer_at = file.bytes.checked_sub(FOOTER_SIZE as u64).context("it is too short")?;
    let tail = FooterTail::try_from(store.read_range(key, footer_at..file.bytes)?.as_slice())?;
    let metadata_at = footer_at.checked_sub(tail.metadata_length() as u64).context("it is too short")?;
    let metadata = ParquetMetaDataReader::decode_metadata(&store.read_range(key, metadata_at..footer_at)?)?;
    let mut entries = metadata.file_metadata().key_value_metadata().into_iter().flatten();
    let entry = entries.find(|entry| entry.key == SEGMENTS_KEY);
    let json = entry.and_then(|entry| entry.value.as_deref()).context("it does not say which files it holds")?;
    Ok(serde_json::from_str(json)?)
}

/// A place in an open Parquet file.
struct Cursor {
    key: Text,
    columns: Option<&'static [&'static str]>,
    batches: BatchIter,
    /// The unread end of the last batch.
    rest: Option<RecordBatch>,
    /// The number of the next row.
    position: u64,
}

impl Cursor {
    /// Whether reading on to a row costs less than opening the file there.
    fn is_near(&self, row: u64) -> bool {
        (self.position..self.position + 16 * BATCH_ROWS as u64).contains(&row)
    }

    /// The next rows before row `end`.
    fn next_until(&mut self, end: u64) -> Result<Option<RecordBatch>> {
        if self.position >= end {
            return Ok(None);
        }
        let batch = match self.rest.take() {
            Some(rest) => rest,
            None => self.batches.next().with_context(|| format!("{} has too few rows", self.key))??,
        };
        let taken = batch.num_rows().min((end - self.position) as usize);
        if taken < batch.num_rows() {
            self.rest = Some(batch.slice(taken, batch.num_rows() - taken));
        }
        self.position += taken as u64;
        Ok(Some(batch.slice(0, taken)))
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

    /// A span's rows as batches of the given columns, or of all.
    pub fn batches(
        &mut self,
        span: &Span,
        columns: Option<&'static [&'static str]>,
    ) -> Result<impl Iterator<Item = Result<RecordBatch>> + use<'_>> {
        let open = self.cursors.iter().position(|cursor| cursor.key == span.key && cursor.columns == columns);
        let mut cursor = match open.map(|index| self.cursors.remove(index)) {
            Some(cursor) if cursor.is_near(span.offset) => cursor,
            _ => Cursor {
                key: span.key.clone(),
                columns,
                batches: open_batches(&*self.store, &span.key, columns, span.offset)?,
                rest: None,
                position: span.offset,
            },
        };
        while cursor.next_until(span.offset)?.is_some() {}
        // A cursor with no rows in hand has most likely reached the end of its file.
        self.cursors.retain(|open| open.rest.is_some());
        if self.cursors.len() == OPEN_FILES {
            self.cursors.remove(0);
        }
        let cursor = self.cursors.push_mut(cursor);
        let end = span.offset + span.rows;
        Ok(std::iter::from_fn(move || cursor.next_until(end).transpose()))
    }

    /// Hands a span's rows to `each`. A failed read ends them early, and is returned in place of its result.
    pub fn read<V: View, T>(&mut self, span: &Span, each: impl FnOnce(&mut dyn Iterator<Item = V>) -> T) -> Result<T> {
        let batches = self.batches(span, Some(V::COLUMNS))?;
        let mut rows = SpanRows { batches, columns: Vec::new(), unread: 0..0, failure: None, view: PhantomData };
        let result = each(&mut rows);
        match rows.failure {
            Some(error) => Err(error),
            None => Ok(result),
        }
    }
}

/// Batches as rows, which end at the first failure.
struct SpanRows<V, B> {
    batches: B,
    /// Of the batch in hand.
    columns: Vec<ColumnReader>,
    unread: Range<usize>,
    failure: Option<anyhow::Error>,
    view: PhantomData<V>,
}

impl<V: View, B> SpanRows<V, B> {
    fn begin(&mut self, batch: Result<RecordBatch>) -> Result<()> {
        let batch = batch?;
        self.columns = ColumnReader::for_columns(&batch, V::COLUMNS)?;
        self.unread = 0..batch.num_rows();
        Ok(())
    }
}

impl<V: View, B: Iterator<Item = Result<RecordBatch>>> Iterator for SpanRows<V, B> {
    type Item = V;

    fn next(&mut self) -> Option<V> {
        loop {
            if let Some(row) = self.unread.next() {
                return Some(V::read(&mut self.columns, row));
            }
            let batch = self.batches.next()?;
            if let Err(error) = self.begin(batch) {
                self.failure = Some(error);
                return None;
            }
        }
    }
}
