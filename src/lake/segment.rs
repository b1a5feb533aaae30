//! Which landed files' rows a per-file table's Parquet file holds. Its footer lists them.

use serde::{Deserialize, Serialize};

use crate::table::Text;

/// The footer entry that lists the segments in order, each with its row count.
pub(super) const SEGMENTS_KEY: &str = "benchlake.segments";

/// One version of one landed file.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct FileId {
    pub path: Text,
    pub sha256: Text,
}

/// One file version's rows in a per-file table.
#[derive(Clone, Debug, Serialize)]
pub struct Segment {
    #[serde(flatten)]
    pub id: FileId,
    pub fingerprint: Text,
}

/// A [`Segment`] as a footer has it. Every run reads thousands, and serde is slow to read what is flattened.
#[derive(Deserialize)]
pub(super) struct ListedSegment {
    pub path: Text,
    pub sha256: Text,
    pub fingerprint: Text,
}

/// Where a per-file table holds one file version's rows: always together, in one Parquet file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Span {
    pub key: Text,
    pub offset: u64,
    pub rows: u64,
    /// Of the logic and context that made the rows.
    pub fingerprint: Text,
}
