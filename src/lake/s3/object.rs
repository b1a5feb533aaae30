//! A place in a bucket, and the single requests that can be made of it.

use std::fmt;
use std::ops::Range;

use anyhow::{Context, Result, bail, ensure};
use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use object_store::aws::AmazonS3;
use object_store::path::Path;
use object_store::{Error, GetOptions, ObjectMeta, ObjectStore, ObjectStoreExt, PutMode, UpdateVersion};

use super::client::{self, if_exists};

pub const SCHEME: &str = "s3://";
const LONGEST_KEY_BYTES: usize = 1024;
/// Of a conditional write that is refused though nobody else wrote, as when two collide and both lose.
const SWAP_TRIES: u32 = 5;

/// An object, or the folder of those below it.
#[derive(Clone, Debug, PartialEq)]
pub struct Object {
    bucket: String,
    key: String,
}

pub type ETag = String;

fn etag_of(tag: Option<String>) -> Result<ETag> {
    tag.context("the store sends no ETag, which benchlake needs")
}

impl fmt::Display for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{SCHEME}{}{}{}", self.bucket, if self.key.is_empty() { "" } else { "/" }, self.key)
    }
}

impl Object {
    /// `None` for what is no `s3://` URL. As in the AWS command line, the key is literal: `%20` is three characters.
    pub fn parse(url: &str) -> Result<Option<Self>> {
        let Some(rest) = url.strip_prefix(SCHEME) else { return Ok(None) };
        let (bucket, key) = rest.split_once('/').unwrap_or((rest, ""));
        let is_name = bucket.starts_with(char::is_alphanumeric)
            && bucket.chars().all(|letter| letter.is_ascii_alphanumeric() || "-._".contains(letter));
        ensure!(is_name, "expected s3://BUCKET/PREFIX, with only letters, digits, dots and dashes in BUCKET");
        let object = Self { bucket: bucket.into(), key: key.trim_matches('/').into() };
        object.path().with_context(|| format!("`{url}` is no place in a bucket"))?;
        Ok(Some(object))
    }

    pub fn join(&self, relative: &str) -> Self {
        let key = format!("{}/{relative}", self.key).trim_matches('/').to_owned();
        Self { bucket: self.bucket.clone(), key }
    }

    /// The bucket, and then each part of the key.
    pub fn parts(&self) -> impl DoubleEndedIterator<Item = &str> {
        std::iter::once(self.bucket.as_str()).chain(self.key.split_terminator('/'))
    }

    pub fn is_in(&self, folder: &Self) -> bool {
        let mut parts = self.parts();
        folder.parts().all(|part| parts.next() == Some(part))
    }

    pub(super) fn path(&self) -> Result<Path> {
        ensure!(self.key.len() <= LONGEST_KEY_BYTES, "a key in a bucket has at most {LONGEST_KEY_BYTES} bytes");
        Path::parse(&self.key)
            .ok()
            .context("a key in a bucket cannot have a control character, `//`, `.` or `..` in it")
    }

    /// Every request goes through here. It may reach the server more than once.
    pub(super) async fn request<T, F>(&self, action: &str, send: impl FnOnce(AmazonS3, Path) -> F) -> Result<T>
    where
        F: Future<Output = Result<T, Error>>,
    {
        let failure = || format!("cannot {action} {self}");
        let s3 = client::connect(&self.bucket).with_context(failure)?;
        let path = self.path().with_context(failure)?;
        send(s3, path).await.map_err(|error| client::explain(&error, &self.bucket).context(failure()))
    }

    pub(super) async fn get(&self) -> Result<Option<(Bytes, ETag)>> {
        let get = |s3: AmazonS3, path| async move {
            let Some(found) = if_exists(s3.get(&path).await)? else { return Ok(None) };
            let tag = found.meta.e_tag.clone();
            Ok(Some((found.bytes().await?, tag)))
        };
        let Some((bytes, tag)) = self.request("read", get).await? else { return Ok(None) };
        Ok(Some((bytes, etag_of(tag)?)))
    }

    /// The range may run past the end. With an ETag, a changed object is an error.
    pub(super) async fn get_range(&self, range: Range<u64>, tag: Option<ETag>) -> Result<(Bytes, ObjectMeta)> {
        let options = GetOptions { range: Some(range.into()), if_match: tag, ..GetOptions::default() };
        let get = |s3: AmazonS3, path| async move {
            let found = s3.get_opts(&path, options).await?;
            let meta = found.meta.clone();
            Ok((found.bytes().await?, meta))
        };
        self.request("read", get).await
    }

