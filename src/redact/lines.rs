//! Steps from one line to the text of the next, past the prefix that a log puts before both.

use super::marker;
use super::stream::Site;
use super::syntax::{backslashes, character, count, head, spaces, starts_with_line_end, tail};

const LONGEST_PREFIX: usize = 256;
const MOST_LINE_END_BYTES: usize = 64;

pub struct NextLine {
    pub text_start: usize,
    /// Against the line above.
    pub indentation: std::cmp::Ordering,
}

/// The next line, if only spaces stand between `at` and the end of its own.
pub fn next_line(site: &Site, at: usize) -> Option<NextLine> {
    let line_end = at + spaces(site.after(at));
    let mut start = line_end;
    while let Some((b'\r' | b'\n', length)) = character(site.after(start))
        && start - line_end < MOST_LINE_END_BYTES
    {
        start += length;
    }
    if start == line_end {
        return None;
    }
    let above = line_before(site, at);
    let below = head(site.after(start), LONGEST_PREFIX);
    if site.is_cut_at(start + below.len()) && starts_alike(above, below) {
        // The input stops inside the prefix.
        return None;
    }
    let (prefix_above, prefix) = shared_prefix(above, below);
    let indent = spaces(site.after(start + prefix));
    let indentation = indent.cmp(&spaces(&above[prefix_above..]));
    Some(NextLine { text_start: start + prefix + indent, indentation })
}

/// The line that holds `at`, up to there. Lines inside a JSON string count.
pub fn line_before<'a>(site: &Site<'a>, at: usize) -> &'a [u8] {
    let before = tail(&site.bytes[site.floor..at], 1024);
    let start = memchr::memrchr2(b'\n', b'\r', before).map_or(0, |end| end + 1);
    let line = &before[start..];
    &line[memchr::memmem::rfind(line, b"\\n").map_or(0, |end| end + 2)..]
}

/// The lengths of the words that start both lines, which may differ in their numbers.
fn shared_prefix(above: &[u8], below: &[u8]) -> (usize, usize) {
    let (mut above_end, mut below_end) = (0, 0);
    loop {
        let (upper, upper_end) = word_from(above, above_end);
        let (lower, lower_end) = word_from(below, below_end);
        let is_last = upper_end >= above.trim_ascii_end().len();
        if is_last || !is_alike(upper, lower) {
            break;
        }
        (above_end, below_end) = (upper_end, lower_end);
    }
    let prefix = &above[..above_end];
    let ends_in_real_word = !marker::ends(prefix) && !marker::ends(&below[..below_end]);
    if is_log_prefix(prefix) && ends_in_real_word { (above_end, below_end) } else { (0, 0) }
}

/// Without a time, a bracket or a bar, two lines start alike by chance.
fn is_log_prefix(text: &[u8]) -> bool {
    text.iter().any(|byte| b":|[(".contains(byte))
}

fn word_from(line: &[u8], from: usize) -> (&[u8], usize) {
    let start = from + count(&line[from..], |byte| byte == b' ');
    let end = start + count(&line[start..], |byte| !matches!(byte, b' ' | b'\r' | b'\n'));
    (&line[start..end], end)
}

fn without_digits(text: &[u8]) -> impl Iterator<Item = &u8> {
    text.iter().filter(|byte| !byte.is_ascii_digit())
}

fn starts_alike(above: &[u8], below: &[u8]) -> bool {
    let before_last_word = &above[..memchr::memrchr(b' ', above.trim_ascii_end()).unwrap_or(0)];
    let mut shape_above = without_digits(before_last_word);
    is_log_prefix(before_last_word)
        && above.first() == below.first()
        && without_digits(below).all(|byte| shape_above.next() == Some(byte))
}

fn is_alike(upper: &[u8], lower: &[u8]) -> bool {
    // Earlier rules took the date and time of a continued command for its keys.
    let was_taken_for_key =
        upper.len() >= 8 && upper[0].is_ascii_digit() && marker::leading(lower) == Some(lower.len());
    !lower.is_empty() && (was_taken_for_key || without_digits(upper).eq(without_digits(lower)))
}

/// The start of a command's next word, which may be on a continuation line.
pub fn next_word(site: &Site, at: usize) -> Option<usize> {
    let start = at + spaces(site.after(at));
    if start == at {
        return None;
    }
    let rest = site.after(start);
    // A backslash and a line end take one backslash as they are, three in JSON and six in JSON twice.
    if matches!(backslashes(rest), 1 | 3 | 6) && starts_with_line_end(&rest[1..]) {
        return next_line(site, start + 1).map(|line| line.text_start);
    }
    Some(start)
}

/// The start of the YAML list item on the next line.
pub fn yaml_item(site: &Site, at: usize) -> Option<usize> {
    let start = next_line(site, at)?.text_start;
    if site.after(start).starts_with(b"- ") { Some(start + 2) } else { None }
}
