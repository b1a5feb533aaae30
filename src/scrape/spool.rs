//! Where one `scrape` command keeps redacted replies until they are landed.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use chrono::TimeDelta;
use itertools::Itertools;

use crate::formats::Tags;
use crate::formats::server::origin::ScrapeRecord;
use crate::formats::server::prometheus::END_OF_REPLY;
use crate::land::{self, Landing, Request, Source};
use crate::pipeline::{Workers, Workspace};
use crate::project::Project;
use crate::redact::Redactor;
use crate::table::{Text, Time};

/// The landing's folder for replies.
const SOURCE: &str = "scrape";
/// Holds the tags, and is locked for as long as the command lives.
const TAGS_FILE: &str = "tags.json";
const SEGMENT_BYTES: usize = 64 << 20;
const SEGMENT_SPAN: TimeDelta = TimeDelta::hours(1);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum ReplyKind {
    Metrics,
    Status,
    /// CSV, with a header.
    Gpus,
}

impl ReplyKind {
    fn of(segment: &Path) -> Option<Self> {
        [Self::Metrics, Self::Status, Self::Gpus]
            .into_iter()
            .find(|kind| segment.extension() == Some(kind.extension().as_ref()))
    }

    fn extension(self) -> &'static str {
        match self {
            Self::Metrics => "prom",
            Self::Status => "jsonl",
            Self::Gpus => "csv",
        }
    }

    fn end_of_reply(self) -> &'static str {
        match self {
            Self::Metrics => END_OF_REPLY,
            Self::Status | Self::Gpus => "\n",
        }
    }
}

pub struct Spool {
    dir: PathBuf,
    tags: Tags,
    _lock: File,
}

impl Spool {
    pub fn create(project: &Project, tags: &Tags, redactor: &Redactor) -> Result<Self> {
        let tags: Tags = tags.iter().map(|(key, value)| redactor.pair(key, value)).collect();
        let dir = project.spool_dir().join(unique_id());
        fs::create_dir_all(&dir).with_context(|| format!("cannot create {}", dir.display()))?;
        fs::write(project.spool_dir().join(".gitignore"), "*\n")?;
        // Locked before it has its name, so that nobody takes it for abandoned.
        let mut file = tempfile::NamedTempFile::new_in(&dir)?;
        file.as_file().lock()?;
        file.write_all(&serde_json::to_vec(&tags)?)?;
        file.as_file().sync_data()?;
        Ok(Self { _lock: file.persist(dir.join(TAGS_FILE))?, dir, tags })
    }

    /// Those whose command is gone.
    pub fn abandoned(project: &Project) -> Result<Vec<Self>> {
        let mut spools = Vec::new();
        for dir in paths_in(&project.spool_dir())? {
            if let Ok(file) = File::open(dir.join(TAGS_FILE))
                && file.try_lock().is_ok()
            {
                let tags = serde_json::from_reader(&file).with_context(|| format!("{}/{TAGS_FILE}", dir.display()))?;
                spools.push(Self { dir, tags, _lock: file });
            }
        }
        Ok(spools)
    }

    pub fn segments(&self) -> Result<Vec<PathBuf>> {
        Ok(paths_in(&self.dir)?.into_iter().filter(|path| ReplyKind::of(path).is_some()).collect())
    }

    /// Lands segments that are no longer written to, and deletes them.
    pub fn land(&self, segments: &[PathBuf], landing: &mut Landing, workspace: &Workspace) -> Result<()> {
        let mut request = Request { tags: self.tags.clone(), ..Request::default() };
        for segment in segments {
            if keep_whole_replies(segment)? > 0 {
                request.sources.push(Source::named(SOURCE, segment)?);
            }
        }
        let landed = land::land(landing, &request, &Workers::local(workspace))?;
        if let Some(failure) = landed.failed.iter().chain(&landed.skipped).next() {
            bail!("not landed: {failure}; the replies stay in {}", self.dir.display());
        }
        Ok(segments.iter().try_for_each(fs::remove_file)?)
    }

    pub fn remove(self) -> Result<()> {
        match fs::remove_dir_all(&self.dir) {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(error.into()),
            _ => Ok(()),
        }
    }
}

