//! Secrets that only a name gives away: assignments, flags, URL parameters, pairs and name/value objects.

use std::cmp::Ordering;

use super::extent::Extent;
use super::found::Found;
use super::lists::{List, ListStyle};
use super::names::{self, Demand, Meaning, Scope};
use super::stream::{Replacement, Site};
use super::syntax::{
    Quote, character, count, count_back, emphasis, escape, head, is_among, is_url_safe, is_word_boundary, past, spaces,
    spaces_and_tabs, starts_with_line_end, tail, white_space, without_trailing_filler,
};
use super::tables::SecretColumns;
use super::values::{self, Value, ValueReader};
use super::{layouts, lines, marker};

/// How far apart the name and the value of one object may be.
const SIBLING_DISTANCE: usize = 320;
/// Enough of a value to tell that it is something else.
const LONGEST_SAMPLE: usize = 64;

/// Finds the values of the name that holds `at`, if it is a credential's.
pub fn after_name(site: &Site, at: usize, found: &mut Found) {
    let Some((start, end)) = names::bounds(site.bytes, site.kept_from, at) else { return };
    let (before, name) = (site.before(start), &site.bytes[start..end]);
    if is_token_count(name, site.after(end)) || before.ends_with(marker::OPENING.as_bytes()) {
        return;
    }
    let Some(meaning) = Meaning::in_text(before, name) else { return };
    let quote = Quote::closing(site.after(end));
    let reader = ValueReader { site, name, meaning, quote };
    Mention { site, reader, start, found }.read(end + quote.map_or(0, Quote::width));
}

/// As in `#new-token: 512, token usage: 0.1`, which an engine logs several times a line.
fn is_token_count(name: &[u8], after: &[u8]) -> bool {
    if name == b"token" && after.starts_with(b" usage") {
        return true;
    }
    let [b':', b' ', value @ ..] = after else { return false };
    let digits = count(head(value, 8), |byte| byte.is_ascii_digit());
    matches!(name, b"token" | b"new-token" | b"cached-token") && value.get(digits) == Some(&b',')
}

struct Mention<'a> {
    site: &'a Site<'a>,
    reader: ValueReader<'a>,
    /// Of the name.
    start: usize,
    found: &'a mut Found,
}

