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

/// `at` is the last dash before `BEGIN`.
pub fn private_key(site: &Site, at: usize, found: &mut Vec<Replacement>) {
    let Some(mut position) = body_start(site, at) else { return };
    let mut line_start =
        memchr::memrchr(b'\n', &site.bytes[site.floor..at]).map_or(site.floor, |end| site.floor + end + 1);
    let mut body_column = (at - line_start).saturating_sub("----".len());
    let mut gap = Gap { start: position, ..Gap::default() };
    let mut is_counted = true;

    while let Some((byte, length)) = character(site.after(position)) {
        let rest = site.after(position);
        if rest.starts_with(b"-----") || gap.lines() > 2 || position - gap.start > LONGEST_GAP {
            return;
        }
        if [&b"Proc-Type:"[..], b"DEK-Info:"].iter().any(|header| rest.starts_with(header)) {
            position += count(head(rest, 80), |byte| byte >= b' ' && !b"\\\"".contains(&byte));
            gap = Gap { start: position, ..Gap::default() };
            continue;
        }
        let earlier_marker = marker::leading(rest);
        if earlier_marker.is_some() && !rest[marker::OPENING.len()..].starts_with(KIND.as_bytes()) {
            return;
        }
        if !is_base64(byte) && earlier_marker.is_none() {
            position += length;
            match (byte, length) {
                (b'\n', 1) => (gap.line_ends, line_start) = (gap.line_ends + 1, position),
                (b'\n', _) => gap.escaped_line_ends += 1,
                _ => gap.has_text |= !byte.is_ascii_whitespace() && !is_unfinished_escape(rest),
            }
            continue;
        }

        let run = earlier_marker.map_or_else(|| site.value(position, BASE64), |length| &rest[..length]);
        let end = position + run.len();
        let is_aligned = !gap.has_text || (gap.lines() > 0 && position - line_start == body_column);
        let is_next_line = gap.lines() == 1 || is_aligned;
        let is_last_line = ends_line(site.after(end)) && is_next_line && (is_aligned || is_scrambled(run));
        let is_full_line = run.len() >= FULL_LINE && !is_digest(run);
        let is_body = earlier_marker.is_some() || is_full_line || is_last_line;
        if !is_body && is_next_line && is_cut_before_line_end(site, end) {
            found.push(Replacement { is_counted, ..Replacement::new(position, Extent::Remainder, KIND) });
            return;
        }
        if is_body {
            if earlier_marker.is_none() {
                found.push(Replacement { is_counted, ..Replacement::new(position, BASE64, KIND) });
                is_counted = false;
            }
            body_column = position - line_start;
            gap = Gap { start: end, ..Gap::default() };
        } else {
            gap.has_text = true;
        }
        position = end;
    }
}

fn body_start(site: &Site, at: usize) -> Option<usize> {
    let start = at + "-BEGIN ".len();
    let label =
        &site.after(start)[..count(head(site.after(start), 48), |byte| byte.is_ascii_alphanumeric() || byte == b' ')];
    let dashes = count(head(site.after(start + label.len()), 5), |byte| byte == b'-');
    (memchr::memmem::find(tail(label, 20), b"PRIVATE KEY").is_some() && dashes > 0)
        .then_some(start + label.len() + dashes)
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
