//! llmperf. Its `inter_token_latency_s` has the TTFT inside it, so it is neither our TPOT nor our ITL.

use serde_json::Value;

use super::ms;
use crate::formats::loadtest::harness::HarnessItem;
use crate::silver::loadtest::draft::{Draft, unix_time};
use crate::silver::loadtest::json::{Json, parsed_members};
use crate::silver::loadtest::requests::{Observed, Request};
use crate::silver::loadtest::summaries::{Spread, Summary};
use crate::table::Text;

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

pub fn run(summary: Json) -> Draft {
    let result = |name: &str| summary.at(&format!("results_{name}"));
    let completed = result("num_completed_requests").count();
    let requests_per_s = result("num_completed_requests_per_min").number().map(|per_minute| per_minute / 60.0);
    let duration_s = completed.zip(requests_per_s).and_then(|(count, rate)| crate::stats::ratio(count as f64, rate));
    let ended = summary.at("timestamp").number();
    let mut draft = Draft::new(Summary {
        served_model: summary.at("model").text(),
        started_at_utc: ended.zip(duration_s).and_then(|(ended, duration)| unix_time(ended - duration)),
        planned_prompt_tokens: summary.at("mean_input_tokens").number(),
        num_requests: result("num_requests_started").count(),
        completed,
        failed: result("number_errors").count(),
        commonest_error: result("error_code_frequency").text().and_then(|codes| commonest_code(&codes)),
        duration_s,
        requests_per_s,
        output_tok_s: result("mean_output_throughput_token_per_s").number(),
        ..Summary::default()
    });
    draft.set_load(Json(&Value::Null), summary.at("num_concurrent_requests"));
    draft.fill_totals(result("number_input_tokens_mean").number(), result("number_output_tokens_mean").number());
    let spread = |metric: &str| -> Spread {
        ["mean", "quantiles_p50", "quantiles_p90", "quantiles_p99"]
            .map(|name| ms(result(&format!("{metric}_{name}")).number()))
    };
    draft.run.set_latencies([spread("ttft_s"), [None; 4], [None; 4], spread("end_to_end_latency_s")]);
    for (key, value) in summary.members().filter(|(key, _)| !key.starts_with("results_") && !OWN_KEYS.contains(key)) {
        draft.add_metadata(key, value);
    }
    draft
}

/// From a printed Python dict of counts, such as `{-100.0: 97, 429: 2}`.
fn commonest_code(codes: &str) -> Option<Text> {
    let pairs = codes.trim_matches(['{', '}']).split(',').filter_map(|pair| pair.rsplit_once(':'));
    let (code, _) = pairs.max_by_key(|(_, count)| count.trim().parse::<u64>().ok())?;
    Some(format!("error code {}", code.trim().trim_end_matches(".0")).into())
}

pub fn request(item: &HarnessItem) -> Observed {
    let keys =
        ["error_code", "error_msg", "ttft_s", "end_to_end_latency_s", "number_input_tokens", "number_output_tokens"];
    let row = parsed_members(&item.item_json, &keys);
    let row = Json(&row);
    let code = row.at("error_code").text();
    let request = Request {
        source_line: item.source_line,
        ok: Some(code.is_none()),
        prompt_tokens: row.at("number_input_tokens").count(),
        output_tokens: row.at("number_output_tokens").count(),
        error: code.map(|code| row.at("error_msg").text().unwrap_or_else(|| format!("error code {code}").into())),
        ..Request::default()
    };
    request.timed(ms(row.at("ttft_s").number()), None, ms(row.at("end_to_end_latency_s").number())).into()
}
