//! The tags that the manifest keeps with each file version. Landing only adds to them; `benchlake tag` changes them.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::Serialize;

use super::entry::Entry;
use super::landing::Landing;
use crate::formats::Tags;
use crate::redact::has_marker;

/// Whether a version has another value for one of these tags.
pub fn conflicts(own: &Tags, given: &Tags) -> bool {
    given.iter().any(|(key, value)| known_value(own, key).is_some_and(|own| own != value))
}

/// A redacted value is as good as none, so that it comes back once the rules let it through.
fn known_value<'a>(tags: &'a Tags, key: &str) -> Option<&'a String> {
    tags.get(key).filter(|value| !has_marker(value.as_bytes()))
}

/// What a landing's tags did to files that were there already. Each map gives the paths for a `KEY=VALUE`.
#[derive(Default, Serialize)]
pub struct TagNotes {
    /// They had no such tag, and have it now.
    pub added: BTreeMap<String, BTreeSet<String>>,
    /// They have this, and not the value that was given.
    pub kept: BTreeMap<String, BTreeSet<String>>,
}

impl TagNotes {
    pub(super) fn extend(&mut self, later: Self) {
        for (notes, later) in [(&mut self.added, later.added), (&mut self.kept, later.kept)] {
            for (tag, paths) in later {
                notes.entry(tag).or_default().extend(paths);
            }
        }
    }

    pub(super) fn add_missing(&mut self, entry: &mut Entry, given: &Tags) {
        for (key, value) in given {
            if let Some(own) = known_value(&entry.tags, key)
                && own != value
            {
                self.kept.entry(format!("{key}={own}")).or_default().insert(entry.landed_relpath.to_string());
            }
        }
        self.add_missing_to_start(entry, given);
    }

    /// The start of a file is kept in order to have other tags, so that is no news.
    pub(super) fn add_missing_to_start(&mut self, entry: &mut Entry, given: &Tags) {
        for (key, value) in given {
            if known_value(&entry.tags, key).is_none() && entry.tags.get(key) != Some(value) {
                entry.tags.insert(key.clone(), value.clone());
                self.added.entry(format!("{key}={value}")).or_default().insert(entry.landed_relpath.to_string());
            }
        }
    }
}

/// What to do to the tags of one landed path.
#[derive(Clone, Default)]
pub struct TagEdit {
    pub set: Tags,
    pub unset: BTreeSet<String>,
}

#[derive(Default)]
pub struct Retagged {
    pub changed: BTreeSet<String>,
    /// The paths that had each `KEY=VALUE`, and now have another value.
    pub overwritten: BTreeMap<String, BTreeSet<String>>,
    /// The keys that some path has lost.
    pub removed_keys: BTreeSet<String>,
}

/// Edits every version of each path. The tags pass the redactor.
pub fn retag(landing: &mut Landing, edits: &BTreeMap<String, TagEdit>) -> Result<Retagged> {
    let mut next = landing.manifest().clone();
    let mut retagged = Retagged::default();
    for entry in next.files.iter_mut().chain(&mut next.replaced) {
        let path = entry.landed_relpath.to_string();
        let Some(edit) = edits.get(&path) else { continue };
        let before = entry.tags.clone();
        for key in &edit.unset {
            if entry.tags.remove(key).is_some() {
                retagged.removed_keys.insert(key.clone());
            }
        }
        for (key, value) in &edit.set {
            let (key, value) = landing.redactor.pair(key, value);
            if let Some(old) = entry.tags.insert(key.clone(), value.clone())
                && old != value
            {
                retagged.overwritten.entry(format!("{key}={old}")).or_default().insert(path.clone());
            }
        }
        if entry.tags != before {
            retagged.changed.insert(path);
        }
    }
    landing.publish(next)?;
    Ok(retagged)
}
