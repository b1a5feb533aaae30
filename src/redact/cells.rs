//! Blanks the columns of a Pulse CSV file that hold a model's reply.

use std::io;

use super::extent::Extent;
use super::marker;
use super::rows::{self, Cursor, Place, is_line_end};
use super::stream::{Pass, Replacement, Rules};
use super::syntax::{count, head, is_among};

const TEXT_COLUMNS: &str = "text reason prompt";
/// A title and empty rows may stand above the header.
const HEADER_LINES: usize = 32;

#[derive(Default)]
pub enum TextCells {
    #[default]
    Unread,
    NotATable,
    Table(TextColumns),
}

pub struct TextColumns {
    cursor: Cursor,
    is_text: Vec<bool>,
}

impl Rules for TextCells {
    fn scan(&mut self, pass: &mut Pass) -> io::Result<()> {
        let mut from = pass.from;
        if let Self::Unread = self {
            (*self, from) = match find_header(pass.site(0).bytes) {
                Some((columns, end)) => (Self::Table(columns), end),
                None => (Self::NotATable, 0),
            };
        }
        match self {
            Self::Table(columns) => columns.scan(pass, from),
            _ => Ok(()),
        }
    }
}

/// The columns that a header describes, and where its rows start.
fn find_header(bytes: &[u8]) -> Option<(TextColumns, usize)> {
    let mut end = 0;
    for line in bytes.split_inclusive(|&byte| is_line_end(byte)).take(HEADER_LINES) {
        end += line.len();
        for separator in *b",;\t" {
            let names: Vec<Vec<u8>> = rows::cells(line, separator).into_iter().map(letters).collect();
            let is_text: Vec<bool> = names.iter().map(|name| is_among(name, TEXT_COLUMNS)).collect();
            if is_text.contains(&true) && names.iter().any(|name| is_among(name, "tsutc")) {
                return Some((TextColumns { cursor: Cursor::new(separator), is_text }, end));
            }
        }
    }
    None
}

fn letters(cell: &[u8]) -> Vec<u8> {
    cell.iter().copied().filter(u8::is_ascii_alphanumeric).collect()
}

impl TextColumns {
    fn scan(&mut self, pass: &mut Pass, from: usize) -> io::Result<()> {
        let mut at = pass.settle(from)?;
        while at < pass.limit {
            let starts_text =
                self.cursor.place == Place::CellStart && self.is_text.get(self.cursor.column) == Some(&true);
            let replacement = if starts_text { self.blank(pass.site(at).bytes, at) } else { None };
            at += self.cursor.advance(&pass.bytes[at..]);
            if let Some(replacement) = replacement {
                pass.propose(replacement);
                at = pass.settle(at)?;
            }
        }
        Ok(())
    }

    fn blank(&self, bytes: &[u8], at: usize) -> Option<Replacement> {
        let (start, extent) = match bytes[at] {
            b' ' => return None,
            b'"' => (at + 1, Extent::QuotedCell),
            _ => (at, Extent::BareCell { separator: self.cursor.separator }),
        };
        let mut rest = &bytes[start..];
        if let Some(length) = marker::leading(rest) {
            let line_ends = if bytes[at] == b'"' { count(&rest[length..], |byte| byte == b'\n') } else { 0 };
            rest = &rest[length + line_ends..];
        }
        let is_empty = extent.length(head(rest, 2), false) == 0;
        if is_empty { None } else { Some(Replacement::new(start, extent, "text")) }
    }
}
