//! `silver_files`: which file versions count, and with which tags. Every other silver table is built from those alone.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::{self, BufReader, Read};

use anyhow::{Context, Result};
use globset::GlobSet;
use itertools::Itertools;

use crate::bronze::{IngestLog, REJECTED};
use crate::digest::Hashing;
use crate::formats::{self, Identity, Tags};
use crate::lake::{FileId, Snapshot, Store};
use crate::land::Version;
use crate::seeds::tags::{TagSeed, path_and_folders};
use crate::step::{CountedFiles, Inputs, SourceFile};
use crate::table::{Output, Text, View, table};

pub const COUNTED: &str = "counted";
pub const DUPLICATE: &str = "duplicate";
pub const REPLACED: &str = "replaced";
pub const FORGOTTEN: &str = "forgotten";
const TAGS_SEED: &str = "seeds/tags.csv";

table! {
    /// One row per version of a landed file: whether it counts, and its tags.
    pub struct FileRow in "silver_files", Whole, key(source_file, source_sha256) {
        /// The file's path in the landing.
        source_file: Text,
        /// The sha256 of this version.
        source_sha256: Text,
        /// The format that it was read as.
        dataset: Text,
        /// `counted`, or why not: `duplicate`, `replaced`, `forgotten` or `rejected`.
        state: Text,
        /// The file that counts in its place: the same bytes, or a log that goes on from it.
        duplicate_of: Option<Text>,
        /// As in `bronze_ingest_log`.
        status: Text,
        /// As in `bronze_ingest_log`.
        reason: Option<Text>,
        /// The size of the landed file.
        bytes_landed: i64,
        /// A JSON object: the tags of `seeds/tags.csv`, and over them those given when it was landed.
        tags: Text,
    }
}

/// The ingest log, by file version.
pub fn ingest_log(tables: &Snapshot) -> Result<BTreeMap<FileId, IngestLog>> {
    let mut reader = tables.span_reader();
    let by_place = tables.spans(IngestLog::TABLE)?.iter().sorted_by_key(|(_, span)| (&span.key, span.offset));
    let entry = |(id, span): (&FileId, _)| {
        let row = reader.read(span, |rows| rows.next())?.with_context(|| format!("no log entry for {}", id.path))?;
        Ok((id.clone(), row))
    };
    by_place.map(entry).collect()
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

struct Candidate<'a> {
    version: Version<'a>,
    log: &'a IngestLog,
    tags: Tags,
    /// The index of the candidate that counts in its place.
    duplicate_of: Option<usize>,
}

impl Candidate<'_> {
    fn could_count(&self) -> bool {
        self.version.is_wanted && self.log.status != REJECTED && self.duplicate_of.is_none()
    }

    fn identity(&self) -> Identity {
        formats::named(&self.log.dataset).map_or(Identity::Bytes, |format| format.identity)
    }
}

pub fn build(
    versions: &BTreeMap<FileId, Version>,
    landing: &dyn Store,
    inputs: &Inputs,
    output: &mut Output,
) -> Result<()> {
    let logs = ingest_log(&inputs.tables)?;
    let loaded = versions.iter().filter_map(|(id, version)| Some((*version, logs.get(id)?)));
    let mut files =
        loaded.map(|(version, log)| Candidate { version, log, tags: Tags::new(), duplicate_of: None }).collect_vec();
    apply_tags(&mut files, &inputs.rows()?, output)?;
    mark_equal_bytes(&mut files);
    mark_log_starts(&mut files, landing)?;
    for index in 0..files.len() {
        // What was said of one copy holds for the other, unless that says otherwise.
        if let Some(kept) = counted_in_place_of(&files, index) {
            for (key, value) in files[index].tags.clone() {
                files[kept].tags.entry(key).or_insert(value);
            }
        }
    }
    for (index, file) in files.iter().enumerate() {
        let state = match file.version {
            Version { is_forgotten: true, .. } => FORGOTTEN,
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

fn counted_in_place_of(files: &[Candidate], index: usize) -> Option<usize> {
    std::iter::successors(files[index].duplicate_of, |&next| files[next].duplicate_of).last()
}

/// A later seed row wins over an earlier one, and a tag given at landing over both.
fn apply_tags(files: &mut [Candidate], seeds: &[TagSeed], output: &mut Output) -> Result<()> {
    let mut valid = Vec::new();
    let mut globs = GlobSet::builder();
    for seed in seeds {
        match seed.glob() {
            Ok(glob) => {
                globs.add(glob);
                valid.push((seed, false));
            }
            Err(error) => output.problem(TAGS_SEED, u64::try_from(seed.seed_line).ok(), error),
        }
    }
    let globs = globs.build()?;
    for file in files {
        let path_and_folders = path_and_folders(&file.version.entry.landed_relpath);
        for index in path_and_folders.filter(|_| !globs.is_empty()).flat_map(|path| globs.matches(path)).sorted() {
            let (seed, is_used) = &mut valid[index];
            file.tags.insert(seed.key.to_string(), seed.value.to_string());
            *is_used = true;
        }
        file.tags.extend(file.version.entry.tags.clone());
    }
    for (seed, _) in valid.iter().filter(|(_, is_used)| !is_used) {
        output.warning(
            TAGS_SEED,
            u64::try_from(seed.seed_line).ok(),
            format!("`{}` matches no landed path", seed.path),
        );
    }
    Ok(())
}

/// Of equal files a current version counts, and then the first by path.
fn mark_equal_bytes(files: &mut [Candidate]) {
    let mut first = HashMap::new();
    let in_order =
        (0..files.len()).filter(|&at| files[at].could_count()).sorted_by_key(|&at| !files[at].version.is_current);
    for index in in_order {
        let (file, entry) = (&files[index], files[index].version.entry);
        let occasion = match file.identity() {
            Identity::Observation(occasion) => occasion(&entry.landed_relpath, &file.tags),
            _ => String::new(),
        };
        let kept = *first.entry((&entry.sha256_landed, occasion)).or_insert(index);
        files[index].duplicate_of = (kept != index).then_some(kept);
    }
}

/// Reads only logs that begin like a shorter one, and each of them once.
fn mark_log_starts(files: &mut [Candidate], landing: &dyn Store) -> Result<()> {
    let logs = (0..files.len()).filter(|&at| files[at].could_count() && files[at].log.head_digests.is_some());
    let logs = logs.sorted_by_key(|&at| files[at].log.bytes_landed).collect_vec();
    let heads =
        |file: &Candidate<'_>| file.log.head_digests.iter().flat_map(|all| all.split(' ')).map(Text::new).collect_vec();
    // The sizes of the logs so far, by the longest head that each has; and those logs by their hash.
    let mut sizes_by_head: HashMap<Text, BTreeSet<u64>> = HashMap::new();
    let mut by_sha256: HashMap<&str, usize> = HashMap::new();
    for index in logs {
        let (own_heads, version) = (heads(&files[index]), files[index].version);
        let alike = own_heads.iter().filter_map(|head| sizes_by_head.get(head));
        let shorter: BTreeSet<u64> =
            alike.flat_map(|sizes| sizes.range(..version.entry.bytes_landed)).copied().collect();
        if !shorter.is_empty() {
            let (mut input, mut start) = (BufReader::new(landing.open(&version.key())?), Hashing::new(io::sink()));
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
    (1, FileRow::TABLE.shape())
}
