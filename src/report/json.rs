//! `gold.json`. Each row is on a line of its own, so that a diff shows which rows moved.

use std::io::Write;

use anyhow::Result;
use arrow::array::{Array, AsArray};
use itertools::Itertools;
use rayon::prelude::*;
use serde_json::json;

use super::Report;
use crate::lake::{Columns, Snapshot};
use crate::table::{Layer, Text, Value};
use crate::text::{MAX_SHOWN_CHARS, abridge_strings, abridged, is_shown_whole};

const SCHEMA_VERSION: u32 = 1;
const MAX_ROWS: u64 = 10_000;
const MAX_CELL_CHARS: usize = 10_000;

pub fn render(report: &Report) -> Result<Vec<u8>> {
    let tables = &report.inputs.tables;
    let mut json = Vec::new();
    write!(json, "{{\n\"schema_version\": {SCHEMA_VERSION},\n\"inputs_digest\": {},\n", json!(report.inputs_digest))?;
    writeln!(json, "\"skipped_files\": {},", json!(report.skipped))?;
    write!(json, "\"problems\": {},\n\"tables\": {{", serde_json::to_string(&report.problems.listed)?)?;
    let names = tables.table_names().filter(|name| Layer::of(name) == Layer::Gold).collect_vec();
    let rows: Vec<Vec<u8>> = names.par_iter().map(|name| rows_of(tables, name)).collect::<Result<_>>()?;
    json.reserve(rows.iter().map(Vec::len).sum());
    for (index, (name, rows)) in names.into_iter().zip(rows).enumerate() {
        let (comma, count) = (if index > 0 { "," } else { "" }, tables.rows(name));
        write!(
            json,
            "{comma}\n{}: {{\"row_count\": {count}, \"truncated\": {}, \"rows\": [",
            json!(name),
            count > MAX_ROWS
        )?;
        json.extend(rows);
        json.extend(b"\n]}");
    }
    json.extend(b"\n}\n}\n");
    Ok(json)
}

fn rows_of(tables: &Snapshot, table_name: &str) -> Result<Vec<u8>> {
    let (mut json, mut written) = (Vec::new(), 0);
    for batch in tables.batches(table_name, Columns::All) {
        let batch = batch?;
        let keys = batch.schema().fields().iter().map(|field| format!("{}:", json!(field.name()))).collect_vec();
        for row in 0..batch.num_rows() {
            if written == MAX_ROWS {
                return Ok(json);
            }
            json.extend(if written > 0 { &b",\n"[..] } else { b"\n" });
            for (index, (key, array)) in keys.iter().zip(batch.columns()).enumerate() {
                json.push(if index > 0 { b',' } else { b'{' });
                json.extend(key.as_bytes());
                let text =
                    array.as_string_opt::<i32>().filter(|texts| texts.is_valid(row)).map(|texts| texts.value(row));
                match text.filter(|text| is_shown_whole(text, MAX_SHOWN_CHARS)) {
                    Some(text) => serde_json::to_writer(&mut json, text)?,
                    None => serde_json::to_writer(&mut json, &shortened(Value::at(array, row)))?,
                }
            }
            json.push(b'}');
            written += 1;
        }
    }
    Ok(json)
}

fn shortened(value: Value) -> Value {
    match value {
        Value::Text(text) => Value::Text(shortened_text(&text)),
        Value::TextList(items) => Value::TextList(items.iter().map(|item| shortened_text(item)).collect()),
        other => other,
    }
}

/// A cell that holds a JSON object, as `tags` does, stays one.
fn shortened_text(text: &str) -> Text {
    if text.len() > MAX_SHOWN_CHARS
        && let Ok(mut object @ serde_json::Value::Object(_)) = serde_json::from_str(text)
    {
        abridge_strings(&mut object, MAX_SHOWN_CHARS);
        return abridged(&object.to_string(), MAX_CELL_CHARS).into();
    }
    abridged(text, MAX_SHOWN_CHARS).into()
}
