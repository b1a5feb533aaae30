//! `silver_files`: which file versions count, and with which tags. Every other silver table is built from those alone.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::{self, BufReader, Read};

use anyhow::Result;
use itertools::Itertools;

use super::seed_rules::SeedRules;
use super::unpacked::copies_in_archives;
use crate::bronze::{IngestLog, REJECTED, ingest_log};
use crate::digest::Hashing;
use crate::formats::{self, Identity, Tags};
use crate::lake::FileId;
use crate::land::{SKIPPED, Version};
use crate::seeds::tags::TagSeed;
use crate::step::{CountedFiles, Inputs, SourceFile};
use crate::table::{Output, Text, View, table};
use crate::text::count;

pub const COUNTED: &str = "counted";
pub const DUPLICATE: &str = "duplicate";
pub const REPLACED: &str = "replaced";
pub const FORGOTTEN: &str = "forgotten";

table! {
    /// One row per version of a landed file: whether it counts, and its tags.
    pub struct FileRow in "silver_files", Whole, key(source_file, source_sha256) {
        /// The file's path in the landing.
        source_file: Text,
        /// The sha256 of this version.
        source_sha256: Text,
        /// The format that it was read as.
        dataset: Text,
        /// `counted`, or why not: `duplicate`, `replaced`, `forgotten`, `rejected` or `skipped` (no longer of a known format).
        state: Text,
        /// For a forgotten file, what `forget --reason` said.
        forgotten_reason: Option<Text>,
        /// The file that counts in its place: the same bytes, or a log that goes on from it.
        duplicate_of: Option<Text>,
        /// As in `bronze_ingest_log`.
        status: Text,
        /// As in `bronze_ingest_log`.
        reason: Option<Text>,
        /// The size of the landed file.
        bytes_landed: i64,
        /// A JSON object: the tags of `seeds/tags.csv`, and over them those of `--tag` and `benchlake tag`.
        tags: Text,
    }
}

/// The files that count, as `silver_files` has them.
pub fn counted(inputs: &Inputs) -> Result<CountedFiles> {
    let file = |row: FileRow| {
        let tags = serde_json::from_str(&row.tags)?;
        let file = SourceFile { path: row.source_file, sha256: row.source_sha256, dataset: row.dataset, tags };
        Ok((file.id(), file))
    };
    inputs.rows::<FileRow>()?.into_iter().filter(|row| row.state == COUNTED).map(file).collect()
}

struct LoadedVersion<'a> {
    version: Version<'a>,
    log: &'a IngestLog,
    tags: Tags,
    /// The index of the version that counts in its place.
    duplicate_of: Option<usize>,
}

impl LoadedVersion<'_> {
    fn path(&self) -> Text {
        self.version.entry.landed_relpath.clone()
    }

    fn could_count(&self) -> bool {
        self.version.is_wanted && self.log.status != REJECTED && self.duplicate_of.is_none()
    }

    fn identity(&self) -> Identity {
        formats::named(&self.log.dataset).map_or(Identity::Bytes, |format| format.identity)
    }
}

/// By its key.
type OpenLanded<'a> = &'a dyn Fn(&str) -> Result<Box<dyn Read + Send>>;

pub fn build(
    versions: &BTreeMap<FileId, Version>,
    open_landed: OpenLanded,
    inputs: &Inputs,
    output: &mut Output,
) -> Result<()> {
    let logs = ingest_log(&inputs.tables)?;
    let loaded = versions.iter().filter_map(|(id, version)| Some((*version, logs.get(id)?)));
    let mut files = loaded
        .map(|(version, log)| LoadedVersion { version, log, tags: Tags::new(), duplicate_of: None })
        .collect_vec();
    apply_tags(&mut files, &inputs.rows()?, output)?;
    mark_unpacked_members(&mut files);
    mark_equal_bytes(&mut files);
    mark_log_starts(&mut files, open_landed)?;
    share_tags(&mut files, output);
    for (index, file) in files.iter().enumerate() {
        let state = match file.version {
            Version { forgotten: Some(_), .. } => FORGOTTEN,
            Version { is_current: true, entry, .. } if entry.dataset == SKIPPED => SKIPPED,
            Version { is_wanted: false, .. } => REPLACED,
            _ if file.log.status == REJECTED => REJECTED,
            _ if file.duplicate_of.is_some() => DUPLICATE,
            _ => COUNTED,
        };
        output.push(&FileRow {
            source_file: file.version.entry.landed_relpath.clone(),
            source_sha256: file.version.entry.sha256_landed.clone(),
            dataset: file.log.dataset.clone(),
            state: Text::new_static(state),
            forgotten_reason: file.version.forgotten_reason().map(Text::new),
            duplicate_of: counted_in_place_of(&files, index)
                .map(|kept| files[kept].version.entry.landed_relpath.clone()),
            status: file.log.status.clone(),
            reason: file.log.reason.clone(),
            bytes_landed: file.log.bytes_landed,
            tags: serde_json::to_string(&file.tags)?.into(),
        });
    }
    Ok(())
}

