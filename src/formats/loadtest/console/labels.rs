//! Printed lines of the form `Label: value`, after whatever a comment, a quotation or a logger put before them.

use serde_json::Value;

use crate::number;

/// Reads the lines under one heading.
#[derive(Default)]
pub struct Labels {
    /// The last word before the heading, such as a logger's `INFO`.
    prefix_word: String,
}

impl Labels {
    /// `prefix` is what the heading's line has before the heading.
    pub fn after(prefix: &str) -> Self {
        Self { prefix_word: last_word(prefix).to_lowercase() }
    }

    /// The key that `known` gives the line's label, and its value. Labels are listed in lower case.
    pub fn read<'a>(&self, line: &'a str, known: &[(&str, &'static str)]) -> Option<(&'static str, &'a str)> {
        let (label, value) = split(line)?;
        let (_, key) =
            known.iter().find(|(known, _)| label.strip_suffix(known).is_some_and(|rest| self.is_prefix(rest)))?;
        Some((key, value))
    }

    /// Whether this text, in lower case, is no part of the label that follows it. `peak ` would be.
    pub fn is_prefix(&self, text: &str) -> bool {
        let word = last_word(text);
        let is_prose = word.ends_with(char::is_alphabetic) && !word.contains(|each: char| each.is_ascii_digit());
        word == self.prefix_word || !is_prose
    }
}

fn last_word(text: &str) -> &str {
    text.split_whitespace().next_back().unwrap_or_default()
}

/// All before the last colon, in lower case, and the value after it.
pub fn split(line: &str) -> Option<(String, &str)> {
    let (label, value) = line.rsplit_once(':')?;
    Some((label.trim_end().to_lowercase(), value.trim_start()))
}

/// `None` for anything else, such as `nan` or a template's `{:.2f}`.
pub fn printed_number(text: &str) -> Option<Value> {
    // Python's own spelling comes first: it may be too large for what people type.
    let number = text.parse::<f64>().ok().or_else(|| number::as_printed(text).ok())?;
    if number.is_finite() { Some(number.into()) } else { None }
}

/// Whether the line ends with a row of `=` that has no title in it.
pub fn is_rule(line: &str) -> bool {
    let before = line.trim_end_matches('=');
    line.len() - before.len() >= 10 && !before.contains("==")
}
