//! The landing, open for writing: its store, and the manifest that is true of it.

use std::sync::{Mutex, PoisonError};

use anyhow::{Result, bail};
use itertools::Itertools;

use super::entry::staged_key;
use super::manifest::Manifest;
use super::manifest_file::{normalise, read_manifest, write_backup, write_manifest};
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
    state: Mutex<State>,
}

/// How the store stands to the manifest in memory.
enum State {
    UpToDate,
    /// Files are staged, and it may have an older manifest.
    Behind {
        lacks_manifest: bool,
    },
    /// A sync that failed may seem to succeed when it is tried again.
    Failed(String),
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
        let landing =
            Self { store: lock.landing(), project, redactor, progress, manifest, state: Mutex::new(State::UpToDate) };
        landing.settle()?;
        Ok(landing)
    }

    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// Commits the manifest if it changed, and moves the staged files that it lists into place.
    pub(super) fn publish(&mut self, next: Manifest) -> Result<()> {
        self.propose(next);
        self.finish()
    }

    /// As [`Self::publish`], whether or not it changed.
    pub(super) fn commit(&mut self, next: Manifest) -> Result<()> {
        self.take_on(next, true);
        self.finish()
    }

    /// The part of [`Self::publish`] that only changes memory. [`Self::finish`] does the rest.
    pub(super) fn propose(&mut self, mut next: Manifest) {
        next.sort();
        let is_new = next != self.manifest;
        self.take_on(next, is_new);
    }

    fn take_on(&mut self, mut next: Manifest, is_new: bool) {
        if is_new {
            if self.manifest.is_empty() {
                next.recognised_by = recognise::fingerprint();
            }
            normalise(&mut next);
            self.manifest = next;
        }
        match self.state.get_mut().unwrap_or_else(PoisonError::into_inner) {
            State::Behind { lacks_manifest } => *lacks_manifest |= is_new,
            State::Failed(_) => {}
            state => *state = State::Behind { lacks_manifest: is_new },
        }
    }

    /// Returns once all that was proposed is durable and in place, whichever thread does the work.
    pub fn finish(&self) -> Result<()> {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        let written = match &*state {
            State::UpToDate => return Ok(()),
            State::Behind { lacks_manifest } => self.write(*lacks_manifest),
            State::Failed(cause) => bail!("{cause}"),
        };
        *state = match &written {
            Ok(()) => State::UpToDate,
            Err(error) => State::Failed(format!("{error:#}")),
        };
        written
    }

    /// Does both at once, since finishing mostly waits for the disk.
    pub fn finish_during<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        std::thread::scope(|scope| {
            let finishing = scope.spawn(|| self.finish());
            let result = work();
            finishing.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).and(result)
        })
    }

    fn write(&self, with_manifest: bool) -> Result<()> {
        self.sync_staged()?;
        if with_manifest {
            let (name, content) = GITATTRIBUTES;
            if self.store.read(name)?.is_none() {
                self.store.replace(name, content.as_bytes())?;
            }
            write_manifest(&self.manifest, self.store)?;
            write_backup(&self.manifest, self.project);
        }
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
