//! One consistent set of tables, for reading.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use anyhow::Result;
use arrow::array::RecordBatch;

use super::layout::data_key;
use super::read::{BatchIter, Columns, open_batches, read_footer, read_spans};
use super::record::{DataFile, RunRecord};
use super::segment::{FileId, Segment, Span};
use super::spans::SpanReader;
use super::store::Store;
use super::write::TableWriter;
use crate::table::Table;

#[derive(Default)]
pub(super) struct TableContent {
    pub files: Vec<DataFile>,
    pub digest: String,
    spans: OnceLock<BTreeMap<FileId, Span>>,
}

/// A table that it does not have reads as empty.
#[derive(Clone)]
pub struct Snapshot {
    pub(super) store: Arc<dyn Store>,
    pub(super) tables: BTreeMap<String, Arc<TableContent>>,
    /// Those in any footer read so far. Many tables list a file, and they share one copy of its path and hash.
    file_ids: Arc<Mutex<foldhash::HashSet<FileId>>>,
}

impl Snapshot {
    /// The tables as a run left them. See `refuse_damage` for whether they still are.
    pub fn of(store: Arc<dyn Store>, record: &RunRecord) -> Self {
        let mut snapshot = Self { store, tables: BTreeMap::new(), file_ids: Arc::default() };
        for (name, pin) in &record.tables {
            snapshot.set(name, pin.files.clone(), pin.digest.clone());
        }
        snapshot
    }

    pub fn set(&mut self, table_name: &str, files: Vec<DataFile>, digest: String) {
        self.tables.insert(table_name.to_owned(), Arc::new(TableContent { files, digest, spans: OnceLock::new() }));
    }

    pub fn table_names(&self) -> impl Iterator<Item = &str> {
        self.tables.keys().map(String::as_str)
    }

    pub fn files(&self, table_name: &str) -> &[DataFile] {
        self.tables.get(table_name).map_or(&[], |content| &content.files)
    }

    /// Changes when the table's rows do.
    pub fn digest(&self, table_name: &str) -> Option<&str> {
        self.tables.get(table_name).map(|content| content.digest.as_str())
    }

    pub fn rows(&self, table_name: &str) -> u64 {
        self.files(table_name).iter().map(|file| file.rows).sum()
    }

    /// The table's Parquet files on this machine. A whole table has one, even when it is empty; a per-file table may
    /// have none.
    pub fn local_paths(&self, table_name: &str) -> Result<Vec<PathBuf>> {
        self.files(table_name).iter().map(|file| self.store.local_path(&data_key(table_name, &file.name))).collect()
    }

    /// Which of a file's rows are in each of its row groups.
    pub fn row_groups(&self, table_name: &str, file: &DataFile) -> Result<Vec<Range<u64>>> {
        let mut end = 0;
        let footer = read_footer(&*self.store, &data_key(table_name, &file.name), file)?;
        let groups = footer.row_groups().iter().map(|group| {
            let start = end;
            end += group.num_rows() as u64;
            start..end
        });
        Ok(groups.collect())
    }

    /// Every stored row.
    pub fn batches<'a>(
        &'a self,
        table_name: &'a str,
        columns: Columns<'a>,
    ) -> impl Iterator<Item = Result<RecordBatch>> + 'a {
        self.files(table_name).iter().filter(|file| file.rows > 0).flat_map(move |file| {
            open_batches(&*self.store, &data_key(table_name, &file.name), columns, 0)
                .unwrap_or_else(|error| -> BatchIter { Box::new(std::iter::once(Err(error))) })
        })
    }

    /// Which file versions a per-file table holds, and where.
    pub fn spans(&self, table: &Table) -> Result<&BTreeMap<FileId, Span>> {
        static NONE: BTreeMap<FileId, Span> = BTreeMap::new();
        let Some(content) = self.tables.get(table.name) else { return Ok(&NONE) };
        if let Some(spans) = content.spans.get() {
            return Ok(spans);
        }
        let mut spans = Vec::new();
        for file in &content.files {
            let in_file = read_spans(&*self.store, &data_key(table.name, &file.name), file)?;
            let mut known = self.file_ids.lock().unwrap_or_else(PoisonError::into_inner);
            for (id, span) in in_file {
                known.insert(id.clone());
                spans.push((known.get(&id).cloned().unwrap_or(id), span));
            }
        }
        Ok(content.spans.get_or_init(|| spans.into_iter().collect()))
    }

    pub fn span_reader(&self) -> SpanReader {
        SpanReader::new(self.store.clone())
    }

    /// The files of a per-file table, without the rows of `unwanted`. Only those that hold such rows are rewritten.
    pub fn files_without(&self, table: &'static Table, unwanted: &dyn Fn(&FileId) -> bool) -> Result<Vec<DataFile>> {
        let spans = self.spans(table)?;
        let affected: BTreeSet<&str> =
            spans.iter().filter(|(id, _)| unwanted(id)).map(|(_, span)| span.key.as_str()).collect();
        let mut files = Vec::new();
        for file in self.files(table.name) {
            if affected.contains(data_key(table.name, &file.name).as_str()) {
                files.extend(self.rewrite(table, std::slice::from_ref(file), unwanted)?);
            } else {
                files.push(file.clone());
            }
        }
        Ok(files)
    }

    /// Copies some files of a per-file table into a new one, in path order. `None` if nothing is left of them.
    pub fn rewrite(
        &self,
        table: &'static Table,
        files: &[DataFile],
        unwanted: &dyn Fn(&FileId) -> bool,
    ) -> Result<Option<DataFile>> {
        let keys: Vec<String> = files.iter().map(|file| data_key(table.name, &file.name)).collect();
        let is_kept = |(id, span): &(&FileId, &Span)| keys.iter().any(|key| *key == span.key) && !unwanted(id);
        let mut kept = self.spans(table)?.iter().filter(is_kept).peekable();
        if kept.peek().is_none() {
            return Ok(None);
        }
        let mut reader = self.span_reader();
        let mut writer = TableWriter::new(&*self.store, table)?;
        for (id, span) in kept {
            writer.enter(&Segment { id: id.clone(), fingerprint: span.fingerprint.clone() }, span.rows);
            for batch in reader.batches(span, Columns::All)? {
                writer.write(&batch?)?;
            }
        }
        let (file, _) = writer.finish(&*self.store)?;
        Ok(Some(file))
    }
}
