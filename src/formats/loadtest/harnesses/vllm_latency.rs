//! `vllm bench latency`, which times one batch again and again. It names no model, lengths or batch size.

use std::sync::LazyLock;

use anyhow::{Context, Result};
use regex::Regex;

use crate::formats::json::has_keys;
use crate::formats::loadtest::console::vllm_offline::{self, ARGUMENTS};
use crate::formats::loadtest::harness::{
    Content, Harness, HarnessFile, Mapping, ObjectKind, Objects, ResultMapping, ResultRow, Traits,
};
use crate::formats::loadtest::latency::ms;
use crate::formats::loadtest::lookup::Json;
use crate::formats::loadtest::run::{Load, ReportedRun};

pub const HARNESS: Harness = Harness {
    name: "vllm_latency",
    files: &[HarnessFile::new("vllm_latency", 1, Content::Results, |head| {
        has_keys(head, &["avg_latency", "latencies", "percentiles"])
    })],
    objects: Some(Objects::Flat { identify, request_lists: &[] }),
    mapping: Mapping::Results(ResultMapping::new(run)),
    traits: Traits::NONE,
};

static BATCH_IN_NAME: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)(?:^|[^0-9a-z])(?:bs|batch(?:[-_]?size)?)[-_=]?([0-9]{1,6})(?:$|[^0-9a-z])")
        .expect("a valid pattern")
});

/// `latencies` has gone to the lists of requests by now.
fn identify(object: Json) -> Result<Option<ObjectKind>> {
    Ok(if object.has("avg_latency") && object.has("percentiles") { Some(ObjectKind::Result) } else { None })
}

/// Its times are in seconds, and each is of a whole batch.
fn run(row: &ResultRow) -> Result<ReportedRun> {
    let result = row.result;
    let named = BATCH_IN_NAME.captures_iter(row.path).last().and_then(|named| named[1].parse().ok());
    let batch = result.at(ARGUMENTS).at("batch_size").count().or(named);
    let mut run = ReportedRun {
        is_offline: true,
        may_lack_count: true,
        load: batch.map(|batch| Load::new(None, Some(batch))),
        notes: vec!["Its latency is that of a whole batch."],
        ..ReportedRun::default()
    };
    let mean_s = result.at("avg_latency").number().context("this run is left out: its `avg_latency` is no number")?;
    run.latencies.e2e.mean_ms = ms(Some(mean_s));
    for (percent, seconds) in result.at("percentiles").members() {
        run.latencies.e2e.add(&format!("p{percent}"), ms(seconds.number()));
    }
    vllm_offline::complete(&mut run, result);
    Ok(run)
}
