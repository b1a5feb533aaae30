//! Ways to pick rows of a table.

use std::collections::{BTreeSet, HashSet};

use anyhow::{Context, Result};
use arrow::array::{ArrayRef, RecordBatch};
use itertools::Itertools;

use super::Cells;
use crate::condition::Condition;
use crate::table::{Table, Text, Value, View, comparable_rows, decode_rows};

type Mask<'a> = dyn Fn(&RecordBatch) -> Result<Vec<bool>> + 'a;

/// Which rows of a table to take.
pub struct Pick<'a> {
    /// The only landed paths worth reading in a per-file table, if they are known.
    pub files: Option<BTreeSet<Text>>,
    pub mask: Box<Mask<'a>>,
}

impl<'a> Pick<'a> {
    fn new(mask: impl Fn(&RecordBatch) -> Result<Vec<bool>> + 'a) -> Self {
        Self { files: None, mask: Box::new(mask) }
    }

    pub fn in_files(self, files: impl IntoIterator<Item = Text>) -> Self {
        Self { files: Some(files.into_iter().collect()), ..self }
    }
}

fn column<'b>(batch: &'b RecordBatch, name: &str) -> Result<&'b ArrayRef> {
    batch.column_by_name(name).with_context(|| format!("column {name} is missing: `benchlake run` updates the tables"))
}

/// Null if the table has no such column.
pub fn cell(batch: &RecordBatch, name: &str, row: usize) -> Value {
    batch.column_by_name(name).map_or(Value::Null, |array| Value::at(array, row))
}

pub fn cells(table: &Table, batch: &RecordBatch, row: usize) -> Cells {
    Cells(table.columns().map(|column| (column.name, cell(batch, column.name, row))).collect())
}

pub fn meeting(conditions: &[Condition]) -> Pick<'_> {
    Pick::new(|batch| {
        let columns: Vec<_> = conditions.iter().map(|condition| column(batch, &condition.column)).try_collect()?;
        let meets = |row| conditions.iter().zip(&columns).all(|(wanted, array)| wanted.holds(&Value::at(array, row)));
        Ok((0..batch.num_rows()).map(meets).collect())
    })
}

pub fn such_that<'a, V: View>(is_wanted: impl Fn(&V) -> bool + 'a) -> Pick<'a> {
    Pick::new(move |batch| Ok(decode_rows(batch)?.map(|row| is_wanted(&row)).collect()))
}

/// As [`such_that`] for a per-file table, whose row type lacks its file: the test also gets the path and the sha256.
pub fn in_file_such_that<'a, V: View>(is_wanted: impl Fn((Text, Text), V) -> bool + 'a) -> Pick<'a> {
    Pick::new(move |batch| {
        // A per-file table's batch is of one file.
        let file = ["source_file", "source_sha256"].map(|name| Text::from(cell(batch, name, 0).to_string()));
        Ok(decode_rows(batch)?.map(|row| is_wanted(file.clone().into(), row)).collect())
    })
}

/// The rows of a gold table that are being followed.
#[derive(Default)]
pub struct Rows(pub Vec<RecordBatch>);

impl Rows {
    pub fn typed<V: View>(&self) -> Result<Vec<V>> {
        self.0.iter().map(decode_rows).flatten_ok().collect()
    }

    /// The rows of another table that equal one of these in all the columns. Nulls are equal.
    pub fn sharing(&self, columns: &'static [&'static str]) -> Result<Pick<'static>> {
        self.joined(columns, columns)
    }

    pub fn joined(&self, ours: &[&str], theirs: &'static [&'static str]) -> Result<Pick<'static>> {
        let keys_of = |batch: &RecordBatch, names: &[&str]| {
            let arrays: Vec<_> = names.iter().map(|name| column(batch, name).cloned()).try_collect()?;
            comparable_rows(&arrays)
        };
        let mut keys = HashSet::<Vec<u8>>::new();
        for batch in &self.0 {
            keys.extend(keys_of(batch, ours)?.iter().map(|key| key.data().to_vec()));
        }
        Ok(Pick::new(move |batch| Ok(keys_of(batch, theirs)?.iter().map(|key| keys.contains(key.data())).collect())))
    }
}
