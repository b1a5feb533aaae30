//! Where a value ends. Each answer needs only a few bytes of context, so a value of any length can be streamed past.

use super::marker;
use super::syntax::{Quote, backslashes, character, fixed_space, is_unfinished_escape};

/// The most bytes that one step looks at.
pub const PEEK: usize = 64;

#[derive(Clone, Copy)]
pub enum Extent {
    /// A length that the rule has measured.
    Exactly(usize),
    /// All that is left of an input that stops before it shows whether this is a secret.
    Remainder,
    Run(fn(u8) -> bool),
    /// A run in which single dots join parts.
    DottedRun(fn(u8) -> bool),
    Quoted(Quote),
    /// Like `Quoted`, for a text that may hold anything but its own quote.
    PythonString(Quote),
    Word,
    /// Up to the end of the line, or of the string around it.
    Line,
    UrlParameter,
    CookieHeader,
    /// A Python string in a request's log line, which ends where the next field starts.
    LoggedText {
        quote: Quote,
        is_inside_json: bool,
    },
    QuotedCell,
    BareCell {
        separator: u8,
    },
}

impl Extent {
    /// One word in a drawn table or between tabs.
    pub const CELL_WORD: Self = Self::Run(|byte| byte.is_ascii_graphic() && !b"\"'`\\|".contains(&byte));

    pub fn length(self, bytes: &[u8], may_be_cut: bool) -> usize {
        self.advance(bytes, bytes.len(), may_be_cut).0
    }

    /// Steps over the value until `limit` is passed. Returns the bytes covered and whether the value ended.
    pub fn advance(self, bytes: &[u8], limit: usize, may_be_cut: bool) -> (usize, bool) {
        if let Self::Exactly(length) = self {
            return (length, true);
        }
        let mut length = 0;
        while length < limit {
            match self.step(&bytes[length..], may_be_cut) {
                Some(step) => length += step,
                None => return (length, true),
            }
        }
        (length, false)
    }

    /// The length of the value's next piece, if it has one. `rest` is not empty.
    fn step(self, rest: &[u8], may_be_cut: bool) -> Option<usize> {
        let (first, width) = character(rest)?;
        // Punctuation is part of the value when more of the value follows it, or might have.
        let is_followed_by = |accepts: fn(u8) -> bool| rest.get(width).map_or(may_be_cut, |&next| accepts(next));
        let goes_on = match (self, rest[0]) {
            (Self::Exactly(_), _) => false,
            (Self::Remainder, _) => return Some(rest.len()),
            (Self::QuotedCell, b'"') if rest.get(1) == Some(&b'"') => return Some(2),
            (Self::QuotedCell, b'"') => false,
            (Self::QuotedCell, _) => return Some(1),
            (Self::BareCell { separator }, byte) if byte == separator || matches!(byte, b'\r' | b'\n') => false,
            (Self::BareCell { .. }, _) => return Some(1),
            (_, b'\\') if may_be_cut && is_unfinished_escape(rest) => return Some(rest.len()),
            (Self::PythonString(quote), b'"') if quote.mark == b'\'' => true,
            (Self::Quoted(quote) | Self::PythonString(quote), _) => return quoted_step(rest, quote, may_be_cut),
            (Self::LoggedText { quote, is_inside_json }, _) => return logged_text_step(rest, quote, is_inside_json),
            (Self::DottedRun(accepts), b'.') => is_followed_by(accepts),
            (Self::Run(accepts) | Self::DottedRun(accepts), _) => accepts(first),
            (Self::Line, _) => first >= b' ' && !matches!(first, b'"' | b'\\'),
            (_, b'[') => return marker::leading(rest).or(Some(1)),
            (Self::CookieHeader, b';') if rest.get(1) == Some(&b' ') => return Some(2),
            (Self::CookieHeader, b';') => may_be_cut && rest.len() == 1,
            (Self::Word | Self::CookieHeader, _) if is_inner_punctuation(first) => {
                is_followed_by(|next| next.is_ascii_alphanumeric())
            }
            (Self::UrlParameter, b'#') => false,
            _ => is_word_byte(first) && fixed_space(rest).is_none(),
        };
        if goes_on { Some(width) } else { None }
    }
}

pub fn is_word_byte(byte: u8) -> bool {
    byte > b' ' && !b"\"'`\\,;&<>|)]}".contains(&byte)
}

/// Ends a word, unless a password goes on after it.
fn is_inner_punctuation(byte: u8) -> bool {
    b")]}&<>|".contains(&byte)
}

fn quoted_step(rest: &[u8], quote: Quote, may_be_cut: bool) -> Option<usize> {
    let escaped_backslash = 2 * (quote.backslashes + 1);
    let slashes = backslashes(rest);
    if slashes >= escaped_backslash {
        return Some(escaped_backslash);
    }
    match rest.get(slashes) {
        None | Some(b'\r' | b'\n') if slashes == 0 => None,
        None | Some(b'\r' | b'\n') => Some(slashes),
        Some(&mark) if mark == quote.mark => {
            let doubling = usize::from(quote.is_doubled && rest.get(slashes + 1) == Some(&mark));
            if slashes == escaped_backslash - 1 { Some(slashes + 1 + doubling) } else { None }
        }
        // A single-quoted value that was shortened must not take the end of the string around it.
        Some(b'"') if slashes == 0 => match rest.get(1) {
            Some(b'"') => Some(2),
            Some(b',' | b'}' | b']' | b'\r' | b'\n') => None,
            None if !may_be_cut => None,
            _ => Some(1),
        },
        Some(_) => Some(slashes + 1),
    }
}

fn logged_text_step(rest: &[u8], quote: Quote, is_inside_json: bool) -> Option<usize> {
    const NEXT_FIELDS: [&str; 6] =
        [", params", ", sampling_params", ", prompt_", ", output_", ", finish_reason", ", lora_request"];
    if quote.starts(rest) {
        let after = &rest[quote.width()..];
        if matches!(after, [b'\r' | b'\n', ..]) || NEXT_FIELDS.iter().any(|field| after.starts_with(field.as_bytes())) {
            return None;
        }
    }
    match rest {
        [b'\r' | b'\n', ..] => None,
        [b'"', ..] if is_inside_json => None,
        [b'\\', b'\\' | b'"' | b'\'', ..] => Some(2),
        _ => Some(1),
    }
}
