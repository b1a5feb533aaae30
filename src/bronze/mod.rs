//! Bronze: every landed file version, parsed faithfully, and a log of how that went.

mod check;

use std::io::{self, BufReader, Read};

use anyhow::{Context, Result};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::formats::decode::{Bom, decoded};
use crate::formats::{self, Format, HEAD_BYTES, Identity};
use crate::lake::Store;
use crate::land::{Entry, Guarded, Redactor};
use crate::table::{Output, Problems, Table, Text, View, table};
pub use check::{Fault, LIVE_SECRET, check_landed};

/// Raise it when loading as a whole changes; a single format has its own.
const VERSION: u32 = 1;
const REASONS_SHOWN: usize = 5;
/// The lengths of a log's start that are digested, to find quickly which logs could be the start of which.
pub const HEAD_LENGTHS: [usize; 4] = [16, 128, 2048, 32768];

pub const LOADED: &str = "loaded";
pub const PARTIAL: &str = "partial";
pub const REJECTED: &str = "rejected";

table! {
    /// One row per version of a landed file: whether it was loaded, and if not, why.
    pub struct IngestLog in "bronze_ingest_log", PerFile, key() {
        /// The format that it was read as.
        dataset: Text,
        /// `loaded`, `partial` (some records could not be read) or `rejected` (none could).
        status: Text,
        /// The rows that it gave, in all bronze tables together.
        n_rows: i64,
        /// What could not be read, by line and cause.
        reason: Option<Text>,
        /// The size of the landed file.
        bytes_landed: i64,
        /// For a log, digests of its first bytes: they find logs that are the start of another.
        head_digests: Option<Text>,
    }
}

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
    let candidates = formats::named(dataset).map_or_else(|| formats::all().collect(), |format| vec![format]);
    let formats = candidates.into_iter().map(logic).collect_vec();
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
}

/// Writes one file version's rows and its log entry. If its bytes cannot be had as the manifest lists them, writes
/// nothing and returns why: a failed read is not a loaded file.
pub fn load(job: &LoadJob, landing: &dyn Store, redactor: &Redactor, output: &mut Output) -> Result<Option<Fault>> {
    let fault = if job.is_checked { None } else { check_landed(landing, &job.key, &job.entry, redactor) };
    if let Some(Fault::Unusable(_)) = fault {
        return Ok(fault);
    }
    let mut log = IngestLog {
        dataset: job.entry.dataset.clone(),
        bytes_landed: job.entry.bytes_landed as i64,
        ..IngestLog::default()
    };
    if let Some(problem) = &job.entry.problem {
        output.problem("", None, problem);
    }
    match fault {
        Some(live_secret) => output.problem("", None, live_secret),
        None => parse(job, landing, &mut log, output)
            .with_context(|| format!("cannot read {}", landing.locate(&job.key)))?,
    }
    log.n_rows = output.rows() as i64;
    let problems = output.problems();
    log.status = Text::new_static(match (problems.fails_strict, log.n_rows) {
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
    let mut source = Watched { inner: landing.open(&job.key)?, failure: None };
    let mut input = Guarded::new(decoded(&mut source, Bom::Strip)?, job.entry.bytes_landed);
    let mut read = || {
        let mut head = Vec::with_capacity(HEAD_BYTES.min(job.entry.bytes_landed as usize + 1));
        input.by_ref().take(HEAD_BYTES as u64).read_to_end(&mut head)?;
        let format = formats::named(&job.entry.dataset).or_else(|| formats::recognise(&head));
        let Some(format) = format else {
            anyhow::ensure!(job.entry.problem.is_some(), "it is of no format that this benchlake reads");
            return Ok(());
        };
        log.dataset = format.dataset.into();
        if matches!(format.identity, Identity::Log) {
            let starts = HEAD_LENGTHS.iter().filter_map(|&length| head.get(..length));
            let mut digests = starts.map(|start| format!("{:08x}", xxhash_rust::xxh3::xxh3_64(start) as u32));
            log.head_digests = Some(digests.join(" ").into());
        }
        let rest = BufReader::with_capacity(if head.len() < HEAD_BYTES { 1 } else { 1 << 18 }, &mut input);
        (format.parse)(&mut head.as_slice().chain(rest), output)
    };
    if let Err(error) = read() {
        output.problem("", None, error);
    }
    if let Some(problem) = input.problem()? {
        output.problem("", None, problem);
    }
    source.failure.map_or(Ok(()), |failure| Err(failure.into()))
}

fn reason(problems: &Problems) -> Option<Text> {
    let mut reasons = problems.listed.iter().take(REASONS_SHOWN).map(ToString::to_string).collect_vec();
    if problems.count() > reasons.len() as u64 {
        reasons.push(format!("and {} more", problems.count() - reasons.len() as u64));
    }
    (!reasons.is_empty()).then(|| reasons.join("; ").into())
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
