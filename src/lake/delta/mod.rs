//! Delta logs: commits, checkpoints and replay, for tables at reader 1 and writer 2.

mod actions;
mod checkpoint;
mod schema;
mod state;

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use serde_json::json;

use self::actions::{Action, Add, Metadata, Protocol, Remove};
use self::state::{PlainTable, State};
use super::layout::{checkpoint_name, commit_name, log_dir, log_key, log_version};
use super::outage::is_outage;
use super::record::{DataFile, Pin};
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
        let actions = self.state_after(&pin.log)?.into_checkpoint(now());
        let checkpoint = checkpoint::encode(&actions)?;
        let pointer = json!({"version": pin.version, "size": actions.len(), "sizeInBytes": checkpoint.len()});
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
        let PlainTable { id, shape, files } = self.state_after(&log)?.plain_table()?;
        let version = log.keys().filter_map(|name| log_version(name)).max().unwrap_or_default();
        Ok(Pin { version, id, shape, digest: String::new(), files, log })
    }

    /// A checkpoint sorts before the commit of its version, which then says again what the checkpoint has.
    fn state_after(&self, log: &BTreeMap<String, u64>) -> Result<State> {
        let mut state = State::default();
        for name in log.keys() {
            let key = log_key(self.table_name, name);
            let bytes = self.store.read(&key)?.with_context(|| format!("{} is missing", self.store.locate(&key)))?;
            let actions = if name.ends_with(".parquet") { checkpoint::decode(bytes) } else { parse_actions(&bytes) };
            for action in actions.with_context(|| format!("{} cannot be read", self.store.locate(&key)))? {
                state.apply(action);
            }
        }
        Ok(state)
    }
}

fn parse_actions(json_lines: &[u8]) -> Result<Vec<Action>> {
    Ok(serde_json::Deserializer::from_slice(json_lines).into_iter().try_collect()?)
}

/// In the log's unit.
fn now() -> i64 {
    chrono::Utc::now().timestamp_millis()
}

/// The bytes of the commit that takes a table from `head` to `next`.
fn encode_commit(table: &Table, head: Option<&Pin>, next: &Pin) -> Result<Vec<u8>> {
    let live = head.map_or(&[][..], |head| &head.files);
    let removed = live.iter().filter(|file| !next.files.contains(file)).collect_vec();
    let added = next.files.iter().filter(|file| !live.contains(file));
    let data_change = head.is_none_or(|head| head.digest != next.digest);
    let (operation, parameters) = match (data_change, removed.is_empty()) {
        (true, true) => ("WRITE", json!({"mode": "Append"})),
        (true, false) => ("WRITE", json!({"mode": "Overwrite"})),
        (false, _) => ("OPTIMIZE", json!({})),
    };
    let now = now();
    let engine = concat!("benchlake/", env!("CARGO_PKG_VERSION"));
    let info =
        json!({"timestamp": now, "operation": operation, "operationParameters": parameters, "engineInfo": engine});

    let mut commit = vec![Action { commit_info: Some(info), ..Action::default() }];
    if head.is_none() {
        commit.push(Action { protocol: Some(Protocol::OURS), ..Action::default() });
    }
    if head.is_none_or(|head| head.shape != next.shape) {
        commit.push(Action { meta_data: Some(Metadata::of(table, &next.id, now)?), ..Action::default() });
    }
    for file in removed {
        commit.push(Action { remove: Some(Remove::of(file, data_change, now)), ..Action::default() });
    }
    for file in added {
        commit.push(Action { add: Some(Add::of(file, data_change, now)), ..Action::default() });
    }
    let lines: Vec<String> = commit.iter().map(serde_json::to_string).try_collect()?;
    Ok(lines.join("\n").into_bytes())
}
