//! A table's first rows as the page's JSON, each with the labels that the filters go by.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use itertools::Itertools;
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};

use crate::report::plotted::labels::{Described, Labels, tags_in, tags_of_file};
use crate::report::sections::Shown;
use crate::step::Inputs;
use crate::table::{Text, Type, Value};
use crate::text::{MAX_SHOWN_CHARS, abridged};

/// Read where a table has them, for the labels.
const LABEL_COLUMNS: [&str; 9] =
    ["model", "served_model", "gpu_model", "engine", "harness", "tags", "source_file", "source_sha256", "system_id"];

#[derive(Serialize)]
struct Heading {
    name: &'static str,
    heading: &'static str,
    unit: Option<&'static str>,
    meaning: &'static str,
    is_number: bool,
}

#[derive(Serialize)]
pub struct Frame {
    title: &'static str,
    /// Markdown.
    note: &'static str,
    table: &'static str,
    columns: Vec<Heading>,
    /// Each is its labels and its cells.
    rows: Vec<Box<RawValue>>,
    /// How many rows there would be with room for all.
    total: u64,
}

pub struct Framer<'a> {
    pub inputs: &'a Inputs,
    /// For the rows that sum up a load-test system's runs, by `system_id`.
    pub system_labels: BTreeMap<Text, Labels>,
}

impl Framer<'_> {
    /// As many rows as fit in `room` bytes.
    pub fn frame(&self, shown: &Shown, mut room: usize) -> Result<Frame> {
        let (table, tables) = (shown.table, &self.inputs.tables);
        let label_columns = table.columns().map(|column| column.name).filter(|name| LABEL_COLUMNS.contains(name));
        let names = shown.columns.iter().map(|(name, _)| *name).chain(shown.only_where).chain(label_columns);
        let names = names.unique().collect_vec();
        let (mut rows, mut total) = (Vec::new(), 0);
        for batch in tables.batches(table.name, Some(&names)) {
            let batch = batch?;
            for row in 0..batch.num_rows() {
                let value = |name: &str| batch.column_by_name(name).map_or(Value::Null, |array| Value::at(array, row));
                if shown.only_where.is_some_and(|name| matches!(value(name), Value::Null | Value::Bool(false))) {
                    continue;
                }
                total += 1;
                if room > 0 {
                    let cells = shown.columns.iter().map(|(name, _)| shortened(value(name))).collect_vec();
                    let json = to_raw_value(&(self.labels(&value), cells))?;
                    room = room.saturating_sub(json.get().len());
                    rows.push(json);
                }
            }
            if room == 0 && shown.only_where.is_none() {
                total = tables.rows(table.name);
                break;
            }
        }
        Ok(Frame { title: shown.title, note: shown.note, table: table.name, columns: headings(shown)?, rows, total })
    }

    fn labels(&self, value: &dyn Fn(&str) -> Value) -> Labels {
        let text = |name| if let Value::Text(text) = value(name) { Some(text) } else { None };
        let [model, served_model, gpu, engine, harness, tags, file, sha256, system_id] = LABEL_COLUMNS.map(text);
        if let Some(labels) = system_id.filter(|_| tags.is_none()).and_then(|id| self.system_labels.get(&id)) {
            return labels.clone();
        }
        let tags = match (tags, file.zip(sha256)) {
            (None, Some((file, sha256))) => tags_of_file(self.inputs, &file, &sha256),
            (tags, _) => tags_in(tags.as_deref()),
        };
        let model = model.or(served_model);
        let [model, gpu, engine, harness] = [&model, &gpu, &engine, &harness].map(Option::as_deref);
        Labels::of(self.inputs, Described { model, gpu, engine, harness, tags })
    }
}

fn headings(shown: &Shown) -> Result<Vec<Heading>> {
    let heading = |&(name, heading): &(&'static str, &'static str)| {
        let column = shown.table.columns().find(|column| column.name == name);
        let column = column.with_context(|| format!("{} has no {name}", shown.table.name))?;
        let is_number = matches!(column.kind, Type::Int | Type::Float);
        Ok(Heading { name, heading, unit: column.unit(), meaning: column.meaning(), is_number })
    };
    shown.columns.iter().map(heading).collect()
}

fn shortened(value: Value) -> Value {
    let short = |text: &str| Text::from(abridged(text, MAX_SHOWN_CHARS));
    match value {
        Value::Text(text) => Value::Text(short(&text)),
        Value::TextList(items) => Value::TextList(items.iter().map(|item| short(item)).collect()),
        other => other,
    }
}