impl<'a> Mention<'a> {
    fn before(&self) -> &'a [u8] {
        self.site.before(self.start)
    }

    fn read(&mut self, end: usize) {
        let ValueReader { name, meaning, .. } = self.reader;
        if let Some(start) = self.url_parameter(end) {
            self.parameter(start);
        } else if name.starts_with(b"--") && meaning.scope != Scope::UrlParameter && !name.starts_with(b"--no-") {
            self.flag(end);
        } else if name == b"--key" {
            // Most programs take a file's name there.
            self.reader = self.reader.demanding(Demand::KeyLike);
            self.flag(end);
        } else if meaning.kind == "signature" {
            // The signed `Authorization` header of AWS.
            if meaning.scope == Scope::Everyday && self.site.after(end).starts_with(b"=") {
                self.take(end + 1, Extent::Word);
            }
        } else if meaning.stands_alone() {
            self.setting(end);
        }
    }

    fn setting(&mut self, end: usize) {
        let bare_end = end + emphasis(self.site.after(end));
        if let Some(start) = separator(self.site, bare_end) {
            self.assigned(start, self.site.after(bare_end).starts_with(b":"));
        } else if self.is_value_of_name_field()
            && let Some(field) = next_field(self.site, end)
            && field.holds_value
        {
            self.reader.quote = field.quote;
            self.assigned(field.value_start, true);
        } else if self.opens_pair() {
            self.pair(end);
        } else if let Some(columns) = SecretColumns::under(self.site, self.start, bare_end) {
            self.found.columns = Some(columns);
        } else {
            let is_in_table = self.found.columns.is_some();
            self.keep(layouts::value_apart(&self.reader, self.start, bare_end, is_in_table));
        }
    }

    fn keep(&mut self, value: Option<Value>) {
        if let Some(value) = value {
            self.found.replacements.extend(value.replacement);
        }
    }

    fn take(&mut self, at: usize, bare: Extent) {
        self.keep(self.reader.read(at, bare));
    }

    fn follow(&mut self, style: ListStyle, at: usize) {
        self.found.lists.push(List::new(&self.reader, style, at));
    }

    /// In a URL and as a flag, a plain `token` is never a piece of generated text.
    fn trust_plain_token(&mut self) {
        if is_among(self.reader.name, "token --token") {
            self.reader.meaning.demand = Demand::Anything;
        }
    }

    /// Where the value starts, if the name is that of a parameter in a URL.
    fn url_parameter(&self, end: usize) -> Option<usize> {
        let follows = |marks: &[&str]| marks.iter().any(|mark| self.before().ends_with(mark.as_bytes()));
        match character(self.site.after(end))? {
            (b'=', length) if follows(&["?", "&", "&amp;", "\\u0026"]) => Some(end + length),
            (b'%', _) if follows(&["%3F", "%26"]) && self.site.after(end).starts_with(b"%3D") => Some(end + 3),
            _ => None,
        }
    }

    fn parameter(&mut self, start: usize) {
        // `key` is also what a storage service calls an object's path.
        let sample = head(self.site.after(start), LONGEST_SAMPLE);
        let is_path = sample[..Extent::UrlParameter.length(sample, false)].contains(&b'/');
        if !(is_path && self.reader.name.eq_ignore_ascii_case(b"key")) {
            self.trust_plain_token();
            self.take(start, Extent::UrlParameter);
        }
    }

    fn assigned(&mut self, mut at: usize, has_colon: bool) {
        let ValueReader { meaning, quote, .. } = self.reader;
        if quote.is_some() {
            let next = at + white_space(self.site.after(at));
            if matches!(self.site.after(next), [b'"' | b'\\' | b'[', ..]) {
                at = next;
            }
        } else {
            at = past_type_and_emphasis(self.site, at);
        }
        let is_in_sentence = matches!(self.before(), [.., b'a'..=b'z', b' ']) && has_colon && quote.is_none();
        if is_in_sentence && meaning.scope == Scope::Everyday && meaning.kind != "authorization" {
            self.reader = self.reader.demanding(Demand::KeyLike);
        }
        let rest = self.site.after(at);
        match rest {
            _ if rest.starts_with(b"AWS4-") => {}
            [b'[' | b'(', ..] if marker::leading(rest).is_none() => self.follow(ListStyle::Bracketed, at + 1),
            [b'{', ..] if meaning.kind == "cookie" => self.follow(ListStyle::Map, at + 1),
            [b'{', ..] => self.wrapped(at + 1),
            [b'#', b' ', ..] if has_colon && quote.is_none() => {
                let comment = Extent::Line.length(head(rest, SIBLING_DISTANCE), false);
                self.on_next_line(at + comment, has_colon);
            }
            [b'|' | b'>', options @ ..] if has_colon => {
                let length = count(head(options, 2), |byte| matches!(byte, b'+' | b'-' | b'1'..=b'9'));
                self.follow(ListStyle::YamlBlock { is_first_line: true }, at + 1 + length);
            }
            _ if starts_with_line_end(rest) => self.on_next_line(at, has_colon),
            _ => self.take(at, Extent::Word),
        }
    }

    fn on_next_line(&mut self, at: usize, has_colon: bool) {
        if has_colon && lines::yaml_item(self.site, at).is_some() {
            return self.follow(ListStyle::Yaml, at);
        }
        let Some(line) = lines::next_line(self.site, at) else { return };
        let demand = if line.indentation == Ordering::Greater { Demand::NoSentence } else { Demand::KeyLike };
        let text = self.site.after(line.text_start);
        if line.indentation == Ordering::Greater && (text.starts_with(b"value:") || text.starts_with(b"desc:")) {
            return self.wrapped(line.text_start);
        }
        self.keep(layouts::value_filling_line(&self.reader.demanding(demand), line.text_start));
    }

    /// The `value` field of the object that starts at `at`, which is how Weights & Biases saves each setting.
    fn wrapped(&mut self, at: usize) {
        if let Some(field) = next_field(self.site, at)
            && field.holds_value
        {
            self.reader = ValueReader { quote: field.quote, ..self.reader.demanding(Demand::NoNumber) };
            self.take(field.value_start, Extent::Word);
        }
    }

    fn flag(&mut self, at: usize) {
        self.trust_plain_token();
        let rest = self.site.after(at);
        let is_quoted = self.reader.quote.is_some();
        if !is_quoted && rest.starts_with(b"=") {
            return self.take(at + 1, Extent::Word);
        }
        if is_quoted && rest.starts_with(b":") {
            return self.assigned(at + 1 + spaces(&rest[1..]), true);
        }
        // In `"missing": "--api-key", "model": …` the next string is a key.
        let is_in_object = without_trailing_filler(self.before()).ends_with(b":");
        if is_quoted && is_in_object && past(self.site.bytes, at, b',').is_some() {
            return;
        }
        // vLLM takes any number of keys after one flag.
        let takes_many = self.reader.meaning.kind == "api_key" && self.reader.meaning.demand == Demand::Anything;
        self.follow(ListStyle::Arguments { takes_many }, at);
        if !is_quoted && spaces(rest) == 0 {
            self.keep(layouts::value_apart(&self.reader, self.start, at, false));
        }
    }

    fn is_value_of_name_field(&self) -> bool {
        let [field @ .., b':' | b'='] = without_trailing_filler(self.before()) else { return false };
        let field = without_trailing_filler(field);
        is_among(tail(field, count_back(tail(field, 8), |byte| byte.is_ascii_alphabetic())), "name key nname nkey")
    }

    /// As in `('x-api-key', …)`. Square brackets hold lists of names too, so there it takes a header or a list of pairs.
    fn opens_pair(&self) -> bool {
        if self.reader.quote.is_none() {
            return false;
        }
        let before = self.before().strip_suffix(b"b'").unwrap_or(self.before());
        let is_header =
            self.reader.name.contains(&b'-') || matches!(self.reader.meaning.kind, "authorization" | "cookie");
        match without_trailing_filler(before) {
            [.., b'('] => true,
            [outer @ .., b'['] => is_header || follows_pair(without_trailing_filler(outer)),
            _ => false,
        }
    }

    fn pair(&mut self, end: usize) {
        let Some(at) = past(self.site.bytes, end, b',') else { return };
        let Some((quote, start)) = self.reader.opening_quote(at) else { return };
        let text = self.site.value(start, Extent::Quoted(quote));
        if !is_among(text, "api_key hf_token token password secret authorization cookie x-api-key") {
            self.keep(self.reader.quoted(at));
        }
    }
}

