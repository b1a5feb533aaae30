//! One build: the stale layers in order, in one transaction.

use std::collections::HashSet;

use anyhow::Result;
use itertools::Itertools;

use super::changes::Before;
use super::integrity::{refuse_edited_manifest, refuse_lost_rows};
use super::per_file::refresh_bronze;
use super::plan::Plan;
use super::seeds::stage_seed;
use super::staged::{stage, stage_tables, write_whole};
use super::steps::run_steps;
use super::workers::Workers;
use super::{models, registry};
use crate::bronze::{LOADED, ingest_log};
use crate::lake::{FileId, RunRecord, Snapshot, StepState, Transaction, WritableTables};
use crate::land::{Landing, Manifest};
use crate::silver::files::{self, FileRow};
use crate::table::{Layer, Problem, ProblemKind, Problems, View};

pub struct BuildRequest<'a> {
    /// For the run record.
    pub command: &'a str,
    /// Earlier layers are brought up to date first, so that no table is ever built from stale ones.
    pub up_to: Layer,
    pub from_scratch: bool,
    /// The file versions that this process has just hashed and scanned.
    pub fresh: HashSet<FileId>,
    /// The landing, if those may still be on their way into it.
    pub unfinished: Option<&'a Landing<'a>>,
}

impl<'a> BuildRequest<'a> {
    /// Whatever is stale, in every layer.
    pub fn all_stale(command: &'a str) -> Self {
        Self { command, up_to: Layer::Gold, from_scratch: false, fresh: HashSet::new(), unfinished: None }
    }
}

pub struct Built {
    /// The latest, which is an earlier command's if nothing changed.
    pub record: RunRecord,
    /// The tables as they were before.
    pub earlier: Snapshot,
    /// The last layer that was asked for.
    pub up_to: Layer,
    pub changed_tables: Vec<&'static str>,
    /// Landed files that could not be read, with the cause. The others were loaded.
    pub unusable: Vec<String>,
    /// Models that could not be built, each with its file and the cause.
    pub model_errors: Vec<String>,
}

pub struct Builder<'a> {
    pub workers: Workers<'a>,
    pub tables: WritableTables<'a>,
}

