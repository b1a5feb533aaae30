//! Results that a harness printed, in any text: a saved terminal, a page of notes, a CI log or a server's log.
//!
//! A harness describes its printed form as a [`Console`]. Most lines of a long log interest no reader, so the text
//! is searched for all cues at once, a buffer at a time, and a reader sees only what its cues lead to.

mod arguments;
mod headings;
pub mod labels;
mod preamble;
pub mod serving;
pub mod vllm_offline;

use std::io::BufRead;
use std::ops::ControlFlow;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};
use anyhow::Result;
use itertools::Itertools;
use serde_json::Value;

use self::headings::Headings;
use super::bronze::HarnessResult;
use super::harness::HarnessFile;
use super::harnesses::HARNESSES;
use crate::formats::format::{Format, Identity};
use crate::formats::lines::for_each_marked_line;
use crate::formats::logs::prefix::Scratch;
use crate::formats::logs::stamp::{Micros, Stamp};
use crate::table::{Output, View};

/// Raise it when any reader gives other rows for the same text. Logs are then loaded again too.
pub const VERSION: u32 = 2;

/// A server may log into the middle of a result, but not this many lines between two of its lines.
pub const MAX_GAP_LINES: i64 = 200;

/// The member of a result that holds the headings above it, if they tell it from others on its page.
pub const HEADING: &str = "console_heading";

/// Any text with a printed result that is no log. A log's own parser finds those in it.
pub const FORMAT: Format = Format {
    dataset: "console",
    version: VERSION,
    tables: &[HarnessResult::TABLE],
    identity: Identity::Log,
    recognise: |mut head| holds_result(&mut head),
    parse: parse_page,
};

pub struct Console {
    /// Texts of which one is in each line that the reader must see while it is not awake. The rarer their first
    /// letters are in logs, the quicker.
    pub cues: &'static [&'static str],
    /// Makes the reader of one file.
    pub reader: fn() -> Box<dyn Reader>,
}

pub trait Reader {
    /// It may also be shown lines that have none of its cues.
    fn read(&mut self, line: &Line, found: &mut Found);
    /// Whether it must see the next line, whatever that holds.
    fn is_awake(&self) -> bool;
    /// The file has ended.
    fn finish(&mut self, found: &mut Found);
}

pub struct Line<'a> {
    /// From 1. The parts of a line that carriage returns divide share its number.
    pub number: i64,
    /// Trimmed, with single spaces, and without colour codes or the prefix of a known log collector. Other prefixes
    /// remain, such as a comment's `#`: see [`labels`].
    pub text: &'a str,
    /// When a collector received it, in Unix time.
    pub received_at: Option<Micros>,
}

/// What the readers have found in one file.
#[derive(Default)]
pub struct Found {
    results: Vec<PrintedResult>,
    /// Each with its line.
    problems: Vec<(i64, String)>,
}

struct PrintedResult {
    line: i64,
    harness: &'static str,
    fields: Value,
}

impl Found {
    /// An object that starts on this line. It becomes a row of `bronze_harness_results`, for that harness's mapping.
    pub fn result(&mut self, line: i64, harness: &'static str, fields: Value) {
        self.results.push(PrintedResult { line, harness, fields });
    }

    /// Only for text that surely is a result: it makes the file count as one.
    pub fn problem(&mut self, line: i64, cause: impl Into<String>) {
        self.problems.push((line, cause.into()));
    }

    fn is_empty(&self) -> bool {
        self.results.is_empty() && self.problems.is_empty()
    }

    fn write(self, headings: &Headings, output: &mut Output) {
        let names = headings.names(&self.results.iter().map(|result| result.line).collect_vec());
        for (run_index, (PrintedResult { line, harness, mut fields }, name)) in
            (0..).zip(self.results.into_iter().zip(names))
        {
            if !name.is_empty() {
                fields[HEADING] = name.into();
            }
            output.push(&HarnessResult {
                run_index,
                source_line: Some(line),
                kind: harness.into(),
                result_json: fields.to_string().into(),
                ..HarnessResult::default()
            });
        }
        for (line, cause) in self.problems {
            output.bad_record(line as u64, cause);
        }
    }
}

