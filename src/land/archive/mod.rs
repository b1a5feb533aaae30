//! Archives as folders: each is read once, from start to end, and its members are then landed like any other files.

mod names;
mod spool;
mod unpack;

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use itertools::Itertools;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use self::spool::{Spool, Spooled};
use self::unpack::{Contents, Item, Stop, Unpacker};
use super::discover::Candidate;
use crate::redact::Redactor;

/// Archives are unpacked together up to this size, which bounds the temporary room that many small ones need.
const BATCH_BYTES: u64 = 256 << 20;

/// A source file that is in an archive.
#[derive(Clone, Debug)]
pub struct Member {
    pub bytes: Spooled,
    /// How many parts of its landed path name the archive, or the innermost of several.
    pub archive_parts: usize,
}

/// What an archive held, by landed path. It stands for the archive until that changes.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Listing {
    pub files: Vec<String>,
    pub links: Vec<String>,
    /// Why some or all of its files are missing.
    pub problem: Option<String>,
}

pub struct Archive {
    pub landed_path: String,
    pub source: Candidate,
}

#[derive(Default)]
pub struct Unpacked {
    pub listing: Listing,
    /// By landed path.
    pub files: BTreeMap<String, Candidate>,
}

pub fn batches(archives: Vec<Archive>) -> Vec<Vec<Archive>> {
    let (mut batches, mut bytes): (Vec<Vec<Archive>>, u64) = (Vec::new(), 0);
    for archive in archives {
        bytes += archive.source.bytes;
        match batches.last_mut() {
            Some(batch) if bytes <= BATCH_BYTES => batch.push(archive),
            _ => {
                bytes = archive.source.bytes;
                batches.push(vec![archive]);
            }
        }
    }
    batches
}

/// In the order of the archives. An inner error is the disk's or the network's; an archive's own faults are in its listing.
pub fn unpack_all(archives: &[Archive], redactor: &Redactor) -> Result<Vec<Result<Unpacked, String>>> {
    let temporary = std::env::temp_dir();
    let spool = Spool::new().with_context(|| format!("cannot unpack archives in {}", temporary.display()))?;
    let unpack = |archive: &Archive| match Unpacker::new(&spool, archive).unpack() {
        Ok(contents) => Ok(as_sources(archive, contents, redactor)),
        Err(Stop::Refused(cause)) => {
            let listing = Listing { problem: Some(format!("none of it is landed: {cause}")), ..Listing::default() };
            Ok(Unpacked { listing, ..Unpacked::default() })
        }
        Err(Stop::Failed(error)) => {
            Err(format!("{}: cannot unpack it in {}: {error}", archive.source.path.display(), temporary.display()))
        }
    };
    Ok(archives.par_iter().map(unpack).collect())
}

fn as_sources(archive: &Archive, mut contents: Contents, redactor: &Redactor) -> Unpacked {
    let mut unpacked = Unpacked::default();
    let own_parts = archive.landed_path.split('/').count();
    for (path, clean_path) in names::landed_paths(contents.items.keys(), redactor) {
        let landed = format!("{}/{clean_path}", archive.landed_path);
        match contents.items.remove(&path) {
            _ if names::is_too_long(&clean_path) => contents.note("left out for the length of its name", &clean_path),
            Some(Item::File { bytes, size, modified, nested_parts }) => {
                let member = Some(Member { bytes, archive_parts: own_parts + nested_parts });
                let Candidate { path, signature, .. } = &archive.source;
                let source =
                    Candidate { path: path.join(clean_path), bytes: size, modified, signature: *signature, member };
                unpacked.files.insert(landed, source);
            }
            _ => unpacked.listing.links.push(landed),
        }
    }
    unpacked.listing.files = unpacked.files.keys().cloned().collect();
    if !contents.faults.is_empty() {
        let fault = |(cause, paths): (&String, &Vec<String>)| match paths.as_slice() {
            [itself] if itself.is_empty() => cause.clone(),
            _ => format!("{}: {cause}", crate::text::some_files(paths)),
        };
        let faults = contents.faults.iter().map(fault).join("; ");
        unpacked.listing.problem = Some(crate::text::abridged(&redactor.text(&faults), crate::text::MAX_SHOWN_CHARS));
    }
    unpacked
}
