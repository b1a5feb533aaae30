//! Tells the text of JSON and CSV from the quotes, separators and escapes that hold it, which must not be replaced.

use std::ops::Range;

use super::rows::{self, Cursor, Place, is_line_end};
use super::syntax::{count, head};

/// A title and empty rows may stand above a header.
const HEADER_LINES: usize = 32;
const HEADER_BYTES: usize = 16 << 10;

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Text,
    /// A later byte of an escape, which goes or stays with the first.
    Escaped,
    /// A number, `true`, `false` or `null` in JSON.
    Scalar,
    Frame,
}

#[derive(Clone, Copy, Default)]
enum Syntax {
    /// Until JSON begins, which it may do in the middle of a log line.
    #[default]
    Plain,
    Json {
        depth: usize,
        is_in_string: bool,
    },
    Csv(Cursor),
}

#[derive(Clone, Copy, Default)]
struct Lexer {
    syntax: Syntax,
    /// The bytes left of a character or a quote that takes several, and their role.
    pending: Option<(usize, Role)>,
}

/// The role of each byte of a window.
#[derive(Default)]
pub struct Structure {
    /// As it was where the last window's turn ended.
    lexer: Lexer,
    roles: Vec<Role>,
}

impl Structure {
    /// Reads from the start of `turn` to the end of `bytes`. The next call starts where `turn` ends.
    pub fn read(&mut self, bytes: &[u8], turn: Range<usize>) {
        if turn.start == 0
            && let Some(separator) = csv_separator(bytes)
        {
            self.lexer.syntax = Syntax::Csv(Cursor::new(separator));
        }
        self.roles.clear();
        self.roles.resize(turn.start, Role::Frame);
        self.roles.extend(turn.clone().map(|at| self.lexer.next(&bytes[at..])));
        let mut ahead = self.lexer;
        self.roles.extend((turn.end..bytes.len()).map(|at| ahead.next(&bytes[at..])));
    }

    /// The parts of `range` that can be replaced.
    pub fn pieces(&self, range: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let mut end = range.end;
        while end > range.start && self.roles.get(end) == Some(&Role::Escaped) {
            end -= 1;
        }
        let mut at = range.start;
        std::iter::from_fn(move || {
            let start = (at..end).find(|&at| matches!(self.roles[at], Role::Text | Role::Scalar))?;
            let goes_on = |role: Role| role == self.roles[start] || role == Role::Escaped;
            at = (start..end).find(|&at| !goes_on(self.roles[at])).unwrap_or(end);
            Some(start..at)
        })
    }

    /// The whole of the JSON scalar that `piece` is part of, looking back no further than `reach`.
    pub fn scalar_around(&self, piece: &Range<usize>, reach: usize) -> Option<Range<usize>> {
        if self.roles[piece.start] != Role::Scalar {
            return None;
        }
        let is_scalar = |role: &&Role| **role == Role::Scalar;
        let before = self.roles[..piece.start].iter().rev().take(reach).take_while(is_scalar).count();
        let after = self.roles[piece.end..].iter().take_while(is_scalar).count();
        Some(piece.start - before..piece.end + after)
    }
}

fn csv_separator(bytes: &[u8]) -> Option<u8> {
    let lines = head(bytes, HEADER_BYTES).split_inclusive(|&byte| is_line_end(byte)).take(HEADER_LINES);
    for (index, line) in lines.enumerate() {
        if line.contains(&b'{') || !line.last().is_some_and(|&byte| is_line_end(byte)) {
            return None;
        }
        // Further down, two words with a comma between them are more likely a sentence.
        let fewest = if index == 0 { 2 } else { 3 };
        for separator in *b"\t,;" {
            if rows::labels(line, separator).is_some_and(|labels| rows::filled(&labels) >= fewest) {
                return Some(separator);
            }
        }
    }
    None
}

