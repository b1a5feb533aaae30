//! `manifest.json`, read and written. It keeps the layout of the published Runpod dataset, and adds to it.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, anyhow, bail, ensure};
use chrono::SecondsFormat;
use itertools::Itertools;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::entry::{Entry, validate_path};
use super::manifest::{Forgotten, Manifest};
use super::skipped::Unread;
use crate::formats::kind::KindCounts;
use crate::lake::{FORMAT_VERSION, MANIFEST, Store, check_format_version};
use crate::project::Project;

/// Where, in the cache, a damaged manifest is kept for people to look at.
pub const DAMAGED_COPY: &str = "manifest.damaged.json";

#[derive(Debug, thiserror::Error)]
#[error("{0} is damaged (`benchlake run --rebuild` makes it anew from the landing)")]
pub struct DamagedManifest(pub String);

/// The file as read. One that benchlake did not write may have only `files`.
#[derive(Deserialize)]
struct Read {
    #[serde(default)]
    format_version: u64,
    n_files: Option<usize>,
    files: Vec<Entry>,
    #[serde(default)]
    replaced: Vec<Entry>,
    #[serde(default)]
    forgotten: Vec<Forgotten>,
    #[serde(default)]
    keep_versions: BTreeSet<String>,
    #[serde(default)]
    secrets_in_history: BTreeSet<String>,
    #[serde(default)]
    skipped: BTreeMap<String, KindCounts>,
    #[serde(default)]
    archive_problems: BTreeMap<String, String>,
    #[serde(default)]
    recognised_by: String,
}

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

/// Empty if nothing was landed yet.
pub fn read_manifest(landing: &dyn Store) -> Result<Manifest> {
    match landing.read(MANIFEST)? {
        Some(json) => parse(&json, &landing.locate(MANIFEST)),
        None => absent(landing, &landing.list("")?),
    }
}

/// The same, for a caller that has listed the whole landing already.
pub fn read_listed_manifest(landing: &dyn Store, stored: &BTreeMap<String, u64>) -> Result<Manifest> {
    match landing.read(MANIFEST)? {
        Some(json) => parse(&json, &landing.locate(MANIFEST)),
        None => absent(landing, stored),
    }
}

fn absent(landing: &dyn Store, stored: &BTreeMap<String, u64>) -> Result<Manifest> {
    let empty = Manifest::default();
    if let Some(key) = empty.unlisted(stored).find(|key| key.contains('/')) {
        let cause = anyhow!("it is missing, though the landing holds {key}");
        return Err(cause.context(DamagedManifest(landing.locate(MANIFEST))));
    }
    Ok(empty)
}

fn parse(json: &[u8], location: &str) -> Result<Manifest> {
    let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json);
    let read = serde_json::from_slice::<Read>(json);
    let is_known_format = read.as_ref().is_ok_and(|read| read.format_version <= u64::from(FORMAT_VERSION));
    if !is_known_format {
        // A later format may have any layout, which is no damage.
        check_format_version(json, location)?;
    }
    read.map_err(anyhow::Error::from).and_then(Read::validated).context(DamagedManifest(location.into()))
}

impl Read {
    fn validated(self) -> Result<Manifest> {
        let Self { n_files, files, replaced, forgotten, keep_versions, secrets_in_history, .. } = self;
        let (listed, counted) = (files.len(), n_files.unwrap_or(0));
        ensure!(listed >= counted, "it lists {listed} files, and its n_files says {counted}");
        for entry in files.iter().chain(&replaced) {
            entry.validate()?;
        }
        for one in &forgotten {
            validate_path(&one.landed_relpath)?;
        }
        let mut manifest = Manifest {
            files,
            replaced,
            forgotten,
            keep_versions,
            secrets_in_history,
            unread: Unread { skipped: self.skipped, archive_problems: self.archive_problems },
            recognised_by: self.recognised_by,
            is_dropped_in: self.format_version == 0,
        };
        manifest.sort();
        for (entry, next) in manifest.files.iter().tuple_windows() {
            if entry.landed_relpath == next.landed_relpath {
                bail!("it lists {} twice", entry.landed_relpath);
            }
        }
        Ok(manifest)
    }
}

