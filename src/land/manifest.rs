//! `manifest.json`: what is landed. It keeps the layout of the published Runpod dataset, and adds to it.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};
use chrono::SecondsFormat;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::formats::Tags;
pub use crate::lake::MANIFEST;
use crate::lake::{FORMAT_VERSION, FileId, STAGING, Store, check_format_version};
use crate::project::Settings;
use crate::table::Text;

pub const REPLACED_DIR: &str = "_replaced";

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
}

/// A path that is left out of silver and gold, and not landed again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Forgotten {
    pub landed_relpath: Text,
    /// Its entries and bytes are gone too.
    pub purged: bool,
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
        if self.is_current { self.entry.landed_relpath.to_string() } else { self.entry.replaced_key() }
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
        format!("{REPLACED_DIR}/{}", self.sha256_landed)
    }

    fn validate(&self) -> Result<()> {
        let path = &self.landed_relpath;
        let is_inside = path.split('/').all(|part| !["", ".", ".."].contains(&part));
        let is_ours = [MANIFEST, STAGING, REPLACED_DIR].contains(&self.source());
        ensure!(is_inside && !is_ours, "`{path}` is not the path of a file inside the landing");
        let is_sha256 =
            self.sha256_landed.len() == 64 && self.sha256_landed.bytes().all(|byte| byte.is_ascii_hexdigit());
        ensure!(is_sha256, "the sha256_landed of {path} is not a sha256");
        Ok(())
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{0} is damaged")]
pub struct DamagedManifest(String);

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
        let Some(json) = landing.read(MANIFEST)? else { return Ok(Self::default()) };
        let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&json);
        let location = landing.locate(MANIFEST);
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
        manifest.sort();
        if let Some((twice, _)) =
            manifest.files.iter().tuple_windows().find(|(a, b)| a.landed_relpath == b.landed_relpath)
        {
            anyhow::bail!("it lists {} twice", twice.landed_relpath);
        }
        Ok(manifest)
    }

    fn sort(&mut self) {
        self.files.sort_by(|a, b| a.landed_relpath.cmp(&b.landed_relpath));
        self.replaced.sort_by_key(Entry::id);
        self.forgotten.sort_by(|a, b| a.landed_relpath.cmp(&b.landed_relpath));
    }

    pub fn save(&mut self, landing: &dyn Store) -> Result<()> {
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
            redactions_total: self.files.iter().flat_map(|entry| entry.redactions.values()).sum(),
            manifest: self,
        })?;
        json.push(b'\n');
        landing.replace(MANIFEST, &json)
    }

    pub fn current(&self, path: &str) -> Option<&Entry> {
        self.files.binary_search_by(|entry| entry.landed_relpath.as_str().cmp(path)).ok().map(|at| &self.files[at])
    }

    pub fn is_forgotten(&self, path: &str) -> bool {
        self.forgotten.binary_search_by(|forgotten| forgotten.landed_relpath.as_str().cmp(path)).is_ok()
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
            let is_wanted =
                !is_forgotten && (is_current || entry.still_counts || self.keeps_versions(entry.source(), settings));
            (entry.id(), Version { entry, is_current, is_forgotten, is_wanted })
        };
        all.map(version).collect()
    }

    /// Each key at which the landing should have bytes, and their entry.
    pub fn keys(&self) -> impl Iterator<Item = (String, &Entry)> {
        let current = self.files.iter().map(|entry| (entry.landed_relpath.to_string(), entry));
        current.chain(self.replaced.iter().map(|entry| (entry.replaced_key(), entry)))
    }
}
