//! Runpod load sweeps: one object with a run per request rate, each with a summary and perhaps its records.

use std::io::BufRead;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::Value;

use super::{Object, json_text, keep_member, number};
use crate::formats::json::{JsonReader, RawJson, has_key, starts_like_json};
use crate::formats::{Format, Identity};
use crate::table::{Output, Text, View, table};

table! {
    /// One row per run of a Runpod load sweep.
    pub struct SweepRun in "bronze_sweep_runs", PerFile, key(run_index) {
        /// The run's position in the file, from 0.
        run_index: i64,
        /// The line on which the run starts.
        source_line: i64,
        /// The name that the sweep was given.
        system: Option<Text>,
        /// The rate asked for; null if everything was sent at once.
        request_rate: Option<f64>,
        /// How many of its records were read.
        n_records: i64,
        /// The run's fields, without `records`.
        run_json: Text,
        /// The sweep's fields, without `runs`.
        sweep_json: Text,
    }
}

table! {
    /// One row per request record of a Runpod load sweep.
    pub struct SweepRecord in "bronze_sweep_records", PerFile, key(run_index, record_index) {
        /// The run's position in the file, from 0.
        run_index: i64,
        /// The record's position in its run, from 0.
        record_index: i64,
        /// The line on which the record starts.
        source_line: i64,
        /// The client's name for the request.
        request_id: Option<Text>,
        /// When it was sent, on the client's monotonic clock.
        arrival_s: Option<f64>,
        /// When its first token came, on that clock.
        first_token_s: Option<f64>,
        /// When it ended, on that clock.
        finish_s: Option<f64>,
        /// The prompt's length.
        prompt_tokens: Option<i64>,
        /// The reply's length.
        output_tokens: Option<i64>,
        /// Whether the client counted it as completed.
        success: Option<bool>,
        /// Why it failed.
        error: Option<Text>,
        /// Any other fields.
        extra_json: Option<Text>,
    }
}

pub const FORMAT: Format = Format {
    dataset: "sweep",
    version: 1,
    tables: &[SweepRun::TABLE, SweepRecord::TABLE],
    identity: Identity::Bytes,
    recognise,
    parse,
};

fn recognise(head: &[u8]) -> bool {
    let says_so = || has_key(head, "kind") && memchr::memmem::find(head, b"\"sweep\"").is_some();
    starts_like_json(head)
        && has_key(head, "runs")
        && (has_key(head, "first_token_s") || has_key(head, "throughput_tok_s") || says_so())
}

fn parse(input: &mut dyn BufRead, output: &mut Output) -> Result<()> {
    let mut json = JsonReader::new(input);
    let mut next_run_index = 0;
    while let Some(first) = json.peek()? {
        let mut sweep = |json: &mut JsonReader| read_sweep(json, &mut next_run_index, output);
        if first == b'[' { json.array(sweep) } else { sweep(&mut json) }?;
    }
    ensure!(next_run_index > 0, "the sweep has no runs");
    Ok(())
}

/// Runs wait for the end of the sweep, whose own fields may follow them. Those of a cut file are still written.
fn read_sweep(json: &mut JsonReader, next_run_index: &mut i64, output: &mut Output) -> Result<()> {
    let (mut sweep, mut runs) = (Object::new(), Vec::new());
    let ended = json.object(|json, key| {
        if key != "runs" {
            return keep_member(json, key, &mut sweep);
        }
        json.array(|json| {
            let mut run = SweepRun { run_index: *next_run_index, source_line: json.line()? as i64, ..<_>::default() };
            *next_run_index += 1;
            let mut fields = Object::new();
            let ended = read_run(json, &mut run, &mut fields, output);
            if fields.get("summary").is_some_and(Value::is_object) {
                run.request_rate = fields.get("request_rate").and_then(number);
                runs.push(SweepRun { run_json: json_text(&fields), ..run });
            } else if ended.is_ok() {
                output.bad_record(run.source_line as u64, "the run has no `summary`");
            }
            ended
        })
    });
    let (system, sweep_json) = (sweep.get("system").and_then(Value::as_str).map(Text::new), json_text(&sweep));
    for run in runs {
        output.push(&SweepRun { system: system.clone(), sweep_json: sweep_json.clone(), ..run });
    }
    ended
}

fn read_run(json: &mut JsonReader, run: &mut SweepRun, fields: &mut Object, output: &mut Output) -> Result<()> {
    if json.peek()? != Some(b'{') {
        return json.value().map(drop);
    }
    let mut record_index = 0;
    json.object(|json, key| {
        if key != "records" {
            return keep_member(json, key, fields);
        }
        json.array(|json| {
            let line = json.line()?;
            let record = match json.buffered_object::<PlainRecord>()? {
                Some(plain) => Ok(plain.into()),
                None => any_record(&json.value()?),
            };
            match record {
                Ok(record) => {
                    output.push(&SweepRecord {
                        run_index: run.run_index,
                        record_index,
                        source_line: line as i64,
                        ..record
                    });
                    run.n_records += 1;
                }
                Err(error) => output.bad_record(line, error),
            }
            record_index += 1;
            Ok(())
        })
    })
}

/// A record just as the client writes it, which is read without a JSON tree.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PlainRecord {
    request_id: Option<Text>,
    arrival_s: Option<f64>,
    first_token_s: Option<f64>,
    finish_s: Option<f64>,
    prompt_tokens: Option<i64>,
    output_tokens: Option<i64>,
    success: Option<bool>,
    error: Option<Text>,
}

impl From<PlainRecord> for SweepRecord {
    fn from(plain: PlainRecord) -> Self {
        Self {
            request_id: plain.request_id,
            arrival_s: plain.arrival_s,
            first_token_s: plain.first_token_s,
            finish_s: plain.finish_s,
            prompt_tokens: plain.prompt_tokens,
            output_tokens: plain.output_tokens,
            success: plain.success,
            error: plain.error,
            ..Self::default()
        }
    }
}

fn any_record(raw: &RawJson) -> Result<SweepRecord> {
    let mut fields: Object = raw.parse().context("a record must be an object")?;
    let text = |value: &Value| Some(value.as_str().map_or_else(|| value.to_string().into(), Text::new));
    let whole = |value: &Value| number(value).filter(|number| number.fract() == 0.0).map(|number| number as i64);
    Ok(SweepRecord {
        request_id: take(&mut fields, "request_id", "text", text)?,
        arrival_s: take(&mut fields, "arrival_s", "a number", number)?,
        first_token_s: take(&mut fields, "first_token_s", "a number", number)?,
        finish_s: take(&mut fields, "finish_s", "a number", number)?,
        prompt_tokens: take(&mut fields, "prompt_tokens", "a whole number", whole)?,
        output_tokens: take(&mut fields, "output_tokens", "a whole number", whole)?,
        success: take(&mut fields, "success", "true or false", Value::as_bool)?,
        error: take(&mut fields, "error", "text", text)?,
        extra_json: (!fields.is_empty()).then(|| json_text(&fields)),
        ..SweepRecord::default()
    })
}

fn take<T>(fields: &mut Object, key: &str, wanted: &str, read: impl Fn(&Value) -> Option<T>) -> Result<Option<T>> {
    let value = fields.remove(key).filter(|value| !value.is_null());
    value.map(|value| read(&value).with_context(|| format!("`{key}` is {value}, and must be {wanted}"))).transpose()
}
