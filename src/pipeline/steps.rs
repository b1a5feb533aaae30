//! Running silver and gold steps: each as soon as its inputs are there, and only if they changed.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;

use super::{Pipeline, Staged, registry};
use crate::digest;
use crate::lake::{StepState, Transaction, Writers};
use crate::overlap::occupying_a_core;
use crate::step::{Build, Inputs, Step};
use crate::table::{Output, Problems, Refresh, Table};

struct Schedule<'a> {
    transaction: &'a mut Transaction,
    waiting: Vec<&'static Step>,
    /// The tables of the steps that are waiting or running.
    unfinished: BTreeSet<&'static str>,
    outcome: Result<()>,
}

impl Pipeline<'_> {
    pub(super) fn run_steps(
        &self,
        transaction: &mut Transaction,
        steps: Vec<&'static Step>,
        inputs: &Inputs,
    ) -> Result<()> {
        let unfinished = steps.iter().flat_map(|step| step.writes).map(|table| table.name).collect();
        let schedule = Mutex::new(Schedule { transaction, waiting: steps, unfinished, outcome: Ok(()) });
        rayon::scope_fifo(|scope| self.start_ready(scope, &schedule, inputs));
        let Schedule { waiting, outcome, .. } = schedule.into_inner().unwrap_or_else(PoisonError::into_inner);
        outcome?;
        ensure!(
            waiting.is_empty(),
            "internal error: steps wait for each other: {}",
            waiting.iter().map(|step| step.name).join(", ")
        );
        Ok(())
    }

    fn start_ready<'s>(&'s self, scope: &rayon::ScopeFifo<'s>, shared: &'s Mutex<Schedule>, inputs: &'s Inputs) {
        let lock = || shared.lock().unwrap_or_else(PoisonError::into_inner);
        let Schedule { transaction, waiting, unfinished, outcome } = &mut *lock();
        let is_ready =
            |step: &mut &Step| outcome.is_ok() && step.reads.iter().all(|table| !unfinished.contains(table.name));
        for step in waiting.extract_if(.., is_ready) {
            let seen = Inputs { tables: transaction.snapshot().clone(), declared: Some(step.reads), ..inputs.clone() };
            let last_time = transaction.record.steps.get(step.name).map(|state| state.fingerprint.clone());
            scope.spawn_fifo(move |scope| {
                let built = self.run_if_stale(step, &seen, last_time).with_context(|| format!("step {}", step.name));
                self.progress.advance(1);
                let mut schedule = lock();
                let staged = built.and_then(|built| {
                    built.map_or(Ok(()), |(state, staged)| super::stage(schedule.transaction, step.name, state, staged))
                });
                schedule.outcome = std::mem::replace(&mut schedule.outcome, Ok(())).and(staged);
                schedule.unfinished.retain(|name| step.writes.iter().all(|table| table.name != *name));
                drop(schedule);
                self.start_ready(scope, shared, inputs);
            });
        }
    }

    fn run_if_stale(
        &self,
        step: &Step,
        inputs: &Inputs,
        last_time: Option<String>,
    ) -> Result<Option<(StepState, Vec<Staged>)>> {
        let fingerprint = fingerprint(step, inputs)?;
        if last_time.as_ref() == Some(&fingerprint) {
            return Ok(None);
        }
        let (staged, problems) = match step.build {
            Build::Whole(build) => {
                occupying_a_core(|| self.write_whole(step.writes, &mut |output| build(inputs, output)))?
            }
            Build::PerFile { from, plan, .. } => {
                (self.refresh_step(step, from, plan(inputs)?, inputs)?, Problems::default())
            }
        };
        Ok(Some((StepState { fingerprint, problems }, staged)))
    }

    pub(super) fn write_whole(
        &self,
        tables: &[&'static Table],
        build: &mut dyn FnMut(&mut Output) -> Result<()>,
    ) -> Result<(Vec<Staged>, Problems)> {
        let mut writers = Writers::new(&*self.lake.tables, tables, Vec::new());
        for table in tables {
            writers.complete(table)?;
        }
        let mut output = Output::new(&mut writers);
        build(&mut output)?;
        let problems = output.finish()?;
        let staged = writers.finish()?.into_iter().map(|(table, file, digest)| Staged::Whole(table, file, digest));
        Ok((staged.collect(), problems))
    }
}

/// Of all that a step can see. Of a per-file table that is the files that count, so a new log does not make the
/// cold starts stale.
fn fingerprint(step: &Step, inputs: &Inputs) -> Result<String> {
    let of_table = |table: &&Table| {
        if table.refresh == Refresh::Whole {
            return Ok(inputs.tables.digest(table.name).unwrap_or_default().to_owned());
        }
        let datasets = crate::formats::all()
            .filter(|format| format.tables.contains(table))
            .map(|format| format.dataset)
            .collect_vec();
        let spans = inputs.tables.spans(table)?;
        let visible = inputs.files.iter().filter_map(|(id, file)| {
            let made_by = spans.get(id).map(|span| &span.fingerprint);
            (made_by.is_some() || datasets.contains(&file.dataset.as_str())).then_some((id, &file.tags, made_by))
        });
        Ok(digest::short(&visible.collect_vec()))
    };
    let reads: Vec<String> = step.reads.iter().map(of_table).collect::<Result<_>>()?;
    Ok(digest::short(&(registry::logic_fingerprint(step), &*inputs.settings, reads)))
}
