//! The project's seed files, parsed. They are digested after parsing, so that how a file was saved changes nothing.

use std::io::{BufReader, ErrorKind, Read};

use anyhow::{Context, Result};
use itertools::Itertools;

use super::{Pipeline, Staged};
use crate::digest;
use crate::formats::decode::{Bom, decoded};
use crate::lake::{StepState, TableWriter, Transaction};
use crate::land::Redactor;
use crate::project::Project;
use crate::seeds::{self, LINE_COLUMN, Seed};
use crate::table::{Batches, Output, Problems, Value};

pub struct ParsedSeed {
    seed: &'static Seed,
    batches: Batches,
    problems: Problems,
    /// Of what the rows say, wherever in the file they stand.
    pub facts_digest: String,
    /// Also of their lines and problems.
    pub fingerprint: String,
}

pub fn parse_all(project: &Project, redactor: &Redactor) -> Result<Vec<ParsedSeed>> {
    let parse = |&seed: &&'static Seed| {
        parse(seed, project, redactor).with_context(|| format!("cannot read seeds/{}", seed.file))
    };
    seeds::ALL.iter().map(parse).collect()
}

fn parse(seed: &'static Seed, project: &Project, redactor: &Redactor) -> Result<ParsedSeed> {
    let mut batches = Batches::default();
    let mut output = Output::new(&mut batches);
    match std::fs::File::open(project.seeds_dir().join(seed.file)) {
        Err(error) if error.kind() == ErrorKind::NotFound => {}
        opened => {
            // Seeds reach the tables and reports like any landed file, so they pass the redactor too.
            let mut text = Vec::new();
            decoded(opened?, Bom::Strip)?.read_to_end(&mut text)?;
            let text = redactor.text(&String::from_utf8_lossy(&text));
            if let Err(error) = (seed.parse)(&mut BufReader::new(text.as_bytes()), &mut output) {
                output.problem("", None, error);
            }
        }
    }
    let mut problems = output.finish()?;
    for problem in problems.listed.iter_mut().filter(|problem| problem.file.is_empty()) {
        problem.file = format!("seeds/{}", seed.file);
    }
    let cells = |is_line: bool| {
        let rows = batches.0.iter().flat_map(|(_, batch)| (0..batch.num_rows()).map(move |row| (batch, row)));
        let cells = rows.map(|(batch, row)| {
            let columns =
                seed.table.columns().zip(batch.columns()).filter(|(column, _)| (column.name == LINE_COLUMN) == is_line);
            columns.map(|(_, array)| Value::at(array, row)).collect_vec()
        });
        cells.collect_vec()
    };
    let facts_digest = digest::of(&(seed.file, cells(false)));
    let fingerprint = digest::short(&(&facts_digest, cells(true), &problems, seed.table.shape()));
    Ok(ParsedSeed { seed, batches, problems, facts_digest, fingerprint })
}

impl Pipeline<'_> {
    pub(super) fn stage_seed(&self, transaction: &mut Transaction, parsed: &ParsedSeed) -> Result<()> {
        let (table, name) = (parsed.seed.table, format!("seeds/{}", parsed.seed.file));
        if transaction.record.steps.get(&name).is_some_and(|state| state.fingerprint == parsed.fingerprint) {
            return Ok(());
        }
        let mut writer = TableWriter::new(&*self.lake.tables, table)?;
        parsed.batches.0.iter().try_for_each(|(_, batch)| writer.write(batch))?;
        let (file, digest) = writer.finish(&*self.lake.tables)?;
        let state = StepState { fingerprint: parsed.fingerprint.clone(), problems: parsed.problems.clone() };
        super::stage(transaction, &name, state, vec![Staged::Whole(table, file, digest)])
    }
}
