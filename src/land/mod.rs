//! Landing: source files to redacted copies and a manifest.
//!
//! New bytes are staged under their hash, the manifest is committed, and then they are moved into place. So after a
//! kill the manifest says which staged files to move, and the rest are dropped.

mod copy;
mod discover;
mod forget;
mod guard;
mod manifest;
mod recover;
mod redact;
mod rivals;
mod seen;

use std::collections::{BTreeMap, BTreeSet, HashSet};

use anyhow::Result;
use itertools::Itertools;
use serde::Serialize;

use crate::formats::Tags;
use crate::lake::{FileId, STAGING, Store};
use crate::progress::Progress;
use crate::project::{GITATTRIBUTES, Project};
use copy::{Change, staged_key};
pub use copy::{Copied, CopyJob, copy};
pub use discover::Source;
pub use forget::Purge;
pub use guard::Guarded;
pub use manifest::{DamagedManifest, Entry, MANIFEST, Manifest, Version};
pub use redact::Redactor;
use rivals::Rivals;
use seen::Seen;

#[derive(Default)]
pub struct Request {
    pub sources: Vec<Source>,
    pub tags: Tags,
    pub keep_versions: bool,
    /// Displace the versions that other project folders landed, too.
    pub replace: bool,
    /// Read every source file, however unchanged it looks.
    pub reread: bool,
    /// Landed paths whose bytes are not the listed ones.
    pub damaged: BTreeSet<String>,
}

#[derive(Default, Serialize)]
pub struct Landed {
    pub new: u64,
    pub grown: u64,
    pub unchanged: u64,
    pub redactions: u64,
    /// Landed paths whose earlier version is now under `_replaced/`.
    pub replaced: Vec<String>,
    /// Landed paths at which another project folder's version goes on counting.
    pub joined: Vec<String>,
    /// Landed paths whose bytes were missing or changed, and are back.
    pub restored: Vec<String>,
    /// Of no known format.
    pub skipped: Vec<String>,
    pub forgotten: Vec<String>,
    /// What could not be landed, with the cause.
    pub failed: Vec<String>,
    /// Hashed and scanned just now, so bronze need not do it again.
    #[serde(skip)]
    pub fresh: HashSet<FileId>,
}

/// What landing works with. It needs the lake's write lock.
pub struct Lander<'a> {
    pub project: &'a Project,
    pub landing: &'a dyn Store,
    pub redactor: &'a Redactor,
    pub progress: &'a dyn Progress,
    pub copier: &'a dyn Copier,
}

pub trait Copier {
    /// Runs [`copy`] for each job, on any thread or machine. The results are in the order of the jobs.
    fn copy_all(&self, jobs: &[CopyJob]) -> Result<Vec<Copied>>;
}

/// The manifest, after finishing the moves that a killed run left.
pub fn settled_manifest(landing: &dyn Store) -> Result<Manifest> {
    let manifest = Manifest::load(landing)?;
    settle(landing, &manifest)?;
    Ok(manifest)
}

fn settle(landing: &dyn Store, manifest: &Manifest) -> Result<()> {
    let staged = landing.list(STAGING)?;
    if !staged.is_empty() {
        let moves = manifest.keys().map(|(key, entry)| (staged_key(&key, &entry.sha256_landed), key));
        landing.rename(&moves.filter(|(from, _)| staged.contains_key(from)).unique().collect_vec())?;
    }
    landing.delete_dir(STAGING)
}

