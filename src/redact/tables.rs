//! The cells below a heading that is a credential's name, in CSV, TSV and drawn tables.

use super::extent::Extent;
use super::names::{Demand, Meaning};
use super::rows::{self, BAR, Cursor, Place, SEPARATORS, is_line_end};
use super::stream::{Pass, Replacement, Site};
use super::syntax::{bar, count, count_back, emphasis, spaces};
use super::values::ValueReader;
use super::{marker, shape};

/// A table inside another text ends after this many lines in a row that have other numbers of cells.
const MOST_MISFITS: usize = 3;
/// Shorter cells are switches, such as `no` and `1`.
const SHORTEST_SECRET: usize = 4;

struct SecretColumn {
    heading: Vec<u8>,
    meaning: Meaning,
}

pub struct SecretColumns {
    /// How far the rows have been read.
    pub at: usize,
    cursor: Cursor,
    /// `None` for an ordinary column.
    columns: Vec<Option<SecretColumn>>,
    /// The header is the first line, so every other line is a row.
    is_whole_file: bool,
    is_at_row_start: bool,
    misfits: usize,
}

impl SecretColumns {
    /// The table whose header holds the name between `name_start` and `name_end`.
    pub fn under(site: &Site, name_start: usize, name_end: usize) -> Option<Self> {
        let after_name = site.after(name_end + spaces(site.after(name_end)));
        if !matches!(after_name, [b',' | b';' | b'\t' | b'\r' | b'\n' | b'(', ..]) && bar(after_name).is_none() {
            return None;
        }
        let before = &site.bytes[site.floor..name_start];
        let line_start = match memchr::memrchr2(b'\n', b'\r', before) {
            Some(offset) => site.floor + offset + 1,
            None if site.sees_input_start => site.floor,
            None => return None,
        };
        let line_end = name_end + memchr::memchr2(b'\n', b'\r', site.after(name_end))?;
        SEPARATORS.into_iter().find_map(|separator| Self::with_header(site, line_start, line_end, separator))
    }

    fn with_header(site: &Site, line_start: usize, line_end: usize, separator: u8) -> Option<Self> {
        let line = &site.bytes[line_start..line_end];
        // Every box-drawing character starts with this byte.
        memchr::memchr2(separator, 0xe2, line)?;
        let labels = rows::labels(line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line), separator)?;
        let above = &site.bytes[site.floor..line_start];
        let is_whole_file = site.sees_input_start && above.trim_ascii().is_empty() && separator != BAR;
        let lacks_rule = separator == BAR && !is_rule(line_from(site, line_end), labels[0]);
        if lacks_rule || is_name_and_value(&labels) || is_below_row(above, separator, &labels) {
            return None;
        }
        let columns: Vec<_> = labels.iter().map(|label| secret_column(label)).collect();
        if columns.iter().all(Option::is_none) {
            return None;
        }
        let cursor = Cursor { place: Place::Bare, ..Cursor::new(separator) };
        Some(Self { at: line_end, cursor, columns, is_whole_file, is_at_row_start: false, misfits: 0 })
    }

    /// Reads the rows up to `end`. Returns whether the table goes on.
    pub fn read_until(&mut self, end: usize, pass: &mut Pass) -> bool {
        while self.at < end {
            let byte = pass.bytes[self.at];
            if self.is_at_row_start && !self.is_whole_file && !self.check_row(&pass.site(self.at)) {
                return false;
            }
            if self.cursor.place == Place::CellStart
                && byte != b' '
                && let Some(Some(column)) = self.columns.get(self.cursor.column)
                && let Some(replacement) = self.secret_cell(&pass.site(self.at), column)
            {
                pass.propose(replacement);
            }
            self.at += self.cursor.advance(&pass.bytes[self.at..]);
            self.is_at_row_start = is_line_end(byte) && self.cursor.place == Place::CellStart;
        }
        true
    }

    /// Notes whether the line that starts here fits the header. Returns whether the table goes on.
    fn check_row(&mut self, site: &Site) -> bool {
        let rest = site.after(self.at);
        let line = &rest[..count(rest, |byte| !is_line_end(byte))];
        let width = rows::cells(line, self.cursor.separator).len();
        let is_unfinished = line.len() == rest.len() && (2..self.columns.len()).contains(&width);
        if width == self.columns.len() || is_unfinished {
            self.misfits = 0;
        } else if line.iter().any(u8::is_ascii_alphanumeric) {
            self.misfits += 1;
        }
        self.misfits <= MOST_MISFITS
    }

    fn secret_cell(&self, site: &Site, column: &SecretColumn) -> Option<Replacement> {
        let demand = match self.misfits {
            0 if self.is_whole_file => Demand::Anything,
            0 => Demand::NoSentence,
            _ => Demand::KeyLike,
        };
        let reader = ValueReader::unnamed(site, column.meaning).demanding(demand);
        let separator = self.cursor.separator;
        let value = match site.bytes[self.at] {
            _ if separator == BAR => reader.read(self.at + emphasis(site.after(self.at)), Extent::CELL_WORD)?,
            b'"' => reader.whole(self.at + 1, Extent::QuotedCell),
            _ => reader.whole(self.at, Extent::BareCell { separator }),
        };
        let replacement = value.replacement?;
        let text = site.bytes[replacement.start..value.end].trim_ascii();
        // Files that were joined repeat their header.
        let is_secret = text.len() >= SHORTEST_SECRET && text != column.heading && !marker::is_in(text);
        if is_secret { Some(replacement) } else { None }
    }
}

