//! The body of a private key, line by line, so that log prefixes and line numbers stay.

use super::extent::Extent;
use super::marker;
use super::stream::{Replacement, Site};
use super::syntax::{backslashes, character, count, head, is_unfinished_escape, tail};

const KIND: &str = "private_key";
const BASE64: Extent = Extent::Run(is_base64);
/// Longer than any word of a log prefix.
const FULL_LINE: usize = 32;
/// The most bytes between two lines of the body.
const LONGEST_GAP: usize = 512;

fn is_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"+/=".contains(&byte)
}

/// What has passed since the BEGIN line, a header line or the last line of the body.
#[derive(Default)]
struct Gap {
    start: usize,
    line_ends: usize,
    escaped_line_ends: usize,
    has_text: bool,
}

impl Gap {
    /// A log may end each line both ways.
    fn lines(&self) -> usize {
        self.line_ends.max(self.escaped_line_ends)
    }
}

/// A key that is being read, one line at a time, so that it may have any length.
pub struct PrivateKey {
    /// The end of the BEGIN line, or of the last line of the body.
    pub at: usize,
    /// How far into its line `at` is.
    column: usize,
    /// How far into their lines the body's lines start.
    body_column: usize,
    is_counted: bool,
}

pub struct BodyLine {
    /// `None` if an earlier pass has replaced it.
    pub replacement: Option<Replacement>,
}

impl PrivateKey {
    /// `at` is the last dash before `BEGIN`.
    pub fn begun_at(site: &Site, at: usize) -> Option<Self> {
        let start = body_start(site, at)?;
        let before = &site.bytes[site.floor..at];
        let column = before.len() - memchr::memrchr(b'\n', before).map_or(0, |end| end + 1);
        let body_column = column.saturating_sub("----".len());
        Some(Self { at: start, column: column + start - at, body_column, is_counted: true })
    }

    /// `None` where the body ends.
    pub fn next_line(&mut self, site: &Site) -> Option<BodyLine> {
        let mut gap = Gap { start: self.at, ..Gap::default() };
        loop {
            let rest = site.after(self.at);
            let (byte, length) = character(rest)?;
            if rest.starts_with(b"-----") || gap.lines() > 2 || self.at - gap.start > LONGEST_GAP {
                return None;
            }
            if rest.starts_with(b"Proc-Type:") || rest.starts_with(b"DEK-Info:") {
                self.skip(count(head(rest, 80), |byte| byte >= b' ' && !b"\\\"".contains(&byte)));
                return Some(BodyLine { replacement: None });
            }
            if let Some(length) = marker::leading(rest) {
                rest[marker::OPENING.len()..].strip_prefix(KIND.as_bytes())?;
                self.body_column = self.column;
                self.skip(length);
                return Some(BodyLine { replacement: None });
            }
            if is_base64(byte) {
                let run = site.value(self.at, BASE64);
                if let Some(extent) = self.extent_as_body(site, run, &gap) {
                    return Some(self.take(extent, site));
                }
                gap.has_text = true;
                self.skip(run.len());
                continue;
            }
            self.skip(length);
            match (byte, length) {
                (b'\n', 1) => (gap.line_ends, self.column) = (gap.line_ends + 1, 0),
                (b'\n', _) => gap.escaped_line_ends += 1,
                _ => gap.has_text |= !byte.is_ascii_whitespace() && !is_unfinished_escape(rest),
            }
        }
    }

    /// What to replace, if the `run` of base64 that stands here is a line of the body.
    fn extent_as_body(&self, site: &Site, run: &[u8], gap: &Gap) -> Option<Extent> {
        let end = self.at + run.len();
        let is_aligned = !gap.has_text || (gap.lines() > 0 && self.column == self.body_column);
        let is_next_line = gap.lines() == 1 || is_aligned;
        let is_last_line = ends_line(site.after(end)) && is_next_line && (is_aligned || is_scrambled(run));
        let is_full_line = run.len() >= FULL_LINE && !is_digest(run);
        if is_full_line || is_last_line {
            Some(BASE64)
        } else if is_next_line && is_cut_before_line_end(site, end) {
            Some(Extent::Remainder)
        } else {
            None
        }
    }

    fn take(&mut self, extent: Extent, site: &Site) -> BodyLine {
        let replacement = Replacement { is_counted: self.is_counted, ..Replacement::new(self.at, extent, KIND) };
        self.is_counted = false;
        self.body_column = self.column;
        self.skip(site.value(self.at, extent).len());
        BodyLine { replacement: Some(replacement) }
    }

    fn skip(&mut self, length: usize) {
        self.at += length;
        self.column += length;
    }
}

fn body_start(site: &Site, at: usize) -> Option<usize> {
    let start = at + "-BEGIN ".len();
    let label =
        &site.after(start)[..count(head(site.after(start), 48), |byte| byte.is_ascii_alphanumeric() || byte == b' ')];
    let dashes = count(head(site.after(start + label.len()), 5), |byte| byte == b'-');
    memchr::memmem::find(tail(label, 20), b"PRIVATE KEY")?;
    if dashes > 0 { Some(start + label.len() + dashes) } else { None }
}

/// A shell that echoes a key without quotes joins its lines with spaces.
fn ends_line(rest: &[u8]) -> bool {
    matches!(character(rest), Some((b'\r' | b'\n', _)))
        || matches!(&rest[backslashes(rest)..], [b'"' | b'\'', ..] | [b'-', b'-', ..] | [b' ', b'-', b'-', ..])
}

fn is_cut_before_line_end(site: &Site, at: usize) -> bool {
    site.may_be_cut && matches!(site.after(at), b"" | b" " | b"-" | b" -")
}

/// Unlike the last word of an ordinary line.
fn is_scrambled(run: &[u8]) -> bool {
    run.ends_with(b"=") || (run[1..].iter().any(u8::is_ascii_uppercase) && run.iter().any(u8::is_ascii_lowercase))
}

fn is_digest(run: &[u8]) -> bool {
    run.iter().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f')) && run.iter().any(u8::is_ascii_digit)
}
