//! Reads one value that its name has marked as secret, and leaves it be if it only stands in for one.

use super::extent::{Extent, is_word_byte};
use super::names::{Demand, Meaning};
use super::stream::{Replacement, Site};
use super::syntax::{Quote, count, head, is_url_safe, spaces};
use super::words::Words;
use super::{marker, prefixed, shape};

static PLACEHOLDERS: Words =
    Words::new("none null nil true false nan empty unset undefined n/a redacted hidden masked removed");
/// What follows a name in a sentence or in source code, rather than in a setting.
static PROSE: Words = Words::new(
    "a an and are argument as be by can cannot flag for from has if in invalid is it missing must no not of on option \
     optional or please provided required requires set should str string that the this to use was when will with",
);
/// What a message says about a credential, or a table of settings in place of one.
static STATUSES: Words = Words::new(
    "ok yes off done valid found present absent available unavailable unknown default error failure success \
     successful incorrect wrong bad correct active inactive mismatch timeout reset description value type name env \
     environment file secret config text bool read write prompt",
);
const CODE: [&str; 10] =
    ["self.", "args.", "os.", "envs.", "config.", "settings.", "kwargs", "Optional[", "list[", "SecretStr("];
static SCHEMES: Words = Words::new("bearer basic token digest apikey api-key key negotiate ntlm oauth bot");
/// No placeholder is longer.
const LONGEST_PLACEHOLDER: usize = 128;
/// Enough of a value to judge its shape.
const SAMPLE: usize = 256;

pub struct Value {
    /// Past the closing quote, if there is one.
    pub end: usize,
    pub replacement: Option<Replacement>,
    /// It is replaced now, or was by an earlier pass.
    pub is_secret: bool,
}

/// Reads the values of one name.
#[derive(Clone, Copy)]
pub struct ValueReader<'a> {
    pub site: &'a Site<'a>,
    pub name: &'a [u8],
    pub meaning: Meaning,
    /// The quote that closes the name.
    pub quote: Option<Quote>,
}

impl<'a> ValueReader<'a> {
    /// For a value that its place gives away.
    pub fn unnamed(site: &'a Site<'a>, meaning: Meaning) -> Self {
        Self { site, name: b"", meaning, quote: None }
    }

    pub fn demanding(self, demand: Demand) -> Self {
        Self { meaning: self.meaning.demanding(demand), ..self }
    }

    /// The opening quote at `at`, after any lead-in of Python's, and where the text starts.
    pub fn opening_quote(&self, at: usize) -> Option<(Quote, usize)> {
        let at = at + string_lead_in(self.site.after(at));
        let quote = Quote::opening(self.site.after(at), self.quote)?;
        Some((quote, at + quote.width()))
    }

    /// The value at `at`. One without quotes ends as `bare` says.
    pub fn read(&self, at: usize, bare: Extent) -> Option<Value> {
        match self.opening_quote(at) {
            // In `"set HF_TOKEN=", …` the quote closes the string around the name.
            Some((_, start)) if self.quote.is_none() && closes_outer_string(self.site.after(start)) => None,
            Some((quote, start)) => Some(self.inside(quote, start)),
            None => self.unquoted(at, bare),
        }
    }

    /// The value at `at`, if it has quotes.
    pub fn quoted(&self, at: usize) -> Option<Value> {
        let (quote, start) = self.opening_quote(at)?;
        Some(self.inside(quote, start))
    }

    fn inside(&self, quote: Quote, start: usize) -> Value {
        let mut value = self.whole(start, Extent::Quoted(quote));
        if quote.starts(self.site.after(value.end)) {
            value.end += quote.width();
        }
        value
    }

    /// The value at `at`, where the layout leaves no doubt about its extent.
    pub fn whole(&self, at: usize, extent: Extent) -> Value {
        let start = at + self.scheme(at);
        self.judge(Replacement::new(start, extent, self.meaning.kind), self.site.value(start, extent))
    }

