//! Bringing per-file tables up to date: plan which file versions to build, run the tasks, swap their rows in.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::Result;
use itertools::Itertools;

use super::build::BuildRequest;
use super::registry;
use super::staged::Staged;
use super::task::{BuildJob, Done, Task};
use super::workers::Workers;
use crate::bronze::{self, LoadJob};
use crate::digest;
use crate::lake::{FileId, Snapshot};
use crate::land::Version;
use crate::step::{Inputs, PlannedFile, Step};
use crate::table::{Table, Text};

const TASK_ROWS: u64 = 1 << 19;
/// Starting on a file costs about as much as this many more rows.
const ROWS_PER_FILE: u64 = 32;

/// The file versions that some tables should hold, each with the fingerprint of the logic and context for its rows.
/// The first table is the ledger: it has an entry for every version that was built, with or without rows.
struct WantedRows<'a> {
    tables: &'a [&'static Table],
    snapshot: &'a Snapshot,
    wanted: BTreeMap<FileId, Text>,
}

impl WantedRows<'_> {
    fn is_built(&self, id: &FileId) -> Result<bool> {
        let Some(span) = self.snapshot.spans(self.tables[0])?.get(id) else { return Ok(false) };
        Ok(self.wanted.get(id) == Some(&span.fingerprint))
    }

    /// The tables without the rows that are no longer wanted, and with the tasks' new ones.
    fn finish(&self, done: &Done) -> Result<Vec<Staged>> {
        let mut outdated = HashSet::new();
        for id in self.snapshot.spans(self.tables[0])?.keys() {
            if !self.is_built(id)? {
                outdated.insert(id);
            }
        }
        self.tables.iter().map(|table| self.stage(table, &outdated, done)).collect()
    }

    fn stage(&self, table: &'static Table, outdated: &HashSet<&FileId>, done: &Done) -> Result<Staged> {
        let old = self.snapshot.files(table.name);
        let mut files = if outdated.is_empty() {
            old.to_vec()
        } else {
            self.snapshot.files_without(table, &|id| outdated.contains(id))?
        };
        files.extend(done.files.iter().filter(|(name, _)| name == table.name).map(|(_, file)| file.clone()));
        let digest = match self.snapshot.digest(table.name) {
            Some(digest) if files == old => digest.to_owned(),
            _ => digest::short(&files),
        };
        Ok(Staged::PerFile(table, files, digest))
    }
}

/// Also returns the landed files that could not be read.
pub fn refresh_bronze(
    workers: Workers,
    snapshot: &Snapshot,
    versions: &BTreeMap<FileId, Version>,
    request: &BuildRequest,
) -> Result<(Vec<Staged>, Vec<String>)> {
    let redactor = &workers.workspace.redactor;
    let mut fingerprints = HashMap::new();
    let mut wanted = BTreeMap::new();
    for (id, Version { entry, .. }) in versions {
        let fingerprint = fingerprints.entry((&entry.dataset, &entry.problem)).or_insert_with(|| {
            Text::from(digest::short(&(bronze::logic_fingerprint(&entry.dataset, redactor), &entry.problem)))
        });
        wanted.insert(id.clone(), fingerprint.clone());
    }
    let rows = WantedRows { tables: &bronze::tables(), snapshot, wanted };
    let mut jobs = Vec::new();
    for (id, version) in versions {
        if !rows.is_built(id)? {
            let (entry, fingerprint) = (version.entry.clone(), rows.wanted[id].clone());
            let is_checked = request.fresh.contains(id);
            let may_be_staged = is_checked && request.unfinished.is_some();
            jobs.push(LoadJob { key: version.key(), entry, fingerprint, is_checked, may_be_staged });
        }
    }
    workers.workspace.progress.start("bronze", jobs.iter().map(|job| job.entry.bytes_landed).sum());
    let packs = workers.pack_files(jobs, |job| job.entry.bytes_landed)?;
    let done = workers.run(&packs.into_iter().map(Task::Load).collect_vec())?;
    Ok((rows.finish(&done)?, done.unusable))
}

pub fn refresh_step(
    workers: Workers,
    step: &Step,
    from: &[&Table],
    planned: Vec<PlannedFile>,
    inputs: &Inputs,
) -> Result<Vec<Staged>> {
    let logic = registry::logic_fingerprint(step);
    let mut jobs = BTreeMap::new();
    for planned in planned {
        let mut spans = BTreeMap::new();
        for table in from {
            if let Some(span) = inputs.tables.spans(table)?.get(&planned.id) {
                spans.insert(table.name.to_owned(), span.clone());
            }
        }
        let upstream = spans.values().map(|span| &span.fingerprint).collect_vec();
        let fingerprint = digest::short(&(&logic, &planned.context, upstream)).into();
        jobs.insert(planned.id.clone(), BuildJob { planned, fingerprint, spans });
    }
    let wanted = jobs.iter().map(|(id, job)| (id.clone(), job.fingerprint.clone())).collect();
    let rows = WantedRows { tables: step.writes, snapshot: &inputs.tables, wanted };
    let mut stale = Vec::new();
    for (id, job) in jobs {
        if !rows.is_built(&id)? {
            stale.push(job);
        }
    }
    let packs = workers.pack(stale, TASK_ROWS, |job| job.rows() + ROWS_PER_FILE)?;
    let tasks = packs.into_iter().map(|jobs| Task::Build { step: step.name.into(), jobs }).collect_vec();
    rows.finish(&workers.run(&tasks)?)
}
