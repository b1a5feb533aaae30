//! Walks the records of a file that may be one JSON value, a list of them, or JSON Lines.

use std::io::{self, BufRead, Read};

use anyhow::Result;

use super::json::JsonReader;

/// How much of a file decides whether it is JSON Lines.
const LAYOUT_BYTES: u64 = 64 << 10;

/// `read_one` must consume each record. JSON Lines is read line by line, so that a line cut by a killed run does not
/// take the later ones with it: `bad_line` gets its number and the cause.
pub fn each_value<S>(
    input: &mut dyn BufRead,
    state: &mut S,
    mut read_one: impl FnMut(&mut S, &mut JsonReader) -> Result<()>,
    bad_line: impl Fn(&mut S, u64, &str),
) -> Result<()> {
    let mut head = Vec::new();
    // The rows before a fault of the input still count.
    let head_read = input.take(LAYOUT_BYTES).read_to_end(&mut head);
    let mut rest = input.take(if head_read.is_ok() { u64::MAX } else { 0 });
    let mut input = head.as_slice().chain(&mut rest);
    let walked = if is_json_lines(&head) {
        lines(&mut input, state, read_one, bad_line)
    } else {
        JsonReader::new(&mut input).top_level_values(|json| read_one(state, json))
    };
    head_read?;
    walked
}

fn lines<S>(
    input: &mut dyn BufRead,
    state: &mut S,
    mut read_one: impl FnMut(&mut S, &mut JsonReader) -> Result<()>,
    bad_line: impl Fn(&mut S, u64, &str),
) -> Result<()> {
    let mut number = 0;
    while !input.fill_buf()?.is_empty() {
        number += 1;
        match JsonReader::from_line(&mut Line(input), number).top_level_values(|json| read_one(state, json)) {
            Err(error) if error.is::<io::Error>() => return Err(error),
            Err(error) => {
                let cause = format!("{error:#}").replace("the file is cut", "the line is cut");
                bad_line(state, number, cause.trim_start_matches(&format!("line {number}: ")));
            }
            Ok(()) => {}
        }
        input.skip_until(b'\n')?;
    }
    Ok(())
}

/// Whether the first line opens an object with its first key, and most lines do. The items of a list may too, but
/// they end in a comma.
fn is_json_lines(head: &[u8]) -> bool {
    let lines = head.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii_end).filter(|line| !line.is_empty());
    let is_record = |line: &&[u8]| line.starts_with(b"{\"") && !line.ends_with(b",") && !line.ends_with(b"[");
    let (records, other): (Vec<_>, Vec<_>) = lines.partition(is_record);
    head.trim_ascii_start().starts_with(b"{\"") && records.len() > other.len()
}

/// The input up to its next line break.
struct Line<'a>(&'a mut dyn BufRead);

impl Read for Line<'_> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let read = self.fill_buf()?.read(into)?;
        self.consume(read);
        Ok(read)
    }
}

impl BufRead for Line<'_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        // It is asked at every token, so it looks only a little way ahead.
        let buffer = self.0.fill_buf()?;
        let near = &buffer[..buffer.len().min(256)];
        Ok(&near[..memchr::memchr(b'\n', near).unwrap_or(near.len())])
    }

    fn consume(&mut self, amount: usize) {
        self.0.consume(amount);
    }
}
