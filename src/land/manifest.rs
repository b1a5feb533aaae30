//! `manifest.json`: what is landed. It keeps the layout of the published Runpod dataset, and adds to it.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, anyhow, ensure};
use chrono::SecondsFormat;
use itertools::Itertools;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Redactor, redacted_tag};
use crate::formats::Tags;
pub use crate::lake::MANIFEST;
use crate::lake::{FORMAT_VERSION, FileId, STAGING, Store, check_format_version};
use crate::project::{GITATTRIBUTES, Settings};
use crate::table::Text;

pub const REPLACED_DIR: &str = "_replaced";
/// Present while a purge is unfinished.
pub const PURGING: &str = "_purging.json";
/// The names at the top of the landing that are no source's.
pub const RESERVED: [&str; 6] = [MANIFEST, REPLACED_DIR, PURGING, STAGING, GITATTRIBUTES.0, ".git"];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    /// The current version of each path, by path.
    pub files: Vec<Entry>,
    /// Earlier versions, whose bytes are under `_replaced/<sha256>`.
    #[serde(default)]
    pub replaced: Vec<Entry>,
    #[serde(default)]
    pub forgotten: Vec<Forgotten>,
    /// The sources that were landed with `--keep-versions`.
    #[serde(default)]
    pub keep_versions: BTreeSet<String>,
}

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
    /// An earlier version that counts all the same: the later one came from another project folder.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub still_counts: bool,
    /// An earlier version that no source gave, such as a hand edit. It is kept, and never counts.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_stray: bool,
}

/// A path that is left out of silver and gold, and not landed again.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Forgotten {
    pub landed_relpath: Text,
    /// Its entries and bytes are gone too.
    pub purged: bool,
    /// Marks of the purged versions, by which they are known under another name too.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub contents: BTreeSet<String>,
}

/// A file version, and what it is to the manifest.
#[derive(Clone, Copy)]
pub struct Version<'a> {
    pub entry: &'a Entry,
    pub is_current: bool,
    pub is_forgotten: bool,
    /// It counts in silver and gold, unless it is rejected or a duplicate.
    pub is_wanted: bool,
}

impl Version<'_> {
    /// Where the landing has its bytes.
    pub fn key(&self) -> String {
        self.entry.key(self.is_current)
    }
}

impl Entry {
    pub fn id(&self) -> FileId {
        FileId { path: self.landed_relpath.clone(), sha256: self.sha256_landed.clone() }
    }

