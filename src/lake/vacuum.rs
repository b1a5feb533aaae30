//! Deleting what no retained run needs: old table versions, and what a killed or failed run left. Needs the write lock.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Duration;

use anyhow::Result;
use itertools::Itertools;

use super::damage::moved_tables;
use super::delta::DeltaLog;
use super::layout::{data_key, log_key, log_version};
use super::record::{self, Pin, RunRecord};
use super::store::{STAGING, Store};
use crate::table::Layer;

/// What can go.
#[derive(Default)]
pub struct Garbage {
    pub runs: Vec<u64>,
    /// Data, log and staged files, with their sizes.
    pub files: BTreeMap<String, u64>,
}

impl Garbage {
    /// Spares the latest run, and each that was the latest at some time within `retention`.
    pub fn find(store: &dyn Store, retention: Duration) -> Result<Self> {
        let mut runs = RunRecord::numbers(store)?;
        let mut retained = Vec::new();
        if let Some(latest) = runs.pop() {
            retained.push(RunRecord::read(store, latest)?);
        }
        while retained.last().is_some_and(|successor| age(successor) < retention)
            && let Some(run) = runs.pop()
        {
            if let Ok(record) = RunRecord::read_or_damage(store, run)? {
                retained.push(record);
            }
        }
        let needed = NeededFiles::of(store, &retained)?;
        let mut files = store.list(STAGING)?;
        for layer in Layer::ALL {
            let listed = store.list(layer.name())?;
            let by_table = listed.into_iter().into_group_map_by(|(key, _)| table_folder(key).to_owned());
            for (table_name, in_folder) in by_table {
                files.extend(needed.unneeded(&table_name, in_folder));
            }
        }
        Ok(Self { runs, files })
    }

    /// The records go first, so that none is left pinning a file that is gone.
    pub fn delete(&self, store: &dyn Store) -> Result<()> {
        store.delete(&self.runs.iter().map(|&run| record::key(run)).collect_vec())?;
        let (staged, others): (Vec<_>, Vec<_>) = self.files.keys().cloned().partition(|key| key.starts_with(STAGING));
        store.delete(&others)?;
        store.delete(&staged)
    }
}

/// Deletes the files of a command that did not finish. Such a command leaves something in the staging folder.
pub fn clear_leftovers(store: &dyn Store) -> Result<()> {
    if store.list(STAGING)?.is_empty() {
        return Ok(());
    }
    Garbage::find(store, Duration::MAX)?.delete(store)
}

fn age(record: &RunRecord) -> Duration {
    (chrono::Utc::now() - record.finished_at).to_std().unwrap_or_default()
}

/// Of a key such as `gold/gold_capacity/part-1.parquet`.
fn table_folder(key: &str) -> &str {
    key.split('/').nth(1).unwrap_or_default()
}

#[derive(Default)]
struct NeededFiles {
    data_keys: HashSet<String>,
    /// For each table, the version from which its log is needed.
    log_from: HashMap<String, u64>,
}

impl NeededFiles {
    /// `retained` has the latest record first.
    fn of(store: &dyn Store, retained: &[RunRecord]) -> Result<Self> {
        let mut needed = Self::default();
        let Some(latest) = retained.first() else { return Ok(needed) };
        for (table_name, pin) in retained.iter().flat_map(|record| &record.tables) {
            // A table that was dropped or made anew since has taken this version along.
            if latest.tables.get(table_name).is_some_and(|now| now.id == pin.id) {
                needed.add(table_name, pin);
            }
        }
        for table_name in moved_tables(store, latest)? {
            // Other tools read the end of the log, even if no record pins it.
            needed.add(table_name, &DeltaLog { store, table_name }.head_after(&latest.tables[table_name])?);
        }
        Ok(needed)
    }

    fn add(&mut self, table_name: &str, pin: &Pin) {
        self.data_keys.extend(pin.files.iter().map(|file| data_key(table_name, &file.name)));
        let first = pin.log.keys().find_map(|file_name| log_version(file_name)).unwrap_or_default();
        let from = self.log_from.entry(table_name.to_owned()).or_insert(first);
        *from = first.min(*from);
    }

    /// Those of a folder's files that are not needed. A folder that someone else wrote is left alone.
    fn unneeded(&self, table_name: &str, mut files: Vec<(String, u64)>) -> Vec<(String, u64)> {
        match self.log_from.get(table_name) {
            Some(&log_from) => files.retain(|(key, _)| self.can_go(table_name, key, log_from)),
            None if files.iter().all(|(key, _)| is_like_ours(table_name, key)) => {}
            None => files.clear(),
        }
        files
    }

    fn can_go(&self, table_name: &str, key: &str, log_from: u64) -> bool {
        if let Some(file_name) = key.strip_prefix(&log_key(table_name, "")) {
            return log_version(file_name).is_some_and(|version| version < log_from);
        }
        match key.strip_prefix(&data_key(table_name, "")) {
            Some(path) => !self.data_keys.contains(key) && !path.split('/').any(is_hidden),
            None => false,
        }
    }
}

/// Other tools keep their own state under such names, as Spark does in `_checkpoints`, and Delta's vacuum spares them.
/// It makes the same two exceptions, which hold copies of rows.
fn is_hidden(name: &str) -> bool {
    name.starts_with(['_', '.']) && !["_change_data", "_delta_index"].contains(&name)
}

fn is_like_ours(table_name: &str, key: &str) -> bool {
    if key.starts_with(&log_key(table_name, "")) {
        return true;
    }
    let Some(rest) = key.strip_prefix(&data_key(table_name, "part-")) else { return false };
    rest.strip_suffix(".parquet").is_some_and(|id| id.bytes().all(|byte| byte.is_ascii_hexdigit()))
}
