//! Secrets that earlier rules let into the lake's history, from a seed, a setting, a tag, a model, or a version of a
//! file that is no longer landed.
//!
//! A build reads those inputs anew, so the current tables are clean. Earlier versions stay until they are vacuumed.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use anyhow::Result;
use arrow::array::RecordBatch;
use serde::{Deserialize, Serialize};

use super::seeds::were_read_with;
use super::workspace::Workspace;
use crate::digest;
use crate::lake::{Columns, DataFile, FileId, RunRecord, Snapshot, Store};
use crate::land::{Entry, Manifest};
use crate::redact::Redactor;
use crate::seeds::tags::TagSeed;
use crate::silver::files::FileRow;
use crate::table::{Layer, Text, Value, View};

const CACHE_FILE: &str = "clean-history.json";
/// So that memory stays flat in a table of log lines.
const TEXTS_REMEMBERED: usize = 100_000;

/// How far a lake's history is known to be clean, so that each version is searched once.
#[derive(Serialize, Deserialize)]
struct CleanHistory {
    /// Of the lake and the rules.
    digest: String,
    up_to_run: u64,
}

/// The first place before `latest` that holds a live secret, if there is one.
pub fn find(workspace: &Workspace, manifest: &Manifest, latest: &RunRecord) -> Result<Option<String>> {
    let (store, project, redactor) = (&workspace.lake.tables, workspace.project, &*workspace.redactor);
    let table_id = latest.tables.get(FileRow::TABLE.name).map(|pin| &pin.id);
    let digest = digest::short(&(table_id, redactor.fingerprint()));
    let clean_up_to = match project.read_cache::<CleanHistory>(CACHE_FILE) {
        Some(known) if known.digest == digest && known.up_to_run <= latest.run => known.up_to_run,
        _ => 0,
    };
    if clean_up_to + 1 >= latest.run {
        return Ok(None);
    }
    let landed = manifest.entries().map(Entry::id).collect();
    let mut search =
        Search { store: store.clone(), redactor, landed, files_seen: HashSet::new(), texts_seen: HashSet::new() };
    search.files_seen.extend(latest.tables.values().flat_map(|pin| &pin.files).map(|file| file.name.clone()));
    let mut is_complete = true;
    for run in RunRecord::numbers(&**store)?.into_iter().filter(|&run| clean_up_to < run && run < latest.run) {
        match search.in_run(run) {
            Ok(None) => {}
            Ok(Some(place)) => return Ok(Some(place)),
            // Damage to an old version must not fail a run that has mended the current one. The next run looks again.
            Err(_) => is_complete = false,
        }
    }
    if is_complete {
        project.write_cache(CACHE_FILE, &CleanHistory { digest, up_to_run: latest.run - 1 });
    }
    Ok(None)
}

struct Search<'a> {
    store: Arc<dyn Store>,
    redactor: &'a Redactor,
    /// Their bytes are searched where they lie, so their rows need not be.
    landed: HashSet<FileId>,
    files_seen: HashSet<String>,
    texts_seen: HashSet<Text>,
}

impl Search<'_> {
    fn in_run(&mut self, run: u64) -> Result<Option<String>> {
        let record = RunRecord::read(&*self.store, run)?;
        if were_read_with(&record, self.redactor) {
            return Ok(None);
        }
        let mut tables = Snapshot::of(self.store.clone(), &record);
        for (name, pin) in &record.tables {
            let is_new = |file: &&DataFile| self.files_seen.insert(file.name.clone());
            tables.set(name, pin.files.iter().filter(is_new).cloned().collect(), String::new());
            if self.is_in_table(&tables, name)? {
                return Ok(Some(format!("{name} as of run {run}")));
            }
        }
        if texts_of(&record).iter().any(|text| self.is_in_text(text)) {
            return Ok(Some(format!("the record of run {run}")));
        }
        Ok(None)
    }

    fn is_in_table(&mut self, tables: &Snapshot, name: &str) -> Result<bool> {
        if shows_users_text(name) {
            return self.is_in_batches(name, tables.batches(name, Columns::All));
        }
        let Some(table) = crate::bronze::tables().into_iter().find(|table| table.name == name) else {
            return Ok(false);
        };
        let mut reader = tables.span_reader();
        for (id, span) in tables.spans(table)? {
            if !self.landed.contains(id) && self.is_in_batches(name, reader.batches(span, Columns::All)?)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn is_in_batches(&mut self, table_name: &str, batches: impl Iterator<Item = Result<RecordBatch>>) -> Result<bool> {
        for batch in batches {
            if self.is_in_batch(table_name, &batch?) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn is_in_batch(&mut self, table_name: &str, batch: &RecordBatch) -> bool {
        if table_name == TagSeed::TABLE.name
            && let (Some(keys), Some(values)) = (batch.column_by_name("key"), batch.column_by_name("value"))
        {
            for row in 0..batch.num_rows() {
                if self.is_in_pair(&Value::at(keys, row).to_string(), &Value::at(values, row).to_string()) {
                    return true;
                }
            }
        }
        for column in batch.columns().iter().filter(|column| !column.data_type().is_primitive()) {
            for row in 0..batch.num_rows() {
                let holds_one = match Value::at(column, row) {
                    Value::Text(text) => self.is_in_text(&text),
                    Value::TextList(texts) => texts.iter().any(|text| self.is_in_text(text)),
                    _ => false,
                };
                if holds_one {
                    return true;
                }
            }
        }
        false
    }

    fn is_in_text(&mut self, text: &Text) -> bool {
        if self.texts_seen.len() >= TEXTS_REMEMBERED {
            self.texts_seen.clear();
        }
        if !self.texts_seen.insert(text.clone()) {
            return false;
        }
        // Tags and a seed's extra columns are kept as an object.
        match serde_json::from_str::<BTreeMap<String, String>>(text) {
            Ok(object) => object.iter().any(|(name, value)| self.is_in_pair(name, value)),
            Err(_) => self.redactor.text(text) != *text,
        }
    }

    fn is_in_pair(&self, name: &str, value: &str) -> bool {
        self.redactor.pair(name, value) != (name.to_owned(), value.to_owned())
    }
}

/// Of the other tables, bronze holds the text of landed files, and the rest follow from these two kinds.
fn shows_users_text(table_name: &str) -> bool {
    table_name.starts_with("dim_") || table_name == FileRow::TABLE.name || Layer::of(table_name) == Layer::Gold
}

/// What a record quotes of its inputs.
fn texts_of(record: &RunRecord) -> Vec<Text> {
    let mut texts: Vec<Text> = record.problems().listed.iter().map(|problem| problem.to_string().into()).collect();
    for (file, model) in &record.models {
        texts.extend(
            [file, &model.description].into_iter().chain(model.offenders.first.iter().flatten()).map(Text::new),
        );
    }
    texts
}
