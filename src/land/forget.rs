//! Forgetting landed files, and the landing's part of a purge.

use std::collections::BTreeSet;
use std::fs::File;
use std::io;
use std::path::Path;

use anyhow::{Context, Result};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::manifest::{Entry, Forgotten, Manifest, PURGING};
use super::rivals::OwnVersions;
use super::{Lander, recover, seen};
use crate::digest::Hashing;
use crate::lake::{self, Store};

/// A purge that has begun. It is written down first and deleted last, so that any command can finish it.
#[derive(Default, Serialize, Deserialize)]
pub struct Purge {
    pub paths: BTreeSet<String>,
    /// The hashes of all their versions, which the manifest no longer has.
    pub versions: BTreeSet<String>,
}

impl Purge {
    pub fn unfinished(landing: &dyn Store) -> Result<Option<Self>> {
        let parse = |json: Vec<u8>| {
            let location = landing.locate(PURGING);
            serde_json::from_slice(&json).with_context(|| format!("{location} is damaged: delete it, and purge again"))
        };
        landing.read(PURGING)?.map(parse).transpose()
    }

    pub fn finish(&self, landing: &dyn Store) -> Result<()> {
        landing.delete(&[PURGING.into()])
    }

    pub(super) fn keys(&self) -> impl Iterator<Item = String> {
        self.paths.iter().cloned().chain(self.versions.iter().map(|sha256| Entry::replaced_key_of(sha256)))
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct NotLanded(String);

impl Lander<'_> {
    /// The landed paths that someone means by a landed file or folder, or by the place that it was landed from.
    pub fn resolve(&self, manifest: &Manifest, typed: &Path) -> Result<BTreeSet<String>, NotLanded> {
        let entries = || manifest.files.iter().chain(&manifest.replaced);
        let forgotten = manifest.forgotten.iter().map(|forgotten| &forgotten.landed_relpath);
        let known: BTreeSet<&str> =
            entries().map(|entry| &entry.landed_relpath).chain(forgotten).map(|path| path.as_str()).collect();
        for reading in self.readings(typed) {
            let reading = self.redactor.text(&reading);
            let below = known.iter().filter(|path| Path::new(path).starts_with(&reading));
            let found: BTreeSet<String> = below.map(ToString::to_string).collect();
            if !found.is_empty() {
                return Ok(found);
            }
            if let Some(entry) = manifest.replaced.iter().find(|entry| entry.replaced_key() == reading) {
                return Err(NotLanded(format!(
                    "{reading} is an earlier version of {}: name that",
                    entry.landed_relpath
                )));
            }
        }
        if let Ok(entry) = manifest.files.iter().filter(|entry| is_source_of(typed, entry)).exactly_one() {
            return Ok([entry.landed_relpath.to_string()].into());
        }
        let text = typed.to_string_lossy();
        let nearest = known.iter().min_by_key(|path| (!path.ends_with(&*text), strsim::levenshtein(path, &text)));
        let advice = nearest.map(|path| format!("; the nearest is {path}")).unwrap_or_default();
        Err(NotLanded(format!("{text} is no landed file or folder{advice}")))
    }

    /// The landed paths that a typed one could stand for, the most literal first.
    fn readings(&self, typed: &Path) -> Vec<String> {
        let resolved = |path: &Path| path.canonicalize().or_else(|_| std::path::absolute(path)).unwrap_or_default();
        let full = resolved(typed);
        let mut readings = vec![typed.strip_prefix(".").unwrap_or(typed).to_owned()];
        readings.extend(typed.strip_prefix("data/landing").map(Path::to_owned));
        readings.extend(full.strip_prefix(resolved(&self.project.landing_dir())).map(Path::to_owned));
        for (name, source) in &self.project.settings.sources {
            let root = source.path.as_ref().map(|path| resolved(&self.project.root.join(path)));
            readings.extend(root.and_then(|root| Some(Path::new(name).join(full.strip_prefix(root).ok()?))));
        }
        // A source is named after its folder. A mistyped path must not come to mean a whole source, though.
        let shortest = if full.exists() { 1 } else { 2 };
        let parts = full.iter().collect_vec();
        readings.extend((shortest..parts.len()).rev().map(|length| parts[parts.len() - length..].iter().collect()));
        readings.iter().map(|path| path.to_string_lossy().into_owned()).filter(|path| !path.is_empty()).collect()
    }

    pub fn forget(&self, manifest: &mut Manifest, paths: &BTreeSet<String>) -> Result<()> {
        let mut updated = manifest.clone();
        let new = paths.iter().filter(|path| !manifest.is_forgotten(path));
        updated.forgotten.extend(new.map(|path| Forgotten { landed_relpath: path.into(), ..Forgotten::default() }));
        self.publish(manifest, updated)
    }

    pub fn remember(&self, manifest: &mut Manifest, paths: &BTreeSet<String>) -> Result<()> {
        let mut updated = manifest.clone();
        updated.forgotten.retain(|forgotten| !paths.contains(forgotten.landed_relpath.as_str()));
        self.publish(manifest, updated)
    }

    /// Takes these paths, and those of an unfinished purge, out of the manifest and the landing.
    pub fn purge(&self, manifest: &mut Manifest, paths: &BTreeSet<String>) -> Result<Purge> {
        let mut purge = Purge::unfinished(self.landing)?.unwrap_or_default();
        purge.paths.extend(paths.iter().cloned());
        let mut updated = manifest.clone();
        let is_purged = |entry: &mut Entry| purge.paths.contains(entry.landed_relpath.as_str());
        let entries = updated.files.extract_if(.., is_purged).chain(updated.replaced.extract_if(.., is_purged));
        let entries = entries.into_group_map_by(|entry| entry.landed_relpath.to_string());
        updated.forgotten.retain(|forgotten| !purge.paths.contains(forgotten.landed_relpath.as_str()));
        for path in &purge.paths {
            let versions = entries.get(path).into_iter().flatten();
            purge.versions.extend(versions.clone().map(|entry| entry.sha256_landed.to_string()));
            let mut contents = manifest.forgotten(path).map(|earlier| earlier.contents.clone()).unwrap_or_default();
            contents.extend(versions.filter(|entry| entry.bytes_landed > 0).map(Entry::content_mark));
            updated.forgotten.push(Forgotten { landed_relpath: path.into(), purged: true, contents });
        }
        self.landing.replace(PURGING, &serde_json::to_vec(&purge)?)?;
        self.publish(manifest, updated)?;
        // Another path may have an earlier version with the same bytes.
        let listed: BTreeSet<String> = manifest.keys().map(|(key, _)| key).collect();
        let keys = purge.keys().filter(|key| !listed.contains(key)).collect_vec();
        let stored = keys.iter().zip(self.landing.sizes(&keys)?).filter(|(_, size)| size.is_some());
        self.landing.delete(&stored.map(|(key, _)| key.clone()).collect_vec())?;
        self.back_up(manifest);
        OwnVersions::load(self.project).without(&purge.paths).save(self.project);
        lake::folder(self.project.cache_dir()).delete(&[seen::FILE.into(), recover::DAMAGED_MANIFEST.into()])?;
        Ok(purge)
    }
}

/// For a source that was landed under a name of its own, which the manifest cannot lead back to.
fn is_source_of(path: &Path, entry: &Entry) -> bool {
    std::path::absolute(path).is_ok_and(|path| path.ends_with(entry.source_relpath.as_str()))
        && path.metadata().is_ok_and(|metadata| Some(metadata.len()) == entry.bytes_source)
        && entry.sha256_source.as_ref().is_none_or(|listed| {
            let mut hashing = Hashing::new(io::sink());
            File::open(path).and_then(|mut file| io::copy(&mut file, &mut hashing)).is_ok()
                && hashing.sha256() == *listed
        })
}
