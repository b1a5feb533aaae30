//! A file's bytes as lines of plain text, however they were saved.

use std::borrow::Cow;
use std::io::{self, BufRead, BufReader, Read};
use std::ops::ControlFlow;

use anyhow::{Result, ensure};

use crate::formats::format::HEAD_BYTES;
use crate::text::FIXED_SPACES;

const MAX_LINE_MIB: usize = 16;
/// A byte order mark, which joining files leaves inside, and a space of no width.
const INVISIBLE: [char; 2] = ['\u{feff}', '\u{200b}'];
const LATIN_1_FIXED_SPACE: &[u8] = b"\xa0";

/// Shows `each` every line, without its end.
pub fn for_each_line(input: &mut dyn BufRead, mut each: impl FnMut(&str) -> ControlFlow<()>) -> Result<()> {
    for_each_marked_line(input, |_| None, |line, _| each(line))
}

/// Also tells `each` whether the line holds a mark. `next_mark` finds the first in many lines at once.
pub fn for_each_marked_line(
    input: &mut dyn BufRead,
    next_mark: impl Fn(&str) -> Option<usize>,
    each: impl FnMut(&str, bool) -> ControlFlow<()>,
) -> Result<()> {
    let mut first = Vec::new();
    input.take(HEAD_BYTES as u64).read_until(b'\n', &mut first)?;
    // Elsewhere a carriage return only redraws a progress bar.
    let is_all_one_line = !first.ends_with(b"\n") || input.fill_buf()?.is_empty();
    let ends_lines_with_cr = is_all_one_line && first.trim_ascii_end().contains(&b'\r');
    if first.ends_with(b"\r\n") && ends_lines_with_cr {
        first.pop();
    }
    let mut whole = first.as_slice().chain(input);
    if ends_lines_with_cr {
        split(&mut BufReader::new(CrAsLf(whole)), next_mark, each)
    } else {
        split(&mut whole, next_mark, each)
    }
}

/// Takes all the whole lines of a buffer at once, which is quicker than checking each for what is not plain.
fn split(
    input: &mut dyn BufRead,
    next_mark: impl Fn(&str) -> Option<usize>,
    mut each: impl FnMut(&str, bool) -> ControlFlow<()>,
) -> Result<()> {
    let mut unfinished = Vec::new();
    let mut n_lines = 0;
    loop {
        let buffer = input.fill_buf()?;
        let is_at_end = buffer.is_empty();
        let (lines, used) = match memchr::memrchr(b'\n', buffer) {
            Some(end) if unfinished.is_empty() => (&buffer[..=end], end + 1),
            _ => {
                let used = memchr::memchr(b'\n', buffer).map_or(buffer.len(), |end| end + 1);
                unfinished.extend_from_slice(&buffer[..used]);
                let is_too_long = unfinished.len() > MAX_LINE_MIB << 20;
                ensure!(!is_too_long, "line {} is longer than the limit of {MAX_LINE_MIB} MiB", n_lines + 1);
                if is_at_end && !unfinished.is_empty() {
                    unfinished.push(b'\n');
                }
                (if unfinished.ends_with(b"\n") { &unfinished[..] } else { &[] }, used)
            }
        };
        let text = plain(lines);
        let mut start = 0;
        let mut mark = next_mark(&text);
        for end in memchr::memchr_iter(b'\n', text.as_bytes()) {
            let line = &text[start..end];
            let is_marked = mark.is_some_and(|at| at < end);
            if is_marked {
                mark = next_mark(&text[end..]).map(|at| end + at);
            }
            if each(line.strip_suffix('\r').unwrap_or(line), is_marked).is_break() {
                return Ok(());
            }
            n_lines += 1;
            start = end + 1;
        }
        if is_at_end {
            return Ok(());
        }
        if !lines.is_empty() {
            unfinished.clear();
        }
        input.consume(used);
    }
}

fn plain(bytes: &[u8]) -> Cow<'_, str> {
    let text = match simdutf8::basic::from_utf8(bytes) {
        Ok(text) => Cow::Borrowed(text),
        Err(_) => Cow::Owned(repaired(bytes)),
    };
    // Each character to replace starts with one of these bytes.
    let mut candidates = memchr::memchr3_iter(0xc2, 0xe2, 0xef, text.as_bytes());
    if candidates.any(|at| text[at..].starts_with(FIXED_SPACES) || text[at..].starts_with(INVISIBLE)) {
        return Cow::Owned(text.replace(FIXED_SPACES, " ").replace(INVISIBLE, ""));
    }
    text
}

fn repaired(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        match chunk.invalid() {
            [] => {}
            LATIN_1_FIXED_SPACE => text.push(' '),
            _ => text.push(char::REPLACEMENT_CHARACTER),
        }
    }
    text
}

struct CrAsLf<R>(R);

impl<R: Read> Read for CrAsLf<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.0.read(buffer)?;
        for byte in &mut buffer[..length] {
            if *byte == b'\r' {
                *byte = b'\n';
            }
        }
        Ok(length)
    }
}

#[cfg(test)]
mod tests {
    use std::io::repeat;

    use super::*;

    fn read(input: impl Read, buffer_bytes: usize) -> (Vec<String>, Result<()>) {
        let mut lines = Vec::new();
        let result = for_each_line(&mut BufReader::with_capacity(buffer_bytes, input), |line| {
            lines.push(line.to_owned());
            ControlFlow::Continue(())
        });
        (lines, result)
    }

    #[test]
    fn lines_are_plain_and_do_not_depend_on_the_buffer() {
        let cases: [(&[u8], &[&str]); 6] = [
            (b"caf\xc3\xa9\r\n\n\xff 1%\r2%\ncut", &["café", "", "\u{fffd} 1%\r2%", "cut"]),
            (b"1%\r2%\nnext\n", &["1%\r2%", "next"]),
            (b"one\rtwo\r\rfour\r", &["one", "two", "", "four"]),
            (b"one\rtwo\r\n", &["one", "two"]),
            (b"one\rtwo\n", &["one", "two"]),
            (b"a\xc2\xa0b\xe2\x80\xafc\xa0d\n\xef\xbb\xbfe", &["a b c d", "e"]),
        ];
        for (bytes, expected) in cases {
            for buffer_bytes in 1..30 {
                assert_eq!(read(bytes, buffer_bytes).0, expected);
            }
        }
    }

    #[test]
    fn carriage_returns_end_the_lines_of_a_long_log() {
        let n_lines = HEAD_BYTES / 1000 + 50;
        let (lines, _) = read(format!("{:1000}\r", "line").repeat(n_lines).as_bytes(), 1 << 16);
        assert_eq!(lines.len(), n_lines);
    }

    #[test]
    fn an_endless_line_ends_the_file_and_keeps_the_lines_before() {
        let (lines, result) = read(b"first\n".chain(repeat(b'x')), 1 << 20);
        assert_eq!(lines, ["first"]);
        assert_eq!(result.unwrap_err().to_string(), "line 2 is longer than the limit of 16 MiB");
    }
}