impl Lexer {
    /// The role of the first byte of `rest`.
    fn next(&mut self, rest: &[u8]) -> Role {
        if let Some((left, role)) = self.pending {
            self.pending = if left > 1 { Some((left - 1, role)) } else { None };
            return role;
        }
        match self.syntax {
            Syntax::Plain if opens_json(rest) => {
                self.syntax = Syntax::Json { depth: 1, is_in_string: false };
                Role::Frame
            }
            Syntax::Plain => Role::Text,
            Syntax::Json { depth, is_in_string: true } => self.in_string(rest, depth),
            Syntax::Json { depth, is_in_string: false } => self.between_strings(rest, depth),
            Syntax::Csv(cursor) => self.in_row(rest, cursor),
        }
    }

    fn in_string(&mut self, rest: &[u8], depth: usize) -> Role {
        match rest {
            [b'"', ..] => {
                self.syntax = Syntax::Json { depth, is_in_string: false };
                Role::Frame
            }
            [b'\r' | b'\n', ..] => {
                self.syntax = Syntax::Plain;
                Role::Text
            }
            // The end of a line of a log, or of a string of JSON, inside this string.
            [b'\\', b'n' | b'r', ..] | [b'\\', b'"', b',' | b':' | b'}' | b']', ..] => {
                self.pending = Some((1, Role::Frame));
                Role::Frame
            }
            [b'\\', escaped @ ..] => {
                let length = match escaped {
                    // The two halves of a surrogate pair are one character.
                    [b'u', b'd' | b'D', b'8' | b'9' | b'a' | b'b' | b'A' | b'B', _, _, b'\\', b'u', ..] => 11,
                    [b'u', ..] => 5,
                    _ => 1,
                };
                self.pending = Some((length, Role::Escaped));
                Role::Text
            }
            _ => Role::Text,
        }
    }

    fn between_strings(&mut self, rest: &[u8], depth: usize) -> Role {
        self.syntax = match rest[0] {
            b'"' => Syntax::Json { depth, is_in_string: true },
            b'{' | b'[' => Syntax::Json { depth: depth + 1, is_in_string: false },
            b'}' | b']' if depth > 1 => Syntax::Json { depth: depth - 1, is_in_string: false },
            b'}' | b']' => Syntax::Plain,
            b',' | b':' | b' ' | b'\t' | b'\r' | b'\n' => self.syntax,
            _ => return self.scalar(rest),
        };
        Role::Frame
    }

    fn scalar(&mut self, rest: &[u8]) -> Role {
        let length = count(head(rest, 512), |byte| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte));
        let word = str::from_utf8(&rest[..length]).unwrap_or_default();
        if !matches!(word, "true" | "false" | "null") && word.parse::<f64>().is_err() {
            // What began like JSON was cut short, or never was JSON.
            self.syntax = Syntax::Plain;
            return Role::Text;
        }
        if length > 1 {
            self.pending = Some((length - 1, Role::Scalar));
        }
        Role::Scalar
    }

    fn in_row(&mut self, rest: &[u8], mut cursor: Cursor) -> Role {
        let before = cursor.place;
        if before == Place::Quoted && rest.starts_with(b"\"\"") {
            let ends_inner_string = matches!(rest.get(2), Some(b',' | b':' | b'}' | b']'));
            self.pending = Some((1, if ends_inner_string { Role::Frame } else { Role::Escaped }));
            return if ends_inner_string { Role::Frame } else { Role::Text };
        }
        cursor.advance(rest);
        self.syntax = Syntax::Csv(cursor);
        match (before, cursor.place) {
            (Place::Quoted, Place::Quoted) | (_, Place::Bare) => Role::Text,
            _ => Role::Frame,
        }
    }
}

/// At `{"`, `["` or `[{`.
fn opens_json(rest: &[u8]) -> bool {
    let [opening @ (b'{' | b'['), inside @ ..] = rest else { return false };
    let first = inside.get(count(head(inside, 64), |byte| byte.is_ascii_whitespace()));
    first == Some(&b'"') || (*opening == b'[' && first == Some(&b'{'))
}
