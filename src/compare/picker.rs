//! Which rows a side's conditions pick.

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;
use itertools::Itertools;

use crate::condition::Condition;
use crate::formats::Tags;
use crate::lake::Columns;
use crate::step::Inputs;
use crate::table::{Table, Value};

/// How many of a column's values a message suggests.
const VALUES_SHOWN: usize = 8;

/// Decides which rows are a side's: by a table's column, or by the tag where it has no such column.
pub struct Picker<'a> {
    conditions: Vec<&'a Condition>,
    /// For each condition, some values that it was tried on.
    seen: Vec<BTreeSet<String>>,
    /// The conditions that held for some row.
    met: HashSet<usize>,
}

/// For each condition, a table's column of that name.
pub struct Picks(Vec<Option<arrow::array::ArrayRef>>);

impl<'a> Picker<'a> {
    pub fn new(conditions: Vec<&'a Condition>) -> Self {
        Self { seen: vec![BTreeSet::new(); conditions.len()], met: HashSet::new(), conditions }
    }

    pub fn columns(&self, inputs: &Inputs, table: &Table) -> Result<Picks> {
        let column = |condition: &&Condition| {
            let name = [condition.column.as_str()];
            if inputs.count(table) == 0 || table.columns().all(|column| column.name != name[0]) {
                return Ok(None);
            }
            let batches: Vec<_> = inputs.tables.batches(table.name, Columns::Named(&name)).try_collect()?;
            let parts = batches.iter().map(|batch| batch.column(0).as_ref()).collect_vec();
            anyhow::Ok(Some(arrow::compute::concat(&parts)?))
        };
        self.conditions.iter().map(column).try_collect().map(Picks)
    }

    pub fn takes(&mut self, picks: &Picks, row: usize, tags: &Tags) -> bool {
        let mut is_taken = true;
        for (at, (condition, column)) in self.conditions.iter().zip(&picks.0).enumerate() {
            let cell = column.as_ref().map(|column| Value::at(column, row));
            let tag = tags.get(&condition.column).map(|tag| Value::Text(tag.into()));
            if cell.iter().chain(&tag).any(|value| condition.holds(value)) {
                self.met.insert(at);
                continue;
            }
            is_taken = false;
            if self.seen[at].len() <= VALUES_SHOWN {
                let value = cell.into_iter().chain(tag).find(|value| *value != Value::Null);
                self.seen[at].extend(value.map(|value| value.to_string()));
            }
        }
        is_taken
    }

    /// What the first condition that nothing met could have said.
    pub fn suggestion(&self) -> String {
        let Some(at) = (0..self.conditions.len()).find(|at| !self.met.contains(at)) else { return String::new() };
        let (column, seen) = (&self.conditions[at].column, &self.seen[at]);
        let more = if seen.len() > VALUES_SHOWN { " and others" } else { "" };
        match seen.iter().take(VALUES_SHOWN).join(", ") {
            none if none.is_empty() => format!(": none has a value of the tag or column {column}"),
            values => format!(": the values of {column} are {values}{more}"),
        }
    }
}
