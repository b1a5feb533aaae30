//! What is behind each gold table. A new gold table needs a line here, and a test says so.

use anyhow::Result;
use itertools::Itertools;

use super::rows::Rows;
use super::tracer::Tracer;
use super::{coldstart, logs, server};
use crate::findings::FindingRow;
use crate::gold::loadtest::capacity::Capacity;
use crate::gold::loadtest::latency::SweepLatency;
use crate::gold::loadtest::startup::StartupTime;
use crate::silver::loadtest::requests::Request;
use crate::silver::loadtest::startup::StartupIteration;
use crate::silver::loadtest::summaries::Summary;
use crate::silver::loadtest::tally::RequestStats;
use crate::table::{Table, View, view};

/// Takes the rows behind some rows of one table.
pub type Behind = fn(&mut Tracer, &Rows) -> Result<()>;
pub type Lineage = (&'static Table, Behind);

const OTHERS: &[Lineage] = &[
    (SweepLatency::TABLE, |tracer, rows| {
        tracer.follow(Summary::TABLE, "runs", &rows.sharing(&["run_id"])?)?;
        requests(tracer, rows)
    }),
    (Capacity::TABLE, |tracer, rows| {
        tracer.follow(Summary::TABLE, "runs that give the figures", &rows.sharing(&["run_id"])?)?;
        tracer.follow(Summary::TABLE, "all runs that were judged", &rows.sharing(Capacity::TABLE.key)?)?;
        requests(tracer, rows)
    }),
    (StartupTime::TABLE, |tracer, rows| {
        tracer.follow(StartupIteration::TABLE, "iterations", &rows.sharing(StartupTime::TABLE.key)?)
    }),
    (FindingRow::TABLE, findings),
];

pub fn of(table: &Table) -> Option<Behind> {
    let mut all = [coldstart::LINEAGES, logs::LINEAGES, server::LINEAGES, OTHERS].into_iter().flatten();
    all.find(|(known, _)| *known == table).map(|(_, behind)| *behind)
}

view! { struct Listed of Summary { requests_file: Option<crate::table::Text> } }

fn requests(tracer: &mut Tracer, runs: &Rows) -> Result<()> {
    let mut files = Vec::new();
    let is_followed = runs.sharing(&["run_id"])?.mask;
    for batch in tracer.inputs.tables.batches(Summary::TABLE.name, Some(&["run_id", "requests_file"])) {
        let batch = batch?;
        let listed = crate::table::decode_rows::<Listed>(&batch)?.zip(is_followed(&batch)?);
        files.extend(listed.filter_map(|(run, is_followed)| run.requests_file.filter(|_| is_followed)));
    }
    let pick = runs.sharing(&["run_id"])?.in_files(files);
    tracer.follow(RequestStats::TABLE, "figures recomputed from requests", &pick)?;
    tracer.follow(Request::TABLE, "requests", &pick)
}

/// The rows at a finding's line, in the tables that its rule reads.
fn findings(tracer: &mut Tracer, rows: &Rows) -> Result<()> {
    const PLACE: &[&str] = &["source_file", "source_line"];
    let found = rows.typed::<FindingRow>()?;
    let mut tables = Vec::new();
    for rule in crate::findings::rules() {
        let (placed, general): (Vec<_>, Vec<_>) =
            found.iter().filter(|row| row.rule == rule.name).partition(|row| row.source_file.is_some());
        tables.extend(rule.reads.iter().filter(|_| !placed.is_empty()));
        if !general.is_empty() {
            let read = rule.reads.iter().map(|table| table.name).join(" or ");
            tracer.notes.push(format!("{} is about no one line: trace the rows of {read} that it names.", rule.name));
        }
    }
    let pick = rows.sharing(PLACE)?.in_files(found.into_iter().filter_map(|row| row.source_file));
    let has_place = |table: &&&Table| PLACE.iter().all(|name| table.columns().any(|column| column.name == *name));
    for table in tables.iter().filter(has_place).unique_by(|table: &&&Table| table.name) {
        tracer.follow(table, "rows that the findings name", &pick)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use crate::pipeline::registry;
    use crate::table::Layer;

    #[test]
    fn every_gold_table_has_a_lineage() {
        for table in registry::tables() {
            assert_eq!(super::of(table).is_some(), table.layer() == Layer::Gold, "{}", table.name);
        }
    }
}
