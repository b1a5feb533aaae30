//! llmperf. Its `inter_token_latency_s` has the TTFT inside it, so it is neither our TPOT nor our ITL.

use anyhow::Result;

use crate::formats::json::has_keys;
use crate::formats::loadtest::bronze::HarnessItem;
use crate::formats::loadtest::harness::{
    Content, Harness, HarnessFile, Mapping, ObjectKind, Objects, ResultMapping, ResultRow, Traits, check_version,
};
use crate::formats::loadtest::latency::{Distribution, Latencies, ms};
use crate::formats::loadtest::lookup::{Json, parsed_members};
use crate::formats::loadtest::request::{ReportedRequest, Timings};
use crate::formats::loadtest::run::{Load, ReportedRun, empty_share, unix_time};
use crate::stats::ratio;
use crate::table::Text;

pub const HARNESS: Harness = Harness {
    name: "llmperf",
    files: &[
        HarnessFile::new("llmperf", 2, Content::Results, |head| has_keys(head, &[COMPLETED])),
        HarnessFile::new("llmperf_requests", 2, Content::Requests(request), is_requests),
    ],
    objects: Some(Objects::Flat { identify, request_lists: &[] }),
    mapping: Mapping::Results(ResultMapping::new(run)),
    traits: Traits::NONE,
};

const COMPLETED: &str = "results_num_completed_requests";
/// With those that start with `results_`, the keys that are not the user's metadata.
const OWN_KEYS: &[&str] = &[
    "version",
    "name",
    "model",
    "timestamp",
    "num_concurrent_requests",
    "mean_input_tokens",
    "stddev_input_tokens",
    "mean_output_tokens",
    "stddev_output_tokens",
];

fn is_requests(head: &[u8]) -> bool {
    has_keys(head, &["ttft_s", "end_to_end_latency_s"])
}

fn identify(object: Json) -> Result<Option<ObjectKind>> {
    if !object.has(COMPLETED) {
        return Ok(None);
    }
    check_version("llmperf", object.at("version"), &["2023-08-31"])?;
    Ok(Some(ObjectKind::Result))
}

fn run(row: &ResultRow) -> Result<ReportedRun> {
    let summary = row.result;
    let result = |name: &str| summary.at(&format!("results_{name}"));
    let completed = summary.at(COMPLETED).count();
    let requests_per_s = result("num_completed_requests_per_min").number().map(|per_minute| per_minute / 60.0);
    let duration_s = completed.zip(requests_per_s).and_then(|(count, rate)| ratio(count as f64, rate));
    let ended = summary.at("timestamp").number();
    let mut run = ReportedRun {
        served_model: summary.at("model").text(),
        started_at_utc: ended.zip(duration_s).and_then(|(ended, duration)| unix_time(ended - duration)),
        load: Some(Load::new(None, summary.at("num_concurrent_requests").count())),
        asked_prompt_tokens: summary.at("mean_input_tokens").number(),
        asked_output_tokens: summary.at("mean_output_tokens").number(),
        planned_prompt_tokens: summary.at("mean_input_tokens").number(),
        num_requests: result("num_requests_started").count(),
        completed,
        failed: result("number_errors").count(),
        commonest_error: result("error_code_frequency").text().and_then(|codes| commonest_code(&codes)),
        empty_share: empty_share(statistics(summary, "results_number_output_tokens_")),
        duration_s,
        requests_per_s,
        output_tok_s: result("mean_output_throughput_token_per_s").number(),
        latencies: Latencies {
            ttft: distribution(summary, "results_ttft_s_"),
            e2e: distribution(summary, "results_end_to_end_latency_s_"),
            ..Latencies::default()
        },
        ..ReportedRun::default()
    };
    run.fill_totals(result("number_input_tokens_mean").number(), result("number_output_tokens_mean").number());
    for (key, value) in summary.members().filter(|(key, _)| !key.starts_with("results_") && !OWN_KEYS.contains(key)) {
        run.add_metadata(key, value);
    }
    Ok(run)
}

/// By their usual names.
fn statistics<'a>(summary: Json<'a>, prefix: &'a str) -> impl Iterator<Item = (&'a str, Json<'a>)> {
    let named = move |(key, value): (&'a str, Json<'a>)| {
        Some((key.strip_prefix(prefix)?.trim_start_matches("quantiles_"), value))
    };
    summary.members().filter_map(named)
}

fn distribution(summary: Json, prefix: &str) -> Distribution {
    let mut distribution = Distribution::default();
    for (name, seconds) in statistics(summary, prefix) {
        distribution.add(name, ms(seconds.number()));
    }
    distribution
}

/// From a printed Python dict of counts, such as `{-100.0: 97, 429: 2}`.
fn commonest_code(codes: &str) -> Option<Text> {
    let pairs = codes.trim_matches(['{', '}']).split(',').filter_map(|pair| pair.rsplit_once(':'));
    let (code, _) = pairs.max_by_key(|(_, count)| count.trim().parse::<u64>().ok())?;
    Some(format!("error code {}", code.trim().trim_end_matches(".0")).into())
}

fn request(item: &HarnessItem) -> ReportedRequest {
    let keys =
        ["error_code", "error_msg", "ttft_s", "end_to_end_latency_s", "number_input_tokens", "number_output_tokens"];
    let row = parsed_members(&item.item_json, &keys);
    let row = Json(&row);
    let code = row.at("error_code").text();
    let request = ReportedRequest {
        source_line: item.source_line,
        ok: Some(code.is_none()),
        prompt_tokens: row.at("number_input_tokens").count(),
        output_tokens: row.at("number_output_tokens").count(),
        error: code.map(|code| row.at("error_msg").text().unwrap_or_else(|| format!("error code {code}").into())),
        ..ReportedRequest::default()
    };
    request.timed(Timings {
        ttft_ms: ms(row.at("ttft_s").number()),
        e2e_ms: ms(row.at("end_to_end_latency_s").number()),
        ..Timings::default()
    })
}
