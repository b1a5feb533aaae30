//! What the manifest says of one version of a landed file, and where the landing keeps its bytes.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use crate::formats::Tags;
use crate::lake::{FileId, MANIFEST, STAGING};
use crate::project::GITATTRIBUTES;
use crate::redact::Redactor;
use crate::table::Text;

pub const REPLACED_DIR: &str = "_replaced";
/// Present while a purge is unfinished.
pub const PURGING: &str = "_purging.json";
/// The names at the top of the landing that are no source's.
pub const RESERVED: [&str; 6] = [MANIFEST, REPLACED_DIR, PURGING, STAGING, GITATTRIBUTES.0, ".git"];

/// The `dataset` of a file that was landed, and is no longer of a known format. Its bytes stay, and it does not count.
pub const SKIPPED: &str = "skipped";

/// One version of a landed file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    #[serde(default)]
    pub dataset: Text,
    #[serde(default)]
    pub source_root: Text,
    #[serde(default)]
    pub source_relpath: Text,
    pub landed_relpath: Text,
    pub bytes_source: Option<u64>,
    pub bytes_landed: u64,
    /// Unknown once something was redacted: it would let someone confirm a guess.
    pub sha256_source: Option<Text>,
    pub sha256_landed: Text,
    pub lines: Option<u64>,
    pub source_mtime_utc: Option<Text>,
    #[serde(default)]
    pub redactions: BTreeMap<String, u64>,
    #[serde(default)]
    pub tags: Tags,
    /// Why the copy has less than the source: a cut archive, or one past a limit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
    /// For a member of an archive, how many parts of its path name that archive.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub archive_parts: Option<usize>,
    /// Its path matched a `[formats.NAME]` mapping when it was recognised.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_claimed: bool,
    /// An earlier version that counts all the same: the later one came from another project folder.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub still_counts: bool,
    /// An earlier version that has grown into the one with this sha256, and counts while that does: its runs keep
    /// their tags, which differ from those of the runs that were appended.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub start_of: Option<Text>,
    /// An earlier version that no source gave, such as a hand edit. It is kept, and never counts.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_stray: bool,
}

impl Entry {
    pub fn id(&self) -> FileId {
        FileId { path: self.landed_relpath.clone(), sha256: self.sha256_landed.clone() }
    }

    /// The name of its source.
    pub fn source(&self) -> &str {
        self.landed_relpath.split('/').next().unwrap_or_default()
    }

    pub fn file_name(&self) -> &str {
        self.landed_relpath.rsplit('/').next().unwrap_or_default()
    }

    /// The landed path of the archive that it came from, and its path inside that.
    pub fn split_at_archive(&self) -> Option<(&str, &str)> {
        let (end, _) = self.landed_relpath.match_indices('/').nth(self.archive_parts?.checked_sub(1)?)?;
        Some((&self.landed_relpath[..end], &self.landed_relpath[end + 1..]))
    }

    pub fn replaced_key(&self) -> String {
        Self::replaced_key_of(&self.sha256_landed)
    }

    pub fn replaced_key_of(sha256: &str) -> String {
        format!("{REPLACED_DIR}/{sha256}")
    }

    pub(super) fn key(&self, is_current: bool) -> String {
        if is_current { self.landed_relpath.to_string() } else { self.replaced_key() }
    }

    pub(super) fn at(self, landed_relpath: &str) -> Self {
        let (root, relpath) = landed_relpath.split_once('/').unwrap_or_default();
        Self { source_root: root.into(), source_relpath: relpath.into(), landed_relpath: landed_relpath.into(), ..self }
    }

    /// This version after another pass of the redactor, which gave `copy`.
    pub(super) fn redacted_to(mut self, copy: Self) -> Self {
        for (kind, count) in copy.redactions {
            *self.redactions.entry(kind).or_default() += count;
            self.sha256_source = None;
        }
        Self { sha256_landed: copy.sha256_landed, bytes_landed: copy.bytes_landed, lines: copy.lines, ..self }
    }

    /// This version after its source was copied again under other rules, which gave `copy`.
    pub(super) fn recopied_to(self, copy: Self) -> Self {
        Self { redactions: BTreeMap::new(), ..self }.redacted_to(copy)
    }

    pub(super) fn content_mark(&self) -> String {
        crate::digest::short(&self.sha256_landed)
    }

    /// In its path or tags.
    pub(super) fn has_secret(&self, redactor: &Redactor) -> bool {
        redactor.text(&self.landed_relpath) != self.landed_relpath
            || self.tags.iter().any(|(key, value)| redactor.pair(key, value) != (key.clone(), value.clone()))
    }

    pub(super) fn validate(&self) -> Result<()> {
        let path = &self.landed_relpath;
        validate_path(path)?;
        let is_sha256 =
            self.sha256_landed.len() == 64 && self.sha256_landed.bytes().all(|byte| byte.is_ascii_hexdigit());
        ensure!(is_sha256, "the sha256_landed of {path} is not a sha256");
        Ok(())
    }
}

pub fn validate_path(path: &str) -> Result<()> {
    let is_inside = path.split('/').all(|part| !["", ".", ".."].contains(&part)) && !path.contains('\0');
    let is_reserved = path.split('/').next().is_some_and(|source| RESERVED.contains(&source));
    ensure!(is_inside && !is_reserved, "`{path}` is not the path of a file inside the landing");
    Ok(())
}

/// Where bytes wait for the manifest that lists them.
pub fn staged_key(key: &str, sha256: &str) -> String {
    format!("{STAGING}/{sha256}-{:016x}", xxhash_rust::xxh3::xxh3_64(key.as_bytes()))
}
