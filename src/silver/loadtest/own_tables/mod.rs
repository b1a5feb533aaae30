//! The runs in tables of one's own. `docs/reference/own-tables.md` gives the rules.

mod names;
mod notes;
mod run;
mod table;
mod tags;
mod unread;

use anyhow::Result;
use itertools::Itertools;

use self::notes::Notes;
use self::table::Table;
use super::draft::RunOrigin;
use super::reported::FoundRun;
use super::soundness::MAX_FAILED;
use crate::formats::loadtest::harnesses::own_table::HARNESS;
use crate::formats::own_table::{NOTES, OwnTableRow, Row};
use crate::step::Inputs;
use crate::table::Output;

pub fn runs(inputs: &Inputs, output: &mut Output) -> Result<Vec<FoundRun>> {
    let mut notes = Notes::default();
    let mut files = Vec::new();
    inputs.scan_files::<OwnTableRow>(|file, rows| {
        let rows = rows.map(Row::from).collect_vec();
        if file.dataset == NOTES.dataset {
            notes.add(&file.path, &rows);
        } else {
            files.extend(inputs.files.get(&file.id()).map(|file| (file, rows)));
        }
        Ok(())
    })?;
    let mappings = &inputs.settings.formats;
    let tables = files.into_iter().map(|(file, rows)| Table::new(file, rows, mappings, &notes, output)).collect_vec();
    unread::report(&tables, inputs, output);

    let max_failed = MAX_FAILED.value(&inputs.settings);
    let mut found = Vec::new();
    // One script may write a file for each run, so only its tables together show which values recur.
    let read = tables.iter().filter(|table| table.is_read);
    for (_, alike) in read.into_group_map_by(|table| table.figures()).into_iter().sorted_by(|a, b| a.0.cmp(&b.0)) {
        let mut runs = alike.into_iter().flat_map(|table| run::runs_of(table, max_failed, output)).collect_vec();
        tags::add(&mut runs);
        for run::RowRun { table, at, run } in runs {
            let origin = RunOrigin {
                run_index: table.origins[at].index,
                source_line: Some(table.rows[at].line as i64),
                ..RunOrigin::new(&HARNESS, table.file, table.origins[at].digest.clone())
            };
            found.push(FoundRun { run, origin });
        }
    }
    Ok(found)
}
