//! A store in a bucket. `docs/s3.md` says what it relies on.

mod cache;
mod client;
mod lease;
mod object;
mod source;
mod transfer;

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
use tempfile::NamedTempFile;

use super::delta::block_on;
use super::store::{Access, Created, Lock, Store};
use super::{Lake, MANIFEST};
use crate::project::{LAKEHOUSE, LANDING};
use cache::Cache;
use lease::{Fence, Lease};
use object::ETag;
pub use object::Object;
pub use source::is_download_failure;
use transfer::{Download, upload};

const LEASE: &str = "_lease.json";
const REQUESTS_IN_FLIGHT: usize = 16;
/// The most that S3 copies in one request.
const LARGEST_COPY_BYTES: u64 = 5 << 30;
/// What a page of a listing holds, and a request to delete takes.
const PAGE_KEYS: usize = 1000;
/// Listing this many objects takes about as long as asking for one's size.
const LISTED_PER_HEAD: usize = 50;

/// Sends nothing yet.
pub(super) fn open(root: &Object, cache_dir: PathBuf) -> Result<Lake> {
    let cache = Arc::new(Cache::new(cache_dir, crate::digest::short(&(client::endpoint(), root.to_string())))?);
    let fence = Arc::new(Fence::default());
    let store = |folder: &str| {
        let (cache, fence, is_cached) = (cache.clone(), fence.clone(), folder == LAKEHOUSE);
        let (root, lease) = (root.join(folder), root.join(LEASE));
        Arc::new(S3Store { root, lease, fence, cache, is_cached, versions_read: Mutex::default() })
    };
    Ok(Lake { landing: store(LANDING), tables: store(LAKEHOUSE) })
}

/// The statement with which DuckDB finds a lake's credentials and endpoint. It holds no credential.
pub(super) fn duckdb_secret(root: &Object) -> String {
    let quoted = |text: &str| format!("'{}'", text.replace('\'', "''"));
    let mut options = format!("TYPE s3, PROVIDER credential_chain, SCOPE {}", quoted(&root.to_string()));
    if let Some(url) = client::endpoint().and_then(|endpoint| url::Url::parse(&endpoint).ok()) {
        let place = quoted(url[url::Position::BeforeHost..url::Position::AfterPath].trim_end_matches('/'));
        options += &format!(", ENDPOINT {place}, URL_STYLE 'path', USE_SSL {}", url.scheme() == "https");
    }
    format!("CREATE OR REPLACE SECRET benchlake ({options});\n")
}

fn number_from_env(variable: &str, default: u64) -> Result<u64> {
    let Ok(text) = std::env::var(variable) else { return Ok(default) };
    let number = text.parse::<std::num::NonZeroU32>().ok();
    Ok(number.with_context(|| format!("{variable} is `{text}`, and must be a whole number from 1 up"))?.get().into())
}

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
        self.is_cached.then(|| self.cache.get(key)).flatten()
    }

    fn download(&self, key: &str) -> Result<NamedTempFile> {
        let mut file = self.scratch()?;
        io::copy(&mut io::BufReader::with_capacity(1 << 20, self.open(key)?), &mut file)?;
        if self.is_cached {
            self.cache.keep(key, &file);
        }
        Ok(file)
    }

    fn heads(&self, keys: &[&String]) -> Result<BTreeMap<String, u64>> {
        let head = |key: String| async move { Ok(self.root.join(&key).head().await?.map(|meta| (key, meta.size))) };
        let valid = keys.iter().filter(|key| self.root.join(key).path().is_ok());
        Ok(block_on(concurrently(valid.map(|&key| head(key.clone()))))??.into_iter().flatten().collect())
    }

    /// Up to `limit` keys below a folder with their sizes, and whether those are all.
    fn list_some(&self, dir: &str, limit: usize) -> Result<(BTreeMap<String, u64>, bool)> {
        let listed = block_on(self.root.join(dir).list(limit))??;
        let is_complete = listed.len() < limit;
        let key = |below: String| if dir.is_empty() { below } else { format!("{dir}/{below}") };
        let below = listed.into_iter().filter(|(below, _)| !below.is_empty());
        let (mut found, empty): (BTreeMap<_, _>, _) =
            below.map(|(below, meta)| (key(below), meta.size)).partition(|(_, size)| *size > 0);
        // A console's marker for the folder `a/` is listed like an empty file `a`.
        found.extend(self.heads(&empty.keys().collect_vec())?);
        if is_complete && self.is_cached {
            self.cache.retain(dir, found.keys());
        }
        Ok((found, is_complete))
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
            None => (&block_on(self.root.join(key).get_range(range, None))??.0[..]).read_exact(&mut bytes)?,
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
        self.cached(key).map_or_else(|| Ok(self.download(key)?.reopen()?), Ok)
    }

    fn distrust_copies(&self) -> Result<()> {
        self.cache.go_private()
    }

    /// One listing answers for many keys, unless they are few among very many.
    fn sizes(&self, keys: &[String]) -> Result<Vec<Option<u64>>> {
        let folder = common_folder(keys);
        let (mut found, is_complete) = match keys.len() > 2 && self.check_key(folder).is_ok() {
            true => self.list_some(folder, PAGE_KEYS.max(keys.len() * LISTED_PER_HEAD))?,
            false => (BTreeMap::new(), false),
        };
        if !is_complete {
            found.extend(self.heads(&keys.iter().filter(|key| !found.contains_key(*key)).collect_vec())?);
        }
        Ok(keys.iter().map(|key| found.get(key).copied()).collect())
    }

    fn list(&self, dir: &str) -> Result<BTreeMap<String, u64>> {
        Ok(self.list_some(dir, usize::MAX)?.0)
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
        Ok(self.fence.change(|| object.swap(None, &bytes))?.map_or(Created::AlreadyTaken, |_| Created::Yes))
    }

    /// Copies, and then deletes: after a kill in between, the same moves are simply made again.
    fn rename(&self, moves: &[(String, String)]) -> Result<()> {
        let sources = moves.iter().map(|(from, _)| from.clone()).collect_vec();
        let mut copies = Vec::new();
        for ((from, to), size) in moves.iter().zip(self.sizes(&sources)?) {
            self.versions_read().remove(to);
            match size.is_some_and(|size| size > LARGEST_COPY_BYTES) {
                true => self.put(self.download(from)?, to)?,
                false => copies.push((self.root.join(from), self.root.join(to))),
            }
        }
        for batch in copies.chunks(PAGE_KEYS) {
            self.fence.change(|| concurrently(batch.iter().map(|(from, to)| to.copy_from(from))))?;
        }
        self.delete(&sources)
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
