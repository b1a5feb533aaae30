//! A table's first rows as Markdown.

use anyhow::{Context, Result};
use itertools::Itertools;
use serde::Serialize;

use super::sections::Shown;
use crate::lake::Snapshot;
use crate::table::{Column, Type, Value, rfc3339};
use crate::text::{abridged, escape, number};

const MAX_ROWS: usize = 40;
const MAX_CELL_CHARS: usize = 400;
/// A null rate means "as fast as possible" where this column is true.
const UNBOUNDED: (&str, &str) = ("is_unbounded", "request_rate");

#[derive(Serialize)]
pub struct Grid {
    pub title: String,
    pub note: String,
    table: &'static str,
    markdown: String,
    /// Set if the table is cut: how many rows it has.
    total_rows: Option<String>,
    shown_rows: usize,
}

impl Grid {
    /// `None` if there is no row to show.
    pub fn of(shown: &Shown, tables: &Snapshot) -> Result<Option<Self>> {
        let table = shown.table;
        let column = |name: &str| {
            table.columns().find(|column| column.name == name).with_context(|| format!("{} has no {name}", table.name))
        };
        let columns: Vec<&Column> = shown.columns.iter().map(|(name, _)| column(name)).try_collect()?;
        let (rows, total) = first_rows(shown, tables)?;
        let filled = (0..columns.len()).filter(|&at| rows.iter().any(|row| row[at] != Value::Null)).collect_vec();
        if filled.is_empty() {
            return Ok(None);
        }
        let line = |cell: &dyn Fn(usize) -> String| format!("| {} |", filled.iter().map(|&at| cell(at)).join(" | "));
        let headings = line(&|at| match columns[at].unit() {
            Some(unit) => format!("{} ({unit})", escape(shown.columns[at].1)),
            None => escape(shown.columns[at].1),
        });
        let alignments =
            line(&|at| if matches!(columns[at].kind, Type::Int | Type::Float) { "--:" } else { "---" }.into());
        let mut lines = [headings, alignments].into_iter().chain(rows.iter().map(|row| line(&|at| cell(&row[at]))));
        Ok(Some(Self {
            title: shown.title.into(),
            note: shown.note.into(),
            table: table.name,
            markdown: lines.join("\n"),
            total_rows: (total > rows.len() as u64).then(|| number(total as f64)),
            shown_rows: rows.len(),
        }))
    }
}

/// The rows to show, and how many there are in all.
fn first_rows(shown: &Shown, tables: &Snapshot) -> Result<(Vec<Vec<Value>>, u64)> {
    let has_unbounded = shown.table.columns().any(|column| column.name == UNBOUNDED.0);
    let names = shown.columns.iter().map(|(name, _)| *name).chain(shown.only_where);
    let names = names.chain(has_unbounded.then_some(UNBOUNDED.0)).unique().collect_vec();
    let (mut rows, mut matching) = (Vec::new(), 0);
    for batch in tables.batches(shown.table.name, Some(&names)) {
        let batch = batch?;
        for row in 0..batch.num_rows() {
            let value = |name: &str| batch.column_by_name(name).map_or(Value::Null, |array| Value::at(array, row));
            if shown.only_where.is_some_and(|name| matches!(value(name), Value::Null | Value::Bool(false))) {
                continue;
            }
            matching += 1;
            if rows.len() < MAX_ROWS {
                let is_unlimited = |name: &str| name == UNBOUNDED.1 && value(UNBOUNDED.0) == Value::Bool(true);
                let cell =
                    |&(name, _): &(&str, _)| if is_unlimited(name) { Value::Text("inf".into()) } else { value(name) };
                rows.push(shown.columns.iter().map(cell).collect());
            } else if shown.only_where.is_none() {
                return Ok((rows, tables.rows(shown.table.name)));
            }
        }
    }
    Ok((rows, matching))
}

fn cell(value: &Value) -> String {
    match value {
        Value::Null => "–".into(),
        Value::Bool(value) => if *value { "yes" } else { "no" }.into(),
        Value::Int(value) => number(*value as f64),
        Value::Float(value) => number(*value),
        Value::Time(time) => rfc3339(chrono::SubsecRound::trunc_subsecs(*time, 0)),
        Value::Date(date) => date.to_string(),
        Value::Text(text) => shortened(text),
        Value::TextList(items) => shortened(&items.join(", ")),
    }
}

fn shortened(text: &str) -> String {
    escape(&abridged(text, MAX_CELL_CHARS))
}
