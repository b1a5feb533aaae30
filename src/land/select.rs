//! The landed paths that someone means by what they typed.

use std::collections::BTreeSet;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use globset::Glob;
use itertools::Itertools;

use super::entry::Entry;
use super::landing::Landing;
use super::manifest::Manifest;
use super::skipped::is_within;
use crate::digest::sha256_of;
use crate::project::Project;
use crate::redact::Redactor;

const WILDCARDS: [char; 4] = ['*', '?', '[', '{'];

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct NotLanded(String);

pub struct Selector<'a> {
    project: &'a Project,
    redactor: &'a Redactor,
    manifest: &'a Manifest,
    /// Every path that the manifest names, purged ones too.
    known: BTreeSet<&'a str>,
}

impl<'a> Selector<'a> {
    pub fn of(landing: &'a Landing) -> Self {
        let manifest = landing.manifest();
        let mut known: BTreeSet<&str> = manifest.entries().map(|entry| entry.landed_relpath.as_str()).collect();
        known.extend(manifest.forgotten.iter().map(|forgotten| forgotten.landed_relpath.as_str()));
        // So that a source or an archive of which nothing was landed can be forgotten too.
        let is_bare = |place: &&str| !manifest.files.iter().any(|entry| is_within(&entry.landed_relpath, place));
        known.extend(manifest.unread.places().filter(is_bare));
        Self { project: landing.project, redactor: landing.redactor, manifest, known }
    }

    /// By a landed file or folder, by the place that it was landed from, or by a glob of either.
    pub fn select(&self, typed: &Path) -> Result<BTreeSet<String>, NotLanded> {
        for reading in self.readings(typed) {
            let found = self.known_where(|path| path.starts_with(&reading));
            if !found.is_empty() {
                return Ok(found);
            }
            if let Some(entry) = self.manifest.replaced.iter().find(|entry| entry.replaced_key() == reading) {
                let path = &entry.landed_relpath;
                return Err(NotLanded(format!("{reading} is an earlier version of {path}: name that")));
            }
        }
        if let Ok(entry) = self.manifest.files.iter().filter(|entry| is_source_of(typed, entry)).exactly_one() {
            return Ok([entry.landed_relpath.to_string()].into());
        }
        let text = typed.to_string_lossy();
        if text.contains(WILDCARDS) {
            return self.select_by_glob(&text);
        }
        Err(NotLanded(match crate::text::nearest(&text, self.known.iter().copied()) {
            Some(nearest) => format!("{text} is no landed file or folder; the nearest is {nearest}"),
            None => format!("{text} is no landed file or folder"),
        }))
    }

    /// As in `seeds/tags.csv`, `*` also matches `/`, and a folder stands for all that is in it.
    fn select_by_glob(&self, typed: &str) -> Result<BTreeSet<String>, NotLanded> {
        let typed = typed.trim_end_matches('/');
        Glob::new(typed).map_err(|error| NotLanded(error.to_string()))?;
        let mut readings = self.readings(Path::new(typed));
        // The end of a mistyped `resluts/*/*.json` must not come to mean every file.
        let is_whole =
            |reading: &str| ["", "./", "data/landing/"].iter().any(|lead| typed.strip_prefix(lead) == Some(reading));
        readings.retain(|reading| is_whole(reading) || !reading.starts_with(WILDCARDS));
        if !typed.contains('/') {
            readings.push(format!("**/{typed}"));
        }
        for glob in readings.iter().filter_map(|reading| Glob::new(reading).ok()) {
            let matcher = glob.compile_matcher();
            let found = self.known_where(|path| path.ancestors().any(|part| matcher.is_match(part)));
            if !found.is_empty() {
                return Ok(found);
            }
        }
        let example = self.known.first().map(|path| format!("; they look like {path}")).unwrap_or_default();
        Err(NotLanded(format!("{typed} matches no landed file or folder{example}")))
    }

    fn known_where(&self, is_meant: impl Fn(&Path) -> bool) -> BTreeSet<String> {
        self.known.iter().filter(|path| is_meant(Path::new(path))).map(ToString::to_string).collect()
    }

    /// The landed paths that a typed one could stand for, the most literal first.
    fn readings(&self, typed: &Path) -> Vec<String> {
        let full = resolved(typed);
        let mut readings = vec![typed.strip_prefix(".").unwrap_or(typed).to_owned()];
        readings.extend(typed.strip_prefix("data/landing").map(Path::to_owned));
        readings.extend(full.strip_prefix(resolved(&self.project.landing_dir())).map(Path::to_owned));
        for (name, source) in &self.project.settings.sources {
            if let Some(root) = &source.path
                && let Ok(below) = full.strip_prefix(resolved(&self.project.root.join(root)))
            {
                readings.push(Path::new(name).join(below));
            }
        }
        // A source is named after its folder. A mistyped path must not come to mean a whole source, though.
        let shortest = if full.exists() { 1 } else { 2 };
        let parts = full.iter().collect_vec();
        for length in (shortest..parts.len()).rev() {
            readings.push(parts[parts.len() - length..].iter().collect());
        }
        let texts = readings.iter().map(|path| self.redactor.text(&path.to_string_lossy()));
        texts.filter(|path| !path.is_empty()).collect()
    }
}

fn resolved(path: &Path) -> PathBuf {
    path.canonicalize().or_else(|_| std::path::absolute(path)).unwrap_or_default()
}

/// For a source that was landed under a name of its own, which the manifest cannot lead back to.
fn is_source_of(path: &Path, entry: &Entry) -> bool {
    let compare = || -> io::Result<bool> {
        if !std::path::absolute(path)?.ends_with(entry.source_relpath.as_str())
            || Some(path.metadata()?.len()) != entry.bytes_source
        {
            return Ok(false);
        }
        match &entry.sha256_source {
            Some(listed) => Ok(sha256_of(File::open(path)?)? == *listed),
            None => Ok(true),
        }
    };
    compare().unwrap_or(false)
}
