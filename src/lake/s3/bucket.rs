//! The [`Store`] of a folder in a bucket.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use itertools::Itertools;
use object_store::ObjectMeta;
use tempfile::NamedTempFile;

use super::cache::Cache;
use super::environment::endpoint;
use super::lease::{Fence, Lease};
use super::object::{ETag, Object};
use super::transfer::{Download, upload};
use crate::digest::Hashing;
use crate::lake::layout::MANIFEST;
use crate::lake::outage::RequestFailure;
use crate::lake::runtime::block_on;
use crate::lake::store::{Access, Created, Lock, Store};
use crate::project::{LAKEHOUSE, LANDING};

const LEASE: &str = "_lease.json";
const REQUESTS_IN_FLIGHT: usize = 16;
/// The most that S3 copies in one request.
const LARGEST_COPY_BYTES: u64 = 5 << 30;
/// What a page of a listing holds, and a request to delete takes.
const PAGE_KEYS: usize = 1000;
/// Listing this many objects takes about as long as asking for one's size.
const LISTED_PER_HEAD: usize = 50;

/// The landing's store and the tables'. Sends nothing yet.
pub fn open(root: &Object, cache_dir: PathBuf) -> Result<(Arc<dyn Store>, Arc<dyn Store>)> {
    let cache = Arc::new(Cache::new(cache_dir, crate::digest::short(&(endpoint(), root.to_string())))?);
    let fence = Arc::new(Fence::default());
    let store = |folder: &str| {
        Arc::new(S3Store {
            root: root.join(folder),
            lease: root.join(LEASE),
            fence: fence.clone(),
            cache: cache.clone(),
            is_cached: folder == LAKEHOUSE,
            versions_read: Mutex::default(),
        })
    };
    Ok((store(LANDING), store(LAKEHOUSE)))
}

/// Objects by their keys.
type Listing = BTreeMap<String, ObjectMeta>;

struct S3Store {
    root: Object,
    lease: Object,
    fence: Arc<Fence>,
    cache: Arc<Cache>,
    /// Only the tables' files are: a landed path gets new bytes.
    is_cached: bool,
    /// What [`Store::read`] found, so that [`Store::replace`] replaces only that.
    versions_read: Mutex<BTreeMap<String, Option<ETag>>>,
}

async fn concurrently<T, F: Future<Output = Result<T>>>(requests: impl Iterator<Item = F>) -> Result<Vec<T>> {
    stream::iter(requests).buffered(REQUESTS_IN_FLIGHT).try_collect().await
}

/// The deepest folder that holds all the keys.
fn common_folder(keys: &[String]) -> &str {
    let Some((first, last)) = keys.iter().minmax().into_option() else { return "" };
    let mut ends = first.rmatch_indices('/').map(|(end, _)| end);
    ends.find(|&end| last.starts_with(&first[..=end])).map_or("", |end| &first[..end])
}

impl S3Store {
    fn versions_read(&self) -> MutexGuard<'_, BTreeMap<String, Option<ETag>>> {
        self.versions_read.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn cached(&self, key: &str) -> Option<File> {
        if self.is_cached { self.cache.get(key) } else { None }
    }

    fn download(&self, key: &str) -> Result<NamedTempFile> {
        let mut file = self.scratch()?;
        io::copy(&mut io::BufReader::with_capacity(1 << 20, self.open(key)?), &mut file)?;
        if self.is_cached {
            self.cache.keep(key, &file);
        }
        Ok(file)
    }

