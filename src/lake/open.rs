//! A project's lake, in a folder or a bucket.

use std::io;
use std::sync::Arc;

use anyhow::{Result, ensure};

use super::format::upgraded_manifest;
use super::layout::{MANIFEST, data_key, log_key, table_dir};
use super::local::LocalStore;
use super::lock::{ScratchTables, WriteLock, wait_for_lock};
use super::outage::is_io_failure;
use super::record::{Pin, RunRecord};
use super::s3::{self, Object};
use super::store::{Access, Lock, Store};
use crate::progress::Progress;
use crate::project::Project;

#[derive(Clone)]
pub struct Lake {
    pub landing: Arc<dyn Store>,
    pub tables: Arc<dyn Store>,
}

impl Lake {
    /// Creates nothing.
    pub fn open(project: &Project) -> Result<Self> {
        if let Some(lake) = &project.settings.lake
            && let Some(root) = Object::parse(lake)?
        {
            let (landing, tables) = s3::open(&root, project.cache_dir().join("s3"))?;
            return Ok(Self { landing, tables });
        }
        let (landing, tables) = LocalStore::of_lake(project.landing_dir(), project.lakehouse_dir());
        Ok(Self { landing: Arc::new(landing), tables: Arc::new(tables) })
    }

    /// Of a project in a temporary folder.
    pub fn temporary(project: &Project) -> Self {
        let (landing, tables) = LocalStore::of_lake(project.landing_dir(), project.lakehouse_dir());
        Self { landing: Arc::new(landing.never_synced()), tables: Arc::new(tables.never_synced()) }
    }

    /// The same landing, with tables that are thrown away afterwards.
    pub fn with_tables(&self, scratch: &ScratchTables) -> Self {
        Self { landing: self.landing.clone(), tables: scratch.store.clone() }
    }

    /// One command writes at a time. Readers of tables need no lock: they read what a run record pins.
    pub fn lock(&self, progress: &dyn Progress) -> Result<WriteLock> {
        let lock = WriteLock::take(self.landing.clone(), self.tables.clone(), progress)?;
        // Before any other write, so that from then on an earlier benchlake refuses the lake.
        if let Some(upgraded) = self.landing.read(MANIFEST)?.as_deref().and_then(upgraded_manifest) {
            self.refuse_newer_format()?;
            self.landing.replace(MANIFEST, &upgraded)?;
        }
        Ok(lock)
    }

    /// For a command that changes nothing, and needs the landing and the tables to stand still.
    pub fn keep_writers_out(&self, progress: &dyn Progress) -> Result<Lock> {
        wait_for_lock(&*self.landing, Access::Read, progress)
    }

    /// The tables as the latest run left them, or `None` before the first.
    pub fn latest_run(&self) -> Result<Option<RunRecord>> {
        let latest = RunRecord::latest(&*self.tables)?;
        let lacks_tables = latest.as_ref().is_some_and(|record| record.is_rebuilding && record.layers.is_empty());
        ensure!(!lacks_tables, "damaged tables are not rebuilt yet: `benchlake run` finishes that");
        Ok(latest.map(RunRecord::without_broken_models))
    }

    /// An error if a table looks damaged only because the disk or the network will not give up one of its files.
    pub fn refuse_unreadable(&self, table_name: &str, pin: &Pin) -> Result<()> {
        let data = pin.files.iter().map(|file| data_key(table_name, &file.name));
        for key in data.chain(pin.log.keys().map(|name| log_key(table_name, name))) {
            let read = self.tables.open(&key).and_then(|mut file| Ok(io::copy(&mut file, &mut io::sink())?));
            if let Err(error) = read
                && is_io_failure(&error)
            {
                return Err(error.context(format!("cannot check {table_name}")));
            }
        }
        Ok(())
    }

    /// What DuckDB must be told before it can open the tables, if anything.
    pub fn duckdb_preamble(&self) -> String {
        Object::parse(&self.tables.locate("")).ok().flatten().map(|root| s3::duckdb_secret(&root)).unwrap_or_default()
    }

    /// For a command that changes the landing before it opens the tables. Damage is not its concern.
    pub fn refuse_newer_format(&self) -> Result<()> {
        if let Some(&latest) = RunRecord::numbers(&*self.tables)?.last() {
            let _maybe_damaged = RunRecord::read_or_damage(&*self.tables, latest)?;
        }
        Ok(())
    }

    /// The folder or URL at which other tools open a table.
    pub fn locate_table(&self, table_name: &str) -> String {
        self.tables.locate(&table_dir(table_name))
    }
}

/// A local folder whose files are written as safely as the lake's.
pub fn folder(path: std::path::PathBuf) -> impl Store {
    LocalStore::new(path)
}