fn counted_in_place_of(files: &[LoadedVersion], index: usize) -> Option<usize> {
    std::iter::successors(files[index].duplicate_of, |&next| files[next].duplicate_of).last()
}

/// A later seed row wins over an earlier one, and a tag in the manifest over both.
fn apply_tags(files: &mut [LoadedVersion], seeds: &[TagSeed], output: &mut Output) -> Result<()> {
    let mut rules = SeedRules::of(seeds, output)?;
    for file in files {
        file.tags = rules.tags_of(&file.version);
    }
    rules.report(output);
    Ok(())
}

/// What was said of one copy holds for the other, unless that says otherwise.
fn share_tags(files: &mut [LoadedVersion], output: &mut Output) {
    // By the tag that is lost and the one that counts: a renamed folder has many such files.
    let mut overruled: BTreeMap<(String, String), Vec<(Text, Text)>> = BTreeMap::new();
    for index in 0..files.len() {
        let Some(kept) = counted_in_place_of(files, index) else { continue };
        let paths = (files[index].path(), files[kept].path());
        for (key, value) in files[index].tags.clone() {
            let counted = files[kept].tags.entry(key.clone()).or_insert(value.clone());
            if *counted != value {
                overruled
                    .entry((format!("{key}={value}"), format!("{key}={counted}")))
                    .or_default()
                    .push(paths.clone());
            }
        }
    }
    for ((lost, counted), copies) in overruled {
        let (copy, kept) = &copies[0];
        let in_all = count(copies.len() as u64, "file");
        let cause =
            format!("all of it is in {kept}, so it counts once, with {counted} and not {lost} ({in_all} in all)");
        output.warning(copy, None, cause);
    }
}

fn mark_unpacked_members(files: &mut [LoadedVersion]) {
    let current = (0..files.len()).filter(|&at| files[at].could_count() && files[at].version.is_current);
    for (member, original) in copies_in_archives(&current.map(|at| (at, files[at].version.entry)).collect_vec()) {
        files[member].duplicate_of = Some(original);
    }
}

/// Of equal files a current version counts, then one that is in no archive, and then the first by path.
fn mark_equal_bytes(files: &mut [LoadedVersion]) {
    let mut first = HashMap::new();
    let rank = |version: &Version| (!version.is_current, version.entry.archive_parts.is_some());
    let in_order = (0..files.len()).filter(|&at| files[at].could_count()).sorted_by_key(|&at| rank(&files[at].version));
    for index in in_order {
        let (file, entry) = (&files[index], files[index].version.entry);
        let occasion = match file.identity() {
            Identity::Observation(occasion) => occasion(&entry.landed_relpath, &file.tags),
            _ => String::new(),
        };
        let kept = *first.entry((&entry.sha256_landed, occasion)).or_insert(index);
        if kept != index {
            files[index].duplicate_of = Some(kept);
        }
    }
}

/// Reads only logs that begin like a shorter one, and each of them once.
fn mark_log_starts(files: &mut [LoadedVersion], open_landed: OpenLanded) -> Result<()> {
    let logs = (0..files.len()).filter(|&at| files[at].could_count() && files[at].log.head_digests.is_some());
    let logs = logs.sorted_by_key(|&at| files[at].log.bytes_landed).collect_vec();
    let heads = |file: &LoadedVersion<'_>| {
        file.log.head_digests.iter().flat_map(|all| all.split(' ')).map(Text::new).collect_vec()
    };
    // The sizes of the logs so far, by the longest head that each has; and those logs by their hash.
    let mut sizes_by_head: HashMap<Text, BTreeSet<u64>> = HashMap::new();
    let mut by_sha256: HashMap<&str, usize> = HashMap::new();
    for index in logs {
        let (own_heads, version) = (heads(&files[index]), files[index].version);
        let alike = own_heads.iter().filter_map(|head| sizes_by_head.get(head));
        let shorter: BTreeSet<u64> =
            alike.flat_map(|sizes| sizes.range(..version.entry.bytes_landed)).copied().collect();
        if !shorter.is_empty() {
            let (mut input, mut start) = (BufReader::new(open_landed(&version.key())?), Hashing::new(io::sink()));
            for size in shorter {
                io::copy(&mut input.by_ref().take(size - start.bytes), &mut start)?;
                if let Some(other) = by_sha256.remove(start.sha256().as_str()) {
                    files[other].duplicate_of = Some(index);
                }
            }
        }
        sizes_by_head
            .entry(own_heads.last().cloned().unwrap_or_default())
            .or_default()
            .insert(version.entry.bytes_landed);
        by_sha256.insert(&version.entry.sha256_landed, index);
    }
    Ok(())
}

/// Of all that decides the table besides the manifest.
pub fn logic_fingerprint() -> (u32, String) {
    (3, FileRow::TABLE.shape())
}
