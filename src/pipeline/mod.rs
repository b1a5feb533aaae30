//! The executor: works out what is stale, builds it, and commits it.

pub mod history;
mod integrity;
pub mod models;
mod per_file;
mod plan;
pub mod registry;
mod reports;
mod seeds;
mod spark;
mod steps;
mod tasks;
mod upkeep;
mod verify;

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::{Context, Result};
use itertools::Itertools;

use crate::bronze::LOADED;
use crate::lake::{DataFile, FileId, Lake, RunRecord, Snapshot, StepState, Transaction};
use crate::land::{Lander, Manifest, Redactor};
use crate::progress::Progress;
use crate::project::{Analysis, Project, SETTINGS_FILE};
use crate::silver::files::{self, FileRow};
use crate::step::Inputs;
use crate::table::{Layer, Problem, Problems, Table, View};
pub use integrity::CURE;
pub use plan::Plan;
pub use spark::{Spark, run_sent_task};

#[derive(Clone)]
pub struct Pipeline<'a> {
    pub project: &'a Project,
    pub lake: Lake,
    pub redactor: Arc<Redactor>,
    pub progress: &'a dyn Progress,
    /// Where per-file work runs, if not on this machine.
    pub spark: Option<&'a Spark>,
}

pub struct Build<'a> {
    /// For the run record.
    pub command: &'a str,
    /// Earlier layers are brought up to date first, so that no table is ever built from stale ones.
    pub up_to: Layer,
    pub from_scratch: bool,
    /// The file versions that this process has just hashed and scanned.
    pub fresh: &'a HashSet<FileId>,
}

pub struct Built {
    /// The latest, which is an earlier command's if nothing changed.
    pub record: RunRecord,
    pub changed_tables: Vec<&'static str>,
    /// Landed files that could not be read, with the cause. The others were loaded.
    pub unusable: Vec<String>,
    /// Models that could not be built, each with its file and the cause.
    pub model_errors: Vec<String>,
}

