//! Numbers with decimal commas, thousands separators or a unit. An error finishes a sentence about the cell.

use anyhow::{Context, Result, bail, ensure};

/// Above this, a float no longer holds every whole number.
const LARGEST: f64 = (1_u64 << 53) as f64;
const NOT_A_NUMBER: &str = "is not a number";

/// What is known of a file's way with numbers.
pub struct Marks {
    pub separator: u8,
    /// The decimal mark that its other cells show.
    pub decimal: Option<char>,
}

/// Milliseconds may have a fraction, which is rounded.
pub fn whole(cell: &str, unit: Option<&str>, marks: &dyn Fn() -> Marks) -> Result<i64> {
    if let Ok(plain) = cell.parse::<u32>() {
        return Ok(plain.into());
    }
    let value = read(cell, unit, &|mark| match marks() {
        Marks { decimal: Some(decimal), .. } => Some(decimal == mark),
        Marks { separator: b',', .. } if mark == '.' => None,
        _ => Some(false),
    })?;
    ensure!(value.fract() == 0.0 || unit == Some("ms"), "is not a whole number");
    Ok(value.round() as i64)
}

/// These are prices and scores, so `1.125` is never taken for a thousand and more.
pub fn real(cell: &str, unit: Option<&str>, marks: &dyn Fn() -> Marks) -> Result<f64> {
    read(cell, unit, &|mark| {
        let Marks { separator, decimal } = marks();
        let usual = if separator == b';' { ',' } else { '.' };
        (mark == decimal.unwrap_or(usual) || (separator == b',' && mark == '.')).then_some(true)
    })
}

/// The decimal mark of a cell that can be read in only one way.
pub fn decimal_mark_shown(cell: &str) -> Option<char> {
    let digits = cell.trim_matches(|character: char| !character.is_ascii_digit());
    plain(digits, &|_| None).ok()?;
    let last = digits.chars().rfind(|character| ['.', ','].contains(character))?;
    let other = if last == '.' { ',' } else { '.' };
    Some(if digits.matches(last).count() > 1 { other } else { last })
}

/// A quantity with a unit cannot be negative. `is_decimal` settles the one mark of a number like `1,250`.
fn read(cell: &str, unit: Option<&str>, is_decimal: &dyn Fn(char) -> Option<bool>) -> Result<f64> {
    let mut text = unit.and_then(|unit| cell.strip_suffix(unit)).unwrap_or(cell);
    if unit.is_none_or(|unit| unit.starts_with("USD")) {
        text = text.trim_matches('$');
    }
    let magnitude = text.trim().strip_prefix(['-', '−']);
    let value = plain(magnitude.unwrap_or(text.trim()), is_decimal)?;
    ensure!(value <= LARGEST, "is too large");
    ensure!(magnitude.is_none() || unit.is_none() || value == 0.0, "is negative");
    Ok(if magnitude.is_some() { -value } else { value })
}

fn plain(text: &str, is_decimal: &dyn Fn(char) -> Option<bool>) -> Result<f64> {
    let text = text.strip_prefix('+').unwrap_or(text);
    ensure!(text.starts_with(|first: char| first.is_ascii_digit() || first == '.' || first == ','), NOT_A_NUMBER);
    let (whole, fraction) = match text.rfind(['.', ',']) {
        None => (text, ""),
        Some(at) => {
            let (before, mark, after) = (&text[..at], char::from(text.as_bytes()[at]), &text[at + 1..]);
            let could_group = is_first_group(before) && is_digits(after) && after.len() == 3;
            match if could_group { is_decimal(mark) } else { Some(!before.contains(mark)) } {
                Some(true) => (before, after),
                Some(false) => (text, ""),
                None => bail!(
                    "is ambiguous: `{mark}` may mark decimals or thousands; write {before}{after} or {before}.{after}0"
                ),
            }
        }
    };
    let groups: Vec<&str> = whole.split(['.', ',', ' ', '\'', '’', '_', '\u{a0}', '\u{202f}', '\u{2009}']).collect();
    if let [first, rest @ ..] = groups.as_slice()
        && !rest.is_empty()
    {
        ensure!(is_first_group(first) && rest.iter().all(|group| group.len() == 3 && is_digits(group)), NOT_A_NUMBER);
    }
    let point = if fraction.is_empty() { "" } else { "." };
    format!("{}{point}{fraction}", groups.concat()).parse().ok().context(NOT_A_NUMBER)
}

fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_first_group(text: &str) -> bool {
    (1..=3).contains(&text.len()) && is_digits(text) && !text.starts_with('0')
}
