//! The runs that a lake still has.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};

use super::workspace::Workspace;
use crate::lake::{Depth, Lake, Pin, RunRecord, Snapshot, find_damage, refuse_damage};
use crate::progress::Progress;
use crate::table::{Time, rfc3339};

pub struct History<'a> {
    lake: &'a Lake,
    progress: &'a dyn Progress,
}

impl<'a> History<'a> {
    pub fn of(workspace: &'a Workspace) -> Self {
        Self { lake: &workspace.lake, progress: workspace.progress }
    }

    pub fn tables_at(&self, record: &RunRecord) -> Snapshot {
        Snapshot::of(self.lake.tables.clone(), record)
    }

    /// The finished runs, oldest first, without those whose record is damaged.
    pub fn runs(&self) -> Result<Vec<RunRecord>> {
        let mut runs = Vec::new();
        for run in RunRecord::numbers(&*self.lake.tables)? {
            match RunRecord::read(&*self.lake.tables, run) {
                Ok(record) if record.is_rebuilding => {}
                Ok(record) => runs.push(record.without_broken_models()),
                Err(error) => self.progress.note(&format!("run {run} is left out: {error:#}")),
            }
        }
        Ok(runs)
    }

    pub fn run_numbered(&self, run: u64) -> Result<RunRecord> {
        let numbers = RunRecord::numbers(&*self.lake.tables)?;
        let last = numbers.last().copied().unwrap_or_default();
        ensure!(
            (1..=last).contains(&run),
            "there is no run {run}: the last is {last}, and `benchlake history` lists them"
        );
        ensure!(numbers.contains(&run), "`benchlake maintain` or a purge has removed run {run} and its tables");
        let record = RunRecord::read(&*self.lake.tables, run)?;
        ensure!(!record.is_rebuilding, "run {run} only marks the start of a rebuild: see `benchlake history`");
        Ok(record.without_broken_models())
    }

    /// The last run that had finished by then.
    pub fn run_at(&self, time: Time) -> Result<RunRecord> {
        let mut runs = self.runs()?;
        let first = runs.first().context("there are no runs yet")?;
        let (first_run, first_time) = (first.run, rfc3339(first.finished_at));
        runs.retain(|record| record.finished_at <= time);
        runs.pop().with_context(|| match first_run {
            1 => format!("no run had finished by {}: the first did at {first_time}", rfc3339(time)),
            _ => format!("`benchlake maintain` or a purge has removed the runs before {first_run}, of {first_time}"),
        })
    }

    /// Whether a table's files, as an earlier run left them, are still there.
    pub fn check_kept(&self, record: &RunRecord, table_name: &str) -> Result<()> {
        let store = &*self.lake.tables;
        let Some((name, pin)) = record.tables.get_key_value(table_name) else { return Ok(()) };
        if find_damage(store, [(name, &Pin { log: BTreeMap::new(), ..pin.clone() })], Depth::Sizes)?.is_empty() {
            return Ok(());
        }
        refuse_damage(store, self.lake.latest_run()?.unwrap_or_default().tables.get_key_value(name))?;
        bail!(
            "{name} of run {} is gone: `benchlake maintain` or a purge has removed it, or its model was deleted",
            record.run
        )
    }
}
