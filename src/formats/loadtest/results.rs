//! Streams a harness's JSON into bronze: each object is a result, and each item of its long lists is a row.

use std::io::{self, BufRead, Read};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::de::IgnoredAny;
use serde_json::Value;

use super::harness::{HarnessItem, HarnessResult};
use super::{Object, json_text, keep_member, kind};
use crate::formats::json::{JsonReader, RawJson};
use crate::table::{Output, Text};

/// The parallel per-request lists of vLLM and SGLang.
const DETAIL_LISTS: [&str; 9] = [
    "input_lens",
    "output_lens",
    "ttfts",
    "itls",
    "generated_texts",
    "errors",
    "start_times",
    "latencies",
    "queue_times",
];
/// How much of a file decides whether it is JSON Lines.
const LAYOUT_BYTES: u64 = 64 << 10;

pub fn parse_results(input: &mut dyn BufRead, output: &mut Output) -> Result<()> {
    Walk::new(output).records(input, Walk::result)
}

pub fn parse_requests(input: &mut dyn BufRead, output: &mut Output) -> Result<()> {
    Walk::new(output).records(input, |walk, json| walk.item(json, None, walk.next_item_index))
}

/// A GuideLLM report, which is never JSON Lines.
pub fn parse_report(input: &mut dyn BufRead, output: &mut Output) -> Result<()> {
    Walk::new(output).values(&mut JsonReader::new(input), Walk::result)
}

pub fn parse_yaml_as_json(document: Value, output: &mut Output) -> Result<()> {
    // Sorted keys put the version after the requests, which must not load if it is unknown.
    kind::check_guidellm_version(document.as_object().context("the YAML is not a mapping")?)?;
    let text = document.to_string();
    drop(document);
    Walk { has_lines: false, ..Walk::new(output) }.result(&mut JsonReader::new(&mut text.as_bytes()))
}

struct Walk<'a, 'o> {
    output: &'a mut Output<'o>,
    has_lines: bool,
    next_run_index: i64,
    next_item_index: i64,
    said_not_a_run: bool,
}

type ReadOne<'a, 'o> = fn(&mut Walk<'a, 'o>, &mut JsonReader) -> Result<()>;

impl<'a, 'o> Walk<'a, 'o> {
    fn new(output: &'a mut Output<'o>) -> Self {
        Self { output, has_lines: true, next_run_index: 0, next_item_index: 0, said_not_a_run: false }
    }

    /// JSON Lines is read line by line, so that a line cut by a killed run does not take the later ones with it.
    fn records(&mut self, input: &mut dyn BufRead, read_one: ReadOne<'a, 'o>) -> Result<()> {
        let mut head = Vec::new();
        // The rows before a fault of the input still count.
        let head_read = input.take(LAYOUT_BYTES).read_to_end(&mut head);
        let mut rest = input.take(if head_read.is_ok() { u64::MAX } else { 0 });
        let mut input = head.as_slice().chain(&mut rest);
        if !is_json_lines(&head) {
            let walked = self.values(&mut JsonReader::new(&mut input), read_one);
            return head_read.map_err(Into::into).and(walked);
        }
        let mut number = 0;
        while !input.fill_buf()?.is_empty() {
            number += 1;
            let mut line = Line(&mut input);
            match self.values(&mut JsonReader::from_line(&mut line, number), read_one) {
                Err(error) if error.is::<io::Error>() => return Err(error),
                Err(error) => {
                    let cause = format!("{error:#}").replace("the file is cut", "the line is cut");
                    self.output.bad_record(number, cause.trim_start_matches(&format!("line {number}: ")));
                }
                Ok(()) => {}
            }
            input.skip_until(b'\n')?;
        }
        Ok(head_read.map(drop)?)
    }

    /// Each top-level value, or each item of a top-level list.
    fn values(&mut self, json: &mut JsonReader, read_one: ReadOne<'a, 'o>) -> Result<()> {
        while let Some(first) = json.peek()? {
            if first == b'[' { json.array(|json| read_one(self, json)) } else { read_one(self, json) }?;
        }
        Ok(())
    }

    fn start_result(&mut self, json: &mut JsonReader) -> Result<HarnessResult> {
        let source_line = self.has_lines.then_some(json.line()? as i64);
        self.next_run_index += 1;
        Ok(HarnessResult { run_index: self.next_run_index - 1, source_line, ..HarnessResult::default() })
    }

