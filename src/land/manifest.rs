//! What is landed: every version of every file, and what is forgotten.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::entry::{Entry, REPLACED_DIR, RESERVED, SKIPPED};
use super::skipped::Unread;
use crate::lake::FileId;
use crate::project::Settings;
use crate::redact::Redactor;
use crate::table::Text;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Manifest {
    /// The current version of each path, by path.
    pub files: Vec<Entry>,
    /// Earlier versions, whose bytes are under `_replaced/<sha256>`.
    pub replaced: Vec<Entry>,
    pub forgotten: Vec<Forgotten>,
    /// The sources that were landed with `--keep-versions`.
    pub keep_versions: BTreeSet<String>,
    /// What has lost a secret that earlier versions of the tables may still hold. It is emptied once those are gone.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub secrets_in_history: BTreeSet<String>,
    #[serde(flatten)]
    pub unread: Unread,
    /// A digest of the formats by which each `dataset` was decided.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub recognised_by: String,
    /// Another program wrote it.
    #[serde(skip)]
    pub is_dropped_in: bool,
}

/// A path that is left out of silver and gold, and not landed again.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Forgotten {
    pub landed_relpath: Text,
    /// Its entries and bytes are gone too.
    pub purged: bool,
    /// What `--reason` said.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// Marks of the purged versions, by which they are known under another name too.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub contents: BTreeSet<String>,
}

/// A file version, and what it is to the manifest.
#[derive(Clone, Copy)]
pub struct Version<'a> {
    pub entry: &'a Entry,
    pub is_current: bool,
    pub forgotten: Option<&'a Forgotten>,
    /// It counts in silver and gold, unless it is rejected or a duplicate.
    pub is_wanted: bool,
}

impl Version<'_> {
    pub fn forgotten_reason(&self) -> Option<&str> {
        self.forgotten?.reason.as_deref()
    }

    /// Where the landing has its bytes.
    pub fn key(&self) -> String {
        self.entry.key(self.is_current)
    }
}

/// What to tell someone whose lake holds a secret, wherever it is.
pub const SECRET_CURE: &str = "revoke it, and publish nothing until `benchlake run --rebuild` has removed it. That keeps \
    every measurement, and deletes the tables' earlier versions";

/// Nothing can be built from such a manifest, since every table would get the secret.
#[derive(Debug, thiserror::Error)]
#[error("the name or tags of {0} hold a live secret: {SECRET_CURE}")]
pub struct SecretInManifest(String);

impl Manifest {
    /// A dropped-in manifest or a new rule may bring that about.
    pub fn refuse_secrets(&self, redactor: &Redactor) -> Result<(), SecretInManifest> {
        let is_live = |text: &str| redactor.text(text) != text;
        let of_entries = self.entries().filter(|entry| entry.has_secret(redactor));
        let of_forgotten = self
            .forgotten
            .iter()
            .filter(|one| is_live(&one.landed_relpath) || one.reason.as_deref().is_some_and(is_live));
        let mut holders = (of_entries.map(|entry| entry.landed_relpath.as_str()))
            .chain(of_forgotten.map(|one| one.landed_relpath.as_str()))
            .chain(self.keep_versions.iter().map(String::as_str).filter(|source| is_live(source)))
            .chain(self.unread.places().filter(|place| is_live(place)))
            .chain(
                self.unread.archive_problems.iter().filter(|(_, cause)| is_live(cause)).map(|(path, _)| path.as_str()),
            );
        match holders.next() {
            Some(holder) => Err(SecretInManifest(redactor.text(holder))),
            None => Ok(()),
        }
    }

    pub(super) fn sort(&mut self) {
        self.files.sort_by(|a, b| a.landed_relpath.cmp(&b.landed_relpath));
        // Two versions become one when all that differed is redacted.
        self.replaced.sort_by_key(|entry| (entry.id(), entry.is_stray, !entry.still_counts));
        self.replaced.dedup_by_key(|entry| entry.id());
        self.forgotten.sort_by(|a, b| a.landed_relpath.cmp(&b.landed_relpath));
    }

    /// Whether nothing was ever landed.
    pub fn is_empty(&self) -> bool {
        self.files.is_empty() && self.forgotten.is_empty()
    }

    /// Of the current versions.
    pub fn bytes_landed(&self) -> u64 {
        self.files.iter().map(|entry| entry.bytes_landed).fold(0, u64::saturating_add)
    }