    /// Those of the keys that exist, with one request each.
    fn heads<'a>(&self, keys: impl Iterator<Item = &'a String>) -> Result<Listing> {
        let valid = keys.filter(|key| self.root.join(key).path().is_ok()).collect_vec();
        let heads = valid.iter().map(|key| async move { self.root.join(key).head().await });
        let answers = block_on(concurrently(heads))??;
        Ok(valid.into_iter().zip(answers).filter_map(|(key, meta)| Some((key.clone(), meta?))).collect())
    }

    /// Up to `limit` keys below a folder, and whether those are all.
    fn list_some(&self, dir: &str, limit: usize) -> Result<(Listing, bool)> {
        let listed = block_on(self.root.join(dir).list(limit))??;
        let is_complete = listed.len() < limit;
        let mut found = Listing::new();
        let mut empty = Vec::new();
        for (below, meta) in listed {
            if below.is_empty() {
                continue;
            }
            let key = if dir.is_empty() { below } else { format!("{dir}/{below}") };
            if meta.size == 0 {
                empty.push(key);
            } else {
                found.insert(key, meta);
            }
        }
        // A console's marker for the folder `a/` is listed like an empty file `a`.
        found.extend(self.heads(empty.iter())?);
        if is_complete && self.is_cached {
            self.cache.retain(dir, found.keys());
        }
        Ok((found, is_complete))
    }

    /// At least those of the keys that exist. One listing answers for many, unless they are few among very many.
    fn look_up(&self, keys: &[String]) -> Result<Listing> {
        let folder = common_folder(keys);
        if keys.len() <= 2 || self.check_key(folder).is_err() {
            return self.heads(keys.iter());
        }
        let (mut found, is_complete) = self.list_some(folder, PAGE_KEYS.max(keys.len() * LISTED_PER_HEAD))?;
        if !is_complete {
            let rest = self.heads(keys.iter().filter(|key| !found.contains_key(*key)))?;
            found.extend(rest);
        }
        Ok(found)
    }

    fn copy_all(&self, moves: &[(String, String)], sources: &Listing) -> Result<()> {
        let mut copies = Vec::new();
        for (from, to) in moves {
            self.versions_read().remove(to);
            if sources.get(from).is_some_and(|source| source.size > LARGEST_COPY_BYTES) {
                self.put(self.download(from)?, to)?;
            } else {
                copies.push((self.root.join(from), self.root.join(to)));
            }
        }
        for batch in copies.chunks(PAGE_KEYS) {
            self.fence.change(|| concurrently(batch.iter().map(|(from, to)| to.copy_from(from))))?;
        }
        Ok(())
    }

    fn sha256(&self, key: &str) -> Result<String> {
        let mut hashing = Hashing::new(io::sink());
        io::copy(&mut self.open(key)?, &mut hashing)?;
        Ok(hashing.sha256())
    }

    /// Gives the manifest a new ETag, so that a write that a stalled holder still has on its way is refused.
    fn outdate_manifest(&self) -> Result<()> {
        let manifest = self.root.join(MANIFEST);
        let outdate = || async {
            while let Some((json, tag)) = manifest.get().await? {
                if manifest.swap(Some(&tag), &[&json[..], b"\n"].concat().into()).await?.is_some() {
                    break;
                }
            }
            Ok(())
        };
        self.fence.change(outdate)
    }
}

impl Store for S3Store {
    fn locate(&self, key: &str) -> String {
        self.root.join(key).to_string()
    }

    fn check_key(&self, key: &str) -> Result<()> {
        ensure!(!key.contains('\\'), "a name in a bucket cannot have a backslash, which some stores take for a slash");
        self.root.join(key).path().map(drop)
    }

    fn read(&self, key: &str) -> Result<Option<Vec<u8>>> {
        let (bytes, tag) = block_on(self.root.join(key).get())??.unzip();
        self.versions_read().insert(key.into(), tag);
        Ok(bytes.map(Vec::from))
    }

    fn read_range(&self, key: &str, range: Range<u64>) -> Result<Vec<u8>> {
        let mut bytes = vec![0; usize::try_from(range.end - range.start)?];
        match self.cached(key) {
            Some(copy) => copy.read_exact_at(&mut bytes, range.start)?,
            None => {
                let (received, _) = block_on(self.root.join(key).get_range(range, None))??;
                received.as_ref().read_exact(&mut bytes)?;
            }
        }
        Ok(bytes)
    }

    fn open(&self, key: &str) -> Result<Box<dyn Read + Send>> {
        Ok(Box::new(Download::start(self.root.join(key))?))
    }

    fn local_path(&self, key: &str) -> Result<PathBuf> {
        self.cache.pin(key, || self.download(key))
    }

    fn local_file(&self, key: &str) -> Result<File> {
        match self.cached(key) {
            Some(copy) => Ok(copy),
            None => Ok(self.download(key)?.reopen()?),
        }
    }

    fn distrust_copies(&self) -> Result<()> {
        self.cache.go_private()
    }

    fn sizes(&self, keys: &[String]) -> Result<Vec<Option<u64>>> {
        let found = self.look_up(keys)?;
        Ok(keys.iter().map(|key| found.get(key).map(|meta| meta.size)).collect())
    }

