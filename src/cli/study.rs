//! The tables that a command answers from: the project's, or those of bare files and folders.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use itertools::Itertools;

use super::console::Console;
use super::outcome::Usage;
use super::runs::latest_run;
use crate::findings::{FindingRow, RULES_ON_IDENTITY};
use crate::formats::own_table::asks_for_mapping;
use crate::lake::{Lake, RunRecord, ScratchTables, refuse_damage};
use crate::land::{self, Request, Source};
use crate::pipeline::{BuildRequest, Builder, Plan, Workers, Workspace, registry};
use crate::project::Project;
use crate::step::Inputs;
use crate::table::Layer;

pub struct Study {
    pub inputs: Inputs,
    pub record: RunRecord,
    /// What could not be read of bare files.
    pub warnings: Vec<String>,
    /// Where the tables of bare files are, until this is dropped.
    _scratch: Option<ScratchTables>,
}

impl Study {
    /// That of the sources, or with none the project's. It prints its own warnings.
    pub fn open(sources: &[PathBuf], workspace: &Workspace, console: &Console) -> Result<Self> {
        let study = Self::of_sources(sources, workspace, console)?;
        let mut warnings = study.warnings.clone();
        // These put in doubt which runs an answer is about, and bare files have no report to say so.
        study.inputs.scan(|finding: FindingRow| {
            if RULES_ON_IDENTITY.iter().any(|rule| rule.name == finding.rule) {
                warnings.push(format!("{}: {}", finding.source_file.unwrap_or_default(), finding.message));
            }
        })?;
        console.warnings(warnings.into_iter(), 0);
        Ok(study)
    }

    /// As [`Self::open`], for a caller that prints the `warnings` itself.
    pub fn of_sources(sources: &[PathBuf], workspace: &Workspace, console: &Console) -> Result<Self> {
        if sources.is_empty() {
            return Self::of_project(workspace, console);
        }
        match Self::of_files(sources, workspace)? {
            Some(study) => Ok(study),
            None => bail!("{}: no file of a known format", sources.iter().map(|path| path.display()).join(", ")),
        }
    }

    pub fn of_project(workspace: &Workspace, console: &Console) -> Result<Self> {
        let record = latest_run(workspace)?;
        if !registry::has_our_columns(&record) {
            console.warning(
                "another release built the tables, so this answer comes from the landing; `benchlake run` updates them",
            );
            return Self::of_landing(workspace);
        }
        // An answer would mislead if the tables were damaged, or older than the landing.
        refuse_damage(&*workspace.lake.tables, &record.tables)?;
        let manifest = land::read_manifest(&*workspace.lake.landing)?;
        if Plan::of(workspace, &manifest)?.is_stale(Layer::Gold, &record) {
            console.warning("the tables are older than their inputs: `benchlake run` updates them");
        }
        Ok(Self { inputs: workspace.inputs_at(&record)?, record, warnings: Vec::new(), _scratch: None })
    }

    /// Builds the project's tables aside, and changes nothing in its lake.
    fn of_landing(workspace: &Workspace) -> Result<Self> {
        let _lock = workspace.lake.keep_writers_out(workspace.progress)?;
        let manifest = land::read_manifest(&*workspace.lake.landing)?;
        let tables = ScratchTables::new()?;
        let aside = Workspace { lake: workspace.lake.with_tables(&tables), ..workspace.clone() };
        let builder = Builder { workers: Workers::local(&aside), tables: tables.writable() };
        let built = builder.build(&manifest, &BuildRequest::all_stale("study"))?;
        ensure!(built.unusable.is_empty(), "cannot read {}", built.unusable.join("\n"));
        let record = built.record;
        Ok(Self { inputs: aside.inputs_at(&record)?, record, warnings: Vec::new(), _scratch: Some(tables) })
    }

    /// Loads files into a lake of their own, with the project's settings and seeds if there are any. `None` if no
    /// file is of a known format.
    pub fn of_files(paths: &[PathBuf], workspace: &Workspace) -> Result<Option<Self>> {
        let scratch = tempfile::tempdir()?;
        let mut project = Project { root: scratch.path().canonicalize()?, ..workspace.project.clone() };
        project.settings.lake = None;
        std::os::unix::fs::symlink(workspace.project.seeds_dir(), project.seeds_dir())?;
        let tables = ScratchTables::new()?;
        let lake = Lake::temporary(&project).with_tables(&tables);
        let workspace = Workspace { project: &project, lake, ..workspace.clone() };

        // The names that `run` would give them, which seeds and time zones refer to.
        let sources = paths.iter().map(|path| Source::parse(path).or_else(|_| Source::named("files", path)));
        let sources = sources.collect::<Result<_>>().map_err(|error| Usage(format!("{error:#}")))?;
        let (lock, workers) = (workspace.lock()?, Workers::local(&workspace));
        let mut landing = workspace.open_landing(&lock)?;
        let landed = land::land(&mut landing, &Request { sources, ..Request::default() }, &workers)?;
        let manifest = landing.manifest();
        ensure!(landed.failed.is_empty(), "cannot read {}", landed.failed.join("\n"));
        let archive_problems = landed.archive_problems.iter().map(|(path, cause)| format!("{path}: {cause}"));
        let unread = archive_problems.chain(super::land::hints_of(&landed, false)).collect_vec();
        if manifest.files.is_empty() {
            unread.iter().for_each(|line| workspace.progress.note(line));
            return Ok(None);
        }
        let request = BuildRequest { fresh: landed.fresh, ..BuildRequest::all_stale("study") };
        let record = Builder { workers, tables: tables.writable() }.build(manifest, &request)?.record;
        // Seed rows about the project's other files fit nothing here, which is no fault.
        let problems = record.problems().listed.into_iter();
        let lost = problems.filter(|problem| problem.fails_strict() || asks_for_mapping(&problem.cause));
        let lost = lost.filter(|problem| manifest.current(&problem.file).is_some());
        let passed_over = landed.passed_over.iter().map(|what| format!("passed over: {what}"));
        let warnings = passed_over.chain(unread).chain(lost.map(|problem| problem.to_string())).collect();
        Ok(Some(Self { inputs: workspace.inputs_at(&record)?, record, warnings, _scratch: Some(tables) }))
    }
}
