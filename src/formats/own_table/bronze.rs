//! Recognises tables of one's own, and keeps their cells.

use std::io::{BufRead, Read};
use std::sync::LazyLock;

use anyhow::{Result, ensure};
use regex::bytes::Regex;
use serde_json::Value;

use super::columns::Columns;
use super::json_rows::RowFinder;
use super::json_tree::Extent;
use super::names::{LONGEST_FIGURE, meaning};
use super::row::Row;
use super::verdict::Verdict;
use super::{csv_rows, notes};
use crate::formats::format::{Format, HEAD_BYTES, Identity};
use crate::formats::json::{JsonReader, starts_like_json};
use crate::formats::json_lines::each_value;
use crate::table::{Output, Text, View, table};

/// How much of a file decides what it is.
pub const ROWS_SAMPLED: usize = 25;
const KEYS_ASKED: usize = 50;
const CSV_BYTES_SAMPLED: usize = 32 << 10;

table! {
    /// One row per row of a table of one's own, or per JSON file of notes beside one, with its cells as written.
    pub struct OwnTableRow in "bronze_own_table_rows", PerFile, key(row_index) {
        /// Its position in the file, from 0.
        row_index: i64,
        /// The line on which it starts.
        source_line: i64,
        /// Its cells, as a JSON object by column. The names of nested fields are joined with dots.
        cells_json: Text,
        /// The fields of the JSON objects around it, in the same way; null if there are none.
        shared_json: Option<Text>,
        /// What parts the cells of a CSV file; null in JSON.
        separator: Option<Text>,
    }
}

pub const FORMAT: Format = Format {
    dataset: "own_table",
    version: 1,
    tables: &[OwnTableRow::TABLE],
    identity: Identity::Bytes,
    recognise,
    parse,
};

/// A small JSON object that describes the run of a table beside it.
pub const NOTES: Format = Format {
    dataset: "own_table_notes",
    // The same notes in two folders describe two runs.
    identity: Identity::Observation(|path, _| path.to_owned()),
    recognise: notes::recognise,
    ..FORMAT
};

fn recognise(head: &[u8]) -> bool {
    let rows = sample(head);
    !rows.is_empty() && Verdict::of(&Columns::of(&rows, None), &rows) == Verdict::Runs
}

/// The first rows of a file that could be a table of results. Most others are turned down by one search.
pub fn sample(head: &[u8]) -> Vec<Row> {
    static FIGURE: LazyLock<Regex> = LazyLock::new(|| {
        let words = r"ttft|tpot|tbt|(\b|_)itl|e2e|end.to.end|latenc|(\b|_)lat(\b|_)|through|thpt|(\b|_)tput|(\b|_)tps|first.?tok|inter.?tok|per.?(output.?)?tok|tok(en)?s?.?(/|per|s\b|sec|ps)|response.?time";
        Regex::new(&format!("(?i-u){words}")).expect("a valid pattern")
    });
    let head = head.strip_prefix("\u{feff}".as_bytes()).unwrap_or(head);
    if starts_like_json(head) {
        let mut keys = FIGURE.find_iter(head).filter_map(|word| key_around(head, word.start())).take(KEYS_ASKED);
        return if keys.any(|key| meaning(key).is_any_figure()) { json_sample(head) } else { Vec::new() };
    }
    let head = &head[..head.len().min(CSV_BYTES_SAMPLED)];
    if csv_rows::could_have_header(head, |line| FIGURE.is_match(line)) {
        csv_rows::sample(head, ROWS_SAMPLED)
    } else {
        Vec::new()
    }
}

/// The key that this byte is in, unless its value is a list or plain text.
fn key_around(json: &[u8], at: usize) -> Option<&str> {
    let start = at - json[..at].iter().rev().take(LONGEST_FIGURE).position(|&byte| byte == b'"')?;
    let end = at + json[at..].iter().take(LONGEST_FIGURE).position(|&byte| byte == b'"')?;
    let value = json[end + 1..].trim_ascii_start().strip_prefix(b":")?.trim_ascii_start();
    let first = value.strip_prefix(b"\"").unwrap_or(value).first()?;
    if first.is_ascii_digit() || *first == b'{' { str::from_utf8(&json[start..end]).ok() } else { None }
}

pub fn json_sample(mut head: &[u8]) -> Vec<Row> {
    let mut finder = RowFinder::new(Extent::Sample);
    let mut rows = Vec::new();
    // The error is that of a head which ends within the file, or the one that ends the sample.
    let _ = JsonReader::new(&mut head).top_level_values(|json| {
        finder.next_rows(json, &mut rows)?;
        ensure!(rows.len() < ROWS_SAMPLED, "the sample is full");
        Ok(())
    });
    rows
}

fn parse(input: &mut dyn BufRead, output: &mut Output) -> Result<()> {
    let mut head = Vec::new();
    input.take(HEAD_BYTES as u64).read_to_end(&mut head)?;
    let mut input = head.as_slice().chain(input);
    if !starts_like_json(&head) {
        return csv_rows::read(&mut input, output);
    }
    let mut finder = RowFinder::new(Extent::Whole);
    let read_one = |output: &mut Output, json: &mut JsonReader| {
        let mut rows = Vec::new();
        let ended = finder.next_rows(json, &mut rows);
        rows.iter().for_each(|row| push(row, output));
        ended
    };
    each_value(&mut input, output, read_one, |output, line, cause| output.bad_record(line, cause))
}

pub fn push(row: &Row, output: &mut Output) {
    let json = |cells| Text::from(serde_json::to_string(cells).expect("JSON values serialise"));
    output.push(&OwnTableRow {
        row_index: output.rows() as i64,
        source_line: row.line as i64,
        cells_json: json(&row.cells),
        shared_json: if row.shared.is_empty() { None } else { Some(json(&row.shared)) },
        separator: row.separator.map(|separator| separator.to_string().into()),
    });
}

impl From<OwnTableRow> for Row {
    fn from(row: OwnTableRow) -> Self {
        let cells = |json: &str| match serde_json::from_str(json) {
            Ok(Value::Object(cells)) => cells,
            _ => Default::default(),
        };
        Self {
            line: row.source_line as u64,
            cells: cells(&row.cells_json),
            shared: row.shared_json.as_deref().map(cells).unwrap_or_default(),
            separator: row.separator.and_then(|separator| separator.chars().next()),
        }
    }
}
