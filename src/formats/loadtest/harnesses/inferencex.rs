//! The aggregates of InferenceX, once InferenceMAX: vLLM's latencies in seconds, with rates per GPU and no counts.

use std::sync::LazyLock;

use anyhow::{Context, Result};
use regex::Regex;

use super::vllm;
use crate::formats::json::has_keys;
use crate::formats::loadtest::harness::{
    Content, Harness, HarnessFile, Mapping, ObjectKind, Objects, ResultMapping, ResultRow, Traits,
};
use crate::formats::loadtest::lookup::Json;
use crate::formats::loadtest::report::{Report, ReportKind};
use crate::formats::loadtest::run::{Load, ReportedRun};
use crate::stats::{ratio, relative_gap};

pub const HARNESS: Harness = Harness {
    name: "inferencex",
    files: &[HarnessFile::new("inferencex", 1, Content::Results, |head| has_keys(head, &MARKS))],
    objects: Some(Objects::Flat { identify, request_lists: &[] }),
    mapping: Mapping::Results(ResultMapping::new(run)),
    traits: Traits::NONE,
};

const MARKS: [&str; 3] = ["hw", "conc", "tput_per_gpu"];
/// The keys that describe the system, each with its tag.
const SETTINGS: [(&str, &str); 16] = [
    ("precision", "quantization"),
    ("image", "image"),
    ("tp", "tp"),
    ("pp", "pp"),
    ("ep", "ep"),
    ("dp_attention", "dp_attention"),
    ("spec_decoding", "spec_decoding"),
    ("mtp", "mtp"),
    ("prefill_num_workers", "prefill_workers"),
    ("prefill_tp", "prefill_tp"),
    ("prefill_ep", "prefill_ep"),
    ("prefill_dp_attention", "prefill_dp_attention"),
    ("decode_num_workers", "decode_workers"),
    ("decode_tp", "decode_tp"),
    ("decode_ep", "decode_ep"),
    ("decode_dp_attention", "decode_dp_attention"),
];
/// How far the output's share of the tokens may be from the share that the lengths give it.
const SHARE_SLACK: f64 = 0.15;

static LENGTHS_IN_NAME: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)(?:^|[^0-9a-z])([0-9]{1,4})k([0-9]{1,4})k(?:$|[^0-9a-z])").expect("a valid pattern")
});

fn identify(object: Json) -> Result<Option<ObjectKind>> {
    Ok(if MARKS.iter().all(|key| object.has(key)) { Some(ObjectKind::Result) } else { None })
}

fn run(row: &ResultRow) -> Result<ReportedRun> {
    let result = row.result;
    let gpus = gpu_count(result)
        .context("this run is left out: its rates are per GPU, and neither `tp` nor `num_decode_gpu` counts them")?;
    let (asked_prompt_tokens, asked_output_tokens) = lengths(row).unzip();
    let total_tok_s = result.at("tput_per_gpu").number().map(|each| each * gpus as f64);
    let mut run = ReportedRun {
        served_model: result.at("model").text(),
        load: result.at("conc").count().map(|clients| Load::new(None, Some(clients))),
        may_lack_count: true,
        asked_prompt_tokens,
        asked_output_tokens,
        total_tok_s,
        output_tok_s: output_tok_s(row, gpus, total_tok_s),
        latencies: vllm::figures(result, "e2el").latencies,
        report: Report::of(ReportKind::Wrapper),
        ..ReportedRun::default()
    };
    describe_system(&mut run, result, gpus);
    Ok(run)
}

/// With several nodes the two kinds of worker are counted. On one, `tp` is all GPUs, whatever `ep` says.
fn gpu_count(result: Json) -> Option<i64> {
    let count = |key: &str| result.at(key).count();
    let of_workers = count("num_prefill_gpu").unwrap_or(0) + count("num_decode_gpu").unwrap_or(0);
    if of_workers > 0 {
        return Some(of_workers);
    }
    count("tp")?.checked_mul(count("pp").unwrap_or(1)).filter(|&gpus| gpus > 0)
}

/// Older files have them only in a name, as `1k8k`.
fn lengths(row: &ResultRow) -> Option<(f64, f64)> {
    row.result.at("isl").number().zip(row.result.at("osl").number()).or_else(|| {
        let named = LENGTHS_IN_NAME.captures_iter(row.path).last()?;
        let tokens = |group: usize| Some(named[group].parse::<f64>().ok()? * 1024.0);
        tokens(1).zip(tokens(2))
    })
}

/// A disaggregated system's output rate is per decoding GPU. Where the file does not count those, or their count does
/// not fit the lengths, the lengths give the output's share of all tokens.
fn output_tok_s(row: &ResultRow, gpus: i64, total_tok_s: Option<f64>) -> Option<f64> {
    let result = row.result;
    let of_gpus = |gpus: i64| Some(result.at("output_tput_per_gpu").number()? * gpus as f64);
    let decoding = result.at("num_decode_gpu").count().filter(|&gpus| gpus > 0);
    let is_dynamo = result.at("framework").text().is_some_and(|framework| framework.starts_with("dynamo"));
    if decoding.is_none() && !is_dynamo && !result.at("disagg").is_true() {
        return of_gpus(gpus);
    }
    let by_lengths = lengths(row).and_then(|(prompt, output)| Some(total_tok_s? * ratio(output, prompt + output)?));
    let fits = |rate: &f64| by_lengths.is_none_or(|expected| relative_gap(*rate, expected) <= SHARE_SLACK);
    decoding.and_then(of_gpus).filter(fits).or(by_lengths)
}

fn describe_system(run: &mut ReportedRun, result: Json, gpus: i64) {
    for (key, tag) in SETTINGS {
        // A newer file that spells out a default is of the same system as an older one that does not.
        let is_default =
            |value: &str| ["false", "none", "off"].contains(&value) || (value == "1" && key.ends_with("ep"));
        if result.at(key).text().is_some_and(|value| !is_default(&value)) {
            run.add_metadata(tag, result.at(key));
        }
    }
    run.metadata.insert("gpu_count".into(), gpus.to_string());
    // `hw` names a pool of machines, such as `b200-trt`.
    if let Some(pool) = result.at("hw").text() {
        let gpu = pool.split_once('-').map_or(pool.as_str(), |(gpu, _)| gpu);
        run.metadata.insert("gpu_model".into(), gpu.to_uppercase());
    }
    if let Some(framework) = result.at("framework").text() {
        run.metadata.insert("engine".into(), if framework == "trt" { "trtllm".into() } else { framework.into() });
    }
}