    fn unquoted(&self, at: usize, bare: Extent) -> Option<Value> {
        let site = self.site;
        let start = at + self.scheme(at);
        let rest = site.after(start);
        let sample = head(rest, LONGEST_PLACEHOLDER);
        let word = &sample[..marker::leading(sample).unwrap_or_else(|| count(sample, is_word_byte))];
        let is_code = CODE.iter().any(|code| word.starts_with(code.as_bytes()));
        let is_prose = site.before(start).ends_with(b" ") && PROSE.has(without_full_stop(word));
        let opens_something = matches!(rest, [] | [b'{' | b'(' | b'[' | b'=' | b'<' | b'>' | b'|' | b'&', ..]);
        let is_expanded = matches!(rest, [b'$', b'{' | b'(', ..]);
        if is_code || is_prose || is_expanded || (opens_something && marker::leading(rest).is_none()) {
            return None;
        }
        let mut replacement = Replacement::new(start, bare, self.meaning.kind);
        if !word.is_empty() && self.is_placeholder(word) {
            return Some(self.judge(replacement, word));
        }
        if self.meaning.kind == "cookie" {
            replacement.extent = Extent::CookieHeader;
            if !word.contains(&b'=') && !site.is_cut_in_key(start, word) {
                return None;
            }
        }
        if matches!(rest, [b'0'..=b'9' | b'-', ..]) {
            replacement.quote = self.quote;
        }
        let text = site.value(start, replacement.extent);
        // A lone backslash at the cut may be the start of an opening quote.
        let has_text = text.iter().any(|&byte| byte != b'\\') && (is_word_byte(text[0]) || text[0] == b'\\');
        if has_text { Some(self.judge(replacement, text)) } else { None }
    }

    fn judge(&self, replacement: Replacement, text: &[u8]) -> Value {
        let end = replacement.start + text.len();
        if !self.meets_demand(replacement.start, text) || self.is_placeholder(text) {
            return Value { end, is_secret: marker::ends(text), replacement: None };
        }
        let kind = prefixed::kind_of(text).unwrap_or(self.meaning.kind);
        Value { end, is_secret: true, replacement: Some(Replacement { kind, ..replacement }) }
    }

    fn meets_demand(&self, start: usize, text: &[u8]) -> bool {
        let sample = head(text, SAMPLE);
        match self.meaning.demand {
            // A marker would change the shape that an earlier pass judged.
            Demand::NoSentence | Demand::PasswordLike | Demand::KeyLike if marker::is_in(sample) => false,
            Demand::Anything => true,
            Demand::NoNumber => !is_number(text),
            Demand::NoSentence => shape::is_key_like(sample) || !is_message(text, self.site.after(start + text.len())),
            Demand::PasswordLike => shape::is_password_like(sample) || self.site.is_cut_in_key(start, text),
            Demand::KeyLike => shape::is_key_like(sample) || self.site.is_cut_in_key(start, text),
        }
    }

    /// The length of `Bearer ` and the like.
    fn scheme(&self, at: usize) -> usize {
        if self.meaning.kind != "authorization" {
            return 0;
        }
        let value = self.site.after(at);
        let word = count(head(value, 16), is_url_safe);
        let gap = spaces(&value[word..]);
        if gap > 0 && SCHEMES.has(&value[..word]) { word + gap } else { 0 }
    }

    fn is_placeholder(&self, text: &[u8]) -> bool {
        stands_in(text) || (self.meaning.kind == "authorization" && SCHEMES.has(text)) || is_same_name(text, self.name)
    }
}