/// Such as `20261022T100005Z_3f2a1c9b`.
pub fn unique_name(time: Time) -> String {
    format!("{}_{}", time.format("%Y%m%dT%H%M%SZ"), unique_id())
}

fn unique_id() -> String {
    uuid::Uuid::new_v4().simple().to_string()[..8].to_owned()
}

fn paths_in(dir: &Path) -> Result<Vec<PathBuf>> {
    let entries = match fs::read_dir(dir) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries?,
    };
    let mut paths: Vec<PathBuf> = entries.map_ok(|entry| entry.path()).try_collect()?;
    paths.sort();
    Ok(paths)
}

/// Cuts off a reply that a kill or a full disk left half written, and returns the length that is left.
fn keep_whole_replies(segment: &Path) -> Result<usize> {
    let end = ReplyKind::of(segment).context("not a spool file")?.end_of_reply();
    let length = memchr::memmem::rfind(&fs::read(segment)?, end.as_bytes()).map_or(0, |at| at + end.len());
    File::options().write(true).open(segment)?.set_len(length as u64)?;
    Ok(length)
}

/// The files being appended to, one per target.
pub struct Segments<'a> {
    dir: &'a Path,
    open: BTreeMap<(Text, ReplyKind), Segment>,
}

struct Segment {
    path: PathBuf,
    file: File,
    bytes: usize,
    started_at: Time,
}

impl<'a> Segments<'a> {
    pub fn in_spool(spool: &'a Spool) -> Self {
        Self { dir: &spool.dir, open: BTreeMap::new() }
    }

    /// Returns the target's last segment, if this reply begins a new one.
    pub fn append(&mut self, record: &ScrapeRecord, kind: ReplyKind, bytes: &[u8]) -> Result<Option<PathBuf>> {
        let key = (record.target.clone(), kind);
        let is_full = |segment: &Segment| {
            segment.bytes + bytes.len() > SEGMENT_BYTES || record.scraped_at - segment.started_at >= SEGMENT_SPAN
        };
        let (mut segment, full) = match self.open.remove(&key) {
            Some(segment) if !is_full(&segment) => (segment, None),
            last => (self.begin(record, kind)?, last.map(|segment| segment.path)),
        };
        let has_header = kind == ReplyKind::Gpus && segment.bytes > 0;
        let bytes = if has_header { without_first_line(bytes) } else { bytes };
        segment.file.write_all(bytes).with_context(|| format!("cannot write {}", segment.path.display()))?;
        segment.bytes += bytes.len();
        self.open.insert(key, segment);
        Ok(full)
    }

    fn begin(&self, record: &ScrapeRecord, kind: ReplyKind) -> Result<Segment> {
        let place = record.target.split_once("://").map_or(record.target.as_str(), |(_, place)| place);
        let words =
            place.split(|character: char| !character.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).join("-");
        let path = self.dir.join(format!("{words:.80}_{}.{}", unique_name(record.scraped_at), kind.extension()));
        let file = File::create_new(&path).with_context(|| format!("cannot create {}", path.display()))?;
        Ok(Segment { path, file, bytes: 0, started_at: record.scraped_at })
    }
}

fn without_first_line(bytes: &[u8]) -> &[u8] {
    memchr::memchr(b'\n', bytes).map_or(bytes, |end| &bytes[end + 1..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_day_of_replies_is_a_file_an_hour() {
        let dir = tempfile::tempdir().unwrap();
        let mut segments = Segments { dir: dir.path(), open: BTreeMap::new() };
        let full = (0..17_280).filter_map(|poll| {
            let record =
                ScrapeRecord { target: "a".into(), scraped_at: Time::UNIX_EPOCH + TimeDelta::seconds(5 * poll) };
            segments.append(&record, ReplyKind::Status, b"{}\n").unwrap()
        });
        assert_eq!(full.count(), 23);
        let sizes = paths_in(dir.path()).unwrap().into_iter().map(|path| path.metadata().unwrap().len());
        assert_eq!(sizes.collect_vec(), [720 * 3; 24]);
    }
}
