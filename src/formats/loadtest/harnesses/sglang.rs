//! SGLang's `bench_serving`, which grew from vLLM's. What it prints is read with vLLM's, since the two look alike.

use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;
use serde_json::Value;

use super::vllm;
use crate::digest;
use crate::formats::json::has_keys;
use crate::formats::loadtest::console::serving::{self, KeptArguments};
use crate::formats::loadtest::harness::{
    Content, Harness, HarnessFile, Mapping, ObjectKind, Objects, ResultMapping, ResultRow, Traits,
};
use crate::formats::loadtest::lookup::{Json, whole};
use crate::formats::loadtest::run::{ReportedRun, ServerAccount, file_name};
use crate::stats::ratio;

pub const HARNESS: Harness = Harness {
    name: "sglang",
    files: &[HarnessFile::new("sglang", 2, Content::Results, |head| has_keys(head, &[RECOUNTED_TOKENS]))],
    objects: Some(Objects::Flat { identify, request_lists: vllm::REQUEST_LISTS }),
    mapping: Mapping::Results(ResultMapping { requests: Some(vllm::requests), ..ResultMapping::new(run) }),
    traits: Traits { appends: true, has_own_tpot: true, ..Traits::NONE },
};

pub const ARGUMENTS: KeptArguments = KeptArguments {
    as_in_json: &[
        ("request_rate", "request_rate"),
        ("tag", "tag"),
        ("dataset_name", "dataset_name"),
        ("random_input_len", "random_input_len"),
        ("random_output_len", "random_output_len"),
        ("random_range_ratio", "random_range_ratio"),
        ("sharegpt_output_len", "sharegpt_output_len"),
    ],
    printed_only: &["seed", "model", "served_model_name", "num_prompts", "disable_ignore_eos"],
};

pub const RECOUNTED_TOKENS: &str = "total_output_tokens_retokenized";
/// A recount of whole replies is at least this share of their tokens.
const RECOUNT_ACCURACY: f64 = 0.9;
/// The members of `server_info` that become tags.
const SERVER_TAGS: [&str; 5] = ["tp_size", "dp_size", "pp_size", "quantization", "speculative_algorithm"];
/// Behind a router, `server_info` lists the workers of each role.
const ROLES: [&str; 2] = ["prefill", "decode"];
/// A server draws its seed from 0 to 2^30 at each start. People choose smaller ones.
const LEAST_DRAWN_SEED: i64 = 2_000_000;

/// Members of `server_info` that say where or when a server ran, what it logged or what it measured, and not how it serves.
static INCIDENTAL_SETTING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"(?x)^(model_path|tokenizer_path|served_model_name|version|status|base_gpu_id|node_rank|max_total_num_tokens
        |max_req_input_len|file_storage_path|last_gen_throughput|avg_spec_accept_length)$
        |(^|_)(host|ip|addr|url|ports?|dir|file|key|seed|log|logging|metrics|time|timeout|ib_device)($|_)",
    )
    .expect("a valid pattern")
});

fn identify(object: Json) -> Result<Option<ObjectKind>> {
    Ok(if object.has(RECOUNTED_TOKENS) { Some(ObjectKind::Result) } else { None })
}

fn run(row: &ResultRow) -> Result<ReportedRun> {
    let result = row.result;
    let mut run = vllm::figures(result, "e2e_latency");
    // A replayed trace has arrival times of its own.
    if *result.at("request_rate").0 == "trace" {
        run.load = None;
    }
    run.num_requests = if row.n_listed > 0 { Some(row.n_listed) } else { requests_in_name(row.path, result) };
    run.delivered_output_tokens = delivered_tokens(&run, result);
    run.dataset = result.at("dataset_name").text();
    set_lengths(&mut run, result);
    for key in ["backend", "tag"] {
        run.add_metadata(key, result.at(key));
    }
    let info = result.at("server_info");
    let worker = if info.at("decode.0").exists() { info.at("decode.0") } else { info };
    run.served_model = worker.first(&["served_model_name", "model_path"]).text();
    run.server = server_account(info, worker);
    run.report.model_alias = worker.at("model_path").text();
    if let Some(printed) = serving::printed_part(result) {
        serving::complete(&mut run, result);
        add_arguments(&mut run, printed);
    }
    Ok(run)
}

fn add_arguments(run: &mut ReportedRun, arguments: Json) {
    run.served_model = arguments.first(&["served_model_name", "model"]).text();
    run.report.model_alias = arguments.at("model").text();
    // Other datasets take their size from elsewhere, or may run out.
    if matches!(run.dataset.as_deref(), Some("random" | "random-ids" | "sharegpt")) {
        run.num_requests = arguments.at("num_prompts").count();
    }
    if *arguments.at("disable_ignore_eos").0 == "True" {
        run.planned_output_tokens = None;
    }
}

