//! Streams harnesses' JSON into bronze: each object is a result, and each item of its long lists is a row.

use std::io::BufRead;

use anyhow::{Context, Result, anyhow, bail, ensure};
use itertools::Itertools;
use serde::de::IgnoredAny;

use super::bronze::{HarnessItem, HarnessResult};
use super::harness::{ItemShape, NestedRuns, ObjectKind, Objects};
use super::harnesses::HARNESSES;
use super::lookup::Json;
use super::yaml;
use crate::formats::json::{JsonReader, KeptObject, RawJson};
use crate::formats::json_lines::each_value;
use crate::table::{Output, Text};

pub fn parse_results(input: &mut dyn BufRead, output: &mut Output) -> Result<()> {
    ResultWriter::new(output).json_or_lines(input, ResultWriter::result)
}

pub fn parse_requests(input: &mut dyn BufRead, output: &mut Output) -> Result<()> {
    ResultWriter::new(output).json_or_lines(input, ResultWriter::lone_request)
}

pub fn parse_report(input: &mut dyn BufRead, output: &mut Output) -> Result<()> {
    let mut writer = ResultWriter::new(output);
    JsonReader::new(input).top_level_values(|json| writer.result(json))
}

pub fn parse_yaml(input: &mut dyn BufRead, output: &mut Output) -> Result<()> {
    let text = yaml::as_json(input)?;
    ensure!(text.starts_with(b"{"), "the YAML is not a mapping");
    let walked = check_reports_first(&text).and_then(|()| {
        let mut writer = ResultWriter { has_lines: false, ..ResultWriter::new(output) };
        writer.result(&mut JsonReader::new(&mut text.as_slice()))
    });
    // The JSON's one line says nothing of the YAML's.
    walked.map_err(|error| anyhow!("{}", format!("{error:#}").trim_start_matches("line 1: ")))
}

/// YAML is written with sorted keys, which put a version after the requests. They must not load if it is unknown.
fn check_reports_first(mut text: &[u8]) -> Result<()> {
    let mut fields = KeptObject::default();
    let mut nesting = None;
    JsonReader::new(&mut text).object(|json, key| {
        let is_list = json.peek()? == Some(b'[');
        if is_list && (nesting_under(key).is_some() || request_list_under(key).is_some()) {
            nesting = nesting.or(nesting_under(key));
            return json.skip();
        }
        json.keep_member(key, &mut fields)
    })?;
    match nesting {
        Some(nesting) => (nesting.layout.check_report)(Json(&fields.value)),
        None => Ok(()),
    }
}

/// A harness that nests its runs in a report.
#[derive(Clone, Copy)]
struct Nesting {
    harness: &'static str,
    layout: &'static NestedRuns,
}

fn nesting_under(key: &str) -> Option<Nesting> {
    HARNESSES.iter().find_map(|harness| match &harness.objects {
        Some(Objects::Nested(layout)) if layout.runs_key == key => Some(Nesting { harness: harness.name, layout }),
        _ => None,
    })
}

/// An object's harness is known only at its end, so the lists of every harness are streamed.
fn request_list_under(key: &str) -> Option<ItemShape> {
    HARNESSES.iter().find_map(|harness| match &harness.objects {
        Some(Objects::Flat { request_lists, .. }) => Some(request_lists.iter().find(|list| list.key == key)?.item),
        _ => None,
    })
}

/// The list of requests that an item is in.
struct ListOfRun {
    run_index: i64,
    name: Text,
    item: ItemShape,
}

struct ResultWriter<'a, 'o> {
    output: &'a mut Output<'o>,
    has_lines: bool,
    next_run_index: i64,
    next_item_index: i64,
    said_not_a_run: bool,
}

impl<'a, 'o> ResultWriter<'a, 'o> {
    fn new(output: &'a mut Output<'o>) -> Self {
        Self { output, has_lines: true, next_run_index: 0, next_item_index: 0, said_not_a_run: false }
    }

    fn json_or_lines(
        &mut self,
        input: &mut dyn BufRead,
        read_one: fn(&mut Self, &mut JsonReader) -> Result<()>,
    ) -> Result<()> {
        each_value(input, self, read_one, |writer, line, cause| writer.output.bad_record(line, cause))
    }

    fn source_line(&self, line: u64) -> Option<i64> {
        if self.has_lines { Some(line as i64) } else { None }
    }

    fn start_result(&mut self, json: &mut JsonReader) -> Result<HarnessResult> {
        let source_line = self.source_line(json.line()?);
        self.next_run_index += 1;
        Ok(HarnessResult { run_index: self.next_run_index - 1, source_line, ..HarnessResult::default() })
    }

