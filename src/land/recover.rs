//! Making the manifest true of the landing as it is. No byte is lost but a secret's, and each change is said.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Read};

use anyhow::Result;
use itertools::Itertools;

use super::copy::{redacted_copy, staged_key};
use super::guard::Guarded;
use super::manifest::{DamagedManifest, Entry, MANIFEST, Manifest, REPLACED_DIR};
use super::{Lander, Purge, settle};
use crate::digest::Hashing;
use crate::formats::decode::{Bom, decoded};
use crate::formats::{self, HEAD_BYTES};
use crate::lake::{self, Store};

/// Where, in the cache, a damaged manifest is kept for people to look at.
pub(super) const DAMAGED_MANIFEST: &str = "manifest.damaged.json";

/// The next manifest, and what to do once it is saved.
struct Mending {
    manifest: Manifest,
    /// Keys whose bytes now have another.
    vacated: Vec<String>,
    changes: Vec<String>,
}

impl Lander<'_> {
    /// Keeps a copy in the cache, from which a damaged manifest gets its tags back.
    pub(super) fn back_up(&self, manifest: &Manifest) {
        self.project.write_cache(&self.backup_name(), manifest);
    }

    fn backup_name(&self) -> String {
        format!("manifest-{}.json", crate::digest::short(&self.project.settings.lake))
    }

    /// A readable manifest that lists every file in the landing, and what it took.
    pub fn relist(&self) -> Result<(Manifest, Vec<String>)> {
        let last: Manifest = self.project.read_cache(&self.backup_name()).unwrap_or_default();
        let (manifest, mut changes) = self.load_or_salvage(&last)?;
        let is_salvaged = !changes.is_empty();
        settle(self.landing, &manifest)?;

        let being_purged: BTreeSet<String> = Purge::unfinished(self.landing)?.iter().flat_map(Purge::keys).collect();
        let known = last.keys().filter(|(_, entry)| entry.validate().is_ok()).into_group_map();
        let mut next = manifest.clone();
        let mut unlisted = BTreeSet::new();
        for key in manifest.unlisted(&self.landing.list("")?).filter(|key| !being_purged.contains(*key)) {
            let stray = stray_at(key);
            let is_current = !stray.is_stray;
            let entries = known.get(key).map_or(vec![stray], |entries| entries.iter().copied().cloned().collect());
            if entries.iter().any(|entry| manifest.was_purged(entry)) {
                changes.push(format!("{key} was purged, and is back in the landing: delete it; it is not loaded"));
            } else if let Err(error) = self.landing.open(key) {
                changes.push(format!("{key} stays unlisted: {error:#}"));
            } else {
                let without = if known.contains_key(key) { "" } else { ", with no tags" };
                changes.push(format!("{key} was not in the manifest, and is now listed{without}"));
                if is_current { &mut next.files } else { &mut next.replaced }.extend(entries);
                unlisted.insert(key.clone());
            }
        }
        // Bytes that the last manifest vouched for may yet be put back from their source.
        unlisted.retain(|key| !known.contains_key(key));
        let mending = self.mend(next, &unlisted)?;
        let mut saved = manifest;
        changes.extend(self.save(&mut saved, mending, is_salvaged)?);
        Ok((saved, changes))
    }

    /// Takes the bytes at these keys as they are, or their absence, and says what that changed.
    pub fn accept(&self, manifest: &mut Manifest, keys: &BTreeSet<String>) -> Result<Vec<String>> {
        let mending = self.mend(manifest.clone(), keys)?;
        self.save(manifest, mending, false)
    }

    fn load_or_salvage(&self, last: &Manifest) -> Result<(Manifest, Vec<String>)> {
        let damage = match Manifest::load(self.landing) {
            Err(error) if error.is::<DamagedManifest>() => error,
            loaded => return Ok((loaded?, Vec::new())),
        };
        let json = self.landing.read(MANIFEST)?.unwrap_or_default();
        let cache = lake::folder(self.project.cache_dir());
        cache.replace(DAMAGED_MANIFEST, self.redactor.text(&String::from_utf8_lossy(&json)).as_bytes())?;
        let mut manifest = Manifest::salvage(&json);
        if serde_json::from_slice::<Manifest>(&json).is_err() {
            manifest.forgotten.extend(
                last.forgotten.iter().filter(|one| !manifest.is_forgotten(&one.landed_relpath)).cloned().collect_vec(),
            );
            manifest.keep_versions.extend(last.keep_versions.iter().cloned());
            manifest.sort();
        }
        let change = format!(
            "{MANIFEST} was damaged ({}), and is written anew; the old one is kept as {}",
            damage.root_cause(),
            cache.locate(DAMAGED_MANIFEST)
        );
        Ok((manifest, vec![change]))
    }

    /// Also redacts the manifest's own paths and tags.
    fn mend(&self, mut manifest: Manifest, keys: &BTreeSet<String>) -> Result<Mending> {
        let mut taken: BTreeSet<String> = manifest.files.iter().map(|entry| entry.landed_relpath.to_string()).collect();
        let (files, replaced) = (std::mem::take(&mut manifest.files), std::mem::take(&mut manifest.replaced));
        for forgotten in &mut manifest.forgotten {
            forgotten.landed_relpath = self.redactor.text(&forgotten.landed_relpath).into();
        }
        let mut mending = Mending { manifest, vacated: Vec::new(), changes: Vec::new() };
        let all = files.into_iter().map(|entry| (entry, true)).chain(replaced.into_iter().map(|entry| (entry, false)));
        for (mut entry, is_current) in all {
            let key = entry.key(is_current);
            let has_secret = entry.has_secret(self.redactor);
            if has_secret {
                mending.changes.push(format!("{key}: a secret in its name or tags is now redacted"));
                entry.tags =
                    entry.tags.iter().map(|(key, value)| super::redacted_tag(self.redactor, key, value)).collect();
                let mut path = self.redactor.text(&entry.landed_relpath);
                while is_current && path != entry.landed_relpath && !taken.insert(path.clone()) {
                    path.push('~');
                }
                entry = entry.at(&path);
            }
            let mended = if has_secret || keys.contains(&key) {
                self.adopt(&key, entry, is_current, &mut mending)?
            } else {
                Some(entry)
            };
            if is_current { &mut mending.manifest.files } else { &mut mending.manifest.replaced }.extend(mended);
        }
        Ok(mending)
    }

    /// The entry that is true of the bytes at `key`, if there are any. What must be redacted or moved is staged.
    fn adopt(&self, key: &str, listed: Entry, is_current: bool, mending: &mut Mending) -> Result<Option<Entry>> {
        if self.landing.sizes(&[key.to_owned()])? == [None] {
            mending
                .changes
                .push(format!("{key} is missing from the landing: it is no longer listed, and its rows are gone"));
            return Ok(None);
        }
        let mut raw = Hashing::new(io::sink());
        io::copy(&mut self.landing.open(key)?, &mut raw)?;
        let mut text = Guarded::new(decoded(self.landing.open(key)?, Bom::Keep)?, raw.bytes);
        let mut head = Vec::new();
        text.by_ref().take(HEAD_BYTES as u64).read_to_end(&mut head)?;
        let (file, copy) =
            redacted_copy(&mut head.as_slice().chain(&mut text), raw.bytes, self.landing, self.redactor)?;
        let problem = text.problem()?;

        let mut entry = Entry { sha256_landed: raw.sha256().into(), bytes_landed: raw.bytes, ..listed.clone() };
        if entry.sha256_landed != listed.sha256_landed {
            (entry.sha256_source, entry.lines) = (None, copy.lines);
            if !listed.dataset.is_empty() {
                mending.changes.push(format!("{key} had changed, and is taken as it is now"));
            }
        }
        if entry.dataset.is_empty() || entry.sha256_landed != listed.sha256_landed {
            entry.dataset = formats::recognise(&head).map_or("unknown", |format| format.dataset).into();
        }
        if !copy.redactions.is_empty() {
            mending.changes.push(format!("{key} held a live secret, which is now redacted"));
        }
        if !copy.redactions.is_empty() || entry.key(is_current) != key {
            entry = Entry { problem: problem.or(entry.problem.clone()), ..entry.redacted_to(copy) };
            self.landing.put(file, &staged_key(&entry.key(is_current), &entry.sha256_landed))?;
            mending.vacated.push(key.to_owned());
        }
        Ok(Some(entry))
    }

    fn save(&self, manifest: &mut Manifest, mending: Mending, is_salvaged: bool) -> Result<Vec<String>> {
        let Mending { manifest: mut mended, mut vacated, changes } = mending;
        mended.sort();
        if is_salvaged {
            self.commit(&mut mended)?;
            *manifest = mended.clone();
        }
        self.publish(manifest, mended)?;
        let listed: BTreeMap<String, &Entry> = manifest.keys().collect();
        vacated.retain(|key| !listed.contains_key(key));
        self.landing.delete(&vacated)?;
        Ok(changes)
    }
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