fn secret_column(label: &[u8]) -> Option<SecretColumn> {
    let is_sentence = label.split(|&byte| byte == b' ').count() > 4 || label.contains(&b':');
    if is_sentence {
        return None;
    }
    Some(SecretColumn { heading: label.to_vec(), meaning: Meaning::of_label(label)? })
}

fn line_from<'a>(site: &Site<'a>, line_end: usize) -> &'a [u8] {
    let rest = site.after(line_end);
    let rest = &rest[count(rest, is_line_end)..];
    &rest[..count(rest, |byte| !is_line_end(byte))]
}

/// Whether `line` is the rule below a drawn table's header, which has `prefix` before its first bar.
fn is_rule(line: &[u8], prefix: &[u8]) -> bool {
    let drawn = line.get(prefix.len()..).unwrap_or_default();
    let strokes = drawn.iter().filter(|byte| matches!(byte, b'-' | b'=' | 0xe2)).count();
    strokes >= 2 && !drawn.iter().any(u8::is_ascii_alphanumeric)
}

/// As `HF_TOKEN⇥abc` and `| api_key | hunter2 |`, the first of a list of settings.
fn is_name_and_value(labels: &[&[u8]]) -> bool {
    let filled: Vec<&[u8]> = labels.iter().copied().filter(|label| !label.is_empty()).collect();
    let [.., name, value] = filled[..] else { return false };
    let has_lower_case = |label: &[u8]| label.iter().any(u8::is_ascii_lowercase);
    let stands_out =
        shape::is_password_like(value) || marker::is_in(value) || (!has_lower_case(name) && has_lower_case(value));
    filled.len() == 2 && stands_out && Meaning::of_label(name).is_some()
}

/// Whether the text `above` ends with a row of the same table. A title has few filled cells.
fn is_below_row(above: &[u8], separator: u8, labels: &[&[u8]]) -> bool {
    let above = &above[..above.len() - count_back(above, is_line_end)];
    let mut lines = above.rsplit(|&byte| is_line_end(byte)).filter(|line| !line.is_empty()).take(2);
    let Some(line) = lines.find(|line| line.iter().any(u8::is_ascii_alphanumeric)) else { return false };
    let cells = rows::cells(line, separator);
    cells.len() == labels.len() && rows::filled(&cells) >= 2 && 2 * rows::filled(&cells) > rows::filled(labels)
}
