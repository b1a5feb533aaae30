//! What a trace finds.

use arrow::array::RecordBatch;
use serde::Serialize;

use crate::step::pick::cell;
use crate::table::{Table, Text, Value};

#[derive(Serialize)]
pub struct Trace {
    /// The rows that were asked for, and then those behind them.
    pub tables: Vec<Listing>,
    pub seeds: Vec<SeedRow>,
    pub n_files: usize,
    pub files: Vec<FileLines>,
    pub notes: Vec<String>,
}

/// Some rows of one table.
#[derive(Serialize)]
pub struct Listing {
    #[serde(serialize_with = "name_of")]
    pub table: &'static Table,
    /// What they are to the figure, such as "full boots".
    pub role: &'static str,
    pub n_rows: usize,
    /// The first of them.
    pub rows: Vec<Cells>,
}

fn name_of<S: serde::Serializer>(table: &&Table, serializer: S) -> Result<S::Ok, S::Error> {
    table.name.serialize(serializer)
}

/// A row, in the order of its table's columns.
pub struct Cells(pub Vec<(&'static str, Value)>);

impl Cells {
    pub fn of(table: &Table, batch: &RecordBatch, row: usize) -> Self {
        Self(table.columns().map(|column| (column.name, cell(batch, column.name, row))).collect())
    }

    pub fn get(&self, column: &str) -> &Value {
        self.0.iter().find(|(name, _)| *name == column).map_or(&Value::Null, |(_, value)| value)
    }
}

impl Serialize for Cells {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, value)| (name, value)))
    }
}

#[derive(Serialize)]
pub struct SeedRow {
    pub file: String,
    pub line: i64,
    pub row: Cells,
}

/// One version of a landed file.
#[derive(Serialize)]
pub struct FileLines {
    pub source_file: Text,
    pub sha256: Text,
    pub n_lines: usize,
    /// The first of the lines on which the rows start.
    pub lines: Vec<i64>,
}
