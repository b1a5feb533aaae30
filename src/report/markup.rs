//! What the page and the pictures share: text as HTML or XML, and the filters' labels as attributes.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::values::Labels;
use crate::text::{MAX_SHOWN_CHARS, abridged};

/// Any text, [`abridged`], for an element or an attribute in double quotes.
pub fn escaped(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in abridged(text, MAX_SHOWN_CHARS).chars() {
        match character {
            '&' => escaped.push_str("&amp;"),
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '"' => escaped.push_str("&quot;"),
            // XML has no way to write these.
            _ if character.is_control() || matches!(character, '\u{fffe}' | '\u{ffff}') => escaped.push(' '),
            _ => escaped.push(character),
        }
    }
    escaped
}

/// Numbers the labels of one page, so that each is spelt out only in its menu.
#[derive(Default)]
pub struct LabelIds(BTreeMap<(&'static str, String), usize>);

impl LabelIds {
    /// With a space before it. It is empty for what no filter applies to.
    pub fn attribute(&mut self, labels: Option<&Labels>) -> String {
        let Some(labels) = labels else { return String::new() };
        let id = |label: &(&'static str, String)| {
            let next = self.0.len();
            *self.0.entry(label.clone()).or_insert(next)
        };
        format!(r#" data-is="{}""#, labels.iter().map(id).join(" "))
    }

    pub fn of_filter(&self, filter: &str) -> Vec<(&str, usize)> {
        self.0.iter().filter(|((own, _), _)| *own == filter).map(|((_, value), id)| (value.as_str(), *id)).collect()
    }
}
