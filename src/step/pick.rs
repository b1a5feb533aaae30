//! Ways to pick rows of a table.

use std::collections::{BTreeSet, HashSet};

use anyhow::{Context, Result};
use arrow::array::{ArrayRef, RecordBatch};
use itertools::Itertools;

use crate::condition::Condition;
use crate::table::{Text, Value, View, comparable_rows, decode_rows};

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

    /// Only those of the rows whose cell in a column passes a test.
    pub fn and(self, name: &'a str, is_wanted: impl Fn(&Value) -> bool + 'a) -> Self {
        let Self { files, mask } = self;
        let narrowed = Self::new(move |batch| {
            let picked = mask(batch)?.into_iter().enumerate();
            Ok(picked.map(|(row, is_picked)| is_picked && is_wanted(&cell(batch, name, row))).collect())
        });
        Self { files, ..narrowed }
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

/// The path and sha256 of the landed file that a row names.
pub fn file_of(batch: &RecordBatch, row: usize) -> Option<(Text, Text)> {
    match (cell(batch, "source_file", row), cell(batch, "source_sha256", row)) {
        (Value::Text(path), Value::Text(sha256)) => Some((path, sha256)),
        _ => None,
    }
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
        let file = file_of(batch, 0).unwrap_or_default();
        Ok(decode_rows(batch)?.map(|row| is_wanted(file.clone(), row)).collect())
    })
}

/// The rows of a table that are being followed.
#[derive(Default)]
pub struct Rows(pub Vec<RecordBatch>);

impl Rows {
    pub fn typed<V: View>(&self) -> Result<Vec<V>> {
        self.0.iter().map(decode_rows).flatten_ok().collect()
    }

    /// The landed files that they name.
    pub fn files(&self) -> BTreeSet<(Text, Text)> {
        self.0.iter().flat_map(|batch| (0..batch.num_rows()).filter_map(|row| file_of(batch, row))).collect()
    }

    /// The rows of another table that equal one of these in all the columns. Nulls are equal.
    pub fn sharing(&self, columns: &[&'static str]) -> Result<Pick<'static>> {
        self.joined(columns, columns)
    }

    /// As [`Self::sharing`], where the other table has other names for the columns.
    pub fn joined(&self, ours: &[&str], theirs: &[&'static str]) -> Result<Pick<'static>> {
        let mut keys = HashSet::new();
        for batch in &self.0 {
            keys.extend(keys_of(batch, ours)?);
        }
        let theirs = theirs.to_vec();
        Ok(Pick::new(move |batch| Ok(keys_of(batch, &theirs)?.iter().map(|key| keys.contains(key)).collect())))
    }
}

fn keys_of(batch: &RecordBatch, names: &[&str]) -> Result<Vec<Vec<u8>>> {
    let arrays: Vec<_> = names.iter().map(|name| column(batch, name).cloned()).try_collect()?;
    Ok(comparable_rows(&arrays)?.iter().map(|key| key.data().to_vec()).collect())
}
