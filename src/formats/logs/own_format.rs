//! The pieces of a line prefix or a logging format of the user's own.

use chrono::NaiveDateTime;

use super::cursor::Cursor;
use super::engines::ENGINES;
use super::failure::{Frame, exception_class};
use super::host;
use super::stamp::Stamp;
use super::wording::Wording;

pub enum Piece {
    /// Only letters, as in a sentence.
    Word,
    /// A name, a number or punctuation.
    Other,
}

/// Passes one piece and the space after it. `None` at a quotation mark or a progress bar, which no header has.
pub fn piece(rest: &mut Cursor) -> Option<Piece> {
    if rest.skip("[") || rest.skip("(") || rest.skip("<") {
        return Some(Piece::Other);
    }
    let text = rest.take_while(|byte| !byte.is_ascii_whitespace() && !b":]|>'\"`".contains(&byte));
    if rest.0.starts_with(['\'', '"', '`']) || text.ends_with('%') || rest.0.is_empty() {
        return None;
    }
    let is_closed = rest.skip(":") || rest.skip("]") || rest.skip("|") || rest.skip(">");
    rest.0 = rest.0.trim_ascii_start();
    let letters = text.trim_end_matches([',', '.']);
    let is_word = !is_closed && !letters.is_empty() && letters.bytes().all(|byte| byte.is_ascii_alphabetic());
    Some(if is_word { Piece::Word } else { Piece::Other })
}

/// A time as Python, `date` or `ts` write it.
pub fn stamp(rest: &mut Cursor) -> Option<Stamp> {
    if let Some(local) = rest.attempt(Cursor::date_time) {
        return Some(match rest.attempt(utc_offset) {
            Some(offset) => Stamp::Utc(local - offset),
            None => Stamp::Local(local),
        });
    }
    if rest.0.as_bytes().get(4) == Some(&b'/') {
        let (local, after) = NaiveDateTime::parse_and_remainder(rest.0, "%Y/%m/%d %H:%M:%S%.f").ok()?;
        rest.0 = after;
        return Some(Stamp::Local(local.and_utc().timestamp_micros()));
    }
    rest.attempt(Cursor::month_day_stamp).or_else(|| rest.syslog_stamp())
}

fn utc_offset(rest: &mut Cursor) -> Option<i64> {
    rest.skip(" ");
    let offset = rest.utc_offset()?;
    // Otherwise it was the start of a name or a number.
    if rest.0.starts_with(|next: char| next.is_ascii_alphanumeric()) { None } else { Some(offset) }
}

/// Whether a message that benchlake reads, or must not read, starts here.
pub fn is_known_message(text: &str) -> bool {
    let is_worded = |wordings: &[Wording], text: &str| wordings.iter().any(|(start, _)| text.starts_with(start));
    for engine in ENGINES {
        // A bracket may yet hold the time or the level.
        let trimmed = if text.starts_with('[') { text } else { (engine.trim_message)(text) };
        if engine.report_starts.iter().chain(engine.request_dumps).any(|start| text.starts_with(start))
            || is_worded(engine.wordings, trimmed)
        {
            return true;
        }
    }
    is_worded(host::WORDINGS, text) || exception_class(text).is_some() || Frame::parse(text).is_some()
}