    pub(super) async fn head(&self) -> Result<Option<ObjectMeta>> {
        self.request("read", |s3, path| async move { if_exists(s3.head(&path).await) }).await
    }

    /// What is below this folder, by relative key, and at most `limit` of it.
    pub(super) async fn list(&self, limit: usize) -> Result<Vec<(String, ObjectMeta)>> {
        let list = |s3: AmazonS3, path| s3.list(Some(&path)).take(limit).try_collect::<Vec<_>>();
        let relative = |meta: ObjectMeta| {
            let below = meta.location.as_ref().get(self.key.len()..).unwrap_or_default();
            (below.trim_start_matches('/').to_owned(), meta)
        };
        Ok(self.request("list", list).await?.into_iter().map(relative).collect())
    }

    pub(super) async fn put(&self, bytes: &Bytes) -> Result<()> {
        self.request("write", |s3, path| async move { s3.put(&path, bytes.clone().into()).await.map(drop) }).await
    }

    /// Writes only over the version `expected`, or with `None` only where nothing is. `None` if the store refuses.
    pub(super) async fn put_if(&self, expected: Option<&ETag>, bytes: &Bytes) -> Result<Option<ETag>> {
        let mode = match expected {
            Some(tag) => PutMode::Update(UpdateVersion { e_tag: Some(tag.clone()), version: None }),
            None => PutMode::Create,
        };
        let put = |s3: AmazonS3, path| async move {
            match s3.put_opts(&path, bytes.clone().into(), mode.into()).await {
                Err(Error::AlreadyExists { .. } | Error::Precondition { .. }) => Ok(None),
                other => other.map(Some),
            }
        };
        let Some(written) = self.request("write", put).await? else { return Ok(None) };
        Ok(Some(etag_of(written.e_tag)?))
    }

    /// [`Self::put_if`], but `None` only if someone else did write. A request that is repeated because its reply was
    /// lost collides with itself, so a refusal proves nothing until the object has been read.
    pub(super) async fn swap(&self, expected: Option<&ETag>, bytes: &Bytes) -> Result<Option<ETag>> {
        for _ in 0..SWAP_TRIES {
            if let Some(tag) = self.put_if(expected, bytes).await? {
                return Ok(Some(tag));
            }
            match self.get().await? {
                Some((found, tag)) if found == bytes => return Ok(Some(tag)),
                Some((_, tag)) if Some(&tag) != expected => return Ok(None),
                None if expected.is_some() => return Ok(None),
                _ => {}
            }
        }
        bail!("cannot write {self}: the store refuses conditional writes whose condition holds")
    }

    /// Within one bucket.
    pub(super) async fn copy_from(&self, source: &Self) -> Result<()> {
        let source = &source.path()?;
        self.request("write", |s3, path| async move { s3.copy(source, &path).await }).await
    }

    /// Deletes keys below this folder.
    pub(super) async fn delete(&self, keys: &[String]) -> Result<()> {
        let paths = keys.iter().map(|key| self.join(key).path()).collect::<Result<Vec<_>>>()?;
        let delete = |s3: AmazonS3, _| {
            let deleted = s3.delete_stream(stream::iter(paths).map(Ok).boxed());
            deleted.try_for_each(|_| async { Ok(()) })
        };
        self.request("delete in", delete).await
    }
}

#[cfg(test)]
mod tests {
    use super::Object;

    fn object(url: &str) -> Object {
        Object::parse(url).unwrap().unwrap()
    }

    #[test]
    fn a_url_is_a_bucket_and_a_literal_key() {
        assert_eq!(object("s3://team/a b/50%20#é/").join("x?y").path().unwrap().as_ref(), "a b/50%20#é/x?y");
        assert_eq!(object("s3://team/").join("landing").join("").to_string(), "s3://team/landing");
        assert_eq!(Object::parse("results/s3://x").unwrap(), None);
        for bad in ["s3://", "s3:///x", "s3://key:secret@team/x", "s3://../x", "s3://team/a/../b", "s3://team/a//b"] {
            assert!(Object::parse(bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn a_folder_holds_whole_names_only() {
        assert!(object("s3://team/lake/x").is_in(&object("s3://team/lake")));
        assert!(!object("s3://team/lakes/x").is_in(&object("s3://team/lake")));
        assert!(!object("s3://other/lake/x").is_in(&object("s3://team/lake")));
    }
}
