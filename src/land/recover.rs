//! Making the manifest true of the landing as it is. No byte is lost but a secret's, and each change is said.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use anyhow::Result;
use itertools::Itertools;

use super::anew::dataset_of;
use super::copy::redacted_copy;
use super::entry::{Entry, REPLACED_DIR, SKIPPED, staged_key};
use super::guard::Guarded;
use super::landing::{Landing, Surroundings};
use super::manifest::Manifest;
use super::manifest_file::{DAMAGED_COPY, DamagedManifest, read_backup, read_manifest, salvage};
use super::purge::Purge;
use super::rivals::OwnVersions;
use super::secrets::has_credential;
use crate::digest::Hashing;
use crate::formats::decode::{Bom, decoded};
use crate::lake::{self, FileId, MANIFEST, Store, WriteLock};
use crate::redact::Redactor;
use crate::table::Text;

/// Opens the landing with a readable manifest that lists every file in it, and says what that took.
pub fn relist<'a>(lock: &'a WriteLock, surroundings: Surroundings<'a>) -> Result<(Landing<'a>, Vec<String>)> {
    let backup = read_backup(surroundings.project);
    let mut changes = Vec::new();
    let manifest = match read_manifest(lock.landing()) {
        Err(damage) if damage.is::<DamagedManifest>() => {
            let json = lock.landing().read(MANIFEST)?.unwrap_or_default();
            let (cause, copy) = (damage.root_cause(), keep_damaged_copy(&json, surroundings)?);
            changes
                .push(format!("{MANIFEST} was damaged ({cause}), and is written anew; the old one is kept as {copy}"));
            salvage(&json, &backup)
        }
        read => read?,
    };
    let is_salvaged = !changes.is_empty();
    let mut landing = Landing::with_manifest(lock, surroundings, manifest)?;

    let mut mender = Mender::new(&landing, BTreeSet::new());
    let complete = mender.with_unlisted_files(&backup)?;
    let (mended, mending) = mender.mend(complete)?;
    if is_salvaged {
        landing.commit(mended)?;
    } else {
        landing.publish(mended)?;
    }
    changes.extend(mending.finish(&landing)?);
    Ok((landing, changes))
}

/// Takes the bytes at these keys as they are, or their absence, and says what that changed.
pub fn accept(landing: &mut Landing, keys: &BTreeSet<String>) -> Result<Vec<String>> {
    let (mended, mending) = Mender::new(landing, keys.clone()).mend(landing.manifest().clone())?;
    landing.publish(mended)?;
    mending.finish(landing)
}

/// Returns where it is.
fn keep_damaged_copy(json: &[u8], surroundings: Surroundings) -> Result<String> {
    let cache = lake::folder(surroundings.project.cache_dir());
    cache.replace(DAMAGED_COPY, surroundings.redactor.text(&String::from_utf8_lossy(json)).as_bytes())?;
    Ok(cache.locate(DAMAGED_COPY))
}

struct Mender<'a> {
    landing: &'a Landing<'a>,
    /// The keys whose entries may not be true of their bytes.
    in_doubt: BTreeSet<String>,
    mending: Mending,
}

/// What is left to do once the mended manifest is saved.
#[derive(Default)]
struct Mending {
    /// Keys whose bytes now have another.
    vacated: Vec<String>,
    /// The versions that have another path or hash now.
    renamed: BTreeMap<FileId, FileId>,
    /// The paths that have lost a secret.
    redacted: BTreeSet<String>,
    changes: Vec<String>,
}

impl Mending {
    /// Returns the changes.
    fn finish(self, landing: &Landing) -> Result<Vec<String>> {
        OwnVersions::follow(landing.project, &self.renamed);
        landing.delete_unlisted(self.vacated)?;
        Ok(self.changes)
    }
}

impl<'a> Mender<'a> {
    fn new(landing: &'a Landing<'a>, in_doubt: BTreeSet<String>) -> Self {
        Self { landing, in_doubt, mending: Mending::default() }
    }

    fn with_unlisted_files(&mut self, backup: &Manifest) -> Result<Manifest> {
        let (store, manifest) = (self.landing.store, self.landing.manifest());
        let being_purged: BTreeSet<String> = Purge::unfinished(store)?.iter().flat_map(Purge::keys).collect();
        let backed_up = backup.keys().into_group_map();
        let mut next = manifest.clone();
        for key in manifest.unlisted(&store.list("")?).filter(|key| !being_purged.contains(*key)) {
            let stray = stray_at(key);
            let list = if stray.is_stray { &mut next.replaced } else { &mut next.files };
            let entries = match backed_up.get(key) {
                Some(entries) => entries.iter().copied().cloned().collect(),
                None => vec![stray],
            };
            if entries.iter().any(|entry| manifest.was_purged(entry)) {
                self.mending
                    .changes
                    .push(format!("{key} was purged, and is back in the landing: delete it; it is not loaded"));
            } else if let Err(error) = store.open(key) {
                self.mending.changes.push(format!("{key} stays unlisted: {error:#}"));
            } else if backed_up.contains_key(key) {
                // Not in doubt: bytes that the last manifest vouched for may yet be put back from their source.
                self.mending.changes.push(format!("{key} was not in the manifest, and is now listed"));
                list.extend(entries);
            } else {
                self.mending.changes.push(format!("{key} was not in the manifest, and is now listed, with no tags"));
                self.in_doubt.insert(key.clone());
                list.extend(entries);
            }
        }
        Ok(next)
    }

