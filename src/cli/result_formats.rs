//! A query's result as a table, CSV or JSON.

use std::io::Write;

use anyhow::Result;
use itertools::Itertools;

use super::console::{aligned, printable};
use crate::query::{Cell, Rows};
use crate::table::Value;

/// A table's columns are aligned this many rows at a time, so that a large result streams.
const PAGE_ROWS: usize = 1000;

pub fn write_table(result: &impl Rows, out: &mut impl Write) -> Result<()> {
    let headings = result.names().into_iter().map(printable).collect_vec();
    let headings = headings.iter().map(String::as_str).collect_vec();
    let numeric = result.numeric_columns();
    let mut page: Vec<Vec<String>> = Vec::new();
    result.for_each_row(|row| {
        if page.len() == PAGE_ROWS {
            out.write_all(aligned(&headings, &numeric, page.drain(..)).as_bytes())?;
        }
        page.push(row.iter().map(Cell::shown).collect());
        Ok(())
    })?;
    Ok(out.write_all(aligned(&headings, &numeric, page).as_bytes())?)
}

pub fn write_csv(result: &impl Rows, is_terminal: bool, out: &mut impl Write) -> Result<()> {
    let mut writer = csv::Writer::from_writer(out);
    // The heading waits for the first row: alone, it would make a query that failed look like an empty result.
    let mut heading = Some(result.names().into_iter().map(never_a_formula).collect_vec());
    result.for_each_row(|row| {
        if let Some(heading) = heading.take() {
            write_record(&mut writer, heading, is_terminal)?;
        }
        write_record(&mut writer, row.iter().map(csv_field), is_terminal)
    })?;
    if let Some(heading) = heading {
        write_record(&mut writer, heading, is_terminal)?;
    }
    Ok(writer.flush()?)
}

fn write_record(
    writer: &mut csv::Writer<impl Write>,
    fields: impl IntoIterator<Item = String>,
    is_terminal: bool,
) -> Result<()> {
    let fields = fields.into_iter().map(|field| if is_terminal { printable(&field) } else { field });
    // The cause of the csv crate's error is not its source, and a closed pipe has to be told from other errors.
    writer.write_record(fields).map_err(|error| match error.into_kind() {
        csv::ErrorKind::Io(error) => error.into(),
        other => anyhow::anyhow!("cannot write CSV: {other:?}"),
    })
}

fn csv_field(cell: &Cell) -> String {
    match cell {
        Cell::One(Value::Text(text)) => never_a_formula(text),
        other => other.to_string(),
    }
}

fn never_a_formula(text: &str) -> String {
    let starts_like_one = text.trim_start_matches(' ').starts_with(['=', '+', '-', '@', '\t', '\r']);
    if starts_like_one && !text.parse::<f64>().is_ok_and(f64::is_finite) { format!("'{text}") } else { text.to_owned() }
}

pub fn write_json(result: &impl Rows, is_terminal: bool, out: &mut impl Write) -> Result<()> {
    let keys = result.names().into_iter().map(|name| format!("{}:", serde_json::json!(name))).collect_vec();
    let mut line = Vec::new();
    let mut has_rows = false;
    result.for_each_row(|row| {
        line.clear();
        for (at, (key, cell)) in keys.iter().zip(row).enumerate() {
            line.push(if at == 0 { b'{' } else { b',' });
            line.extend(key.as_bytes());
            serde_json::to_writer(&mut line, cell)?;
        }
        line.push(b'}');
        if is_terminal {
            line = with_controls_escaped(&String::from_utf8_lossy(&line)).into_bytes();
        }
        out.write_all(if has_rows { b",\n" } else { b"[\n" })?;
        has_rows = true;
        Ok(out.write_all(&line)?)
    })?;
    Ok(out.write_all(if has_rows { b"\n]\n" } else { b"[]\n" })?)
}

/// JSON escapes only the lower control characters, and a terminal obeys the upper ones too.
fn with_controls_escaped(json: &str) -> String {
    let escaped = |c: char| if c.is_control() { format!("\\u{:04x}", u32::from(c)) } else { c.into() };
    json.chars().map(escaped).collect()
}
