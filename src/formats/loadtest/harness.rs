//! What a harness is: all that is particular to one, as a value. Each is a file in `harnesses/`.

use anyhow::{Result, ensure};
use arrow::array::RecordBatch;
use serde_json::Value;

use super::bronze::HarnessItem;
use super::console::Console;
use super::lookup::Json;
use super::request::ReportedRequest;
use super::run::ReportedRun;
use crate::formats::format::{Format, Identity};
use crate::project::Analysis;
use crate::table::{Output, Table, View, decode_rows};

pub struct Harness {
    /// The `harness` column, and the `kind` of its runs in `bronze_harness_results`.
    pub name: &'static str,
    /// How its files are recognised and become bronze rows, in the order in which they are tried.
    pub files: &'static [HarnessFile],
    /// How its objects are told from others, if it writes JSON or YAML. One file may hold those of several harnesses.
    pub objects: Option<Objects>,
    /// How its bronze rows map into the vocabulary.
    pub mapping: Mapping,
    pub traits: Traits,
}

pub enum HarnessFile {
    /// Read into the shared bronze tables.
    Shared(SharedFile),
    /// Read by a parser of its own, into the shared tables or into tables of its own.
    Own(&'static Format),
    /// What it prints, which any text or log may hold.
    Console(&'static Console),
}

/// The fields are those of [`Format`].
pub struct SharedFile {
    pub dataset: &'static str,
    /// Raise it when the same bytes give other rows, in bronze or through the mapping.
    pub version: u32,
    pub identity: Identity,
    pub recognise: fn(head: &[u8]) -> bool,
    pub content: Content,
}

#[derive(Clone, Copy)]
pub enum Content {
    /// Result objects: one, a list of them, or one a line.
    Results,
    /// One JSON document, which is never taken for JSON Lines.
    Report,
    /// One YAML document.
    Yaml,
    /// Requests that name no run, each read by this function. Silver finds their summary.
    Requests(ReadRequest),
}

pub type ReadRequest = fn(&HarnessItem) -> ReportedRequest;

impl HarnessFile {
    pub const fn new(dataset: &'static str, version: u32, content: Content, recognise: fn(&[u8]) -> bool) -> Self {
        Self::Shared(SharedFile { dataset, version, identity: Identity::Bytes, recognise, content })
    }
}

pub enum Objects {
    /// Each top-level object is one result.
    Flat {
        /// `None` if the object is another harness's. An error if it is this one's, and cannot be read.
        identify: fn(object: Json) -> Result<Option<ObjectKind>>,
        /// Its members that list requests. They are streamed, an item a row, and left out of the result.
        request_lists: &'static [RequestList],
    },
    Nested(NestedRuns),
}

pub enum ObjectKind {
    /// What the harness's mapping reads.
    Result,
    /// It describes the runs of its folder: see [`Companion`].
    Companion(&'static str),
    /// It is kept in bronze only, with a warning that gives the reason.
    NotARun { kind: &'static str, reason: &'static str },
}

pub struct RequestList {
    pub key: &'static str,
    pub item: ItemShape,
}

#[derive(Clone, Copy)]
pub enum ItemShape {
    Object,
    Number,
    Numbers,
    Any,
}

/// A report object that holds its runs in a list, each with an object of request lists.
pub struct NestedRuns {
    /// The harness's name in messages.
    pub title: &'static str,
    pub runs_key: &'static str,
    pub requests_key: &'static str,
    /// A list of requests that only repeats the others.
    pub repeated_list: &'static str,
    /// Asked before the runs are read, with the members so far, and again with all.
    pub check_report: fn(report: Json) -> Result<()>,
    pub check_run: fn(run: Json) -> Result<()>,
}

pub enum Mapping {
    /// Each of its rows in `bronze_harness_results` is a run, whichever format wrote the row.
    Results(ResultMapping),
    /// Its runs are in the bronze tables of its own format.
    OwnTables(TableMapping),
    /// Its runs are rows of tables whose columns silver reads by their names.
    ByNames,
    /// Each of its rows in `bronze_harness_results` times an engine's startups.
    Startups(fn(result: Json) -> Vec<ReportedStartup>),
}

pub struct ResultMapping {
    pub run: fn(&ResultRow) -> Result<ReportedRun>,
    /// For a result that lists its own requests.
    pub requests: Option<ReadListedRequests>,
    pub companion: Option<Companion>,
}

pub type Items<'a> = &'a mut dyn Iterator<Item = HarnessItem>;
pub type ReadListedRequests = for<'a> fn(result: Json, Items<'a>) -> Box<dyn Iterator<Item = ReportedRequest> + 'a>;

impl ResultMapping {
    pub const fn new(run: fn(&ResultRow) -> Result<ReportedRun>) -> Self {
        Self { run, requests: None, companion: None }
    }
}

/// A row of `bronze_harness_results`, parsed.
pub struct ResultRow<'a> {
    /// The landed file.
    pub path: &'a str,
    pub result: Json<'a>,
    /// The report around it, for [`NestedRuns`].
    pub report: Json<'a>,
    /// How many requests it lists.
    pub n_listed: i64,
}

/// An object that says what the runs of its folder leave out.
pub struct Companion {
    pub kind: &'static str,
    pub complete: fn(run: &mut ReportedRun, companion: Json),
}

pub struct TableMapping {
    pub runs: fn(&mut dyn BronzeFile, &Analysis, &mut Output) -> Result<Vec<RunInFile>>,
    pub requests: fn(&mut dyn BronzeFile, &mut dyn RequestSink) -> Result<()>,
}

pub struct RunInFile {
    pub run: ReportedRun,
    pub run_index: i64,
    pub source_line: i64,
    /// A digest of what was measured, which stays the same in a copy of the file.
    pub measured: String,
    /// How many requests the file lists for it.
    pub n_listed: i64,
}

pub type Batches<'a> = Box<dyn Iterator<Item = Result<RecordBatch>> + 'a>;

/// The bronze rows of one landed file.
pub trait BronzeFile {
    fn path(&self) -> &str;
    fn batches(&mut self, table: &'static Table, columns: &'static [&'static str]) -> Result<Batches<'_>>;
}

impl dyn BronzeFile + '_ {
    /// Streams the rows of one table, in the order written.
    pub fn scan<V: View>(&mut self, mut each: impl FnMut(V)) -> Result<()> {
        for batch in self.batches(V::TABLE, V::COLUMNS)? {
            decode_rows(&batch?)?.for_each(&mut each);
        }
        Ok(())
    }
}

pub trait RequestSink {
    fn add(&mut self, run_index: i64, request: ReportedRequest);
    /// Says that the runs so far have no more requests, so that their values need not be held.
    fn end_runs(&mut self);
}

pub struct ReportedStartup {
    /// The engine, unless a tag names it.
    pub engine: &'static str,
    pub phase: &'static str,
    pub iteration: i64,
    /// An error if the file has something else in its place.
    pub startup_s: Result<f64>,
    pub compilation_s: Option<f64>,
    pub encoder_compilation_s: Option<f64>,
}

/// What later layers may ask about a harness, in place of its name.
#[derive(Clone, Copy)]
pub struct Traits {
    /// It adds run after run to one file, so that a file and not a folder holds the runs of one system.
    pub appends: bool,
    /// Its files give the system a name.
    pub names_system: bool,
    /// At an unlimited rate it keeps sending until its time is up, where others send everything at once.
    pub sends_until_time_is_up: bool,
    /// One file of requests covers all the runs of its folder, which ran one after another.
    pub stages_share_requests: bool,
    /// The times of its requests are Unix time.
    pub has_unix_clock: bool,
    /// Its summary weights TPOT by tokens, or takes it from timings that its requests do not keep.
    pub has_own_tpot: bool,
    /// Whether it gave a file this name by itself, from the run's own figures. Such a name says nothing of the system.
    pub is_default_name: fn(file_name: &str) -> bool,
}

impl Traits {
    pub const NONE: Self = Self {
        appends: false,
        names_system: false,
        sends_until_time_is_up: false,
        stages_share_requests: false,
        has_unix_clock: false,
        has_own_tpot: false,
        is_default_name: |_| false,
    };
}

/// Refuses a schema version that is stated and not known.
pub fn check_version(harness: &str, version: Json, known: &[&str]) -> Result<()> {
    let version = match version.0 {
        Value::Null => return Ok(()),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    ensure!(
        known.iter().any(|known| known.trim_end_matches(".0") == version.trim_end_matches(".0")),
        "{harness} schema version {version} is not supported (known: {}); a benchlake that supports it will load the file",
        known.join(", ")
    );
    Ok(())
}
