//! The `Serving Benchmark Result` that vLLM prints, and SGLang after it. It becomes an object with the keys of the
//! harness's JSON, so that one mapping reads both. What the JSON never has is in its member `printed`.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;
use serde_json::{Map, Value, json};

use super::arguments::Arguments;
use super::labels::{self, Labels, is_rule, printed_number};
use super::preamble::{Preamble, printed_arguments};
use super::{Console, Found, Line, MAX_GAP_LINES, Reader};
use crate::formats::loadtest::harnesses::{sglang, vllm};
use crate::formats::loadtest::lookup::Json;
use crate::formats::loadtest::report::{Report, ReportKind};
use crate::formats::loadtest::run::{ReportedRun, unix_time};
use crate::formats::logs::stamp::{Micros, SECOND};

pub const CONSOLE: Console = Console {
    cues: &[
        TITLE,
        "Namespace(",
        "TrafficArgs(",
        "First model name",
        "Traffic request rate",
        "Burstiness factor",
        "Maximum request concurrency",
        "bench serve",
        "bench_serving",
        "benchmark_serving",
    ],
    reader: || Box::new(ServingReader::default()),
};

const TITLE: &str = "Serving Benchmark Result";
const PRINTED: &str = "printed";
const DECIMALS: i32 = 2;

const LABELS: [(&str, &str); 16] = [
    ("backend", "backend"),
    ("traffic request rate", "request_rate"),
    ("request rate configured (rps)", "request_rate"),
    ("maximum request concurrency", "max_concurrency"),
    ("max request concurrency", "max_concurrency"),
    // As SGLang spelt it for a while.
    ("max reqeuest concurrency", "max_concurrency"),
    ("successful requests", "completed"),
    ("failed requests", "failed"),
    ("benchmark duration (s)", "duration"),
    ("total input tokens", "total_input_tokens"),
    ("total generated tokens", "total_output_tokens"),
    ("total generated tokens (retokenized)", sglang::RECOUNTED_TOKENS),
    ("request throughput (req/s)", "request_throughput"),
    ("output token throughput (tok/s)", "output_throughput"),
    ("total token throughput (tok/s)", "total_token_throughput"),
    ("peak concurrent requests", "max_concurrent_requests"),
];
/// Without these a result is no run.
const REQUIRED: [(&str, &str); 2] = [("completed", "Successful requests"), ("duration", "Benchmark duration (s)")];

static LATENCY: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(.*)\b(mean|median|p[0-9.]+) (ttft|tpot|itl|e2el|e2e latency) \(ms\)$").expect("a valid pattern")
});

#[derive(Default)]
struct ServingReader {
    preamble: Preamble,
    block: Option<Block>,
    /// A result has had no command before it, so a command in this file may be that of the result above it.
    may_commands_follow: bool,
}

struct Block {
    first_line: i64,
    /// The last line that gave a field.
    last_line: i64,
    received_at: Option<Micros>,
    labels: Labels,
    fields: Map<String, Value>,
    /// The last field, if its number lacks the decimals of a whole one.
    maybe_cut_field: Option<String>,
    /// Whether anything but its own labels came after the title.
    has_other_text: bool,
}

impl Reader for ServingReader {
    fn read(&mut self, line: &Line, found: &mut Found) {
        if let Some(prefix) = prefix_of_title(line.text) {
            self.end_block(false, found);
            self.block = Some(Block::new(line, prefix));
            return;
        }
        if let Some(block) = &mut self.block {
            let has_ended = is_rule(line.text) || line.text.ends_with("```");
            if !has_ended && block.read(line) {
                return;
            }
            self.end_block(has_ended, found);
        }
        self.preamble.read(line);
    }

    fn is_awake(&self) -> bool {
        self.block.is_some() || self.preamble.is_awake()
    }

    fn finish(&mut self, found: &mut Found) {
        self.end_block(false, found);
    }
}

impl ServingReader {
    fn end_block(&mut self, is_whole: bool, found: &mut Found) {
        let Some(mut block) = self.block.take() else { return };
        let preamble = std::mem::take(&mut self.preamble);
        // A template in source code, or in a manual, has no numbers.
        if !block.fields.values().any(Value::is_number) && (is_whole || block.has_other_text) {
            return;
        }
        if let (false, Some(key)) = (is_whole, &block.maybe_cut_field) {
            block.fields.remove(key);
        }
        self.may_commands_follow |= !preamble.has_command();
        let line = block.first_line;
        let missing = REQUIRED.iter().filter(|(key, _)| !block.fields.contains_key(*key)).map(|(_, label)| label);
        let missing = missing.collect_vec();
        let cut = format!("this {TITLE} is cut off after line {}", block.last_line);
        match (missing.first(), is_whole) {
            (Some(label), true) => {
                return found.problem(line, format!("this {TITLE} gives no run: it has no number for `{label}`"));
            }
            (Some(label), false) => {
                return found.problem(line, format!("{cut}, and gives no run: it has no `{label}`"));
            }
            (None, false) => found.problem(line, format!("{cut}; its run has only the figures up to there")),
            (None, true) => {}
        }
        let (harness, fields) = block.into_result(preamble, !self.may_commands_follow);
        found.result(line, harness, fields);
    }
}

fn prefix_of_title(text: &str) -> Option<&str> {
    let (before, after) = text.split_once(TITLE)?;
    let is_title =
        before.trim_end().ends_with('=') && after.ends_with('=') && after.trim_matches([' ', '=']).is_empty();
    if is_title { Some(before.trim_end_matches([' ', '='])) } else { None }
}

