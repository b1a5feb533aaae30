//! What a Delta log's actions add up to: of those about one thing, the last counts.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;

use super::actions::{Action, Add, Metadata, Protocol, Remove, Transaction, name_in};
use super::schema::Schema;
use crate::lake::record::DataFile;

/// For how long a checkpoint remembers a removed file. It is Delta's default, which other tools' vacuum relies on.
const REMOVALS_KEPT: Duration = Duration::from_hours(7 * 24);

#[derive(Default)]
pub struct State {
    protocol: Option<Protocol>,
    metadata: Option<Metadata>,
    /// By application.
    transactions: BTreeMap<String, Transaction>,
    /// Both by file name.
    live: BTreeMap<String, Add>,
    removed: BTreeMap<String, Remove>,
}

/// A table that benchlake may commit to.
pub struct PlainTable {
    pub id: String,
    pub shape: String,
    pub files: Vec<DataFile>,
}

impl State {
    pub fn apply(&mut self, action: Action) {
        self.protocol = action.protocol.or(self.protocol.take());
        self.metadata = action.meta_data.or(self.metadata.take());
        if let Some(transaction) = action.txn {
            self.transactions.insert(transaction.app_id.clone(), transaction);
        }
        if let Some(add) = action.add {
            self.removed.remove(&name_in(&add.path));
            self.live.insert(name_in(&add.path), add);
        }
        if let Some(remove) = action.remove {
            self.live.remove(&name_in(&remove.path));
            self.removed.insert(name_in(&remove.path), remove);
        }
    }

    /// An error for a table whose writers must follow rules that benchlake does not. With deletion vectors on, for one,
    /// a plain `remove` removes nothing, and other readers count rows twice.
    pub fn plain_table(&self) -> Result<PlainTable> {
        let protocol = self.protocol.as_ref().context("its Delta log states no protocol")?;
        let metadata = self.metadata.as_ref().context("its Delta log states no columns")?;
        let (reader, writer) = (protocol.min_reader_version, protocol.min_writer_version);
        ensure!(
            reader <= Protocol::OURS.min_reader_version && writer <= Protocol::OURS.min_writer_version,
            "another tool raised its protocol to reader {reader}, writer {writer}"
        );
        let properties = metadata.configuration.keys().join(", ");
        ensure!(properties.is_empty(), "another tool set table properties on it ({properties})");
        ensure!(metadata.partition_columns.is_empty(), "another tool partitioned it");
        let schema: Schema =
            serde_json::from_str(&metadata.schema_string).context("the columns in its Delta log cannot be read")?;
        if let Some(column) = schema.constrained_column() {
            bail!("another tool put a constraint on its column {column}");
        }
        let files = self.live.values().map(Add::file).collect();
        Ok(PlainTable { id: metadata.id.clone(), shape: schema.shape(), files })
    }

    /// The rows of a checkpoint made at `now`. None of them is news to a reader who follows changes.
    pub fn into_checkpoint(self, now: i64) -> Vec<Action> {
        let mut rows = vec![
            Action { protocol: self.protocol, ..Action::default() },
            Action { meta_data: self.metadata, ..Action::default() },
        ];
        for transaction in self.transactions.into_values() {
            rows.push(Action { txn: Some(transaction), ..Action::default() });
        }
        for mut add in self.live.into_values() {
            add.data_change = false;
            rows.push(Action { add: Some(add), ..Action::default() });
        }
        let forgotten_before = now - REMOVALS_KEPT.as_millis() as i64;
        for mut remove in self.removed.into_values() {
            if remove.deletion_timestamp.is_some_and(|removed_at| removed_at > forgotten_before) {
                remove.data_change = false;
                rows.push(Action { remove: Some(remove), ..Action::default() });
            }
        }
        rows
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::super::checkpoint;
    use super::*;

    const DAY_MS: i64 = 86_400_000;

    fn replayed(actions: impl IntoIterator<Item = Value>) -> State {
        let metadata = json!({"metaData": {
            "id": "t", "format": {"provider": "parquet", "options": {}}, "partitionColumns": [], "configuration": {},
            "schemaString": r#"{"type":"struct","fields":[{"name":"n","type":"long","nullable":true,"metadata":{}}]}"#,
        }});
        let first = [json!({"protocol": {"minReaderVersion": 1, "minWriterVersion": 2}}), metadata];
        let mut state = State::default();
        for action in first.into_iter().chain(actions) {
            state.apply(serde_json::from_value(action).unwrap());
        }
        state
    }

    fn add(path: &str) -> Value {
        json!({"add": {"path": path, "partitionValues": {}, "size": 9, "modificationTime": 1, "dataChange": true,
            "stats": r#"{"numRecords":3,"minValues":{"n":1}}"#, "tags": null}})
    }

    fn remove(path: &str, day: i64) -> Value {
        json!({"remove": {"path": path, "deletionTimestamp": day * DAY_MS, "dataChange": true}})
    }

    #[test]
    fn the_last_action_about_a_file_counts_however_its_path_is_escaped() {
        let actions = [add("a"), add("b%20c"), add("d%2De"), remove("a", 1), remove("d-e", 1), add("a")];
        let files = replayed(actions).plain_table().unwrap().files;
        let file = |name: &str| DataFile { name: name.into(), bytes: 9, rows: 3 };
        assert!(files == [file("a"), file("b c")]);
        assert_eq!(Remove::of(&files[1], true, 0).path, "b%20c");
    }

    #[test]
    fn a_checkpoint_keeps_live_files_recent_removals_and_the_progress_of_others() {
        let progress = |version: i64| json!({"txn": {"appId": "stream", "version": version}});
        let actions =
            [add("old"), add("new"), add("live"), remove("old", 1), remove("new", 5), progress(8), progress(7)];
        let bytes = checkpoint::encode(&replayed(actions).into_checkpoint(10 * DAY_MS)).unwrap();

        let mut state = State::default();
        checkpoint::decode(bytes).unwrap().into_iter().for_each(|action| state.apply(action));
        assert!(state.plain_table().unwrap().files == [DataFile { name: "live".into(), bytes: 9, rows: 3 }]);
        assert_eq!(state.removed.keys().collect_vec(), ["new"]);
        assert_eq!(json!(state.transactions["stream"])["version"], 7);
    }
}
