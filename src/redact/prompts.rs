//! Blanks prompts and replies in JSON, in Python's dictionaries and in request logs.

use std::io;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::extent::{Extent, PEEK};
use super::marker;
use super::stream::{Pass, Replacement, Rules, Site};
use super::syntax::{Quote, head, tail, white_space};

const KIND: &str = "text";

/// A quoted key with its colon, or a field of a log line.
static FIELD: LazyLock<Regex> = LazyLock::new(|| {
    let keys = "prompts?|(?:system|raw)_prompt|(?:generated|prompt|input|output|response|completion)_texts?|texts?|\
        inputs?|output|completion|content|reasoning|reasoning_content|refusal|messages|arguments|token|\
        (?:raw_)?(?:request|response)|request_args|(?:request_|response_)?body|payload";
    let logged = r"(?:prompt|outputs?|prompt_token_ids|output_token_ids): |(?:text|prompt|content)=";
    Regex::new(&format!(r#"(?-u)["'](?:{keys})\\{{0,7}}(?:""?|') ?:|\b(?:{logged})"#)).expect("the pattern is valid")
});
/// What shows that a line logs a request: vLLM's words, or SGLang's.
static REQUEST_LINE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"Received request|Generated response|Request \S+ details|(?:Receive|Finish): obj=")
        .expect("the pattern is valid")
});

#[derive(Default)]
pub struct Prompts {
    /// How far the last window's work reached into this one.
    overhang: usize,
    list: Option<TextList>,
}

/// A list of texts, which may go on for many windows.
#[derive(Clone, Copy)]
struct TextList {
    key_quote: Quote,
    /// The quote of the text that has just been passed.
    unclosed: Option<Quote>,
}

impl Rules for Prompts {
    fn scan(&mut self, pass: &mut Pass) -> io::Result<()> {
        let searched = head(pass.bytes, pass.limit + PEEK);
        let mut at = pass.settle(pass.from + self.overhang)?;
        while at < pass.limit {
            let next = if let Some(list) = self.list.take() {
                self.list_step(pass, at, list)
            } else if let Some(field) = FIELD.find_at(searched, at)
                && field.start() < pass.limit
            {
                self.field(pass, field.start(), field.as_bytes())
            } else {
                break;
            };
            at = pass.settle(next)?;
        }
        self.overhang = at.saturating_sub(pass.limit);
        Ok(())
    }
}

impl Prompts {
    /// Returns where to go on.
    fn field(&mut self, pass: &mut Pass, start: usize, field: &[u8]) -> usize {
        let site = pass.site(start);
        let end = start + field.len();
        if !matches!(field[0], b'"' | b'\'') {
            let Some(replacement) = logged(&site, end) else { return end };
            pass.propose(replacement);
            return replacement.start;
        }
        let key_quote = field.iter().skip(1).position(|byte| b"\\\"'".contains(byte));
        let Some(key_quote) = key_quote.and_then(|offset| Quote::closing(&field[1 + offset..])) else { return end };
        let at = end + white_space(site.after(end));
        if let Some(quote) = Quote::opening(site.after(at), Some(key_quote)) {
            return blank(pass, &site, at + quote.width(), quote);
        }
        if site.after(at).starts_with(b"[") {
            self.list = Some(TextList { key_quote, unclosed: None });
        }
        at
    }

    /// Objects end the list: their own keys say which of their strings are texts.
    fn list_step(&mut self, pass: &mut Pass, at: usize, list: TextList) -> usize {
        let site = pass.site(at);
        let rest = site.after(at);
        let (step, unclosed) = match (list.unclosed, Quote::opening(rest, Some(list.key_quote))) {
            (Some(quote), _) if quote.starts(rest) => (quote.width(), None),
            (None, Some(quote)) if quote.mark == b'\'' || quote.backslashes >= list.key_quote.backslashes => {
                (blank(pass, &site, at + quote.width(), quote) - at, Some(quote))
            }
            (None, None) if matches!(rest[0], b'[' | b',') => (1, None),
            (None, None) if rest.starts_with(b"null") || rest.starts_with(b"None") => (4, None),
            (None, None) if white_space(rest) > 0 => (white_space(rest), None),
            _ => return at,
        };
        self.list = Some(TextList { unclosed, ..list });
        at + step
    }
}

/// Blanks the string whose text starts at `start`, and returns a position from which settling leads to its end.
fn blank(pass: &mut Pass, site: &Site, start: usize, quote: Quote) -> usize {
    let extent = string_extent(site, start, quote);
    match blanked_length(site, start, extent) {
        Some(length) => start + length,
        None => {
            pass.propose(Replacement::new(start, extent, KIND));
            start
        }
    }
}

/// A single-quoted text may hold `",`, unless it stands in a JSON string or a CSV cell, which that would end.
fn string_extent(site: &Site, at: usize, quote: Quote) -> Extent {
    let is_enclosed =
        || line_before(site, at).windows(2).any(|pair| matches!(pair, b"\":" | b",\"" | b";\"" | b"\t\""));
    if quote.mark == b'"' || is_enclosed() { Extent::Quoted(quote) } else { Extent::PythonString(quote) }
}

fn line_before<'a>(site: &Site<'a>, at: usize) -> &'a [u8] {
    let before = tail(&site.bytes[site.floor..at], 1024);
    &before[memchr::memrchr(b'\n', before).unwrap_or(0)..]
}

/// The length of a text that is empty or already a marker.
fn blanked_length(site: &Site, start: usize, extent: Extent) -> Option<usize> {
    let length = marker::leading(site.after(start)).unwrap_or(0);
    let rest = site.after(start + length);
    let (further, _) = extent.advance(rest, rest.len().min(1), site.may_be_cut);
    if further == 0 { Some(length) } else { None }
}

/// The value at `at` in a line that logs a request. Token ids spell out the text, so they go too.
fn logged(site: &Site, at: usize) -> Option<Replacement> {
    let is_ids = site.bytes[..at].ends_with(b"_ids: ");
    let (start, extent) = if is_ids {
        site.after(at).strip_prefix(b"[")?;
        (at + 1, Extent::Run(|byte| byte.is_ascii_digit() || b", ".contains(&byte)))
    } else {
        let quote = Quote::opening(site.after(at), None)?;
        let line = line_before(site, at);
        let lead_in = &line[..REQUEST_LINE.find(line)?.start()];
        let is_inside_json = memchr::memmem::find(lead_in, b"\":").is_some();
        let is_sglang = site.bytes[..at].ends_with(b"=");
        (
            at + quote.width(),
            if is_sglang { string_extent(site, at, quote) } else { Extent::LoggedText { quote, is_inside_json } },
        )
    };
    match blanked_length(site, start, extent) {
        Some(_) => None,
        None => Some(Replacement::new(start, extent, KIND)),
    }
}
