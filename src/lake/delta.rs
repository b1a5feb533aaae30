//! Delta logs. `deltalake` encodes commits, replays logs and makes checkpoints; the bytes go through our store, since
//! its own writes are never synced.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use deltalake::kernel::transaction::CommitData;
use deltalake::protocol::{DeltaOperation, SaveMode};
use deltalake::{DeltaTable, DeltaTableBuilder};
use itertools::Itertools;
use serde_json::{Map, Value};
use tempfile::TempDir;

use super::actions;
use super::layout::{checkpoint_name, commit_name, log_dir, log_key, log_version};
use super::outage::is_outage;
use super::record::{DataFile, Pin};
use super::runtime::block_on;
use super::store::{Created, Store};
use crate::table::Table;

/// A checkpoint is made when a reader would have to replay between this many log files and twice as many. The number
/// differs by table, so that no one run makes them all.
const CHECKPOINT_FROM: u64 = 32;
const LAST_CHECKPOINT: &str = "_last_checkpoint";

/// One table's log.
pub(super) struct DeltaLog<'a> {
    pub store: &'a dyn Store,
    pub table_name: &'a str,
}

impl DeltaLog<'_> {
    /// Makes `files` the table's content, in one commit after `head`, with no retry.
    pub fn commit(&self, table: &Table, head: Option<&Pin>, files: &[DataFile], digest: &str) -> Result<Pin> {
        let (version, id, log) = match head {
            Some(head) => (head.version + 1, head.id.clone(), head.log.clone()),
            None => (0, uuid::Uuid::new_v4().to_string(), BTreeMap::new()),
        };
        let mut pin = Pin { version, id, shape: table.shape(), digest: digest.into(), files: files.to_vec(), log };
        let bytes = encode_commit(table, head, &pin)?;
        let created = self.store.create(&log_key(self.table_name, &commit_name(version)), &bytes)?;
        ensure!(created == Created::Yes, "something else wrote to {} during this run; run it again", self.table_name);

        pin.log.insert(commit_name(version), bytes.len() as u64);
        let stagger = xxhash_rust::xxh3::xxh3_64(self.table_name.as_bytes()) % CHECKPOINT_FROM;
        if pin.log.len() as u64 >= CHECKPOINT_FROM + stagger {
            self.checkpoint(&mut pin)?;
        }
        Ok(pin)
    }

    /// Writes a checkpoint of the pinned version, after which readers need no earlier log file.
    pub fn checkpoint(&self, pin: &mut Pin) -> Result<()> {
        let (copy, table) = self.open_copy(&pin.log)?;
        block_on(deltalake::checkpoints::create_checkpoint(&table, None))??;
        let made = |name: &str| std::fs::read(copy.path().join("_delta_log").join(name));
        let checkpoint = made(&checkpoint_name(table.snapshot()?.version()))?;
        let mut pointer: Map<String, Value> = serde_json::from_slice(&made(LAST_CHECKPOINT)?)?;
        pointer.insert("version".into(), pin.version.into());
        self.store.replace(&log_key(self.table_name, &checkpoint_name(pin.version)), &checkpoint)?;
        self.store.replace(&log_key(self.table_name, LAST_CHECKPOINT), &serde_json::to_vec(&pointer)?)?;
        pin.log.retain(|name, _| *name == commit_name(pin.version));
        pin.log.insert(checkpoint_name(pin.version), checkpoint.len() as u64);
        Ok(())
    }

    /// The table as it is now, with the commits that a killed run or another tool made after `pin`. Its shape and
    /// digest are left empty, so that the next commit states the columns anew and counts as a change of rows.
    pub fn head_after(&self, pin: &Pin) -> Result<Pin> {
        match self.replay_to_end(pin) {
            Ok(head) => Ok(Pin { shape: String::new(), ..head }),
            Err(error) if is_outage(&error) => Err(error),
            Err(error) => Err(error.context(format!(
                "{} is damaged (`benchlake run --rebuild` recovers from the landing)",
                self.table_name
            ))),
        }
    }

    /// [`Self::replay`] of the pinned log files, and of every commit after them.
    pub fn replay_to_end(&self, pin: &Pin) -> Result<Pin> {
        let mut log = pin.log.clone();
        let listed = self.store.list(&log_dir(self.table_name))?;
        for name in (pin.version + 1..).map(commit_name) {
            let Some(&bytes) = listed.get(&log_key(self.table_name, &name)) else { break };
            log.insert(name, bytes);
        }
        self.replay(log)
    }

    /// What any Delta reader makes of these log files, with no digest. An error if benchlake may not commit after them.
    pub fn replay(&self, log: BTreeMap<String, u64>) -> Result<Pin> {
        let (_copy, table) = self.open_copy(&log)?;
        let state = table.snapshot()?;
        actions::refuse_foreign_rules(state.protocol(), state.metadata())?;
        let files = state.log_data().into_iter().map(|file| DataFile {
            name: file.path().into_owned(),
            bytes: file.size().unsigned_abs(),
            rows: file.num_records().unwrap_or_default() as u64,
        });
        let version = log.keys().filter_map(|name| log_version(name)).max().unwrap_or_default();
        let id = state.metadata().id().to_owned();
        let shape = actions::shape(&state.schema());
        Ok(Pin { version, id, shape, digest: String::new(), files: files.collect(), log })
    }

    /// Opens a local copy of some log files, which works the same for a folder and a bucket. The commits after its
    /// checkpoint become one, since `deltalake` is slow to read each; so the copy's version is not the table's.
    fn open_copy(&self, log: &BTreeMap<String, u64>) -> Result<(TempDir, DeltaTable)> {
        let copy = tempfile::tempdir()?;
        let copied_log = copy.path().join("_delta_log");
        std::fs::create_dir(&copied_log)?;
        let checkpoint = log.keys().filter(|name| name.ends_with(".parquet")).find_map(|name| log_version(name));
        let mut latest = BTreeMap::new();
        for name in log.keys() {
            let key = log_key(self.table_name, name);
            let bytes = self.store.read(&key)?.with_context(|| format!("{} is missing", self.store.locate(&key)))?;
            if log_version(name) <= checkpoint {
                std::fs::write(copied_log.join(name), bytes)?;
                continue;
            }
            for action in serde_json::Deserializer::from_slice(&bytes).into_iter() {
                let action = action.with_context(|| format!("{} cannot be read", self.store.locate(&key)))?;
                latest.insert(subject(&action), action);
            }
        }
        if !latest.is_empty() {
            let merged = commit_name(checkpoint.map_or(0, |version| version + 1));
            std::fs::write(copied_log.join(merged), latest.into_values().map(Value::Object).join("\n"))?;
        }
        let url = url::Url::from_directory_path(copy.path()).ok().context("the temporary folder has no URL")?;
        let table = block_on(DeltaTableBuilder::from_url(url)?.load())?;
        let location = self.store.locate(&log_dir(self.table_name));
        Ok((copy, table.with_context(|| format!("the Delta log {location} cannot be read"))?))
    }
}

