//! A name and its value with no `:` or `=` between them: neighbouring cells, XML, `ENV NAME x`, a sentence.
//!
//! Such places also hold headings and prose, so each says how much like a secret its value must look.

use super::extent::Extent;
use super::names::{Demand, Scope, last_word};
use super::syntax::{
    bar, character, count, emphasis, head, is_among, is_url_safe, spaces, spaces_and_tabs, starts_with_line_end,
    white_space,
};
use super::values::{Value, ValueReader};
use super::words::Words;
use super::{lines, marker};

/// What a sentence or a prompt puts between a name and its value.
static LINKS: Words = Words::new("is was now set to as value provided given supplied found used loaded received");
const MOST_LINKS: usize = 5;
const LONGEST_TAG: usize = 128;
const LONGEST_REMARK: usize = 32;
const UNTIL_SPACE: Extent = Extent::Run(|byte| byte > b' ' && !b"\"\\".contains(&byte));

/// The value of the name that runs from `start` to `end`. Inside a table, a name may be its heading again.
pub fn value_apart(reader: &ValueReader, start: usize, end: usize, is_in_table: bool) -> Option<Value> {
    let site = reader.site;
    let mut reader = *reader;
    if is_in_table || reader.meaning.scope == Scope::Everyday {
        reader = reader.demanding(Demand::KeyLike);
    }
    let next = end + spaces(site.after(end));
    let rest = site.after(next);
    match character(rest)? {
        (b'>' | b'<', _) if next == end => in_element(&reader, start, end),
        (b'\r' | b'\n', _) if lines::line_before(site, start).trim_ascii().is_empty() => {
            value_filling_line(&reader.demanding(Demand::KeyLike), lines::next_line(site, end)?.text_start)
        }
        (b',' | b';', length) => {
            let is_row = reader.quote.is_none() && spaces(&rest[length..]) == 0;
            let demand = if is_row { Demand::PasswordLike } else { Demand::KeyLike };
            let value_start = next + length + spaces(&rest[length..]);
            let value = reader.demanding(demand).read(value_start, Extent::Word)?;
            let is_key_of_next_field = site.after(value.end).starts_with(b":");
            if is_key_of_next_field { None } else { Some(value) }
        }
        (b'\t', _) => in_next_cell(&reader, start, next + spaces_and_tabs(rest)),
        _ => match bar(rest) {
            Some(length) => in_next_cell(&reader, start, next + length),
            None if reader.quote.is_some() && next == end => None,
            None => after_words(&reader, start, end),
        },
    }
}

/// The value at `at`, if nothing but a comment follows it. A key of a nested YAML mapping is none.
pub fn value_filling_line(reader: &ValueReader, at: usize) -> Option<Value> {
    let site = reader.site;
    let reader = ValueReader { quote: None, ..*reader };
    let value = reader.read(at, Extent::Word)?;
    let text = &site.bytes[at..value.end];
    let rest = site.after(value.end + spaces(site.after(value.end)));
    let ends_line = starts_with_line_end(rest) || matches!(rest, [] | [b'#' | b'"' | b'\\', ..]);
    let is_assignment = text.ends_with(b":") || text.windows(2).any(|pair| pair[0] == b'=' && pair[1] != b'=');
    if ends_line && !is_assignment { Some(value) } else { None }
}

fn in_next_cell(reader: &ValueReader, name_start: usize, cell_start: usize) -> Option<Value> {
    let site = reader.site;
    let mut at = cell_start + spaces(site.after(cell_start));
    at += emphasis(site.after(at));
    // In a shell, a bar is a pipe: `echo $HF_TOKEN | base64`.
    let is_expanded = matches!(site.before(name_start), [.., b'$' | b'{']);
    let follows_word = matches!(site.before(name_start), [.., b'a'..=b'z', b' ']) && reader.name.contains(&b'_');
    let demand = if is_expanded || follows_word {
        Demand::KeyLike
    } else if is_first_cell(lines::line_before(site, name_start)) {
        Demand::NoSentence
    } else {
        // The row may be a header.
        Demand::PasswordLike
    };
    ValueReader { quote: None, ..reader.demanding(demand) }.read(at, Extent::CELL_WORD)
}

fn is_first_cell(before: &[u8]) -> bool {
    let bars = (0..before.len()).filter(|&at| bar(&before[at..]).is_some()).count();
    bars <= 1 && !before.trim_ascii_start().contains(&b'\t')
}

