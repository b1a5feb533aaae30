//! A bucket as a source of files to land.

use std::io::{self, Read};
use std::time::SystemTime;

use anyhow::{Result, ensure};
use object_store::ObjectMeta;

use super::object::Object;
use super::transfer::Download;
use crate::lake::outage::DownloadFailure;
use crate::lake::runtime::block_on;

pub struct SourceObject {
    pub object: Object,
    /// Below the source, or the last part of its key if it is the source.
    pub name: String,
    pub bytes: u64,
    pub modified: SystemTime,
    /// Changes when the bytes do.
    pub signature: Option<u64>,
}

impl Object {
    fn as_file(&self) -> Result<Option<ObjectMeta>> {
        let is_bucket = self.parts().count() == 1;
        let is_folder = is_bucket || !block_on(self.list(1))??.is_empty();
        Ok(if is_folder { None } else { block_on(self.head())?? })
    }

    pub fn is_file(&self) -> Result<bool> {
        Ok(self.as_file()?.is_some())
    }

    /// The objects below this folder, or else this one. Empty ones are left out: consoles make them for folders.
    pub fn files(&self) -> Result<Vec<SourceObject>> {
        let describe = |object, name, meta: ObjectMeta| SourceObject {
            object,
            name,
            bytes: meta.size,
            modified: meta.last_modified.into(),
            signature: meta.e_tag.map(|tag| xxhash_rust::xxh3::xxh3_64(tag.as_bytes())),
        };
        let below = block_on(self.list(usize::MAX))??.into_iter();
        let mut found: Vec<_> = below.map(|(name, meta)| describe(self.join(&name), name, meta)).collect();
        if found.is_empty() {
            let name = self.parts().next_back().unwrap_or_default();
            found.extend(self.as_file()?.map(|meta| describe(self.clone(), name.into(), meta)));
        }
        ensure!(!found.is_empty(), "cannot read {self}: there is no such object, and none below it");
        found.retain(|file| file.bytes > 0);
        Ok(found)
    }

    pub fn open(self) -> io::Result<impl Read + Send> {
        Download::start(self).map_err(|error| io::Error::other(DownloadFailure(error)))
    }
}
