//! This machine's copies of a bucket's Parquet files, whose bytes never change, and its room for unfinished files.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

use anyhow::{Context, Result};
use itertools::Itertools;
use tempfile::{NamedTempFile, TempDir};

use super::environment::positive_number;

const LIMIT_MB: u64 = 2000;
const COPIES: &str = "copies";
const PROCESS_PREFIX: &str = "process-";

pub struct Cache {
    /// Shared by the commands of one project folder.
    shared_root: PathBuf,
    /// Starts the names of this lake's copies.
    lake_id: String,
    limit_bytes: u64,
    /// The last is in use. Paths into the others must stay good.
    areas: Mutex<Vec<Arc<CacheArea>>>,
}

/// A folder of copies: the project's, or a private one.
struct CacheArea {
    copies: PathBuf,
    /// Of the copies, as of the last count plus what this process has added.
    bytes: Mutex<Option<u64>>,
    /// This process's own files. The lock tells others that it is alive.
    own: TempDir,
    _lock: File,
    private_root: Option<TempDir>,
}

impl CacheArea {
    /// Also removes what killed processes left.
    fn in_folder(root: &Path) -> Result<Self> {
        let copies = root.join(COPIES);
        fs::create_dir_all(&copies)?;
        let turn = File::open(root)?;
        turn.lock()?;
        for (_, path) in entries(root).filter(|(name, _)| name.starts_with(PROCESS_PREFIX)) {
            if File::open(&path).is_ok_and(|folder| folder.try_lock().is_ok()) {
                fs::remove_dir_all(path).ok();
            }
        }
        let own = TempDir::with_prefix_in(PROCESS_PREFIX, root)?;
        let lock = File::open(own.path())?;
        lock.lock()?;
        Ok(Self { copies, bytes: Mutex::default(), own, _lock: lock, private_root: None })
    }

    fn private() -> Result<Self> {
        let root = tempfile::tempdir().context("cannot make a temporary folder")?;
        let area = Self::in_folder(root.path())?;
        Ok(Self { private_root: Some(root), ..area })
    }

    /// Past the limit, drops the copies that were used longest ago, and a quarter more so that this is seldom needed.
    fn make_room(&self, added: u64, limit: u64) {
        let mut bytes = self.bytes.lock().unwrap_or_else(PoisonError::into_inner);
        *bytes = Some(match *bytes {
            Some(counted) if counted + added <= limit => counted + added,
            _ => self.count_and_evict(added, limit),
        });
    }

    /// The bytes that are left, with those about to be added.
    fn count_and_evict(&self, added: u64, limit: u64) -> u64 {
        let mut copies = entries(&self.copies).filter_map(|(_, path)| CachedFile::at(path)).collect_vec();
        copies.sort_by_key(|copy| copy.last_used);
        let mut total = added + copies.iter().map(|copy| copy.bytes).sum::<u64>();
        let target = if total > limit { limit / 4 * 3 } else { limit };
        for copy in copies {
            if total > target && fs::remove_file(copy.path).is_ok() {
                total -= copy.bytes;
            }
        }
        total
    }
}

struct CachedFile {
    path: PathBuf,
    bytes: u64,
    last_used: SystemTime,
}

impl CachedFile {
    fn at(path: PathBuf) -> Option<Self> {
        let metadata = path.metadata().ok()?;
        Some(Self { path, bytes: metadata.len(), last_used: metadata.modified().ok()? })
    }
}

/// Each name in a folder, with its path.
fn entries(folder: &Path) -> impl Iterator<Item = (String, PathBuf)> + use<> {
    let found = fs::read_dir(folder).into_iter().flatten().flatten();
    found.map(|entry| (entry.file_name().to_string_lossy().into_owned(), entry.path()))
}

impl Cache {
    /// Creates nothing yet.
    pub fn new(shared_root: PathBuf, lake_id: String) -> Result<Self> {
        let limit_bytes = positive_number("BENCHLAKE_CACHE_MB", LIMIT_MB)?.saturating_mul(1_000_000);
        Ok(Self { shared_root, lake_id, limit_bytes, areas: Mutex::default() })
    }

    /// A private one where the project folder cannot be written.
    fn area(&self) -> Result<Arc<CacheArea>> {
        let mut areas = self.areas.lock().unwrap_or_else(PoisonError::into_inner);
        if areas.is_empty() {
            areas.push(CacheArea::in_folder(&self.shared_root).or_else(|_| CacheArea::private())?.into());
        }
        Ok(areas[areas.len() - 1].clone())
    }

