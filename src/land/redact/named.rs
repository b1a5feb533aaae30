//! Secrets that only a name gives away: assignments, flags, argument lists, pairs and name/value objects.

use super::extent::Extent;
use super::marker;
use super::names::{self, Evidence, Name};
use super::stream::{Replacement, Site};
use super::syntax::{
    Quote, backslashes, character, count, count_back, escape, head, is_among, is_url_safe, is_word_boundary, spaces,
    tail, white_space, without_trailing_filler,
};
use super::values::{self, Value};

/// How far apart the name and the value of one object may be.
const SIBLING_DISTANCE: usize = 320;
const MOST_VALUES: usize = 256;
/// Enough of a value to tell that it is something else.
const LONGEST_SAMPLE: usize = 64;

/// Adds the values of the name whose last word holds `at`, if it is a credential's.
pub fn after_name(site: &Site, at: usize, found: &mut Vec<Replacement>) {
    let Some((start, end)) = names::bounds(site.bytes, site.kept_from, at) else { return };
    let Some(name) = Name::parse(&site.bytes[start..end]) else { return };
    if site.before(start).ends_with(marker::OPENING.as_bytes()) {
        return;
    }
    let quote = Quote::closing(site.after(end));
    Mention { site, name, quote, before: site.before(start), found }.read(end + quote.map_or(0, Quote::width));
}

struct Mention<'a> {
    site: &'a Site<'a>,
    name: Name<'a>,
    /// The quote that closes the name.
    quote: Option<Quote>,
    before: &'a [u8],
    found: &'a mut Vec<Replacement>,
}

