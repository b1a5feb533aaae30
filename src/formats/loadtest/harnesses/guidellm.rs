//! GuideLLM, from 0.2 on.

use std::sync::LazyLock;

use anyhow::{Result, bail};
use regex::Regex;

use crate::formats::json::{has_any_key, has_keys, has_text};
use crate::formats::loadtest::bronze::HarnessItem;
use crate::formats::loadtest::harness::{
    Content, Harness, HarnessFile, Items, Mapping, NestedRuns, Objects, ResultMapping, ResultRow, Traits, check_version,
};
use crate::formats::loadtest::latency::{Distribution, Latencies, ms};
use crate::formats::loadtest::lookup::{Json, parsed_members};
use crate::formats::loadtest::request::{Interval, ReportedRequest, Timings};
use crate::formats::loadtest::run::{
    Load, PercentileMethod, ReportedRun, empty_share, file_name, generates_no_tokens, unix_time,
};
use crate::formats::loadtest::yaml;

pub const HARNESS: Harness = Harness {
    name: "guidellm",
    files: &[HarnessFile::new("guidellm", 2, Content::Report, is_json_report), yaml::file(is_yaml_report)],
    objects: Some(Objects::Nested(NestedRuns {
        title: "GuideLLM",
        runs_key: "benchmarks",
        requests_key: "requests",
        repeated_list: "total",
        check_report: |report| check_version("GuideLLM", report.at("metadata.version"), &["1", "2"]),
        check_run,
    })),
    mapping: Mapping::Results(ResultMapping { requests: Some(requests), ..ResultMapping::new(run) }),
    traits: Traits { sends_until_time_is_up: true, has_unix_clock: true, has_own_tpot: true, ..Traits::NONE },
};

/// Keys of a report of any version, in whichever order they were written. The last is from 0.1.
const MARKS: &[&str] = &["guidellm_version", "request_totals", "inter_token_latency_ms", "decode_times"];
/// The limit on requests in flight that it sets by itself: up to 0.5, and in 0.8.
const DEFAULT_CAPS: [i64; 2] = [512, 10_240];

fn is_json_report(head: &[u8]) -> bool {
    has_keys(head, &["benchmarks"]) && (has_text(head, "\"generative_benchmark\"") || has_any_key(head, MARKS))
}

fn is_yaml_report(head: &[u8]) -> bool {
    yaml::has_top_keys(head, &["benchmarks"])
        && (has_text(head, "generative_benchmark") || MARKS.iter().any(|mark| has_text(head, mark)))
}

fn check_run(benchmark: Json) -> Result<()> {
    match benchmark.at("type_").0.as_str() {
        Some("generative_benchmark") => Ok(()),
        Some(other) => bail!("GuideLLM benchmarks of type `{other}` are not supported"),
        None => bail!("this GuideLLM report has no `type_`: versions before 0.2 are not supported"),
    }
}

fn run(row: &ResultRow) -> Result<ReportedRun> {
    let benchmark = row.result;
    let successful = |metric: &str| benchmark.at("metrics").at(metric).at("successful");
    let totals = benchmark.first(&["metrics.request_totals", "request_totals"]);
    let mut run = ReportedRun {
        served_model: benchmark.first(&["config.backend.model", "worker.backend_model"]).text(),
        started_at_utc: benchmark.at("start_time").number().and_then(unix_time),
        load: load(benchmark.first(&["config.strategy", "args.strategy"]), row.report),
        seed: row.report.first(&["args.random_seed", "config.spec.seed.value"]).count(),
        num_requests: totals.at("total").count(),
        completed: totals.at("successful").count(),
        failed: totals.at("errored").count(),
        duration_s: benchmark.at("duration").number(),
        prompt_tokens: successful("prompt_token_count").at("total_sum").count(),
        requests_per_s: successful("requests_per_second").at("mean").number(),
        // Its `tokens_per_second` is not read: in 0.3 it is far above the tokens over the duration.
        output_tok_s: successful("output_tokens_per_second").at("mean").number(),
        latencies: Latencies {
            ttft: distribution(successful("time_to_first_token_ms"), 1.0),
            tpot: distribution(successful("inter_token_latency_ms"), 1.0),
            itl: Distribution::default(),
            e2e: distribution(successful("request_latency"), 1e3),
        },
        percentile_method: PercentileMethod::WeightedRank,
        ..ReportedRun::default()
    };
    if has_output(benchmark) {
        let lengths = successful("output_token_count");
        run.output_tokens = lengths.at("total_sum").count();
        run.empty_share = empty_share(statistics(lengths));
    }
    set_data(&mut run, benchmark, row.report);
    run.add_metadata("base_url", benchmark.first(&["config.backend.target", "worker.backend_target"]));
    let given = [row.report.at("metadata.labels"), benchmark.at("extras"), benchmark.at("extras.metadata")];
    for (key, value) in given.into_iter().flat_map(Json::members) {
        run.add_metadata(key, value);
    }
    Ok(run)
}