    /// The current versions, then the earlier ones.
    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.files.iter().chain(&self.replaced)
    }

    pub fn current(&self, path: &str) -> Option<&Entry> {
        let at = self.files.binary_search_by(|entry| entry.landed_relpath.as_str().cmp(path)).ok()?;
        Some(&self.files[at])
    }

    pub(super) fn earlier_versions(&self, path: &str) -> &[Entry] {
        let from = self.replaced.partition_point(|entry| entry.landed_relpath.as_str() < path);
        let to = self.replaced.partition_point(|entry| entry.landed_relpath.as_str() <= path);
        &self.replaced[from..to]
    }

    pub fn forgotten(&self, path: &str) -> Option<&Forgotten> {
        let at = self.forgotten.binary_search_by(|forgotten| forgotten.landed_relpath.as_str().cmp(path)).ok()?;
        Some(&self.forgotten[at])
    }

    pub fn is_forgotten(&self, path: &str) -> bool {
        self.forgotten(path).is_some()
    }

    /// Whether its path was purged, or these bytes under any path.
    pub(super) fn was_purged(&self, entry: &Entry) -> bool {
        if self.forgotten.is_empty() {
            return false;
        }
        let mark = entry.content_mark();
        let mut purged = self.forgotten.iter().filter(|forgotten| forgotten.purged);
        purged.any(|forgotten| forgotten.landed_relpath == entry.landed_relpath || forgotten.contents.contains(&mark))
    }

    /// The setting decides where there is one, so that it can also take the flag back.
    pub fn keeps_versions(&self, source: &str, settings: &Settings) -> bool {
        let set = settings.sources.get(source).and_then(|source| source.keep_versions);
        set.unwrap_or_else(|| self.keep_versions.contains(source))
    }

    /// Every file version once, by path and hash.
    pub fn versions(&self, settings: &Settings) -> BTreeMap<FileId, Version<'_>> {
        let earlier = self.replaced.iter().map(|entry| self.version(entry, false, settings));
        let current = self.files.iter().map(|entry| self.version(entry, true, settings));
        earlier.chain(current).map(|version| (version.entry.id(), version)).collect()
    }

    fn version<'a>(&'a self, entry: &'a Entry, is_current: bool, settings: &Settings) -> Version<'a> {
        let forgotten = self.forgotten(&entry.landed_relpath);
        let counts = is_current
            || entry.still_counts
            || self.starts_a_counted_version(entry)
            || self.keeps_versions(entry.source(), settings);
        let is_wanted = counts && forgotten.is_none() && !entry.is_stray && entry.dataset != SKIPPED;
        Version { entry, is_current, forgotten, is_wanted }
    }

    fn starts_a_counted_version(&self, entry: &Entry) -> bool {
        let Some(longer) = &entry.start_of else { return false };
        let rivals = self.earlier_versions(&entry.landed_relpath).iter().filter(|earlier| earlier.still_counts);
        rivals.chain(self.current(&entry.landed_relpath)).any(|counted| counted.sha256_landed == *longer)
    }

    /// After versions have grown or were redacted: what was the start of one stays its start.
    pub(super) fn follow(&mut self, renamed: &BTreeMap<FileId, FileId>) {
        let new_hashes: BTreeMap<FileId, &Text> = renamed
            .iter()
            .map(|(old, new)| (FileId { path: new.path.clone(), sha256: old.sha256.clone() }, &new.sha256))
            .collect();
        for entry in &mut self.replaced {
            if let Some(sha256) = entry.start_of.clone()
                && let Some(&new) = new_hashes.get(&FileId { path: entry.landed_relpath.clone(), sha256 })
            {
                entry.start_of = Some(new.clone());
            }
        }
    }

    /// Each key at which the landing should have bytes, and their entry.
    pub fn keys(&self) -> impl Iterator<Item = (String, &Entry)> {
        let current = self.files.iter().map(|entry| (entry.landed_relpath.to_string(), entry));
        current.chain(self.replaced.iter().map(|entry| (entry.replaced_key(), entry)))
    }

    pub fn listed_keys(&self) -> BTreeSet<String> {
        self.keys().map(|(key, _)| key).collect()
    }

    /// Those of the landing's keys that should be listed, and are not.
    pub fn unlisted<'a>(&self, stored: &'a BTreeMap<String, u64>) -> impl Iterator<Item = &'a String> + use<'a> {
        let listed = self.listed_keys();
        stored.keys().filter(move |key| !listed.contains(*key) && !is_bookkeeping(key))
    }
}

fn is_bookkeeping(key: &str) -> bool {
    let top = key.split('/').next().unwrap_or_default();
    top != REPLACED_DIR && RESERVED.contains(&top)
}
