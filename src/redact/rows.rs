//! Where in a table a byte stands, and what a header row looks like.

use super::shape;
use super::syntax::bar;

const LONGEST_LABEL: usize = 80;
/// Stands for every kind of vertical line.
pub const BAR: u8 = b'|';
pub const SEPARATORS: [u8; 4] = [BAR, b'\t', b',', b';'];

#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    CellStart,
    Bare,
    Quoted,
    /// After a quote that either closes the cell or is the first of two.
    AfterQuote,
}

#[derive(Clone, Copy)]
pub struct Cursor {
    pub separator: u8,
    pub column: usize,
    pub place: Place,
}

impl Cursor {
    pub fn new(separator: u8) -> Self {
        Self { separator, column: 0, place: Place::CellStart }
    }

    /// Moves past the first character of `rest`, and returns its length.
    pub fn advance(&mut self, rest: &[u8]) -> usize {
        let (byte, length) = match bar(rest) {
            Some(length) if self.separator == BAR => (BAR, length),
            _ => (rest[0], 1),
        };
        self.place = match (self.place, byte) {
            (Place::Quoted, b'"') => Place::AfterQuote,
            (Place::Quoted, _) => Place::Quoted,
            (Place::CellStart | Place::AfterQuote, b'"') if self.separator != BAR => Place::Quoted,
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
        length
    }
}

/// The cells of one line, without their padding and quotes.
pub fn cells(line: &[u8], separator: u8) -> Vec<&[u8]> {
    let mut cursor = Cursor::new(separator);
    let mut cells = Vec::new();
    let (mut start, mut at) = (0, 0);
    while at < line.len() {
        let length = cursor.advance(&line[at..]);
        if cursor.column > cells.len() {
            cells.push(unquoted(&line[start..at]));
            start = at + length;
        }
        at += length;
    }
    cells.push(unquoted(&line[start..]));
    cells
}

fn unquoted(cell: &[u8]) -> &[u8] {
    match cell.trim_ascii() {
        [b'"', inner @ .., b'"'] => inner,
        cell => cell,
    }
}

/// The cells of a line that could be a header.
pub fn labels(line: &[u8], separator: u8) -> Option<Vec<&[u8]>> {
    // Source code and JSON indent their lists.
    if separator != BAR && line.starts_with(b" ") {
        return None;
    }
    let cells = cells(line, separator);
    // Outside a drawn table's borders stand a log's own prefix and suffix.
    let inside = if separator == BAR && cells.len() > 2 { &cells[1..cells.len() - 1] } else { &cells[..] };
    let is_header = filled(&cells) >= 2 && inside.iter().all(|cell| is_label(cell));
    if is_header { Some(cells) } else { None }
}

fn is_label(cell: &[u8]) -> bool {
    let is_number = !cell.is_empty() && cell.iter().all(|byte| byte.is_ascii_digit() || *byte == b'.');
    let is_code = cell.iter().any(|byte| b"={}\"\\\t".contains(byte)) || cell.starts_with(b"[");
    let is_time = cell.windows(2).any(|pair| pair[0].is_ascii_digit() && pair[1] == b':');
    cell.len() <= LONGEST_LABEL
        && !is_number
        && !is_code
        && !is_time
        && !cell.split(|&byte| byte == b' ').any(shape::is_key_like)
}

pub fn filled(cells: &[&[u8]]) -> usize {
    cells.iter().filter(|cell| !cell.is_empty()).count()
}

pub fn is_line_end(byte: u8) -> bool {
    matches!(byte, b'\r' | b'\n')
}
