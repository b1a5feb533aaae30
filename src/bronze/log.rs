//! `bronze_ingest_log`: how the loading of each file version went.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use itertools::Itertools;

use crate::lake::{FileId, Snapshot};
use crate::table::{Text, View, table};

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
        /// Whether it was rejected because it holds a credential.
        has_live_secret: bool,
        /// The size of the landed file.
        bytes_landed: i64,
        /// For a log, digests of its first bytes: they find logs that are the start of another.
        head_digests: Option<Text>,
    }
}

/// The whole log, by file version.
pub fn ingest_log(tables: &Snapshot) -> Result<BTreeMap<FileId, IngestLog>> {
    let mut reader = tables.span_reader();
    let mut log = BTreeMap::new();
    for (id, span) in tables.spans(IngestLog::TABLE)?.iter().sorted_by_key(|(_, span)| (&span.key, span.offset)) {
        let row = reader.read(span, |rows| rows.next())?.with_context(|| format!("no log entry for {}", id.path))?;
        log.insert(id.clone(), row);
    }
    Ok(log)
}