/// It counts no failures, but the name that it gives a file has the requests sent: `sglang_0416_200_1024_512.jsonl`.
fn requests_in_name(path: &str, result: Json) -> Option<i64> {
    let rest = file_name(path).strip_prefix(result.at("backend").0.as_str()?)?.strip_prefix('_')?;
    let (day, rest) = rest.split_once('_')?;
    let (sent, rest) = rest.split_once('_')?;
    let dataset = result.at("dataset_name").0.as_str()?;
    let ending = if dataset.starts_with("random") {
        format!("{}_{}.jsonl", result.at("random_input_len").count()?, result.at("random_output_len").count()?)
    } else {
        format!("{dataset}.jsonl")
    };
    let sent = i64::from(sent.parse::<u32>().ok()?);
    let is_own_name = day.len() == 4 && day.parse::<u16>().is_ok() && rest.starts_with(&ending);
    if is_own_name && sent >= result.at("completed").count()? { Some(sent) } else { None }
}

/// Its OpenAI backends book `max_tokens` for a reply that gives no usage, however early it stopped. Two other counts
/// each fall short at times: the recount of the text if that is noise, and the chunks of the stream if they hold
/// several tokens. So the higher is taken, and only where it is far below the booked one.
fn delivered_tokens(run: &ReportedRun, result: Json) -> Option<i64> {
    let recounted = result.at(RECOUNTED_TOKENS).count()?;
    let delivered = match streamed_chunks(run) {
        Some(chunks) => recounted.max(chunks),
        // The native backend has the server's own count.
        None if matches!(result.at("backend").0.as_str(), Some("sglang" | "sglang-native")) => return None,
        None => recounted,
    };
    if (delivered as f64) < run.output_tokens? as f64 * RECOUNT_ACCURACY { Some(delivered) } else { None }
}

/// A request's gaps add up to its time after the first chunk.
fn streamed_chunks(run: &ReportedRun) -> Option<i64> {
    let latencies = &run.latencies;
    let gaps = ratio(latencies.e2e.mean_ms? - latencies.ttft.mean_ms?, latencies.itl.mean_ms?)?;
    whole((gaps + 1.0) * run.completed? as f64)
}

/// Older versions write the lengths of every dataset, whichever ran.
fn set_lengths(run: &mut ReportedRun, result: Json) {
    match run.dataset.as_deref().unwrap_or_default() {
        "random" | "random-ids" => {
            run.asked_prompt_tokens = result.at("random_input_len").number();
            run.asked_output_tokens = result.at("random_output_len").number();
            // They are upper bounds unless the range is a single value.
            if result.at("random_range_ratio").number() == Some(1.0) {
                run.planned_prompt_tokens = run.asked_prompt_tokens;
                run.planned_output_tokens = run.asked_output_tokens;
            }
        }
        "sharegpt" => {
            run.asked_output_tokens = result.at("sharegpt_output_len").number();
            run.planned_output_tokens = run.asked_output_tokens;
        }
        _ => {}
    }
}

fn server_account(info: Json, worker: Json) -> ServerAccount {
    let mut account = ServerAccount::default();
    if worker.at("model_path").exists() {
        account.tags.insert("engine".into(), "sglang".into());
    }
    if let Some(version) = worker.at("version").text() {
        account.tags.insert("engine_version".into(), version.into());
    }
    // One worker's parallelism is not that of a system of several, so behind a router it is only a setting.
    for (key, value) in settings(info) {
        let kept_in = if SERVER_TAGS.contains(&key) { &mut account.tags } else { &mut account.settings };
        kept_in.insert(key.into(), value);
    }
    for role in ROLES {
        let n_workers = info.at(role).items().count();
        if n_workers > 0 {
            account.tags.insert(format!("{role}_workers"), n_workers.to_string());
        }
        for (key, value) in settings(info.at(role).at("0")) {
            account.settings.insert(format!("{role}.{key}"), value);
        }
    }
    account.boot = boot(info, &account);
    account
}

/// In case a large seed was chosen after all, the settings and the size of the KV cache must be the same too.
fn boot(info: Json, account: &ServerAccount) -> Option<String> {
    let mut servers: Vec<Json> = ROLES.iter().flat_map(|role| info.at(role).items()).collect();
    if servers.is_empty() {
        servers.push(info);
    }
    let mut marks = Vec::new();
    for server in servers {
        let seed = server.at("random_seed").count().filter(|&seed| seed >= LEAST_DRAWN_SEED)?;
        marks.push((seed, server.at("max_total_num_tokens").count(), server.at("model_path").text()));
    }
    Some(digest::short(&(marks, &account.tags, &account.settings)))
}

/// A switch that is off is left out, like one that a version does not have.
fn settings(server: Json<'_>) -> impl Iterator<Item = (&str, String)> {
    server.members().filter_map(|(key, value)| {
        let text = value.text()?;
        let is_left_out = *value.0 == Value::Bool(false) || INCIDENTAL_SETTING.is_match(key);
        if is_left_out { None } else { Some((key, text.into())) }
    })
}
