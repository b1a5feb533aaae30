//! One source file to a staged, redacted copy. It needs nothing but its arguments, so it can run anywhere.

use std::io::{self, BufRead, BufReader, Read, Write};

use anyhow::{Context, Result};
use chrono::SecondsFormat;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use super::discover::Candidate;
use super::guard::{Failure, Guarded};
use super::manifest::Entry;
use super::redact::{Redactor, without_trailing_marker};
use crate::digest::Hashing;
use crate::formats::decode::{Bom, decoded};
use crate::formats::{self, HEAD_BYTES};
use crate::lake::{STAGING, Store};
use crate::overlap::{has_idle_core, write_behind};
use crate::table::Time;

/// A file this large is hashed and written on one thread while another scans it.
const TWO_THREADS_FROM_BYTES: u64 = 16 << 20;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CopyJob {
    pub landed_relpath: String,
    pub source: Candidate,
    /// The version that the landing has now.
    pub previous: Option<Entry>,
    /// Stage the copy even if it equals `previous`, whose bytes are missing or in doubt.
    pub restores: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Copied {
    UnknownFormat,
    Unreadable(String),
    /// The entry has no tags yet.
    Landed(Box<Entry>, Change),
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub enum Change {
    None,
    New,
    /// The earlier bytes are the start of the new ones, or are no longer there to be kept.
    Grown,
    /// With the earlier version, which is staged for `_replaced/`.
    Replaced(Box<Entry>),
    /// The listed bytes are put back. With what stood in their place, unless that was only their start.
    Restored(Option<Box<Entry>>),
}

/// Where bytes wait for the manifest that lists them.
pub fn staged_key(key: &str, sha256: &str) -> String {
    format!("{STAGING}/{sha256}-{:016x}", xxhash_rust::xxh3::xxh3_64(key.as_bytes()))
}

/// An error is the landing's; the source's own failures are in the result.
pub fn copy(job: &CopyJob, landing: &dyn Store, redactor: &Redactor) -> Result<Copied> {
    let unreadable = |error: io::Error| Copied::Unreadable(format!("{}: {error}", job.source.path.display()));
    let mut first_bytes = Vec::new();
    let open = |mut file: Box<dyn Read>| {
        file.by_ref().take(4).read_to_end(&mut first_bytes)?;
        decoded(io::Cursor::new(first_bytes.clone()).chain(file), Bom::Keep)
    };
    let mut input = match job.source.open().and_then(open) {
        Ok(input) => Guarded::new(input, job.source.bytes),
        Err(error) => return Ok(unreadable(error)),
    };
    let mut head = Vec::with_capacity(HEAD_BYTES.min(job.source.bytes as usize + 1));
    input.by_ref().take(HEAD_BYTES as u64).read_to_end(&mut head)?;
    let dataset = match (formats::recognise(&head), input.failure.take()) {
        (_, Some(Failure::Disk(error))) => return Ok(unreadable(error)),
        (None, None) => return Ok(Copied::UnknownFormat),
        (format, failure) => {
            input.failure = failure;
            format.map_or("unknown", |format| format.dataset)
        }
    };

    let failed = || format!("cannot land {}", job.landed_relpath);
    let (mut file, mut entry) =
        redacted_copy(&mut head.as_slice().chain(&mut input), job.source.bytes, landing, redactor)
            .with_context(failed)?;
    if let Some(Failure::TooLarge) = input.failure {
        (file, entry) = redacted_copy(&mut io::empty(), 0, landing, redactor).with_context(failed)?;
    }
    entry.problem = match input.problem() {
        Ok(problem) => problem,
        Err(error) => return Ok(unreadable(error)),
    };
    if entry.redactions.is_empty() {
        // Decoding changes a file's first bytes if it changes any.
        let is_verbatim = entry.bytes_landed >= job.source.bytes && head.starts_with(&first_bytes);
        entry.sha256_source = if is_verbatim { Some(entry.sha256_landed.clone()) } else { hash_of(&job.source) };
    }
    let entry = Entry {
        dataset: dataset.into(),
        bytes_source: Some(job.source.bytes),
        source_mtime_utc: job
            .source
            .modified
            .map(|time| Time::from(time).to_rfc3339_opts(SecondsFormat::Secs, true).into()),
        ..entry.at(&job.landed_relpath)
    };

    let change = match &job.previous {
        None => Change::New,
        Some(previous) if previous.sha256_landed == entry.sha256_landed && !job.restores => Change::None,
        Some(previous) => match keep_unless_grown(previous, &file, landing, redactor).with_context(failed)? {
            kept if previous.sha256_landed == entry.sha256_landed => Change::Restored(kept),
            Some(kept) => Change::Replaced(kept),
            None => Change::Grown,
        },
    };
    if change != Change::None {
        landing.put(file, &staged_key(&job.landed_relpath, &entry.sha256_landed))?;
    }
    Ok(Copied::Landed(Box::new(entry), change))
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

/// The earlier version passes the redactor again, so that a secret that it has since learnt of is not kept.
fn keep_unless_grown(
    previous: &Entry,
    new: &NamedTempFile,
    landing: &dyn Store,
    redactor: &Redactor,
) -> Result<Option<Box<Entry>>> {
    if landing.sizes(&[previous.landed_relpath.to_string()])? == [None] {
        return Ok(None);
    }
    let mut earlier = decoded(landing.open(&previous.landed_relpath)?, Bom::Keep)?;
    let (file, copy) = redacted_copy(&mut earlier, previous.bytes_landed, landing, redactor)?;
    if is_start_of(&file, copy.bytes_landed, new)? {
        return Ok(None);
    }
    let kept = previous.clone().redacted_to(copy);
    landing.put(file, &staged_key(&kept.replaced_key(), &kept.sha256_landed))?;
    Ok(Some(Box::new(kept)))
}

/// A marker at the very end may stand for a secret that was still being written, so it is not compared.
fn is_start_of(earlier: &NamedTempFile, earlier_bytes: u64, later: &NamedTempFile) -> io::Result<bool> {
    let mut tail = vec![0; earlier_bytes.min(256) as usize];
    let tail_at = earlier_bytes - tail.len() as u64;
    std::os::unix::fs::FileExt::read_exact_at(earlier.as_file(), &mut tail, tail_at)?;
    let compared = tail_at + without_trailing_marker(&tail).len() as u64;
    let (mut earlier, mut later) =
        (BufReader::with_capacity(1 << 16, earlier.reopen()?.take(compared)), later.reopen()?);
    let mut block = Vec::new();
    loop {
        let expected = earlier.fill_buf()?;
        block.clear();
        Read::by_ref(&mut later).take(expected.len() as u64).read_to_end(&mut block)?;
        if expected.is_empty() || block != expected {
            return Ok(block == expected);
        }
        earlier.consume(block.len());
    }
}

fn hash_of(source: &Candidate) -> Option<crate::table::Text> {
    let mut hashing = Hashing::new(io::sink());
    io::copy(&mut source.open().ok()?, &mut hashing).ok()?;
    Some(hashing.sha256().into())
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
        self.is_mid_line = written.last().map_or(self.is_mid_line, |&last| last != b'\n');
        Ok(written.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}
