//! Per-file work. A task names all that it needs and writes only new files, so it can run anywhere, and twice.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Pipeline, registry};
use crate::bronze::{self, LoadJob};
use crate::lake::{DataFile, Segment, Span, SpanReader, Writers};
use crate::land::{self, Copied, Copier, CopyJob};
use crate::overlap::occupying_a_core;
use crate::step::{Build, FileInputs, PlannedFile};
use crate::table::{Output, Text};

const TASK_BYTES: u64 = 64 << 20;
/// Opening a file costs about as much as reading this many more bytes.
const BYTES_PER_OPEN: u64 = 8 << 10;
/// Enough that no thread or executor is left alone with a long task at the end.
const TASKS_PER_SLOT: u64 = 4;

#[derive(Serialize, Deserialize)]
pub enum Task {
    Copy(Vec<CopyJob>),
    Load(Vec<LoadJob>),
    Build { step: String, jobs: Vec<BuildJob> },
}

#[derive(Serialize, Deserialize)]
pub struct BuildJob {
    pub planned: PlannedFile,
    pub fingerprint: Text,
    /// By table name.
    pub spans: BTreeMap<String, Span>,
}

impl BuildJob {
    pub fn rows(&self) -> u64 {
        self.spans.values().map(|span| span.rows).sum()
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Done {
    /// By landed path.
    pub copied: BTreeMap<String, Copied>,
    /// Each new file, after the name of its table.
    pub files: Vec<(String, DataFile)>,
    /// Landed files that could not be read, with the cause.
    pub unusable: Vec<String>,
}

impl Pipeline<'_> {
    /// Starts the tasks in the order given.
    pub(super) fn run_tasks(&self, tasks: &[Task]) -> Result<Done> {
        let results = match self.spark.filter(|_| !tasks.is_empty()) {
            Some(spark) => spark.run(self, tasks)?,
            None => {
                tasks.iter().par_bridge().map(|task| occupying_a_core(|| self.run_task(task))).collect::<Result<_>>()?
            }
        };
        let mut all = Done::default();
        for done in results {
            all.copied.extend(done.copied);
            all.files.extend(done.files);
            all.unusable.extend(done.unusable);
        }
        all.unusable.sort();
        Ok(all)
    }

    pub(super) fn run_task(&self, task: &Task) -> Result<Done> {
        let mut done = Done::default();
        let written = match task {
            Task::Copy(jobs) => {
                for job in jobs {
                    done.copied
                        .insert(job.landed_relpath.clone(), land::copy(job, &*self.lake.landing, &self.redactor)?);
                    self.progress.advance(job.source.bytes);
                }
                Vec::new()
            }
            Task::Load(jobs) => {
                let tables = bronze::tables();
                let segment = |job: &LoadJob| Segment { id: job.entry.id(), fingerprint: job.fingerprint.clone() };
                let mut writers = Writers::new(&*self.lake.tables, &tables, jobs.iter().map(segment).collect());
                let mut output = Output::new(&mut writers);
                for (index, job) in jobs.iter().enumerate() {
                    output.begin_file(index)?;
                    let fault = bronze::load(job, &*self.lake.landing, &self.redactor, &mut output)?;
                    done.unusable.extend(fault.map(|fault| format!("{}: {fault}", job.key)));
                    self.progress.advance(job.entry.bytes_landed);
                }
                output.finish()?;
                writers.finish()?
            }
            Task::Build { step, jobs } => {
                let step = registry::steps().find(|known| known.name == step).context("no such step")?;
                let (Build::PerFile { each, .. }, [ledger, ..]) = (&step.build, step.writes) else {
                    bail!("{} is not built file by file", step.name)
                };
                let segment =
                    |job: &BuildJob| Segment { id: job.planned.id.clone(), fingerprint: job.fingerprint.clone() };
                let mut writers = Writers::new(&*self.lake.tables, step.writes, jobs.iter().map(segment).collect());
                let (mut reader, mut output) = (SpanReader::new(self.lake.tables.clone()), Output::new(&mut writers));
                for (index, BuildJob { planned, spans, .. }) in jobs.iter().enumerate() {
                    output.begin_file(index)?;
                    each(&mut FileInputs { planned, spans, reader: &mut reader }, &mut output)
                        .with_context(|| format!("cannot build {} from {}", ledger.name, planned.id.path))?;
                }
                output.finish()?;
                writers.complete(ledger)?;
                writers.finish()?
            }
        };
        done.files = written.into_iter().map(|(table, file, _)| (table.name.to_owned(), file)).collect();
        Ok(done)
    }
}

impl Pipeline<'_> {
    /// Groups jobs, in their order, into tasks of about equal weight and at most about `heaviest`; the heaviest task
    /// first. Many small files thus become few Parquet files.
    pub(super) fn pack<J>(&self, jobs: Vec<J>, heaviest: u64, weight: impl Fn(&J) -> u64) -> Result<Vec<Vec<J>>> {
        let spark = self.spark.filter(|_| !jobs.is_empty());
        let slots = spark.map_or_else(|| Ok(rayon::current_num_threads()), super::Spark::slots)?.max(1);
        let share = jobs.iter().map(&weight).sum::<u64>() / (TASKS_PER_SLOT * slots as u64);
        let target = share.clamp(heaviest / 16, heaviest);
        let mut packs: Vec<(u64, Vec<J>)> = Vec::new();
        for job in jobs {
            let weight = weight(&job);
            match packs.last_mut() {
                Some((packed, pack)) if *packed + weight <= target => {
                    *packed += weight;
                    pack.push(job);
                }
                _ => packs.push((weight, vec![job])),
            }
        }
        packs.sort_by_key(|(weight, _)| std::cmp::Reverse(*weight));
        Ok(packs.into_iter().map(|(_, pack)| pack).collect())
    }

    pub(super) fn pack_files<J>(&self, jobs: Vec<J>, bytes: impl Fn(&J) -> u64) -> Result<Vec<Vec<J>>> {
        self.pack(jobs, TASK_BYTES, |job| bytes(job).saturating_add(BYTES_PER_OPEN))
    }
}

impl Copier for Pipeline<'_> {
    fn copy_all(&self, jobs: &[CopyJob]) -> Result<Vec<Copied>> {
        let packs = self.pack_files(jobs.to_vec(), |job| job.source.bytes)?;
        let mut copied = self.run_tasks(&packs.into_iter().map(Task::Copy).collect::<Vec<_>>())?.copied;
        jobs.iter()
            .map(|job| copied.remove(&job.landed_relpath).context("internal error: a file was not copied"))
            .collect()
    }
}
