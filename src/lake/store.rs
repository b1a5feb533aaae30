//! What the lake needs from a folder or a bucket. Keys are relative paths with `/`.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::LazyLock;

use anyhow::Result;
use rayon::prelude::*;
use tempfile::NamedTempFile;

/// Where bytes wait until they are complete. Nothing reads them there.
pub const STAGING: &str = "_staging";

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    /// Keeps writers out, and changes nothing.
    Read,
    Write,
}

/// Held until it is dropped, or its process dies.
pub type Lock = Box<dyn Send + Sync>;

#[must_use]
#[derive(PartialEq)]
pub enum Created {
    Yes,
    AlreadyTaken,
}

pub trait Store: Send + Sync {
    /// The path or URL of a key, for messages and for other tools.
    fn locate(&self, key: &str) -> String;
    /// An error for a file name that this store cannot have.
    fn check_key(&self, _key: &str) -> Result<()> {
        Ok(())
    }

    /// `None` if there is no such file.
    fn read(&self, key: &str) -> Result<Option<Vec<u8>>>;
    fn read_range(&self, key: &str, range: Range<u64>) -> Result<Vec<u8>>;
    fn open(&self, key: &str) -> Result<Box<dyn Read + Send>>;
    /// A file on this machine with the key's bytes. Only for keys whose bytes never change.
    fn local_path(&self, key: &str) -> Result<PathBuf>;
    /// The same, opened. A bucket's copy then takes up this machine's disk only while it is open or cached.
    fn local_file(&self, key: &str) -> Result<File> {
        Ok(File::open(self.local_path(key)?)?)
    }
    /// From now on, reads neither trust nor change the copies that this machine has cached.
    fn distrust_copies(&self) -> Result<()> {
        Ok(())
    }
    /// The size of each key, or `None` where it is missing.
    fn sizes(&self, keys: &[String]) -> Result<Vec<Option<u64>>>;
    fn has(&self, key: &str) -> Result<bool> {
        Ok(self.sizes(&[key.to_owned()])? != [None])
    }
    /// Every key below a folder (`""` for all), with its size.
    fn list(&self, dir: &str) -> Result<BTreeMap<String, u64>>;

    /// A file to fill and then [`Self::put`]. Dropping it removes it.
    fn scratch(&self) -> Result<NamedTempFile>;
    /// Gives a finished file its key, atomically. It survives a power loss only after [`Self::sync`].
    fn put(&self, file: NamedTempFile, key: &str) -> Result<()>;
    fn sync(&self, keys: &[String]) -> Result<()>;
    /// Atomic and durable.
    fn replace(&self, key: &str, bytes: &[u8]) -> Result<()>;
    /// Atomic and durable, and never overwrites.
    fn create(&self, key: &str, bytes: &[u8]) -> Result<Created>;
    /// Moves each file over its new key, atomically, and makes the moves durable.
    fn rename(&self, moves: &[(String, String)]) -> Result<()>;
    /// Keys that are already gone are no error.
    fn delete(&self, keys: &[String]) -> Result<()>;
    /// Removes a folder and all below it.
    fn delete_dir(&self, dir: &str) -> Result<()>;

    /// Calls `waiting` once if someone else holds the lock, and then waits for it.
    fn lock(&self, access: Access, waiting: &dyn Fn()) -> Result<Lock>;
}

/// For work that waits on a disk or a network, where more threads than cores pay.
pub(super) fn map_concurrently<T: Sync, U: Send>(items: &[T], each: impl Fn(&T) -> Result<U> + Sync) -> Result<Vec<U>> {
    static POOL: LazyLock<Option<rayon::ThreadPool>> =
        LazyLock::new(|| rayon::ThreadPoolBuilder::new().num_threads(16).build().ok());
    if items.len() > 1
        && let Some(pool) = POOL.as_ref()
    {
        return pool.install(|| items.par_iter().map(&each).collect());
    }
    items.iter().map(each).collect()
}
