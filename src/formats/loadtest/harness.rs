//! The public harnesses' files: how each is recognised, and the two bronze tables that they share.

use std::io::{BufRead, Read};

use anyhow::{Result, ensure};
use memchr::memmem;

use super::folder_of;
use super::kind::AIPERF_MARKS;
use super::results::{parse_report, parse_requests, parse_results, parse_yaml_as_json};
use crate::formats::json::{MAX_VALUE_BYTES, has_key, starts_like_json};
use crate::formats::{Format, Identity};
use crate::table::{Output, Text, View, table};

table! {
    /// One row per result object that a load-test harness wrote. Most are runs.
    pub struct HarnessResult in "bronze_harness_results", PerFile, key(run_index) {
        /// Its position in the file, from 0.
        run_index: i64,
        /// The line on which it starts; null in YAML.
        source_line: Option<i64>,
        /// The harness, such as `vllm`, or a companion of its runs, such as `aiperf_aggregate`.
        kind: Text,
        /// How many requests it lists.
        n_requests: i64,
        /// Its fields, without the lists of requests.
        result_json: Text,
        /// The fields of the GuideLLM report around it, without `benchmarks`.
        report_json: Option<Text>,
    }
}

table! {
    /// One row per item of a harness's per-request lists. An item is a whole request, except in the parallel lists
    /// of vLLM and SGLang, where it is one of its fields.
    pub struct HarnessItem in "bronze_harness_requests", PerFile, key(item_index) {
        /// Its position among all items of the file, from 0.
        item_index: i64,
        /// The result that holds it; null in a file of requests only.
        run_index: Option<i64>,
        /// The list that holds it, such as `ttfts` or `successful`; null in a file of requests only.
        list: Option<Text>,
        /// Its position in that list, from 0.
        position: i64,
        /// The line on which it starts; null in YAML.
        source_line: Option<i64>,
        /// The item.
        item_json: Text,
    }
}

const fn format(
    dataset: &'static str,
    recognise: fn(&[u8]) -> bool,
    parse: fn(&mut dyn BufRead, &mut Output) -> Result<()>,
) -> Format {
    let tables = &[HarnessResult::TABLE, HarnessItem::TABLE];
    Format { dataset, version: 1, tables, identity: Identity::Bytes, recognise, parse }
}

/// Reruns of inference-perf save equal configurations, and each folder needs its own. Equal runs still count once.
const fn once_per_folder(format: Format) -> Format {
    Format { identity: Identity::Observation(|path, _| folder_of(path).into()), ..format }
}

/// Whether the head is JSON with every key of `all`, and one of `any` unless that is empty.
fn has_keys(head: &[u8], all: &[&str], any: &[&str]) -> bool {
    starts_like_json(head)
        && all.iter().all(|key| has_key(head, key))
        && (any.is_empty() || any.iter().any(|key| has_key(head, key)))
}

fn contains(head: &[u8], text: &str) -> bool {
    memmem::find(head, text.as_bytes()).is_some()
}

/// Keys of a GuideLLM report of any version, in whichever order they were written. The last is from 0.1.
const GUIDELLM_MARKS: [&str; 4] = ["guidellm_version", "request_totals", "inter_token_latency_ms", "decode_times"];

pub const GUIDELLM: Format = format(
    "guidellm",
    |head| {
        has_keys(head, &["benchmarks"], &[])
            && (contains(head, "\"generative_benchmark\"") || has_keys(head, &[], &GUIDELLM_MARKS))
    },
    parse_report,
);

pub const AIPERF_REQUESTS: Format = format(
    "aiperf_requests",
    |head| has_keys(head, &["metadata", "metrics"], &["x_request_id", "worker_id"]) && !has_key(head, "input_config"),
    parse_requests,
);

pub const AIPERF: Format = format(
    "aiperf",
    |head| {
        has_keys(head, &["input_config"], &AIPERF_MARKS)
            || has_keys(head, &["aiperf_version"], &["aggregation_type", "request_latency"])
    },
    parse_results,
);

pub const GENAI_PERF: Format =
    format("genai_perf", |head| has_keys(head, &["input_config", "request_latency", "unit"], &[]), parse_results);

pub const INFERENCE_PERF: Format = once_per_folder(format(
    "inference_perf",
    |head| {
        has_keys(head, &["load_summary", "successes"], &[])
            || has_keys(head, &["stages", "load", "server", "model_name"], &[])
    },
    parse_results,
));

pub const INFERENCE_PERF_REQUESTS: Format = format(
    "inference_perf_requests",
    |head| has_keys(head, &["start_time", "end_time", "request", "response", "info", "error"], &[]),
    parse_requests,
);

pub const LLMPERF: Format =
    format("llmperf", |head| has_keys(head, &["results_num_completed_requests"], &[]), parse_results);

pub const LLMPERF_REQUESTS: Format =
    format("llmperf_requests", |head| has_keys(head, &["ttft_s", "end_to_end_latency_s"], &[]), parse_requests);

pub const VLLM_STARTUP: Format =
    format("vllm_startup", |head| has_keys(head, &[], &["cold_startup_times", "warm_startup_times"]), parse_results);

pub const SGLANG: Format =
    format("sglang", |head| has_keys(head, &["total_output_tokens_retokenized"], &[]), parse_results);

pub const VLLM_SERVE: Format = format(
    "vllm_serve",
    |head| {
        has_keys(head, &["completed", "duration"], &["model_id", "num_prompts", "generated_texts"])
            || has_keys(head, &["model_id", "num_prompts"], &[])
            || has_keys(head, &["benchmark_values", "extra_info"], &[])
    },
    parse_results,
);

/// A GuideLLM report, or the configuration that inference-perf saves beside its reports.
pub const YAML: Format = once_per_folder(format("harness_yaml", recognise_yaml, parse_yaml));

fn recognise_yaml(head: &[u8]) -> bool {
    let is_filler = |line: &&[u8]| line.is_empty() || line.starts_with(b"#") || line.starts_with(b"---");
    let mut lines = head.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii_end);
    let Some(first) = lines.find(|line| !is_filler(line)) else { return false };
    let key_length = first.iter().take_while(|&&byte| byte.is_ascii_lowercase() || byte == b'_').count();
    let has_top = |key: &str| first.starts_with(key.as_bytes()) || contains(head, &format!("\n{key}"));
    let is_guidellm = || {
        has_top("benchmarks:")
            && (contains(head, "generative_benchmark") || GUIDELLM_MARKS.iter().any(|mark| contains(head, mark)))
    };
    let is_config =
        || has_top("load:") && has_top("server:") && contains(head, "stages:") && contains(head, "model_name:");
    first.get(key_length) == Some(&b':') && (is_guidellm() || is_config())
}

/// YAML cannot be streamed, so it has the size limit of one JSON value.
fn parse_yaml(input: &mut dyn BufRead, output: &mut Output) -> Result<()> {
    let mut bytes = Vec::new();
    input.take(MAX_VALUE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    ensure!(
        bytes.len() <= MAX_VALUE_BYTES,
        "YAML is read up to {} MiB; save the report as JSON, which has no limit",
        MAX_VALUE_BYTES >> 20
    );
    let document: serde_norway::Value = serde_norway::from_str(&String::from_utf8_lossy(&bytes))?;
    parse_yaml_as_json(serde_json::to_value(document)?, output)
}
