//! `vllm bench serve`, and SGLang's `bench_serving`, which grew from it.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

use super::ms;
use crate::formats::loadtest::harness::HarnessItem;
use crate::silver::loadtest::draft::{Draft, compact_time};
use crate::silver::loadtest::json::{Json, parsed};
use crate::silver::loadtest::requests::Request;
use crate::silver::loadtest::summaries::{Spread, Summary};

/// The keys that vLLM writes by itself. Any other is metadata, or a setting that a sweep varied.
static OWN_KEY: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"(?x)^(date|endpoint_type|model_id|tokenizer_id|num_prompts|request_rate|burstiness|max_concurrency|duration
        |completed|failed|request_goodput:?|max_output_tokens_per_s|max_concurrent_requests|rtfx|rps_change_events
        |total_\w+_tokens|\w+_throughput|(mean|median|std|p[0-9.]+)_\w+|spec_decode_\w+|ramp_up_\w+)$",
    )
    .expect("a valid pattern")
});

pub fn run(result: Json) -> Draft {
    let mut draft = shared_fields(result, "e2el");
    draft.run.served_model = result.at("model_id").text();
    draft.run.failed = result.at("failed").count();
    // `num_prompts` is what was asked for, and a dataset can run out, so `failed` comes first.
    draft.run.num_requests = result.at("num_prompts").count().filter(|_| draft.run.failed.is_none());
    let date = result.at("date").text();
    draft.local_start = date.and_then(|end| compact_time(&end, draft.run.duration_s?));
    let is_swept = result.at("run_number").exists();
    for (key, value) in result.members().filter(|(key, _)| !OWN_KEY.is_match(key)) {
        // A fraction under an unknown key is more likely a newer version's result than a setting.
        if is_swept || !value.0.is_f64() || key.starts_with("price_") {
            draft.add_metadata(key, value);
        }
    }
    // A plain Poisson arrival is 1. Anything else is another kind of load.
    if result.at("burstiness").number().is_some_and(|burstiness| burstiness != 1.0) {
        draft.add_metadata("burstiness", result.at("burstiness"));
    }
    draft
}

pub fn sglang_run(result: Json, n_listed: i64) -> Draft {
    let mut draft = shared_fields(result, "e2e_latency");
    let server = result.at("server_info");
    draft.run.served_model = server.first(&["served_model_name", "model_path"]).text();
    draft.run.num_requests = (n_listed > 0).then_some(n_listed);
    draft.run.dataset = result.at("dataset_name").text();
    // The lengths are upper bounds unless the range is a single value, and are written for other datasets too.
    let dataset = draft.run.dataset.as_deref().unwrap_or_default();
    draft.run.planned_output_tokens = match dataset {
        "sharegpt" => result.at("sharegpt_output_len").number(),
        _ if dataset.starts_with("random") && result.at("random_range_ratio").number() == Some(1.0) => {
            result.at("random_output_len").number()
        }
        _ => None,
    };
    for key in ["backend", "tag"] {
        draft.add_metadata(key, result.at(key));
    }
    for key in ["tp_size", "dp_size", "pp_size", "quantization", "speculative_algorithm"] {
        draft.add_metadata(key, server.at(key));
    }
    draft.add_metadata("engine_version", server.at("version"));
    if server.at("model_path").exists() {
        draft.metadata.insert("engine".into(), "sglang".into());
    }
    draft
}

fn shared_fields(result: Json, e2e_name: &str) -> Draft {
    let mut draft = Draft::new(Summary {
        completed: result.at("completed").count(),
        duration_s: result.at("duration").number(),
        prompt_tokens: result.at("total_input_tokens").count(),
        output_tokens: result.at("total_output_tokens").count(),
        requests_per_s: result.at("request_throughput").number(),
        output_tok_s: result.at("output_throughput").number(),
        total_tok_s: result.first(&["total_token_throughput", "total_throughput"]).number(),
        ..Summary::default()
    });
    draft.set_load(result.at("request_rate"), result.at("max_concurrency"));
    draft.run.set_latencies(["ttft", "tpot", "itl", e2e_name].map(|metric| spread(result, metric)));
    draft
}

/// A key without `_ms` is in seconds, as InferenceX writes them.
fn spread(result: Json, metric: &str) -> Spread {
    let figure = |statistic: &str| {
        let key = format!("{statistic}_{metric}");
        result.at(&format!("{key}_ms")).number().or_else(|| ms(result.at(&key).number()))
    };
    [figure("mean"), figure("median").or_else(|| figure("p50")), figure("p90"), figure("p99")]
}

/// One request's items of the parallel lists.
#[derive(Default)]
struct Slot {
    request: Request,
    ttft_s: Option<f64>,
    decode_s: Option<f64>,
    latency_s: Option<f64>,
}

/// The requests of one run. Its lists come one after another, so their numbers are held until the last has passed.
pub fn requests(items: impl Iterator<Item = HarnessItem>) -> impl Iterator<Item = Request> {
    let mut slots = BTreeMap::<i64, Slot>::new();
    for item in items.filter(|item| item.list.as_deref() != Some("generated_texts")) {
        let slot = slots.entry(item.position).or_default();
        slot.request.source_line = slot.request.source_line.or(item.source_line);
        let value = parsed(&item.item_json);
        let value = Json(&value);
        match item.list.as_deref().unwrap_or_default() {
            "input_lens" => slot.request.prompt_tokens = value.count(),
            "output_lens" => slot.request.output_tokens = value.count(),
            "errors" => slot.request.error = value.text(),
            "ttfts" => slot.ttft_s = value.number(),
            "itls" => {
                slot.decode_s = value.items().map(|gap| gap.0.as_f64()).sum::<Option<f64>>().filter(|_| value.exists())
            }
            "latencies" => slot.latency_s = value.number(),
            _ => {}
        }
    }
    slots.into_values().map(|Slot { request, ttft_s, decode_s, latency_s }| {
        // A failure may have no message, but it never has output.
        let ok = Some(request.error.is_none() && request.output_tokens != Some(0));
        let e2e_s = latency_s.or_else(|| Some(ttft_s.filter(|&ttft| ttft > 0.0)? + decode_s?));
        Request { ok, ..request }.timed(ms(ttft_s), None, ms(e2e_s))
    })
}
