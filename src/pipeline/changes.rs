//! Noting in a run's record which of its inputs differ from the run before.

use std::collections::BTreeSet;

use anyhow::Result;
use itertools::Itertools;

use super::plan::Plan;
use crate::bronze::IngestLog;
use crate::lake::{Changes, Lake, Models, RunRecord, Snapshot, Transaction};
use crate::table::{Layer, View};

/// A record names this many added or replaced files, and counts the rest.
const FILES_NAMED: usize = 100;

/// The lake as a build found it.
pub struct Before {
    record: RunRecord,
    tables: Snapshot,
}

impl Before {
    pub fn of(lake: &Lake, transaction: &Transaction) -> Self {
        let record = transaction.record.clone();
        // A rebuild's transaction starts from empty tables.
        let tables = if record.is_rebuilding {
            Snapshot::of(lake.tables.clone(), &record)
        } else {
            transaction.snapshot().clone()
        };
        Self { record, tables }
    }

    pub fn note_changes(self, transaction: &mut Transaction, plan: &Plan) -> Result<()> {
        let mut changes = self.changed_files(transaction.snapshot())?;
        changes.seeds = self.changed_seeds(transaction.snapshot());
        changes.models = self.changed_models(&transaction.record.models);
        if !plan.is_stale(Layer::Silver, &transaction.record) {
            let (earlier, now) = (&self.record.settings_digest, crate::digest::short(&*plan.settings));
            changes.settings = !earlier.is_empty() && *earlier != now;
            transaction.record.settings_digest = now;
        }
        transaction.record.changes = changes;
        Ok(())
    }

    fn changed_files(&self, after: &Snapshot) -> Result<Changes> {
        let mut changes = Changes::default();
        if self.tables.digest(IngestLog::TABLE.name) == after.digest(IngestLog::TABLE.name) {
            return Ok(changes);
        }
        let (old, new) = (self.tables.spans(IngestLog::TABLE)?, after.spans(IngestLog::TABLE)?);
        let old_paths: BTreeSet<&str> = old.keys().map(|id| id.path.as_str()).collect();
        for path in new.keys().filter(|id| !old.contains_key(id)).map(|id| id.path.as_str()).dedup() {
            let files = if old_paths.contains(path) { &mut changes.replaced } else { &mut changes.added };
            files.count += 1;
            if files.first.len() < FILES_NAMED {
                files.first.push(path.to_owned());
            }
        }
        Ok(changes)
    }

    fn changed_seeds(&self, after: &Snapshot) -> Vec<String> {
        let mut changed = Vec::new();
        for seed in crate::seeds::ALL {
            let name = seed.table.name;
            let has_rows = self.tables.rows(name) + after.rows(name) > 0;
            if has_rows && self.tables.digest(name) != after.digest(name) {
                changed.push(seed.path());
            }
        }
        changed
    }

    fn changed_models(&self, after: &Models) -> Vec<String> {
        let text_of = |models: &Models, file: &str| models.get(file).map(|model| model.text_digest.clone());
        let files = self.record.models.keys().merge(after.keys()).dedup();
        files.filter(|file| text_of(&self.record.models, file) != text_of(after, file)).cloned().collect()
    }
}
