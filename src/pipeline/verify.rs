//! `verify`: the manifest against the bytes, the tables against the manifest, the reports against a fresh rebuild.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use arrow::array::RecordBatch;
use itertools::{EitherOrBoth, Itertools};

use super::build::{BuildRequest, Builder};
use super::integrity::check_landing;
use super::plan::Plan;
use super::registry;
use super::reports::render;
use super::workers::Workers;
use super::workspace::Workspace;
use super::{models, secrets};
use crate::bronze::Fault;
use crate::lake::{
    self, Columns, Depth, FileId, Lake, RunRecord, STAGING, ScratchTables, Snapshot, Store, find_damage, is_io_failure,
};
use crate::land::{Manifest, Purge};
use crate::report;
use crate::table::{Layer, Refresh, Table};

/// What is wrong, each thing naming its file or table. `stored` is the listing of the whole landing. Changes nothing.
pub fn verify(workspace: &Workspace, manifest: &Manifest, stored: &BTreeMap<String, u64>) -> Result<Vec<String>> {
    let checked = check_landing(workspace, manifest, stored);
    for (key, fault) in &checked.faults {
        if let Fault::Unreadable(cause) = fault {
            bail!("cannot check {key}: {cause}");
        }
    }
    let mut faults = checked.faults.iter().map(|(key, fault)| format!("{key}: {fault}")).collect_vec();
    let unlisted = manifest.unlisted(stored).chain(stored.keys().filter(|key| key.starts_with(STAGING)));
    faults.extend(unlisted.map(|key| format!("{key}: it is in the landing, but unlisted in the manifest")));
    if Purge::unfinished(&*workspace.lake.landing)?.is_some() {
        faults.push("a purge is unfinished: `benchlake run` finishes it".into());
    }
    faults.extend(secrets::in_history(manifest));
    if let Err(secret) = manifest.refuse_secrets(&workspace.redactor) {
        faults.push(secret.to_string());
        return Ok(faults);
    }

    let scratch = ScratchTables::new()?;
    let rebuild = Workspace { lake: workspace.lake.with_tables(&scratch), ..workspace.clone() };
    let builder = Builder { workers: Workers::local(&rebuild), tables: scratch.writable() };
    let rebuilt =
        builder.build(manifest, &BuildRequest { fresh: checked.sound, ..BuildRequest::all_stale("verify") })?.record;

    match workspace.lake.latest_run() {
        // A fresh clone has the landing and the reports, and no tables yet.
        Ok(None) => {}
        Ok(Some(record)) => {
            let expected = Snapshot::of(rebuild.lake.tables.clone(), &rebuilt);
            faults.extend(table_faults(&workspace.lake, &record, &expected, &Plan::of(workspace, manifest)?)?);
        }
        Err(error) if is_io_failure(&error) => return Err(error),
        Err(error) => faults.push(format!("{error:#}")),
    }
    faults.extend(report_faults(workspace, render(&rebuild, &rebuilt)?)?);
    Ok(faults)
}

fn table_faults(lake: &Lake, record: &RunRecord, expected: &Snapshot, plan: &Plan) -> Result<Vec<String>> {
    let damage = find_damage(&*lake.tables, &record.tables, Depth::Content)?;
    for name in damage.keys() {
        lake.refuse_unreadable(name, &record.tables[name])?;
    }
    let mut faults = damage.iter().map(|(name, cause)| format!("{name}: it is damaged: {cause}")).collect_vec();
    for (name, pin) in &record.tables {
        if !damage.contains_key(name) && lake::has_strayed(&*lake.tables, name, pin)? {
            faults.push(format!(
                "{name}: its Delta log goes on after the last run, so other tools read another table: `benchlake run` puts it back"
            ));
        }
    }
    if !registry::has_our_columns(record) {
        faults.push("another release built the tables: `benchlake run` updates them".into());
        return Ok(faults);
    }
    let found = Snapshot::of(lake.tables.clone(), record);
    for table in models::all_tables(&record.models).iter().filter(|table| !damage.contains_key(table.name)) {
        let is_compared = table.layer() == Layer::Bronze || !plan.is_stale(table.layer(), record);
        if is_compared && let Some(difference) = first_difference(table, &found, expected)? {
            faults.push(format!("{}: it does not match the manifest: {difference}", table.name));
        }
    }
    for layer in [Layer::Silver, Layer::Gold] {
        if record.layers.contains_key(&layer) && plan.is_stale(layer, record) {
            faults
                .push(format!("the {} tables are older than their inputs: `benchlake run` updates them", layer.name()));
        }
    }
    Ok(faults)
}

fn report_faults(workspace: &Workspace, rebuilt: report::Files) -> Result<Vec<String>> {
    let reports = lake::folder(workspace.project.reports_dir());
    let mut faults = Vec::new();
    for (name, expected) in rebuilt {
        match reports.read(&name)? {
            None if report::MAY_BE_ABSENT.contains(&name.as_str()) => {}
            None => faults.push(format!("gold/{name}: it is missing")),
            Some(found) if found == expected => {}
            Some(found) => {
                let same = found.iter().zip(&expected).take_while(|(a, b)| a == b);
                let line = same.filter(|(byte, _)| **byte == b'\n').count() + 1;
                faults.push(format!(
                    "gold/{name}: from line {line} it differs from a rebuild from the landing, seeds and settings"
                ));
            }
        }
    }
    Ok(faults)
}

fn first_difference(table: &'static Table, found: &Snapshot, expected: &Snapshot) -> Result<Option<String>> {
    if table.refresh == Refresh::Whole {
        let digest = |snapshot: &Snapshot| rows_digest(table, snapshot.batches(table.name, Columns::All));
        let is_same = digest(found)? == digest(expected)?;
        return Ok(if is_same { None } else { Some("its rows differ from a rebuild".into()) });
    }
    let (found, expected) = (digests_by_file(table, found)?, digests_by_file(table, expected)?);
    for pair in found.iter().merge_join_by(&expected, |a, b| a.0.cmp(b.0)) {
        let difference = match pair {
            EitherOrBoth::Both((_, found), (_, expected)) if found == expected => continue,
            EitherOrBoth::Both((id, _), _) => format!("its rows of {} differ from a rebuild", id.path),
            EitherOrBoth::Left((id, _)) => format!("it has rows of {} that it should not", id.path),
            EitherOrBoth::Right((id, _)) => format!("it lacks the rows of {}", id.path),
        };
        return Ok(Some(difference));
    }
    Ok(None)
}

fn digests_by_file(table: &'static Table, snapshot: &Snapshot) -> Result<BTreeMap<FileId, u128>> {
    let mut reader = snapshot.span_reader();
    let mut digests = BTreeMap::new();
    for (id, span) in snapshot.spans(table)? {
        digests.insert(id.clone(), rows_digest(table, reader.batches(span, Columns::All)?)?);
    }
    Ok(digests)
}

fn rows_digest(table: &Table, batches: impl Iterator<Item = Result<RecordBatch>>) -> Result<u128> {
    let mut hasher = xxhash_rust::xxh3::Xxh3::new();
    for batch in batches {
        let batch = batch?;
        let own_columns = batch.columns().get(table.provenance().len()..).unwrap_or_default();
        for row in &crate::table::comparable_rows(own_columns)? {
            hasher.update(row.as_ref());
        }
    }
    Ok(hasher.digest128())
}
