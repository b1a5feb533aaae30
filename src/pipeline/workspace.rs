//! What every command starts from.

use std::sync::Arc;

use anyhow::{Context, Result};

use crate::lake::{Lake, RunRecord, Snapshot, WriteLock};
use crate::land::{Landing, Surroundings};
use crate::progress::Progress;
use crate::project::{Analysis, Project, SETTINGS_FILE};
use crate::redact::Redactor;
use crate::silver::files;
use crate::step::{Inputs, Shared};

/// A project with its lake and its redactor. It only reads: writing starts at [`Self::lock`].
#[derive(Clone)]
pub struct Workspace<'a> {
    pub project: &'a Project,
    pub lake: Lake,
    pub redactor: Arc<Redactor>,
    pub progress: &'a dyn Progress,
    pub shared: Arc<Shared>,
}

impl<'a> Workspace<'a> {
    pub fn open(project: &'a Project, progress: &'a dyn Progress) -> Result<Self> {
        let redact = &project.settings.redact;
        let redactor = Redactor::new(&redact.patterns, redact.blank_text).context(SETTINGS_FILE)?;
        Ok(Self { project, lake: Lake::open(project)?, redactor: Arc::new(redactor), progress, shared: Arc::default() })
    }

    pub fn lock(&self) -> Result<WriteLock> {
        self.lake.lock(self.progress)
    }

    pub fn open_landing<'l>(&'l self, lock: &'l WriteLock) -> Result<Landing<'l>> {
        Landing::open(lock, self.surroundings())
    }

    pub fn surroundings(&self) -> Surroundings<'_> {
        Surroundings { project: self.project, redactor: &self.redactor, progress: self.progress }
    }

    /// The tables as a run left them.
    pub fn inputs_at(&self, record: &RunRecord) -> Result<Inputs> {
        self.inputs_of(Snapshot::of(self.lake.tables.clone(), record), Arc::new(self.project.settings.analysis()?))
    }

    /// What a step or a report sees of some tables.
    pub fn inputs_of(&self, tables: Snapshot, settings: Arc<Analysis>) -> Result<Inputs> {
        let inputs = self.inputs_without_files(tables, settings);
        Ok(Inputs { files: inputs.derived(&[], || files::counted(&inputs))?, ..inputs })
    }

    /// For working out which files count.
    pub fn inputs_without_files(&self, tables: Snapshot, settings: Arc<Analysis>) -> Inputs {
        Inputs { tables, files: Arc::default(), settings, declared: None, shared: self.shared.clone() }
    }
}
