//! The several values of one name. They are read one at a time, so there may be any number of them.

use std::cmp::Ordering;

use super::extent::Extent;
use super::lines::{next_line, next_word, yaml_item};
use super::names::Meaning;
use super::stream::{Replacement, Site};
use super::syntax::{Quote, count, head, is_url_safe, past, white_space};
use super::values::{Value, ValueReader};

/// Enough of a YAML item to tell that it is a mapping.
const LONGEST_KEY: usize = 64;

#[derive(Clone, Copy)]
pub enum ListStyle {
    /// `['a', 'b']`, from inside the bracket.
    Bracketed,
    /// `{'name': 'a'}`, from inside the brace.
    Map,
    Yaml,
    /// The lines below `|` or `>`.
    YamlBlock {
        is_first_line: bool,
    },
    /// The words after a flag.
    Arguments {
        takes_many: bool,
    },
}

pub struct List {
    /// Where the next value is looked for.
    pub at: usize,
    style: ListStyle,
    name: Vec<u8>,
    meaning: Meaning,
    quote: Option<Quote>,
}

impl List {
    pub fn new(reader: &ValueReader, style: ListStyle, at: usize) -> Self {
        Self { at, style, name: reader.name.to_vec(), meaning: reader.meaning, quote: reader.quote }
    }

    /// Reads one value. Returns whether another may follow.
    pub fn step(&mut self, site: &Site, found: &mut Vec<Replacement>) -> bool {
        let reader = ValueReader { site, name: &self.name, meaning: self.meaning, quote: self.quote };
        let value = match self.style {
            ListStyle::Bracketed => bracketed_item(&reader, self.at),
            ListStyle::Map => map_entry(&reader, self.at),
            ListStyle::Yaml => yaml_list_item(&reader, self.at),
            ListStyle::YamlBlock { is_first_line } => block_line(&reader, self.at, is_first_line),
            ListStyle::Arguments { .. } => argument(&reader, self.at),
        };
        let Some(value) = value else { return false };
        found.extend(value.replacement);
        self.at = value.end;
        match self.style {
            ListStyle::Bracketed | ListStyle::Map => {
                let Some(next) = past(site.bytes, value.end, b',') else { return false };
                self.at = next;
                true
            }
            ListStyle::Yaml => true,
            ListStyle::YamlBlock { .. } => {
                self.style = ListStyle::YamlBlock { is_first_line: false };
                true
            }
            ListStyle::Arguments { takes_many } => takes_many && value.is_secret,
        }
    }
}

fn bracketed_item(reader: &ValueReader, at: usize) -> Option<Value> {
    let start = at + white_space(reader.site.after(at));
    reader.quoted(start).or_else(|| reader.read(start, Extent::Word))
}

fn map_entry(reader: &ValueReader, at: usize) -> Option<Value> {
    let key = reader.quoted(at + white_space(reader.site.after(at)))?;
    reader.quoted(past(reader.site.bytes, key.end, b':')?)
}

fn yaml_list_item(reader: &ValueReader, at: usize) -> Option<Value> {
    let start = yaml_item(reader.site, at)?;
    let item = reader.site.after(start);
    let is_mapping = item[count(head(item, LONGEST_KEY), is_url_safe)..].starts_with(b": ");
    if is_mapping || item.starts_with(b"-") {
        return None;
    }
    reader.read(start, Extent::Word)
}

fn block_line(reader: &ValueReader, at: usize, is_first_line: bool) -> Option<Value> {
    let line = next_line(reader.site, at)?;
    let is_in_block = match line.indentation {
        Ordering::Greater => true,
        Ordering::Equal => !is_first_line,
        Ordering::Less => false,
    };
    // A private key has a rule of its own, which keeps its first and last lines.
    if !is_in_block || reader.site.after(line.text_start).starts_with(b"-----") {
        return None;
    }
    Some(reader.whole(line.text_start, Extent::Line))
}

/// The argument after `at`, in an array, a YAML list or a command line, unless it is the next flag.
fn argument(reader: &ValueReader, at: usize) -> Option<Value> {
    let site = reader.site;
    let in_array = if reader.quote.is_some() { past(site.bytes, at, b',') } else { None };
    let start = in_array.or_else(|| yaml_item(site, at)).or_else(|| next_word(site, at))?;
    let text = reader.opening_quote(start).map_or(start, |(_, text)| text);
    if matches!(site.after(text), [b'-' | b'#', ..] | [b'1' | b'2', b'>', ..]) {
        return None;
    }
    match in_array {
        Some(_) => reader.quoted(start),
        None => ValueReader { quote: None, ..*reader }.read(start, Extent::Word),
    }
}