impl Lander<'_> {
    pub fn land(&self, manifest: &mut Manifest, request: &Request) -> Result<Landed> {
        let found = discover::discover(self.project, &request.sources, self.redactor)?;
        let mut landed = Landed { failed: found.unreadable, ..Landed::default() };
        let mut seen = Seen::load(self.project, self.redactor);
        let mut rivals = Rivals::load(self.project, manifest, request);
        let (jobs, unchanged) = self.plan(found.files, manifest, &seen, &rivals, request, &mut landed)?;

        self.progress.start("land", jobs.iter().map(|job| job.source.bytes).sum());
        let copies = self.copier.copy_all(&jobs)?;

        let tags: Tags = request.tags.iter().map(|(key, value)| redacted_tag(self.redactor, key, value)).collect();
        let mut update = Update::of(manifest, tags.clone());
        for id in unchanged.iter().filter(|&id| rivals.note_unchanged(id.clone())) {
            update.retag(&id.path);
        }
        for (job, copied) in jobs.iter().zip(copies) {
            let sha256 = match copied {
                Copied::Unreadable(cause) => {
                    landed.failed.push(cause);
                    continue;
                }
                Copied::UnknownFormat => {
                    landed.skipped.push(job.landed_relpath.clone());
                    None
                }
                Copied::Landed(entry, Change::New) if manifest.was_purged(&entry) => {
                    self.progress
                        .note(&format!("{}: not landed, since the same bytes were purged", job.landed_relpath));
                    landed.forgotten.push(job.landed_relpath.clone());
                    continue;
                }
                Copied::Landed(entry, change) => {
                    let sha256 = entry.sha256_landed.clone();
                    match rivals.admit(&entry, &change, self.landing)? {
                        true => update.apply(*entry, change, &mut landed),
                        false => landed.unchanged += 1,
                    }
                    Some(sha256)
                }
            };
            seen.files.extend(job.source.signature.map(|signature| (job.landed_relpath.clone(), (signature, sha256))));
        }
        landed.skipped.sort();

        let mut updated = update.finish();
        let own_versions = rivals.finish(&mut updated, &tags, &mut landed);
        if request.keep_versions {
            let named = request.sources.iter().map(|source| self.redactor.text(&source.name));
            let all =
                manifest.files.iter().map(|entry| entry.source().to_owned()).filter(|_| request.sources.is_empty());
            updated.keep_versions.extend(named.chain(all));
        }
        if !jobs.is_empty() || updated != *manifest {
            self.publish(manifest, updated)?;
        }
        own_versions.save(self.project);
        if !jobs.is_empty() {
            seen.save(self.project);
        }
        Ok(landed)
    }

    /// The files to read, and the landed versions that are known to be unchanged.
    fn plan(
        &self,
        files: BTreeMap<String, discover::Candidate>,
        manifest: &Manifest,
        seen: &Seen,
        rivals: &Rivals,
        request: &Request,
        landed: &mut Landed,
    ) -> Result<(Vec<CopyJob>, Vec<FileId>)> {
        let sizes = self.landing.sizes(&files.keys().cloned().collect_vec())?;
        let (mut jobs, mut unchanged) = (Vec::new(), Vec::new());
        for ((path, source), size) in files.into_iter().zip(sizes) {
            let previous = manifest.current(&path);
            let restores =
                request.damaged.contains(&path) || previous.is_some_and(|previous| size != Some(previous.bytes_landed));
            let last_time = seen.files.get(&path).filter(|_| !restores && !request.reread);
            let last_time = last_time.filter(|(signature, _)| source.signature == Some(*signature));
            match last_time.map(|(_, sha256)| sha256.as_ref()) {
                _ if manifest.is_forgotten(&path) => landed.forgotten.push(path),
                _ if previous.is_none() && size.is_some() => landed.failed.push(format!(
                    "{path}: it would overwrite a landed file that {MANIFEST} does not list; `benchlake run --rebuild` lists it"
                )),
                Some(None) => landed.skipped.push(path),
                Some(Some(sha256))
                    if previous.is_some_and(|previous| previous.sha256_landed == *sha256)
                        || rivals.is_overtaken(&path, sha256) =>
                {
                    unchanged.push(FileId { path: path.into(), sha256: sha256.clone() })
                }
                _ if let Err(error) = self.landing.check_key(&path) => landed.failed.push(format!("{path}: {error}")),
                _ => match clash(manifest, &path) {
                    Some(other) => landed.failed.push(format!("{path}: it would take the place of the landed {other}")),
                    None => jobs.push(CopyJob { previous: previous.cloned(), landed_relpath: path, source, restores }),
                },
            }
        }
        landed.unchanged = unchanged.len() as u64;
        Ok((jobs, unchanged))
    }

    /// Commits the manifest if it changed, and moves the staged files that it lists into place.
    fn publish(&self, manifest: &mut Manifest, mut updated: Manifest) -> Result<()> {
        updated.sort();
        if updated == *manifest {
            self.sync_staged()?;
        } else {
            self.commit(&mut updated)?;
            *manifest = updated;
        }
        settle(self.landing, manifest)
    }

    fn commit(&self, manifest: &mut Manifest) -> Result<()> {
        self.sync_staged()?;
        if self.landing.read(GITATTRIBUTES.0)?.is_none() {
            self.landing.replace(GITATTRIBUTES.0, GITATTRIBUTES.1.as_bytes())?;
        }
        manifest.save(self.landing)?;
        self.back_up(manifest);
        Ok(())
    }

    fn sync_staged(&self) -> Result<()> {
        self.landing.sync(&self.landing.list(STAGING)?.into_keys().collect_vec())
    }
}

