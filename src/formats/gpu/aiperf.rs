//! AIPerf's `gpu_telemetry_export.jsonl`: one GPU at one moment a line.

use std::io::BufRead;

use anyhow::{Context, Result};
use serde_json::Value;

use super::sample::{MIB_PER_GB, RawGpuSample};
use crate::formats::json::{JsonReader, has_keys};
use crate::formats::loadtest::harnesses::aiperf::{GPU_MEMORY_TOTAL_GB, GPU_MEMORY_USED_GB, GPU_PERCENT, GPU_WATTS};
use crate::formats::loadtest::lookup::Json;
use crate::formats::loadtest::run::unix_time;
use crate::formats::{Format, Identity};
use crate::table::{Output, View};

pub const FORMAT: Format = Format {
    dataset: "aiperf_gpu_telemetry",
    version: 1,
    tables: &[RawGpuSample::TABLE],
    identity: Identity::Log,
    recognise,
    parse,
};

const FIRST_RECORD_BYTES: usize = 4 << 10;

fn recognise(head: &[u8]) -> bool {
    has_keys(&head[..head.len().min(FIRST_RECORD_BYTES)], &["telemetry_data", "timestamp_ns", "gpu_index"])
}

fn parse(input: &mut dyn BufRead, output: &mut Output) -> Result<()> {
    JsonReader::new(input).top_level_values(|json| {
        let raw = json.value()?;
        match raw.parse::<Value>().and_then(|record| sample(Json(&record), raw.line)) {
            Ok(sample) => output.push(&sample),
            Err(cause) => output.bad_record(raw.line, cause),
        }
        Ok(())
    })
}

fn sample(record: Json, line: u64) -> Result<RawGpuSample> {
    let metric = |names: &[&str]| record.at("telemetry_data").first(names).number();
    let sampled_at = record.at("timestamp_ns").number().and_then(|ns| unix_time(ns / 1e9));
    Ok(RawGpuSample {
        source_line: line as i64,
        gpu: record.at("gpu_index").text().context("it has no `gpu_index`")?,
        sampled_at: sampled_at.context("its `timestamp_ns` is missing or no time")?,
        has_zone: true,
        host: record.at("hostname").text(),
        gpu_uuid: record.at("gpu_uuid").text(),
        gpu_name: record.at("gpu_model_name").text(),
        utilization: metric(GPU_PERCENT).map(|percent| percent / 100.0),
        memory_used_mib: metric(GPU_MEMORY_USED_GB).map(|gb| gb * MIB_PER_GB),
        memory_total_mib: metric(GPU_MEMORY_TOTAL_GB).map(|gb| gb * MIB_PER_GB),
        power_w: metric(GPU_WATTS),
    })
}