/// Whether a text holds a printed result, whole or cut. It reads up to the first, at about the speed of a search.
pub fn holds_result(input: &mut dyn BufRead) -> bool {
    let mut readers = Readers::new();
    // What cannot be read holds no result, but the lines before it may.
    let _ = for_each_marked_line(input, next_cue, |text, has_cue| {
        readers.read(text, has_cue);
        if readers.found.is_empty() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    readers.finish();
    !readers.found.is_empty()
}

/// Writes the results that a text holds, and shows `each` every line with its number.
pub fn parse_with_lines(
    input: &mut dyn BufRead,
    output: &mut Output,
    mut each: impl FnMut(i64, &str, &mut Output),
) -> Result<()> {
    let (found, ended) = find_all(input, |number, text| each(number, text, output));
    found.write(&Headings::default(), output);
    ended
}

fn parse_page(input: &mut dyn BufRead, output: &mut Output) -> Result<()> {
    let mut headings = Headings::default();
    let (found, ended) = find_all(input, |number, text| headings.read(number, text));
    found.write(&headings, output);
    ended
}

/// What was found before an error still counts.
fn find_all(input: &mut dyn BufRead, mut each: impl FnMut(i64, &str)) -> (Found, Result<()>) {
    let mut readers = Readers::new();
    let ended = for_each_marked_line(input, next_cue, |text, has_cue| {
        readers.read(text, has_cue);
        each(readers.n_lines, text);
        ControlFlow::Continue(())
    });
    readers.finish();
    (readers.found, ended)
}

fn consoles() -> impl Iterator<Item = &'static Console> {
    HARNESSES.iter().flat_map(|harness| harness.files).filter_map(|file| match file {
        HarnessFile::Console(console) => Some(*console),
        _ => None,
    })
}

fn next_cue(text: &str) -> Option<usize> {
    static CUES: LazyLock<AhoCorasick> = LazyLock::new(|| {
        let cues = consoles().flat_map(|console| console.cues);
        // Only a leftmost search uses vector instructions.
        AhoCorasick::builder().match_kind(MatchKind::LeftmostFirst).build(cues).expect("a few short texts")
    });
    CUES.find(text).map(|cue| cue.start())
}

/// The readers of all harnesses, on their way through one file.
struct Readers {
    all: Vec<Box<dyn Reader>>,
    is_any_awake: bool,
    n_lines: i64,
    scratch: Scratch,
    found: Found,
}

impl Readers {
    fn new() -> Self {
        let all = consoles().map(|console| (console.reader)()).collect();
        Self { all, is_any_awake: false, n_lines: 0, scratch: Scratch::default(), found: Found::default() }
    }

    #[inline]
    fn read(&mut self, text: &str, has_cue: bool) {
        self.n_lines += 1;
        if has_cue || self.is_any_awake {
            self.show(text);
        }
    }

    fn show(&mut self, text: &str) {
        let (prefix, payload) = self.scratch.split(text);
        let received_at = match prefix.stamp {
            Some(Stamp::Utc(time)) => Some(time),
            _ => None,
        };
        for part in payload.split('\r') {
            let words: Vec<&str> = without_notebook_quotes(part.trim()).split_whitespace().collect();
            let line = Line { number: self.n_lines, text: &words.join(" "), received_at };
            for reader in &mut self.all {
                reader.read(&line, &mut self.found);
            }
        }
        self.is_any_awake = self.all.iter().any(|reader| reader.is_awake());
    }

    fn finish(&mut self) {
        for reader in &mut self.all {
            reader.finish(&mut self.found);
        }
    }
}

/// A Jupyter notebook keeps each printed line as a JSON string on a line of its own.
fn without_notebook_quotes(line: &str) -> &str {
    let quoted = line.strip_suffix(',').unwrap_or(line);
    quoted.strip_prefix('"').and_then(|rest| rest.strip_suffix("\\n\"")).unwrap_or(line)
}
