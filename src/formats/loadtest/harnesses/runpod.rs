//! Runpod load sweeps: one object with a run per request rate, each with a summary and perhaps its records.

use std::io::BufRead;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::{Map, Value};
use url::Url;

use crate::digest;
use crate::formats::format::{Format, Identity};
use crate::formats::json::{JsonReader, KeptObject, RawJson, has_key, has_keys, has_text};
use crate::formats::loadtest::harness::{
    BronzeFile, Harness, HarnessFile, Mapping, RequestSink, RunInFile, TableMapping, Traits,
};
use crate::formats::loadtest::latency::{Distribution, Latencies, ms};
use crate::formats::loadtest::lookup::{Json, number, parsed};
use crate::formats::loadtest::request::{ReportedRequest, Timings};
use crate::formats::loadtest::run::{Load, ReportedRun};
use crate::project::Analysis;
use crate::table::{Output, Text, View, table, view};

pub const HARNESS: Harness = Harness {
    name: "runpod_sweep",
    files: &[HarnessFile::Own(&FORMAT)],
    objects: None,
    mapping: Mapping::OwnTables(TableMapping { runs, requests }),
    traits: Traits { names_system: true, ..Traits::NONE },
};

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

const FORMAT: Format = Format {
    dataset: "sweep",
    version: 2,
    tables: &[SweepRun::TABLE, SweepRecord::TABLE],
    identity: Identity::Bytes,
    recognise,
    parse,
};

