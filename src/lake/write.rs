//! Writing a table's rows to a new Parquet file, which no reader sees until it is committed.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use arrow::array::{ArrayRef, DictionaryArray, Int32Array, RecordBatch, StringArray, TimestampMicrosecondArray};
use parquet::file::metadata::KeyValue;
use xxhash_rust::xxh3::xxh3_128;

use super::encode::Encoder;
use super::layout::data_key;
use super::record::DataFile;
use super::segment::{FileId, SEGMENTS_KEY, Segment};
use super::store::Store;
use crate::table::{Refresh, Run, Sink, Table, Time};

/// Keys are checked in a table's first rows only, so that memory stays flat. A wrong key shows there too.
const KEYS_CHECKED: usize = 50_000;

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

    /// Says that the next rows of a per-file table are this file version's.
    pub fn enter(&mut self, segment: &Segment, rows: u64) {
        match self.segments.last_mut() {
            Some((last, so_far)) if last.id == segment.id => *so_far += rows,
            _ => self.segments.push((segment.clone(), rows)),
        }
    }

    /// Takes every stored column.
    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        if self.table.refresh == Refresh::Whole && !self.table.key.is_empty() && self.keys_seen.len() < KEYS_CHECKED {
            self.check_key(batch)?;
        }
        self.write_columns(batch.columns().to_vec())
    }

    fn write_columns(&mut self, columns: Vec<ArrayRef>) -> Result<()> {
        self.rows += columns.first().map_or(0, |column| column.len() as u64);
        self.parquet.write(columns).with_context(|| format!("cannot write {}", self.table.name))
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
        let footer = match self.table.refresh {
            Refresh::PerFile => Some(KeyValue::new(SEGMENTS_KEY.into(), serde_json::to_string(&self.segments)?)),
            Refresh::Whole => None,
        };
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
    /// The file versions of a task; a whole step has none.
    segments: Vec<Segment>,
    open: Vec<TableWriter>,
    ingested_at: Time,
}

impl<'a> Writers<'a> {
    pub fn new(store: &'a dyn Store, allowed: &'a [&'static Table], segments: Vec<Segment>) -> Self {
        Self { store, allowed, segments, open: Vec::new(), ingested_at: chrono::Utc::now() }
    }

    /// Makes sure that the table gets a file, and every segment an entry in it, even with no rows.
    pub fn complete(&mut self, table: &'static Table) -> Result<()> {
        let index = self.open(table)?;
        let entries = &mut self.open[index].segments;
        let entered: foldhash::HashSet<&FileId> = entries.iter().map(|(segment, _)| &segment.id).collect();
        let empty: Vec<_> = self.segments.iter().filter(|segment| !entered.contains(&segment.id)).collect();
        entries.extend(empty.into_iter().map(|segment| (segment.clone(), 0)));
        Ok(())
    }

    fn open(&mut self, table: &'static Table) -> Result<usize> {
        if let Some(index) = self.open.iter().position(|writer| writer.table == table) {
            return Ok(index);
        }
        ensure!(self.allowed.contains(&table), "internal error: {} is written but not declared", table.name);
        self.open.push(TableWriter::new(self.store, table)?);
        Ok(self.open.len() - 1)
    }

    /// The texts are dictionaries, so that a path and a hash are not copied for every row.
    fn provenance(&self, runs: &[Run]) -> Result<[ArrayRef; 3]> {
        let mut keys = Vec::new();
        for (key, run) in (0..).zip(runs) {
            keys.resize(keys.len() + run.rows, key);
        }
        let keys = Int32Array::from(keys);
        let texts = |text: fn(&FileId) -> &str| {
            let values = StringArray::from_iter_values(runs.iter().map(|run| text(&self.segments[run.file].id)));
            DictionaryArray::try_new(keys.clone(), Arc::new(values)).map(Arc::new)
        };
        let ingested_at = TimestampMicrosecondArray::from_value(self.ingested_at.timestamp_micros(), keys.len());
        Ok([texts(|id| &id.path)?, texts(|id| &id.sha256)?, Arc::new(ingested_at.with_timezone("UTC"))])
    }

    /// Each table with its new file and that file's digest.
    pub fn finish(self) -> Result<Vec<(&'static Table, DataFile, String)>> {
        let mut finished = Vec::new();
        for writer in self.open {
            let table = writer.table;
            let (file, digest) = writer.finish(self.store)?;
            finished.push((table, file, digest));
        }
        Ok(finished)
    }
}

impl Sink for Writers<'_> {
    fn write(&mut self, table: &'static Table, batch: RecordBatch, runs: &[Run]) -> Result<()> {
        let index = self.open(table)?;
        if table.refresh == Refresh::Whole {
            return self.open[index].write(&batch);
        }
        let provenance = self.provenance(runs)?.into_iter().take(table.provenance().len());
        let writer = &mut self.open[index];
        for run in runs {
            writer.enter(&self.segments[run.file], run.rows as u64);
        }
        writer.write_columns(provenance.chain(batch.columns().iter().cloned()).collect())
    }
}
