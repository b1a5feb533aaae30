//! A table's values in words. A measured figure gets the unit and digits that it has in the sentences.

use crate::plan::words;
use crate::report::values::grid::{Cell, Heading};
use crate::table::{Column, Type, Value, rfc3339};
use crate::text::{abridged, number, percent};

const MAX_CELL_CHARS: usize = 400;

type Wording = fn(f64) -> String;

/// How a column's figures are worded, and the unit that is left for its heading to say.
fn wording(column: &Column, is_measured: bool) -> (Wording, Option<&'static str>) {
    let unit = column.unit();
    match unit {
        _ if !is_measured => (number, unit),
        Some("ms") => (time, None),
        Some("s") => (|seconds| time(seconds * 1e3), None),
        Some("0 to 1") => (percent, None),
        Some("USD") => (words::dollars, None),
        Some("USD per million tokens") => (words::dollars, Some("per 1M tokens")),
        Some("tokens/s") => (words::tokens, unit),
        Some("requests/s") => (words::rate, unit),
        None if column.name.starts_with("change") => (|share| format!("{:+.1}%", share * 100.0), None),
        _ => (number, unit),
    }
}

fn time(ms: f64) -> String {
    format!("{}{}", if ms < 0.0 { "-" } else { "" }, words::time(ms.abs()))
}

pub fn heading(column: &'static Column, text: &str, is_measured: bool) -> Heading {
    Heading {
        text: text.into(),
        unit: wording(column, is_measured).1,
        is_figure: matches!(column.kind, Type::Int | Type::Float),
        source: Some((column.name, column.meaning())),
    }
}

pub fn cell(value: &Value, column: &Column, is_measured: bool) -> Option<Cell> {
    let (in_words, _) = wording(column, is_measured);
    let text = match value {
        Value::Null => return None,
        Value::Text(text) => return Some(Cell { text: abridged(text, MAX_CELL_CHARS), exact: None }),
        Value::TextList(items) if items.is_empty() => return None,
        Value::TextList(items) => return Some(Cell { text: abridged(&items.join("; "), MAX_CELL_CHARS), exact: None }),
        Value::Bool(value) => if *value { "yes" } else { "no" }.into(),
        Value::Int(value) => in_words(*value as f64),
        Value::Float(value) => in_words(*value),
        Value::Time(time) => rfc3339(chrono::SubsecRound::trunc_subsecs(*time, 0)),
        Value::Date(date) => date.to_string(),
    };
    Some(Cell { exact: Some(value.to_string()).filter(|exact| *exact != text), text })
}
