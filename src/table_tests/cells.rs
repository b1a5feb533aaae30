//! Cells as a case writes them.

use std::sync::Arc;

use anyhow::{Context, Result};
use arrow::array::{ArrayRef, ListBuilder, StringArray, StringBuilder};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{DataType, Field};

use crate::table::{Column, Type, Value};

const EMPTY_TEXT: &str = "\"\"";

pub fn array(column: &Column, cells: &[Option<&str>]) -> Result<ArrayRef> {
    if column.kind == Type::TextList {
        let mut lists = ListBuilder::new(StringBuilder::new()).with_field(Field::new("element", DataType::Utf8, true));
        for cell in cells {
            lists.append_option(cell.map(|items| items.split(';').map(Some)));
        }
        return Ok(Arc::new(lists.finish()));
    }
    let texts: StringArray = cells.iter().map(|&cell| if cell == Some(EMPTY_TEXT) { Some("") } else { cell }).collect();
    let strictly = CastOptions { safe: false, ..CastOptions::default() };
    cast_with_options(&texts, &column.kind.arrow(), &strictly).with_context(|| format!("column {}", column.name))
}

pub fn is_match(found: &Value, wanted: &str) -> bool {
    match found {
        Value::Float(found) => is_number(*found, wanted),
        Value::Text(found) if found.is_empty() => wanted == EMPTY_TEXT,
        found => is_text(&found.to_string(), wanted),
    }
}

/// A number with decimals stands for all that round to it, and a whole one for itself.
fn is_number(found: f64, wanted: &str) -> bool {
    let rounding = match wanted.split_once('.') {
        Some((_, decimals)) => 0.5 * 10_f64.powi(-(decimals.len() as i32)),
        None => 0.0,
    };
    wanted.parse().is_ok_and(|wanted: f64| (found - wanted).abs() <= rounding + 1e-9 * wanted.abs())
}

/// `…` stands for any text, but not for a null.
fn is_text(found: &str, wanted: &str) -> bool {
    if found.is_empty() {
        return wanted.is_empty();
    }
    let pattern = wanted.split('…').map(regex::escape).collect::<Vec<_>>().join(".*");
    regex::Regex::new(&format!("(?s)^{pattern}$")).is_ok_and(|pattern| pattern.is_match(found))
}
