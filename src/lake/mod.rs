//! All storage: the landing's bytes, Parquet files, Delta logs, run records and the lock.

mod compact;
mod damage;
mod delta;
mod encode;
mod fault;
mod local;
mod read;
mod record;
mod s3;
mod snapshot;
mod store;
mod transaction;
mod vacuum;
mod write;

use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, ensure};

use crate::progress::Progress;
use crate::project::Project;
use crate::table::Layer;
pub use compact::Compaction;
pub use damage::{Depth, find_damage, refuse_damage};
use local::LocalStore;
pub use read::{FileId, Span, SpanReader};
pub use record::{
    Changes, DataFile, FORMAT_VERSION, Listed, ModelState, Models, Offenders, Pin, RunRecord, StepState,
    check_format_version,
};
pub use s3::{Object, is_download_failure};
pub use snapshot::Snapshot;
pub use store::{Access, Lock, STAGING, Store};
pub use transaction::Transaction;
pub use vacuum::{Garbage, clear_leftovers};
pub use write::{Segment, TableWriter, Writers};

/// The landing's list of its files.
pub const MANIFEST: &str = "manifest.json";

#[derive(Clone)]
pub struct Lake {
    pub landing: Arc<dyn Store>,
    pub tables: Arc<dyn Store>,
}

impl Lake {
    /// Creates nothing.
    pub fn open(project: &Project) -> Result<Self> {
        if let Some(root) = project.settings.lake.as_deref().map(Object::parse).transpose()?.flatten() {
            return s3::open(&root, project.cache_dir().join("s3"));
        }
        Ok(Self {
            landing: Arc::new(LocalStore::new(project.landing_dir())),
            tables: Arc::new(LocalStore::new(project.lakehouse_dir())),
        })
    }

    /// The same landing, with tables that are thrown away afterwards.
    pub fn with_scratch_tables(&self, dir: &Path) -> Self {
        Self { landing: self.landing.clone(), tables: Arc::new(LocalStore::scratch_only(dir.to_owned())) }
    }

    /// One command writes at a time. Readers of tables need no lock: they read what a run record pins.
    pub fn lock(&self, access: Access, progress: &dyn Progress) -> Result<Lock> {
        self.landing.lock(access, &|| progress.note("waiting for another benchlake command on this lake to finish"))
    }

    /// The tables as the latest run left them, or `None` before the first.
    pub fn latest_run(&self) -> Result<Option<RunRecord>> {
        let latest = RunRecord::latest(&*self.tables)?;
        let lacks_tables = latest.as_ref().is_some_and(|record| record.is_rebuilding && record.layers.is_empty());
        ensure!(!lacks_tables, "damaged tables are not rebuilt yet: `benchlake run` finishes that");
        Ok(latest)
    }

    /// What DuckDB must be told before it can open the tables, if anything.
    pub fn duckdb_preamble(&self) -> String {
        Object::parse(&self.tables.locate("")).ok().flatten().map(|root| s3::duckdb_secret(&root)).unwrap_or_default()
    }

    /// For a command that changes the landing before it opens the tables. Damage is not its concern.
    pub fn refuse_newer_format(&self) -> Result<()> {
        let latest = RunRecord::numbers(&*self.tables)?.pop();
        latest.map_or(Ok(()), |run| RunRecord::read_or_damage(&*self.tables, run).map(drop))
    }

    /// The folder or URL at which other tools open a table.
    pub fn locate_table(&self, table_name: &str) -> String {
        self.tables.locate(&table_dir(table_name))
    }
}

fn table_dir(table_name: &str) -> String {
    format!("{}/{table_name}", Layer::of(table_name).name())
}

fn data_key(table_name: &str, file_name: &str) -> String {
    format!("{}/{file_name}", table_dir(table_name))
}

/// A local folder whose files are written as safely as the lake's.
pub fn folder(path: std::path::PathBuf) -> impl Store {
    LocalStore::new(path)
}