/// Past `str = ` in Python, `!!str` in YAML, and the marks of bold text and code in Markdown.
fn past_type_and_emphasis(site: &Site, at: usize) -> usize {
    if let Some(kind) = ["str = ", "!!str "].iter().find(|kind| site.after(at).starts_with(kind.as_bytes())) {
        return at + kind.len();
    }
    let mut end = at + emphasis(site.after(at));
    if end > at {
        end += spaces(site.after(end));
        end += emphasis(site.after(end));
    }
    // In "set `HF_TOKEN=` first" the mark closes the code.
    if site.after(at).starts_with(b"` ") { at } else { end }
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
    let value_at = separator(site, field_end + field_quote.width())?;
    let meaning = Meaning::new("secret", Demand::Anything);
    let reader = ValueReader { quote: Some(field_quote), ..ValueReader::unnamed(site, meaning) };
    let (quote, start) = reader.opening_quote(value_at)?;
    if !without_trailing_filler(site.before(at)).ends_with(b"{") {
        return None;
    }
    let end = start + site.value(start, Extent::Quoted(quote)).len();
    let mut undecided_from = end;
    if let Some(field) = next_field(site, end) {
        let name_start = reader.opening_quote(field.value_start).map_or(field.value_start, |(_, start)| start);
        let name = site.value(name_start, Extent::Run(is_url_safe));
        if !field.holds_value && !site.is_cut_at(name_start + name.len()) {
            return ValueReader { name, meaning: Meaning::of_label(name)?, ..reader }.quoted(value_at)?.replacement;
        }
        undecided_from = name_start + name.len();
    }
    let rest = site.after(undecided_from);
    let is_cut = site.may_be_cut && rest.len() < SIBLING_DISTANCE && !rest.iter().any(|byte| b"{}".contains(byte));
    if is_cut && !values::stands_in(&site.bytes[start..end]) {
        return Some(Replacement::new(start, Extent::Remainder, "secret"));
    }
    None
}

/// An object's field that is called `name`, `key` or `value`.
struct Sibling {
    holds_value: bool,
    value_start: usize,
    quote: Option<Quote>,
}

fn next_field(site: &Site, from: usize) -> Option<Sibling> {
    let reach = count(head(site.after(from), SIBLING_DISTANCE), |byte| !matches!(byte, b'{' | b'}'));
    (from..from + reach).find_map(|at| field_at(site, at))
}

fn field_at(site: &Site, at: usize) -> Option<Sibling> {
    if !b"nkvNKV".contains(&site.bytes[at]) {
        return None;
    }
    let word = &site.after(at)[..count(head(site.after(at), 6), is_url_safe)];
    if !is_among(word, "name key value") || !is_word_boundary(&site.bytes[..at]) || site.bytes[..at].ends_with(b"_") {
        return None;
    }
    let quote = Quote::closing(site.after(at + word.len()));
    let value_start = separator(site, at + word.len() + quote.map_or(0, Quote::width))?;
    Some(Sibling { holds_value: is_among(word, "value"), value_start, quote })
}

/// Where the value starts, if `:`, `=` or one of their kin follows `at`.
fn separator(site: &Site, at: usize) -> Option<usize> {
    // As in `environ["HF_TOKEN"] = …`.
    let at = at + usize::from(matches!(site.after(at), [b']', b'=', ..] | [b']', b' ', b'=', ..]));
    let gap = spaces_and_tabs(site.after(at));
    let rest = site.after(at + gap);
    let length = match rest {
        [b':', b':', ..] | [b':', b'/', b'/', ..] | [b'=', b'=', ..] => return None,
        [b'=', b'>', ..] | [b':' | b'?', b'=', ..] => 2,
        // After `NAME= ` the next word is another argument, and after a tab another cell.
        [b'=', b' ' | b'\t', ..] if gap == 0 => return None,
        [b':' | b'=', ..] => 1,
        _ => match escape(rest)? {
            (b'=', length) => length,
            _ => return None,
        },
    };
    Some(at + gap + length + spaces_and_tabs(&rest[length..]))
}
