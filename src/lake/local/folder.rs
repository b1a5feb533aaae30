//! The [`Store`] of a local folder.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{ErrorKind, Read, Write};
use std::ops::Range;
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use rayon::prelude::*;
use tempfile::NamedTempFile;

use super::disk::{self, if_exists};
use super::lock::FolderLock;
use crate::lake::fault::{self, Mutation};
use crate::lake::store::{Access, Created, Lock, STAGING, Store, map_concurrently};

const SIZES_FOR_A_THREAD: usize = 512;

pub struct LocalStore {
    root: PathBuf,
    is_durable: bool,
    /// `None` for a folder that is no part of a lake.
    lock: Option<Arc<FolderLock>>,
}

impl LocalStore {
    pub fn new(root: PathBuf) -> Self {
        Self { root, is_durable: true, lock: None }
    }

    /// The landing's store and the tables', under one lock.
    pub fn of_lake(landing_dir: PathBuf, tables_dir: PathBuf) -> (Self, Self) {
        let lock = Some(Arc::new(FolderLock::new(landing_dir.clone(), tables_dir.clone())));
        (Self { lock: lock.clone(), ..Self::new(landing_dir) }, Self { lock, ..Self::new(tables_dir) })
    }

    /// For a store that is deleted after use, and so need not survive a power loss.
    pub fn never_synced(self) -> Self {
        Self { is_durable: false, ..self }
    }

    fn confirm_lock(&self) -> Result<()> {
        match &self.lock {
            Some(lock) => lock.confirm(),
            None => Ok(()),
        }
    }

    fn cannot(&self, action: &str, key: &str) -> String {
        format!("cannot {action} {}", self.locate(key))
    }

    /// From the innermost outwards, without the root.
    fn folders_above<'a>(&self, path: &'a Path) -> impl Iterator<Item = &'a Path> {
        path.ancestors().skip(1).take_while(|dir| *dir != self.root)
    }

    /// The path of a key to be changed. No link on the way may lead the change out of the store.
    fn writable(&self, key: &str) -> Result<PathBuf> {
        ensure!(key.split('/').all(|part| !["", ".", ".."].contains(&part)), "`{key}` is not a path inside the lake");
        let path = self.root.join(key);
        for dir in self.folders_above(&path) {
            ensure!(!dir.is_symlink(), "{} is a link, and benchlake does not write through links", dir.display());
        }
        Ok(path)
    }

    /// Where a finished file is about to be put.
    fn destination(&self, key: &str) -> Result<PathBuf> {
        fault::before(Mutation::Write).with_context(|| self.cannot("write", key))?;
        self.with_parents(key)
    }

    fn with_parents(&self, key: &str) -> Result<PathBuf> {
        let path = self.writable(key)?;
        if let Some(parent) = path.parent()
            && !parent.is_dir()
        {
            fs::create_dir_all(parent).with_context(|| self.cannot("make the folder of", key))?;
        }
        Ok(path)
    }

    fn synced_scratch(&self, key: &str, bytes: &[u8]) -> Result<NamedTempFile> {
        let mut file = self.scratch()?;
        file.write_all(bytes).with_context(|| self.cannot("write", key))?;
        if self.is_durable {
            file.as_file().sync_all().with_context(|| self.cannot("sync", key))?;
        }
        Ok(file)
    }

    /// Makes the keys' names durable: every folder on the way to them may be new.
    fn sync_folders<'a>(&self, keys: impl IntoIterator<Item = &'a str>) -> Result<()> {
        let folders: BTreeSet<&Path> = keys.into_iter().flat_map(|key| Path::new(key).ancestors().skip(1)).collect();
        self.sync_paths(&folders.into_iter().collect_vec())
    }

    fn sync_paths(&self, paths: &[&Path]) -> Result<()> {
        if !self.is_durable {
            return Ok(());
        }
        if disk::sync_at_once(&self.root, paths.len()).with_context(|| self.cannot("sync", ""))? {
            return Ok(());
        }
        let sync = |path: &&Path| {
            let synced = File::open(self.root.join(path)).and_then(|file| file.sync_all());
            synced.with_context(|| self.cannot("sync", &path.to_string_lossy()))
        };
        map_concurrently(paths, sync).map(drop)
    }
}

impl Store for LocalStore {
    fn locate(&self, key: &str) -> String {
        self.root.join(key).display().to_string()
    }

    fn read(&self, key: &str) -> Result<Option<Vec<u8>>> {
        if_exists(fs::read(self.root.join(key))).with_context(|| self.cannot("read", key))
    }

    fn read_range(&self, key: &str, range: Range<u64>) -> Result<Vec<u8>> {
        let mut bytes = vec![0; usize::try_from(range.end - range.start)?];
        let read = File::open(self.root.join(key)).and_then(|file| file.read_exact_at(&mut bytes, range.start));
        read.with_context(|| self.cannot("read", key))?;
        Ok(bytes)
    }

