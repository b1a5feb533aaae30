//! A store in a folder.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Read, Write};
use std::ops::Range;
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use tempfile::NamedTempFile;

use super::fault::{self, Mutation};
use super::store::{Access, Created, Lock, STAGING, Store, map_concurrently};

/// Past this many files, one sync of the whole file system is faster than one for each.
#[cfg(target_os = "linux")]
const SYNC_ALL_FROM: usize = 256;

const WRITEBACK_FROM_BYTES: u64 = 1 << 20;

pub struct LocalStore {
    root: PathBuf,
    is_durable: bool,
}

impl LocalStore {
    pub fn new(root: PathBuf) -> Self {
        Self { root, is_durable: true }
    }

    /// A store that is deleted after use, and so need not survive a power loss.
    pub fn scratch_only(root: PathBuf) -> Self {
        Self { root, is_durable: false }
    }

    fn cannot(&self, action: &str, key: &str) -> String {
        format!("cannot {action} {}", self.locate(key))
    }

    /// The path of a key to be changed. No link on the way may lead the change out of the store.
    fn writable(&self, key: &str) -> Result<PathBuf> {
        ensure!(key.split('/').all(|part| !["", ".", ".."].contains(&part)), "`{key}` is not a path inside the lake");
        let path = self.root.join(key);
        for dir in path.ancestors().skip(1).take_while(|dir| *dir != self.root) {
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
        if let Some(parent) = path.parent().filter(|parent| !parent.is_dir()) {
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
        #[cfg(target_os = "linux")]
        if paths.len() >= SYNC_ALL_FROM {
            return rustix::fs::syncfs(File::open(&self.root)?).with_context(|| self.cannot("sync", ""));
        }
        let sync = |path: &&Path| {
            let synced = File::open(self.root.join(path)).and_then(|file| file.sync_all());
            synced.with_context(|| self.cannot("sync", &path.to_string_lossy()))
        };
        map_concurrently(paths, sync).map(drop)
    }
}

/// Lets the disk work while we do, so that the sync before a commit has less to wait for. On Linux this advice starts
/// writing a file's dirty pages out, and leaves them cached.
fn start_writeback(file: &File) {
    if file.metadata().is_ok_and(|metadata| metadata.len() >= WRITEBACK_FROM_BYTES) {
        #[cfg(target_os = "linux")]
        rustix::fs::fadvise(file, 0, None, rustix::fs::Advice::DontNeed).ok();
    }
}

fn if_exists<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        other => other.map(Some),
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
            Ok(metadata.filter(fs::Metadata::is_file).map(|metadata| metadata.len()))
        };
        keys.iter().map(size).collect()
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
            start_writeback(&file);
        }
        Ok(())
    }

    fn sync(&self, keys: &[String]) -> Result<()> {
        self.sync_paths(&keys.iter().map(Path::new).collect_vec())?;
        self.sync_folders(keys.iter().map(String::as_str))
    }

    fn replace(&self, key: &str, bytes: &[u8]) -> Result<()> {
        self.put(self.synced_scratch(key, bytes)?, key)?;
        self.sync_folders([key])
    }

    fn create(&self, key: &str, bytes: &[u8]) -> Result<Created> {
        match self.synced_scratch(key, bytes)?.persist_noclobber(self.destination(key)?) {
            Ok(_) => self.sync_folders([key]).map(|()| Created::Yes),
            Err(failed) if failed.error.kind() == ErrorKind::AlreadyExists => Ok(Created::AlreadyTaken),
            Err(failed) => Err(failed.error).with_context(|| self.cannot("write", key)),
        }
    }

    fn rename(&self, moves: &[(String, String)]) -> Result<()> {
        for (from, to) in moves {
            fs::rename(self.root.join(from), self.destination(to)?).with_context(|| self.cannot("write", to))?;
        }
        self.sync_folders(moves.iter().map(|(_, to)| to.as_str()))
    }

    fn delete(&self, keys: &[String]) -> Result<()> {
        for key in keys {
            fault::before(Mutation::Delete)?;
            let path = self.writable(key)?;
            if_exists(fs::remove_file(&path)).with_context(|| self.cannot("delete", key))?;
            // As in a bucket, a folder is gone with its last file: a later file may need its name.
            path.ancestors().skip(1).take_while(|dir| *dir != self.root).try_for_each(fs::remove_dir).ok();
        }
        Ok(())
    }

    fn delete_dir(&self, dir: &str) -> Result<()> {
        if_exists(fs::remove_dir_all(self.writable(dir)?)).with_context(|| self.cannot("delete", dir)).map(drop)
    }

    /// Locks the folder itself, so that there is no lock file to leave behind.
    fn lock(&self, access: Access, waiting: &dyn Fn()) -> Result<Lock> {
        if access == Access::Write {
            fs::create_dir_all(&self.root).with_context(|| self.cannot("create", ""))?;
        }
        let Some(folder) = if_exists(File::open(&self.root))? else { return Ok(Box::new(())) };
        let locked = match if access == Access::Write { folder.try_lock() } else { folder.try_lock_shared() } {
            Ok(()) => Ok(()),
            Err(TryLockError::Error(error)) => Err(error),
            Err(TryLockError::WouldBlock) => {
                waiting();
                if access == Access::Write { folder.lock() } else { folder.lock_shared() }
            }
        };
        locked.with_context(|| self.cannot("lock", ""))?;
        Ok(Box::new(folder))
    }
}
