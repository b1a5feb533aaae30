//! `llama-bench -o csv`: the fields of its JSON, without the repetitions.

use std::io::BufRead;

use anyhow::{Result, ensure};
use serde_json::{Map, Value};

use super::{MARKS, NAME};
use crate::formats::csv::{UndeclaredCsv, UndeclaredRow};
use crate::formats::format::{Format, Identity};
use crate::formats::loadtest::bronze::HarnessResult;
use crate::table::{Output, View};

pub const FORMAT: Format = Format {
    dataset: "llama_bench_csv",
    version: 1,
    tables: &[HarnessResult::TABLE],
    identity: Identity::Bytes,
    recognise: |head| UndeclaredCsv::has_header(head, is_header),
    parse,
};

/// The columns that are read as numbers. Settings stay as they are written.
const NUMBERS: [&str; 5] = ["n_prompt", "n_gen", "n_depth", "avg_ns", "avg_ts"];

fn is_header(names: &[&str]) -> bool {
    MARKS.iter().all(|mark| names.iter().any(|name| key_of(name) == *mark))
}

fn key_of(heading: &str) -> String {
    heading.to_lowercase().replace(' ', "_")
}

fn parse(input: &mut dyn BufRead, output: &mut Output) -> Result<()> {
    let file = UndeclaredCsv::open(input, is_header)?;
    let mut run_index = 0;
    file.for_each_row(input, output, |row, output| {
        output.push(&HarnessResult {
            run_index,
            source_line: Some(row.line() as i64),
            kind: NAME.into(),
            result_json: fields(&file.names, row)?.to_string().into(),
            ..HarnessResult::default()
        });
        run_index += 1;
        Ok(())
    })
}

fn fields(names: &[String], row: &UndeclaredRow) -> Result<Value> {
    let mut fields = Map::new();
    for (at, name) in names.iter().enumerate().filter(|(_, name)| !name.is_empty()) {
        let name = key_of(name);
        let value = match name.as_str() {
            "test_time" => row.instant(at)?.map(|start| start.or_utc().to_rfc3339()).into(),
            // `none` is a mode here, and no missing value.
            "split_mode" => row.text(at).unwrap_or("none").into(),
            name if NUMBERS.contains(&name) => row.number(at, None)?.into(),
            _ => row.text(at).into(),
        };
        fields.insert(name, value);
    }
    // A row of totals has none.
    ensure!(!fields.get("model_type").is_some_and(Value::is_null), "column model_type is empty");
    Ok(fields.into())
}
