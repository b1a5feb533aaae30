//! `trtllm-bench throughput`, which prints its settings and figures under banners such as `= PERFORMANCE OVERVIEW`.

use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;
use serde_json::{Map, Value};

use crate::formats::loadtest::console::labels::{self, Labels, is_rule, printed_number};
use crate::formats::loadtest::console::{Console, Found, Line, MAX_GAP_LINES, Reader};
use crate::formats::loadtest::harness::{Harness, HarnessFile, Mapping, ResultMapping, ResultRow, Traits};
use crate::formats::loadtest::latency::Latencies;
use crate::formats::loadtest::report::{Report, ReportKind};
use crate::formats::loadtest::run::{Load, ReportedRun};

pub const HARNESS: Harness = Harness {
    name: "trtllm_bench",
    files: &[HarnessFile::Console(&Console { cues: &BANNERS, reader: || Box::new(ReportReader::default()) })],
    objects: None,
    mapping: Mapping::Results(ResultMapping::new(run)),
    traits: Traits::NONE,
};

const OVERVIEW: &str = "= PERFORMANCE OVERVIEW";
/// In the order in which they are printed. The first three are one banner, for different backends.
const BANNERS: [&str; 6] = [
    "= ENGINE DETAILS",
    "= PYTORCH BACKEND",
    "= AUTODEPLOY BACKEND",
    "= REQUEST DETAILS",
    "= WORLD + RUNTIME",
    OVERVIEW,
];

const SETTINGS: [(&str, &str); 13] = [
    ("model", "model"),
    ("tensorrt-llm version", "engine_version"),
    ("tensorrt llm version", "engine_version"),
    ("dtype", "dtype"),
    ("kv cache dtype", "kv_cache_dtype"),
    ("quantization", "quantization"),
    ("tp size", "tp_size"),
    ("pp size", "pp_size"),
    ("ep size", "ep_size"),
    ("max runtime batch size", "max_batch_size"),
    ("max runtime tokens", "max_num_tokens"),
    ("scheduling policy", "scheduling_policy"),
    ("kv memory percentage", "kv_memory_percentage"),
];
/// The settings that are worth a tag.
const TAGS: [&str; 5] = ["engine_version", "quantization", "tp_size", "pp_size", "ep_size"];

const FIGURES: [(&str, &str); 12] = [
    ("number of requests", "completed"),
    ("number of concurrent requests", "mean_concurrency"),
    ("average input length (tokens)", "mean_input_len"),
    ("average output length (tokens)", "mean_output_len"),
    ("request throughput (req/sec)", "request_throughput"),
    // The old layout's name for it, which counts no prompts either.
    ("token throughput (tokens/sec)", "output_throughput"),
    ("total output throughput (tokens/sec)", "output_throughput"),
    ("total token throughput (tokens/sec)", "total_token_throughput"),
    ("total latency (ms)", "duration_ms"),
    ("average request latency (ms)", "latency_mean"),
    ("average time-to-first-token [ttft] (ms)", "ttft_mean"),
    ("average time-per-output-token [tpot] (ms)", "tpot_mean"),
];
/// If all requests are sent at once, about half or more are in flight on average. Far fewer show a limit.
const LEAST_SHARE_IN_FLIGHT: f64 = 0.45;

static PERCENTILE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\[(ttft|tpot|latency)\] (p[0-9]+)$").expect("a valid pattern"));

#[derive(Default)]
struct ReportReader(Option<OpenReport>);

#[derive(Default)]
struct OpenReport {
    first_line: i64,
    /// The last line that was a banner or gave a field.
    last_line: i64,
    /// The latest banner's place in [`BANNERS`].
    banner: usize,
    labels: Labels,
    settings: Map<String, Value>,
    figures: Map<String, Value>,
    /// Whether a figure came under the overview.
    has_overview: bool,
}

