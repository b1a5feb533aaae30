//! Arrow batches to the bytes of a Parquet file. Encoding costs more than parsing, so a second thread shares it.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::thread::JoinHandle;

use anyhow::Result;
use arrow::array::{Array, RecordBatch};
use arrow::datatypes::SchemaRef;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::{
    ArrowColumnChunk, ArrowColumnWriter, ArrowRowGroupWriterFactory, ArrowWriterOptions, compute_leaves,
};
use parquet::basic::{Compression, ZstdLevel};
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;
use tempfile::NamedTempFile;
use xxhash_rust::xxh3::Xxh3;

use crate::overlap::has_second_core;

/// Before compression. It bounds what a writer holds.
const ROW_GROUP_BYTES: usize = 16 << 20;
/// Small, so that a column of unique values soon stops paying for a dictionary.
const DICTIONARY_BYTES: usize = 64 << 10;

/// A file, with the count and digest of what was written to it.
pub struct Written {
    pub file: NamedTempFile,
    pub hasher: Xxh3,
    pub bytes: u64,
}

impl Write for Written {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.file.write(bytes)?;
        self.hasher.update(&bytes[..written]);
        self.bytes += written as u64;
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

enum RowGroup {
    Encoded(Vec<ArrowColumnChunk>),
    Encoding(JoinHandle<Result<Vec<ArrowColumnChunk>>>),
}

impl RowGroup {
    fn is_ready(&self) -> bool {
        !matches!(self, Self::Encoding(thread) if !thread.is_finished())
    }
}

/// The same batches give the same bytes, whichever thread encodes them.
pub struct Encoder {
    file: SerializedFileWriter<Written>,
    factory: ArrowRowGroupWriterFactory,
    batches: Vec<RecordBatch>,
    batch_bytes: usize,
    /// In order, and not yet in the file.
    row_groups: VecDeque<RowGroup>,
}

impl Encoder {
    pub fn new(file: NamedTempFile, schema: SchemaRef) -> Result<Self> {
        let properties = WriterProperties::builder()
            .set_compression(Compression::ZSTD(ZstdLevel::try_new(1)?))
            .set_statistics_enabled(EnabledStatistics::None)
            .set_dictionary_page_size_limit(DICTIONARY_BYTES)
            .build();
        let options = ArrowWriterOptions::new().with_properties(properties);
        let writer =
            ArrowWriter::try_new_with_options(Written { file, hasher: Xxh3::new(), bytes: 0 }, schema, options)?;
        let (file, factory) = writer.into_serialized_writer()?;
        Ok(Self { file, factory, batches: Vec::new(), batch_bytes: 0, row_groups: VecDeque::new() })
    }

    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        for column in batch.columns() {
            self.batch_bytes += column.to_data().get_slice_memory_size()?;
        }
        self.batches.push(batch.clone());
        if self.batch_bytes >= ROW_GROUP_BYTES {
            let is_helper_free = has_second_core() && self.row_groups.iter().all(RowGroup::is_ready);
            self.end_row_group(is_helper_free)?;
            while self.row_groups.front().is_some_and(|first| first.is_ready() || self.row_groups.len() > 2) {
                self.write_first_row_group()?;
            }
        }
        Ok(())
    }

    pub fn finish(mut self, footer: Option<KeyValue>) -> Result<Written> {
        if !self.batches.is_empty() {
            self.end_row_group(false)?;
        }
        while !self.row_groups.is_empty() {
            self.write_first_row_group()?;
        }
        footer.into_iter().for_each(|entry| self.file.append_key_value_metadata(entry));
        Ok(self.file.into_inner()?)
    }

    fn end_row_group(&mut self, on_another_thread: bool) -> Result<()> {
        let writers =
            self.factory.create_column_writers(self.file.flushed_row_groups().len() + self.row_groups.len())?;
        let batches = std::mem::take(&mut self.batches);
        self.batch_bytes = 0;
        self.row_groups.push_back(match on_another_thread {
            true => RowGroup::Encoding(std::thread::Builder::new().spawn(move || encode(writers, &batches))?),
            false => RowGroup::Encoded(encode(writers, &batches)?),
        });
        Ok(())
    }

    fn write_first_row_group(&mut self) -> Result<()> {
        let chunks = match self.row_groups.pop_front() {
            Some(RowGroup::Encoded(chunks)) => chunks,
            Some(RowGroup::Encoding(thread)) => {
                thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?
            }
            None => return Ok(()),
        };
        let mut row_group = self.file.next_row_group()?;
        chunks.into_iter().try_for_each(|chunk| chunk.append_to_row_group(&mut row_group))?;
        row_group.close()?;
        Ok(())
    }
}

/// Each of our column types is one Parquet column.
fn encode(writers: Vec<ArrowColumnWriter>, batches: &[RecordBatch]) -> Result<Vec<ArrowColumnChunk>> {
    let encode_column = |(index, mut writer): (usize, ArrowColumnWriter)| {
        for batch in batches {
            for leaf in compute_leaves(batch.schema_ref().field(index), batch.column(index))? {
                writer.write(&leaf)?;
            }
        }
        Ok(writer.close()?)
    };
    writers.into_iter().enumerate().map(encode_column).collect()
}
