//! A log's lines, as they are, and any results that a harness printed among them.

use std::io::BufRead;

use anyhow::Result;

use crate::formats::format::{Format, Identity};
use crate::formats::loadtest::bronze::HarnessResult;
use crate::formats::loadtest::console;
use crate::table::{Cell, ColumnBuilder, Output, Text, View, table};

table! {
    /// One row per line of a worker or engine log.
    pub struct LogLine in "bronze_worker_log_lines", PerFile, key(source_line) {
        /// The line's number, from 1.
        source_line: i64,
        /// The line without its end. Non-breaking spaces become plain ones, and bytes that are not UTF-8 are replaced.
        text: Text,
    }
}

pub const FORMAT: Format = Format {
    dataset: "worker_log",
    version: 2 + console::VERSION,
    tables: &[LogLine::TABLE, HarnessResult::TABLE],
    identity: Identity::Log,
    recognise: super::recognise::is_log,
    parse,
};

fn parse(input: &mut dyn BufRead, output: &mut Output) -> Result<()> {
    console::parse_with_lines(input, output, |source_line, text, output| {
        // A `LogLine` would copy each text once more.
        output.push_cells(LogLine::TABLE, |columns| {
            if let [numbers, ColumnBuilder::Text(texts)] = columns {
                source_line.write(numbers);
                texts.append_value(text);
            }
        });
    })
}
