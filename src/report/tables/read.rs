//! Reads a bounded part of a table: first what decides which rows stay, and then only those.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use anyhow::{Context, Result};
use itertools::Itertools;

use super::cells;
use crate::lake::Columns;
use crate::report::sources::Sources;
use crate::report::subjects::rivals::panel_id;
use crate::report::values::grid::{Cell, Grid, Row};
use crate::report::values::{Described, Labels, tags_in};
use crate::table::{Column, Table, Text, Time, Type, Value};

const MAX_ROWS: usize = 150;
/// For the text of all its cells.
const MAX_BYTES: usize = 60_000;
/// Read where a table has them, for a row's labels and link.
const DESCRIBING: [&str; 10] = [
    "model",
    "gpu_model",
    "engine",
    "harness",
    "commit",
    "tags",
    "source_file",
    "source_sha256",
    "system_id",
    "load_point_id",
];

pub struct Reading<'a> {
    pub table: &'static Table,
    pub columns: &'a [(&'static str, &'static str)],
    pub only_where: Option<&'static str>,
    pub is_measured: bool,
}

/// A row's value in a column. It is null in one that was not read.
type Values<'a> = &'a dyn Fn(&str) -> Value;

struct Choice {
    /// By a row's place in the table.
    precedences: BTreeMap<usize, usize>,
    total: usize,
    is_by_time: bool,
}

fn text(values: Values, name: &str) -> Option<Text> {
    if let Value::Text(text) = values(name) { Some(text) } else { None }
}

impl Reading<'_> {
    pub fn grid(&self, sources: &Sources) -> Result<Option<Grid>> {
        let column = |name: &str| self.table.column(name).with_context(|| format!("{} has no {name}", self.table.name));
        let columns: Vec<&Column> = self.columns.iter().map(|(name, _)| column(name)).try_collect()?;
        let choice = self.choose(sources)?;
        let Some((&last, _)) = choice.precedences.last_key_value() else { return Ok(None) };
        let mut rows = Vec::new();
        self.scan(sources, columns.iter().map(|column| column.name).chain(DESCRIBING), last, |place, values| {
            rows.extend(
                choice.precedences.get(&place).map(|&precedence| self.row(values, &columns, precedence, sources)),
            );
        })?;
        keep_within_bytes(&mut rows);

        let filled = (0..columns.len()).filter(|&at| rows.iter().any(|row| row.cells[at].is_some())).collect_vec();
        for row in &mut rows {
            row.cells = filled.iter().map(|&at| row.cells[at].take()).collect();
        }
        Ok((!filled.is_empty()).then(|| Grid {
            table: Some(self.table.name),
            is_selection: self.only_where.is_some(),
            columns: filled
                .iter()
                .map(|&at| cells::heading(columns[at], self.columns[at].1, self.is_measured))
                .collect(),
            names_column: 0,
            rows,
            total: choice.total,
            keeps_newest: choice.is_by_time,
        }))
    }

    /// A row is as new as its own time, or else as its system's latest test.
    fn choose(&self, sources: &Sources) -> Result<Choice> {
        let own_time = self.table.columns().find(|column| matches!(column.kind, Type::Time)).map(|column| column.name);
        let dating = match own_time {
            _ if !self.is_measured => Vec::new(),
            Some(own) => vec![own],
            None if self.table.has_column("system_id") => vec!["system_id", "commit"],
            None => Vec::new(),
        };
        if dating.is_empty() && self.only_where.is_none() {
            let total = sources.inputs.count(self.table) as usize;
            return Ok(Choice {
                precedences: (0..total.min(MAX_ROWS)).map(|at| (at, at)).collect(),
                total,
                is_by_time: false,
            });
        }
        let time_of = |values: Values| match own_time.map(values) {
            Some(Value::Time(time)) => Some(time),
            _ => sources.last_tested(&text(values, "system_id")?, &text(values, "commit")),
        };
        let (mut kept, mut total) = (BinaryHeap::<(Reverse<Option<Time>>, usize)>::new(), 0);
        self.scan(sources, dating.into_iter().chain(self.only_where), usize::MAX, |place, values| {
            if self.only_where.is_none_or(|name| !matches!(values(name), Value::Null | Value::Bool(false))) {
                total += 1;
                kept.push((Reverse(time_of(values)), place));
                if kept.len() > MAX_ROWS {
                    kept.pop();
                }
            }
        })?;
        let kept = kept.into_sorted_vec();
        let is_by_time = kept.first().is_some_and(|(time, _)| time.0.is_some());
        Ok(Choice { precedences: kept.into_iter().map(|(_, place)| place).zip(0..).collect(), total, is_by_time })
    }

    /// Up to the row at `last`, with those of these columns that the table has.
    fn scan(
        &self,
        sources: &Sources,
        names: impl Iterator<Item = &'static str>,
        last: usize,
        mut each: impl FnMut(usize, Values),
    ) -> Result<()> {
        let names = names.filter(|name| self.table.has_column(name)).unique().collect_vec();
        let mut start = 0;
        for batch in sources.inputs.tables.batches(self.table.name, Columns::Named(&names)) {
            let batch = batch?;
            for row in 0..batch.num_rows() {
                each(start + row, &|name| {
                    batch.column_by_name(name).map_or(Value::Null, |array| Value::at(array, row))
                });
            }
            start += batch.num_rows();
            if start > last {
                break;
            }
        }
        Ok(())
    }

    fn row(&self, values: Values, columns: &[&Column], precedence: usize, sources: &Sources) -> Row {
        Row {
            cells: columns.iter().map(|column| cells::cell(&values(column.name), column, self.is_measured)).collect(),
            labels: self.is_measured.then(|| self.labels(values, sources)),
            link: text(values, "load_point_id").map(|id| panel_id(&id)),
            precedence,
        }
    }

    fn labels(&self, values: Values, sources: &Sources) -> Labels {
        let [model, gpu, engine, harness, commit, tags, file, sha256, system_id, _] =
            DESCRIBING.map(|name| text(values, name));
        let of_system = system_id.filter(|_| tags.is_none()).and_then(|id| match self.table.has_column("commit") {
            true => sources.labels_of_version(&id, &commit),
            false => sources.labels_of_system(&id),
        });
        of_system.unwrap_or_else(|| {
            let tags = match (tags, file.zip(sha256)) {
                (None, Some((file, sha256))) => sources.inputs.file_tags(&file, &sha256).clone(),
                (tags, _) => tags_in(tags.as_deref()),
            };
            let [model, gpu, engine, harness, commit] =
                [&model, &gpu, &engine, &harness, &commit].map(Option::as_deref);
            Labels::of(sources.inputs, Described { model, gpu, engine, harness, commit, tags })
        })
    }
}

/// The row with precedence over all others stays, however large.
fn keep_within_bytes(rows: &mut Vec<Row>) {
    let mut bytes = 0;
    let within = rows.iter().sorted_by_key(|row| row.precedence).take_while(|row| {
        let fits = bytes < MAX_BYTES;
        bytes += row.cells.iter().flatten().map(|cell: &Cell| cell.text.len()).sum::<usize>();
        fits
    });
    let room = within.count();
    rows.retain(|row| row.precedence < room);
}
