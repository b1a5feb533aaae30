//! GenAI-Perf, whose summary AIPerf inherited.

use anyhow::Result;

use super::aiperf;
use crate::formats::json::has_keys;
use crate::formats::loadtest::harness::{
    Content, Harness, HarnessFile, Mapping, ObjectKind, Objects, ResultMapping, ResultRow, Traits,
};
use crate::formats::loadtest::lookup::Json;
use crate::formats::loadtest::run::ReportedRun;

pub const HARNESS: Harness = Harness {
    name: "genai_perf",
    files: &[HarnessFile::new("genai_perf", 2, Content::Results, is_summary)],
    objects: Some(Objects::Flat { identify, request_lists: &[] }),
    mapping: Mapping::Results(ResultMapping::new(run)),
    traits: Traits::NONE,
};

fn is_summary(head: &[u8]) -> bool {
    has_keys(head, &["input_config", "request_latency", "unit"])
}

fn identify(object: Json) -> Result<Option<ObjectKind>> {
    let is_summary = object.has("input_config") && object.at("request_latency").has("unit");
    Ok(if is_summary { Some(ObjectKind::Result) } else { None })
}

/// Older files have the load at the top of `input_config`.
fn run(row: &ResultRow) -> Result<ReportedRun> {
    let mut run = aiperf::run(row)?;
    run.load = run.load.or(aiperf::load(row.result.at("input_config")));
    Ok(run)
}
