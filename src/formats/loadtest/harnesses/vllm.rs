//! `vllm bench serve`, and `benchmark_serving.py` before it: its JSON, and what it prints.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use anyhow::{Result, bail, ensure};
use itertools::Itertools;
use regex::Regex;

use crate::formats::json::{JsonReader, has_any_key, has_keys};
use crate::formats::loadtest::console::serving::{self, KeptArguments};
use crate::formats::loadtest::harness::{
    Content, Harness, HarnessFile, ItemShape, Items, Mapping, ObjectKind, Objects, RequestList, ResultMapping,
    ResultRow, Traits,
};
use crate::formats::loadtest::latency::{Distribution, Latencies, ms};
use crate::formats::loadtest::lookup::{Json, parsed};
use crate::formats::loadtest::request::{ReportedRequest, Timings};
use crate::formats::loadtest::run::{Load, Ramp, ReportedRun, compact_time, generates_no_tokens};
use crate::formats::own_table;

pub const HARNESS: Harness = Harness {
    name: "vllm",
    files: &[HarnessFile::new("vllm_serve", 2, Content::Results, recognise), HarnessFile::Console(&serving::CONSOLE)],
    objects: Some(Objects::Flat { identify, request_lists: REQUEST_LISTS }),
    mapping: Mapping::Results(ResultMapping { requests: Some(requests), ..ResultMapping::new(run) }),
    traits: Traits::NONE,
};

/// Parallel lists: a request has one item in each.
pub const REQUEST_LISTS: &[RequestList] = &[
    RequestList { key: "input_lens", item: ItemShape::Number },
    RequestList { key: "output_lens", item: ItemShape::Number },
    RequestList { key: "ttfts", item: ItemShape::Number },
    RequestList { key: "itls", item: ItemShape::Numbers },
    RequestList { key: "generated_texts", item: ItemShape::Any },
    RequestList { key: "errors", item: ItemShape::Any },
    RequestList { key: "start_times", item: ItemShape::Number },
    RequestList { key: "latencies", item: ItemShape::Number },
    RequestList { key: "queue_times", item: ItemShape::Number },
];

pub const ARGUMENTS: KeptArguments = KeptArguments {
    as_in_json: &[
        ("model", "model_id"),
        ("backend", "backend"),
        ("label", "label"),
        ("num_prompts", "num_prompts"),
        ("request_rate", "request_rate"),
        ("max_concurrency", "max_concurrency"),
        ("burstiness", "burstiness"),
        ("ramp_up_strategy", "ramp_up_strategy"),
        ("ramp_up_start_rps", "ramp_up_start_rps"),
        ("ramp_up_end_rps", "ramp_up_end_rps"),
    ],
    printed_only: &[
        "seed",
        "served_model_name",
        "dataset_name",
        "ignore_eos",
        "input_len",
        "output_len",
        "random_input_len",
        "random_output_len",
        "random_prefix_len",
        "random_range_ratio",
        "sonnet_input_len",
        "sonnet_output_len",
        "sharegpt_output_len",
        "custom_output_len",
        "hf_output_len",
    ],
};

const REQUIRED_KEYS: [&str; 3] = ["model_id", "completed", "duration"];

/// The keys that vLLM writes by itself. Any other is metadata, or a setting that a sweep varied.
static OWN_KEY: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"(?x)^(date|endpoint_type|model_id|tokenizer_id|num_prompts|request_rate|burstiness|max_concurrency|duration
        |completed|failed|request_goodput:?|max_output_tokens_per_s|max_concurrent_requests|rtfx|rps_change_events
        |total_\w+_(tokens|sequences)|\w+_throughput|(mean|median|std|p[0-9.]+)_\w+|(spec_decode|diffusion|ramp_up)_\w+)$",
    )
    .expect("a valid pattern")
});