    /// Also redacts the manifest's own paths and tags.
    fn mend(mut self, mut manifest: Manifest) -> Result<(Manifest, Mending)> {
        let redactor = self.landing.redactor;
        let clean_paths = redacted_paths(&manifest, redactor);
        for entry in std::mem::take(&mut manifest.files) {
            manifest.files.extend(self.mend_entry(entry, true, &clean_paths)?);
        }
        for entry in std::mem::take(&mut manifest.replaced) {
            manifest.replaced.extend(self.mend_entry(entry, false, &clean_paths)?);
        }
        for forgotten in &mut manifest.forgotten {
            if let Some(path) = clean_paths.get(&forgotten.landed_relpath) {
                forgotten.landed_relpath = path.into();
            }
            let reason = forgotten.reason.as_deref().map(|reason| redactor.text(reason));
            if reason != forgotten.reason {
                forgotten.reason = reason;
                self.mending.redacted.insert(forgotten.landed_relpath.to_string());
            }
        }
        manifest.follow(&self.mending.renamed);
        manifest.keep_versions = manifest.keep_versions.iter().map(|source| redactor.text(source)).collect();
        let unread = manifest.unread.redacted(redactor);
        if unread != manifest.unread {
            self.mending.redacted.extend(unread.places().map(String::from));
            manifest.unread = unread;
        }
        let places = manifest.secrets_in_history.iter().chain(clean_paths.values()).chain(&self.mending.redacted);
        manifest.secrets_in_history = places.map(|place| redactor.text(place)).collect();
        Ok((manifest, self.mending))
    }

    fn mend_entry(
        &mut self,
        mut entry: Entry,
        is_current: bool,
        clean_paths: &BTreeMap<Text, String>,
    ) -> Result<Option<Entry>> {
        let (key, id, redactor) = (entry.key(is_current), entry.id(), self.landing.redactor);
        if entry.has_secret(redactor) {
            entry.tags = entry.tags.iter().map(|(key, value)| redactor.pair(key, value)).collect();
            if let Some(path) = clean_paths.get(&id.path) {
                entry = entry.at(path);
            }
            let path = &entry.landed_relpath;
            self.mending.changes.push(format!("{path}: a secret in its name or tags is now redacted"));
            self.mending.redacted.insert(path.to_string());
        }
        if entry.key(is_current) != key || self.in_doubt.contains(&key) {
            let Some(adopted) = self.adopt(&key, entry, is_current)? else { return Ok(None) };
            entry = adopted;
        }
        if entry.id() != id {
            self.mending.renamed.insert(id, entry.id());
        }
        Ok(Some(entry))
    }

    /// The entry that is true of the bytes at `key`, if there are any. What must be redacted or moved is staged.
    fn adopt(&mut self, key: &str, listed: Entry, is_current: bool) -> Result<Option<Entry>> {
        let Landing { store, redactor, .. } = *self.landing;
        if !store.has(key)? {
            self.mending
                .changes
                .push(format!("{key} is missing from the landing: it is no longer listed, and its rows are gone"));
            return Ok(None);
        }
        let mut raw = Hashing::new(io::sink());
        io::copy(&mut store.open(key)?, &mut raw)?;
        let mut text = Guarded::new(decoded(store.open(key)?, Bom::Keep)?, raw.bytes);
        let (file, copy) = redacted_copy(&mut text, raw.bytes, store, redactor)?;
        let problem = text.problem()?;

        let has_changed = raw.sha256() != listed.sha256_landed;
        let mut entry = Entry { sha256_landed: raw.sha256().into(), bytes_landed: raw.bytes, ..listed };
        if has_changed {
            entry.sha256_source = None;
            entry.lines = copy.lines;
            if !entry.dataset.is_empty() {
                self.mending.changes.push(format!("{key} had changed, and is taken as it is now"));
            }
        }
        if has_changed || entry.dataset.is_empty() {
            entry.dataset = dataset_of(&entry, key, store)?.filter(|name| *name != SKIPPED).unwrap_or("unknown").into();
        }
        let held_secret = !copy.redactions.is_empty();
        if held_secret {
            self.mending.changes.push(format!("{key} held a live secret, which is now redacted"));
        }
        if has_credential(&copy.redactions) {
            self.mending.redacted.insert(entry.landed_relpath.to_string());
        }
        if held_secret || entry.key(is_current) != key {
            entry = entry.redacted_to(copy);
            entry.problem = problem.or(entry.problem);
            store.put(file, &staged_key(&entry.key(is_current), &entry.sha256_landed))?;
            self.mending.vacated.push(key.to_owned());
        }
        Ok(Some(entry))
    }
}

/// Each path that holds a secret, and what it becomes. Two paths never become one.
fn redacted_paths(manifest: &Manifest, redactor: &Redactor) -> BTreeMap<Text, String> {
    let forgotten = manifest.forgotten.iter().map(|one| &one.landed_relpath);
    let paths: BTreeSet<&Text> = manifest.entries().map(|entry| &entry.landed_relpath).chain(forgotten).collect();
    let mut taken: BTreeSet<String> = paths.iter().map(ToString::to_string).collect();
    let mut clean_paths = BTreeMap::new();
    for path in paths {
        let mut clean = redactor.text(path);
        if clean != *path {
            while !taken.insert(clean.clone()) {
                clean.push('~');
            }
            clean_paths.insert(path.clone(), clean);
        }
    }
    clean_paths
}

/// The entry of bytes of which nothing is known but their key. An earlier version of no known file never counts.
fn stray_at(key: &str) -> Entry {
    match key.strip_prefix(REPLACED_DIR).and_then(|name| name.strip_prefix('/')) {
        Some(name) => {
            Entry { sha256_landed: name.into(), is_stray: true, ..Entry::default() }.at(&format!("recovered/{name}"))
        }
        None => Entry::default().at(key),
    }
}
