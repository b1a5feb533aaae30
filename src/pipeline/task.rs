//! Per-file work. A task names all that it needs and writes only new files, so it can run anywhere, and twice.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use super::registry;
use super::workspace::Workspace;
use crate::bronze::{self, LoadJob};
use crate::lake::{DataFile, Segment, Span, SpanReader, Writers};
use crate::land::{self, Copied, CopyJob};
use crate::step::{Build, FileInputs, PlannedFile};
use crate::table::{Output, Text};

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

impl Task {
    pub fn run(&self, workspace: &Workspace) -> Result<Done> {
        match self {
            Self::Copy(jobs) => copy(jobs, workspace),
            Self::Load(jobs) => load(jobs, workspace),
            Self::Build { step, jobs } => build(step, jobs, workspace),
        }
    }
}

fn copy(jobs: &[CopyJob], workspace: &Workspace) -> Result<Done> {
    let mut copied = BTreeMap::new();
    for job in jobs {
        copied.insert(job.landed_relpath.clone(), land::copy(job, &*workspace.lake.landing, &workspace.redactor)?);
        workspace.progress.advance(job.source.bytes);
    }
    Ok(Done { copied, ..Done::default() })
}

fn load(jobs: &[LoadJob], workspace: &Workspace) -> Result<Done> {
    let tables = bronze::tables();
    let segments = jobs.iter().map(|job| Segment { id: job.entry.id(), fingerprint: job.fingerprint.clone() });
    let mut writers = Writers::new(&*workspace.lake.tables, &tables, segments.collect());
    let mut output = Output::new(&mut writers);
    let mut unusable = Vec::new();
    for (index, job) in jobs.iter().enumerate() {
        output.begin_file(index)?;
        if let Some(fault) = bronze::load(job, &*workspace.lake.landing, &workspace.redactor, &mut output)? {
            unusable.push(format!("{}: {fault}", job.key));
        }
        workspace.progress.advance(job.entry.bytes_landed);
    }
    output.finish()?;
    Ok(Done { files: written_files(writers)?, unusable, ..Done::default() })
}

fn build(step_name: &str, jobs: &[BuildJob], workspace: &Workspace) -> Result<Done> {
    let step = registry::steps().find(|step| step.name == step_name).context("no such step")?;
    let (Build::PerFile { each, .. }, [ledger, ..]) = (&step.build, step.writes) else {
        bail!("{step_name} is not built file by file")
    };
    let segments = jobs.iter().map(|job| Segment { id: job.planned.id.clone(), fingerprint: job.fingerprint.clone() });
    let mut writers = Writers::new(&*workspace.lake.tables, step.writes, segments.collect());
    let mut reader = SpanReader::new(workspace.lake.tables.clone());
    let mut output = Output::new(&mut writers);
    for (index, BuildJob { planned, spans, .. }) in jobs.iter().enumerate() {
        output.begin_file(index)?;
        each(&mut FileInputs { planned, spans, reader: &mut reader }, &mut output)
            .with_context(|| format!("cannot build {} from {}", ledger.name, planned.id.path))?;
    }
    output.finish()?;
    writers.complete(ledger)?;
    Ok(Done { files: written_files(writers)?, ..Done::default() })
}

fn written_files(writers: Writers) -> Result<Vec<(String, DataFile)>> {
    Ok(writers.finish()?.into_iter().map(|(table, file, _)| (table.name.to_owned(), file)).collect())
}
