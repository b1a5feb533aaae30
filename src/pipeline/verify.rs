//! `verify`: the manifest against the bytes, the tables against the manifest, the reports against a fresh rebuild.

use std::collections::BTreeMap;

use anyhow::Result;
use itertools::{EitherOrBoth, Itertools};

use super::{Build, Pipeline, Plan, models};
use crate::lake::{self, Depth, FileId, RunRecord, STAGING, Snapshot, Store, find_damage};
use crate::land::{Manifest, Purge};
use crate::report;
use crate::table::{Layer, Refresh, Table};

impl Pipeline<'_> {
    /// What is wrong, each thing naming its file or table. Changes nothing.
    pub fn verify(&self, manifest: &Manifest) -> Result<Vec<String>> {
        let (damaged, sound) = self.check_landing(manifest)?;
        let mut faults = damaged.iter().map(|(key, fault)| format!("{key}: {fault}")).collect_vec();
        let stored = self.lake.landing.list("")?;
        let unlisted = manifest.unlisted(&stored).chain(stored.keys().filter(|key| key.starts_with(STAGING)));
        faults.extend(unlisted.map(|key| format!("{key}: it is in the landing, but unlisted in the manifest")));
        if Purge::unfinished(&*self.lake.landing)?.is_some() {
            faults.push("a purge is unfinished: `benchlake run` finishes it".into());
        }

        let scratch = tempfile::tempdir()?;
        let rebuild = Pipeline { lake: self.lake.with_scratch_tables(scratch.path()), ..self.clone() };
        let build = Build { command: "verify", up_to: Layer::Gold, from_scratch: false, fresh: &sound };
        let rebuilt = rebuild.build(manifest, &build)?.record;

        match self.lake.latest_run() {
            // A fresh clone has the landing and the reports, and no tables yet.
            Ok(None) => {}
            Ok(Some(record)) => {
                let expected = Snapshot::of(rebuild.lake.tables.clone(), &rebuilt);
                faults.extend(self.verify_tables(&record, &expected, &self.plan(manifest)?)?);
            }
            Err(error) => faults.push(format!("{error:#}")),
        }
        let reports = lake::folder(self.project.reports_dir());
        for (name, expected) in rebuild.render(&rebuilt)? {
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

    fn verify_tables(&self, record: &RunRecord, expected: &Snapshot, plan: &Plan) -> Result<Vec<String>> {
        let damage = find_damage(&*self.lake.tables, &record.tables, Depth::Content)?;
        let mut faults = damage.iter().map(|(name, cause)| format!("{name}: it is damaged: {cause}")).collect_vec();
        let found = Snapshot::of(self.lake.tables.clone(), record);
        for table in models::all_tables(&record.models).iter().filter(|table| !damage.contains_key(table.name)) {
            let is_compared = table.layer() == Layer::Bronze || !plan.is_stale(table.layer(), record);
            if is_compared && let Some(difference) = first_difference(table, &found, expected)? {
                faults.push(format!("{}: it does not match the manifest: {difference}", table.name));
            }
        }
        let stale = [Layer::Silver, Layer::Gold]
            .into_iter()
            .filter(|layer| record.layers.contains_key(layer) && plan.is_stale(*layer, record));
        faults.extend(stale.map(|layer| {
            format!("the {} tables are older than their inputs: `benchlake run` updates them", layer.name())
        }));
        Ok(faults)
    }
}

fn first_difference(table: &'static Table, found: &Snapshot, expected: &Snapshot) -> Result<Option<String>> {
    let (found, expected) = (row_digests(table, found)?, row_digests(table, expected)?);
    let difference = found.iter().merge_join_by(&expected, |a, b| a.0.cmp(b.0)).find_map(|pair| {
        let of_file = |id: &Option<FileId>| id.as_ref().map(|id| format!(" of {}", id.path)).unwrap_or_default();
        match pair {
            EitherOrBoth::Both((_, found), (_, expected)) if found == expected => None,
            EitherOrBoth::Both((id, _), _) => Some(format!("its rows{} differ from a rebuild", of_file(id))),
            EitherOrBoth::Left((id, _)) => Some(format!("it has rows{} that it should not", of_file(id))),
            EitherOrBoth::Right((id, _)) => Some(format!("it lacks the rows{}", of_file(id))),
        }
    });
    Ok(difference)
}

/// A digest of each file version's rows in a per-file table, or one of all the rows of a whole table.
fn row_digests(table: &'static Table, snapshot: &Snapshot) -> Result<BTreeMap<Option<FileId>, u128>> {
    let digest = |batches: &mut dyn Iterator<Item = Result<arrow::array::RecordBatch>>| {
        let mut hasher = xxhash_rust::xxh3::Xxh3::new();
        for batch in batches {
            let batch = batch?;
            let own_columns = batch.columns().get(table.provenance().len()..).unwrap_or_default();
            crate::table::comparable_rows(own_columns)?.iter().for_each(|row| hasher.update(row.as_ref()));
        }
        anyhow::Ok(hasher.digest128())
    };
    if table.refresh == Refresh::Whole {
        return Ok([(None, digest(&mut snapshot.batches(table.name, None))?)].into());
    }
    let mut reader = snapshot.span_reader();
    snapshot
        .spans(table)?
        .iter()
        .map(|(id, span)| Ok((Some(id.clone()), digest(&mut reader.batches(span, None)?)?)))
        .collect()
}