impl Builder<'_> {
    pub fn build(&self, manifest: &Manifest, request: &BuildRequest) -> Result<Built> {
        let workspace = self.workers.workspace;
        let plan = Plan::of(workspace, manifest)?;
        let mut transaction = if request.from_scratch {
            Transaction::begin_rebuild(self.tables)?
        } else {
            Transaction::begin(self.tables)?
        };
        let up_to = if transaction.record.is_rebuilding { Layer::Gold } else { request.up_to };
        let before = Before::of(&workspace.lake, &transaction);
        let earlier = transaction.snapshot().clone();
        let is_due = |layer: &Layer| *layer <= up_to && plan.is_stale(*layer, &transaction.record);
        let stale = Layer::ALL.into_iter().filter(is_due).collect_vec();
        if !stale.is_empty() {
            transaction.expect_writes()?;
        }

        let mut unusable = Vec::new();
        if stale.contains(&Layer::Bronze) {
            unusable = self.build_bronze(&mut transaction, &plan, request)?;
        }
        // By now the disk has had the time of bronze for the new files. Syncing them sooner would hold up its writes.
        let mut build_the_rest = || self.build_after_bronze(&mut transaction, &plan, &stale, up_to, request);
        let model_errors = match request.unfinished {
            Some(landing) => landing.finish_during(build_the_rest)?,
            None => build_the_rest()?,
        };

        for layer in stale {
            // A layer that lacks a file stays stale, so that the next run tries that file again.
            let built_from = if unusable.is_empty() { plan.layers[&layer].clone() } else { String::new() };
            transaction.record.layers.insert(layer, built_from);
        }
        before.note_changes(&mut transaction, &plan)?;
        let tables = models::all_tables(&transaction.record.models);
        let (record, changed_tables) = transaction.commit(request.command, &tables)?;
        Ok(Built {
            record: record.without_broken_models(),
            earlier,
            up_to: request.up_to,
            changed_tables,
            unusable,
            model_errors,
        })
    }

    /// Returns the landed files that could not be read.
    fn build_bronze(&self, transaction: &mut Transaction, plan: &Plan, request: &BuildRequest) -> Result<Vec<String>> {
        let before = transaction.snapshot().clone();
        plan.manifest.refuse_secrets(&self.workers.workspace.redactor)?;
        refuse_edited_manifest(self.workers.workspace, &before, plan)?;
        let (staged, unusable) = refresh_bronze(self.workers, &before, &plan.versions, request)?;
        stage_tables(transaction, staged)?;
        refuse_lost_rows(&before, transaction.snapshot(), plan, &unusable)?;
        let problems = load_problems(transaction.snapshot(), plan, &unusable)?;
        transaction.record.steps.insert("bronze".into(), StepState { fingerprint: String::new(), problems });
        Ok(unusable)
    }

    /// Returns the errors of the models.
    fn build_after_bronze(
        &self,
        transaction: &mut Transaction,
        plan: &Plan,
        stale: &[Layer],
        up_to: Layer,
        request: &BuildRequest,
    ) -> Result<Vec<String>> {
        if stale.contains(&Layer::Silver) {
            self.build_files(transaction, plan, request)?;
        }
        self.build_steps(transaction, plan, stale)?;
        // A broken model is tried every time: the cause may have passed, and if not it has to be said again.
        let has_broken = transaction.record.models.values().any(|model| model.is_broken);
        let mut model_errors = Vec::new();
        if stale.contains(&Layer::Gold) || (up_to == Layer::Gold && has_broken) {
            model_errors = models::build_all(self.workers.workspace, transaction, &plan.models)?;
            transaction.record.inputs_digest = plan.inputs_digest();
            transaction.record.skipped = plan.manifest.skipped_by_kind();
        }
        Ok(model_errors)
    }

    /// The seeds, and with them which files count.
    fn build_files(&self, transaction: &mut Transaction, plan: &Plan, request: &BuildRequest) -> Result<()> {
        let lake = &self.workers.workspace.lake;
        for seed in &plan.seeds {
            stage_seed(&*lake.tables, transaction, seed)?;
        }
        let tables = transaction.snapshot().clone();
        let inputs = self.workers.workspace.inputs_without_files(tables, plan.settings.clone());
        let open_landed = |key: &str| {
            request.unfinished.map_or(Ok(()), Landing::finish)?;
            lake.landing.open(key)
        };
        let (staged, problems) = write_whole(&*lake.tables, &[FileRow::TABLE], |output| {
            files::build(&plan.versions, &open_landed, &inputs, output)
        })?;
        stage(transaction, "files", StepState { fingerprint: String::new(), problems }, staged)
    }

    fn build_steps(&self, transaction: &mut Transaction, plan: &Plan, stale: &[Layer]) -> Result<()> {
        let steps = registry::steps().filter(|step| stale.contains(&registry::layer_of(step))).collect_vec();
        if steps.is_empty() {
            return Ok(());
        }
        let layers = stale.iter().filter(|&&layer| layer > Layer::Bronze).map(|layer| layer.name()).join(", ");
        self.workers.workspace.progress.start(&layers, steps.len() as u64);
        let inputs = self.workers.workspace.inputs_of(transaction.snapshot().clone(), plan.settings.clone())?;
        run_steps(self.workers, transaction, steps, &inputs)
    }
}

/// Of every file version that should count, whenever it was loaded. A secret matters in the others too.
fn load_problems(tables: &Snapshot, plan: &Plan, unusable: &[String]) -> Result<Problems> {
    let mut problems = Problems::default();
    for (id, log) in ingest_log(tables)? {
        let (Some(reason), Some(version)) = (log.reason, plan.versions.get(&id)) else { continue };
        let (kind, cause) = if log.has_live_secret {
            let place = if version.is_current { String::new() } else { format!("in {}, ", version.key()) };
            (ProblemKind::LiveSecret, format!("{}: {place}{reason}", log.status))
        } else if !version.is_wanted || version.entry.start_of.is_some() {
            // The longer version has the problems of its start.
            continue;
        } else if log.status == LOADED {
            (ProblemKind::Assumption, reason.into())
        } else {
            (ProblemKind::Unusable, format!("{}: {reason}", log.status))
        };
        problems.add(Problem { file: id.path.into(), line: None, cause, kind });
    }
    for (archive, cause) in plan.manifest.archive_problems() {
        problems.add(Problem { file: archive.clone(), line: None, cause: cause.clone(), kind: ProblemKind::Unusable });
    }
    for cause in unusable {
        let cause = format!("not loaded: {cause}");
        problems.add(Problem { file: String::new(), line: None, cause, kind: ProblemKind::Unusable });
    }
    Ok(problems)
}