    fn open(&self, key: &str) -> Result<Box<dyn Read + Send>> {
        // A link in a dropped-in landing may lead anywhere, and a pipe would never end.
        let is_special = self.root.join(key).symlink_metadata().is_ok_and(|metadata| !metadata.is_file());
        ensure!(!is_special, "{}: it is a link, or otherwise no ordinary file", self.cannot("read", key));
        Ok(Box::new(File::open(self.root.join(key)).with_context(|| self.cannot("read", key))?))
    }

    fn local_path(&self, key: &str) -> Result<PathBuf> {
        Ok(self.root.join(key))
    }

    fn sizes(&self, keys: &[String]) -> Result<Vec<Option<u64>>> {
        let size = |key: &String| {
            let metadata = if_exists(fs::metadata(self.root.join(key))).with_context(|| self.cannot("read", key))?;
            match metadata {
                Some(metadata) if metadata.is_file() => Ok(Some(metadata.len())),
                _ => Ok(None),
            }
        };
        keys.par_iter().with_min_len(SIZES_FOR_A_THREAD).map(size).collect()
    }

    fn list(&self, dir: &str) -> Result<BTreeMap<String, u64>> {
        let mut found = BTreeMap::new();
        if self.root.join(dir).is_dir() {
            for entry in walkdir::WalkDir::new(self.root.join(dir)).min_depth(1) {
                let entry = entry.with_context(|| self.cannot("list", dir))?;
                if !entry.file_type().is_dir() {
                    let key = entry.path().strip_prefix(&self.root)?.to_string_lossy().into_owned();
                    found.insert(key, entry.metadata()?.len());
                }
            }
        }
        Ok(found)
    }

    fn scratch(&self) -> Result<NamedTempFile> {
        let path = self.with_parents(&format!("{STAGING}/scratch"))?;
        // As for any new file, the umask decides who may read it.
        let file =
            tempfile::Builder::new().permissions(PermissionsExt::from_mode(0o666)).tempfile_in(path.with_file_name(""));
        file.with_context(|| self.cannot("write in", STAGING))
    }

    fn put(&self, file: NamedTempFile, key: &str) -> Result<()> {
        let placed = file.persist(self.destination(key)?).map_err(|failed| failed.error);
        let file = placed.with_context(|| self.cannot("write", key))?;
        if self.is_durable {
            disk::start_writeback(&file);
        }
        Ok(())
    }

    fn sync(&self, keys: &[String]) -> Result<()> {
        self.sync_paths(&keys.iter().map(Path::new).collect_vec())?;
        self.sync_folders(keys.iter().map(String::as_str))
    }

    fn replace(&self, key: &str, bytes: &[u8]) -> Result<()> {
        let file = self.synced_scratch(key, bytes)?;
        self.confirm_lock()?;
        self.put(file, key)?;
        self.sync_folders([key])
    }

    fn create(&self, key: &str, bytes: &[u8]) -> Result<Created> {
        let file = self.synced_scratch(key, bytes)?;
        self.confirm_lock()?;
        match file.persist_noclobber(self.destination(key)?) {
            Ok(_) => self.sync_folders([key]).map(|()| Created::Yes),
            Err(failed) if failed.error.kind() == ErrorKind::AlreadyExists => Ok(Created::AlreadyTaken),
            Err(failed) => Err(failed.error).with_context(|| self.cannot("write", key)),
        }
    }

    fn rename(&self, moves: &[(String, String)]) -> Result<()> {
        self.confirm_lock()?;
        for (from, to) in moves {
            fs::rename(self.root.join(from), self.destination(to)?).with_context(|| self.cannot("write", to))?;
        }
        self.sync_folders(moves.iter().map(|(_, to)| to.as_str()))
    }

    fn delete(&self, keys: &[String]) -> Result<()> {
        if !keys.is_empty() {
            self.confirm_lock()?;
        }
        for key in keys {
            fault::before(Mutation::Delete)?;
            let path = self.writable(key)?;
            if_exists(fs::remove_file(&path)).with_context(|| self.cannot("delete", key))?;
            // As in a bucket, a folder is gone with its last file: a later file may need its name.
            for dir in self.folders_above(&path) {
                if fs::remove_dir(dir).is_err() {
                    break;
                }
            }
        }
        Ok(())
    }

    fn delete_dir(&self, dir: &str) -> Result<()> {
        let path = self.writable(dir)?;
        if if_exists(path.symlink_metadata()).with_context(|| self.cannot("delete", dir))?.is_some() {
            self.confirm_lock()?;
            if_exists(fs::remove_dir_all(path)).with_context(|| self.cannot("delete", dir))?;
        }
        Ok(())
    }

    fn lock(&self, access: Access, waiting: &dyn Fn()) -> Result<Lock> {
        let lock = self.lock.as_ref().with_context(|| self.cannot("lock", ""))?;
        lock.acquire(access, waiting)
    }
}