impl Block {
    fn new(title: &Line, prefix: &str) -> Self {
        Self {
            first_line: title.number,
            last_line: title.number,
            received_at: title.received_at,
            labels: Labels::after(prefix),
            fields: Map::new(),
            maybe_cut_field: None,
            has_other_text: false,
        }
    }

    /// False if the line shows that the result has stopped, and another run has begun.
    fn read(&mut self, line: &Line) -> bool {
        let Some((key, text)) = self.field_in(line.text) else {
            self.has_other_text |= !line.text.is_empty();
            return line.number - self.last_line < MAX_GAP_LINES && printed_arguments(line.text).is_none();
        };
        let is_load = key == "request_rate" || key == "max_concurrency";
        if self.fields.contains_key(&key) || (is_load && self.fields.contains_key("duration")) {
            return false;
        }
        let value = match (printed_number(text), text) {
            (Some(number), _) => number,
            (None, "inf" | "trace" | "not set") if is_load => text.into(),
            (None, _) if key == "backend" && !text.contains([' ', '{']) => text.into(),
            (None, _) => {
                self.has_other_text = true;
                return true;
            }
        };
        let has_decimals = text.split_once('.').is_some_and(|(_, decimals)| decimals.len() >= DECIMALS as usize);
        self.maybe_cut_field = if has_decimals { None } else { Some(key.clone()) };
        self.fields.insert(key, value);
        self.last_line = line.number;
        true
    }

    fn field_in<'a>(&self, text: &'a str) -> Option<(String, &'a str)> {
        if let Some((key, value)) = self.labels.read(text, &LABELS) {
            // A server's own lines may end so too.
            return if key == "backend" && !self.fields.is_empty() { None } else { Some((key.into(), value)) };
        }
        let (label, value) = labels::split(text)?;
        let (_, [prefix, statistic, metric]) = LATENCY.captures(&label)?.extract();
        if self.labels.is_prefix(prefix) {
            Some((format!("{statistic}_{}_ms", metric.replace(' ', "_")), value))
        } else {
            None
        }
    }

    fn into_result(self, preamble: Preamble, may_use_command: bool) -> (&'static str, Value) {
        let mut result = Value::Object(self.fields);
        let is_sglang = Json(&result).has("backend") || Json(&result).has(sglang::RECOUNTED_TOKENS);
        let started_at_s = started_at_s(preamble.began_at, self.received_at, Json(&result));
        let arguments = preamble.arguments_of(Json(&result), may_use_command);
        // vLLM leaves out a limit that is not set. Versions that print the peak would print both.
        let would_state_limits =
            ["request_rate", "max_concurrency", "max_concurrent_requests"].iter().any(|key| Json(&result).has(key));
        result[PRINTED] = json!({ "started_at_s": started_at_s, "would_state_limits": would_state_limits });
        let (harness, kept) =
            if is_sglang { (&sglang::HARNESS, &sglang::ARGUMENTS) } else { (&vllm::HARNESS, &vllm::ARGUMENTS) };
        kept.copy(&arguments, &mut result);
        (harness.name, result)
    }
}

/// A result is printed as its run ends. But a job may print saved output later, all at once, so the times of a log
/// count only if the run fits between them.
fn started_at_s(began_at: Option<Micros>, ended_at: Option<Micros>, result: Json) -> Option<f64> {
    let seconds = |time: Micros| time as f64 / SECOND as f64;
    let start_s = seconds(ended_at?) - result.at("duration").number()?;
    if start_s + 1.0 >= seconds(began_at?) { Some(start_s) } else { None }
}

/// The arguments of a harness that its result keeps.
pub struct KeptArguments {
    /// Those that its JSON has too, each with its key there.
    pub as_in_json: &'static [(&'static str, &'static str)],
    pub printed_only: &'static [&'static str],
}

impl KeptArguments {
    fn copy(&self, arguments: &Arguments, result: &mut Value) {
        let given = |name: &str| arguments.get(name).filter(|value| !value.is_null()).cloned();
        // `--metadata tp=2` is a member of vLLM's JSON.
        for pair in given("metadata").iter().flat_map(|pairs| Json(pairs).items()) {
            if let Some((key, value)) = pair.0.as_str().and_then(|pair| pair.split_once('='))
                && result.get(key.trim()).is_none()
            {
                result[key.trim()] = value.trim().into();
            }
        }
        for &(name, key) in self.as_in_json {
            // The rate is not rounded there, and SGLang prints `trace` in place of it.
            if let Some(value) = given(name).filter(|_| *Json(result).at(key).0 != "trace") {
                result[key] = value;
            }
        }
        for &name in self.printed_only {
            if let Some(value) = given(name) {
                result[PRINTED][name] = value;
            }
        }
    }
}

/// The arguments that only a printed result has. `None` for a result of the harness's own file.
pub fn printed_part(result: Json<'_>) -> Option<Json<'_>> {
    if result.at(PRINTED).has("started_at_s") { Some(result.at(PRINTED)) } else { None }
}

/// Makes the run that the mapping of the JSON gave into that of a printed result.
pub fn complete(run: &mut ReportedRun, result: Json) {
    let printed = result.at(PRINTED);
    run.report = Report { decimals: Some(DECIMALS), ..Report::of(ReportKind::Console) };
    run.seed = printed.at("seed").count();
    run.started_at_utc = printed.at("started_at_s").number().and_then(unix_time);
    if !result.has("request_rate") {
        run.report.may_omit_limits = true;
        run.load = run.load.filter(|_| printed.at("would_state_limits").is_true());
    }
    // With two decimals each, the larger is the more exact, and silver divides the count by the duration.
    if run.requests_per_s < run.duration_s {
        run.requests_per_s = None;
    }
}
