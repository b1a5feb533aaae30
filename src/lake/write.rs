//! Writing a table's rows to a new Parquet file, which no reader sees until it is committed.

use std::io::{self, Write};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use arrow::array::{ArrayRef, RecordBatch, StringArray, TimestampMicrosecondArray};
use parquet::arrow::ArrowWriter;
use parquet::basic::{Compression, ZstdLevel};
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;
use xxhash_rust::xxh3::{Xxh3, xxh3_128};

use super::data_key;
use super::read::FileId;
use super::record::DataFile;
use super::store::Store;
use crate::table::{Refresh, Sink, Table, Text, Time};

/// The footer entry in which a per-file table's file lists the file versions that it holds, with their row counts.
pub(super) const SEGMENTS_KEY: &str = "benchlake.segments";
const ROW_GROUP_BYTES: usize = 16 << 20;
/// Keys are checked in a table's first rows only, so that memory stays flat. A wrong key shows there too.
const KEYS_CHECKED: usize = 50_000;

/// One file version's rows in a per-file table.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Segment {
    #[serde(flatten)]
    pub id: FileId,
    pub fingerprint: Text,
}

struct Digesting {
    file: NamedTempFile,
    hasher: Xxh3,
    bytes: u64,
}

impl Write for Digesting {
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

pub struct TableWriter {
    table: &'static Table,
    parquet: ArrowWriter<Digesting>,
    rows: u64,
    segments: Vec<(Segment, u64)>,
    keys_seen: foldhash::HashSet<u128>,
}

impl TableWriter {
    pub fn new(store: &dyn Store, table: &'static Table) -> Result<Self> {
        let properties = WriterProperties::builder()
            .set_compression(Compression::ZSTD(ZstdLevel::try_new(1)?))
            .set_statistics_enabled(EnabledStatistics::None)
            .build();
        let file = Digesting { file: store.scratch()?, hasher: Xxh3::new(), bytes: 0 };
        let parquet = ArrowWriter::try_new(file, table.schema(), Some(properties))?;
        Ok(Self { table, parquet, rows: 0, segments: Vec::new(), keys_seen: Default::default() })
    }

    /// The rows that follow are this file version's.
    pub fn begin(&mut self, segment: Segment) {
        self.segments.push((segment, 0));
    }

    /// Takes every stored column.
    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        if self.table.refresh == Refresh::Whole && !self.table.key.is_empty() && self.keys_seen.len() < KEYS_CHECKED {
            self.check_key(batch)?;
        }
        self.rows += batch.num_rows() as u64;
        if let Some((_, rows)) = self.segments.last_mut() {
            *rows += batch.num_rows() as u64;
        }
        let mut written = self.parquet.write(batch);
        if written.is_ok() && self.parquet.in_progress_size() >= ROW_GROUP_BYTES {
            written = self.parquet.flush();
        }
        written.with_context(|| format!("cannot write {}", self.table.name))
    }

    fn check_key(&mut self, batch: &RecordBatch) -> Result<()> {
        let Table { name, key, .. } = self.table;
        let columns: Option<Vec<ArrayRef>> = key.iter().map(|column| batch.column_by_name(column).cloned()).collect();
        let columns = columns.with_context(|| format!("internal error: the key of {name} is not among its columns"))?;
        for row in &crate::table::comparable_rows(&columns)? {
            let is_new = self.keys_seen.insert(xxh3_128(row.as_ref()));
            ensure!(is_new, "internal error: two rows of {name} have the same {}", key.join(", "));
        }
        Ok(())
    }

    /// The file, and a digest that is equal for equal rows.
    pub fn finish(mut self, store: &dyn Store) -> Result<(DataFile, String)> {
        if self.table.refresh == Refresh::PerFile {
            let segments = serde_json::to_string(&self.segments)?;
            self.parquet.append_key_value_metadata(KeyValue::new(SEGMENTS_KEY.into(), segments));
        }
        let written = self.parquet.into_inner().with_context(|| format!("cannot write {}", self.table.name))?;
        let name = format!("part-{}.parquet", uuid::Uuid::new_v4().simple());
        store.put(written.file, &data_key(self.table.name, &name))?;
        Ok((DataFile { name, bytes: written.bytes, rows: self.rows }, format!("{:032x}", written.hasher.digest128())))
    }
}

/// The sink of one step or task: a new file for each table that it writes to.
pub struct Writers<'a> {
    store: &'a dyn Store,
    allowed: &'a [&'static Table],
    open: Vec<TableWriter>,
    segment: Option<Segment>,
    ingested_at: Time,
}

impl<'a> Writers<'a> {
    pub fn new(store: &'a dyn Store, allowed: &'a [&'static Table]) -> Self {
        Self { store, allowed, open: Vec::new(), segment: None, ingested_at: chrono::Utc::now() }
    }

    /// The rows that follow are this file version's.
    pub fn begin(&mut self, segment: Segment) {
        self.segment = Some(segment);
    }

    /// Makes sure that the table gets a file, and the current segment an entry in it, even with no rows.
    pub fn touch(&mut self, table: &'static Table) -> Result<&mut TableWriter> {
        ensure!(self.allowed.contains(&table), "internal error: {} is written but not declared", table.name);
        let writer = match self.open.iter().position(|writer| writer.table == table) {
            Some(index) => &mut self.open[index],
            None => self.open.push_mut(TableWriter::new(self.store, table)?),
        };
        if let Some(segment) = &self.segment
            && writer.segments.last().is_none_or(|(last, _)| last.id != segment.id)
        {
            writer.begin(segment.clone());
        }
        Ok(writer)
    }

    /// Each table with its new file and that file's digest.
    pub fn finish(self) -> Result<Vec<(&'static Table, DataFile, String)>> {
        let finish = |writer: TableWriter| {
            let table = writer.table;
            writer.finish(self.store).map(|(file, digest)| (table, file, digest))
        };
        self.open.into_iter().map(finish).collect()
    }
}

impl Sink for Writers<'_> {
    fn write(&mut self, table: &'static Table, batch: RecordBatch) -> Result<()> {
        let rows = batch.num_rows();
        let mut columns: Vec<ArrayRef> = Vec::new();
        if let Some(Segment { id, .. }) = &self.segment {
            columns.push(Arc::new(StringArray::new_repeated(&id.path, rows)));
            columns.push(Arc::new(StringArray::new_repeated(&id.sha256, rows)));
            let ingested_at = TimestampMicrosecondArray::from_value(self.ingested_at.timestamp_micros(), rows);
            columns.push(Arc::new(ingested_at.with_timezone("UTC")));
            columns.truncate(table.provenance().len());
        }
        columns.extend_from_slice(batch.columns());
        self.touch(table)?.write(&RecordBatch::try_new(table.schema(), columns)?)
    }
}