/// Makes it as it is written.
pub fn normalise(manifest: &mut Manifest) {
    manifest.sort();
    for entry in &mut manifest.files {
        // A dropped-in manifest may name a folder of its author's machine here.
        entry.source_root = entry.source().into();
    }
}

pub fn write_manifest(manifest: &Manifest, landing: &dyn Store) -> Result<()> {
    let redactions = manifest.files.iter().flat_map(|entry| entry.redactions.values().copied());
    let mut json = serde_json::to_vec_pretty(&Written {
        format_version: FORMAT_VERSION,
        landed_at_utc: chrono::Utc::now().to_rfc3339_opts(SecondsFormat::Secs, true),
        tool: concat!("benchlake ", env!("CARGO_PKG_VERSION")),
        source_roots: manifest.files.iter().map(Entry::source).collect(),
        n_files: manifest.files.len(),
        bytes_landed: manifest.bytes_landed(),
        redactions_total: redactions.fold(0, u64::saturating_add),
        manifest,
    })?;
    json.push(b'\n');
    landing.replace(MANIFEST, &json)
}

/// Keeps a copy in the cache, from which a damaged manifest gets its tags back.
pub fn write_backup(manifest: &Manifest, project: &Project) {
    project.write_cache(&backup_name(project), manifest);
}

/// Empty if there is no sound one.
pub fn read_backup(project: &Project) -> Manifest {
    let cached = project.read_cache::<Read>(&backup_name(project));
    cached.and_then(|read| read.validated().ok()).unwrap_or_default()
}

fn backup_name(project: &Project) -> String {
    format!("manifest-{}.json", crate::digest::short(&project.settings.lake))
}

/// What can still be read of a damaged manifest, such as a cut one or one with a merge conflict. What its lists may
/// have lost is made up from `backup`.
pub fn salvage(json: &[u8], backup: &Manifest) -> Manifest {
    let (files, replaced) = json.split_at(list_at(json, "replaced").unwrap_or(json.len()));
    let entries = |text| objects_in::<Entry>(text).filter(|entry| entry.validate().is_ok());
    let mut forgotten = objects_in::<Forgotten>(json).collect_vec();
    let mut keep_versions = names_in(json, "keep_versions");
    let mut secrets_in_history = names_in(json, "secrets_in_history");
    let is_whole = serde_json::from_slice::<Read>(json).is_ok();
    if !is_whole {
        forgotten.extend(backup.forgotten.iter().cloned());
        keep_versions.extend(backup.keep_versions.iter().cloned());
        secrets_in_history.extend(backup.secrets_in_history.iter().cloned());
    }
    forgotten.retain(|one| validate_path(&one.landed_relpath).is_ok());
    let mut manifest = Manifest {
        files: entries(files).unique_by(|entry| entry.landed_relpath.clone()).collect(),
        replaced: entries(replaced).unique_by(Entry::id).collect(),
        forgotten: forgotten.into_iter().unique_by(|one| one.landed_relpath.clone()).collect(),
        keep_versions,
        secrets_in_history,
        unread: backup.unread.clone(),
        ..Manifest::default()
    };
    manifest.sort();
    manifest
}

/// Each JSON object of one kind in some text, whatever is around and between them.
fn objects_in<T: DeserializeOwned>(text: &[u8]) -> impl Iterator<Item = T> {
    memchr::memchr_iter(b'{', text).filter_map(|at| value_at(text, at))
}

fn value_at<T: DeserializeOwned>(text: &[u8], at: usize) -> Option<T> {
    T::deserialize(&mut serde_json::Deserializer::from_slice(&text[at..])).ok()
}

fn names_in(text: &[u8], list_name: &str) -> BTreeSet<String> {
    list_at(text, list_name).and_then(|at| value_at(text, at)).unwrap_or_default()
}

/// Where the list of this name starts.
fn list_at(text: &[u8], name: &str) -> Option<usize> {
    Some(regex::bytes::Regex::new(&format!(r#""{name}"\s*:\s*\["#)).ok()?.find(text)?.end() - 1)
}
