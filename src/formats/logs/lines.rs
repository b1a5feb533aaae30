//! A log's lines, as they are.

use std::borrow::Cow;
use std::io::BufRead;

use anyhow::{Result, ensure};

use crate::formats::{Format, Identity};
use crate::table::{Cell, ColumnBuilder, Output, Text, View, table};

const MAX_LINE_MIB: usize = 16;

table! {
    /// One row per line of a worker or engine log.
    pub struct LogLine in "bronze_worker_log_lines", PerFile, key(source_line) {
        /// The line's number, from 1.
        source_line: i64,
        /// The line without its end. Bytes that are not UTF-8 are replaced.
        text: Text,
    }
}

pub const FORMAT: Format = Format {
    dataset: "worker_log",
    version: 1,
    tables: &[LogLine::TABLE],
    identity: Identity::Log,
    recognise: super::recognise::is_log,
    parse,
};

fn parse(input: &mut dyn BufRead, output: &mut Output) -> Result<()> {
    let mut lines = Lines { output, count: 0 };
    let mut unfinished = Vec::new();
    loop {
        let buffer = input.fill_buf()?;
        if buffer.is_empty() {
            return if unfinished.is_empty() { Ok(()) } else { lines.push(&unfinished) };
        }
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', buffer) {
            if unfinished.is_empty() {
                lines.push(&buffer[start..end])?;
            } else {
                unfinished.extend_from_slice(&buffer[start..end]);
                lines.push(&unfinished)?;
                unfinished.clear();
            }
            start = end + 1;
        }
        lines.check_length(unfinished.len() + buffer.len() - start)?;
        unfinished.extend_from_slice(&buffer[start..]);
        let length = buffer.len();
        input.consume(length);
    }
}

struct Lines<'a, 'b> {
    output: &'a mut Output<'b>,
    count: i64,
}

impl Lines<'_, '_> {
    fn check_length(&self, bytes: usize) -> Result<()> {
        ensure!(bytes <= MAX_LINE_MIB << 20, "line {} is longer than the limit of {MAX_LINE_MIB} MiB", self.count + 1);
        Ok(())
    }

    fn push(&mut self, line: &[u8]) -> Result<()> {
        self.check_length(line.len())?;
        self.count += 1;
        let line = line.strip_suffix(b"\r").unwrap_or(line);
        let text = simdutf8::basic::from_utf8(line).map_or_else(|_| String::from_utf8_lossy(line), Cow::Borrowed);
        self.output.push_cells(LogLine::TABLE, &mut |columns| {
            if let [number, ColumnBuilder::Text(texts)] = columns {
                self.count.write(number);
                texts.append_value(&text);
            }
        });
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::io::{BufReader, Read, repeat};

    use super::*;
    use crate::table::Batches;

    fn read(input: impl Read, buffer_bytes: usize) -> (Vec<Text>, Result<()>) {
        let mut batches = Batches::default();
        let mut output = Output::new(&mut batches);
        let parsed = parse(&mut BufReader::with_capacity(buffer_bytes, input), &mut output);
        output.finish().unwrap();
        (batches.rows::<LogLine>().unwrap().into_iter().map(|line| line.text).collect(), parsed)
    }

    #[test]
    fn lines_do_not_depend_on_the_buffer() {
        for buffer_bytes in 1..30 {
            let (lines, _) = read(&b"caf\xc3\xa9\r\n\n\xff 1%\r2%\ncut"[..], buffer_bytes);
            assert_eq!(lines, ["café", "", "\u{fffd} 1%\r2%", "cut"]);
        }
    }

    #[test]
    fn an_endless_line_ends_the_file_and_keeps_the_lines_before() {
        let (lines, parsed) = read(b"first\n".chain(repeat(b'x')), 1 << 20);
        assert_eq!(lines, ["first"]);
        assert_eq!(parsed.unwrap_err().to_string(), "line 2 is longer than the limit of 16 MiB");
    }
}
