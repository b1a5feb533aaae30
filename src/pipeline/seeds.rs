//! The project's seed files, parsed. They are digested after parsing, so that how a file was saved changes nothing.

use anyhow::{Context, Result};
use itertools::Itertools;

use super::staged::{Staged, stage};
use crate::digest;
use crate::lake::{RunRecord, StepState, Store, TableWriter, Transaction};
use crate::project::Project;
use crate::redact::Redactor;
use crate::seeds::{self, LINE_COLUMN, Seed};
use crate::table::{Batches, Output, Problems, Value};

pub struct ParsedSeed {
    seed: &'static Seed,
    batches: Batches,
    problems: Problems,
    /// Of what the rows say, wherever in the file they stand.
    pub facts_digest: String,
    /// Also of their lines and problems, followed by that of the redactor.
    pub fingerprint: String,
}

pub fn parse_all(project: &Project, redactor: &Redactor) -> Result<Vec<ParsedSeed>> {
    let mut parsed = Vec::new();
    for seed in seeds::ALL {
        parsed.push(parse(seed, project, redactor).with_context(|| format!("cannot read {}", seed.path()))?);
    }
    Ok(parsed)
}

fn parse(seed: &'static Seed, project: &Project, redactor: &Redactor) -> Result<ParsedSeed> {
    let mut batches = Batches::default();
    let mut output = Output::new(&mut batches);
    seed.read(&project.seeds_dir(), redactor, &mut output)?;
    let mut problems = output.finish()?;
    for problem in &mut problems.listed {
        problem.file = seed.path();
    }
    let facts_digest = digest::of(&(seed.file, cells(&batches, |column| column != LINE_COLUMN)));
    let lines = cells(&batches, |column| column == LINE_COLUMN);
    let content = digest::short(&(&facts_digest, lines, &problems, seed.table.shape()));
    let fingerprint = format!("{content} {}", redactor.fingerprint());
    Ok(ParsedSeed { seed, batches, problems, facts_digest, fingerprint })
}

/// Whether a run's seeds, and so its settings, passed a redactor with these rules.
pub fn were_read_with(record: &RunRecord, redactor: &Redactor) -> bool {
    let state = record.steps.get(&seeds::tags::SEED.path());
    state.is_some_and(|state| state.fingerprint.ends_with(&redactor.fingerprint()))
}

/// Each row's values in the wanted columns.
fn cells(batches: &Batches, is_wanted: fn(&str) -> bool) -> Vec<Vec<Value>> {
    let mut rows = Vec::new();
    for (table, batch) in &batches.0 {
        let columns = table.columns().zip(batch.columns()).filter(|(column, _)| is_wanted(column.name)).collect_vec();
        for row in 0..batch.num_rows() {
            rows.push(columns.iter().map(|(_, array)| Value::at(array, row)).collect());
        }
    }
    rows
}

pub fn stage_seed(store: &dyn Store, transaction: &mut Transaction, parsed: &ParsedSeed) -> Result<()> {
    let (table, name) = (parsed.seed.table, format!("seeds/{}", parsed.seed.file));
    if transaction.record.steps.get(&name).is_some_and(|state| state.fingerprint == parsed.fingerprint) {
        return Ok(());
    }
    let mut writer = TableWriter::new(store, table)?;
    parsed.batches.0.iter().try_for_each(|(_, batch)| writer.write(batch))?;
    let (file, digest) = writer.finish(store)?;
    let state = StepState { fingerprint: parsed.fingerprint.clone(), problems: parsed.problems.clone() };
    stage(transaction, &name, state, vec![Staged::Whole(table, file, digest)])
}
