//! Numbers as people type them and as spreadsheets save them: `3.60`, `3,60`, `311 157`, `311.157,0`, `3.1E+05`.
//! An error finishes a sentence about the text.

use anyhow::{Context, Error, Result, anyhow, ensure};
use itertools::Itertools;

/// Above this, a float no longer holds every whole number.
const LARGEST: f64 = (1_u64 << 53) as f64;
const NOT_A_NUMBER: &str = "is not a number";
const MARKS: [char; 2] = ['.', ','];
const GROUP_SEPARATORS: [char; 7] = ['.', ',', ' ', '\'', '’', '\u{a0}', '\u{202f}'];

pub enum Reading {
    /// With the decimal mark that the spelling shows, if it shows one.
    Clear {
        value: f64,
        decimal_mark: Option<char>,
    },
    Ambiguous(Ambiguous),
}

/// A number like `1,250`, whose one mark may be of decimals or of thousands.
pub struct Ambiguous {
    pub mark: char,
    pub as_decimals: f64,
    pub as_thousands: f64,
}

impl Ambiguous {
    pub fn with_decimal_mark(&self, decimal_mark: char) -> f64 {
        if self.mark == decimal_mark { self.as_decimals } else { self.as_thousands }
    }

    pub fn refusal(&self) -> Error {
        let Self { mark, as_decimals, as_thousands } = self;
        anyhow!("is ambiguous: `{mark}` may mark decimals or thousands; write {as_thousands} or {as_decimals:.4}")
    }
}

/// A number on its own, such as a tag's, with or without `$`. `1.250` has decimals, and `1,250` is refused.
pub fn typed(text: &str) -> Result<f64> {
    match read(text.trim().trim_matches('$'))? {
        Reading::Clear { value, .. } => Ok(value),
        Reading::Ambiguous(number) if number.mark == '.' => Ok(number.as_decimals),
        Reading::Ambiguous(number) => Err(number.refusal()),
    }
}

/// A number that may have been copied from one of our reports, which print thousands as `1,250`.
pub fn as_printed(text: &str) -> Result<f64> {
    match read(text)? {
        Reading::Clear { value, .. } => Ok(value),
        Reading::Ambiguous(number) => Ok(number.with_decimal_mark('.')),
    }
}

/// The one mark that a column's clear spellings show, which settles its ambiguous ones.
pub fn decimal_mark_of<'a>(texts: impl Iterator<Item = &'a str>) -> Option<char> {
    let shown = |text| match read(text) {
        Ok(Reading::Clear { decimal_mark, .. }) => decimal_mark,
        _ => None,
    };
    texts.filter_map(shown).all_equal_value().ok()
}

pub fn read(text: &str) -> Result<Reading> {
    let text = text.trim();
    let (sign, digits) = match text.strip_prefix(['-', '−']) {
        Some(digits) => (-1.0, digits),
        None => (1.0, text.strip_prefix('+').unwrap_or(text)),
    };
    ensure!(digits.starts_with(|first: char| first.is_ascii_digit() || MARKS.contains(&first)), NOT_A_NUMBER);
    let Some((before, after)) = digits.rsplit_once(MARKS) else {
        return Ok(Reading::Clear { value: sign * value_of(digits, "")?, decimal_mark: None });
    };
    let mark = char::from(digits.as_bytes()[before.len()]);
    if is_first_group(before) && is_later_group(after) {
        let as_decimals = sign * value_of(before, after)?;
        return Ok(Reading::Ambiguous(Ambiguous { mark, as_decimals, as_thousands: sign * value_of(digits, "")? }));
    }
    // A mark that comes twice is of thousands.
    if before.contains(mark) {
        let other_mark = if mark == '.' { ',' } else { '.' };
        return Ok(Reading::Clear { value: sign * value_of(digits, "")?, decimal_mark: Some(other_mark) });
    }
    Ok(Reading::Clear { value: sign * value_of(before, after)?, decimal_mark: Some(mark) })
}

fn value_of(whole: &str, fraction: &str) -> Result<f64> {
    let groups: Vec<&str> = whole.split(GROUP_SEPARATORS).collect();
    if groups.len() > 1 {
        ensure!(is_first_group(groups[0]) && groups[1..].iter().all(|group| is_later_group(group)), NOT_A_NUMBER);
    }
    let point = if fraction.is_empty() { "" } else { "." };
    let value: f64 = format!("{}{point}{fraction}", groups.concat()).parse().ok().context(NOT_A_NUMBER)?;
    ensure!(value <= LARGEST, "is too large");
    Ok(value)
}

fn is_first_group(text: &str) -> bool {
    (1..=3).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_digit()) && !text.starts_with('0')
}

fn is_later_group(text: &str) -> bool {
    text.len() == 3 && text.bytes().all(|byte| byte.is_ascii_digit())
}

#[cfg(test)]
mod tests {
    use super::{as_printed, typed};

    #[test]
    fn a_clear_spelling_is_the_same_number_everywhere() {
        let spellings = [("3,60", 3.6), ("3.60", 3.6), ("0,125", 0.125), ("1.250", 1.25), ("-1.234,5", -1234.5)];
        for (text, value) in spellings.into_iter().chain([("1,234,567", 1_234_567.0), ("12\u{a0}500", 12_500.0)]) {
            assert_eq!((typed(text).unwrap(), as_printed(text).unwrap()), (value, value), "{text}");
        }
    }

    #[test]
    fn a_lone_comma_before_three_digits_is_refused_unless_a_report_printed_it() {
        let refusal = typed("$1,250").unwrap_err().to_string();
        assert_eq!(refusal, "is ambiguous: `,` may mark decimals or thousands; write 1250 or 1.2500");
        assert_eq!(as_printed("1,250").unwrap(), 1250.0);
    }

    #[test]
    fn other_text_is_no_number() {
        for text in ["", ".", "inf", "NaN", "1,2,3", "31 11", "--1", "1e999"] {
            assert!(typed(text).is_err(), "{text}");
        }
    }
}
