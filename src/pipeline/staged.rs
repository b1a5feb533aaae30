//! Tables' new files, on their way into a transaction.

use anyhow::Result;

use crate::lake::{DataFile, StepState, Store, Transaction, Writers};
use crate::table::{Output, Problems, Table};

/// A table's new content, with its digest.
pub enum Staged {
    Whole(&'static Table, DataFile, String),
    PerFile(&'static Table, Vec<DataFile>, String),
}

pub fn stage(transaction: &mut Transaction, step_name: &str, state: StepState, staged: Vec<Staged>) -> Result<()> {
    stage_tables(transaction, staged)?;
    transaction.record.steps.insert(step_name.into(), state);
    Ok(())
}

pub fn stage_tables(transaction: &mut Transaction, staged: Vec<Staged>) -> Result<()> {
    for table in staged {
        match table {
            Staged::Whole(table, file, digest) => transaction.stage_whole(table, file, digest)?,
            Staged::PerFile(table, files, digest) => transaction.stage(table, files, digest),
        }
    }
    Ok(())
}

/// Writes one new file for each of the tables, with the rows that `build` gives.
pub fn write_whole(
    store: &dyn Store,
    tables: &[&'static Table],
    build: impl FnOnce(&mut Output) -> Result<()>,
) -> Result<(Vec<Staged>, Problems)> {
    let mut writers = Writers::new(store, tables, Vec::new());
    for table in tables {
        writers.complete(table)?;
    }
    let mut output = Output::new(&mut writers);
    build(&mut output)?;
    let problems = output.finish()?;
    let staged = writers.finish()?.into_iter().map(|(table, file, digest)| Staged::Whole(table, file, digest));
    Ok((staged.collect(), problems))
}
