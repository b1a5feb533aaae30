//! A log's lines, as they are.

use std::io::BufRead;
use std::ops::ControlFlow;

use anyhow::Result;

use crate::formats::format::{Format, Identity};
use crate::formats::lines::for_each_line;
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
    version: 2,
    tables: &[LogLine::TABLE],
    identity: Identity::Log,
    recognise: super::recognise::is_log,
    parse,
};

fn parse(input: &mut dyn BufRead, output: &mut Output) -> Result<()> {
    let mut source_line: i64 = 0;
    for_each_line(input, |text| {
        source_line += 1;
        // A `LogLine` would copy each text once more.
        output.push_cells(LogLine::TABLE, |columns| {
            if let [numbers, ColumnBuilder::Text(texts)] = columns {
                source_line.write(numbers);
                texts.append_value(text);
            }
        });
        ControlFlow::Continue(())
    })
}
