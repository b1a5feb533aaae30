//! One command's changes to the tables. New files are staged and read by later steps; at the end each changed table
//! gets one Delta commit, and a run record publishes them all together.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;

use super::compact::Compaction;
use super::damage::{Depth, find_damage, refuse_damage};
use super::delta::Log;
use super::record::{DataFile, Pin, RunRecord};
use super::snapshot::Snapshot;
use super::store::{STAGING, Store, map_concurrently};
use super::vacuum::{clear_leftovers, moved_tables};
use super::{data_key, table_dir};
use crate::table::Table;

/// Needs the lake's write lock.
pub struct Transaction {
    /// What the next record will say. Its `tables` are the published ones until the commit.
    pub record: RunRecord,
    published: RunRecord,
    snapshot: Snapshot,
    staged: BTreeMap<&'static str, &'static Table>,
    checkpoints_all: bool,
}

impl Transaction {
    /// Refuses damaged tables.
    pub fn begin(store: Arc<dyn Store>) -> Result<Self> {
        let record = RunRecord::latest(&*store)?.unwrap_or_default();
        if !record.is_rebuilding {
            refuse_damage(&*store, &record.tables)?;
        }
        Self::after(store, record)
    }

    /// Starts from empty tables. Those that are healthy keep their history; damaged ones are made anew.
    pub fn begin_rebuild(store: Arc<dyn Store>) -> Result<Self> {
        let mut record = RunRecord::default();
        if let Some(&run) = RunRecord::numbers(&*store)?.last() {
            record = RunRecord::read_or_damage(&*store, run)?.unwrap_or(RunRecord { run, ..RunRecord::default() });
            let damage = find_damage(&*store, &record.tables, Depth::Content)?;
            let moved = moved_tables(&*store, &record)?.into_iter().cloned().collect_vec();
            let is_lost = |table_name: &String, pin: &mut Pin| {
                damage.contains_key(table_name)
                    || (moved.contains(table_name) && Log { store: &*store, table_name }.head_after(pin).is_err())
            };
            if record.tables.extract_if(.., is_lost).count() > 0 {
                // Readers then refuse the record, where they would have taken those tables for empty.
                record.layers.clear();
            }
            // Recorded at once, so that whichever run comes after a kill finishes the rebuild.
            record.is_rebuilding = true;
            record.command = "run --rebuild".into();
            record.append(&*store)?;
        }
        Self::after(store, record)
    }

    fn after(store: Arc<dyn Store>, published: RunRecord) -> Result<Self> {
        clear_leftovers(&*store)?;
        let (mut record, mut snapshot) = (published.clone(), Snapshot::of(store, &published));
        record.changes = Default::default();
        if record.is_rebuilding {
            record.layers.clear();
            record.steps.clear();
            snapshot.tables.clear();
        }
        Ok(Self { record, published, snapshot, staged: BTreeMap::new(), checkpoints_all: false })
    }

    /// To be called before any file is written, so that the next command looks for leftovers if this one fails.
    pub fn expect_writes(&self) -> Result<()> {
        let store = &self.snapshot.store;
        store.put(store.scratch()?, &format!("{STAGING}/unfinished"))
    }

    /// Stages the table with its small files merged.
    pub fn compact(&mut self, table: &'static Table, compaction: Compaction) -> Result<()> {
        if let Some(files) = compaction.apply(table, &self.snapshot)? {
            self.stage(table, files, self.snapshot.digest(table.name).unwrap_or_default().to_owned());
        }
        Ok(())
    }

    /// Has the commit end every table's log with a checkpoint, so that all before it can be deleted.
    pub fn checkpoint_all(&mut self) {
        self.checkpoints_all = true;
    }

    /// The tables with everything staged so far.
    pub fn snapshot(&self) -> &Snapshot {
        &self.snapshot
    }

    /// Makes these files the table's content. With the digest that it already has, they must hold the same rows.
    pub fn stage(&mut self, table: &'static Table, files: Vec<DataFile>, digest: String) {
        if self.snapshot.digest(table.name) != Some(&digest) || self.snapshot.files(table.name) != files {
            self.snapshot.set(table.name, files, digest);
        }
        self.staged.insert(table.name, table);
    }

    /// Stages a whole table's new file, unless the table has just those rows already.
    pub fn stage_whole(&mut self, table: &'static Table, file: DataFile, digest: String) -> Result<()> {
        if self.snapshot.digest(table.name) == Some(&digest) {
            return self.snapshot.store.delete(&[data_key(table.name, &file.name)]);
        }
        self.stage(table, vec![file], digest);
        Ok(())
    }

