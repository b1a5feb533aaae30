//! The next manifest, while a landing puts it together.

use std::collections::{BTreeMap, HashSet};

use super::copy::{Change, StagedCopy};
use super::entry::Entry;
use super::manifest::{Forgotten, Manifest};
use super::request::Landed;
use super::tags::{TagNotes, conflicts};
use crate::formats::Tags;
use crate::formats::loadtest::files::holds_results;
use crate::lake::FileId;
use crate::table::Text;

/// Whether runs that are appended to this version would get other tags than its own have. Silver counts a load test's
/// run once, with the tags of the shortest version that has it; other rows have their whole file's tags.
pub fn needs_its_start(previous: &Entry, tags: &Tags) -> bool {
    conflicts(&previous.tags, tags) && holds_results(&previous.dataset)
}

pub struct Update {
    manifest: Manifest,
    files: BTreeMap<Text, Entry>,
    tags: Tags,
    notes: TagNotes,
    /// The versions that have grown or were copied again, and what they became.
    successors: BTreeMap<FileId, FileId>,
    /// The current versions that this landing's files are equal to, or go on from.
    found_again: HashSet<FileId>,
}

impl Update {
    pub fn of(manifest: &Manifest, tags: Tags) -> Self {
        let mut manifest = manifest.clone();
        let files = manifest.files.drain(..).map(|entry| (entry.landed_relpath.clone(), entry)).collect();
        Self {
            manifest,
            files,
            tags,
            notes: TagNotes::default(),
            successors: BTreeMap::new(),
            found_again: HashSet::new(),
        }
    }

    pub fn tag_unchanged(&mut self, path: &str) {
        if !self.tags.is_empty()
            && let Some(entry) = self.files.get_mut(path)
        {
            self.notes.add_missing(entry, &self.tags);
            self.found_again.insert(entry.id());
        }
    }

    pub fn forget(&mut self, path: &str, reason: Option<String>) {
        self.manifest.forgotten.push(Forgotten { landed_relpath: path.into(), reason, ..Forgotten::default() });
    }

    /// The same bytes again, of which more may be known than before.
    fn confirm(&mut self, entry: Entry) {
        if let Some(listed) = self.files.get_mut(&entry.landed_relpath) {
            listed.dataset = entry.dataset;
            listed.is_claimed = entry.is_claimed;
            listed.archive_parts = entry.archive_parts;
            listed.bytes_landed = entry.bytes_landed;
            listed.problem = entry.problem;
        }
        self.tag_unchanged(&entry.landed_relpath);
    }

    pub fn apply(&mut self, staged: StagedCopy, landed: &mut Landed) {
        let StagedCopy { mut entry, change, uncovered_secret } = staged;
        let path = entry.landed_relpath.clone();
        if uncovered_secret {
            self.manifest.secrets_in_history.insert(path.to_string());
        }
        match change {
            Change::None => {
                landed.unchanged += 1;
                return self.confirm(entry);
            }
            Change::Restored(found) => {
                landed.restored.push(path.to_string());
                if let Some(found) = found
                    && self.manifest.replaced.iter().all(|kept| kept.id() != found.id())
                {
                    self.manifest.replaced.push(Entry { is_stray: true, ..*found });
                }
                return self.confirm(entry);
            }
            Change::New => {
                landed.new += 1;
                entry.tags.extend(self.tags.clone());
            }
            Change::Recopied => {
                landed.redacted_anew += 1;
                self.succeed_previous(&mut entry);
                self.notes.add_missing(&mut entry, &self.tags);
            }
            Change::Grown => {
                landed.grown += 1;
                self.succeed_previous(&mut entry);
                if conflicts(&entry.tags, &self.tags) {
                    landed.grown_with_old_tags.push(path.to_string());
                }
                self.notes.add_missing(&mut entry, &self.tags);
            }
            Change::GrownFrom(start) => {
                landed.grown += 1;
                self.succeed_previous(&mut entry);
                entry.tags.extend(self.tags.clone());
                self.keep(Entry { start_of: Some(entry.sha256_landed.clone()), ..*start });
            }
            Change::Replaced(earlier) => {
                landed.replaced.push(path.to_string());
                self.replace(*earlier, &mut entry);
            }
        }
        landed.redactions += entry.redactions.values().sum::<u64>();
        landed.fresh.insert(entry.id());
        self.files.insert(path, entry);
    }

    /// For a version that holds all of the one before it.
    fn succeed_previous(&mut self, entry: &mut Entry) {
        if let Some(previous) = self.files.remove(&entry.landed_relpath) {
            self.successors.insert(previous.id(), entry.id());
            entry.tags = previous.tags;
        }
        self.found_again.insert(entry.id());
    }

    fn replace(&mut self, earlier: Entry, entry: &mut Entry) {
        if let Some(previous) = self.files.get(&earlier.landed_relpath) {
            self.successors.insert(previous.id(), earlier.id());
        }
        self.keep(earlier);
        // A file that returns to an earlier version has that version's runs.
        match self.manifest.replaced.iter().find(|kept| !kept.is_stray && kept.id() == entry.id()) {
            Some(same) => {
                entry.tags = same.tags.clone();
                self.notes.add_missing(entry, &self.tags);
            }
            None => entry.tags = self.tags.clone(),
        }
    }

    fn keep(&mut self, earlier: Entry) {
        self.manifest.replaced.retain(|kept| kept.id() != earlier.id());
        self.manifest.replaced.push(earlier);
    }

    /// `landed_again` are the earlier versions that this landing's files are equal to.
    pub fn finish(mut self, landed_again: &HashSet<FileId>, landed: &mut Landed) -> Manifest {
        self.manifest.follow(&self.successors);
        for earlier in &mut self.manifest.replaced {
            let longer = earlier.start_of.clone().map(|sha256| FileId { path: earlier.landed_relpath.clone(), sha256 });
            if landed_again.contains(&earlier.id()) {
                self.notes.add_missing(earlier, &self.tags);
            } else if longer.is_some_and(|longer| self.found_again.contains(&longer)) {
                self.notes.add_missing_to_start(earlier, &self.tags);
            }
        }
        landed.tags.extend(self.notes);
        Manifest { files: self.files.into_values().collect(), ..self.manifest }
    }
}
