//! GuideLLM, from 0.2 on.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use super::ms;
use crate::formats::loadtest::harness::{HarnessItem, HarnessResult};
use crate::formats::loadtest::kind;
use crate::silver::loadtest::draft::{Draft, unix_time};
use crate::silver::loadtest::json::{Json, parsed, parsed_members};
use crate::silver::loadtest::requests::{Observed, Request};
use crate::silver::loadtest::summaries::{Spread, Summary};

pub fn run(benchmark: Json, report: Json) -> Draft {
    let successful = |metric: &str| benchmark.at("metrics").at(metric).at("successful");
    let totals = benchmark.first(&["metrics.request_totals", "request_totals"]);
    let mut draft = Draft::new(Summary {
        served_model: benchmark.first(&["config.backend.model", "worker.backend_model"]).text(),
        started_at_utc: benchmark.at("start_time").number().and_then(unix_time),
        planned_output_tokens: planned_output(benchmark, report),
        num_requests: totals.at("total").count(),
        completed: totals.at("successful").count(),
        failed: totals.at("errored").count(),
        duration_s: benchmark.at("duration").number(),
        prompt_tokens: successful("prompt_token_count").at("total_sum").count(),
        output_tokens: successful("output_token_count").at("total_sum").count(),
        requests_per_s: successful("requests_per_second").at("mean").number(),
        // Its `tokens_per_second` is not read: in 0.3 it is far above the tokens over the duration.
        output_tok_s: successful("output_tokens_per_second").at("mean").number(),
        ..Summary::default()
    });
    draft.run.percentile_method = "weighted_rank".into();
    draft.run.set_latencies([
        spread(successful("time_to_first_token_ms")),
        spread(successful("inter_token_latency_ms")),
        [None; 4],
        spread(successful("request_latency")).map(ms),
    ]);
    let strategy = benchmark.first(&["config.strategy", "args.strategy"]);
    match strategy.at("type_").text().as_deref() {
        Some("synchronous") => draft.set_load(Json(&Value::Null), Json(&json!(1))),
        Some("concurrent") => draft.set_load(Json(&Value::Null), strategy.at("streams")),
        Some(_) => draft.set_load(strategy.at("rate"), strategy.at("max_concurrency")),
        None => {}
    }
    draft.add_metadata("base_url", benchmark.first(&["config.backend.target", "worker.backend_target"]));
    let given = [report.at("metadata.labels"), benchmark.at("extras"), benchmark.at("extras.metadata")];
    for (key, value) in given.into_iter().flat_map(Json::members) {
        draft.add_metadata(key, value);
    }
    draft
}

fn spread(statistic: Json) -> Spread {
    ["mean", "median", "percentiles.p90", "percentiles.p99"].map(|path| statistic.at(path).number())
}

/// Synthetic data forces its output length. It is described as `k=v` text, as JSON text or as an object.
fn planned_output(benchmark: Json, report: Json) -> Option<f64> {
    static LENGTH: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"\boutput_tokens[\\'" ]*[=:] *([0-9]+)"#).expect("a valid pattern"));
    let described =
        [benchmark.first(&["request_loader.data", "config.requests"]), report.first(&["args.data", "config"])];
    described.into_iter().find_map(|data| LENGTH.captures(&data.0.to_string())?[1].parse().ok())
}

/// The start and end of the measurement, in Unix seconds.
type Window = (f64, f64);

/// By the index of each GuideLLM run.
pub fn windows(results: &mut dyn Iterator<Item = HarnessResult>) -> BTreeMap<i64, Window> {
    let window = |result: HarnessResult| {
        let benchmark = parsed(&result.result_json);
        let bound = |key: &str| Json(&benchmark).at(key).number();
        (result.run_index, (bound("start_time").unwrap_or(0.0), bound("end_time").unwrap_or(f64::INFINITY)))
    };
    results.filter(|result| result.kind == kind::GUIDELLM).map(window).collect()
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

pub fn request(item: &HarnessItem, (window_start, window_end): Window) -> Observed {
    let row = parsed_members(&item.item_json, REQUEST_KEYS);
    let row = Json(&row);
    let request = Request {
        source_line: item.source_line,
        ok: match item.list.as_deref() {
            Some("successful") => Some(true),
            Some("errored") => Some(false),
            _ => None,
        },
        prompt_tokens: row.at("prompt_tokens").count(),
        output_tokens: row.at("output_tokens").count(),
        error: row.first(&["info.error", "error"]).text(),
        ..Request::default()
    };
    let request =
        request.timed(row.at("time_to_first_token_ms").number(), None, ms(row.at("request_latency").number()));
    let start = row.first(&["request_start_time", "start_time"]).number();
    let end = row.first(&["request_end_time", "end_time"]).number();
    Observed {
        request: request.with_tpot(row.at("inter_token_latency_ms").number()),
        span_s: start.zip(end),
        is_warmup: end.is_some_and(|end| end < window_start) || start.is_some_and(|start| start > window_end),
    }
}
