//! What one JSON object of a harness is, by its keys, and whether we know its schema version.

use anyhow::{Result, bail, ensure};
use itertools::Itertools;
use serde_json::Value;

use super::Object;

pub const GUIDELLM: &str = "guidellm";
pub const AIPERF: &str = "aiperf";
pub const GENAI_PERF: &str = "genai_perf";
pub const INFERENCE_PERF: &str = "inference_perf";
pub const INFERENCE_PERF_CONFIG: &str = "inference_perf_config";
pub const LLMPERF: &str = "llmperf";
pub const SGLANG: &str = "sglang";
pub const VLLM: &str = "vllm";
pub const VLLM_STARTUP: &str = "vllm_startup";
const AIPERF_AGGREGATE: &str = "aiperf_aggregate";
const INFERENCE_PERF_SERVER: &str = "inference_perf_server";
const VLLM_PYTORCH: &str = "vllm_pytorch";

pub(super) const AIPERF_MARKS: [&str; 4] = ["aiperf_version", "was_cancelled", "error_summary", "records"];
const VLLM_MARKS: [&str; 3] = ["model_id", "completed", "duration"];

/// The first kind that fits. GuideLLM is told by its `benchmarks` list, before its object ends.
pub(super) fn of(object: &Object) -> Result<&'static str> {
    let has = |key: &str| object.contains_key(key);
    let has_inner = |key: &str, inner: &str| object.get(key).is_some_and(|outer| outer.get(inner).is_some());
    Ok(if has("aiperf_version") && has_inner("metadata", "aggregation_type") {
        AIPERF_AGGREGATE
    } else if has("aiperf_version") || (has("input_config") && AIPERF_MARKS.into_iter().any(has)) {
        check_version("AIPerf", object.get("schema_version"), &["1.0", "1.1", "1.2", "1.3", "1.4"])?;
        AIPERF
    } else if has("input_config") && has_inner("request_latency", "unit") {
        GENAI_PERF
    } else if has("load_summary") && has("successes") && has("failures") {
        if has_inner("successes", "latency") || has_inner("load_summary", "count") {
            INFERENCE_PERF
        } else {
            INFERENCE_PERF_SERVER
        }
    } else if has_inner("load", "stages") && has_inner("server", "model_name") {
        INFERENCE_PERF_CONFIG
    } else if has("results_num_completed_requests") {
        check_version("llmperf", object.get("version"), &["2023-08-31"])?;
        LLMPERF
    } else if has("cold_startup_times") || has("warm_startup_times") {
        VLLM_STARTUP
    } else if has("total_output_tokens_retokenized") {
        SGLANG
    } else if has("benchmark") && has_inner("metric", "benchmark_values") {
        VLLM_PYTORCH
    } else if VLLM_MARKS.into_iter().any(has) {
        let missing = VLLM_MARKS.into_iter().filter(|key| !has(key)).join("`, `");
        ensure!(missing.is_empty(), "this looks like a vLLM result, but has no `{missing}`");
        VLLM
    } else {
        bail!("this object is no result of a known harness; its keys are: {}", object.keys().take(8).join(", "))
    })
}

/// Why an object of this kind is kept in bronze only.
pub(super) fn not_a_run(kind: &str) -> Option<&'static str> {
    match kind {
        AIPERF_AGGREGATE => Some("it is AIPerf's aggregate of several runs, each of which has its own file"),
        INFERENCE_PERF_SERVER => Some("it is the server's view of an inference-perf run, not the client's"),
        VLLM_PYTORCH => Some("it repeats a vLLM result in the PyTorch dashboard's shape"),
        _ => None,
    }
}

pub(super) fn check_guidellm_version(report: &Object) -> Result<()> {
    check_version("GuideLLM", report.get("metadata").and_then(|metadata| metadata.get("version")), &["1", "2"])
}

fn check_version(harness: &str, version: Option<&Value>, known: &[&str]) -> Result<()> {
    let Some(version) = version.filter(|version| !version.is_null()) else { return Ok(()) };
    let version = version.as_str().map_or_else(|| version.to_string(), str::to_owned);
    ensure!(
        known.iter().any(|known| known.trim_end_matches(".0") == version.trim_end_matches(".0")),
        "{harness} schema version {version} is not supported (known: {}); a benchlake that supports it will load the file",
        known.join(", ")
    );
    Ok(())
}