impl Mention<'_> {
    fn read(&mut self, end: usize) {
        let rest = self.site.after(end);
        if let Some(start) = self.url_parameter(end) {
            // `key` is also what a storage service calls an object's path.
            let sample = head(self.site.after(start), LONGEST_SAMPLE);
            let is_path = sample[..Extent::UrlParameter.length(sample, false)].contains(&b'/');
            if !(is_path && self.name.text.eq_ignore_ascii_case(b"key")) {
                self.take(start, Extent::UrlParameter);
            }
        } else if self.name.is_flag()
            && self.name.evidence != Evidence::Parameter
            && !self.name.text.starts_with(b"--no-")
        {
            self.flag(end);
        } else if self.name.kind == "signature" {
            // The signed `Authorization` header of AWS.
            if self.name.evidence == Evidence::Everyday && rest.starts_with(b"=") {
                self.take(end + 1, Extent::Word);
            }
        } else if self.name.stands_alone() {
            match separator(self.site, end) {
                Some(start) => self.assigned(start, rest.starts_with(b":")),
                None if self.is_value_of_name_field() => self.sibling(end),
                None if self.opens_pair() => self.pair(end),
                None => {}
            }
        }
    }

    fn keep(&mut self, value: Option<Value>) -> Option<Value> {
        self.found.extend(value.as_ref()?.replacement);
        value
    }

    fn take(&mut self, at: usize, bare: Extent) -> Option<Value> {
        self.keep(values::read(self.site, at, &self.name, self.quote, bare))
    }

    fn take_quoted(&mut self, at: usize) -> Option<Value> {
        let (quote, start) = values::opening_quote(self.site, at, self.quote)?;
        self.keep(Some(values::quoted(self.site, start, quote, &self.name)))
    }

    /// Where the value starts, if the name is that of a parameter in a URL.
    fn url_parameter(&self, end: usize) -> Option<usize> {
        let follows = |marks: &[&str]| marks.iter().any(|mark| self.before.ends_with(mark.as_bytes()));
        match character(self.site.after(end))? {
            (b'=', length) if follows(&["?", "&", "&amp;", "\\u0026"]) => Some(end + length),
            (b'%', _) if follows(&["%3F", "%26"]) && self.site.after(end).starts_with(b"%3D") => Some(end + 3),
            _ => None,
        }
    }

    fn assigned(&mut self, mut at: usize, has_colon: bool) {
        if self.quote.is_some() {
            let next = at + white_space(self.site.after(at));
            if matches!(self.site.after(next), [b'"' | b'\\' | b'[', ..]) {
                at = next;
            }
        }
        let rest = self.site.after(at);
        let is_in_sentence = matches!(self.before, [.., b'a'..=b'z', b' ']) && has_colon && self.quote.is_none();
        if (is_in_sentence && self.name.evidence == Evidence::Everyday && self.name.kind != "authorization")
            || rest.starts_with(b"AWS4-")
        {
            return;
        }
        match rest {
            [b'[' | b'(', ..] if marker::leading(rest).is_none() => self.list(at + 1),
            [b'{', ..] if self.name.kind == "cookie" => self.map(at + 1),
            _ if has_colon && starts_with_line_end(rest) => self.yaml_list(at),
            _ => drop(self.take(at, Extent::Word)),
        }
    }

    fn list(&mut self, mut at: usize) {
        for _ in 0..MOST_VALUES {
            at += white_space(self.site.after(at));
            let Some(value) = self.take_quoted(at).or_else(|| self.take(at, Extent::Word)) else { return };
            let Some(next) = past(self.site, value.end, b',') else { return };
            at = next;
        }
    }

    fn map(&mut self, mut at: usize) {
        for _ in 0..MOST_VALUES {
            at += white_space(self.site.after(at));
            let Some((quote, start)) = values::opening_quote(self.site, at, self.quote) else { return };
            let key_end = values::quoted(self.site, start, quote, &self.name).end;
            let Some(value) = past(self.site, key_end, b':').and_then(|at| self.take_quoted(at)) else { return };
            let Some(next) = past(self.site, value.end, b',') else { return };
            at = next;
        }
    }

    fn yaml_list(&mut self, mut at: usize) {
        for _ in 0..MOST_VALUES {
            let Some(start) = yaml_item(self.site, at).filter(|&start| !self.site.after(start).starts_with(b"-"))
            else {
                return;
            };
            let key = count(head(self.site.after(start), LONGEST_SAMPLE), is_url_safe);
            let is_mapping = self.site.after(start + key).starts_with(b": ");
            let Some(value) = (!is_mapping).then(|| self.take(start, Extent::Word)).flatten() else { return };
            at = value.end;
        }
    }

    fn flag(&mut self, mut at: usize) {
        if self.quote.is_none() && self.site.after(at).starts_with(b"=") {
            self.take(at + 1, Extent::Word);
            return;
        }
        if self.quote.is_some() && self.site.after(at).starts_with(b":") {
            return self.assigned(at + 1 + spaces(self.site.after(at + 1)), true);
        }
        // vLLM takes any number of keys after one flag.
        let most = if self.name.kind == "api_key" { MOST_VALUES } else { 1 };
        for _ in 0..most {
            let Some(value) = self.argument(at).filter(|value| value.is_secret) else { return };
            at = value.end;
        }
    }

    /// The argument after `at`, in an array, a YAML list or a command line, unless it is the next flag.
    fn argument(&mut self, at: usize) -> Option<Value> {
        let site = self.site;
        let in_array = self.quote.and_then(|_| past(site, at, b','));
        let start = in_array.or_else(|| yaml_item(site, at)).or_else(|| next_word(site, at))?;
        let text = values::opening_quote(site, start, self.quote).map_or(start, |(_, text)| text);
        if matches!(site.after(text), [b'-' | b'#', ..] | [b'1' | b'2', b'>', ..]) {
            return None;
        }
        if in_array.is_none() {
            return self.keep(values::read(site, start, &self.name, None, Extent::Word));
        }
        // In `"missing": "--api-key", "model": …` the next string is a key.
        let is_in_object = without_trailing_filler(self.before).ends_with(b":");
        if is_in_object { None } else { self.take_quoted(start) }
    }

    fn is_value_of_name_field(&self) -> bool {
        let [field @ .., b':' | b'='] = without_trailing_filler(self.before) else { return false };
        let field = without_trailing_filler(field);
        is_among(tail(field, count_back(tail(field, 8), |byte| byte.is_ascii_alphabetic())), "name key nname nkey")
    }

    fn sibling(&mut self, end: usize) {
        if let Some((Field::Value, start, quote)) = next_field(self.site, end) {
            self.quote = quote;
            self.assigned(start, false);
        }
    }

    /// As in `('x-api-key', …)`. Square brackets hold lists of names too, so there it takes a header or a list of pairs.
    fn opens_pair(&self) -> bool {
        let before = self.before.strip_suffix(b"b'").unwrap_or(self.before);
        let is_header = self.name.text.contains(&b'-') || matches!(self.name.kind, "authorization" | "cookie");
        self.quote.is_some()
            && match without_trailing_filler(before) {
                [.., b'('] => true,
                [outer @ .., b'['] => is_header || follows_pair(without_trailing_filler(outer)),
                _ => false,
            }
    }

    fn pair(&mut self, end: usize) {
        let Some(at) = past(self.site, end, b',') else { return };
        let Some((quote, start)) = values::opening_quote(self.site, at, self.quote) else { return };
        let text = self.site.value(start, Extent::Quoted(quote));
        if !is_among(text, "api_key hf_token token password secret authorization cookie x-api-key") {
            self.take_quoted(at);
        }
    }
}

