//! One command's changes to the tables. New files are staged and read by later steps; at the end each changed table
//! gets one Delta commit, and a run record publishes them all together.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use itertools::Itertools;

use super::compact::Compaction;
use super::damage::{Depth, find_damage, moved_tables, refuse_to_commit_over_damage};
use super::delta::DeltaLog;
use super::layout::{data_key, table_dir};
use super::lock::WritableTables;
use super::record::{DataFile, Pin, RunRecord};
use super::snapshot::Snapshot;
use super::store::{STAGING, Store, map_concurrently};
use super::vacuum::clear_leftovers;
use crate::table::Table;

pub struct Transaction<'lock> {
    /// What the next record will say. Its `tables` are the published ones until the commit.
    pub record: RunRecord,
    tables: WritableTables<'lock>,
    published: RunRecord,
    snapshot: Snapshot,
    staged: BTreeMap<&'static str, &'static Table>,
    described_anew: BTreeSet<&'static str>,
    checkpoints_all: bool,
}

impl<'lock> Transaction<'lock> {
    /// Refuses damaged tables.
    pub fn begin(tables: WritableTables<'lock>) -> Result<Self> {
        let record = RunRecord::latest(tables.store())?.unwrap_or_default();
        if !record.is_rebuilding {
            refuse_to_commit_over_damage(tables.store(), &record)?;
        }
        Self::after(tables, record)
    }

    /// Starts from empty tables. Those that are healthy keep their history; damaged ones are made anew.
    pub fn begin_rebuild(tables: WritableTables<'lock>) -> Result<Self> {
        let store = tables.store();
        let Some(&run) = RunRecord::numbers(store)?.last() else { return Self::after(tables, RunRecord::default()) };
        let mut record = RunRecord::read_or_damage(store, run)?.unwrap_or(RunRecord { run, ..RunRecord::default() });
        let damage = find_damage(store, &record.tables, Depth::Content)?;
        if !damage.is_empty() {
            record.tables.retain(|name, _| !damage.contains_key(name));
            // Readers then refuse the record, where they would have taken those tables for empty.
            record.layers.clear();
        }
        // Recorded at once, so that whichever run comes after a kill finishes the rebuild.
        record.is_rebuilding = true;
        record.command = "run --rebuild".into();
        record.append(store)?;
        Self::after(tables, record)
    }

    fn after(tables: WritableTables<'lock>, published: RunRecord) -> Result<Self> {
        clear_leftovers(tables.store())?;
        let mut record = published.clone();
        let mut snapshot = Snapshot::of(tables.0.clone(), &published);
        record.changes = Default::default();
        if record.is_rebuilding {
            record.layers.clear();
            record.steps.clear();
            snapshot.tables.clear();
        }
        Ok(Self {
            record,
            tables,
            published,
            snapshot,
            staged: BTreeMap::new(),
            described_anew: BTreeSet::new(),
            checkpoints_all: false,
        })
    }

    /// To be called before any file is written, so that the next command looks for leftovers if this one fails.
    pub fn expect_writes(&self) -> Result<()> {
        let store = self.tables.store();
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
            return self.tables.store().delete(&[data_key(table.name, &file.name)]);
        }
        self.stage(table, vec![file], digest);
        Ok(())
    }

    /// Has the commit write the table's description to its log, even if its columns and rows are the same.
    pub fn describe_anew(&mut self, table: &'static Table) {
        self.described_anew.insert(table.name);
        self.staged.insert(table.name, table);
    }

    /// Deletes a table, with its history.
    pub fn drop_table(&mut self, table_name: &str) {
        self.snapshot.tables.remove(table_name);
        self.staged.remove(table_name);
    }

    /// Commits and records what changed, if anything did. `known` are the tables that can be put back to their
    /// pinned content where a killed run left a commit. Returns the latest record and the tables that changed.
    pub fn commit(mut self, command: &str, known: &[&'static Table]) -> Result<(RunRecord, Vec<&'static str>)> {
        let store = self.tables.store();
        let moved = moved_tables(store, &self.published)?.into_iter().cloned().collect_vec();
        let written = self.staged.values().filter(|table| self.differs_from_published(table));
        let restored = known.iter().filter(|table| self.can_restore(table, &moved));
        let changed = written.chain(restored).copied().unique_by(|table| table.name).collect_vec();
        let dropped = self.published.tables.keys().filter(|name| self.snapshot.digest(name).is_none()).collect_vec();

        self.record.is_rebuilding = false;
        if !changed.is_empty() || !dropped.is_empty() || self.record_has_news() {
            store.sync(&changed.iter().flat_map(|table| self.new_keys(table)).collect_vec())?;
            let pins = map_concurrently(&changed, |table| self.commit_table(store, table, &moved))?;
            self.record.tables.extend(changed.iter().map(|table| table.name.to_owned()).zip(pins));
            self.record.tables.retain(|name, _| !dropped.contains(&name));
            if self.checkpoints_all {
                checkpoint_all(store, &mut self.record)?;
            }
            self.record.command = command.into();
            self.record.append(store)?;
            for name in dropped {
                store.delete_dir(&table_dir(name))?;
            }
        }
        store.delete_dir(STAGING)?;
        Ok((self.record, changed.iter().map(|table| table.name).collect()))
    }

    fn differs_from_published(&self, table: &Table) -> bool {
        let Some(pin) = self.published.tables.get(table.name) else { return true };
        self.described_anew.contains(table.name)
            || pin.files != self.snapshot.files(table.name)
            || pin.shape != table.shape()
            || Some(pin.digest.as_str()) != self.snapshot.digest(table.name)
    }

    /// Whether its log has gone on after the pin, and a commit of the pinned files would put it back.
    fn can_restore(&self, table: &Table, moved: &[String]) -> bool {
        moved.iter().any(|name| name == table.name)
            && self.published.tables[table.name].shape == table.shape()
            && self.snapshot.digest(table.name).is_some()
    }

    /// Whether a new record is needed even if no table changed.
    fn record_has_news(&self) -> bool {
        let (record, published) = (&self.record, &self.published);
        published.is_rebuilding
            || published.is_of_earlier_format()
            || record.layers != published.layers
            || record.steps != published.steps
            || record.models != published.models
            || (self.checkpoints_all && record.tables.values().any(Pin::lacks_checkpoint))
    }

    fn new_keys(&self, table: &Table) -> Vec<String> {
        let published = self.published.tables.get(table.name).map_or(&[][..], |pin| &pin.files);
        let new = self.snapshot.files(table.name).iter().filter(|file| !published.contains(file));
        new.map(|file| data_key(table.name, &file.name)).collect()
    }

    fn commit_table(&self, store: &dyn Store, table: &'static Table, moved: &[String]) -> Result<Pin> {
        let log = DeltaLog { store, table_name: table.name };
        let mut head = match self.published.tables.get(table.name) {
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
        if let Some(head) = &mut head
            && self.described_anew.contains(table.name)
        {
            // A commit gives a table of unknown shape its metadata.
            head.shape.clear();
        }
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
        DeltaLog { store, table_name }.checkpoint(&mut pin)?;
        Ok((table_name.clone(), pin))
    })?;
    record.tables.extend(pins);
    Ok(())
}
