//! Where a value ends. Each answer needs only a few bytes of context, so a value of any length can be streamed past.

use super::marker;
use super::syntax::{Quote, backslashes, character, is_unfinished_escape};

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
        let joins =
            |accepts: &dyn Fn(u8) -> bool| rest.get(width).map_or(may_be_cut, |&next| accepts(next)).then_some(width);
        match (self, rest[0]) {
            (Self::Exactly(_), _) => None,
            (Self::Remainder, _) => Some(rest.len()),
            (Self::QuotedCell, b'"') => (rest.get(1) == Some(&b'"')).then_some(2),
            (Self::QuotedCell, _) => Some(1),
            (Self::BareCell { separator }, byte) => (byte != separator && !matches!(byte, b'\r' | b'\n')).then_some(1),
            (_, b'\\') if may_be_cut && is_unfinished_escape(rest) => Some(rest.len()),
            (Self::PythonString(quote), b'"') if quote.mark == b'\'' => Some(1),
            (Self::Quoted(quote) | Self::PythonString(quote), _) => quoted_step(rest, quote, may_be_cut),
            (Self::LoggedText { quote, is_inside_json }, _) => logged_text_step(rest, quote, is_inside_json),
            (Self::DottedRun(accepts), b'.') => joins(&accepts),
            (Self::Run(accepts) | Self::DottedRun(accepts), _) => accepts(first).then_some(width),
            (_, b'[') => marker::leading(rest).or(Some(1)),
            (Self::CookieHeader, b';') if rest.get(1) == Some(&b' ') => Some(2),
            (Self::CookieHeader, b';') => joins(&|_| false),
            (Self::Word | Self::CookieHeader, _) if is_inner_punctuation(first) => {
                joins(&|next| next.is_ascii_alphanumeric())
            }
            (Self::UrlParameter, b'#') => None,
            _ => is_word_byte(first).then_some(width),
        }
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
        None | Some(b'\r' | b'\n') => (slashes > 0).then_some(slashes),
        Some(&mark) if mark == quote.mark => {
            let doubling = usize::from(quote.is_doubled && rest.get(slashes + 1) == Some(&mark));
            (slashes == escaped_backslash - 1).then_some(slashes + 1 + doubling)
        }
        // A single-quoted value that was shortened must not take the end of the string around it.
        Some(b'"') if slashes == 0 => match rest.get(1) {
            Some(b'"') => Some(2),
            Some(b',' | b'}' | b']' | b'\r' | b'\n') => None,
            Some(_) => Some(1),
            None => may_be_cut.then_some(1),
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