/// Whether a bracket after `before` opens an item in a list of lists.
fn follows_pair(before: &[u8]) -> bool {
    match before {
        [earlier @ .., b']', b','] => without_trailing_filler(earlier).len() < earlier.len(),
        _ => before.ends_with(b"["),
    }
}

/// The value of `{"value": …, "name": "HF_TOKEN"}`, where the name comes second. `at` is the word `value`.
pub fn before_name(site: &Site, at: usize) -> Option<Replacement> {
    let field_end = at + "value".len();
    let field_quote = Quote::closing(site.after(field_end))?;
    let (quote, start) =
        values::opening_quote(site, separator(site, field_end + field_quote.width())?, Some(field_quote))?;
    if !without_trailing_filler(site.before(at)).ends_with(b"{") {
        return None;
    }
    let end = start + site.value(start, Extent::Quoted(quote)).len();
    let mut undecided_from = end;
    if let Some((field, name_at, _)) = next_field(site, end) {
        let name_start = values::opening_quote(site, name_at, Some(field_quote)).map_or(name_at, |(_, start)| start);
        let text = site.value(name_start, Extent::Run(is_url_safe));
        if field == Field::Name && !site.is_cut_at(name_start + text.len()) {
            return values::quoted(site, start, quote, &Name::parse(text).filter(Name::stands_alone)?).replacement;
        }
        undecided_from = name_start + text.len();
    }
    let rest = site.after(undecided_from);
    let is_cut = site.may_be_cut && rest.len() < SIBLING_DISTANCE && !rest.iter().any(|byte| b"{}".contains(byte));
    let is_done = values::stands_in(&site.bytes[start..end]);
    (is_cut && !is_done).then(|| Replacement::new(start, Extent::Remainder, "secret"))
}

#[derive(PartialEq)]
enum Field {
    Name,
    Value,
}

/// The object's next field that is called `name`, `key` or `value`: which, where its value starts, and its quote.
fn next_field(site: &Site, from: usize) -> Option<(Field, usize, Option<Quote>)> {
    let reach = count(head(site.after(from), SIBLING_DISTANCE), |byte| !matches!(byte, b'{' | b'}'));
    (from..from + reach).filter(|&at| b"nkvNKV".contains(&site.bytes[at])).find_map(|at| {
        let word = &site.after(at)[..count(head(site.after(at), 6), is_url_safe)];
        if !is_among(word, "name key value") || !is_word_boundary(&site.bytes[..at]) || site.bytes[..at].ends_with(b"_")
        {
            return None;
        }
        let quote = Quote::closing(site.after(at + word.len()));
        let start = separator(site, at + word.len() + quote.map_or(0, Quote::width))?;
        Some((if is_among(word, "value") { Field::Value } else { Field::Name }, start, quote))
    })
}

/// Where the value starts, if `:`, `=` or `=>` follows `at`.
fn separator(site: &Site, at: usize) -> Option<usize> {
    // As in `environ["HF_TOKEN"] = …`.
    let at = at + usize::from(site.after(at).starts_with(b"] ="));
    let gap = spaces(site.after(at));
    let rest = site.after(at + gap);
    let length = match rest {
        [b':', b':', ..] | [b':', b'/', b'/', ..] | [b'=', b'=', ..] => return None,
        [b'=', b'>', ..] => 2,
        // After `NAME= ` the next word is another argument.
        [b'=', b' ', ..] if gap == 0 => return None,
        [b':' | b'=', ..] => 1,
        _ => escape(rest).filter(|&(byte, _)| byte == b'=')?.1,
    };
    Some(at + gap + length + spaces(&rest[length..]))
}

/// Past `mark` and the white space around it.
fn past(site: &Site, at: usize, mark: u8) -> Option<usize> {
    let at = at + white_space(site.after(at));
    site.after(at).strip_prefix(&[mark]).map(|rest| at + 1 + white_space(rest))
}

fn yaml_item(site: &Site, at: usize) -> Option<usize> {
    let gap = white_space(site.after(at));
    (gap > spaces(site.after(at)) && site.after(at + gap).starts_with(b"- ")).then_some(at + gap + 2)
}

/// The start of a command's next word, which may be on a continuation line.
fn next_word(site: &Site, at: usize) -> Option<usize> {
    let start = at + spaces(site.after(at));
    let rest = site.after(start);
    // A backslash and a line end take one backslash as they are, three in JSON and six in JSON twice.
    let is_continued = matches!(backslashes(rest), 1 | 3 | 6) && starts_with_line_end(&rest[1..]);
    (start > at).then(|| if is_continued { start + 1 + white_space(&rest[1..]) } else { start })
}

fn starts_with_line_end(bytes: &[u8]) -> bool {
    matches!(character(bytes), Some((b'\r' | b'\n', _)))
}
