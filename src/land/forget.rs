//! Forgetting landed files, and taking that back.

use std::collections::{BTreeSet, HashMap, HashSet};

use anyhow::Result;

use super::entry::{Entry, staged_key};
use super::growth::is_start_of;
use super::landing::Landing;
use super::manifest::{Forgotten, Manifest};
use crate::formats::{self, Identity};
use crate::lake::Store;

/// A path that is forgotten already keeps its reason, unless it is given another.
pub fn forget(landing: &mut Landing, paths: &BTreeSet<String>, reason: Option<&str>) -> Result<()> {
    let reason = reason.map(|reason| landing.redactor.text(reason));
    let mut next = landing.manifest().clone();
    for path in paths.iter().filter(|path| !landing.manifest().is_forgotten(path)) {
        next.forgotten.push(Forgotten { landed_relpath: path.into(), ..Forgotten::default() });
    }
    for forgotten in &mut next.forgotten {
        if reason.is_some() && paths.contains(forgotten.landed_relpath.as_str()) {
            forgotten.reason = reason.clone();
        }
    }
    landing.publish(next)
}

pub fn remember(landing: &mut Landing, paths: &BTreeSet<String>) -> Result<()> {
    let mut next = landing.manifest().clone();
    next.forgotten.retain(|forgotten| !paths.contains(forgotten.landed_relpath.as_str()));
    landing.publish(next)
}

/// The forgotten versions, by which a forgotten file is known when it arrives under another path.
#[derive(Default)]
pub(super) struct ForgottenBytes<'a> {
    by_sha256: HashMap<&'a str, &'a Entry>,
    by_file_name: HashMap<&'a str, Vec<&'a Entry>>,
}

impl<'a> ForgottenBytes<'a> {
    /// Without those of which a copy is not forgotten: there the user meant the path, and not the measurement.
    pub fn of(manifest: &'a Manifest) -> Self {
        let mut bytes = Self::default();
        if manifest.forgotten.is_empty() {
            return bytes;
        }
        let (forgotten, others): (Vec<&Entry>, Vec<&Entry>) =
            manifest.entries().partition(|entry| manifest.is_forgotten(&entry.landed_relpath));
        let others = others.into_iter().filter(|entry| !is_observation(entry));
        let kept: HashSet<&str> = others.map(|entry| entry.sha256_landed.as_str()).collect();
        for entry in forgotten {
            if entry.bytes_landed > 0 && !kept.contains(entry.sha256_landed.as_str()) {
                bytes.by_sha256.insert(&entry.sha256_landed, entry);
                bytes.by_file_name.entry(entry.file_name()).or_default().push(entry);
            }
        }
        bytes
    }

    /// The forgotten version that a staged file is, or has grown from while it was not landed.
    pub fn origin_of(&self, staged: &Entry, landing: &dyn Store) -> Result<Option<&'a Entry>> {
        if !is_observation(staged)
            && let Some(&same) = self.by_sha256.get(staged.sha256_landed.as_str())
        {
            return Ok(Some(same));
        }
        let key = staged_key(&staged.landed_relpath, &staged.sha256_landed);
        for &namesake in self.by_file_name.get(staged.file_name()).into_iter().flatten() {
            if namesake.sha256_landed == staged.sha256_landed || is_start_of(namesake, staged, &key, landing)? {
                return Ok(Some(namesake));
            }
        }
        Ok(None)
    }
}

/// An idle server gives the same bytes at any time, so only such a file's name says which scrape it is.
fn is_observation(entry: &Entry) -> bool {
    formats::named(&entry.dataset).is_some_and(|format| matches!(format.identity, Identity::Observation(_)))
}
