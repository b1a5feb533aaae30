//! Whether the tables still are what a run record says.

use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};
use itertools::Itertools;

use super::delta::DeltaLog;
use super::layout::{commit_name, data_key, log_dir, log_key};
use super::outage::is_outage;
use super::read::{Columns, open_batches};
use super::record::{Pin, RunRecord};
use super::store::Store;

/// Each does all that the ones before it do.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Depth {
    /// Every file is there and has its size. This opens nothing, and is enough for reading the pinned rows.
    Sizes,
    /// Where a log goes on after its pin, it still describes a table that benchlake may commit to.
    Heads,
    /// Every log, replayed, gives the pinned files and columns.
    Logs,
    /// Every row decodes.
    Content,
}

/// What is wrong with each damaged table, by its name. An outage is an error, and never damage.
pub fn find_damage<'a>(
    store: &dyn Store,
    tables: impl IntoIterator<Item = (&'a String, &'a Pin)>,
    depth: Depth,
) -> Result<BTreeMap<String, String>> {
    if depth == Depth::Content {
        store.distrust_copies()?;
    }
    let tables = tables.into_iter().collect_vec();
    // Asked for together, since one listing of a bucket answers for all.
    let mut keys = Vec::new();
    for &(table_name, pin) in &tables {
        keys.extend(pinned_sizes(table_name, pin).map(|(key, _)| key));
        if depth >= Depth::Heads {
            keys.push(next_commit(table_name, pin));
        }
    }
    let sizes = store.sizes(&keys)?;
    let stored = keys.into_iter().zip(sizes).filter_map(|(key, size)| Some((key, size?))).collect();

    let mut damage = BTreeMap::new();
    for (table_name, pin) in tables {
        match (Inspection { store, stored: &stored, table_name, pin }).check(depth) {
            Ok(()) => {}
            Err(error) if is_outage(&error) => return Err(error),
            Err(error) => {
                damage.insert(table_name.clone(), format!("{error:#}"));
            }
        }
    }
    Ok(damage)
}

/// An error that names the first table whose pinned rows cannot be read.
pub fn refuse_damage<'a>(store: &dyn Store, tables: impl IntoIterator<Item = (&'a String, &'a Pin)>) -> Result<()> {
    refuse_first(&find_damage(store, tables, Depth::Sizes)?)
}

/// An error that names the first table to which nothing may be committed.
pub(super) fn refuse_to_commit_over_damage(store: &dyn Store, record: &RunRecord) -> Result<()> {
    // Format 1 did commit over a raised protocol, so one may be anywhere in its logs.
    let depth = if record.is_of_earlier_format() { Depth::Logs } else { Depth::Heads };
    refuse_first(&find_damage(store, &record.tables, depth)?)
}

fn refuse_first(damage: &BTreeMap<String, String>) -> Result<()> {
    match damage.first_key_value() {
        Some((name, cause)) => bail!("{name} is damaged: {cause}; `benchlake run --rebuild` recovers from the landing"),
        None => Ok(()),
    }
}

/// The tables whose log goes on after their pin.
pub(super) fn moved_tables<'a>(store: &dyn Store, record: &'a RunRecord) -> Result<Vec<&'a String>> {
    let next_commits = record.tables.iter().map(|(table_name, pin)| next_commit(table_name, pin)).collect_vec();
    let mut moved = Vec::new();
    for (table_name, size) in record.tables.keys().zip(store.sizes(&next_commits)?) {
        if size.is_some() {
            moved.push(table_name);
        }
    }
    Ok(moved)
}

/// Whether other tools, which read the end of a sound table's log, get other files or columns than `pin` has. Any run
/// puts such a table back.
pub fn has_strayed(store: &dyn Store, table_name: &str, pin: &Pin) -> Result<bool> {
    if store.sizes(&[next_commit(table_name, pin)])? == [None] {
        return Ok(false);
    }
    let head = DeltaLog { store, table_name }.replay_to_end(pin)?;
    Ok(head.shape != pin.shape || !have_same_files(&head, pin))
}

fn next_commit(table_name: &str, pin: &Pin) -> String {
    log_key(table_name, &commit_name(pin.version + 1))
}

fn pinned_sizes(table_name: &str, pin: &Pin) -> impl Iterator<Item = (String, u64)> {
    let data = pin.files.iter().map(move |file| (data_key(table_name, &file.name), file.bytes));
    let log = pin.log.iter().map(move |(file_name, &bytes)| (log_key(table_name, file_name), bytes));
    data.chain(log)
}

fn have_same_files(a: &Pin, b: &Pin) -> bool {
    a.files.iter().sorted().eq(b.files.iter().sorted())
}

/// The checks of one table.
struct Inspection<'a> {
    store: &'a dyn Store,
    /// The size of each key that was asked for and exists.
    stored: &'a BTreeMap<String, u64>,
    table_name: &'a str,
    pin: &'a Pin,
}

impl Inspection<'_> {
    fn check(&self, depth: Depth) -> Result<()> {
        self.check_sizes()?;
        if depth >= Depth::Heads && self.stored.contains_key(&next_commit(self.table_name, self.pin)) {
            self.log().replay_to_end(self.pin)?;
        }
        if depth >= Depth::Logs {
            self.check_log()?;
        }
        if depth >= Depth::Content {
            self.check_rows()?;
        }
        Ok(())
    }

    fn log(&self) -> DeltaLog<'_> {
        DeltaLog { store: self.store, table_name: self.table_name }
    }

    fn check_sizes(&self) -> Result<()> {
        for (key, bytes) in pinned_sizes(self.table_name, self.pin) {
            let Some(&found) = self.stored.get(&key) else { bail!("{} is missing", self.store.locate(&key)) };
            ensure!(found == bytes, "{} has {found} bytes, not {bytes}", self.store.locate(&key));
        }
        Ok(())
    }

    fn check_log(&self) -> Result<()> {
        let replayed = self.log().replay(self.pin.log.clone())?;
        let log = self.store.locate(&log_dir(self.table_name));
        ensure!(replayed.id == self.pin.id, "the Delta log {log} is that of another table");
        ensure!(replayed.shape == self.pin.shape, "the Delta log {log} has other columns than the run record pins");
        ensure!(have_same_files(&replayed, self.pin), "the Delta log {log} lists other files than the run record does");
        Ok(())
    }

    fn check_rows(&self) -> Result<()> {
        for file in &self.pin.files {
            let key = data_key(self.table_name, &file.name);
            let mut rows = 0;
            for batch in open_batches(self.store, &key, Columns::All, 0)? {
                rows += batch?.num_rows() as u64;
            }
            ensure!(rows == file.rows, "{} has {rows} rows, not {}", self.store.locate(&key), file.rows);
        }
        Ok(())
    }
}
