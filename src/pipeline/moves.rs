//! The gold figures that differ between two runs.

use std::collections::BTreeSet;

use anyhow::Result;
use itertools::{EitherOrBoth, Itertools};
use serde::Serialize;

use super::history::History;
use super::registry;
use crate::lake::{Columns, Pin, RunRecord, Snapshot};
use crate::table::{Layer, Table, Value};

/// Key columns that change with a file's bytes, and the columns that say where a row came from without them.
const HASHES: [&str; 3] = ["source_sha256", "run_id", "request_id"];
const PLACE: [&str; 3] = ["source_file", "source_line", "run_index"];

#[derive(Serialize)]
pub struct TableMoves {
    pub table: String,
    /// `None` where a run has no such table.
    pub rows_before: Option<u64>,
    pub rows: Option<u64>,
    /// `None` if one of the two versions is gone.
    pub changes: Option<Vec<Move>>,
}

#[derive(Serialize)]
pub struct Move {
    /// The columns that identify the row, with their values.
    #[serde(serialize_with = "as_object")]
    pub row: Vec<(String, Value)>,
    #[serde(flatten)]
    pub change: Change,
}

#[derive(Serialize)]
#[serde(tag = "change", rename_all = "lowercase")]
pub enum Change {
    Moved { column: String, before: Value, after: Value },
    Added,
    Removed,
}

fn as_object<S: serde::Serializer>(row: &[(String, Value)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(row.iter().map(|(name, value)| (name, value)))
}

/// Table by table.
pub fn between(history: &History, before: &RunRecord, after: &RunRecord) -> Result<Vec<TableMoves>> {
    let names: BTreeSet<&String> = before.tables.keys().chain(after.tables.keys()).collect();
    let mut moves = Vec::new();
    for name in names.into_iter().filter(|name| Layer::of(name) == Layer::Gold) {
        let (old, new) = (before.tables.get(name), after.tables.get(name));
        if old.map(|pin| &pin.digest) == new.map(|pin| &pin.digest) {
            continue;
        }
        let mut changes = None;
        if new.is_some() && history.check_kept(before, name).is_ok() && history.check_kept(after, name).is_ok() {
            let old_rows = TableVersion::read(&history.tables_at(before), name)?;
            let found = compare(name, &old_rows, &TableVersion::read(&history.tables_at(after), name)?);
            if found.is_empty() {
                continue;
            }
            changes = Some(found);
        }
        moves.push(TableMoves {
            table: name.clone(),
            rows_before: old.map(Pin::rows),
            rows: new.map(Pin::rows),
            changes,
        });
    }
    Ok(moves)
}

#[derive(Default)]
struct TableVersion {
    columns: Vec<String>,
    rows: Vec<Vec<Value>>,
}

struct KeyedRow<'a> {
    /// The key's cells as text.
    key: String,
    cells: &'a [Value],
}

impl TableVersion {
    fn read(tables: &Snapshot, table_name: &str) -> Result<Self> {
        let mut version = Self::default();
        for batch in tables.batches(table_name, Columns::All) {
            let batch = batch?;
            version.columns = batch.schema().fields().iter().map(|field| field.name().clone()).collect();
            for row in 0..batch.num_rows() {
                version.rows.push(batch.columns().iter().map(|array| Value::at(array, row)).collect());
            }
        }
        Ok(version)
    }

    fn cell<'a>(&self, row: &'a [Value], column: &str) -> &'a Value {
        self.columns.iter().position(|own| own == column).map_or(&Value::Null, |at| &row[at])
    }

    fn key_cells(&self, row: &[Value], key: &[&str]) -> Vec<(String, Value)> {
        key.iter().map(|&column| (column.to_owned(), self.cell(row, column).clone())).collect()
    }

    fn sorted_by(&self, key: &[&str]) -> Vec<KeyedRow<'_>> {
        let text = |row| format!("{:?}", key.iter().map(|column| self.cell(row, column)).collect_vec());
        let keyed = self.rows.iter().map(|row| KeyedRow { key: text(row), cells: row });
        keyed.sorted_by(|a, b| a.key.cmp(&b.key)).collect()
    }

    fn is_unique_by(&self, key: &[&str]) -> bool {
        self.sorted_by(key).iter().tuple_windows().all(|(a, b)| a.key != b.key)
    }

    fn has_numbers_in(&self, column: usize) -> bool {
        self.rows.iter().any(|row| matches!(row[column], Value::Int(_) | Value::Float(_)))
    }
}

/// What identifies a row in both versions. For a model, it is the fewest leading columns that will do.
fn key_of<'a>(table_name: &str, before: &'a TableVersion, after: &'a TableVersion) -> Vec<&'a str> {
    let sample = if after.rows.is_empty() { before } else { after };
    let columns = sample.columns.iter().map(String::as_str).collect_vec();
    let is_key = |key: &[&str]| before.is_unique_by(key) && after.is_unique_by(key);
    if let Some(table) = registry::table(table_name)
        && !table.key.is_empty()
    {
        let readable = key_without_hashes(table, &columns);
        return if !readable.is_empty() && is_key(&readable) { readable } else { table.key.to_vec() };
    }
    let labels = (0..columns.len()).take_while(|&at| !sample.has_numbers_in(at)).count();
    let length = (labels..columns.len()).find(|&length| is_key(&columns[..length])).unwrap_or(columns.len());
    columns[..length].to_vec()
}

/// A replaced file has new hashes, and its figures should still show as moved.
fn key_without_hashes(table: &Table, columns: &[&str]) -> Vec<&'static str> {
    let mut key = Vec::new();
    if table.key.iter().any(|column| HASHES.contains(column) && *column != "source_sha256") {
        key.extend(PLACE.into_iter().filter(|column| columns.contains(column)));
    }
    key.extend(table.key.iter().copied().filter(|column| !HASHES.contains(column)));
    key.into_iter().unique().collect()
}

/// Figures that moved come first, then the rows that came and went.
fn compare(table_name: &str, before: &TableVersion, after: &TableVersion) -> Vec<Move> {
    let key = key_of(table_name, before, after);
    let columns = after.columns.iter().chain(&before.columns).unique();
    let figures = columns.filter(|name| !HASHES.contains(&name.as_str())).collect_vec();
    let mut moves = Vec::new();
    for pair in before.sorted_by(&key).into_iter().merge_join_by(after.sorted_by(&key), |a, b| a.key.cmp(&b.key)) {
        match pair {
            EitherOrBoth::Left(old) => {
                moves.push(Move { row: before.key_cells(old.cells, &key), change: Change::Removed })
            }
            EitherOrBoth::Right(new) => {
                moves.push(Move { row: after.key_cells(new.cells, &key), change: Change::Added })
            }
            EitherOrBoth::Both(old, new) => {
                for &column in &figures {
                    let (was, is) = (before.cell(old.cells, column), after.cell(new.cells, column));
                    if was != is {
                        let change = Change::Moved { column: column.clone(), before: was.clone(), after: is.clone() };
                        moves.push(Move { row: after.key_cells(new.cells, &key), change });
                    }
                }
            }
        }
    }
    moves.sort_by_key(|one| !matches!(one.change, Change::Moved { .. }));
    moves
}
