//! `vllm bench throughput`, which hands all its prompts to the engine at once. It names no model and no lengths.

use anyhow::Result;

use crate::formats::json::has_keys;
use crate::formats::loadtest::console::vllm_offline::{self, ARGUMENTS};
use crate::formats::loadtest::harness::{
    Content, Harness, HarnessFile, Mapping, ObjectKind, Objects, ResultMapping, ResultRow, Traits,
};
use crate::formats::loadtest::lookup::Json;
use crate::formats::loadtest::run::{Load, ReportedRun};

pub const HARNESS: Harness = Harness {
    name: "vllm_throughput",
    files: &[
        HarnessFile::new("vllm_throughput", 1, Content::Results, |head| has_keys(head, &MARKS)),
        // It reads those of `vllm bench latency` too.
        HarnessFile::Console(&vllm_offline::CONSOLE),
    ],
    objects: Some(Objects::Flat { identify, request_lists: &[] }),
    mapping: Mapping::Results(ResultMapping::new(run)),
    traits: Traits::NONE,
};

const MARKS: [&str; 4] = ["elapsed_time", "num_requests", "total_num_tokens", "tokens_per_second"];

fn identify(object: Json) -> Result<Option<ObjectKind>> {
    Ok(if MARKS.iter().all(|key| object.has(key)) { Some(ObjectKind::Result) } else { None })
}

/// Its file counts the tokens of the prompts and the output together. Only what it prints may part them.
fn run(row: &ResultRow) -> Result<ReportedRun> {
    let result = row.result;
    let requests = result.at("num_requests").count().or(result.at(ARGUMENTS).at("num_prompts").count());
    let mut run = ReportedRun {
        is_offline: true,
        load: requests.map(|batch| Load::new(None, Some(batch))),
        num_requests: requests,
        completed: requests,
        duration_s: result.at("elapsed_time").number(),
        requests_per_s: result.at("requests_per_second").number(),
        prompt_tokens: result.at("prompt_tokens").count(),
        output_tokens: result.at("output_tokens").count(),
        output_tok_s: result.at("output_tokens_per_second").number(),
        total_tok_s: result.at("tokens_per_second").number(),
        ..ReportedRun::default()
    };
    vllm_offline::complete(&mut run, result);
    Ok(run)
}