fn recognise(head: &[u8]) -> bool {
    let has_its_keys = (has_keys(head, &["completed", "duration"])
        && has_any_key(head, &["model_id", "num_prompts", "generated_texts"]))
        || has_keys(head, &["model_id", "num_prompts"]);
    // People copy some of its keys into tables of their own.
    (has_its_keys && (begins_with_result(head) || !(own_table::FORMAT.recognise)(head)))
        || has_keys(head, &["benchmark_values", "extra_info"])
}

fn begins_with_result(mut head: &[u8]) -> bool {
    let mut missing = REQUIRED_KEYS.to_vec();
    // An error only ends the walk early.
    let _ = JsonReader::new(&mut head).top_level_values(|json| {
        json.object(|json, key| {
            missing.retain(|wanted| *wanted != key);
            ensure!(!missing.is_empty());
            json.skip()
        })?;
        bail!("only the first object counts")
    });
    missing.is_empty()
}

fn identify(object: Json) -> Result<Option<ObjectKind>> {
    if object.has("benchmark") && object.at("metric").has("benchmark_values") {
        let reason = "it repeats a vLLM result in the PyTorch dashboard's shape";
        return Ok(Some(ObjectKind::NotARun { kind: "vllm_pytorch", reason }));
    }
    if !REQUIRED_KEYS.iter().any(|key| object.has(key)) {
        return Ok(None);
    }
    let missing = REQUIRED_KEYS.iter().filter(|key| !object.has(key)).join("`, `");
    ensure!(missing.is_empty(), "this looks like a vLLM result, but has no `{missing}`");
    Ok(Some(ObjectKind::Result))
}

fn run(row: &ResultRow) -> Result<ReportedRun> {
    let result = row.result;
    let mut run = figures(result, "e2el");
    run.served_model = result.at("model_id").text();
    run.failed = result.at("failed").count();
    // `num_prompts` is what was asked for, and a dataset can run out, so `failed` comes first.
    if run.failed.is_none() {
        run.num_requests = result.at("num_prompts").count();
    }
    if let (Some(end), Some(duration_s)) = (result.at("date").text(), run.duration_s) {
        run.local_start = compact_time(&end, duration_s);
    }
    // A ramp leaves `request_rate` at its default of `inf`.
    if let Some(strategy) = result.at("ramp_up_strategy").text() {
        let rate = |key: &str| result.at(key).number();
        run.ramp = Some(Ramp { strategy, start_rate: rate("ramp_up_start_rps"), end_rate: rate("ramp_up_end_rps") });
    }
    let is_swept = result.at("run_number").exists();
    for (key, value) in result.members().filter(|(key, _)| !OWN_KEY.is_match(key)) {
        // A fraction under an unknown key is more likely a newer version's result than a setting.
        if is_swept || !value.0.is_f64() || key.starts_with("price_") {
            run.add_metadata(key, value);
        }
    }
    // A plain Poisson arrival is 1. Anything else is another kind of load.
    if let Some(burstiness) = result.at("burstiness").number().filter(|&burstiness| burstiness != 1.0) {
        run.metadata.insert("burstiness".into(), burstiness.to_string());
    }
    if let Some(printed) = serving::printed_part(result) {
        serving::complete(&mut run, result);
        run.report.model_alias = printed.at("served_model_name").text();
        set_workload(&mut run, printed);
    }
    Ok(run)
}

/// It prints the lengths of every dataset, whichever ran. `--input-len` and `--output-len` overrule them.
fn set_workload(run: &mut ReportedRun, arguments: Json) {
    run.dataset = arguments.at("dataset_name").text();
    let Some(dataset) = run.dataset.as_deref() else { return };
    let length = |name: &str| arguments.first(&[name, &format!("{dataset}_{name}")]).number();
    run.asked_prompt_tokens = match dataset {
        "random" => length("input_len").map(|tokens| tokens + length("prefix_len").unwrap_or(0.0)),
        "sonnet" => length("input_len"),
        _ => None,
    };
    run.asked_output_tokens = length("output_len");
    // A range ratio of 0 or 1 is one length, in newer and older versions. What others mean differs between them.
    let is_one_length = length("range_ratio").is_none_or(|ratio| ratio == 0.0 || ratio == 1.0);
    if is_one_length && *arguments.at("ignore_eos").0 == "True" {
        run.planned_output_tokens = run.asked_output_tokens;
    }
}