    /// Deletes a table, with its history.
    pub fn drop_table(&mut self, table_name: &str) {
        self.snapshot.tables.remove(table_name);
        self.staged.remove(table_name);
    }

    /// Commits and records what changed, if anything did. `known` are the tables that can be put back to their
    /// pinned content where a killed run left a commit. Returns the latest record and the tables that changed.
    pub fn commit(mut self, command: &str, known: &[&'static Table]) -> Result<(RunRecord, Vec<&'static str>)> {
        let store = &*self.snapshot.store.clone();
        let moved = moved_tables(store, &self.published)?.into_iter().cloned().collect_vec();
        self.staged.retain(|&name, table| {
            let pin = self.published.tables.get(name);
            pin.is_none_or(|pin| {
                pin.files != self.snapshot.files(name)
                    || pin.shape != table.shape()
                    || Some(pin.digest.as_str()) != self.snapshot.digest(name)
            })
        });
        let is_restorable = |table: &Table| {
            moved.iter().any(|name| name == table.name) && self.published.tables[table.name].shape == table.shape()
        };
        let restored = known.iter().filter(|table| is_restorable(table) && self.snapshot.digest(table.name).is_some());
        let changed = self.staged.values().chain(restored).copied().unique_by(|table| table.name).collect_vec();
        let dropped = self.published.tables.keys().filter(|name| self.snapshot.digest(name).is_none()).collect_vec();

        self.record.is_rebuilding = false;
        let is_idle = changed.is_empty()
            && dropped.is_empty()
            && self.record.models == self.published.models
            && !self.published.is_rebuilding
            && !(self.checkpoints_all && self.record.tables.values().any(Pin::lacks_checkpoint))
            && (&self.record.layers, &self.record.steps) == (&self.published.layers, &self.published.steps);
        if !is_idle {
            store.sync(&changed.iter().flat_map(|table| self.new_keys(table)).collect_vec())?;
            let pins = map_concurrently(&changed, |table| self.commit_table(store, table, &moved))?;
            self.record.tables.extend(changed.iter().map(|table| table.name.to_owned()).zip(pins));
            self.record.tables.retain(|name, _| !dropped.contains(&name));
            if self.checkpoints_all {
                checkpoint_all(store, &mut self.record)?;
            }
            self.record.command = command.into();
            self.record.append(store)?;
            dropped.iter().try_for_each(|name| store.delete_dir(&table_dir(name)))?;
        }
        store.delete_dir(STAGING)?;
        Ok((self.record, changed.iter().map(|table| table.name).collect()))
    }

    fn new_keys(&self, table: &Table) -> Vec<String> {
        let published = self.published.tables.get(table.name).map_or(&[][..], |pin| &pin.files);
        let new = self.snapshot.files(table.name).iter().filter(|file| !published.contains(file));
        new.map(|file| data_key(table.name, &file.name)).collect()
    }

    fn commit_table(&self, store: &dyn Store, table: &'static Table, moved: &[String]) -> Result<Pin> {
        let log = Log { store, table_name: table.name };
        let head = match self.published.tables.get(table.name) {
            Some(pin) if moved.iter().any(|name| name == table.name) => Some(log.head_after(pin)?),
            Some(pin) => Some(pin.clone()),
            None => {
                // No record vouches for what is in its folder: a killed first run, or damage.
                let new = self.new_keys(table);
                let leftovers = store.list(&table_dir(table.name))?.into_keys().filter(|key| !new.contains(key));
                store.delete(&leftovers.rev().collect_vec())?;
                None
            }
        };
        let digest = self.snapshot.digest(table.name).unwrap_or_default();
        let pin = log.commit(table, head.as_ref(), self.snapshot.files(table.name), digest)?;
        // A commit of its own, which tells those who follow the table's changes that it has none.
        let Some(files) = Compaction::ROUTINE.apply(table, &self.snapshot)? else { return Ok(pin) };
        let merged = files.iter().filter(|file| !pin.files.contains(file));
        store.sync(&merged.map(|file| data_key(table.name, &file.name)).collect_vec())?;
        log.commit(table, Some(&pin), &files, digest)
    }
}

fn checkpoint_all(store: &dyn Store, record: &mut RunRecord) -> Result<()> {
    let due = record.tables.iter().filter(|(_, pin)| pin.lacks_checkpoint()).collect_vec();
    let pins = map_concurrently(&due, |&(table_name, pin)| {
        let mut pin = pin.clone();
        Log { store, table_name }.checkpoint(&mut pin)?;
        Ok((table_name.clone(), pin))
    })?;
    record.tables.extend(pins);
    Ok(())
}
