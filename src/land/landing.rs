//! The landing, open for writing: its store, and the manifest that is true of it.

use anyhow::Result;
use itertools::Itertools;

use super::entry::staged_key;
use super::manifest::Manifest;
use super::manifest_file::{read_manifest, write_backup, write_manifest};
use super::recognise;
use crate::lake::{STAGING, Store, WriteLock};
use crate::progress::Progress;
use crate::project::{GITATTRIBUTES, Project};
use crate::redact::Redactor;

/// What every change to the landing works with.
#[derive(Clone, Copy)]
pub struct Surroundings<'a> {
    pub project: &'a Project,
    pub redactor: &'a Redactor,
    pub progress: &'a dyn Progress,
}

pub struct Landing<'a> {
    pub(super) store: &'a dyn Store,
    pub(super) project: &'a Project,
    pub(super) redactor: &'a Redactor,
    pub(super) progress: &'a dyn Progress,
    manifest: Manifest,
}

impl<'a> Landing<'a> {
    /// Finishes the moves that a killed command left.
    pub fn open(lock: &'a WriteLock, surroundings: Surroundings<'a>) -> Result<Self> {
        Self::with_manifest(lock, surroundings, read_manifest(lock.landing())?)
    }

    pub(super) fn with_manifest(
        lock: &'a WriteLock,
        surroundings: Surroundings<'a>,
        manifest: Manifest,
    ) -> Result<Self> {
        let Surroundings { project, redactor, progress } = surroundings;
        let landing = Self { store: lock.landing(), project, redactor, progress, manifest };
        landing.settle()?;
        Ok(landing)
    }

    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// Commits the manifest if it changed, and moves the staged files that it lists into place.
    pub(super) fn publish(&mut self, mut next: Manifest) -> Result<()> {
        next.sort();
        if next != self.manifest {
            return self.commit(next);
        }
        self.sync_staged()?;
        self.settle()
    }

    /// As [`Self::publish`], whether or not it changed.
    pub(super) fn commit(&mut self, mut next: Manifest) -> Result<()> {
        self.sync_staged()?;
        let (name, content) = GITATTRIBUTES;
        if self.store.read(name)?.is_none() {
            self.store.replace(name, content.as_bytes())?;
        }
        if self.manifest.is_empty() {
            next.recognised_by = recognise::fingerprint();
        }
        write_manifest(&mut next, self.store)?;
        write_backup(&next, self.project);
        self.manifest = next;
        self.settle()
    }

    /// Deletes those of the keys that the manifest does not list: two paths may share an earlier version's bytes.
    pub(super) fn delete_unlisted(&self, mut keys: Vec<String>) -> Result<()> {
        if keys.is_empty() {
            return Ok(());
        }
        let listed = self.manifest.listed_keys();
        keys.retain(|key| !listed.contains(key));
        let sizes = self.store.sizes(&keys)?;
        let stored = keys.into_iter().zip(sizes).filter(|(_, size)| size.is_some());
        self.store.delete(&stored.map(|(key, _)| key).collect_vec())
    }

    fn sync_staged(&self) -> Result<()> {
        self.store.sync(&self.store.list(STAGING)?.into_keys().collect_vec())
    }

    fn settle(&self) -> Result<()> {
        let staged = self.store.list(STAGING)?;
        if !staged.is_empty() {
            let moves = self.manifest.keys().map(|(key, entry)| (staged_key(&key, &entry.sha256_landed), key));
            self.store.rename(&moves.filter(|(from, _)| staged.contains_key(from)).unique().collect_vec())?;
        }
        self.store.delete_dir(STAGING)
    }
}
