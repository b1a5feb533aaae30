//! Delta logs. `deltalake` encodes commits, replays logs and makes checkpoints; the bytes go through our store, since
//! its own writes are never synced.

use std::collections::{BTreeMap, HashMap};
use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};
use deltalake::kernel::transaction::CommitData;
use deltalake::kernel::{
    Action, Add, ArrayType, DataType, Metadata, MetadataExt, Remove, StructField, StructType, new_metadata,
};
use deltalake::protocol::{DeltaOperation, SaveMode};
use deltalake::{DeltaTable, DeltaTableBuilder};
use itertools::Itertools;
use serde_json::{Map, Value, json};
use tempfile::TempDir;

use super::record::{DataFile, Pin};
use super::store::{Created, Store};
use super::table_dir;
use crate::table::{Table, Type};

/// A checkpoint is made when a reader would have to replay between this many log files and twice as many. The number
/// differs by table, so that no one run makes them all.
const CHECKPOINT_FROM: u64 = 32;
const LAST_CHECKPOINT: &str = "_last_checkpoint";

pub(super) fn block_on<T>(future: impl Future<Output = T>) -> Result<T> {
    static RUNTIME: LazyLock<std::io::Result<tokio::runtime::Runtime>> =
        LazyLock::new(|| tokio::runtime::Builder::new_multi_thread().enable_all().build());
    Ok(RUNTIME.as_ref().context("cannot start threads")?.block_on(future))
}

pub(super) fn log_dir(table_name: &str) -> String {
    format!("{}/_delta_log", table_dir(table_name))
}

pub(super) fn log_key(table_name: &str, file_name: &str) -> String {
    format!("{}/{file_name}", log_dir(table_name))
}

pub(super) fn commit_name(version: u64) -> String {
    format!("{version:020}.json")
}

fn checkpoint_name(version: u64) -> String {
    format!("{version:020}.checkpoint.parquet")
}

pub(super) fn log_version(file_name: &str) -> Option<u64> {
    file_name.split('.').next()?.parse().ok()
}

/// One table's log.
pub(super) struct Log<'a> {
    pub store: &'a dyn Store,
    pub table_name: &'a str,
}

impl Log<'_> {
    /// Makes `files` the table's content, in one commit after `head`, with no retry.
    pub fn commit(&self, table: &Table, head: Option<&Pin>, files: &[DataFile], digest: &str) -> Result<Pin> {
        let id = head.map_or_else(|| uuid::Uuid::new_v4().to_string(), |head| head.id.clone());
        let mut actions = Vec::new();
        if head.is_none() {
            actions
                .push(Action::Protocol(serde_json::from_value(json!({"minReaderVersion": 1, "minWriterVersion": 2}))?));
        }
        if head.is_none_or(|head| head.shape != table.shape()) {
            actions.push(Action::Metadata(metadata(table, &id)?));
        }
        let live = head.map_or(&[][..], |head| &head.files);
        let data_change = head.is_none_or(|head| head.digest != digest);
        let now = chrono::Utc::now().timestamp_millis();
        let removed: Vec<_> = live.iter().filter(|file| !files.contains(file)).collect();
        let operation = match (data_change, removed.is_empty()) {
            (false, _) => DeltaOperation::Optimize { predicate: None, target_size: 0 },
            (true, true) => DeltaOperation::Write { mode: SaveMode::Append, partition_by: None, predicate: None },
            (true, false) => DeltaOperation::Write { mode: SaveMode::Overwrite, partition_by: None, predicate: None },
        };
        actions.extend(removed.into_iter().map(|file| remove(file, data_change, now)));
        actions.extend(files.iter().filter(|file| !live.contains(file)).map(|file| add(file, data_change, now)));

        let version = head.map_or(0, |head| head.version + 1);
        let bytes = CommitData::new(actions, operation, HashMap::new(), Vec::new()).get_bytes()?;
        let created = self.store.create(&log_key(self.table_name, &commit_name(version)), &bytes)?;
        ensure!(created == Created::Yes, "something else wrote to {} during this run; run it again", self.table_name);

        let mut log = head.map(|head| head.log.clone()).unwrap_or_default();
        log.insert(commit_name(version), bytes.len() as u64);
        let mut pin = Pin { version, id, shape: table.shape(), digest: digest.into(), files: files.to_vec(), log };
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
    /// digest are unknown, and left empty.
    pub fn head_after(&self, pin: &Pin) -> Result<Pin> {
        let mut log = pin.log.clone();
        let listed = self.store.list(&log_dir(self.table_name))?;
        let later = (pin.version + 1..).map(commit_name);
        log.extend(later.map_while(|name| listed.get(&log_key(self.table_name, &name)).map(|&bytes| (name, bytes))));
        self.replay(log).with_context(|| {
            format!("{} is damaged (`benchlake run --rebuild` recovers from the landing)", self.table_name)
        })
    }

    /// What any Delta reader makes of these log files.
    pub fn replay(&self, log: BTreeMap<String, u64>) -> Result<Pin> {
        let (_copy, table) = self.open_copy(&log)?;
        let state = table.snapshot()?;
        let files = state.log_data().into_iter().map(|file| DataFile {
            name: file.path().into_owned(),
            bytes: file.size().unsigned_abs(),
            rows: file.num_records().unwrap_or_default() as u64,
        });
        let version = log.keys().filter_map(|name| log_version(name)).max().unwrap_or_default();
        let id = state.metadata().id().to_owned();
        Ok(Pin { version, id, shape: String::new(), digest: String::new(), files: files.collect(), log })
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
    let of = |(kind, body): (&String, &Value)| match kind.as_str() {
        "add" | "remove" => body["path"].to_string(),
        _ => format!("{kind} {} {}", body["appId"], body["domain"]),
    };
    action.iter().filter(|(_, body)| !body.is_null()).map(of).collect()
}

fn metadata(table: &Table, id: &str) -> Result<Metadata> {
    let fields = table.columns().map(|column| {
        let kind = match column.kind {
            Type::Bool => DataType::BOOLEAN,
            Type::Int => DataType::LONG,
            Type::Float => DataType::DOUBLE,
            Type::Text => DataType::STRING,
            Type::Time => DataType::TIMESTAMP,
            Type::Date => DataType::DATE,
            Type::TextList => ArrayType::new(DataType::STRING, true).into(),
        };
        StructField::nullable(column.name, kind).with_metadata([("comment", column.meaning().to_owned())])
    });
    let metadata = new_metadata(&StructType::try_new(fields)?, Vec::<String>::new(), Vec::<(String, String)>::new())?;
    Ok(metadata.with_table_id(id.into())?.with_name(table.name.into())?.with_description(table.description().into())?)
}

/// The only statistic is the row count: bounds would copy users' text into the log, and a wrong one loses rows.
fn add(file: &DataFile, data_change: bool, now: i64) -> Action {
    Action::Add(Add {
        path: file.name.clone(),
        size: file.bytes as i64,
        modification_time: now,
        data_change,
        stats: Some(json!({"numRecords": file.rows}).to_string()),
        ..Add::default()
    })
}

fn remove(file: &DataFile, data_change: bool, now: i64) -> Action {
    Action::Remove(Remove {
        path: file.name.clone(),
        data_change,
        deletion_timestamp: Some(now),
        extended_file_metadata: Some(true),
        partition_values: Some(HashMap::new()),
        size: Some(file.bytes as i64),
        ..Remove::default()
    })
}