/// What replaces the whole of `value`, if `label` makes it a secret.
pub fn marker_for_labelled(label: &str, value: &str) -> Option<String> {
    let mut meaning = Meaning::of_label(label.as_bytes())?;
    if label.trim().eq_ignore_ascii_case("token") {
        // Nobody labels a piece of generated text.
        meaning.demand = meaning.demand.min(Demand::PasswordLike);
    }
    let site =
        Site { bytes: value.trim().as_bytes(), floor: 0, kept_from: 0, sees_input_start: true, may_be_cut: false };
    let reader = ValueReader { name: label.as_bytes(), ..ValueReader::unnamed(&site, meaning) };
    let replacement = reader.whole(0, Extent::Remainder).replacement?;
    Some(format!("{}{}", &value.trim()[..replacement.start], marker::of(replacement.kind)))
}

/// The length of the `b` in `b'x'`, of `SecretStr(`, or of the first two of three quotes.
fn string_lead_in(bytes: &[u8]) -> usize {
    let starts_text = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'[';
    let is_quote_at = |at: usize| Quote::opening(&bytes[at..], None).is_some();
    match bytes {
        [b'b' | b'u', b'\'', ..] | [b'b' | b'f' | b'r' | b'u', b'"' | b'\''] => 1,
        [b'b' | b'f' | b'r' | b'u', b'"' | b'\'', next, ..] if starts_text(next) => 1,
        [b'"', b'"', b'"', next, ..] | [b'\'', b'\'', b'\'', next, ..] if starts_text(next) => 2,
        _ if bytes.starts_with(b"SecretStr(") && is_quote_at("SecretStr(".len()) => "SecretStr(".len(),
        _ => 0,
    }
}

fn closes_outer_string(after_quote: &[u8]) -> bool {
    matches!(after_quote, [b',' | b';' | b':' | b'}' | b']' | b')' | b' ' | b'\t' | b'\r' | b'\n', ..])
}

fn without_full_stop(word: &[u8]) -> &[u8] {
    word.strip_suffix(b".").unwrap_or(word)
}

fn is_number(text: &[u8]) -> bool {
    text.len() < 12 && text.iter().all(|byte| byte.is_ascii_digit() || *byte == b'.')
}

/// Whether `text`, with `following` after it, says something about a credential and is not one.
fn is_message(text: &[u8], following: &[u8]) -> bool {
    let word = match text {
        [word @ .., b'.' | b'!' | b':' | b'?'] => word,
        word => word,
    };
    let is_symbol = !word.first().is_some_and(u8::is_ascii_alphanumeric);
    let is_variable = word.contains(&b'_') && (!word.iter().any(u8::is_ascii_lowercase) || Meaning::of(word).is_some());
    if word.len() < 4 || is_symbol || is_variable || is_number(word) || word.iter().any(|byte| b" /".contains(byte)) {
        return true;
    }
    let goes_on = matches!(following, [b' '] | [b' ', b'a'..=b'z' | b'A'..=b'Z' | b'(' | b'[', ..]);
    let is_verb = word.ends_with(b"ed") || word.ends_with(b"ing");
    word.iter().all(u8::is_ascii_alphabetic) && (goes_on || is_verb || STATUSES.has(word) || PROSE.has(word))
}

/// As in `api_key=api_key` and `--api-key API_KEY`. A password that is `password` is still one.
fn is_same_name(text: &[u8], name: &[u8]) -> bool {
    fn letters(bytes: &[u8]) -> impl Iterator<Item = u8> {
        bytes.iter().filter(|byte| !matches!(byte, b'-' | b'_')).map(u8::to_ascii_lowercase)
    }
    text.len() <= name.len() + 2 && text.contains(&b'_') && letters(text).eq(letters(name))
}

/// Whether `text` is empty, a mask, a variable's name, or what an earlier pass left of a secret.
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
        [b'[', inner @ .., b']'] if PLACEHOLDERS.has(inner) => true,
        text => {
            text.is_empty()
                || (text.len() >= 3 && text.iter().all(|byte| b"*.".contains(byte)))
                || PLACEHOLDERS.has(without_full_stop(text))
                || marker::ends(text)
        }
    }
}