impl Reader for ReportReader {
    fn read(&mut self, line: &Line, found: &mut Found) {
        if let Some((banner, prefix)) = banner_in(line.text) {
            if self.0.as_ref().is_some_and(|report| banner <= report.banner) {
                self.end(false, found);
            }
            let report = self.0.get_or_insert_with(|| OpenReport { first_line: line.number, ..OpenReport::default() });
            (report.banner, report.last_line, report.labels) = (banner, line.number, Labels::after(prefix));
            return;
        }
        let Some(report) = &mut self.0 else { return };
        if report.has_overview && (is_rule(line.text) || line.text.ends_with("```")) {
            self.end(true, found);
        } else if report.read(line.text).is_some() {
            report.last_line = line.number;
        } else if line.number - report.last_line > MAX_GAP_LINES {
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

impl ReportReader {
    fn end(&mut self, is_whole: bool, found: &mut Found) {
        // The same banners describe an engine that was only built, and a template has no numbers.
        let Some(mut report) = self.0.take().filter(|report| report.has_overview) else { return };
        let (line, last_line) = (report.first_line, report.last_line);
        if !is_whole {
            let cause = format!("this report of trtllm-bench is cut off after line {last_line}, and gives no run");
            return found.problem(line, cause);
        }
        report.figures.insert("settings".into(), report.settings.into());
        found.result(line, HARNESS.name, report.figures.into());
    }
}

/// Its place in [`BANNERS`], and what the line has before it.
fn banner_in(text: &str) -> Option<(usize, &str)> {
    BANNERS.iter().enumerate().find_map(|(at, banner)| Some((at, text.split_once(banner)?.0)))
}

impl OpenReport {
    /// `None` if the line gives nothing.
    fn read(&mut self, text: &str) -> Option<()> {
        if let Some((key, value)) = self.labels.read(text, &SETTINGS) {
            if value != "None" {
                self.settings.entry(key).or_insert(value.into());
            }
            return Some(());
        }
        let (label, value) = labels::split(text)?;
        let key = match PERCENTILE.captures(&label) {
            Some(found) => format!("{}_{}", &found[1], &found[2]),
            None => self.labels.read(text, &FIGURES)?.0.into(),
        };
        self.figures.entry(key).or_insert(printed_number(value)?);
        self.has_overview |= BANNERS[self.banner] == OVERVIEW;
        Some(())
    }
}

fn run(row: &ResultRow) -> Result<ReportedRun> {
    let result = row.result;
    let mut latencies = Latencies::default();
    for (key, ms) in result.members() {
        match key.split_once('_') {
            Some(("ttft", statistic)) => latencies.ttft.add(statistic, ms.number()),
            Some(("tpot", statistic)) => latencies.tpot.add(statistic, ms.number()),
            Some(("latency", statistic)) => latencies.e2e.add(statistic, ms.number()),
            _ => {}
        }
    }
    let mut run = ReportedRun {
        report: Report::of(ReportKind::Console),
        is_offline: true,
        served_model: result.at("settings.model").text(),
        completed: result.at("completed").count(),
        duration_s: result.at("duration_ms").number().map(|ms| ms / 1e3),
        requests_per_s: result.at("request_throughput").number(),
        output_tok_s: result.at("output_throughput").number(),
        total_tok_s: result.at("total_token_throughput").number(),
        latencies,
        ..ReportedRun::default()
    };
    run.fill_totals(result.at("mean_input_len").number(), result.at("mean_output_len").number());
    // The limit itself is not printed. Requests that end together leave the mean just below it.
    if let (Some(in_flight), Some(completed)) = (result.at("mean_concurrency").number(), run.completed)
        && in_flight < completed as f64 * LEAST_SHARE_IN_FLIGHT
    {
        run.load = Some(Load::new(None, Some(in_flight.ceil() as i64)));
        run.notes.push("Its concurrency is the measured mean, rounded up: the limit was at least that.");
    }
    run.server.tags.insert("engine".into(), "trtllm".into());
    for (key, value) in result.at("settings").members().filter(|(key, _)| *key != "model") {
        let kept_in = if TAGS.contains(&key) { &mut run.server.tags } else { &mut run.server.settings };
        kept_in.extend(value.text().map(|text| (key.into(), text.into())));
    }
    Ok(run)
}
