//! Running silver and gold steps: each as soon as its inputs are there, and only if they changed.

use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;

use super::per_file::refresh_step;
use super::registry;
use super::staged::{Staged, stage, write_whole};
use super::workers::Workers;
use crate::digest;
use crate::lake::{StepState, Transaction};
use crate::overlap::occupying_a_core;
use crate::step::{Build, Inputs, Step};
use crate::table::{Layer, Problems, Refresh, Table};

pub fn run_steps(
    workers: Workers,
    transaction: &mut Transaction,
    steps: Vec<&'static Step>,
    inputs: &Inputs,
) -> Result<()> {
    let unfinished = steps.iter().flat_map(|step| step.writes).map(|table| table.name).collect();
    let schedule = Mutex::new(Schedule { transaction, waiting: steps, unfinished, failure: None });
    let scheduler = Scheduler { workers, inputs, schedule };
    rayon::scope_fifo(|scope| scheduler.start_ready(scope));
    let mut schedule = scheduler.schedule();
    if let Some(error) = schedule.failure.take() {
        return Err(error);
    }
    let waiting = schedule.waiting.iter().map(|step| step.name).join(", ");
    ensure!(waiting.is_empty(), "internal error: steps wait for each other: {waiting}");
    Ok(())
}

struct Scheduler<'a, 'lock> {
    workers: Workers<'a>,
    inputs: &'a Inputs,
    schedule: Mutex<Schedule<'a, 'lock>>,
}

struct Schedule<'a, 'lock> {
    transaction: &'a mut Transaction<'lock>,
    waiting: Vec<&'static Step>,
    /// The tables of the steps that are waiting or running.
    unfinished: BTreeSet<&'static str>,
    /// The first, after which no step is started.
    failure: Option<anyhow::Error>,
}

/// What a step that ran has made.
struct StepResult {
    state: StepState,
    staged: Vec<Staged>,
}

impl<'a, 'lock> Scheduler<'a, 'lock> {
    fn schedule(&self) -> MutexGuard<'_, Schedule<'a, 'lock>> {
        self.schedule.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn start_ready<'s>(&'s self, scope: &rayon::ScopeFifo<'s>) {
        let mut schedule = self.schedule();
        for step in schedule.take_ready() {
            let tables = schedule.transaction.snapshot().clone();
            let inputs = Inputs { tables, declared: Some(step.reads), ..self.inputs.clone() };
            let last_time = schedule.transaction.record.steps.get(step.name).map(|state| state.fingerprint.clone());
            scope.spawn_fifo(move |scope| {
                let result = run_if_stale(self.workers, step, &inputs, last_time);
                self.workers.workspace.progress.advance(1);
                self.schedule().finish(step, result.with_context(|| format!("step {}", step.name)));
                self.start_ready(scope);
            });
        }
    }
}

impl Schedule<'_, '_> {
    fn take_ready(&mut self) -> Vec<&'static Step> {
        if self.failure.is_some() {
            return Vec::new();
        }
        // Per-file steps keep every core busy, so gold is kept for the time after them, when few steps can run at once.
        let has_per_file_work = registry::steps()
            .filter(|step| matches!(step.build, Build::PerFile { .. }) && registry::layer_of(step) == Layer::Silver)
            .any(|step| self.unfinished.contains(step.writes[0].name));
        let is_ready = |step: &mut &Step| {
            step.reads.iter().all(|table| !self.unfinished.contains(table.name))
                && !(has_per_file_work && registry::layer_of(step) == Layer::Gold)
        };
        self.waiting.extract_if(.., is_ready).collect()
    }

    fn finish(&mut self, step: &Step, result: Result<Option<StepResult>>) {
        let outcome = match result {
            Ok(Some(StepResult { state, staged })) => stage(self.transaction, step.name, state, staged),
            Ok(None) => Ok(()),
            Err(error) => Err(error),
        };
        if let Err(error) = outcome {
            self.failure.get_or_insert(error);
        }
        for table in step.writes {
            self.unfinished.remove(table.name);
        }
    }
}

fn run_if_stale(
    workers: Workers,
    step: &Step,
    inputs: &Inputs,
    last_time: Option<String>,
) -> Result<Option<StepResult>> {
    let fingerprint = fingerprint(step, inputs)?;
    if last_time.as_ref() == Some(&fingerprint) {
        return Ok(None);
    }
    let store = &*workers.workspace.lake.tables;
    let (staged, problems) = match step.build {
        Build::Whole(build) => occupying_a_core(|| write_whole(store, step.writes, |output| build(inputs, output)))?,
        Build::PerFile { from, plan, .. } => {
            (refresh_step(workers, step, from, plan(inputs)?, inputs)?, Problems::default())
        }
    };
    Ok(Some(StepResult { state: StepState { fingerprint, problems }, staged }))
}

/// Of all that a step can see.
fn fingerprint(step: &Step, inputs: &Inputs) -> Result<String> {
    let reads: Vec<String> = step.reads.iter().map(|table| visible_digest(table, inputs)).try_collect()?;
    Ok(digest::short(&(registry::logic_fingerprint(step), &*inputs.settings, reads)))
}

/// Of a per-file table a step sees the files that count, so a new log does not make the cold starts stale.
fn visible_digest(table: &'static Table, inputs: &Inputs) -> Result<String> {
    if table.refresh == Refresh::Whole {
        return Ok(inputs.tables.digest(table.name).unwrap_or_default().to_owned());
    }
    let formats = crate::formats::all().filter(|format| format.tables.contains(&table));
    let datasets = formats.map(|format| format.dataset).collect_vec();
    let spans = inputs.tables.spans(table)?;
    let mut visible = Vec::new();
    for (id, file) in inputs.files.iter() {
        let made_by = spans.get(id).map(|span| &span.fingerprint);
        if made_by.is_some() || datasets.contains(&file.dataset.as_str()) {
            visible.push((id, &file.tags, made_by));
        }
    }
    Ok(digest::short(&visible))
}
