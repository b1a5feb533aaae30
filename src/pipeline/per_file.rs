//! Bringing per-file tables up to date: plan which file versions to build, run the tasks, swap their rows in.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::Result;
use itertools::Itertools;

use super::tasks::{BuildJob, Done, Task};
use super::{Pipeline, Staged, registry};
use crate::bronze::{self, LoadJob};
use crate::digest;
use crate::lake::{FileId, Snapshot};
use crate::land::Version;
use crate::step::{Inputs, PlannedFile, Step};
use crate::table::{Table, Text};

const TASK_ROWS: u64 = 1 << 19;

/// The file versions that some tables should hold, each with the fingerprint of the logic and context for its rows.
/// The first table is the ledger: it has an entry for every version that was built, with or without rows.
struct Refresh<'a> {
    tables: &'a [&'static Table],
    snapshot: &'a Snapshot,
    wanted: BTreeMap<FileId, Text>,
}

impl Refresh<'_> {
    fn is_built(&self, id: &FileId) -> Result<bool> {
        Ok(self
            .snapshot
            .spans(self.tables[0])?
            .get(id)
            .is_some_and(|span| self.wanted.get(id) == Some(&span.fingerprint)))
    }

    /// The tables without the rows that are no longer wanted, and with the tasks' new ones.
    fn finish(&self, done: &Done) -> Result<Vec<Staged>> {
        let mut outdated = HashSet::new();
        for id in self.snapshot.spans(self.tables[0])?.keys() {
            if !self.is_built(id)? {
                outdated.insert(id);
            }
        }
        let stage = |&table: &&'static Table| {
            let old = self.snapshot.files(table.name);
            let mut files = match outdated.is_empty() {
                true => old.to_vec(),
                false => self.snapshot.files_without(table, &|id| outdated.contains(id))?,
            };
            files.extend(done.files.iter().filter(|(name, _)| name == table.name).map(|(_, file)| file.clone()));
            let unchanged = self.snapshot.digest(table.name).filter(|_| files == old);
            let digest = unchanged.map_or_else(|| digest::short(&files), str::to_owned);
            Ok(Staged::PerFile(table, files, digest))
        };
        self.tables.iter().map(stage).collect()
    }
}

impl Pipeline<'_> {
    /// Also returns the landed files that could not be read.
    pub(super) fn refresh_bronze(
        &self,
        snapshot: &Snapshot,
        versions: &BTreeMap<FileId, Version>,
        fresh: &HashSet<FileId>,
    ) -> Result<(Vec<Staged>, Vec<String>)> {
        let mut logic = HashMap::new();
        let wanted = versions.iter().map(|(id, Version { entry, .. })| {
            let fingerprint = logic.entry((&entry.dataset, &entry.problem)).or_insert_with(|| {
                Text::from(digest::short(&(bronze::logic_fingerprint(&entry.dataset, &self.redactor), &entry.problem)))
            });
            (id.clone(), fingerprint.clone())
        });
        let refresh = Refresh { tables: &bronze::tables(), snapshot, wanted: wanted.collect() };
        let mut jobs = Vec::new();
        for (id, version) in versions {
            if !refresh.is_built(id)? {
                let (entry, fingerprint) = (version.entry.clone(), refresh.wanted[id].clone());
                jobs.push(LoadJob { key: version.key(), entry, fingerprint, is_checked: fresh.contains(id) });
            }
        }
        self.progress.start("bronze", jobs.iter().map(|job| job.entry.bytes_landed).sum());
        let packs = self.pack_files(jobs, |job| job.entry.bytes_landed)?;
        let done = self.run_tasks(&packs.into_iter().map(Task::Load).collect_vec())?;
        Ok((refresh.finish(&done)?, done.unusable))
    }

    pub(super) fn refresh_step(
        &self,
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
                spans.extend(
                    inputs.tables.spans(table)?.get(&planned.id).map(|span| (table.name.to_owned(), span.clone())),
                );
            }
            let upstream = spans.values().map(|span| &span.fingerprint).collect_vec();
            let fingerprint = digest::short(&(&logic, &planned.context, upstream)).into();
            jobs.insert(planned.id.clone(), BuildJob { planned, fingerprint, spans });
        }
        let wanted = jobs.iter().map(|(id, job)| (id.clone(), job.fingerprint.clone())).collect();
        let refresh = Refresh { tables: step.writes, snapshot: &inputs.tables, wanted };
        let mut stale = Vec::new();
        for (id, job) in jobs {
            if !refresh.is_built(&id)? {
                stale.push(job);
            }
        }
        let packs = self.pack(stale, TASK_ROWS, |job| job.rows() + 32)?;
        let tasks = packs.into_iter().map(|jobs| Task::Build { step: step.name.into(), jobs }).collect_vec();
        refresh.finish(&self.run_tasks(&tasks)?)
    }
}
