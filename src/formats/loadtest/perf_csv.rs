//! The CSV that AIPerf and GenAI-Perf write beside their JSON. It becomes an object with the JSON's names.
//!
//! It has a table of statistics, then one of single values, then the GPUs' telemetry. It names no model and no load.

use std::io::BufRead;
use std::sync::LazyLock;

use anyhow::{Result, ensure};
use itertools::Itertools;
use regex::Regex;
use serde_json::{Map, Value};

use super::bronze::HarnessResult;
use super::lookup::Json;
use super::report::{Report, ReportKind};
use super::run::{Load, ReportedRun, file_name, folder_of};
use crate::formats::csv::{UndeclaredCsv, UndeclaredRow};
use crate::formats::format::{Format, Identity};
use crate::table::{Output, Text, View};

pub const FORMAT: Format = Format {
    dataset: "aiperf_csv",
    version: 1,
    tables: &[HarnessResult::TABLE],
    identity: Identity::Bytes,
    recognise,
    parse,
};

/// The member that marks an object as made from CSV.
const FROM_CSV: &str = "from_csv";
/// The metrics whose heading is not their name in the JSON.
const RENAMED: [(&str, &str); 6] = [
    ("total_input_sequence_length", "total_isl"),
    ("total_output_sequence_length", "total_osl"),
    ("minimum_request_timestamp", "min_request_timestamp"),
    ("num_input_token", "input_sequence_length"),
    ("num_output_token", "output_sequence_length"),
    ("completed_requests", "completed_request_count"),
];

static STATISTIC: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^(avg|min|max|sum|std|p[0-9.]+)$").expect("a valid pattern"));
/// The default folder, such as `Qwen_Qwen3-8B-openai-chat-concurrency4`, up to its load.
static MODEL_IN_FOLDER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(.+)-(openai|triton|nim|huggingface|cohere|tensorrtllm_engine)-").expect("a valid pattern")
});
static CONCURRENCY_IN_FOLDER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?:^|[-_])concurrency[-_]?([0-9]+)").expect("a valid pattern"));
static RATE_IN_FOLDER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?:^|[-_])request_rate[-_]?([0-9]+(?:\.[0-9]+)?)").expect("a valid pattern"));

fn is_header(names: &[&str]) -> bool {
    matches!(names, [metric, mean, ..] if metric.eq_ignore_ascii_case("metric") && mean.eq_ignore_ascii_case("avg"))
}

fn recognise(head: &[u8]) -> bool {
    const LATENCY: &[u8] = b"request latency (";
    UndeclaredCsv::has_header(head, is_header)
        && head.windows(LATENCY.len()).any(|text| text.eq_ignore_ascii_case(LATENCY))
}

fn parse(input: &mut dyn BufRead, output: &mut Output) -> Result<()> {
    let file = UndeclaredCsv::open(input, is_header)?;
    let all_statistics = file.names[1..].iter().map(|name| name.to_lowercase()).collect_vec();
    let mut statistics = all_statistics.as_slice();
    let mut metrics = Map::new();
    let mut has_rates = false;
    file.for_each_row_of_any_width(input, output, |row, _| {
        let Some(heading) = row.text(0) else { return Ok(()) };
        if ["metric", "endpoint"].iter().any(|first| heading.eq_ignore_ascii_case(first)) {
            // A single value is the JSON's `avg`. Any other table is of the GPUs.
            let has_values = row.text(1).is_some_and(|second| second.eq_ignore_ascii_case("value"));
            statistics = &all_statistics[..usize::from(has_values)];
            has_rates |= has_values;
        } else if !statistics.is_empty() {
            let (name, metric) = metric(heading, statistics, row)?;
            ensure!(!metrics.contains_key(&name), "`{heading}` comes twice; keep each run in a file of its own");
            metrics.insert(name, metric);
        }
        Ok(())
    })?;
    ensure!(has_rates, "the file ends before its table `Metric,Value`, which has the counts and rates");
    metrics.insert(FROM_CSV.into(), true.into());
    // Only AIPerf gives a standard deviation.
    let kind = if all_statistics.iter().any(|name| name == "std") { "aiperf" } else { "genai_perf" };
    let result_json = Value::from(metrics).to_string().into();
    output.push(&HarnessResult { kind: kind.into(), result_json, ..HarnessResult::default() });
    Ok(())
}

/// From a row such as `Time to First Token (ms),316.26,…`.
fn metric(heading: &str, statistics: &[String], row: &UndeclaredRow) -> Result<(String, Value)> {
    let heading = heading.to_lowercase();
    let (words, unit) = heading.strip_suffix(')').and_then(|rest| rest.rsplit_once('(')).unwrap_or((&heading, ""));
    let name = words.split_whitespace().join("_");
    let name = RENAMED.iter().find(|(written, _)| *written == name).map_or(name, |(_, known)| known.to_string());
    let mut metric = Map::from_iter([("unit".into(), unit.into())]);
    for (statistic, at) in statistics.iter().zip(1..).filter(|(name, _)| STATISTIC.is_match(name)) {
        // Timestamps in nanoseconds are beyond what a cell's number may be.
        let value = if name.ends_with("timestamp") { row.text(at).into() } else { row.number(at, None)?.into() };
        metric.insert(statistic.clone(), value);
    }
    Ok((name, metric.into()))
}

/// Adds what the folder's name says, if the run is from a CSV.
pub fn complete(run: &mut ReportedRun, result: Json, path: &str) {
    if !result.has(FROM_CSV) {
        return;
    }
    run.report = Report { decimals: Some(2), ..Report::of(ReportKind::Table) };
    // GenAI-Perf's first releases gave no count.
    run.may_lack_count = !result.at("request_latency").has("std");
    if let (Some(ended), Some(completed)) = (result.at("completed_request_count.avg").count(), run.completed) {
        run.failed = run.failed.or(Some(ended - completed).filter(|&failed| failed >= 0));
    }
    // With two decimals, a low rate is coarse.
    if run.duration_s.is_some() && run.completed.is_some() {
        run.requests_per_s = None;
    }
    let folder = file_name(folder_of(path));
    let number = |pattern: &Regex| pattern.captures(folder)?[1].parse::<f64>().ok();
    let (rate, concurrency) = (number(&RATE_IN_FOLDER), number(&CONCURRENCY_IN_FOLDER));
    if rate.is_some() || concurrency.is_some() {
        run.load = Some(Load::new(rate, concurrency.map(|clients| clients as i64)));
    }
    run.served_model = MODEL_IN_FOLDER.captures(folder).map(|named| with_publisher(&named[1]));
}

/// The folder has `_` for each `/`. That is plain only before a name with a hyphen, as in `Qwen_Qwen3-8B`.
fn with_publisher(model: &str) -> Text {
    match model.split_once('_') {
        Some((publisher, name))
            if name.starts_with(char::is_alphabetic) && name.contains('-') && !name.contains('_') =>
        {
            format!("{publisher}/{name}").into()
        }
        _ => model.into(),
    }
}
