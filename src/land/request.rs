//! What a command asks to have landed, and how that went.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::PathBuf;

use serde::Serialize;

use super::discover::Source;
use super::tags::TagNotes;
use crate::formats::Tags;
use crate::lake::FileId;

#[derive(Default)]
pub struct Request {
    pub sources: Vec<Source>,
    /// If given, the sources' other files are left alone.
    pub only: Option<BTreeSet<PathBuf>>,
    pub tags: Tags,
    pub keep_versions: bool,
    /// Displace the versions that other project folders landed, too.
    pub replace: bool,
    /// Read every source file, however unchanged it looks.
    pub reread: bool,
    /// Look only at the files that were skipped last time, or that a mapping has claimed or let go since.
    pub only_remapped: bool,
    /// Landed paths whose bytes are not the listed ones.
    pub damaged: BTreeSet<String>,
}

impl Request {
    pub fn has_work(&self) -> bool {
        !self.sources.is_empty() || self.keep_versions
    }
}

#[derive(Default, Serialize)]
pub struct Landed {
    pub new: u64,
    pub grown: u64,
    /// Their sources are unchanged, and the rules of redaction are not.
    pub redacted_anew: u64,
    pub unchanged: u64,
    pub redactions: u64,
    /// Landed paths whose earlier version is now under `_replaced/`.
    pub replaced: Vec<String>,
    /// Landed paths at which another project folder's version goes on counting.
    pub joined: Vec<String>,
    /// Landed paths whose bytes were missing or changed, and are back.
    pub restored: Vec<String>,
    /// Of no known format.
    pub skipped: Vec<String>,
    /// How to get those of them read that look like results.
    pub hints: Vec<String>,
    /// By an archive's landed path, why some or all of its files are missing.
    pub archive_problems: BTreeMap<String, String>,
    pub forgotten: Vec<String>,
    /// New paths that are forgotten at once, each with the forgotten path whose bytes it has.
    pub forgotten_as: BTreeMap<String, String>,
    pub tags: TagNotes,
    /// Their new rows have the tags of their old ones, and not those that were given.
    pub grown_with_old_tags: Vec<String>,
    /// What holds nothing to land, such as a socket, with the cause.
    pub passed_over: Vec<String>,
    /// What could not be landed, with the cause.
    pub failed: Vec<String>,
    /// Hashed and scanned just now, so bronze need not do it again.
    #[serde(skip)]
    pub fresh: HashSet<FileId>,
}
