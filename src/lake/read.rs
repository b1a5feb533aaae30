//! Reading our Parquet files: whole, or one landed file's rows of them.

use std::sync::Arc;

use anyhow::{Context, Result};
use arrow::array::RecordBatch;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::file::FOOTER_SIZE;
use parquet::file::metadata::{FooterTail, ParquetMetaDataReader};
use serde::{Deserialize, Serialize};

use super::record::DataFile;
use super::store::Store;
use super::write::{SEGMENTS_KEY, Segment};
use crate::overlap::read_ahead;
use crate::table::{ColumnReader, Text, View};

const BATCH_ROWS: usize = 2048;
/// Files that a reader keeps open, for when their rows interleave in path order.
const OPEN_FILES: usize = 32;

/// One version of one landed file.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct FileId {
    pub path: Text,
    pub sha256: Text,
}

/// Where a per-file table holds one file version's rows: always together, in one Parquet file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Span {
    pub key: Text,
    pub offset: u64,
    pub rows: u64,
    /// Of the logic and context that made the rows.
    pub fingerprint: Text,
}

pub(super) type BatchIter = Box<dyn Iterator<Item = Result<RecordBatch>> + Send>;

/// A file's rows from `offset` on, in the given columns or all of them.
pub(super) fn open_batches(store: &dyn Store, key: &str, columns: Option<&[&str]>, offset: u64) -> Result<BatchIter> {
    let failure = format!("cannot read {}", store.locate(key));
    let open = || {
        let mut builder = ParquetRecordBatchReaderBuilder::try_new(store.local_file(key)?)?;
        if let Some(columns) = columns {
            let indices = columns.iter().map(|name| builder.schema().index_of(name)).collect::<Result<Vec<_>, _>>()?;
            let mask = ProjectionMask::roots(builder.parquet_schema(), indices);
            builder = builder.with_projection(mask);
        }
        let (mut first_group, mut skipped) = (0, offset as usize);
        let groups = builder.metadata().clone();
        while let Some(group) =
            groups.row_groups().get(first_group).filter(|group| group.num_rows() as usize <= skipped)
        {
            skipped -= group.num_rows() as usize;
            first_group += 1;
        }
        builder = builder.with_row_groups((first_group..groups.num_row_groups()).collect());
        if skipped > 0 {
            builder = builder.with_offset(skipped);
        }
        anyhow::Ok(builder.with_batch_size(BATCH_ROWS).build()?)
    };
    let reader = open().with_context(|| failure.clone())?;
    Ok(Box::new(read_ahead(reader.map(move |batch| batch.with_context(|| failure.clone())))))
}

/// Which file versions a Parquet file holds, from its footer.
pub(super) fn read_spans(store: &dyn Store, key: &str, file: &DataFile) -> Result<Vec<(FileId, Span)>> {
    let read = || {
        let footer_at = file.bytes.checked_sub(FOOTER_SIZE as u64).context("it is too short")?;
        let tail = FooterTail::try_from(store.read_range(key, footer_at..file.bytes)?.as_slice())?;
        let metadata_at = footer_at.checked_sub(tail.metadata_length() as u64).context("it is too short")?;
        let metadata = ParquetMetaDataReader::decode_metadata(&store.read_range(key, metadata_at..footer_at)?)?;
        let pair = metadata
            .file_metadata()
            .key_value_metadata()
            .and_then(|all| all.iter().find(|pair| pair.key == SEGMENTS_KEY));
        let json = pair.and_then(|pair| pair.value.as_deref()).context("it does not say which files it holds")?;
        anyhow::Ok(serde_json::from_str::<Vec<(Segment, u64)>>(json)?)
    };
    let segments = read().with_context(|| format!("cannot read {}", store.locate(key)))?;
    let (key, mut end) = (Text::new(key), 0);
    let spans = segments.into_iter().map(|(Segment { id, fingerprint }, rows)| {
        end += rows;
        (id, Span { key: key.clone(), offset: end - rows, rows, fingerprint })
    });
    Ok(spans.collect())
}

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
        self.rest = (taken < batch.num_rows()).then(|| batch.slice(taken, batch.num_rows() - taken));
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
        let is_near =
            |cursor: &Cursor| (cursor.position..cursor.position + 16 * BATCH_ROWS as u64).contains(&span.offset);
        let mut cursor = match open.map(|index| self.cursors.remove(index)).filter(is_near) {
            Some(cursor) => cursor,
            None => Cursor {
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
        let (cursor, end) = (self.cursors.push_mut(cursor), span.offset + span.rows);
        Ok(std::iter::from_fn(move || cursor.next_until(end).transpose()))
    }

    /// Hands a span's rows to `each`. A failed read ends them early, and is returned in place of its result.
    pub fn read<V: View, T>(&mut self, span: &Span, each: impl FnOnce(&mut dyn Iterator<Item = V>) -> T) -> Result<T> {
        let mut batches = self.batches(span, Some(V::COLUMNS))?;
        let (mut columns, mut rows, mut failure) = (Vec::new(), 0..0, Ok(()));
        let result = each(&mut std::iter::from_fn(|| {
            loop {
                if let Some(row) = rows.next() {
                    return Some(V::read(&mut columns, row));
                }
                let readers =
                    |batch: RecordBatch| Ok((ColumnReader::for_columns(&batch, V::COLUMNS)?, 0..batch.num_rows()));
                match batches.next()?.and_then(readers) {
                    Ok(next) => (columns, rows) = next,
                    Err(error) => {
                        failure = Err(error);
                        return None;
                    }
                }
            }
        }));
        failure.map(|()| result)
    }
}
