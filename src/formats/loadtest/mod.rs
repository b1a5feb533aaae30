//! Result files of load-test harnesses.

pub mod harness;
pub mod kind;
mod results;
pub mod sweep;

use anyhow::{Context, Result};
use serde_json::{Map, Value};

use super::Format;
use super::json::JsonReader;

pub const FORMATS: &[&Format] = &[
    &sweep::FORMAT,
    &harness::GUIDELLM,
    &harness::AIPERF_REQUESTS,
    &harness::AIPERF,
    &harness::GENAI_PERF,
    &harness::INFERENCE_PERF,
    &harness::INFERENCE_PERF_REQUESTS,
    &harness::LLMPERF,
    &harness::LLMPERF_REQUESTS,
    &harness::VLLM_STARTUP,
    &harness::SGLANG,
    &harness::VLLM_SERVE,
    &harness::YAML,
];

type Object = Map<String, Value>;

/// A finite number, also if it is written as text.
pub fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.trim().parse().ok()).filter(|number| number.is_finite())
}

pub fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// Reads the next value into an object.
fn keep_member(json: &mut JsonReader, key: &str, object: &mut Object) -> Result<()> {
    let raw = json.value()?;
    object.insert(key.into(), raw.parse().with_context(|| format!("line {}: `{key}`", raw.line))?);
    Ok(())
}

fn json_text(object: &Object) -> crate::table::Text {
    serde_json::to_string(object).expect("an object with text keys serialises").into()
}

#[cfg(test)]
mod tests;
