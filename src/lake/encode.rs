//! Arrow batches to the bytes of a Parquet file. Encoding costs more than parsing, so a second thread shares it.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::sync::mpsc::Sender;
use std::thread::JoinHandle;

use anyhow::Result;
use arrow::array::{Array, ArrayRef};
use arrow::datatypes::{DataType, SchemaRef};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::{ArrowColumnChunk, ArrowColumnWriter, ArrowRowGroupWriterFactory, compute_leaves};
use parquet::basic::{Compression, Encoding};
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;
use tempfile::NamedTempFile;
use xxhash_rust::xxh3::Xxh3;

use crate::overlap::has_idle_core;

/// Before compression. It bounds what a writer holds, and a reader.
const ROW_GROUP_BYTES: usize = 16 << 20;
/// What a cell of text takes in a reader, even where the writer was given a dictionary.
const LEAST_CELL_BYTES: usize = 16;
/// Small, so that a column of unique values soon stops paying for a dictionary.
const DICTIONARY_BYTES: usize = 64 << 10;
const PAGE_BYTES: usize = 256 << 10;

/// A file, with the count and digest of what was written to it.
pub struct HashedFile {
    pub file: NamedTempFile,
    pub hasher: Xxh3,
    pub bytes: u64,
}

impl Write for HashedFile {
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

type Columns = Vec<ArrayRef>;

/// Encodes each batch as it comes, while that is still in the processor's cache.
struct RowGroupEncoder {
    schema: SchemaRef,
    writers: Vec<ArrowColumnWriter>,
}

impl RowGroupEncoder {
    /// Each of our column types is one Parquet column.
    fn write(&mut self, columns: &Columns) -> Result<()> {
        for (field, array, writer) in itertools::izip!(self.schema.fields(), columns, &mut self.writers) {
            compute_leaves(field, array)?.iter().try_for_each(|leaf| writer.write(leaf))?;
        }
        Ok(())
    }

    fn close(self) -> Result<Vec<ArrowColumnChunk>> {
        Ok(self.writers.into_iter().map(ArrowColumnWriter::close).collect::<Result<_, _>>()?)
    }
}

enum OpenRowGroup {
    Here(RowGroupEncoder),
    Elsewhere(Sender<Columns>, JoinHandle<Result<Vec<ArrowColumnChunk>>>),
}

enum ClosedRowGroup {
    Encoded(Vec<ArrowColumnChunk>),
    Encoding(JoinHandle<Result<Vec<ArrowColumnChunk>>>),
}

impl ClosedRowGroup {
    fn is_ready(&self) -> bool {
        match self {
            Self::Encoded(_) => true,
            Self::Encoding(thread) => thread.is_finished(),
        }
    }
}

/// The same batches give the same bytes, whichever thread encodes them.
pub struct Encoder {
    file: SerializedFileWriter<HashedFile>,
    factory: ArrowRowGroupWriterFactory,
    schema: SchemaRef,
    open: Option<OpenRowGroup>,
    open_bytes: usize,
    /// In order, and not yet in the file.
    closed: VecDeque<ClosedRowGroup>,
}

impl Encoder {
    pub fn new(file: NamedTempFile, schema: SchemaRef) -> Result<Self> {
        let written = HashedFile { file, hasher: Xxh3::new(), bytes: 0 };
        let writer = ArrowWriter::try_new(written, schema.clone(), Some(properties(&schema)))?;
        let (file, factory) = writer.into_serialized_writer()?;
        Ok(Self { file, factory, schema, open: None, open_bytes: 0, closed: VecDeque::new() })
    }

    pub fn write(&mut self, columns: Columns) -> Result<()> {
        for column in &columns {
            self.open_bytes += column.to_data().get_slice_memory_size()?.max(column.len() * LEAST_CELL_BYTES);
        }
        let group = match self.open.take() {
            Some(group) => group,
            None => self.open_group()?,
        };
        match self.open.insert(group) {
            OpenRowGroup::Here(encoder) => encoder.write(&columns)?,
            // A thread that has stopped says why when it is joined.
            OpenRowGroup::Elsewhere(sender, _) => drop(sender.send(columns)),
        }
        if self.open_bytes >= ROW_GROUP_BYTES {
            self.close_group()?;
            while self.closed.front().is_some_and(|first| first.is_ready() || self.closed.len() > 2) {
                self.write_first_group()?;
            }
        }
        Ok(())
    }

    pub fn finish(mut self, footer: Option<KeyValue>) -> Result<HashedFile> {
        self.close_group()?;
        while !self.closed.is_empty() {
            self.write_first_group()?;
        }
        if let Some(entry) = footer {
            self.file.append_key_value_metadata(entry);
        }
        Ok(self.file.into_inner()?)
    }

    /// A table that has filled one row group is long enough to be worth a thread.
    fn open_group(&self) -> Result<OpenRowGroup> {
        let number = self.file.flushed_row_groups().len() + self.closed.len();
        let writers = self.factory.create_column_writers(number)?;
        let mut encoder = RowGroupEncoder { schema: self.schema.clone(), writers };
        if number == 0 || !has_idle_core() || !self.closed.iter().all(ClosedRowGroup::is_ready) {
            return Ok(OpenRowGroup::Here(encoder));
        }
        let (sender, batches) = std::sync::mpsc::channel();
        let thread = std::thread::Builder::new().spawn(move || {
            batches.iter().try_for_each(|columns| encoder.write(&columns))?;
            encoder.close()
        })?;
        Ok(OpenRowGroup::Elsewhere(sender, thread))
    }

    fn close_group(&mut self) -> Result<()> {
        self.open_bytes = 0;
        match self.open.take() {
            Some(OpenRowGroup::Here(encoder)) => self.closed.push_back(ClosedRowGroup::Encoded(encoder.close()?)),
            Some(OpenRowGroup::Elsewhere(_, thread)) => self.closed.push_back(ClosedRowGroup::Encoding(thread)),
            None => {}
        }
        Ok(())
    }

    fn write_first_group(&mut self) -> Result<()> {
        let chunks = match self.closed.pop_front() {
            Some(ClosedRowGroup::Encoded(chunks)) => chunks,
            Some(ClosedRowGroup::Encoding(thread)) => {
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

/// Snappy's files are two fifths larger than zstd's, and a run takes a tenth less time.
fn properties(schema: &SchemaRef) -> WriterProperties {
    let mut properties = WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_statistics_enabled(EnabledStatistics::None)
        .set_dictionary_page_size_limit(DICTIONARY_BYTES)
        .set_data_page_size_limit(PAGE_BYTES);
    // Lines, counts and times mostly step by little, and differences cost less to write than a dictionary.
    for field in schema.fields() {
        if !matches!(field.data_type(), DataType::Int64 | DataType::Timestamp(..)) {
            continue;
        }
        properties = properties
            .set_column_dictionary_enabled(field.name().as_str().into(), false)
            .set_column_encoding(field.name().as_str().into(), Encoding::DELTA_BINARY_PACKED);
    }
    properties.build()
}
