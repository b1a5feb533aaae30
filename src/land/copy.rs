//! One source file to a staged, redacted copy. It needs nothing but its arguments, so it can run anywhere.

use std::io::{self, Read, Write};
use std::time::SystemTime;

use anyhow::{Context, Result};
use chrono::SecondsFormat;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use super::discover::Candidate;
use super::entry::{Entry, staged_key};
use super::growth::{ends_between_records, has_grown_into, is_redacted_start_of};
use super::guard::{Failure, Guarded};
use super::recognise::{Recognised, Unidentified};
use super::secrets::has_credential;
use super::skipped::Skip;
use crate::digest::{Hashing, sha256_of};
use crate::formats::HEAD_BYTES;
use crate::formats::decode::{Bom, decoded};
use crate::lake::Store;
use crate::overlap::{has_idle_core, write_behind};
use crate::redact::Redactor;
use crate::table::{Text, Time};

/// A file this large is hashed and written on one thread while another scans it.
const TWO_THREADS_FROM_BYTES: u64 = 16 << 20;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CopyJob {
    pub landed_relpath: String,
    pub source: Candidate,
    /// Its path matches a `[formats.NAME]` mapping.
    pub is_claimed: bool,
    /// The version that the landing has now.
    pub previous: Option<Entry>,
    /// Stage the copy even if it equals `previous`, whose bytes are missing or in doubt.
    pub restores: bool,
    /// If it has grown, keep `previous` as an earlier version.
    pub keeps_start: bool,
}

