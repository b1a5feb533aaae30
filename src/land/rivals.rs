//! On a shared lake, two machines may each have a `results/out.json`. A project folder replaces only a version that
//! it landed itself; any other goes on counting beside the new one, which the manifest records.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use anyhow::Result;

use super::copy::Change;
use super::entry::{Entry, staged_key};
use super::growth::is_start_of;
use super::manifest::Manifest;
use super::request::{Landed, Request};
use crate::digest;
use crate::lake::{FileId, Store};
use crate::project::Project;
use crate::table::Text;

pub struct Rivals<'a> {
    project: &'a Project,
    /// As it was before this landing.
    manifest: &'a Manifest,
    replaces_all: bool,
    own: OwnVersions,
    /// The earlier versions that start or stop counting.
    counts: HashMap<FileId, bool>,
    /// The earlier versions that this landing's files are equal to.
    landed_again: HashSet<FileId>,
    /// The paths at which this landing's file joins another folder's, in order.
    joined: Vec<String>,
}

impl<'a> Rivals<'a> {
    pub fn load(project: &'a Project, manifest: &'a Manifest, request: &Request) -> Self {
        Self {
            project,
            manifest,
            replaces_all: request.replace,
            own: OwnVersions::load(project),
            counts: HashMap::new(),
            landed_again: HashSet::new(),
            joined: Vec::new(),
        }
    }

    fn earlier_versions(&self, path: &str) -> impl Iterator<Item = &'a Entry> + use<'a> {
        self.manifest.earlier_versions(path).iter()
    }

    /// This folder landed these bytes before, and another's version has come since.
    pub fn is_overtaken(&self, path: &str, sha256: &Text) -> bool {
        let is_own = !self.replaces_all && self.own.0.get(path) == Some(sha256);
        is_own && self.earlier_versions(path).any(|earlier| earlier.sha256_landed == *sha256)
    }

    /// Notes a file that is known to be landed already. True if it is the current version.
    pub fn note_unchanged(&mut self, id: FileId) -> bool {
        let is_current = self.manifest.current(&id.path).is_some_and(|current| current.sha256_landed == id.sha256);
        if is_current {
            self.make_current(id);
        } else {
            self.landed_again.insert(id);
        }
        is_current
    }

    /// Whether a staged copy becomes the current version. If not, the lake has its bytes already.
    pub fn admit(&mut self, entry: &Entry, change: &Change, landing: &dyn Store) -> Result<bool> {
        let path = &entry.landed_relpath;
        if let (Change::Replaced(displaced), Some(current)) = (change, self.manifest.current(path))
            && self.project.settings.lake.is_some()
            && !self.replaces_all
            && self.own.0.get(path) != Some(&current.sha256_landed)
        {
            if !self.is_news(entry, current, landing)? {
                return Ok(false);
            }
            self.counts.insert(displaced.id(), true);
            self.joined.push(path.to_string());
        }
        // A rival that this file has grown from would count its rows twice.
        if *change != Change::None {
            for rival in self.earlier_versions(path).filter(|earlier| earlier.still_counts) {
                if is_start_of(rival, entry, &staged_key(path, &entry.sha256_landed), landing)? {
                    self.counts.insert(rival.id(), false);
                }
            }
        }
        self.make_current(entry.id());
        Ok(true)
    }

    /// False for an earlier version, and for the start of one that counts.
    fn is_news(&mut self, entry: &Entry, current: &Entry, landing: &dyn Store) -> Result<bool> {
        let path = &entry.landed_relpath;
        if self.earlier_versions(path).any(|earlier| earlier.sha256_landed == entry.sha256_landed) {
            if self.take_as_own(entry.id()) {
                self.counts.insert(entry.id(), true);
            }
            self.landed_again.insert(entry.id());
            return Ok(false);
        }
        let rivals = self.earlier_versions(path).filter(|earlier| earlier.still_counts);
        for (counted, key) in rivals.map(|rival| (rival, rival.replaced_key())).chain([(current, path.to_string())]) {
            // A file that this folder has cut short is a change like any other.
            if self.own.0.get(path) != Some(&counted.sha256_landed) && is_start_of(entry, counted, &key, landing)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn make_current(&mut self, id: FileId) {
        for earlier in self.earlier_versions(&id.path) {
            if self.replaces_all || earlier.sha256_landed == id.sha256 {
                self.counts.insert(earlier.id(), false);
            }
        }
        self.take_as_own(id);
    }

    /// The version that this folder had before stops counting. True if there was another.
    fn take_as_own(&mut self, FileId { path, sha256 }: FileId) -> bool {
        match self.own.0.insert(path.clone(), sha256.clone()) {
            Some(before) if before != sha256 => {
                self.counts.entry(FileId { path, sha256: before }).or_insert(false);
                true
            }
            _ => false,
        }
    }

    pub fn landed_again(&self) -> &HashSet<FileId> {
        &self.landed_again
    }

    /// Marks the earlier versions in the next manifest. The result is to be saved once that manifest is.
    pub fn finish(self, next: &mut Manifest, landed: &mut Landed) -> OwnVersions {
        for earlier in &mut next.replaced {
            if let Some(&counts) = self.counts.get(&earlier.id()) {
                earlier.still_counts = counts;
            }
        }
        landed.replaced.retain(|path| self.joined.binary_search(path).is_err());
        landed.joined.extend(self.joined);
        self.own
    }
}

/// By path, the sha256 that this folder last landed on a shared lake. If it is lost, more versions count, never fewer.
pub struct OwnVersions(BTreeMap<Text, Text>);

impl OwnVersions {
    fn cache_name(project: &Project) -> Option<String> {
        project.settings.lake.as_ref().map(|lake| format!("landed-{}.json", digest::short(lake)))
    }

    pub fn load(project: &Project) -> Self {
        Self(Self::cache_name(project).and_then(|name| project.read_cache(&name)).unwrap_or_default())
    }

    /// After versions were given another path or hash.
    pub fn follow(project: &Project, renamed: &BTreeMap<FileId, FileId>) {
        if renamed.is_empty() {
            return;
        }
        let mut own = Self::load(project);
        for (old, new) in renamed {
            if own.0.get(&old.path) == Some(&old.sha256) {
                own.0.remove(&old.path);
                own.0.insert(new.path.clone(), new.sha256.clone());
            }
        }
        // Such a path holds a secret, whichever version of it is noted.
        for (old, _) in renamed.iter().filter(|(old, new)| old.path != new.path) {
            own.0.remove(&old.path);
        }
        own.save(project);
    }

    pub fn without(mut self, paths: &BTreeSet<String>) -> Self {
        self.0.retain(|path, _| !paths.contains(path.as_str()));
        self
    }

    pub fn save(&self, project: &Project) {
        if let Some(name) = Self::cache_name(project) {
            project.write_cache(&name, &self.0);
        }
    }
}
