//! Reads one cell as its column's type. An error finishes a sentence about the cell.

use anyhow::{Result, ensure};

use crate::number::{self, Reading};

pub fn is_blank(cell: &str) -> bool {
    cell.trim_start().is_empty()
}

fn is_one_of(cell: &str, words: &[&str]) -> bool {
    words.iter().any(|word| cell.eq_ignore_ascii_case(word))
}

/// How Python, R and people write a missing number.
pub fn means_null(cell: &str) -> bool {
    !cell.ends_with(|last: char| last.is_ascii_digit())
        && is_one_of(cell, &["nan", "nat", "none", "null", "na", "n/a", "-", "unknown"])
}

/// `1.0` is how pandas writes a column with gaps.
pub fn boolean(cell: &str) -> Option<bool> {
    if is_one_of(cell, &["1", "1.0", "1,0", "true", "yes", "y", "on"]) {
        Some(true)
    } else if is_one_of(cell, &["0", "0.0", "0,0", "false", "no", "n", "off"]) {
        Some(false)
    } else {
        None
    }
}

/// Milliseconds may have a fraction, which is rounded. `decimal_mark` is asked only about a number like `1,250`.
pub fn whole(cell: &str, unit: Option<&str>, separator: u8, decimal_mark: impl Fn() -> Option<char>) -> Result<i64> {
    if let Ok(plain) = cell.parse::<u32>() {
        return Ok(plain.into());
    }
    let value = match quantity(cell, unit)? {
        Reading::Clear { value, .. } => value,
        Reading::Ambiguous(number) => match decimal_mark() {
            Some(mark) => number.with_decimal_mark(mark),
            None if separator == b',' && number.mark == '.' => return Err(number.refusal()),
            None => number.as_thousands,
        },
    };
    ensure!(value.fract() == 0.0 || unit == Some("ms"), "is not a whole number");
    Ok(value.round() as i64)
}

/// These are prices and scores, so `1.125` is never taken for a thousand and more.
pub fn real(cell: &str, unit: Option<&str>, separator: u8, decimal_mark: impl Fn() -> Option<char>) -> Result<f64> {
    let number = match quantity(cell, unit)? {
        Reading::Clear { value, .. } => return Ok(value),
        Reading::Ambiguous(number) => number,
    };
    let usual_mark = if separator == b';' { ',' } else { '.' };
    if (separator == b',' && number.mark == '.') || number.mark == decimal_mark().unwrap_or(usual_mark) {
        return Ok(number.as_decimals);
    }
    Err(number.refusal())
}

/// The decimal mark of a cell that can be read in only one way.
pub fn decimal_mark_shown(cell: &str, unit: Option<&str>) -> Option<char> {
    match quantity(cell, unit) {
        Ok(Reading::Clear { decimal_mark, .. }) => decimal_mark,
        _ => None,
    }
}

/// A number that may have its unit beside it. One with a unit cannot be negative.
fn quantity(cell: &str, unit: Option<&str>) -> Result<Reading> {
    let mut text = unit.and_then(|unit| cell.strip_suffix(unit)).unwrap_or(cell);
    if unit.is_none_or(|unit| unit.starts_with("USD")) {
        text = text.trim_matches('$');
    }
    let reading = number::read(text)?;
    let is_negative = match &reading {
        Reading::Clear { value, .. } => *value < 0.0,
        Reading::Ambiguous(number) => number.as_decimals < 0.0,
    };
    ensure!(!is_negative || unit.is_none(), "is negative");
    Ok(reading)
}

/// For a message.
pub fn shortened(cell: &str) -> String {
    const SHOWN_CHARS: usize = 40;
    cell.char_indices().nth(SHOWN_CHARS).map_or_else(|| cell.to_owned(), |(end, _)| format!("{}…", &cell[..end]))
}
