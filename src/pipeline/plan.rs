//! The inputs of a build, and their digests.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, Result};
use itertools::Itertools;

use super::model_files::{self, Model};
use super::registry;
use super::seeds::{self, ParsedSeed};
use super::workspace::Workspace;
use crate::lake::{FileId, RunRecord};
use crate::land::{Manifest, Version};
use crate::project::{Analysis, SETTINGS_FILE};
use crate::table::Layer;
use crate::{bronze, digest, findings, plan, silver};

pub struct Plan<'a> {
    pub manifest: &'a Manifest,
    pub versions: BTreeMap<FileId, Version<'a>>,
    pub seeds: Vec<ParsedSeed>,
    pub models: Vec<Model>,
    pub settings: Arc<Analysis>,
    /// Of all that a layer is built from, the code's versions included.
    pub layers: BTreeMap<Layer, String>,
}

impl<'a> Plan<'a> {
    pub fn of(workspace: &Workspace, manifest: &'a Manifest) -> Result<Self> {
        let Workspace { project, redactor, .. } = workspace;
        let settings = project.settings.analysis()?;
        findings::check_settings(&settings).context(SETTINGS_FILE)?;
        plan::options::Options::of(&settings).context(SETTINGS_FILE)?;
        let versions = manifest.versions(&project.settings);
        let seeds = seeds::parse_all(project, redactor)?;
        let models = model_files::read_all(project, redactor).context("cannot read models/")?;

        let archive_problems = manifest.archive_problems().collect_vec();
        let bronze =
            digest::short(&(manifest_digest(&versions), archive_problems, bronze::logic_fingerprint("", redactor)));
        let of_seeds = seeds.iter().map(|seed| &seed.fingerprint).collect_vec();
        let silver =
            digest::short(&(&bronze, of_seeds, &settings, silver::files::logic_fingerprint(), logic_of(Layer::Silver)));
        let gold =
            digest::short(&(&silver, logic_of(Layer::Gold), model_files::digest(&models), manifest.skipped_by_kind()));
        let layers = Layer::ALL.into_iter().zip([bronze, silver, gold]).collect();
        Ok(Self { manifest, versions, seeds, models, settings: Arc::new(settings), layers })
    }

    pub fn is_stale(&self, layer: Layer, record: &RunRecord) -> bool {
        record.is_rebuilding || record.layers.get(&layer) != self.layers.get(&layer)
    }

    /// What the reports state. It is the same however and in whatever order the inputs arrived.
    pub fn inputs_digest(&self) -> String {
        let wanted = self.versions.iter().filter(|(_, version)| version.is_wanted);
        let files = wanted.map(|(id, version)| (id, &version.entry.tags)).collect_vec();
        digest::of(&(
            files,
            self.seeds.iter().map(|seed| &seed.facts_digest).collect_vec(),
            &*self.settings,
            model_files::digest(&self.models),
        ))
    }
}

/// All that bronze and `silver_files` take from the manifest.
fn manifest_digest(versions: &BTreeMap<FileId, Version>) -> String {
    let facts = versions.iter().map(|(id, Version { entry, is_current, forgotten, is_wanted })| {
        (
            id,
            &entry.dataset,
            &entry.problem,
            &entry.tags,
            &entry.start_of,
            entry.archive_parts,
            forgotten,
            [is_current, is_wanted],
        )
    });
    digest::short(&facts.collect_vec())
}

fn logic_of(layer: Layer) -> Vec<String> {
    registry::steps().filter(|step| registry::layer_of(step) == layer).map(registry::logic_fingerprint).collect()
}
