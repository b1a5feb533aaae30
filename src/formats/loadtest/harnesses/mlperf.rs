//! The summary that MLPerf's load generator prints and saves as `mlperf_log_summary.txt`.

use std::sync::LazyLock;

use anyhow::{Result, ensure};
use itertools::Itertools;
use regex::Regex;
use serde_json::{Map, Value};

use crate::formats::loadtest::console::labels::{self, Labels, printed_number};
use crate::formats::loadtest::console::{Console, Found, Line, MAX_GAP_LINES, Reader};
use crate::formats::loadtest::harness::{Harness, HarnessFile, Mapping, ResultMapping, ResultRow, Traits};
use crate::formats::loadtest::latency::Latencies;
use crate::formats::loadtest::lookup::Json;
use crate::formats::loadtest::report::{Report, ReportKind};
use crate::formats::loadtest::run::{Load, PercentileMethod, ReportedRun};
use crate::table::Text;

pub const HARNESS: Harness = Harness {
    name: "mlperf",
    files: &[HarnessFile::Console(&Console { cues: &[TITLE], reader: || Box::new(SummaryReader::default()) })],
    objects: None,
    mapping: Mapping::Results(ResultMapping::new(run)),
    traits: Traits::NONE,
};

const TITLE: &str = "MLPerf Results Summary";
/// The parameter after the last that is read.
const LAST_LABEL: &str = "min_duration (ms)";

const WORDS: [(&str, &str); 6] = [
    ("scenario", "scenario"),
    ("result is", "result"),
    ("performance constraints satisfied", "meets_constraints"),
    ("min duration satisfied", "meets_min_duration"),
    ("min queries satisfied", "meets_min_queries"),
    ("early stopping satisfied", "meets_early_stopping"),
];
const FIGURES: [(&str, &str); 6] = [
    ("completed samples per second", "samples_per_second"),
    ("samples per second", "samples_per_second"),
    ("qps w/ loadgen overhead", "samples_per_second"),
    ("completed tokens per second", "tokens_per_second"),
    ("tokens per second", "tokens_per_second"),
    ("target_qps", "target_qps"),
];
/// What a `NO` means.
const CHECKS: [(&str, &str); 4] = [
    ("meets_constraints", "the latency constraints were not met"),
    ("meets_min_duration", "it was too short"),
    ("meets_min_queries", "it had too few queries"),
    ("meets_early_stopping", "the early-stopping test failed"),
];

static LATENCY: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\b(mean|[0-9.]+) (?:percentile )?(latency|first token latency|time (?:to|per) output token) \(ns\)$")
        .expect("a valid pattern")
});
/// A valid run of the Server scenario has no such line.
static PROCESSED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\* (?:Only processed|Processed|Processed at least [0-9]+ queries) \(?([0-9]+)(?: queries\.|\))")
        .expect("a valid pattern")
});

#[derive(Default)]
struct SummaryReader(Option<Summary>);

struct Summary {
    first_line: i64,
    /// The last line that gave a field.
    last_line: i64,
    labels: Labels,
    fields: Map<String, Value>,
}

impl Reader for SummaryReader {
    fn read(&mut self, line: &Line, found: &mut Found) {
        if let Some(prefix) = line.text.strip_suffix(TITLE) {
            self.end(false, found);
            let labels = Labels::after(prefix);
            self.0 = Some(Summary { first_line: line.number, last_line: line.number, labels, fields: Map::new() });
            return;
        }
        let Some(summary) = &mut self.0 else { return };
        if let Some((key, value)) = field_in(line.text, &summary.labels) {
            summary.fields.entry(key).or_insert(value);
            summary.last_line = line.number;
        } else if line.text.contains(LAST_LABEL) {
            self.end(true, found);
        } else if line.number - summary.last_line > MAX_GAP_LINES {
            self.end(false, found);
        }
    }

    fn is_awake(&self) -> bool {
        self.0.is_some()
    }

    fn finish(&mut self, found: &mut Found) {
        self.end(false, found);
    }
}

impl SummaryReader {
    fn end(&mut self, is_whole: bool, found: &mut Found) {
        // A template has no numbers.
        let Some(summary) = self.0.take().filter(|summary| summary.fields.values().any(Value::is_number)) else {
            return;
        };
        if is_whole {
            found.result(summary.first_line, HARNESS.name, summary.fields.into());
        } else {
            let cause = format!("this {TITLE} is cut off after line {}, and gives no run", summary.last_line);
            found.problem(summary.first_line, cause);
        }
    }
}

fn field_in(text: &str, labels: &Labels) -> Option<(String, Value)> {
    if let Some(found) = PROCESSED.captures(text) {
        return Some(("processed".into(), printed_number(&found[1])?));
    }
    if let Some((key, word)) = labels.read(text, &WORDS) {
        return Some((key.into(), word.into()));
    }
    if let Some((key, figure)) = labels.read(text, &FIGURES) {
        return Some((key.into(), printed_number(figure)?));
    }
    let (label, ns) = labels::split(text)?;
    let (_, [statistic, metric]) = LATENCY.captures(&label)?.extract();
    let metric = match metric {
        "latency" => "e2e",
        "first token latency" => "ttft",
        _ => "tpot",
    };
    let mark = if statistic == "mean" { "" } else { "p" };
    Some((format!("{metric}_{mark}{statistic}"), printed_number(ns)?))
}

fn run(row: &ResultRow) -> Result<ReportedRun> {
    let result = row.result;
    let mut latencies = Latencies::default();
    for (key, ns) in result.members() {
        let ms = ns.number().map(|ns| ns / 1e6);
        match key.split_once('_') {
            Some(("ttft", statistic)) => latencies.ttft.add(statistic, ms),
            Some(("tpot", statistic)) => latencies.tpot.add(statistic, ms),
            Some(("e2e", statistic)) => latencies.e2e.add(statistic, ms),
            _ => {}
        }
    }
    let output_tok_s = result.at("tokens_per_second").number();
    ensure!(
        output_tok_s.is_some() || latencies.ttft.mean_ms.is_some(),
        "this {TITLE} gives no run: it measures no tokens, so it is not known to be of a language model"
    );
    let scenario = result.at("scenario").text().unwrap_or_default().replace(' ', "");
    let is_offline = scenario == "Offline";
    Ok(ReportedRun {
        report: Report::of(ReportKind::Console),
        is_offline,
        load: match scenario.as_str() {
            "Server" => result.at("target_qps").number().map(|rate| Load::new(Some(rate), None)),
            "SingleStream" => Some(Load::new(None, Some(1))),
            _ => None,
        },
        // A query of the other scenarios has several samples.
        completed: if matches!(scenario.as_str(), "Server" | "SingleStream") {
            result.at("processed").count()
        } else {
            None
        },
        may_lack_count: true,
        invalid_because: invalid_because(result),
        requests_per_s: result.at("samples_per_second").number(),
        output_tok_s,
        latencies,
        percentile_method: PercentileMethod::NearestRank,
        ..ReportedRun::default()
    })
}

fn invalid_because(result: Json) -> Option<Text> {
    if *result.at("result").0 != "INVALID" {
        return None;
    }
    let failed = CHECKS.iter().filter(|(key, _)| *result.at(key).0 == "NO").map(|(_, meaning)| meaning).join(", and ");
    Some(if failed.is_empty() { "it gives no cause".into() } else { failed.into() })
}
