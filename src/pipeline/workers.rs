//! Sharing per-file work out, over this machine's threads or a Spark cluster.

use anyhow::{Context, Result};
use itertools::Itertools;
use rayon::prelude::*;

use super::spark::Spark;
use super::task::{Done, Task};
use super::workspace::Workspace;
use crate::land::{Copied, Copier, CopyJob};
use crate::overlap::occupying_a_core;

const TASK_BYTES: u64 = 64 << 20;
/// Opening a file costs about as much as reading this many more bytes.
const BYTES_PER_OPEN: u64 = 8 << 10;
/// Enough that no thread or executor is left alone with a long task at the end.
const TASKS_PER_SLOT: u64 = 4;

#[derive(Clone, Copy)]
pub struct Workers<'a> {
    pub workspace: &'a Workspace<'a>,
    pub spark: Option<&'a Spark>,
}

struct Pack<J> {
    weight: u64,
    jobs: Vec<J>,
}

impl<'a> Workers<'a> {
    pub fn local(workspace: &'a Workspace<'a>) -> Self {
        Self { workspace, spark: None }
    }

    /// Starts the tasks in the order given.
    pub(super) fn run(&self, tasks: &[Task]) -> Result<Done> {
        let mut all = Done::default();
        if tasks.is_empty() {
            return Ok(all);
        }
        let results: Vec<Done> = match self.spark {
            Some(spark) => spark.run(self.workspace, tasks)?,
            None => {
                let run_here = |task: &Task| occupying_a_core(|| task.run(self.workspace));
                tasks.iter().par_bridge().map(run_here).collect::<Result<_>>()?
            }
        };
        for done in results {
            all.copied.extend(done.copied);
            all.files.extend(done.files);
            all.unusable.extend(done.unusable);
        }
        all.unusable.sort();
        Ok(all)
    }

    /// Groups jobs, in their order, into tasks of about equal weight and at most about `heaviest`; the heaviest task
    /// first. Many small files thus become few Parquet files.
    pub(super) fn pack<J>(&self, jobs: Vec<J>, heaviest: u64, weight_of: impl Fn(&J) -> u64) -> Result<Vec<Vec<J>>> {
        // Asking for the slots starts Spark, which a run with nothing new must not.
        if jobs.is_empty() {
            return Ok(Vec::new());
        }
        let slots = match self.spark {
            Some(spark) => spark.slots()?,
            None => rayon::current_num_threads(),
        };
        let share = jobs.iter().map(&weight_of).sum::<u64>() / (TASKS_PER_SLOT * slots.max(1) as u64);
        let target = share.clamp(heaviest / 16, heaviest);
        let mut packs: Vec<Pack<J>> = Vec::new();
        for job in jobs {
            let weight = weight_of(&job);
            match packs.last_mut() {
                Some(pack) if pack.weight + weight <= target => {
                    pack.weight += weight;
                    pack.jobs.push(job);
                }
                _ => packs.push(Pack { weight, jobs: vec![job] }),
            }
        }
        packs.sort_by_key(|pack| std::cmp::Reverse(pack.weight));
        Ok(packs.into_iter().map(|pack| pack.jobs).collect())
    }

    pub(super) fn pack_files<J>(&self, jobs: Vec<J>, bytes: impl Fn(&J) -> u64) -> Result<Vec<Vec<J>>> {
        self.pack(jobs, TASK_BYTES, |job| bytes(job).saturating_add(BYTES_PER_OPEN))
    }
}

impl Copier for Workers<'_> {
    fn copy_all(&self, jobs: &[CopyJob]) -> Result<Vec<Copied>> {
        // An archive is unpacked here, where no executor can reach its members.
        let has_members = jobs.iter().any(|job| job.source.member.is_some());
        let workers = if has_members { Workers::local(self.workspace) } else { *self };
        let packs = workers.pack_files(jobs.to_vec(), |job| job.source.bytes)?;
        let mut copied = workers.run(&packs.into_iter().map(Task::Copy).collect_vec())?.copied;
        jobs.iter()
            .map(|job| copied.remove(&job.landed_relpath).context("internal error: a file was not copied"))
            .collect()
    }
}