/// The name is redacted with the value, since it may be all that gives a secret away.
pub fn redacted_tag(redactor: &Redactor, key: &str, value: &str) -> (String, String) {
    let pair = redactor.text(&format!("{key}={value}"));
    pair.split_once('=').map_or((pair.clone(), String::new()), |(key, value)| (key.into(), value.into()))
}

/// A landed file that is where this path needs a folder, or inside the folder that this path names.
fn clash<'a>(manifest: &'a Manifest, path: &str) -> Option<&'a str> {
    let as_folder = format!("{path}/");
    let next =
        manifest.files.get(manifest.files.partition_point(|entry| entry.landed_relpath.as_str() < as_folder.as_str()));
    let inside = next.filter(|entry| entry.landed_relpath.starts_with(&as_folder));
    let above = || path.match_indices('/').find_map(|(end, _)| manifest.current(&path[..end]));
    inside.or_else(above).map(|entry| entry.landed_relpath.as_str())
}

/// The next manifest, while it is being put together.
struct Update {
    manifest: Manifest,
    files: BTreeMap<crate::table::Text, Entry>,
    tags: Tags,
}

impl Update {
    fn of(manifest: &Manifest, tags: Tags) -> Self {
        let mut manifest = manifest.clone();
        let files = manifest.files.drain(..).map(|entry| (entry.landed_relpath.clone(), entry)).collect();
        Self { manifest, files, tags }
    }

    fn retag(&mut self, path: &str) {
        if let Some(entry) = self.files.get_mut(path) {
            entry.tags.extend(self.tags.clone());
        }
    }

    /// The same bytes again, of which more may be known than before.
    fn confirm(&mut self, entry: Entry) {
        if let Some(listed) = self.files.get_mut(&entry.landed_relpath) {
            (listed.dataset, listed.bytes_landed, listed.problem) = (entry.dataset, entry.bytes_landed, entry.problem);
        }
        self.retag(&entry.landed_relpath);
    }

    fn apply(&mut self, mut entry: Entry, change: Change, landed: &mut Landed) {
        let path = entry.landed_relpath.clone();
        match change {
            Change::None => {
                landed.unchanged += 1;
                return self.confirm(entry);
            }
            Change::Restored(found) => {
                landed.restored.push(path.to_string());
                let is_new = |found: &Entry| self.manifest.replaced.iter().all(|kept| kept.id() != found.id());
                let stray = found.map(|found| Entry { is_stray: true, ..*found }).filter(is_new);
                self.manifest.replaced.extend(stray);
                return self.confirm(entry);
            }
            Change::New => landed.new += 1,
            Change::Grown => {
                landed.grown += 1;
                entry.tags = self.files.remove(&path).map(|previous| previous.tags).unwrap_or_default();
            }
            Change::Replaced(earlier) => {
                landed.replaced.push(path.to_string());
                self.manifest.replaced.retain(|kept| kept.id() != earlier.id());
                self.manifest.replaced.push(*earlier);
            }
        }
        landed.redactions += entry.redactions.values().sum::<u64>();
        landed.fresh.insert(entry.id());
        self.files.insert(path.clone(), entry);
        self.retag(&path);
    }

    fn finish(self) -> Manifest {
        Manifest { files: self.files.into_values().collect(), ..self.manifest }
    }
}
