//! The landing's part of a purge.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::entry::{Entry, PURGING};
use super::landing::Landing;
use super::manifest::Forgotten;
use super::manifest_file::{DAMAGED_COPY, write_backup};
use super::rivals::OwnVersions;
use super::seen;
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
        let Some(json) = landing.read(PURGING)? else { return Ok(None) };
        let location = landing.locate(PURGING);
        serde_json::from_slice(&json).with_context(|| format!("{location} is damaged: delete it, and purge again"))
    }

    /// Takes these paths, and those of an unfinished purge, out of the manifest, the landing and its caches.
    pub fn begin(landing: &mut Landing, paths: &BTreeSet<String>, reason: Option<&str>) -> Result<Self> {
        let mut purge = Self::unfinished(landing.store)?.unwrap_or_default();
        purge.paths.extend(paths.iter().cloned());
        let mut next = landing.manifest().clone();
        let is_purged = |entry: &mut Entry| purge.paths.contains(entry.landed_relpath.as_str());
        let entries = next.files.extract_if(.., is_purged).chain(next.replaced.extract_if(.., is_purged));
        let mut versions_by_path = entries.into_group_map_by(|entry| entry.landed_relpath.to_string());
        for path in &purge.paths {
            // The name stays in the manifest, and may itself be why the file is purged.
            let name = landing.redactor.text(path);
            let is_earlier = |one: &mut Forgotten| one.landed_relpath == *path || one.landed_relpath == name;
            let earlier = next.forgotten.extract_if(.., is_earlier).last().unwrap_or_default();
            let mut forgotten = Forgotten { landed_relpath: name.into(), purged: true, ..earlier };
            if let Some(reason) = reason
                && paths.contains(path)
            {
                forgotten.reason = Some(landing.redactor.text(reason));
            }
            for version in versions_by_path.remove(path).unwrap_or_default() {
                purge.versions.insert(version.sha256_landed.to_string());
                if version.bytes_landed > 0 {
                    forgotten.contents.insert(version.content_mark());
                }
            }
            next.forgotten.push(forgotten);
        }
        landing.store.replace(PURGING, &serde_json::to_vec(&purge)?)?;
        landing.publish(next)?;
        landing.delete_unlisted(purge.keys().collect())?;

        let project = landing.project;
        write_backup(landing.manifest(), project);
        OwnVersions::load(project).without(&purge.paths).save(project);
        lake::folder(project.cache_dir()).delete(&[seen::FILE.into(), DAMAGED_COPY.into()])?;
        Ok(purge)
    }

    pub fn finish(&self, landing: &Landing) -> Result<()> {
        landing.store.delete(&[PURGING.into()])
    }

    pub(super) fn keys(&self) -> impl Iterator<Item = String> {
        self.paths.iter().cloned().chain(self.versions.iter().map(|sha256| Entry::replaced_key_of(sha256)))
    }
}
