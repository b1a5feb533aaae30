//! What a step can see.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, Result};
use arrow::array::RecordBatch;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::shared::Shared;
use crate::formats::Tags;
use crate::lake::{Columns, FileId, Snapshot, Span, SpanReader};
use crate::project::Analysis;
use crate::silver::files::FileRow;
use crate::table::{Refresh, Table, Text, View};

/// A file version that counts: loaded, not replaced, not forgotten and no duplicate.
#[derive(Debug)]
pub struct SourceFile {
    pub path: Text,
    pub sha256: Text,
    pub dataset: Text,
    pub tags: Tags,
}

impl SourceFile {
    pub fn id(&self) -> FileId {
        FileId { path: self.path.clone(), sha256: self.sha256.clone() }
    }

    pub fn tag(&self, key: &str) -> Option<Text> {
        self.tags.get(key).map(Text::new)
    }
}

pub type CountedFiles = BTreeMap<FileId, SourceFile>;

#[derive(Clone, Serialize, Deserialize)]
pub struct PlannedFile {
    pub id: FileId,
    pub context: serde_json::Value,
}

impl PlannedFile {
    /// `context` is all that `each` may know beyond the file's own rows.
    pub fn new(file: &SourceFile, context: &impl Serialize) -> Result<Self> {
        Ok(Self { id: file.id(), context: serde_json::to_value(context)? })
    }
}

/// One consistent set of tables, the files that count, and the settings.
#[derive(Clone)]
pub struct Inputs {
    pub tables: Snapshot,
    pub files: Arc<CountedFiles>,
    pub settings: Arc<Analysis>,
    /// If set, reading any other table is an error: a step would not be run again when that table changed.
    pub declared: Option<&'static [&'static Table]>,
    pub shared: Arc<Shared>,
}

impl Inputs {
    /// The files of one format that count, by path.
    pub fn files_of<'a>(&'a self, dataset: &'a str) -> impl Iterator<Item = &'a SourceFile> {
        self.files.values().filter(move |file| file.dataset == dataset)
    }

    /// The tags of the file version that a row names.
    pub fn file_tags(&self, path: &Text, sha256: &Text) -> &Tags {
        static NONE: Tags = Tags::new();
        self.files.get(&FileId { path: path.clone(), sha256: sha256.clone() }).map_or(&NONE, |file| &file.tags)
    }

    /// Streams a table's rows: a whole table's in the order written, a per-file table's as [`Self::scan_files`] does.
    pub fn scan<V: View>(&self, mut each: impl FnMut(V)) -> Result<()> {
        match V::TABLE.refresh {
            Refresh::PerFile => self.scan_files(|_, rows| {
                rows.for_each(&mut each);
                Ok(())
            }),
            Refresh::Whole => self.scan_as(V::TABLE, each),
        }
    }

    /// As [`Self::scan`], and shows `each` no more rows once it has failed.
    pub fn try_scan<V: View>(&self, mut each: impl FnMut(V) -> Result<()>) -> Result<()> {
        let mut outcome = Ok(());
        self.scan(|row| {
            if outcome.is_ok() {
                outcome = each(row);
            }
        })?;
        outcome
    }

    /// Streams a whole table that has the columns of the view, which may be declared for another.
    pub fn scan_as<V: View>(&self, table: &Table, mut each: impl FnMut(V)) -> Result<()> {
        self.check_declared(table)?;
        for batch in self.tables.batches(table.name, Columns::OfView(V::COLUMNS)) {
            crate::table::decode_rows(&batch?)?.for_each(&mut each);
        }
        Ok(())
    }

    /// All rows at once: for tables that stay small however much is landed.
    pub fn rows<V: View>(&self) -> Result<Vec<V>> {
        let mut rows = Vec::with_capacity(self.count(V::TABLE) as usize);
        self.scan(|row| rows.push(row))?;
        Ok(rows)
    }

    /// Streams a per-file table: each file that counts and has rows, by path, with its rows in the order written.
    pub fn scan_files<V: View>(
        &self,
        each: impl FnMut(&SourceFile, &mut dyn Iterator<Item = V>) -> Result<()>,
    ) -> Result<()> {
        self.scan_some_files(|_| true, each)
    }

    /// As [`Self::scan_files`], and does not decode the rows of the others.
    pub fn scan_some_files<V: View>(
        &self,
        is_wanted: impl Fn(&FileId) -> bool,
        mut each: impl FnMut(&SourceFile, &mut dyn Iterator<Item = V>) -> Result<()>,
    ) -> Result<()> {
        self.check_declared(V::TABLE)?;
        let mut reader = self.tables.span_reader();
        for (id, span) in self.tables.spans(V::TABLE)?.iter().filter(|(id, span)| span.rows > 0 && is_wanted(id)) {
            if let Some(file) = self.files.get(id) {
                reader.read(span, |rows| each(file, rows))??;
            }
        }
        Ok(())
    }

    /// What `derive` makes of some tables and the files that count, worked out once for all who ask. Its type names it.
    pub fn derived<T: Send + Sync + 'static>(
        &self,
        from: &[&Table],
        derive: impl FnOnce() -> Result<T>,
    ) -> Result<Arc<T>> {
        from.iter().try_for_each(|table| self.check_declared(table))?;
        let names = from.iter().map(|table| table.name).chain([FileRow::TABLE.name]);
        self.shared.get(names.map(|name| self.tables.digest(name).unwrap_or_default().to_owned()).collect(), derive)
    }

    /// How many rows a table stores.
    pub fn count(&self, table: &Table) -> u64 {
        self.tables.rows(table.name)
    }

    fn check_declared(&self, table: &Table) -> Result<()> {
        let is_declared = self.declared.is_none_or(|tables| tables.contains(&table));
        anyhow::ensure!(is_declared, "internal error: {} is read but not declared", table.name);
        Ok(())
    }
}

/// One file version's rows and context.
pub struct FileInputs<'a> {
    pub planned: &'a PlannedFile,
    /// By table name.
    pub spans: &'a BTreeMap<String, Span>,
    pub reader: &'a mut SpanReader,
}

impl FileInputs<'_> {
    pub fn context<T: DeserializeOwned>(&self) -> Result<T> {
        T::deserialize(&self.planned.context).context("internal error: a step's context has another shape")
    }

    /// Streams this file's rows of one table, in the order written. `each` may stop early.
    pub fn read<V: View, T>(&mut self, each: impl FnOnce(&mut dyn Iterator<Item = V>) -> T) -> Result<T> {
        match self.spans.get(V::TABLE.name) {
            Some(span) => self.reader.read(span, each),
            None => Ok(each(&mut std::iter::empty())),
        }
    }

    /// As [`Self::read`], for a step that cannot afford a copy of each text.
    pub fn read_batches<V: View>(&mut self, mut each: impl FnMut(&RecordBatch) -> Result<()>) -> Result<()> {
        let Some(span) = self.spans.get(V::TABLE.name) else { return Ok(()) };
        self.reader.batches(span, Columns::OfView(V::COLUMNS))?.try_for_each(|batch| each(&batch?))
    }
}