    fn result(&mut self, json: &mut JsonReader) -> Result<()> {
        let mut row = self.start_result(json)?;
        let mut fields = KeptObject::default();
        let mut nesting = None;
        let mut nested_runs = Vec::new();
        let ended = json.object(|json, key| {
            if json.peek()? != Some(b'[') {
                return json.keep_member(key, &mut fields);
            }
            if let Some(found) = nesting_under(key) {
                (found.layout.check_report)(Json(&fields.value))?;
                if nesting.replace(found).is_none() {
                    // The report itself is no result, so its first run takes its index.
                    self.next_run_index = row.run_index;
                }
                return self.nested_runs(json, found, &mut nested_runs);
            }
            match request_list_under(key) {
                Some(item) if nesting.is_none() => {
                    let length = self.list(json, &ListOfRun { run_index: row.run_index, name: key.into(), item })?;
                    row.n_requests = row.n_requests.max(length);
                    Ok(())
                }
                _ => json.keep_member(key, &mut fields),
            }
        });
        let Some(Nesting { layout, .. }) = nesting else {
            ended?;
            self.push_flat(row, Json(&fields.value));
            return Ok(());
        };
        (layout.check_report)(Json(&fields.value))?;
        ensure!(ended.is_err() || !nested_runs.is_empty(), "the {} report has no {}", layout.title, layout.runs_key);
        let report_json = Some(Text::from(fields.value.to_string()));
        for run in nested_runs {
            self.output.push(&HarnessResult { report_json: report_json.clone(), ..run });
        }
        ended
    }

    fn push_flat(&mut self, row: HarnessResult, fields: Json) {
        match self.kind_of(fields) {
            Ok(kind) => {
                self.output.push(&HarnessResult { kind: kind.into(), result_json: fields.0.to_string().into(), ..row });
            }
            Err(error) => self.output.problem("", row.source_line.map(|line| line as u64), error),
        }
    }

    /// As the first harness that knows the object calls it.
    fn kind_of(&mut self, object: Json) -> Result<&'static str> {
        for harness in HARNESSES {
            let Some(Objects::Flat { identify, .. }) = harness.objects else { continue };
            match identify(object)? {
                None => {}
                Some(ObjectKind::Result) => return Ok(harness.name),
                Some(ObjectKind::Companion(kind)) => return Ok(kind),
                Some(ObjectKind::NotARun { kind, reason }) => {
                    if !self.said_not_a_run {
                        self.said_not_a_run = true;
                        let cause = format!("kept in bronze, but not counted as a run: {reason}");
                        self.output.warning("", None, cause);
                    }
                    return Ok(kind);
                }
            }
        }
        let keys = object.members().map(|(key, _)| key).take(8).join(", ");
        bail!("this object is no result of a known harness; its keys are: {keys}")
    }

    /// The runs before an error are kept.
    fn nested_runs(&mut self, json: &mut JsonReader, nesting: Nesting, runs: &mut Vec<HarnessResult>) -> Result<()> {
        json.array(|json| {
            runs.push(self.nested_run(json, nesting)?);
            Ok(())
        })
    }

    fn nested_run(&mut self, json: &mut JsonReader, Nesting { harness, layout }: Nesting) -> Result<HarnessResult> {
        let mut row = self.start_result(json)?;
        let mut fields = KeptObject::default();
        json.object(|json, key| {
            if key != layout.requests_key || json.peek()? != Some(b'{') {
                return json.keep_member(key, &mut fields);
            }
            json.object(|json, name| {
                if name == layout.repeated_list {
                    return json.array(|json| json.value().map(drop));
                }
                let list = ListOfRun { run_index: row.run_index, name: name.into(), item: ItemShape::Object };
                row.n_requests += self.list(json, &list)?;
                Ok(())
            })
        })?;
        (layout.check_run)(Json(&fields.value))?;
        Ok(HarnessResult { kind: harness.into(), result_json: fields.value.to_string().into(), ..row })
    }

    /// Returns the list's length.
    fn list(&mut self, json: &mut JsonReader, list: &ListOfRun) -> Result<i64> {
        let mut length = 0;
        json.array(|json| {
            length += 1;
            self.item(json, Some(list), length - 1)
        })?;
        Ok(length)
    }

    fn lone_request(&mut self, json: &mut JsonReader) -> Result<()> {
        self.item(json, None, self.next_item_index)
    }

    fn item(&mut self, json: &mut JsonReader, list: Option<&ListOfRun>, position: i64) -> Result<()> {
        let raw = json.value()?;
        let checked = check_item(&raw, list.map_or(ItemShape::Object, |list| list.item));
        match checked.with_context(|| format!("an item of `{}`", list.map_or("requests", |list| &list.name))) {
            Err(error) => self.output.bad_record(raw.line, error),
            Ok(()) => self.output.push(&HarnessItem {
                item_index: self.next_item_index,
                run_index: list.map(|list| list.run_index),
                list: list.map(|list| list.name.clone()),
                position,
                source_line: self.source_line(raw.line),
                item_json: raw.text.into(),
            }),
        }
        self.next_item_index += 1;
        Ok(())
    }
}

fn check_item(raw: &RawJson, shape: ItemShape) -> Result<()> {
    match shape {
        ItemShape::Object if !raw.text.starts_with('{') => Err(anyhow!("expected an object")),
        ItemShape::Object | ItemShape::Any => raw.parse::<IgnoredAny>().map(drop),
        ItemShape::Number => raw.parse::<Option<f64>>().map(drop),
        ItemShape::Numbers => raw.parse::<Option<Vec<Option<f64>>>>().map(drop),
    }
}
