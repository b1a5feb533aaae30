//! The inputs of a build, and their digests.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, Result};
use itertools::Itertools;

use super::models::{self, Model};
use super::seeds::{self, ParsedSeed};
use super::{Pipeline, registry};
use crate::lake::{FileId, RunRecord};
use crate::land::{Manifest, Version};
use crate::project::{Analysis, SETTINGS_FILE};
use crate::table::Layer;
use crate::{bronze, digest, findings, gold, silver};

pub struct Plan<'a> {
    pub manifest: &'a Manifest,
    pub versions: BTreeMap<FileId, Version<'a>>,
    pub seeds: Vec<ParsedSeed>,
    pub models: Vec<Model>,
    pub settings: Arc<Analysis>,
    /// Of all that a layer is built from, the code's versions included.
    pub layers: BTreeMap<Layer, String>,
}

impl Plan<'_> {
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
            models::digest(&self.models),
        ))
    }
}

impl Pipeline<'_> {
    pub fn plan<'a>(&self, manifest: &'a Manifest) -> Result<Plan<'a>> {
        let settings = self.project.settings.analysis()?;
        findings::check_settings(&settings).context(SETTINGS_FILE)?;
        gold::loadtest::targets::check_settings(&settings).context(SETTINGS_FILE)?;
        let versions = manifest.versions(&self.project.settings);
        let seeds = seeds::parse_all(self.project, &self.redactor)?;

        let files = versions.iter().map(|(id, Version { entry, is_current, is_forgotten, is_wanted })| {
            (id, &entry.dataset, &entry.problem, &entry.tags, [is_current, is_forgotten, is_wanted])
        });
        let logic = |layer: Layer| {
            registry::steps()
                .filter(|step| registry::layer_of(step) == layer)
                .map(registry::logic_fingerprint)
                .collect_vec()
        };
        let bronze = digest::short(&(files.collect_vec(), bronze::logic_fingerprint("", &self.redactor)));
        let seed_prints = seeds.iter().map(|seed| &seed.fingerprint).collect_vec();
        let silver =
            digest::short(&(&bronze, seed_prints, &settings, silver::files::logic_fingerprint(), logic(Layer::Silver)));
        let models = models::read_all(self.project, &self.redactor).context("cannot read models/")?;
        let gold = digest::short(&(&silver, logic(Layer::Gold), models::digest(&models)));
        Ok(Plan {
            manifest,
            versions,
            seeds,
            models,
            settings: Arc::new(settings),
            layers: Layer::ALL.into_iter().zip([bronze, silver, gold]).collect(),
        })
    }
}
