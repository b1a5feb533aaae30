//! `maintain`, and the tables' part of a purge. Both need the lake's write lock.

use std::collections::{BTreeSet, HashSet};
use std::time::Duration;

use anyhow::{Result, ensure};
use itertools::Itertools;

use super::{Build, Pipeline, models, registry};
use crate::lake::{self, Access, Compaction, Garbage, RunRecord, STAGING, Transaction, refuse_damage};
use crate::land::{Manifest, settled_manifest};
use crate::silver::files::FileRow;
use crate::table::Layer;

/// What `maintain` did, or would do.
#[derive(Default)]
pub struct Upkeep {
    pub files_compacted: u64,
    pub tables_checkpointed: u64,
    pub runs_removed: u64,
    pub files_removed: u64,
    pub bytes_removed: u64,
}

impl Pipeline<'_> {
    pub fn maintain(&self, record: &RunRecord, retention: Duration, is_dry_run: bool) -> Result<Upkeep> {
        ensure!(!record.is_rebuilding, "a rebuild is unfinished: `benchlake run` finishes it");
        let store = &*self.lake.tables;
        refuse_damage(store, &record.tables)?;
        let mut upkeep = Upkeep::default();
        let mut compacted = Vec::new();
        for (name, pin) in &record.tables {
            // Rows of an earlier shape cannot be copied; the next run replaces them anyway.
            let table = registry::table(name).filter(|table| table.shape() == pin.shape);
            let files = table.map_or(0, |table| Compaction::THOROUGH.groups(table, &pin.files).concat().len());
            compacted.extend(table.filter(|_| files > 0));
            upkeep.files_compacted += files as u64;
            upkeep.tables_checkpointed += u64::from(files > 0 || pin.lacks_checkpoint());
        }
        let mut garbage = Garbage::find(store, retention)?;
        upkeep.count(&garbage);
        let staged = self.lake.landing.list(STAGING)?;
        if !is_dry_run {
            settled_manifest(&*self.lake.landing)?;
            garbage.delete(store)?;
            let mut transaction = Transaction::begin(self.lake.tables.clone())?;
            transaction.expect_writes()?;
            self.progress.start("compact", compacted.len() as u64);
            for table in compacted {
                transaction.compact(table, Compaction::THOROUGH)?;
                self.progress.advance(1);
            }
            garbage = self.checkpoint_and_vacuum(transaction, "maintain", retention)?;
            upkeep.count(&garbage);
        }
        upkeep.count(&Garbage { files: staged, ..Garbage::default() });
        Ok(upkeep)
    }

    fn checkpoint_and_vacuum(
        &self,
        mut transaction: Transaction,
        command: &str,
        retention: Duration,
    ) -> Result<Garbage> {
        transaction.checkpoint_all();
        let tables = models::all_tables(&transaction.record.models);
        transaction.commit(command, &tables)?;
        let garbage = Garbage::find(&*self.lake.tables, retention)?;
        garbage.delete(&*self.lake.tables).map(|()| garbage)
    }

    /// Removes every trace of these paths, and of those of an unfinished purge. Any table's past may hold a trace, so
    /// all history goes. Returns the other landed paths that have the same bytes as one of them.
    pub fn purge(&self, manifest: &mut Manifest, paths: &BTreeSet<String>) -> Result<BTreeSet<String>> {
        let mut copies = self.copies_of(paths).unwrap_or_default();
        let purge = self.lander().purge(manifest, paths)?;
        let command = "forget --purge";
        let built =
            self.build(manifest, &Build { command, up_to: Layer::Gold, from_scratch: false, fresh: &HashSet::new() })?;
        self.write_reports(&built.record)?;
        self.checkpoint_and_vacuum(Transaction::begin(self.lake.tables.clone())?, command, Duration::ZERO)?;
        purge.finish(&*self.lake.landing)?;
        let equal = manifest.keys().filter(|(_, entry)| purge.versions.contains(entry.sha256_landed.as_str()));
        copies.extend(equal.map(|(_, entry)| entry.landed_relpath.to_string()));
        Ok(&copies - &purge.paths)
    }

    /// The files that silver takes for the same measurement as one of these, such as a longer copy of a log.
    pub fn copies_of(&self, paths: &BTreeSet<String>) -> Result<BTreeSet<String>> {
        let files = self.inputs_at(&self.lake.latest_run()?.unwrap_or_default())?.rows::<FileRow>()?;
        let by_original =
            files.iter().into_group_map_by(|file| file.duplicate_of.as_ref().unwrap_or(&file.source_file));
        let groups =
            by_original.values().filter(|group| group.iter().any(|file| paths.contains(file.source_file.as_str())));
        Ok(&groups.flatten().map(|file| file.source_file.to_string()).collect::<BTreeSet<_>>() - paths)
    }

    /// After a command has filled the disk: deletes what it wrote in vain.
    pub fn free_space(&self) -> Result<()> {
        let _lock = self.lake.lock(Access::Write, self.progress)?;
        lake::clear_leftovers(&*self.lake.tables)?;
        settled_manifest(&*self.lake.landing).map(drop)
    }
}

impl Upkeep {
    fn count(&mut self, garbage: &Garbage) {
        self.runs_removed += garbage.runs.len() as u64;
        self.files_removed += garbage.files.len() as u64;
        self.bytes_removed += garbage.files.values().sum::<u64>();
    }
}
