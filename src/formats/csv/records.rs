//! The `csv` crate's records, with their true line numbers and a bound on their size.

use std::io::{self, BufRead, Read};

use anyhow::{Result, anyhow, bail, ensure};
use csv::{ByteRecord, ReaderBuilder, StringRecord, Terminator};

use super::cell::is_blank;
use super::header_line::HeaderLine;
use crate::text::FIXED_SPACES;

pub const MAX_RECORD_BYTES: usize = 8 << 20;
const BUFFER_BYTES: usize = 64 << 10;

pub struct CsvRow<'a> {
    pub cells: &'a StringRecord,
    pub line: u64,
    pub last_line: u64,
    pub has_line_end: bool,
    pub has_open_quote: bool,
    pub is_utf8: bool,
}

impl CsvRow<'_> {
    /// The header has `wanted` cells, and a row may end after the `fewest`.
    pub fn check_width(&self, fewest: usize, wanted: usize, is_typed_by_hand: bool) -> Result<()> {
        ensure!(!self.has_open_quote, "a quote is never closed, so the file is cut off or malformed from here on");
        let found = self.cells.len();
        let cause = if found < wanted && !self.has_line_end && !is_typed_by_hand {
            "the file is cut off"
        } else if found < fewest {
            "it is cut off or lacks a separator"
        } else if found > wanted && !self.cells.iter().skip(wanted).all(is_blank) {
            "a cell that holds the separator needs quotes around it"
        } else {
            return Ok(());
        };
        let extent = match self.last_line {
            last if last > self.line => format!(", which a quote carries on to line {last},"),
            _ => String::new(),
        };
        bail!("the row{extent} has {found} cells where the header has {wanted}: {cause}")
    }
}

pub struct CsvRows<R> {
    reader: csv::Reader<Feed<R>>,
    lines_above: u64,
    current: Option<StringRecord>,
}

impl<R: BufRead> CsvRows<R> {
    /// `input` begins at the header.
    pub fn new(input: R, start: &HeaderLine) -> Self {
        let mut feed = Feed { input, padding: None, record_bytes: 0, reads_past_end: 0 };
        if start.is_padded {
            feed.padding = Some(Padding { separator: start.separator, in_quotes: false, after: false });
        }
        // With `\n` alone as the terminator every record ends on a counted line. A `\r` is trimmed with its cell.
        let reader = ReaderBuilder::new()
            .has_headers(false)
            .flexible(true)
            .delimiter(start.separator)
            .terminator(Terminator::Any(b'\n'))
            .buffer_capacity(BUFFER_BYTES)
            .from_reader(feed);
        Self { reader, lines_above: start.line - 1, current: None }
    }

    pub fn next(&mut self) -> Result<Option<CsvRow<'_>>> {
        let mut bytes = self.current.take().map_or_else(ByteRecord::new, StringRecord::into_byte_record);
        let before = self.lines_above + self.reader.position().line();
        self.reader.get_mut().record_bytes = 0;
        if !self.reader.read_byte_record(&mut bytes).map_err(|error| anyhow!("line {before}: {error}"))? {
            return Ok(None);
        }
        let reads_past_end = self.reader.get_ref().reads_past_end;
        let has_open_quote = reads_past_end > 1;
        // The reader's own position for a record is before any empty lines above it, so count back from its end.
        let last_line = self.lines_above + self.reader.position().line() - 1;
        let breaks = if last_line == before { 0 } else { memchr::memchr_iter(b'\n', bytes.as_slice()).count() as u64 };
        let line = (last_line + u64::from(has_open_quote)).saturating_sub(breaks).min(last_line);
        let is_ascii = bytes.as_slice().is_ascii();
        let is_utf8 = is_ascii || str::from_utf8(bytes.as_slice()).is_ok();
        let mut cells = StringRecord::from_byte_record_lossy(bytes);
        if !is_ascii && cells.as_slice().contains(FIXED_SPACES) {
            cells = cells.iter().map(|cell| cell.replace(FIXED_SPACES, " ")).collect();
        }
        let cells = self.current.insert(cells);
        Ok(Some(CsvRow { cells, line, last_line, has_line_end: reads_past_end == 0, has_open_quote, is_utf8 }))
    }
}

/// The input and one more `\n`: a record that needs that one had no line end, and one that goes on has an open quote.
struct Feed<R> {
    input: R,
    padding: Option<Padding>,
    record_bytes: usize,
    reads_past_end: u32,
}

impl<R: BufRead> Feed<R> {
    fn end_lines_at_lone_returns(&mut self, bytes: &mut [u8]) -> io::Result<()> {
        let mut from = 0;
        while let Some(found) = memchr::memchr(b'\r', &bytes[from..]) {
            let at = from + found;
            let next = match bytes.get(at + 1) {
                Some(&next) => Some(next),
                None => self.input.fill_buf()?.first().copied(),
            };
            if next != Some(b'\n') {
                bytes[at] = b'\n';
            }
            from = at + 1;
        }
        Ok(())
    }
}

impl<R: BufRead> Read for Feed<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            if self.record_bytes > MAX_RECORD_BYTES {
                let limit = MAX_RECORD_BYTES >> 20;
                return Err(io::Error::other(format!("a row is over the limit of {limit} MiB; is a quote left open?")));
            }
            let read = if self.reads_past_end == 0 { self.input.read(buffer)? } else { 0 };
            if read == 0 {
                self.reads_past_end += 1;
                return if self.reads_past_end == 1 { b"\n".as_slice().read(buffer) } else { Ok(0) };
            }
            self.record_bytes += read;
            let bytes = &mut buffer[..read];
            self.end_lines_at_lone_returns(bytes)?;
            let kept = self.padding.as_mut().map_or(read, |padding| padding.remove(bytes));
            if kept > 0 {
                return Ok(kept);
            }
        }
    }
}

/// Spaces after separators, behind which the `csv` crate does not see an opening quote.
struct Padding {
    separator: u8,
    in_quotes: bool,
    after: bool,
}

impl Padding {
    /// Moves the other bytes to the front, and says how many they are.
    fn remove(&mut self, bytes: &mut [u8]) -> usize {
        let mut kept = 0;
        for at in 0..bytes.len() {
            let byte = bytes[at];
            if !(self.after && byte == b' ') {
                self.in_quotes ^= byte == b'"';
                self.after = byte == self.separator && !self.in_quotes;
                bytes[kept] = byte;
                kept += 1;
            }
        }
        kept
    }
}