fn recognise(head: &[u8]) -> bool {
    let says_so = || has_text(head, r#""kind": "sweep""#) || has_text(head, r#""kind":"sweep""#);
    let has_summary = || has_keys(head, &["request_rate", "summary", "throughput_tok_s"]);
    has_keys(head, &["runs"]) && (has_key(head, "first_token_s") || has_summary() || says_so())
}

fn parse(input: &mut dyn BufRead, output: &mut Output) -> Result<()> {
    let mut next_run_index = 0;
    JsonReader::new(input).top_level_values(|json| read_sweep(json, &mut next_run_index, output))?;
    ensure!(next_run_index > 0, "the sweep has no runs");
    Ok(())
}

/// Runs wait for the end of the sweep, whose own fields may follow them. Those of a cut file are still written.
fn read_sweep(json: &mut JsonReader, next_run_index: &mut i64, output: &mut Output) -> Result<()> {
    let mut sweep = KeptObject::default();
    let mut runs = Vec::new();
    let ended = json.object(|json, key| {
        if key != "runs" {
            return json.keep_member(key, &mut sweep);
        }
        json.array(|json| {
            *next_run_index += 1;
            read_run(json, *next_run_index - 1, &mut runs, output)
        })
    });
    let system = sweep.value["system"].as_str().map(Text::new);
    let sweep_json = Text::from(sweep.value.to_string());
    for run in runs {
        output.push(&SweepRun { system: system.clone(), sweep_json: sweep_json.clone(), ..run });
    }
    ended
}

fn read_run(json: &mut JsonReader, run_index: i64, runs: &mut Vec<SweepRun>, output: &mut Output) -> Result<()> {
    let mut run = SweepRun { run_index, source_line: json.line()? as i64, ..SweepRun::default() };
    let mut fields = KeptObject::default();
    let ended = match json.peek()? {
        Some(b'{') => json.object(|json, key| match key {
            "records" => read_records(json, &mut run, output),
            _ => json.keep_member(key, &mut fields),
        }),
        _ => json.value().map(drop),
    };
    if fields.value["summary"].is_object() {
        run.request_rate = number(&fields.value["request_rate"]);
        runs.push(SweepRun { run_json: fields.value.to_string().into(), ..run });
    } else if ended.is_ok() {
        output.bad_record(run.source_line as u64, "the run has no `summary`");
    }
    ended
}

fn read_records(json: &mut JsonReader, run: &mut SweepRun, output: &mut Output) -> Result<()> {
    let mut record_index = 0;
    json.array(|json| {
        let line = json.line()?;
        let record = match json.buffered_object::<PlainRecord>()? {
            Some(plain) => Ok(plain.into()),
            None => any_record(&json.value()?),
        };
        match record {
            Ok(record) => {
                let source_line = line as i64;
                output.push(&SweepRecord { run_index: run.run_index, record_index, source_line, ..record });
                run.n_records += 1;
            }
            Err(error) => output.bad_record(line, error),
        }
        record_index += 1;
        Ok(())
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

type Fields = Map<String, Value>;

fn any_record(raw: &RawJson) -> Result<SweepRecord> {
    let mut fields: Fields = raw.parse().context("a record must be an object")?;
    let text = |value: &Value| Some(value.as_str().map_or_else(|| value.to_string().into(), Text::new));
    let whole = |value: &Value| number(value).filter(|number| number.fract() == 0.0).map(|number| number as i64);
    let mut record = SweepRecord {
        request_id: take(&mut fields, "request_id", "text", text)?,
        arrival_s: take(&mut fields, "arrival_s", "a number", number)?,
        first_token_s: take(&mut fields, "first_token_s", "a number", number)?,
        finish_s: take(&mut fields, "finish_s", "a number", number)?,
        prompt_tokens: take(&mut fields, "prompt_tokens", "a whole number", whole)?,
        output_tokens: take(&mut fields, "output_tokens", "a whole number", whole)?,
        success: take(&mut fields, "success", "true or false", Value::as_bool)?,
        error: take(&mut fields, "error", "text", text)?,
        ..SweepRecord::default()
    };
    if !fields.is_empty() {
        record.extra_json = Some(Value::Object(fields).to_string().into());
    }
    Ok(record)
}

fn take<T>(fields: &mut Fields, key: &str, wanted: &str, read: impl Fn(&Value) -> Option<T>) -> Result<Option<T>> {
    match fields.remove(key) {
        None | Some(Value::Null) => Ok(None),
        Some(value) => Ok(Some(read(&value).with_context(|| format!("`{key}` is {value}, and must be {wanted}"))?)),
    }
}

fn runs(file: &mut dyn BronzeFile, _: &Analysis, _: &mut Output) -> Result<Vec<RunInFile>> {
    let mut runs = Vec::new();
    file.scan(|row: SweepRun| {
        let (sweep, fields) = (parsed(&row.sweep_json), parsed(&row.run_json));
        let setup = ["system", "model", "base_url", "args.max_concurrency"].map(|key| Json(&sweep).at(key).canonical());
        runs.push(RunInFile {
            run: run(Json(&sweep), Json(&fields)),
            run_index: row.run_index,
            source_line: row.source_line,
            measured: digest::of(&(setup, Json(&fields).canonical())),
            n_listed: row.n_records,
        });
    })?;
    Ok(runs)
}

fn run(sweep: Json, fields: Json) -> ReportedRun {
    let summary = fields.at("summary");
    let mut run = ReportedRun {
        system: sweep.at("system").text(),
        served_model: sweep.at("model").text(),
        load: Some(Load::new(fields.at("request_rate").number(), sweep.at("args.max_concurrency").count())),
        dataset: fields.at("trace.source").text(),
        seed: sweep.at("args.seed").count(),
        asked_prompt_tokens: fields.at("trace.prompt_mean").number(),
        asked_output_tokens: fields.at("trace.output_mean").number(),
        planned_prompt_tokens: fields.at("trace.prompt_mean").number(),
        num_requests: summary.at("num_requests").count(),
        completed: summary.at("completed").count(),
        failed: summary.at("failed").count(),
        duration_s: summary.at("duration_s").number(),
        prompt_tokens: summary.at("prompt_tokens").count(),
        output_tokens: summary.at("output_tokens").count(),
        requests_per_s: summary.at("requests_per_s").number(),
        output_tok_s: summary.at("throughput_tok_s").number(),
        total_tok_s: summary.at("total_throughput_tok_s").number(),
        server_ttft_ms_mean: fields.at("server_latency.ttft_ms_mean").number(),
        server_e2e_ms_mean: fields.at("server_latency.e2e_ms_mean").number(),
        latencies: Latencies {
            ttft: distribution(summary.at("ttft_ms")),
            tpot: distribution(summary.at("tpot_ms")),
            itl: distribution(summary.at("itl_ms")),
            e2e: distribution(summary.at("e2e_ms")),
        },
        ..ReportedRun::default()
    };
    if *sweep.at("args.ignore_eos").0 != Value::Bool(false) {
        run.planned_output_tokens = run.asked_output_tokens;
    }
    if let Some(base_url) = sweep.at("base_url").text() {
        set_endpoint(&mut run, &base_url);
    }
    run
}

fn distribution(statistics: Json) -> Distribution {
    let mut distribution = Distribution::default();
    for (name, ms) in statistics.members() {
        distribution.add(name, ms.number());
    }
    distribution
}

fn set_endpoint(run: &mut ReportedRun, base_url: &str) {
    if let Some((_, path)) = base_url.split_once("/v2/") {
        run.endpoint_mode = Some("queue".into());
        run.endpoint_id = path.split(['/', '?']).next().filter(|id| !id.is_empty()).map(Text::new);
    } else {
        let id = |url: Url| url.host_str()?.strip_suffix(".api.runpod.ai")?.rsplit('.').next().map(Text::new);
        run.endpoint_mode = Some("load_balancer".into());
        run.endpoint_id = Url::parse(base_url).ok().and_then(id);
    }
}

view! {
    struct TimedRecord of SweepRecord {
        run_index: i64,
        source_line: i64,
        arrival_s: Option<f64>,
        first_token_s: Option<f64>,
        finish_s: Option<f64>,
        prompt_tokens: Option<i64>,
        output_tokens: Option<i64>,
        success: Option<bool>,
        error: Option<Text>,
    }
}

fn requests(file: &mut dyn BronzeFile, sink: &mut dyn RequestSink) -> Result<()> {
    let mut run_index = 0;
    file.scan(|record: TimedRecord| {
        if record.run_index != run_index {
            run_index = record.run_index;
            sink.end_runs();
        }
        sink.add(run_index, request(record));
    })
}

fn request(record: TimedRecord) -> ReportedRequest {
    let since_sent = |instant_s: Option<f64>| ms(Some(instant_s? - record.arrival_s?));
    let timings = Timings {
        ttft_ms: since_sent(record.first_token_s),
        e2e_ms: since_sent(record.finish_s),
        ..Timings::default()
    };
    let request = ReportedRequest {
        source_line: Some(record.source_line),
        ok: Some(record.success == Some(true)),
        start_s: record.arrival_s,
        end_s: record.finish_s,
        prompt_tokens: record.prompt_tokens,
        output_tokens: record.output_tokens,
        error: record.error,
        ..ReportedRequest::default()
    };
    request.timed(timings)
}