/// What an action is about. Of those with one subject, Delta keeps the last.
fn subject(action: &Map<String, Value>) -> String {
    let mut subject = String::new();
    for (kind, body) in action {
        match kind.as_str() {
            _ if body.is_null() => {}
            "add" | "remove" => subject += &body["path"].to_string(),
            _ => subject += &format!("{kind} {} {}", body["appId"], body["domain"]),
        }
    }
    subject
}

/// The bytes of the commit that takes a table from `head` to `next`.
fn encode_commit(table: &Table, head: Option<&Pin>, next: &Pin) -> Result<Bytes> {
    let mut commit = Vec::new();
    if head.is_none() {
        commit.push(actions::protocol()?);
    }
    if head.is_none_or(|head| head.shape != next.shape) {
        commit.push(actions::metadata(table, &next.id)?);
    }
    let live = head.map_or(&[][..], |head| &head.files);
    let removed = live.iter().filter(|file| !next.files.contains(file)).collect_vec();
    let added = next.files.iter().filter(|file| !live.contains(file));
    let data_change = head.is_none_or(|head| head.digest != next.digest);
    let operation = if data_change {
        let mode = if removed.is_empty() { SaveMode::Append } else { SaveMode::Overwrite };
        DeltaOperation::Write { mode, partition_by: None, predicate: None }
    } else {
        DeltaOperation::Optimize { predicate: None, target_size: 0 }
    };
    let now = chrono::Utc::now().timestamp_millis();
    commit.extend(removed.into_iter().map(|file| actions::remove(file, data_change, now)));
    commit.extend(added.map(|file| actions::add(file, data_change, now)));
    Ok(CommitData::new(commit, operation, HashMap::new(), Vec::new()).get_bytes()?)
}