    fn list(&self, dir: &str) -> Result<BTreeMap<String, u64>> {
        let (found, _) = self.list_some(dir, usize::MAX)?;
        Ok(found.into_iter().map(|(key, meta)| (key, meta.size)).collect())
    }

    fn scratch(&self) -> Result<NamedTempFile> {
        self.cache.scratch()
    }

    fn put(&self, file: NamedTempFile, key: &str) -> Result<()> {
        self.versions_read().remove(key);
        upload(file.as_file(), &self.root.join(key), &self.fence)?;
        if self.is_cached {
            self.cache.keep(key, &file);
        }
        Ok(())
    }

    fn sync(&self, _keys: &[String]) -> Result<()> {
        Ok(())
    }

    fn replace(&self, key: &str, bytes: &[u8]) -> Result<()> {
        let (object, bytes) = (self.root.join(key), Bytes::copy_from_slice(bytes));
        let Some(expected) = self.versions_read().get(key).cloned() else {
            return self.fence.change(|| object.put(&bytes));
        };
        let written = self.fence.change(|| object.swap(expected.as_ref(), &bytes))?;
        let tag =
            written.with_context(|| format!("something else changed {object} during this command; run it again"))?;
        self.versions_read().insert(key.into(), Some(tag));
        Ok(())
    }

    fn create(&self, key: &str, bytes: &[u8]) -> Result<Created> {
        let (object, bytes) = (self.root.join(key), Bytes::copy_from_slice(bytes));
        self.versions_read().remove(key);
        match self.fence.change(|| object.swap(None, &bytes))? {
            Some(_) => Ok(Created::Yes),
            None => Ok(Created::AlreadyTaken),
        }
    }

    /// Copies, looks at each copy, and only then deletes: a store may answer that it copied when it did not. After a
    /// kill or a failure in between, the same moves are simply made again.
    fn rename(&self, moves: &[(String, String)]) -> Result<()> {
        let (from_keys, to_keys): (Vec<String>, Vec<String>) = moves.iter().cloned().unzip();
        let sources = self.look_up(&from_keys)?;
        let before = self.look_up(&to_keys)?;
        self.copy_all(moves, &sources)?;
        let after = self.look_up(&to_keys)?;
        for (from, to) in moves {
            let has_arrived = match (sources.get(from), after.get(to)) {
                (Some(source), Some(copy)) if copy.size == source.size => {
                    // An earlier version may have that size too. And a true copy of an encrypted or multipart object
                    // has another ETag than its source, so only the bytes can tell it from that version.
                    let is_rewritten = before.get(to).is_none_or(|old| old.e_tag != copy.e_tag);
                    is_rewritten || self.sha256(from)? == self.sha256(to)?
                }
                _ => false,
            };
            if !has_arrived {
                let cause = "the store said that it had copied the file there, and had not; run the command again";
                return Err(RequestFailure::Other(format!("cannot write {}: {cause}", self.locate(to))).into());
            }
        }
        self.delete(&from_keys)
    }

    fn delete(&self, keys: &[String]) -> Result<()> {
        for batch in keys.chunks(PAGE_KEYS) {
            self.fence.change(|| self.root.delete(batch))?;
        }
        for key in keys {
            self.versions_read().remove(key);
        }
        if self.is_cached {
            self.cache.remove(keys);
        }
        Ok(())
    }

    fn delete_dir(&self, dir: &str) -> Result<()> {
        self.delete(&self.list(dir)?.into_keys().collect_vec())
    }

    fn lock(&self, access: Access, waiting: &dyn Fn()) -> Result<Lock> {
        let lease = Lease::acquire(&self.lease, access, &self.fence, waiting)?;
        if lease.as_ref().is_some_and(|lease| lease.was_abandoned) {
            self.outdate_manifest()?;
        }
        Ok(Box::new(lease))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_common_folder_holds_every_key() {
        let folder =
            |keys: &[&str]| super::common_folder(&keys.iter().map(|&key| key.into()).collect::<Vec<_>>()).to_owned();
        assert_eq!(folder(&["a/é/x", "a/é/y/z", "a/é/w"]), "a/é");
        assert_eq!(folder(&["a/b/x", "a/bc/x"]), "a");
        assert_eq!(folder(&["a/b/x", "a/b"]), "a");
        assert_eq!(folder(&["a/x", "b/x"]), "");
    }
}