    /// The name of its source.
    pub fn source(&self) -> &str {
        self.landed_relpath.split('/').next().unwrap_or_default()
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

    pub(super) fn content_mark(&self) -> String {
        crate::digest::short(&self.sha256_landed)
    }

    /// In its path or tags, which a dropped-in manifest or a new pattern may bring about.
    pub fn has_secret(&self, redactor: &Redactor) -> bool {
        redactor.text(&self.landed_relpath) != self.landed_relpath
            || self.tags.iter().any(|(key, value)| redacted_tag(redactor, key, value) != (key.clone(), value.clone()))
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

fn validate_path(path: &str) -> Result<()> {
    let is_inside = path.split('/').all(|part| !["", ".", ".."].contains(&part)) && !path.contains('\0');
    let is_reserved = path.split('/').next().is_some_and(|source| RESERVED.contains(&source));
    ensure!(is_inside && !is_reserved, "`{path}` is not the path of a file inside the landing");
    Ok(())
}

/// Each JSON object of one kind in some text, whatever is around and between them.
fn objects_in<T: DeserializeOwned>(text: &[u8]) -> impl Iterator<Item = T> {
    memchr::memchr_iter(b'{', text).filter_map(|at| value_at(text, at))
}

fn value_at<T: DeserializeOwned>(text: &[u8], at: usize) -> Option<T> {
    T::deserialize(&mut serde_json::Deserializer::from_slice(&text[at..])).ok()
}

/// Where the list of this name starts.
fn list_at(text: &[u8], name: &str) -> Option<usize> {
    Some(regex::bytes::Regex::new(&format!(r#""{name}"\s*:\s*\["#)).ok()?.find(text)?.end() - 1)
}

#[derive(Debug, thiserror::Error)]
#[error("{0} is damaged (`benchlake run --rebuild` makes it anew from the landing)")]
pub struct DamagedManifest(pub String);

/// The file as written: the manifest after the totals that are derived from it.
#[derive(Serialize)]
struct Written<'a> {
    format_version: u32,
    landed_at_utc: String,
    tool: &'a str,
    source_roots: BTreeSet<&'a str>,
    n_files: usize,
    bytes_landed: u64,
    redactions_total: u64,
    #[serde(flatten)]
    manifest: &'a Manifest,
}

impl Manifest {
    /// Empty if nothing was landed yet.
    pub fn load(landing: &dyn Store) -> Result<Self> {
        let location = landing.locate(MANIFEST);
        let Some(json) = landing.read(MANIFEST)? else {
            let (empty, stored) = (Self::default(), landing.list("")?);
            let Some(key) = empty.unlisted(&stored).find(|key| key.contains('/')) else { return Ok(empty) };
            return Err(anyhow!("it is missing, though the landing holds {key}").context(DamagedManifest(location)));
        };
        let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&json);
        check_format_version(json, &location)?;
        Self::parse(json).context(DamagedManifest(location))
    }

    fn parse(json: &[u8]) -> Result<Self> {
        #[derive(Deserialize)]
        struct Totals {
            n_files: Option<usize>,
        }
        let mut manifest: Self = serde_json::from_slice(json)?;
        let (listed, counted) = (manifest.files.len(), serde_json::from_slice::<Totals>(json)?.n_files.unwrap_or(0));
        ensure!(listed >= counted, "it lists {listed} files, and its n_files says {counted}");
        manifest.files.iter().chain(&manifest.replaced).try_for_each(Entry::validate)?;
        manifest.forgotten.iter().try_for_each(|forgotten| validate_path(&forgotten.landed_relpath))?;
        manifest.sort();
        if let Some((twice, _)) =
            manifest.files.iter().tuple_windows().find(|(a, b)| a.landed_relpath == b.landed_relpath)
        {
            anyhow::bail!("it lists {} twice", twice.landed_relpath);
        }
        Ok(manifest)
    }

    /// What can still be read of a damaged manifest, such as a cut one or one with a merge conflict.
    pub(super) fn salvage(json: &[u8]) -> Self {
        let (files, replaced) = json.split_at(list_at(json, "replaced").unwrap_or(json.len()));
        let entries = |text| objects_in::<Entry>(text).filter(|entry| entry.validate().is_ok());
        let forgotten = objects_in::<Forgotten>(json).filter(|one| validate_path(&one.landed_relpath).is_ok());
        let mut manifest = Self {
            files: entries(files).unique_by(|entry| entry.landed_relpath.clone()).collect(),
            replaced: entries(replaced).unique_by(Entry::id).collect(),
            forgotten: forgotten.unique_by(|one| one.landed_relpath.clone()).collect(),
            keep_versions: list_at(json, "keep_versions").and_then(|at| value_at(json, at)).unwrap_or_default(),
        };
        manifest.sort();
        manifest
    }

    pub(super) fn sort(&mut self) {
        self.files.sort_by(|a, b| a.landed_relpath.cmp(&b.landed_relpath));
        self.replaced.sort_by_key(Entry::id);
        self.forgotten.sort_by(|a, b| a.landed_relpath.cmp(&b.landed_relpath));
    }

    pub(super) fn save(&mut self, landing: &dyn Store) -> Result<()> {
        self.sort();
        for entry in &mut self.files {
            // A dropped-in manifest may name a folder of its author's machine here.
            entry.source_root = entry.source().into();
        }
        let mut json = serde_json::to_vec_pretty(&Written {
            format_version: FORMAT_VERSION,
            landed_at_utc: chrono::Utc::now().to_rfc3339_opts(SecondsFormat::Secs, true),
            tool: concat!("benchlake ", env!("CARGO_PKG_VERSION")),
            source_roots: self.files.iter().map(Entry::source).collect(),
            n_files: self.files.len(),
            bytes_landed: self.files.iter().fold(0, |sum, entry| sum.saturating_add(entry.bytes_landed)),
            redactions_total: self
                .files
                .iter()
                .flat_map(|entry| entry.redactions.values())
                .fold(0, |sum, count| sum.saturating_add(*count)),
            manifest: self,
        })?;
        json.push(b'\n');
        landing.replace(MANIFEST, &json)
    }

    pub fn current(&self, path: &str) -> Option<&Entry> {
        self.files.binary_search_by(|entry| entry.landed_relpath.as_str().cmp(path)).ok().map(|at| &self.files[at])
    }

    pub fn forgotten(&self, path: &str) -> Option<&Forgotten> {
        let at = self.forgotten.binary_search_by(|forgotten| forgotten.landed_relpath.as_str().cmp(path));
        at.ok().map(|at| &self.forgotten[at])
    }

    pub fn is_forgotten(&self, path: &str) -> bool {
        self.forgotten(path).is_some()
    }

    /// Whether its path was purged, or these bytes under any path.
    pub(super) fn was_purged(&self, entry: &Entry) -> bool {
        let mut purged = self.forgotten.iter().filter(|forgotten| forgotten.purged).peekable();
        let mark = purged.peek().map(|_| entry.content_mark()).unwrap_or_default();
        purged.any(|forgotten| forgotten.landed_relpath == entry.landed_relpath || forgotten.contents.contains(&mark))
    }

    /// The setting decides where there is one, so that it can also take the flag back.
    pub fn keeps_versions(&self, source: &str, settings: &Settings) -> bool {
        let set = settings.sources.get(source).and_then(|source| source.keep_versions);
        set.unwrap_or_else(|| self.keep_versions.contains(source))
    }

    /// Every file version once, by path and hash.
    pub fn versions(&self, settings: &Settings) -> BTreeMap<FileId, Version<'_>> {
        let all = self.replaced.iter().map(|entry| (entry, false)).chain(self.files.iter().map(|entry| (entry, true)));
        let version = |(entry, is_current): (_, bool)| {
            let entry: &Entry = entry;
            let is_forgotten = self.is_forgotten(&entry.landed_relpath);
            let is_wanted = !is_forgotten
                && !entry.is_stray
                && (is_current || entry.still_counts || self.keeps_versions(entry.source(), settings));
            (entry.id(), Version { entry, is_current, is_forgotten, is_wanted })
        };
        all.map(version).collect()
    }

    /// Each key at which the landing should have bytes, and their entry.
    pub fn keys(&self) -> impl Iterator<Item = (String, &Entry)> {
        let current = self.files.iter().map(|entry| (entry.landed_relpath.to_string(), entry));
        current.chain(self.replaced.iter().map(|entry| (entry.replaced_key(), entry)))
    }

    /// Those of the landing's keys that should be listed, and are not.
    pub fn unlisted<'a>(&self, stored: &'a BTreeMap<String, u64>) -> impl Iterator<Item = &'a String> + use<'a> {
        let listed: BTreeSet<String> = self.keys().map(|(key, _)| key).collect();
        let is_ours =
            |key: &str| key.split('/').next().is_some_and(|top| top != REPLACED_DIR && RESERVED.contains(&top));
        stored.keys().filter(move |key| !listed.contains(*key) && !is_ours(key))
    }
}
