//! Writing a table's rows to a new Parquet file, which no reader sees until it is committed.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use arrow::array::{ArrayRef, RecordBatch, StringArray, TimestampMicrosecondArray};
use parquet::file::metadata::KeyValue;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

use super::data_key;
use super::encode::Encoder;
use super::read::FileId;
use super::record::DataFile;
use super::store::Store;
use crate::table::{Refresh, Sink, Table, Text, Time};

/// The footer entry in which a per-file table's file lists the file versions that it holds, with their row counts.
pub(super) const SEGMENTS_KEY: &str = "benchlake.segments";
/// Keys are checked in a table's first rows only, so that memory stays flat. A wrong key shows there too.
const KEYS_CHECKED: usize = 50_000;

/// One file version's rows in a per-file table.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Segment {
    #[serde(flatten)]
    pub id: FileId,
    pub fingerprint: Text,
}

pub struct TableWriter {
    table: &'static Table,
    parquet: Encoder,
    rows: u64,
    segments: Vec<(Segment, u64)>,
    keys_seen: foldhash::HashSet<u128>,
}

impl TableWriter {
    pub fn new(store: &dyn Store, table: &'static Table) -> Result<Self> {
        let parquet = Encoder::new(store.scratch()?, table.schema())?;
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
        self.parquet.write(batch).with_context(|| format!("cannot write {}", self.table.name))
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
    pub fn finish(self, store: &dyn Store) -> Result<(DataFile, String)> {
        let segments =
            (self.table.refresh == Refresh::PerFile).then(|| serde_json::to_string(&self.segments)).transpose()?;
        let footer = segments.map(|segments| KeyValue::new(SEGMENTS_KEY.into(), segments));
        let written = self.parquet.finish(footer).with_context(|| format!("cannot write {}", self.table.name))?;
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
    /// The current segment's provenance columns, long enough for the longest batch so far.
    provenance: Vec<ArrayRef>,
}

impl<'a> Writers<'a> {
    pub fn new(store: &'a dyn Store, allowed: &'a [&'static Table]) -> Self {
        Self {
            store,
            allowed,
            open: Vec::new(),
            segment: None,
            ingested_at: chrono::Utc::now(),
            provenance: Vec::new(),
        }
    }

    /// The rows that follow are this file version's.
    pub fn begin(&mut self, segment: Segment) {
        self.segment = Some(segment);
        self.provenance.clear();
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
        let is_too_short = self.provenance.first().is_none_or(|column| column.len() < rows);
        if let Some(Segment { id, .. }) = self.segment.as_ref().filter(|_| is_too_short) {
            let ingested_at = TimestampMicrosecondArray::from_value(self.ingested_at.timestamp_micros(), rows);
            self.provenance = vec![
                Arc::new(StringArray::new_repeated(&id.path, rows)),
                Arc::new(StringArray::new_repeated(&id.sha256, rows)),
                Arc::new(ingested_at.with_timezone("UTC")),
            ];
        }
        let provenance = self.provenance.iter().take(table.provenance().len()).map(|column| column.slice(0, rows));
        let columns = provenance.chain(batch.columns().iter().cloned()).collect();
        self.touch(table)?.write(&RecordBatch::try_new(table.schema(), columns)?)
    }
}
