//! Deleting what no retained run needs: old table versions, and what a killed or failed run left. Needs the write lock.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Duration;

use anyhow::Result;
use itertools::Itertools;

use super::delta::{Log, commit_name, log_key, log_version};
use super::record::{self, RunRecord};
use super::store::{STAGING, Store};
use super::{data_key, table_dir};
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
        let mut garbage = Self { runs: RunRecord::numbers(store)?, files: store.list(STAGING)? };
        let mut retained = Vec::from_iter(garbage.runs.pop().map(|run| RunRecord::read(store, run)).transpose()?);
        let age = |record: &RunRecord| (chrono::Utc::now() - record.finished_at).to_std().unwrap_or_default();
        while retained.last().is_some_and(|successor| age(successor) < retention)
            && let Some(run) = garbage.runs.pop()
        {
            retained.extend(RunRecord::read_or_damage(store, run)?);
        }
        let needed = Needed::by(store, &retained)?;
        for layer in Layer::ALL {
            let listed = store.list(layer.name())?;
            let by_table = listed.into_iter().into_group_map_by(|(key, _)| key.split('/').nth(1).map(str::to_owned));
            for (table_name, files) in by_table {
                garbage.files.extend(needed.others(&table_name.unwrap_or_default(), files));
            }
        }
        Ok(garbage)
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

#[derive(Default)]
struct Needed {
    data_keys: HashSet<String>,
    /// For each table, the version from which its log is needed.
    log_from: HashMap<String, u64>,
}

impl Needed {
    /// `retained` has the latest record first.
    fn by(store: &dyn Store, retained: &[RunRecord]) -> Result<Self> {
        let mut needed = Self::default();
        let Some(latest) = retained.first() else { return Ok(needed) };
        let mut heads = Vec::new();
        for table_name in moved_tables(store, latest)? {
            // Other tools read the end of the log, even if no record pins it.
            heads.push((table_name, Log { store, table_name }.head_after(&latest.tables[table_name])?));
        }
        let pins =
            retained.iter().flat_map(|record| &record.tables).chain(heads.iter().map(|(name, pin)| (*name, pin)));
        for (name, pin) in pins.filter(|(name, pin)| latest.tables.get(*name).is_some_and(|now| now.id == pin.id)) {
            needed.data_keys.extend(pin.files.iter().map(|file| data_key(name, &file.name)));
            let first = pin.log.keys().find_map(|file| log_version(file)).unwrap_or_default();
            needed.log_from.entry(name.clone()).and_modify(|from| *from = first.min(*from)).or_insert(first);
        }
        Ok(needed)
    }

    /// Those of a folder's files that are not needed. A folder that someone else wrote is left alone.
    fn others(&self, table_name: &str, mut files: Vec<(String, u64)>) -> Vec<(String, u64)> {
        let log_prefix = log_key(table_name, "");
        let data_prefix = format!("{}/part-", table_dir(table_name));
        let is_like_ours = |key: &str| {
            let id = key.strip_prefix(&data_prefix).and_then(|name| name.strip_suffix(".parquet"));
            key.starts_with(&log_prefix) || id.is_some_and(|id| id.bytes().all(|byte| byte.is_ascii_hexdigit()))
        };
        match self.log_from.get(table_name) {
            Some(&from) => files.retain(|(key, _)| match key.strip_prefix(&log_prefix) {
                Some(name) => log_version(name).is_some_and(|version| version < from),
                None => key.starts_with(&data_key(table_name, "")) && !self.data_keys.contains(key),
            }),
            None if files.iter().all(|(key, _)| is_like_ours(key)) => {}
            None => files.clear(),
        }
        files
    }
}

/// The tables whose log goes on after their pin.
pub(super) fn moved_tables<'a>(store: &dyn Store, record: &'a RunRecord) -> Result<Vec<&'a String>> {
    let next_commits = record.tables.iter().map(|(name, pin)| log_key(name, &commit_name(pin.version + 1)));
    let sizes = store.sizes(&next_commits.collect_vec())?;
    Ok(record.tables.keys().zip(sizes).filter_map(|(name, size)| size.map(|_| name)).collect())
}