pub trait Copier {
    /// Runs [`copy`] for each job, on any thread or machine. The results are in the order of the jobs.
    fn copy_all(&self, jobs: &[CopyJob]) -> Result<Vec<Copied>>;
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Copied {
    Skipped(Skip),
    /// Its members are landed in its place.
    Archive,
    Unreadable(String),
    Landed(Box<StagedCopy>),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct StagedCopy {
    /// It has no tags yet.
    pub entry: Entry,
    pub change: Change,
    /// The version that it follows held a secret, which the rules of its time had missed.
    pub uncovered_secret: bool,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub enum Change {
    None,
    New,
    /// The earlier bytes are the start of the new ones, or are no longer there to be kept.
    Grown,
    /// With the version that it has grown from, which is staged for `_replaced/`.
    GrownFrom(Box<Entry>),
    /// The source is the same, and the rules of redaction are not.
    Recopied,
    /// With the earlier version, which is staged for `_replaced/`.
    Replaced(Box<Entry>),
    /// The listed bytes are put back. With what stood in their place, unless that was only their start.
    Restored(Option<Box<Entry>>),
}

/// An error is the landing's; the source's own failures are in the result.
pub fn copy(job: &CopyJob, landing: &dyn Store, redactor: &Redactor) -> Result<Copied> {
    let failed = || format!("cannot land {}", job.landed_relpath);
    let redacted = redact_source(&job.landed_relpath, &job.source, job.is_claimed, landing, redactor);
    let (file, entry) = match redacted.with_context(failed)? {
        Redacted::Skipped(skip) => return Ok(Copied::Skipped(skip)),
        Redacted::Archive => return Ok(Copied::Archive),
        Redacted::Unreadable(error) => {
            return Ok(Copied::Unreadable(format!("{}: {error}", job.source.path.display())));
        }
        Redacted::Copy(file, entry) => (file, entry.at(&job.landed_relpath)),
    };
    let staged = compare_with_previous(job, entry, &file, landing, redactor).with_context(failed)?;
    if staged.change != Change::None {
        landing.put(file, &staged_key(&job.landed_relpath, &staged.entry.sha256_landed))?;
    }
    Ok(Copied::Landed(Box::new(staged)))
}

pub(super) enum Redacted {
    Skipped(Skip),
    Archive,
    Unreadable(io::Error),
    /// A scratch file, and its entry without a path.
    Copy(NamedTempFile, Box<Entry>),
}

pub(super) fn redact_source(
    path: &str,
    candidate: &Candidate,
    is_claimed: bool,
    landing: &dyn Store,
    redactor: &Redactor,
) -> Result<Redacted> {
    let mut source = match OpenSource::of(candidate) {
        Ok(source) => source,
        Err(error) => return Ok(Redacted::Unreadable(error)),
    };
    let file = Unidentified { path, head: &source.head, is_claimed };
    let dataset = match (file.recognise(&mut source.rest), &source.rest.failure) {
        (Recognised::Format(format), _) => format.dataset,
        (Recognised::Archive, _) => return Ok(Redacted::Archive),
        (Recognised::Unknown(_), Some(Failure::Disk(_))) => "unknown",
        (Recognised::Unknown(_), Some(_)) if source.head.len() < HEAD_BYTES => "unknown",
        (Recognised::Unknown(kind), _) => return Ok(Redacted::Skipped(file.skip(kind, redactor)?)),
    };
    // The search for a format went on past the head.
    if source.rest.bytes_read > source.head.len() as u64 {
        source = match OpenSource::of(candidate) {
            Ok(source) => source,
            Err(error) => return Ok(Redacted::Unreadable(error)),
        };
    }

    let mut text = source.head.as_slice().chain(&mut source.rest);
    let (mut file, mut entry) = redacted_copy(&mut text, candidate.bytes, landing, redactor)?;
    if let Some(Failure::TooLarge) = source.rest.failure {
        (file, entry) = redacted_copy(&mut io::empty(), 0, landing, redactor)?;
    }
    entry.problem = match source.rest.problem() {
        Ok(problem) => problem,
        Err(error) => return Ok(Redacted::Unreadable(error)),
    };
    if entry.redactions.is_empty() {
        let is_verbatim = source.is_plain && entry.bytes_landed >= candidate.bytes;
        entry.sha256_source = if is_verbatim { Some(entry.sha256_landed.clone()) } else { hash_of(candidate) };
    }
    let entry = Entry {
        dataset: dataset.into(),
        is_claimed,
        archive_parts: candidate.member.as_ref().map(|member| member.archive_parts),
        bytes_source: Some(candidate.bytes),
        source_mtime_utc: candidate.modified.map(to_the_second),
        ..entry
    };
    Ok(Redacted::Copy(file, Box::new(entry)))
}

/// A source file's decoded text, with enough of it read to recognise its format.
struct OpenSource {
    head: Vec<u8>,
    rest: Guarded<Box<dyn Read>>,
    /// Decoding leaves it as it is.
    is_plain: bool,
}

impl OpenSource {
    fn of(source: &Candidate) -> io::Result<Self> {
        let mut file = source.open()?;
        let mut first_bytes = Vec::new();
        file.by_ref().take(4).read_to_end(&mut first_bytes)?;
        let text: Box<dyn Read> = Box::new(decoded(io::Cursor::new(first_bytes.clone()).chain(file), Bom::Keep)?);
        let mut rest = Guarded::new(text, source.bytes);
        let mut head = Vec::with_capacity(HEAD_BYTES.min(source.bytes as usize + 1));
        rest.by_ref().take(HEAD_BYTES as u64).read_to_end(&mut head)?;
        if let Some(Failure::Disk(error)) = rest.failure {
            return Err(error);
        }
        // Decoding changes a file's first bytes if it changes any.
        Ok(Self { is_plain: head.starts_with(&first_bytes), head, rest })
    }
}

fn to_the_second(time: SystemTime) -> Text {
    Time::from(time).to_rfc3339_opts(SecondsFormat::Secs, true).into()
}

fn compare_with_previous(
    job: &CopyJob,
    entry: Entry,
    file: &NamedTempFile,
    landing: &dyn Store,
    redactor: &Redactor,
) -> Result<StagedCopy> {
    let Some(previous) = &job.previous else {
        return Ok(StagedCopy { entry, change: Change::New, uncovered_secret: false });
    };
    let (key, is_same) = (&previous.landed_relpath, previous.sha256_landed == entry.sha256_landed);
    if is_same && !job.restores {
        return Ok(StagedCopy { entry, change: Change::None, uncovered_secret: false });
    }
    if !landing.has(key)? {
        let change = if is_same { Change::Restored(None) } else { Change::Grown };
        return Ok(StagedCopy { entry, change, uncovered_secret: false });
    }

    // The earlier version passes the redactor again, so that a secret that it has since learnt of is not kept.
    let mut text = decoded(landing.open(key)?, Bom::Keep)?;
    let (earlier_file, earlier) = redacted_copy(&mut text, previous.bytes_landed, landing, redactor)?;
    let uncovered_secret = has_credential(&earlier.redactions);
    let rules_matter = !previous.redactions.is_empty() || !entry.redactions.is_empty();
    let is_contained = has_grown_into(&earlier_file, file)?
        || (rules_matter && is_redacted_start_of(landing.open(key)?, job.source.text()?, file.reopen()?)?);
    let is_recopied = rules_matter && previous.bytes_source == entry.bytes_source;
    let keeps_start = job.keeps_start && !is_same && !is_recopied && ends_between_records(&earlier_file)?;
    let keep = || -> Result<Box<Entry>> {
        let kept = previous.clone().redacted_to(earlier);
        landing.put(earlier_file, &staged_key(&kept.replaced_key(), &kept.sha256_landed))?;
        Ok(Box::new(kept))
    };
    let change = match (is_same, is_contained) {
        (true, true) => Change::Restored(None),
        (true, false) => Change::Restored(Some(keep()?)),
        (false, false) => Change::Replaced(keep()?),
        (false, true) if is_recopied => Change::Recopied,
        (false, true) if keeps_start => Change::GrownFrom(keep()?),
        (false, true) => Change::Grown,
    };
    Ok(StagedCopy { entry, change, uncovered_secret })
}

/// A scratch file with the redacted bytes, and an entry that describes just those bytes.
pub(super) fn redacted_copy(
    input: &mut dyn Read,
    about_bytes: u64,
    landing: &dyn Store,
    redactor: &Redactor,
) -> Result<(NamedTempFile, Entry)> {
    let mut output = Hashing::new(LineCounting { inner: landing.scratch()?, breaks: 0, is_mid_line: false });
    let mut redact = |output: &mut dyn Write| redactor.copy(input, output).map(|found| found.counts);
    let is_shared = about_bytes >= TWO_THREADS_FROM_BYTES && has_idle_core();
    let redactions = if is_shared { write_behind(&mut output, redact) } else { redact(&mut output) }?;
    let (sha256_landed, bytes_landed) = (output.sha256().into(), output.bytes);
    let LineCounting { inner: file, breaks, is_mid_line } = output.into_inner();
    let lines = Some(breaks + u64::from(is_mid_line));
    Ok((file, Entry { sha256_landed, bytes_landed, lines, redactions, ..Entry::default() }))
}

fn hash_of(source: &Candidate) -> Option<Text> {
    source.open().and_then(sha256_of).ok().map(Text::from)
}

struct LineCounting<W> {
    inner: W,
    breaks: u64,
    is_mid_line: bool,
}

impl<W: Write> Write for LineCounting<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = &bytes[..self.inner.write(bytes)?];
        self.breaks += memchr::memchr_iter(b'\n', written).count() as u64;
        if let Some(&last) = written.last() {
            self.is_mid_line = last != b'\n';
        }
        Ok(written.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}