/// The load and the figures, whose keys the harnesses that grew from this one have kept.
pub fn figures(result: Json, e2e_name: &str) -> ReportedRun {
    let has_output = !generates_no_tokens(result.at("backend"));
    ReportedRun {
        load: Some(Load::new(result.at("request_rate").number(), result.at("max_concurrency").count())),
        completed: result.at("completed").count(),
        duration_s: result.at("duration").number(),
        prompt_tokens: result.at("total_input_tokens").count(),
        output_tokens: if has_output { result.at("total_output_tokens").count() } else { None },
        requests_per_s: result.at("request_throughput").number(),
        output_tok_s: result.at("output_throughput").number(),
        total_tok_s: result.first(&["total_token_throughput", "total_throughput"]).number(),
        latencies: Latencies {
            ttft: distribution(result, "ttft"),
            tpot: distribution(result, "tpot"),
            itl: distribution(result, "itl"),
            e2e: distribution(result, e2e_name),
        },
        ..ReportedRun::default()
    }
}

/// From keys such as `p99_ttft_ms`. One without `_ms` is in seconds, as InferenceX writes them.
fn distribution(result: Json, metric: &str) -> Distribution {
    let mut distribution = Distribution::default();
    for (key, value) in result.members() {
        let Some((statistic, rest)) = key.split_once('_') else { continue };
        match rest.strip_prefix(metric) {
            Some("_ms") => distribution.add(statistic, value.number()),
            Some("") if !result.has(&format!("{key}_ms")) => distribution.add(statistic, ms(value.number())),
            _ => {}
        }
    }
    distribution
}

/// One request's items of the parallel lists.
#[derive(Default)]
struct ListedRequest {
    request: ReportedRequest,
    ttft_s: Option<f64>,
    decode_s: Option<f64>,
    latency_s: Option<f64>,
}

impl ListedRequest {
    fn add(&mut self, list: &str, value: Json) {
        match list {
            "input_lens" => self.request.prompt_tokens = value.count(),
            "output_lens" => self.request.output_tokens = value.count(),
            "errors" => self.request.error = value.text(),
            "ttfts" => self.ttft_s = value.number(),
            "itls" if value.exists() => self.decode_s = value.items().map(|gap| gap.0.as_f64()).sum(),
            "start_times" => self.request.start_s = value.number(),
            "latencies" => self.latency_s = value.number(),
            _ => {}
        }
    }

    fn finish(mut self) -> ReportedRequest {
        // A failure may have no message, but it never has output, which `timed` sees.
        self.request.ok = Some(self.request.error.is_none());
        let streamed_s = match (self.ttft_s, self.decode_s) {
            (Some(ttft_s), Some(decode_s)) if ttft_s > 0.0 => Some(ttft_s + decode_s),
            _ => None,
        };
        let e2e_ms = ms(self.latency_s.or(streamed_s));
        self.request.timed(Timings { ttft_ms: ms(self.ttft_s), e2e_ms, ..Timings::default() })
    }
}

/// The lists come one after another, so their numbers are held until the last has passed.
pub fn requests<'a>(result: Json, items: Items<'a>) -> Box<dyn Iterator<Item = ReportedRequest> + 'a> {
    let has_output = !generates_no_tokens(result.at("backend"));
    let mut by_position = BTreeMap::<i64, ListedRequest>::new();
    for item in items {
        let list = item.list.as_deref().unwrap_or_default();
        if list != "generated_texts" && (has_output || list != "output_lens") {
            let listed = by_position.entry(item.position).or_default();
            listed.request.source_line = listed.request.source_line.or(item.source_line);
            listed.add(list, Json(&parsed(&item.item_json)));
        }
    }
    Box::new(by_position.into_values().map(ListedRequest::finish))
}
