//! Reads one value that its name has marked as secret, and leaves it be if it only stands in for one.

use super::extent::{Extent, is_word_byte};
use super::names::{Evidence, Name};
use super::stream::{Replacement, Site};
use super::syntax::{Quote, count, head, is_among, is_url_safe, spaces};
use super::{marker, prefixed};

const PLACEHOLDERS: &str = "none null nil true false nan empty unset undefined n/a redacted hidden masked removed";
/// What follows a name in a sentence or in source code, rather than in a setting.
const PROSE: &str = "a an and are argument as be by can cannot flag for from has if in invalid is it missing must no not \
    of on option optional or please provided required requires set should str string that the this to use was when \
    will with";
const CODE: [&str; 10] =
    ["self.", "args.", "os.", "envs.", "config.", "settings.", "kwargs", "Optional[", "list[", "SecretStr("];
const SCHEMES: &str = "bearer basic token digest apikey api-key key negotiate ntlm oauth bot";
/// No placeholder is longer.
const LONGEST_PLACEHOLDER: usize = 128;

pub struct Value {
    /// Past the closing quote, if there is one.
    pub end: usize,
    pub replacement: Option<Replacement>,
    /// It is replaced now, or was by an earlier pass.
    pub is_secret: bool,
}

/// The opening quote at `at`, after Python's `b` if that is there, and where the text starts.
pub fn opening_quote(site: &Site, at: usize, name_quote: Option<Quote>) -> Option<(Quote, usize)> {
    let at = at + usize::from(site.after(at).starts_with(b"b'"));
    Quote::opening(site.after(at), name_quote).map(|quote| (quote, at + quote.width()))
}

/// The value at `at`. One without quotes ends as `bare` says.
pub fn read(site: &Site, at: usize, name: &Name, name_quote: Option<Quote>, bare: Extent) -> Option<Value> {
    match opening_quote(site, at, name_quote) {
        // In `"set HF_TOKEN=", …` the quote closes the string around the name.
        Some((_, start)) if name_quote.is_none() && closes_outer_string(site.after(start)) => None,
        Some((quote, start)) => Some(quoted(site, start, quote, name)),
        None => unquoted(site, at, name, name_quote, bare),
    }
}

fn closes_outer_string(after_quote: &[u8]) -> bool {
    matches!(after_quote, [b',' | b';' | b':' | b'}' | b']' | b')' | b' ' | b'\t' | b'\r' | b'\n', ..])
}

pub fn quoted(site: &Site, start: usize, quote: Quote, name: &Name) -> Value {
    let start = start + scheme(site.after(start), name);
    let extent = Extent::Quoted(quote);
    let text = site.value(start, extent);
    let end = start + text.len();
    let closing = if quote.starts(site.after(end)) { quote.width() } else { 0 };
    judge(Replacement::new(start, extent, name.kind), text, name, end + closing)
}

fn unquoted(site: &Site, at: usize, name: &Name, name_quote: Option<Quote>, bare: Extent) -> Option<Value> {
    let start = at + scheme(site.after(at), name);
    let rest = site.after(start);
    let sample = head(rest, LONGEST_PLACEHOLDER);
    let word = &sample[..marker::leading(sample).unwrap_or_else(|| count(sample, is_word_byte))];
    let is_code = CODE.iter().any(|code| word.starts_with(code.as_bytes()));
    let is_prose = site.before(start).ends_with(b" ")
        && is_among(word.strip_suffix(b".").unwrap_or(word), PROSE)
        && !site.is_cut_at(start + word.len());
    let opens_something = matches!(rest, [] | [b'{' | b'(' | b'[' | b'=' | b'<' | b'>' | b'|' | b'&', ..]);
    let is_expanded = matches!(rest, [b'$', b'{' | b'(', ..]);
    if is_code || is_prose || is_expanded || (opens_something && marker::leading(rest).is_none()) {
        return None;
    }
    let mut replacement = Replacement::new(start, bare, name.kind);
    if !word.is_empty() && is_placeholder(word, name) {
        return Some(judge(replacement, word, name, start + word.len()));
    }
    if name.kind == "cookie" {
        replacement.extent = Extent::CookieHeader;
        if !word.contains(&b'=') && !site.is_cut_at(start + word.len()) {
            return None;
        }
    }
    if matches!(rest, [b'0'..=b'9' | b'-', ..]) {
        replacement.quote = name_quote;
    }
    let text = site.value(start, replacement.extent);
    // A lone backslash at the cut may be the start of an opening quote.
    let has_text = text.iter().any(|&byte| byte != b'\\') && (is_word_byte(text[0]) || text[0] == b'\\');
    has_text.then(|| judge(replacement, text, name, start + text.len()))
}

fn judge(replacement: Replacement, text: &[u8], name: &Name, end: usize) -> Value {
    let kind = prefixed::kind_of(text).unwrap_or(name.kind);
    let replacement = (!is_placeholder(text, name)).then_some(Replacement { kind, ..replacement });
    Value { end, is_secret: replacement.is_some() || marker::leading(text).is_some(), replacement }
}

/// The length of `Bearer ` and the like.
fn scheme(value: &[u8], name: &Name) -> usize {
    let word = count(head(value, 16), is_url_safe);
    if name.kind != "authorization" || !is_among(&value[..word], SCHEMES) {
        return 0;
    }
    match spaces(&value[word..]) {
        0 => 0,
        gap => word + gap,
    }
}

fn is_placeholder(text: &[u8], name: &Name) -> bool {
    let is_number = text.iter().all(|byte| byte.is_ascii_digit() || *byte == b'.') && text.len() < 12;
    stands_in(text)
        || (name.evidence == Evidence::Likely && is_number)
        || (name.kind == "authorization" && is_among(text, SCHEMES))
        || is_same_name(text, name.text)
}

/// As in `api_key=api_key` and `--api-key API_KEY`. A password that is `password` is still one.
fn is_same_name(text: &[u8], name: &[u8]) -> bool {
    let letters = |bytes: &[u8]| -> Vec<u8> {
        bytes.iter().filter(|byte| !matches!(byte, b'-' | b'_')).map(u8::to_ascii_lowercase).collect()
    };
    text.len() <= name.len() + 2 && text.contains(&b'_') && letters(text) == letters(name)
}

/// Whether `text` is empty, a mask, a variable's name or a marker.
pub fn stands_in(text: &[u8]) -> bool {
    if text.len() > LONGEST_PLACEHOLDER {
        return false;
    }
    match text.trim_ascii() {
        [b'<', .., b'>'] | [b'$', b'{', .., b'}'] | [b'$', b'(', .., b')'] | [b'{', b'{', .., b'}', b'}'] => true,
        [b'{', inner @ .., b'}'] => inner.iter().all(|&byte| is_url_safe(byte) || byte == b'.'),
        [b'$', variable @ ..] if variable.len() > 2 => {
            variable.iter().all(|&byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b'_')
                || (variable.contains(&b'_') && variable.iter().all(|&byte| byte.is_ascii_lowercase() || byte == b'_'))
        }
        [b'[', inner @ .., b']'] if is_among(inner, PLACEHOLDERS) => true,
        text => {
            text.is_empty()
                || (text.len() >= 3 && text.iter().all(|byte| b"*.".contains(byte)))
                || is_among(text.strip_suffix(b".").unwrap_or(text), PLACEHOLDERS)
                || marker::leading(text) == Some(text.len())
        }
    }
}
