//! Blanks the columns of a Pulse CSV file that hold a model's reply.

use std::io;

use super::extent::Extent;
use super::marker;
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
    Table(Table),
}

pub struct Table {
    separator: u8,
    is_text: Vec<bool>,
    column: usize,
    place: Place,
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    CellStart,
    Bare,
    Quoted,
    /// After a quote that either closes the cell or is the first of two.
    AfterQuote,
}

impl Rules for TextCells {
    fn scan(&mut self, pass: &mut Pass) -> io::Result<()> {
        let mut from = pass.from;
        if let Self::Unread = self {
            (*self, from) = match find_header(pass.site(0).bytes) {
                Some((table, end)) => (Self::Table(table), end),
                None => (Self::NotATable, 0),
            };
        }
        match self {
            Self::Table(table) => table.scan(pass, from),
            _ => Ok(()),
        }
    }
}

/// The table that a header describes, and where its rows start.
fn find_header(bytes: &[u8]) -> Option<(Table, usize)> {
    let mut end = 0;
    bytes.split_inclusive(|byte| matches!(byte, b'\r' | b'\n')).take(HEADER_LINES).find_map(|line| {
        end += line.len();
        b",;\t".iter().find_map(|&separator| {
            let letters = |cell: &[u8]| cell.iter().copied().filter(u8::is_ascii_alphanumeric).collect();
            let names: Vec<Vec<u8>> = line.split(|&byte| byte == separator).map(letters).collect();
            let is_text: Vec<bool> = names.iter().map(|name| is_among(name, TEXT_COLUMNS)).collect();
            (is_text.contains(&true) && names.iter().any(|name| is_among(name, "tsutc")))
                .then_some((Table { separator, is_text, column: 0, place: Place::CellStart }, end))
        })
    })
}

impl Table {
    fn scan(&mut self, pass: &mut Pass, from: usize) -> io::Result<()> {
        let mut at = pass.settle(from)?;
        while at < pass.limit {
            let byte = pass.bytes[at];
            let replacement = (self.place == Place::CellStart && self.is_text.get(self.column) == Some(&true))
                .then(|| self.blank(pass.site(at).bytes, at))
                .flatten();
            self.place = match (self.place, byte) {
                (Place::Quoted, b'"') => Place::AfterQuote,
                (Place::Quoted, _) | (Place::CellStart | Place::AfterQuote, b'"') => Place::Quoted,
                (Place::CellStart, b' ') => Place::CellStart,
                (_, b'\r' | b'\n') => {
                    self.column = 0;
                    Place::CellStart
                }
                _ if byte == self.separator => {
                    self.column += 1;
                    Place::CellStart
                }
                _ => Place::Bare,
            };
            at += 1;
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
            _ => (at, Extent::BareCell { separator: self.separator }),
        };
        let mut rest = &bytes[start..];
        if let Some(length) = marker::leading(rest) {
            let line_ends = if bytes[at] == b'"' { count(&rest[length..], |byte| byte == b'\n') } else { 0 };
            rest = &rest[length + line_ends..];
        }
        (extent.length(head(rest, 2), false) > 0).then(|| Replacement::new(start, extent, "text"))
    }
}