fn load(strategy: Json, report: Json) -> Option<Load> {
    let cap = strategy.at("max_concurrency").count();
    Some(match strategy.at("type_").text()?.as_str() {
        "synchronous" => Load::new(None, Some(1)),
        "concurrent" => Load::new(None, strategy.at("streams").count()),
        "throughput" => Load::new(None, cap),
        _ => {
            let is_chosen = report.at("config.spec.profile.max_concurrency").exists();
            let chosen_cap = cap.filter(|cap| is_chosen || !DEFAULT_CAPS.contains(cap));
            Load::new(Some(strategy.at("rate").number()?), chosen_cap)
        }
    })
}

fn has_output(benchmark: Json) -> bool {
    !generates_no_tokens(benchmark.at("config.backend.request_format"))
}

/// By their usual names.
fn statistics(metric: Json<'_>) -> impl Iterator<Item = (&str, Json<'_>)> {
    metric.members().chain(metric.at("percentiles").members()).map(|(name, value)| match name {
        "p001" => ("p0.1", value),
        "p999" => ("p99.9", value),
        _ => (name, value),
    })
}

fn distribution(metric: Json, ms_per_unit: f64) -> Distribution {
    let mut distribution = Distribution::default();
    for (name, value) in statistics(metric) {
        distribution.add(name, value.number().map(|value| value * ms_per_unit));
    }
    distribution
}

/// Synthetic data forces its lengths. It is described as `k=v` text, as JSON text or as an object.
fn set_data(run: &mut ReportedRun, benchmark: Json, report: Json) {
    static LENGTH: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"\b(prompt|output)_tokens[\\'" ]*[=:] *([0-9]+)"#).expect("a valid pattern"));
    let of_run = benchmark.first(&["request_loader.data", "config.requests"]);
    let described = format!("{} {}", of_run.0, report.first(&["args.data", "config"]).0);
    let length = |side: &str| LENGTH.captures_iter(&described).find(|found| &found[1] == side)?[2].parse().ok();
    run.asked_prompt_tokens = length("prompt");
    run.asked_output_tokens = length("output");
    run.planned_prompt_tokens = run.asked_prompt_tokens;
    run.planned_output_tokens = run.asked_output_tokens;
    if run.asked_prompt_tokens.is_none() {
        let of_report = report.first(&["args.data.0", "config.spec.data.0.source", "config.spec.data.0.path"]);
        run.dataset = of_report.text().or(of_run.text()).map(|source| file_name(&source).into());
    }
}

fn requests<'a>(benchmark: Json, items: Items<'a>) -> Box<dyn Iterator<Item = ReportedRequest> + 'a> {
    let window = Interval {
        start_s: benchmark.at("start_time").number().unwrap_or(0.0),
        end_s: benchmark.at("end_time").number().unwrap_or(f64::INFINITY),
    };
    let has_output = has_output(benchmark);
    Box::new(items.map(move |item| request(&item, window, has_output)))
}

const REQUEST_KEYS: &[&str] = &[
    "prompt_tokens",
    "output_tokens",
    "request_latency",
    "time_to_first_token_ms",
    "inter_token_latency_ms",
    "request_start_time",
    "request_end_time",
    "start_time",
    "end_time",
    "error",
    "info",
];

fn request(item: &HarnessItem, window: Interval, has_output: bool) -> ReportedRequest {
    let row = parsed_members(&item.item_json, REQUEST_KEYS);
    let row = Json(&row);
    let start_s = row.first(&["request_start_time", "start_time"]).number();
    let end_s = row.first(&["request_end_time", "end_time"]).number();
    let request = ReportedRequest {
        source_line: item.source_line,
        ok: match item.list.as_deref() {
            Some("successful") => Some(true),
            Some("errored") => Some(false),
            _ => None,
        },
        prompt_tokens: row.at("prompt_tokens").count(),
        output_tokens: if has_output { row.at("output_tokens").count() } else { None },
        error: row.first(&["info.error", "error"]).text(),
        start_s,
        end_s,
        is_warmup: end_s.is_some_and(|end| end < window.start_s) || start_s.is_some_and(|start| start > window.end_s),
        ..ReportedRequest::default()
    };
    request.timed(Timings {
        ttft_ms: row.at("time_to_first_token_ms").number(),
        e2e_ms: ms(row.at("request_latency").number()),
        tpot_ms: row.at("inter_token_latency_ms").number(),
        last_token_ms: None,
    })
}