    /// From now on this process neither reads nor changes the shared copies.
    pub fn go_private(&self) -> Result<()> {
        let mut areas = self.areas.lock().unwrap_or_else(PoisonError::into_inner);
        if areas.last().is_none_or(|area| area.private_root.is_none()) {
            areas.push(CacheArea::private()?.into());
        }
        Ok(())
    }

    fn copies(&self) -> PathBuf {
        let areas = self.areas.lock().unwrap_or_else(PoisonError::into_inner);
        areas.last().map_or_else(|| self.shared_root.join(COPIES), |area| area.copies.clone())
    }

    fn name(&self, key: &str) -> String {
        format!("{}+{}", self.lake_id, key.replace('/', "+"))
    }

    pub fn scratch(&self) -> Result<NamedTempFile> {
        let area = self.area()?;
        NamedTempFile::new_in(area.own.path()).with_context(|| format!("cannot write in {}", area.own.path().display()))
    }

    /// An open file outlives its eviction.
    pub fn get(&self, key: &str) -> Option<File> {
        let file = File::open(self.copies().join(self.name(key))).ok()?;
        file.set_modified(SystemTime::now()).ok();
        Some(file)
    }

    /// Keeps a copy of a scratch file if it fits. Failing to only costs a download.
    pub fn keep(&self, key: &str, file: &NamedTempFile) {
        let (Ok(area), Ok(metadata)) = (self.area(), file.as_file().metadata()) else { return };
        // Synced, so that a power loss cannot leave a torn copy under the key's name.
        if metadata.len() <= self.limit_bytes && file.as_file().sync_data().is_ok() {
            area.make_room(metadata.len(), self.limit_bytes);
            fs::hard_link(file.path(), area.copies.join(self.name(key))).ok();
        }
    }

    /// A path that stays good until this process ends, whatever is evicted.
    pub fn pin(&self, key: &str, download: impl FnOnce() -> Result<NamedTempFile>) -> Result<PathBuf> {
        let area = self.area()?;
        let pinned = area.own.path().join(self.name(key));
        if !pinned.exists() && fs::hard_link(area.copies.join(self.name(key)), &pinned).is_err() {
            download()?.persist(&pinned)?;
        }
        self.get(key);
        Ok(pinned)
    }

    pub fn remove(&self, keys: &[String]) {
        let copies = self.copies();
        for key in keys {
            fs::remove_file(copies.join(self.name(key))).ok();
        }
    }

    /// Drops the copies below a folder that the bucket no longer has, so that one machine's purge reaches the others.
    pub fn retain<'a>(&self, dir: &str, in_bucket: impl Iterator<Item = &'a String>) {
        let prefix = self.name(&if dir.is_empty() { String::new() } else { format!("{dir}/") });
        let kept: foldhash::HashSet<String> = in_bucket.map(|key| self.name(key)).collect();
        for (_, path) in entries(&self.copies()).filter(|(name, _)| name.starts_with(&prefix) && !kept.contains(name)) {
            fs::remove_file(path).ok();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    fn cache_of_1000_bytes(root: &TempDir) -> Cache {
        Cache { shared_root: root.path().into(), lake_id: "lake".into(), limit_bytes: 1000, areas: Mutex::default() }
    }

    fn add(cache: &Cache, key: &str, bytes: usize) {
        let mut file = cache.scratch().unwrap();
        file.write_all(&vec![b'x'; bytes]).unwrap();
        cache.keep(key, &file);
    }

    #[test]
    fn it_stays_within_its_limit_and_a_pinned_path_outlives_eviction() {
        let root = tempfile::tempdir().unwrap();
        let cache = cache_of_1000_bytes(&root);
        add(&cache, "t/00", 300);
        let pinned = cache.pin("t/00", || panic!("it is cached")).unwrap();
        for (number, bytes) in [300, 900, 1001, 10, 500, 500, 500].into_iter().enumerate() {
            add(&cache, &format!("t/{number}"), bytes);
            assert!(entries(&cache.copies()).map(|(_, path)| path.metadata().unwrap().len()).sum::<u64>() <= 1000);
        }
        assert!(cache.get("t/00").is_none() && cache.get("t/6").is_some());
        assert_eq!(fs::read(pinned).unwrap().len(), 300);
    }

    #[test]
    fn only_a_dead_process_loses_its_files() {
        let root = tempfile::tempdir().unwrap();
        let alive = cache_of_1000_bytes(&root);
        let (unfinished, dead) = (alive.scratch().unwrap(), root.path().join("process-dead"));
        fs::create_dir(&dead).unwrap();
        cache_of_1000_bytes(&root).scratch().unwrap();
        assert!(unfinished.path().exists() && !dead.exists());
    }
}
