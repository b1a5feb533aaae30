//! The right to write. A transaction and the landing's writer each need one of these values.

use std::sync::Arc;

use anyhow::Result;
use tempfile::TempDir;

use super::local::LocalStore;
use super::store::{Access, Lock, Store};
use crate::progress::Progress;

/// The lake's lock, held until this is dropped.
pub struct WriteLock {
    landing: Arc<dyn Store>,
    tables: Arc<dyn Store>,
    _held: Lock,
}

impl WriteLock {
    pub(super) fn take(landing: Arc<dyn Store>, tables: Arc<dyn Store>, progress: &dyn Progress) -> Result<Self> {
        Ok(Self { _held: wait_for_lock(&*landing, Access::Write, progress)?, landing, tables })
    }

    pub fn landing(&self) -> &dyn Store {
        &*self.landing
    }

    pub fn tables(&self) -> WritableTables<'_> {
        WritableTables(&self.tables)
    }
}

pub(super) fn wait_for_lock(landing: &dyn Store, access: Access, progress: &dyn Progress) -> Result<Lock> {
    landing.lock(access, &|| progress.note("waiting for another benchlake command on this lake to finish"))
}

/// Tables that no other command writes to for as long as this lives.
#[derive(Clone, Copy)]
pub struct WritableTables<'a>(pub(super) &'a Arc<dyn Store>);

impl<'a> WritableTables<'a> {
    pub fn store(self) -> &'a dyn Store {
        &**self.0
    }
}

/// Tables in a temporary folder. They need no lock, since no one else knows of them.
pub struct ScratchTables {
    pub(super) store: Arc<dyn Store>,
    _folder: TempDir,
}

impl ScratchTables {
    pub fn new() -> Result<Self> {
        let folder = tempfile::tempdir()?;
        Ok(Self { store: Arc::new(LocalStore::new(folder.path().to_owned()).never_synced()), _folder: folder })
    }

    pub fn writable(&self) -> WritableTables<'_> {
        WritableTables(&self.store)
    }
}