    fn result(&mut self, json: &mut JsonReader) -> Result<()> {
        let mut row = self.start_result(json)?;
        let (mut fields, mut benchmarks) = (Object::new(), None);
        let ended = json.object(|json, key| match key {
            "benchmarks" if json.peek()? == Some(b'[') => {
                kind::check_guidellm_version(&fields)?;
                // The report itself is no result, so its first benchmark takes its index.
                let benchmarks = benchmarks.get_or_insert_with(|| {
                    self.next_run_index = row.run_index;
                    Vec::new()
                });
                json.array(|json| self.benchmark(json).map(|benchmark| benchmarks.push(benchmark)))
            }
            _ if benchmarks.is_none() && DETAIL_LISTS.contains(&key) && json.peek()? == Some(b'[') => {
                row.n_requests = row.n_requests.max(self.list(json, row.run_index, key)?);
                Ok(())
            }
            _ => keep_member(json, key, &mut fields),
        });
        if let Some(benchmarks) = benchmarks {
            kind::check_guidellm_version(&fields)?;
            ensure!(ended.is_err() || !benchmarks.is_empty(), "the GuideLLM report has no benchmarks");
            let report_json = Some(json_text(&fields));
            for benchmark in benchmarks {
                self.output.push(&HarnessResult { report_json: report_json.clone(), ..benchmark });
            }
            return ended;
        }
        ended?;
        match kind::of(&fields) {
            Ok(kind) => self.push_result(HarnessResult { kind: kind.into(), result_json: json_text(&fields), ..row }),
            Err(error) => self.output.problem("", row.source_line.map(|line| line as u64), error),
        }
        Ok(())
    }

    fn push_result(&mut self, row: HarnessResult) {
        if let Some(reason) = kind::not_a_run(&row.kind)
            && !std::mem::replace(&mut self.said_not_a_run, true)
        {
            self.output.warning("", None, format_args!("kept in bronze, but not counted as a run: {reason}"));
        }
        self.output.push(&row);
    }

    fn benchmark(&mut self, json: &mut JsonReader) -> Result<HarnessResult> {
        let mut row = self.start_result(json)?;
        let mut fields = Object::new();
        json.object(|json, key| {
            if key != "requests" || json.peek()? != Some(b'{') {
                return keep_member(json, key, &mut fields);
            }
            json.object(|json, status| {
                // `total` repeats the other lists.
                if status == "total" {
                    return json.array(|json| json.value().map(drop));
                }
                row.n_requests += self.list(json, row.run_index, status)?;
                Ok(())
            })
        })?;
        match fields.get("type_").and_then(Value::as_str) {
            Some("generative_benchmark") => {}
            Some(other) => bail!("GuideLLM benchmarks of type `{other}` are not supported"),
            None => bail!("this GuideLLM report has no `type_`: versions before 0.2 are not supported"),
        }
        Ok(HarnessResult { kind: kind::GUIDELLM.into(), result_json: json_text(&fields), ..row })
    }

    /// Returns the list's length.
    fn list(&mut self, json: &mut JsonReader, run_index: i64, name: &str) -> Result<i64> {
        let (name, mut length) = (Text::new(name), 0);
        json.array(|json| {
            length += 1;
            self.item(json, Some((run_index, name.clone())), length - 1)
        })?;
        Ok(length)
    }

    fn item(&mut self, json: &mut JsonReader, run_and_list: Option<(i64, Text)>, position: i64) -> Result<()> {
        let raw = json.value()?;
        let (run_index, list) = run_and_list.unzip();
        match check_item(&raw, list.as_deref().unwrap_or("requests")) {
            Err(error) => self.output.bad_record(raw.line, error),
            Ok(()) => self.output.push(&HarnessItem {
                item_index: self.next_item_index,
                run_index,
                list,
                position,
                source_line: self.has_lines.then_some(raw.line as i64),
                item_json: raw.text.into(),
            }),
        }
        self.next_item_index += 1;
        Ok(())
    }
}

fn check_item(raw: &RawJson, list: &str) -> Result<()> {
    match list {
        "generated_texts" | "errors" => raw.parse::<IgnoredAny>().map(drop),
        "itls" => raw.parse::<Option<Vec<Option<f64>>>>().map(drop),
        _ if DETAIL_LISTS.contains(&list) => raw.parse::<Option<f64>>().map(drop),
        _ if raw.text.starts_with('{') => raw.parse::<IgnoredAny>().map(drop),
        _ => Err(anyhow!("expected an object")),
    }
    .with_context(|| format!("an item of `{list}`"))
}

/// Whether the first line opens an object with its first key, and most lines do.
fn is_json_lines(head: &[u8]) -> bool {
    let lines = head.split(|&byte| byte == b'\n').filter(|line| !line.trim_ascii().is_empty());
    let (opening, other): (Vec<_>, Vec<_>) = lines.partition(|line| line.starts_with(b"{\""));
    head.trim_ascii_start().starts_with(b"{\"") && opening.len() > other.len()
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
