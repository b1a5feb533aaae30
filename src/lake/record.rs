//! Run records. Delta has no transaction across tables, so a command ends by pinning every table's version in one.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::format::{FORMAT_VERSION, check_format_version};
use super::store::{Created, Store};
use crate::table::{Column, Layer, Problems, Refresh, Table, Time, Type};

const RUNS_DIR: &str = "_runs";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RunRecord {
    pub format_version: u32,
    /// Counts from 1.
    pub run: u64,
    pub finished_at: Time,
    pub command: String,
    /// Of the inputs from which gold was built.
    pub inputs_digest: String,
    /// Set while a rebuild is unfinished: the next run must not trust the tables.
    pub is_rebuilding: bool,
    /// What each layer was built from. An idle run compares these and stops.
    pub layers: BTreeMap<Layer, String>,
    pub steps: BTreeMap<String, StepState>,
    pub tables: BTreeMap<String, Pin>,
    #[serde(default)]
    pub models: Models,
    #[serde(default)]
    pub settings_digest: String,
    #[serde(default)]
    pub changes: Changes,
    /// How many source files of each kind were not landed, as of when gold was built.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub skipped: BTreeMap<String, u64>,
}

/// The inputs that differ from the run before, whose record may be gone by the time someone asks.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Changes {
    pub added: Listed,
    pub replaced: Listed,
    pub seeds: Vec<String>,
    pub models: Vec<String>,
    pub settings: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Listed {
    pub count: u64,
    pub first: Vec<String>,
}

/// By file, such as `models/checks/no_failures.sql`.
pub type Models = BTreeMap<String, ModelState>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ModelState {
    pub text_digest: String,
    /// Of its text and the tables that it read.
    pub fingerprint: String,
    pub description: String,
    pub is_broken: bool,
    /// `None` for a check, and for a broken model that never had a table.
    pub table_name: Option<String>,
    pub columns: Vec<(String, Type)>,
    /// The tables that its query names.
    #[serde(default)]
    pub reads: Vec<String>,
    pub offenders: Offenders,
}

impl ModelState {
    /// Declarations are static, and a command makes few enough of these to leak them.
    pub fn declaration(&self) -> Option<&'static Table> {
        let name = self.table_name.clone()?.leak();
        let columns =
            self.columns.iter().map(|(name, kind)| Column { name: name.clone().leak(), kind: *kind, doc: "" });
        let (doc, own_columns) = (self.description.clone().leak(), columns.collect::<Vec<_>>().leak());
        Some(Box::leak(Box::new(Table { name, doc, refresh: Refresh::Whole, key: &[], own_columns })))
    }
}

/// The rows that a check returned.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Offenders {
    pub count: u64,
    pub headings: Vec<String>,
    pub first: Vec<Vec<String>>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct StepState {
    /// Of the step's logic and inputs.
    pub fingerprint: String,
    #[serde(default, skip_serializing_if = "has_none")]
    pub problems: Problems,
}

fn has_none(problems: &Problems) -> bool {
    problems.count() == 0
}

/// One version of a Delta table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pin {
    pub version: u64,
    /// The table's id in its Delta metadata.
    pub id: String,
    /// See [`crate::table::Table::shape`].
    pub shape: String,
    /// Equal for equal rows, so that a rebuild that changes nothing makes nothing stale.
    pub digest: String,
    pub files: Vec<DataFile>,
    /// The log files that a reader replays to get this version, with their sizes.
    pub log: BTreeMap<String, u64>,
}

impl Pin {
    /// Whether a reader replays more than one file to get this version.
    pub fn lacks_checkpoint(&self) -> bool {
        self.log.keys().filter(|name| name.ends_with(".json")).count() > 1
    }

    pub fn rows(&self) -> u64 {
        self.files.iter().map(|file| file.rows).sum()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct DataFile {
    pub name: String,
    pub bytes: u64,
    pub rows: u64,
}

impl RunRecord {
    /// In ascending order.
    pub fn numbers(store: &dyn Store) -> Result<Vec<u64>> {
        let mut numbers: Vec<u64> = store.list(RUNS_DIR)?.keys().filter_map(|key| number_of(key)).collect();
        numbers.sort_unstable();
        Ok(numbers)
    }

    pub(super) fn latest(store: &dyn Store) -> Result<Option<Self>> {
        Self::numbers(store)?.last().map(|&run| Self::read(store, run)).transpose()
    }

    pub fn read(store: &dyn Store, run: u64) -> Result<Self> {
        Self::read_or_damage(store, run)?.with_context(|| {
            format!("{} is damaged; `benchlake run --rebuild` recovers from the landing", store.locate(&key(run)))
        })
    }

    /// The outer error is one that a rebuild would not mend.
    pub(super) fn read_or_damage(store: &dyn Store, run: u64) -> Result<serde_json::Result<Self>> {
        let Some(json) = store.read(&key(run))? else {
            let is_past = (1..Self::numbers(store)?.pop().unwrap_or_default()).contains(&run);
            ensure!(!is_past, "`benchlake maintain` or a purge has removed run {run} and its table versions");
            bail!("there is no run {run}");
        };
        check_format_version(&json, &store.locate(&key(run)))?;
        Ok(serde_json::from_slice(&json))
    }

    /// Publishes this as the next record.
    pub(super) fn append(&mut self, store: &dyn Store) -> Result<()> {
        self.format_version = FORMAT_VERSION;
        self.run += 1;
        self.finished_at = chrono::SubsecRound::trunc_subsecs(chrono::Utc::now(), 3);
        let created = store.create(&key(self.run), &serde_json::to_vec_pretty(self)?)?;
        ensure!(created == Created::Yes, "another command recorded run {} first; run this one again", self.run);
        Ok(())
    }

    /// The empty record that stands for a lake with no run yet is of no format.
    pub(super) fn is_of_earlier_format(&self) -> bool {
        self.run > 0 && self.format_version < FORMAT_VERSION
    }

    /// The record as readers see it. A broken model's table is empty, and is pinned only to keep its history.
    pub fn without_broken_models(mut self) -> Self {
        for model in self.models.values_mut().filter(|model| model.is_broken) {
            model.columns.clear();
            if let Some(table_name) = model.table_name.take() {
                self.tables.remove(&table_name);
            }
        }
        self
    }

    /// Whether some landed file could not be read, so that the tables lack its rows.
    pub fn lacks_files(&self) -> bool {
        self.layers.values().any(String::is_empty)
    }

    /// Of every step, by file and line.
    pub fn problems(&self) -> Problems {
        let mut all = Problems::default();
        self.steps.values().for_each(|step| all.merge(&step.problems));
        all.listed.sort();
        all.listed.dedup();
        all
    }
}

fn number_of(key: &str) -> Option<u64> {
    key.strip_prefix(RUNS_DIR)?.strip_prefix('/')?.strip_suffix(".json")?.parse().ok()
}

pub(super) fn key(run: u64) -> String {
    format!("{RUNS_DIR}/{run}.json")
}
