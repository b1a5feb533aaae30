//! Objects of any size, up and down, a few parts at a time.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;

use anyhow::{Result, ensure};
use bytes::{Buf, Bytes};
use futures::{StreamExt, TryStreamExt, stream};
use object_store::ObjectMeta;
use object_store::aws::AmazonS3;
use object_store::multipart::{MultipartStore, PartId};
use tokio::task::JoinHandle;

use super::client::if_exists;
use super::lease::Fence;
use super::object::{ETag, Object};
use crate::lake::outage::{DownloadFailure, RequestFailure};
use crate::lake::runtime::block_on;

const UPLOAD_PART_BYTES: u64 = 8 << 20;
const MOST_PARTS: u64 = 10_000;
/// Many readers want only a file's head.
const FIRST_RANGE_BYTES: u64 = 2 << 20;
const RANGE_BYTES: u64 = 4 << 20;
const PARTS_IN_FLIGHT: usize = 3;

pub fn upload(file: &File, object: &Object, fence: &Fence) -> Result<()> {
    let size = file.metadata()?.len();
    if size <= UPLOAD_PART_BYTES {
        let bytes = read_at(file, 0, size)?;
        return fence.change(|| object.put(&bytes));
    }
    let id = &fence.change(|| object.request("write", |s3, path| async move { s3.create_multipart(&path).await }))?;
    let uploaded = finish_upload(file, size, object, id, fence);
    if uploaded.is_err() {
        block_on(object.request("write", |s3, path| async move { s3.abort_multipart(&path, id).await })).ok();
    }
    uploaded
}

fn finish_upload(file: &File, size: u64, object: &Object, id: &String, fence: &Fence) -> Result<()> {
    let parts = &block_on(upload_parts(file, size, object, id))??;
    // An upload that is gone may have been completed by a request whose reply was lost. Only the object can tell.
    let complete = |s3: AmazonS3, path| async move { if_exists(s3.complete_multipart(&path, id, parts.clone()).await) };
    fence.change(|| object.request("write", complete))?;
    let is_there = block_on(object.head())??.is_some_and(|found| found.size == size);
    ensure!(is_there, RequestFailure::Other(format!("cannot write {object}: the store dropped the upload")));
    Ok(())
}

async fn upload_parts(file: &File, size: u64, object: &Object, id: &String) -> Result<Vec<PartId>> {
    let part_bytes = UPLOAD_PART_BYTES.max(size.div_ceil(MOST_PARTS));
    let upload_part = |index: u64| async move {
        let bytes = &read_at(file, index * part_bytes, part_bytes.min(size - index * part_bytes))?;
        let put =
            |s3: AmazonS3, path| async move { s3.put_part(&path, id, index as usize, bytes.clone().into()).await };
        object.request("write", put).await
    };
    stream::iter(0..size.div_ceil(part_bytes)).map(upload_part).buffered(PARTS_IN_FLIGHT).try_collect().await
}

fn read_at(file: &File, offset: u64, length: u64) -> io::Result<Bytes> {
    let mut bytes = vec![0; length as usize];
    file.read_exact_at(&mut bytes, offset)?;
    Ok(bytes.into())
}

/// Reads one version of an object by ranges, so that no request stays open while a slow reader works.
pub struct Download {
    object: Object,
    size: u64,
    tag: Option<ETag>,
    unread: Bytes,
    received: u64,
    /// The offset up to which bytes are here or on their way.
    requested: u64,
    ahead: VecDeque<JoinHandle<Result<(Bytes, ObjectMeta)>>>,
}

impl Download {
    pub fn start(object: Object) -> Result<Self> {
        let (unread, meta) = match block_on(object.get_range(0..FIRST_RANGE_BYTES, None))? {
            // An empty object has no range.
            Err(error) if error.root_cause().to_string().contains("InvalidRange") => match block_on(object.head())?? {
                Some(meta) if meta.size == 0 => (Bytes::new(), meta),
                _ => return Err(error),
            },
            first => first?,
        };
        let received = unread.len() as u64;
        Ok(Self {
            object,
            size: meta.size,
            tag: meta.e_tag,
            unread,
            received,
            requested: received,
            ahead: VecDeque::new(),
        })
    }

    /// A reader that goes on after a failure must get the failed range, not the one after it.
    fn cancel_ahead(&mut self) {
        for task in self.ahead.drain(..) {
            task.abort();
        }
        self.requested = self.received;
    }

    /// Empty at the end.
    async fn next_range(&mut self) -> Result<Bytes> {
        while self.ahead.len() < PARTS_IN_FLIGHT && self.requested < self.size {
            let range = self.requested..self.size.min(self.requested + RANGE_BYTES);
            self.requested = range.end;
            let (object, tag) = (self.object.clone(), self.tag.clone());
            self.ahead.push_back(tokio::spawn(async move { object.get_range(range, tag).await }));
        }
        let Some(next) = self.ahead.pop_front() else { return Ok(Bytes::new()) };
        let (bytes, meta) = next.await??;
        ensure!(meta.e_tag == self.tag, "{} changed while it was being read", self.object);
        Ok(bytes)
    }
}

impl Read for Download {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.unread.is_empty() {
            match block_on(self.next_range()).flatten() {
                Ok(bytes) => self.unread = bytes,
                Err(error) => {
                    self.cancel_ahead();
                    return Err(io::Error::other(DownloadFailure(error)));
                }
            }
            self.received += self.unread.len() as u64;
        }
        let length = buffer.len().min(self.unread.len());
        self.unread.copy_to_slice(&mut buffer[..length]);
        Ok(length)
    }
}
