//! One landed file version to its bronze rows.

use std::io::{self, BufReader, Read};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::check::{Fault, check_landed};
use super::log::{HEAD_LENGTHS, IngestLog, LOADED, PARTIAL, REJECTED};
use crate::formats::decode::{Bom, decoded};
use crate::formats::kind::ArchiveKind;
use crate::formats::{self, Format, HEAD_BYTES, Identity};
use crate::lake::Store;
use crate::land::{Entry, Guarded, SKIPPED, staged_key};
use crate::redact::Redactor;
use crate::table::{Output, Problems, Table, Text, View};

/// Raise it when loading as a whole changes; a single format has its own.
const VERSION: u32 = 2;
const REASONS_SHOWN: usize = 5;

/// The ingest log first: it has an entry for every file version, so it says which are loaded.
pub fn tables() -> Vec<&'static Table> {
    let of_formats = formats::all().flat_map(|format| format.tables).copied();
    std::iter::once(IngestLog::TABLE).chain(of_formats).unique_by(|table| table.name).collect()
}

/// Of everything but a file's own bytes that decides its rows. A file of no known dataset could become any.
pub fn logic_fingerprint(dataset: &str, redactor: &Redactor) -> String {
    let logic = |format: &Format| {
        (format.dataset, format.version, format.tables.iter().map(|table| table.shape()).collect_vec())
    };
    let formats = match formats::named(dataset) {
        Some(format) => vec![logic(format)],
        None => formats::all().map(logic).collect(),
    };
    crate::digest::short(&(VERSION, IngestLog::TABLE.shape(), formats, redactor.fingerprint()))
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LoadJob {
    /// Where the landing has the bytes.
    pub key: String,
    pub entry: Entry,
    pub fingerprint: Text,
    /// It was hashed and scanned for secrets moments ago.
    pub is_checked: bool,
    /// It may not have been moved to its key yet.
    pub may_be_staged: bool,
}

impl LoadJob {
    fn open(&self, landing: &dyn Store) -> Result<Box<dyn Read + Send>> {
        let staged_key = staged_key(&self.key, &self.entry.sha256_landed);
        let is_staged = self.may_be_staged && landing.has(&staged_key)?;
        landing.open(if is_staged { &staged_key } else { &self.key })
    }
}

/// Writes one file version's rows and its log entry. If its bytes cannot be had as the manifest lists them, writes
/// nothing and returns why: a failed read is not a loaded file.
pub fn load(job: &LoadJob, landing: &dyn Store, redactor: &Redactor, output: &mut Output) -> Result<Option<Fault>> {
    let fault = if job.is_checked { None } else { check_landed(landing, &job.key, &job.entry, redactor) };
    if let Some(Fault::Unusable(_) | Fault::Unreadable(_)) = fault {
        return Ok(fault);
    }
    let mut log = IngestLog {
        dataset: job.entry.dataset.clone(),
        has_live_secret: fault.is_some(),
        bytes_landed: job.entry.bytes_landed as i64,
        ..IngestLog::default()
    };
    if let Some(problem) = &job.entry.problem {
        output.problem("", None, problem);
    }
    match fault {
        Some(live_secret) => output.problem("", None, live_secret),
        None if job.entry.dataset == SKIPPED => {}
        None => parse(job, landing, &mut log, output)
            .with_context(|| format!("cannot read {}", landing.locate(&job.key)))?,
    }
    log.n_rows = output.rows() as i64;
    let problems = output.problems();
    log.status = Text::new_static(match (problems.fails_strict(), log.n_rows) {
        (false, _) => LOADED,
        (true, 0) => REJECTED,
        (true, _) => PARTIAL,
    });
    log.reason = reason(problems);
    output.push(&log);
    Ok(None)
}

/// An error is the disk's; the file's own faults go to `output`.
fn parse(job: &LoadJob, landing: &dyn Store, log: &mut IngestLog, output: &mut Output) -> Result<()> {
    let mut source = Watched { inner: job.open(landing)?, failure: None };
    let mut input = Guarded::new(decoded(&mut source, Bom::Strip)?, job.entry.bytes_landed);
    if let Err(error) = parse_text(&job.entry, &mut input, log, output) {
        output.problem("", None, error);
    }
    if let Some(problem) = input.problem()? {
        output.problem("", None, problem);
    }
    match source.failure {
        Some(failure) => Err(failure.into()),
        None => Ok(()),
    }
}

fn parse_text(entry: &Entry, input: &mut impl Read, log: &mut IngestLog, output: &mut Output) -> Result<()> {
    let mut head = Vec::with_capacity(HEAD_BYTES.min(entry.bytes_landed as usize + 1));
    input.take(HEAD_BYTES as u64).read_to_end(&mut head)?;
    ensure!(
        ArchiveKind::of(&head).is_none(),
        "it is an archive that was landed as one file; landing its source again reads the files in it"
    );
    let Some(format) = formats::named(&entry.dataset).or_else(|| formats::recognise(&head)) else {
        ensure!(entry.problem.is_some(), "it is of no format that this benchlake reads");
        return Ok(());
    };
    log.dataset = format.dataset.into();
    if matches!(format.identity, Identity::Log) {
        let starts = HEAD_LENGTHS.iter().filter_map(|&length| head.get(..length));
        let mut digests = starts.map(|start| format!("{:08x}", xxhash_rust::xxh3::xxh3_64(start) as u32));
        log.head_digests = Some(digests.join(" ").into());
    }
    let rest = BufReader::with_capacity(if head.len() < HEAD_BYTES { 1 } else { 1 << 18 }, input);
    (format.parse)(&mut head.as_slice().chain(rest), output)
}

fn reason(problems: &Problems) -> Option<Text> {
    if problems.count() == 0 {
        return None;
    }
    let mut reasons = problems.listed.iter().take(REASONS_SHOWN).map(ToString::to_string).collect_vec();
    if problems.count() > reasons.len() as u64 {
        reasons.push(format!("and {} more", problems.count() - reasons.len() as u64));
    }
    Some(reasons.join("; ").into())
}

/// Remembers a failed read, which a parser would report as a fault of the file.
struct Watched<R> {
    inner: R,
    failure: Option<io::Error>,
}

impl<R: Read> Read for Watched<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.inner.read(buffer).map_err(|error| match error.kind() {
            io::ErrorKind::Interrupted => error,
            kind => {
                self.failure = Some(error);
                kind.into()
            }
        })
    }
}
