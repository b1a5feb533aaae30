//! Opening our Parquet files: their rows, and their footers.

use std::sync::Arc;

use anyhow::{Context, Result};
use arrow::array::RecordBatch;
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder,
};
use parquet::basic::Encoding;
use parquet::file::FOOTER_SIZE;
use parquet::file::metadata::{ColumnChunkMetaData, FooterTail, ParquetMetaData, ParquetMetaDataReader};

use super::record::DataFile;
use super::segment::{FileId, ListedSegment, SEGMENTS_KEY, Span};
use super::store::Store;
use crate::overlap::read_ahead;
use crate::table::Text;

pub(super) const BATCH_ROWS: usize = 2048;

pub(super) type BatchIter = Box<dyn Iterator<Item = Result<RecordBatch>> + Send>;

/// Which columns to read.
#[derive(Clone, Copy, PartialEq)]
pub enum Columns<'a> {
    All,
    Named(&'a [&'a str]),
    /// For a `ColumnReader`. Text that is stored as a dictionary stays one, which saves a copy of it for each row.
    OfView(&'a [&'a str]),
}

/// A file's rows from `offset` on.
pub(super) fn open_batches(store: &dyn Store, key: &str, columns: Columns, offset: u64) -> Result<BatchIter> {
    let failure = format!("cannot read {}", store.locate(key));
    let reader = open_reader(store, key, columns, offset as usize).with_context(|| failure.clone())?;
    Ok(Box::new(read_ahead(reader.map(move |batch| batch.with_context(|| failure.clone())))))
}

fn open_reader(store: &dyn Store, key: &str, columns: Columns, offset: usize) -> Result<ParquetRecordBatchReader> {
    let file = store.local_file(key)?;
    let mut metadata = ArrowReaderMetadata::load(&file, ArrowReaderOptions::new())?;
    if let Columns::OfView(_) = columns {
        let options = ArrowReaderOptions::new().with_schema(with_dictionaries(&metadata));
        metadata = ArrowReaderMetadata::try_new(metadata.metadata().clone(), options)?;
    }
    let mut builder = ParquetRecordBatchReaderBuilder::new_with_metadata(file, metadata);
    if let Columns::Named(names) | Columns::OfView(names) = columns {
        let indices = names.iter().map(|name| builder.schema().index_of(name)).collect::<Result<Vec<_>, _>>()?;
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

/// The file's schema, with a dictionary for each text column whose every page refers to one.
fn with_dictionaries(file: &ArrowReaderMetadata) -> SchemaRef {
    let only_refers = |chunk: &ColumnChunkMetaData| {
        chunk.page_encoding_stats_mask().is_some_and(|pages| pages.is_only(Encoding::RLE_DICTIONARY))
    };
    let groups = file.metadata().row_groups();
    // Each of our column types is one Parquet column.
    let fields = file.schema().fields().iter().enumerate().map(|(at, field)| {
        let field = Field::clone(field);
        if *field.data_type() == DataType::Utf8 && groups.iter().all(|group| only_refers(group.column(at))) {
            return field.with_data_type(DataType::Dictionary(DataType::Int32.into(), DataType::Utf8.into()));
        }
        field
    });
    Arc::new(Schema::new(fields.collect::<Vec<_>>()))
}

/// Which file versions a Parquet file holds, from its footer.
pub(super) fn read_spans(store: &dyn Store, key: &str, file: &DataFile) -> Result<Vec<(FileId, Span)>> {
    let segments = read_segments(store, key, file).with_context(|| format!("cannot read {}", store.locate(key)))?;
    let key = Text::new(key);
    let mut spans = Vec::with_capacity(segments.len());
    let mut offset = 0;
    for (ListedSegment { path, sha256, fingerprint }, rows) in segments {
        spans.push((FileId { path, sha256 }, Span { key: key.clone(), offset, rows, fingerprint }));
        offset += rows;
    }
    Ok(spans)
}

pub(super) fn read_footer(store: &dyn Store, key: &str, file: &DataFile) -> Result<ParquetMetaData> {
    let footer_at = file.bytes.checked_sub(FOOTER_SIZE as u64).context("it is too short")?;
    let tail = FooterTail::try_from(store.read_range(key, footer_at..file.bytes)?.as_slice())?;
    let metadata_at = footer_at.checked_sub(tail.metadata_length() as u64).context("it is too short")?;
    Ok(ParquetMetaDataReader::decode_metadata(&store.read_range(key, metadata_at..footer_at)?)?)
}

fn read_segments(store: &dyn Store, key: &str, file: &DataFile) -> Result<Vec<(ListedSegment, u64)>> {
    let metadata = read_footer(store, key, file)?;
    let mut entries = metadata.file_metadata().key_value_metadata().into_iter().flatten();
    let entry = entries.find(|entry| entry.key == SEGMENTS_KEY);
    let json = entry.and_then(|entry| entry.value.as_deref()).context("it does not say which files it holds")?;
    Ok(serde_json::from_str(json)?)
}
