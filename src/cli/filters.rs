//! `--where KEY=VALUE`: a row must have, as a column or a tag, one of the values that are given for each key.

use std::collections::BTreeSet;

use anyhow::Result;
use arrow::array::RecordBatch;
use itertools::Itertools;

use super::outcome::Usage;
use crate::condition::Condition;
use crate::formats::Tags;
use crate::lake::Columns;
use crate::plan::words;
use crate::step::Inputs;
use crate::step::pick::{cell, file_of};
use crate::table::{Table, Value};

pub struct Filters<'a> {
    keys: Vec<FilterKey<'a>>,
}

impl<'a> Filters<'a> {
    pub fn new(conditions: &'a [Condition]) -> Self {
        let key = |key: &'a str| {
            let allowed = conditions.iter().filter(|condition| condition.column == key).collect();
            FilterKey { key, allowed, is_met: false, seen: BTreeSet::new() }
        };
        Self { keys: conditions.iter().map(|condition| condition.column.as_str()).unique().map(key).collect() }
    }

    /// Shows `each` the rows that pass, with their places in the table.
    pub fn scan(
        &mut self,
        inputs: &Inputs,
        table: &Table,
        mut each: impl FnMut(usize, &RecordBatch, usize),
    ) -> Result<()> {
        let mut rows_before = 0;
        for batch in inputs.tables.batches(table.name, Columns::All) {
            let batch = batch?;
            for row in 0..batch.num_rows() {
                if self.passes(inputs, &batch, row)? {
                    each(rows_before + row, &batch, row);
                }
            }
            rows_before += batch.num_rows();
        }
        Ok(())
    }

    fn passes(&mut self, inputs: &Inputs, batch: &RecordBatch, row: usize) -> Result<bool> {
        let tags: Tags = match (cell(batch, "tags", row), file_of(batch, row)) {
            (Value::Text(json), _) => serde_json::from_str(&json)?,
            (_, Some((path, sha256))) => inputs.file_tags(&path, &sha256).clone(),
            _ => Tags::new(),
        };
        let mut passes = true;
        for key in &mut self.keys {
            let value = match (cell(batch, key.key, row), tags.get(key.key)) {
                (Value::Null, Some(tag)) => Value::Text(tag.into()),
                (value, _) => value,
            };
            passes &= key.allows(&value);
        }
        Ok(passes)
    }

    /// For when nothing passed. `what` is what a row is.
    pub fn refusal(&self, what: &str) -> Usage {
        let hint = self.keys.iter().find(|key| !key.is_met).map(FilterKey::hint).unwrap_or_default();
        Usage(format!("no {what} has {}{hint}", self.keys.iter().flat_map(|key| &key.allowed).join(" and ")))
    }
}

struct FilterKey<'a> {
    key: &'a str,
    allowed: Vec<&'a Condition>,
    is_met: bool,
    /// The values that it refused.
    seen: BTreeSet<String>,
}

impl FilterKey<'_> {
    fn allows(&mut self, value: &Value) -> bool {
        let is_allowed = self.allowed.iter().any(|filter| filter.holds(value));
        self.is_met |= is_allowed;
        if !self.is_met && *value != Value::Null {
            self.seen.insert(value.to_string());
        }
        is_allowed
    }

    fn hint(&self) -> String {
        match self.seen.iter().collect_vec().as_slice() {
            [] => format!(": none has a tag or column {}", self.key),
            values => format!(": the values of {} are {}", self.key, words::listed(values)),
        }
    }
}