/// `<password>x</password>`, `<entry key="password">x</entry>` and `<td>password</td><td>x</td>`.
fn in_element(reader: &ValueReader, name_start: usize, name_end: usize) -> Option<Value> {
    let site = reader.site;
    if site.before(name_start).ends_with(b"/") {
        return None;
    }
    let mut at = name_end + usize::from(site.after(name_end).starts_with(b">"));
    let is_own_element = at > name_end;
    let mut has_opened = is_own_element;
    for _ in 0..MOST_LINKS {
        at += white_space(site.after(at));
        if !is_own_element && site.after(at).starts_with(b": ") {
            at += ": ".len();
        }
        if site.after(at).starts_with(b"<![CDATA[") {
            let text = Extent::Run(|byte| byte > b' ' && !b"]\"\\".contains(&byte));
            let start = at + "<![CDATA[".len();
            return if marker::is_in(site.value(start, text)) { None } else { Some(reader.whole(start, text)) };
        }
        let Some(tag) = site.after(at).strip_prefix(b"<") else { break };
        let tag_name = &tag[..count(head(tag, 16), is_url_safe)];
        if is_own_element || is_among(tag_name, "th tr") {
            return None;
        }
        has_opened |= !tag_name.is_empty();
        at += memchr::memchr(b'>', head(tag, LONGEST_TAG))? + 2;
    }
    let demand = if is_own_element {
        Demand::Anything
    } else if has_opened {
        Demand::NoSentence
    } else {
        Demand::PasswordLike
    };
    let reader = ValueReader { quote: None, ..reader.demanding(demand) };
    let value = reader.whole(at, Extent::Run(|byte| byte > b' ' && !b"<\"\\".contains(&byte)));
    // Without an end tag, `<password>` is a placeholder in a usage line.
    let rest = site.after(value.end);
    let has_end_tag = site.after(value.end + white_space(rest)).starts_with(b"<") && !rest.starts_with(b" <");
    let is_cut = site.is_cut_in_key(at, &site.bytes[at..value.end]);
    if has_end_tag || is_cut || !has_opened { Some(value) } else { None }
}

/// After spaces, and perhaps a few words or marks such as `is`, `->`, `[None]:` or a row of dots.
fn after_words(reader: &ValueReader, name_start: usize, name_end: usize) -> Option<Value> {
    let site = reader.site;
    let mut at = name_end;
    let mut demand = if is_being_set(reader, name_start) { Demand::NoSentence } else { Demand::PasswordLike };
    if site.after(at).starts_with(b"=") {
        demand = Demand::KeyLike;
    }
    for _ in 0..MOST_LINKS {
        at += spaces_and_tabs(site.after(at));
        if site.after(at).starts_with(b"....") {
            demand = Demand::NoSentence;
        }
        match link_length(site.after(at)) {
            0 => break,
            length => at += length,
        }
    }
    let is_apart = at > name_end && !site.bytes[at - 1].is_ascii_alphanumeric();
    if !is_apart || matches!(site.after(name_end), [b'.' | b'(' | b'[' | b':', ..]) {
        return None;
    }
    at += emphasis(site.after(at));
    let value = ValueReader { quote: None, ..reader.demanding(demand) }.read(at, Extent::Word)?;
    let text = &site.bytes[at..value.end];
    let is_next_setting = text.windows(2).any(|pair| pair[0] == b'=' && pair[1].is_ascii_alphanumeric());
    if is_next_setting { None } else { Some(value) }
}

fn link_length(bytes: &[u8]) -> usize {
    const WIDE_MARKS: [&str; 4] = ["：", "→", "–", "—"];
    if let Some(mark) = WIDE_MARKS.iter().find(|mark| bytes.starts_with(mark.as_bytes())) {
        return mark.len();
    }
    let marks = count(head(bytes, 128), |byte| b":=->.".contains(&byte));
    if marks > 0 {
        return if spaces_and_tabs(&bytes[marks..]) > 0 { marks } else { 0 };
    }
    if matches!(bytes, [b'[' | b'(', ..]) {
        let remark = count(head(bytes, LONGEST_REMARK), |byte| !b"])\"\\\r\n".contains(&byte));
        return if matches!(&bytes[remark..], [b']' | b')', b':', ..]) { remark + 1 } else { 0 };
    }
    if bytes.starts_with(b"for ") {
        // As in Git's and sudo's prompts: `Password for 'https://me@host': `.
        let whom = UNTIL_SPACE.length(head(&bytes["for ".len()..], LONGEST_TAG), false);
        let length = "for ".len() + whom;
        return if bytes[..length].ends_with(b":") { length } else { 0 };
    }
    let word = count(head(bytes, 16), is_url_safe);
    if LINKS.has(&bytes[..word]) { word } else { 0 }
}

/// Whether the words before the name are those of a command or a file that sets it.
fn is_being_set(reader: &ValueReader, name_start: usize) -> bool {
    if reader.meaning.demand > Demand::NoSentence {
        return false;
    }
    let line = lines::line_before(reader.site, name_start).trim_ascii_end();
    let previous = last_word(line);
    let second_previous = last_word(line[..line.len() - previous.len()].trim_ascii_end());
    let is_netrc = reader.name == b"password" && (line.is_empty() || memchr::memmem::find(line, b"login ").is_some());
    let is_fish = second_previous == b"set" && previous.starts_with(b"-");
    let is_configured = previous == b"set" && is_among(second_previous, "config configure env");
    is_netrc || is_fish || is_configured || matches!(previous, b"ENV" | b"ARG") || is_among(previous, "setenv setx")
}