/// A table's new content, with its digest.
enum Staged {
    Whole(&'static Table, DataFile, String),
    PerFile(&'static Table, Vec<DataFile>, String),
}

fn stage(transaction: &mut Transaction, step_name: &str, state: StepState, staged: Vec<Staged>) -> Result<()> {
    for staged in staged {
        match staged {
            Staged::Whole(table, file, digest) => transaction.stage_whole(table, file, digest)?,
            Staged::PerFile(table, files, digest) => transaction.stage(table, files, digest),
        }
    }
    transaction.record.steps.insert(step_name.into(), state);
    Ok(())
}

/// What a step or a report sees of some tables.
fn inputs_of(tables: Snapshot, settings: Arc<Analysis>) -> Result<Inputs> {
    let inputs = Inputs { tables, files: Arc::default(), settings, declared: None };
    Ok(Inputs { files: Arc::new(files::counted(&inputs)?), ..inputs })
}

impl<'a> Pipeline<'a> {
    pub fn open(project: &'a Project, progress: &'a dyn Progress) -> Result<Self> {
        let redact = &project.settings.redact;
        let redactor = Redactor::new(&redact.patterns, redact.blank_text).context(SETTINGS_FILE)?;
        Ok(Self { project, lake: Lake::open(project)?, redactor: Arc::new(redactor), progress, spark: None })
    }

    pub fn lander(&self) -> Lander<'_> {
        Lander {
            project: self.project,
            landing: &*self.lake.landing,
            redactor: &self.redactor,
            progress: self.progress,
            copier: self,
        }
    }

    /// The tables as a run left them.
    pub fn inputs_at(&self, record: &RunRecord) -> Result<Inputs> {
        inputs_of(Snapshot::of(self.lake.tables.clone(), record), Arc::new(self.project.settings.analysis()?))
    }

    /// Needs the lake's write lock.
    pub fn build(&self, manifest: &Manifest, build: &Build) -> Result<Built> {
        let plan = self.plan(manifest)?;
        let store = self.lake.tables.clone();
        let mut transaction =
            if build.from_scratch { Transaction::begin_rebuild(store)? } else { Transaction::begin(store)? };
        let up_to = if transaction.record.is_rebuilding { Layer::Gold } else { build.up_to };
        let before = self.before(&transaction);
        let (mut unusable, mut model_errors) = (Vec::new(), Vec::new());
        let stale = Layer::ALL
            .into_iter()
            .filter(|&layer| layer <= up_to && plan.is_stale(layer, &transaction.record))
            .collect_vec();
        if !stale.is_empty() {
            transaction.expect_writes()?;
        }
        if stale.contains(&Layer::Bronze) {
            unusable = self.build_bronze(&mut transaction, &plan, build.fresh)?;
        }
        if stale.contains(&Layer::Silver) {
            self.build_files(&mut transaction, &plan)?;
        }
        let steps = registry::steps().filter(|step| stale.contains(&registry::layer_of(step))).collect_vec();
        if !steps.is_empty() {
            self.progress.start(
                &stale.iter().filter(|&&layer| layer > Layer::Bronze).map(|layer| layer.name()).join(", "),
                steps.len() as u64,
            );
            let inputs = inputs_of(transaction.snapshot().clone(), plan.settings.clone())?;
            self.run_steps(&mut transaction, steps, &inputs)?;
        }
        // A broken model is tried every time: the cause may have passed, and if not it has to be said again.
        let has_broken = transaction.record.models.values().any(|model| model.is_broken);
        if stale.contains(&Layer::Gold) || (up_to == Layer::Gold && has_broken) {
            model_errors = self.build_models(&mut transaction, &plan.models);
            transaction.record.inputs_digest = plan.inputs_digest();
        }
        for layer in stale {
            // A layer that lacks a file stays stale, so that the next run tries that file again.
            let built_from = if unusable.is_empty() { plan.layers[&layer].clone() } else { String::new() };
            transaction.record.layers.insert(layer, built_from);
        }
        before.note_changes(&mut transaction, &plan)?;
        let tables = models::all_tables(&transaction.record.models);
        let (record, changed_tables) = transaction.commit(build.command, &tables)?;
        Ok(Built { record, changed_tables, unusable, model_errors })
    }

    fn build_bronze(&self, transaction: &mut Transaction, plan: &Plan, fresh: &HashSet<FileId>) -> Result<Vec<String>> {
        self.refuse_edited_manifest(transaction.snapshot(), plan)?;
        let (staged, unusable) = self.refresh_bronze(transaction.snapshot(), &plan.versions, fresh)?;
        let before = transaction.snapshot().clone();
        stage(transaction, "bronze", StepState::default(), staged)?;
        integrity::refuse_lost_rows(&before, transaction.snapshot(), plan, &unusable)?;
        let mut problems = Problems::default();
        for (id, log) in files::ingest_log(transaction.snapshot())? {
            if let Some(reason) = log.reason.filter(|_| plan.versions.get(&id).is_some_and(|version| version.is_wanted))
            {
                let fails_strict = log.status != LOADED;
                let cause = if fails_strict { format!("{}: {reason}", log.status) } else { reason.into() };
                problems.add(Problem { file: id.path.into(), line: None, cause, fails_strict });
            }
        }
        for cause in &unusable {
            problems.add(Problem {
                file: String::new(),
                line: None,
                cause: format!("not loaded: {cause}"),
                fails_strict: true,
            });
        }
        stage(transaction, "bronze", StepState { fingerprint: String::new(), problems }, Vec::new())?;
        Ok(unusable)
    }

    /// The seeds, and with them which files count.
    fn build_files(&self, transaction: &mut Transaction, plan: &Plan) -> Result<()> {
        for seed in &plan.seeds {
            self.stage_seed(transaction, seed)?;
        }
        let tables = transaction.snapshot().clone();
        let inputs = Inputs { tables, files: Arc::default(), settings: plan.settings.clone(), declared: None };
        let mut build =
            |output: &mut crate::table::Output| files::build(&plan.versions, &*self.lake.landing, &inputs, output);
        let (staged, problems) = self.write_whole(&[FileRow::TABLE], &mut build)?;
        stage(transaction, "files", StepState { fingerprint: String::new(), problems }, staged)
    }
}
