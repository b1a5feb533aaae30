//! AIPerf.

use anyhow::{Result, bail};
use chrono::DateTime;
use itertools::Itertools;

use crate::formats::gpu::sample::MIB_PER_GB;
use crate::formats::json::{has_any_key, has_key, has_keys};
use crate::formats::loadtest::bronze::HarnessItem;
use crate::formats::loadtest::harness::{
    Content, Harness, HarnessFile, Mapping, ObjectKind, Objects, ResultMapping, ResultRow, Traits, check_version,
};
use crate::formats::loadtest::latency::{Distribution, Latencies};
use crate::formats::loadtest::lookup::{Json, parsed_members, whole};
use crate::formats::loadtest::perf_csv;
use crate::formats::loadtest::request::{ReportedRequest, Timings};
use crate::formats::loadtest::run::{Load, ReportedGpu, ReportedRun, empty_share, file_name, unix_time};
use crate::table::Text;

pub const HARNESS: Harness = Harness {
    name: "aiperf",
    files: &[
        HarnessFile::new("aiperf_requests", 2, Content::Requests(request), is_aiperf_requests),
        HarnessFile::new("aiperf", 3, Content::Results, is_aiperf_summary),
        HarnessFile::Own(&perf_csv::FORMAT),
    ],
    objects: Some(Objects::Flat { identify: identify_aiperf, request_lists: &[] }),
    mapping: Mapping::Results(ResultMapping::new(run)),
    traits: Traits { has_unix_clock: true, ..Traits::NONE },
};

/// Keys that GenAI-Perf does not write.
const AIPERF_MARKS: &[&str] = &["aiperf_version", "was_cancelled", "error_summary", "records"];
const MODEL: &[&str] = &["endpoint.model_names.0", "models.items.0.name", "model_names.0", "model.0", "model"];
const PROMPT_LENGTH: &[&str] = &[
    "input.prompt.input_tokens.mean",
    "input.synthetic_tokens.mean",
    "datasets.0.prompts.isl.mean",
    "datasets.0.prompts.isl",
    "synthetic_input_tokens_mean",
];
const OUTPUT_LENGTH: &[&str] = &[
    "input.prompt.output_tokens.mean",
    "input.output_tokens.mean",
    "datasets.0.prompts.osl.mean",
    "datasets.0.prompts.osl",
    "output_tokens_mean",
];
const TTFT: &[&str] = &["time_to_first_token", "ttft"];

/// The names of its GPU metrics: NVIDIA's, those before version 0.12, and AMD's.
pub const GPU_WATTS: &[&str] = &["nvidia_power_usage", "gpu_power_usage", "amd_power"];
pub const GPU_PERCENT: &[&str] = &["nvidia_gpu_utilization", "gpu_utilization", "amd_gfx_activity"];
pub const GPU_MEMORY_USED_GB: &[&str] = &["nvidia_memory_used", "gpu_memory_used", "amd_memory_used"];
pub const GPU_MEMORY_TOTAL_GB: &[&str] = &["gpu_memory_total"];

fn is_aiperf_requests(head: &[u8]) -> bool {
    has_keys(head, &["metadata", "metrics"])
        && has_any_key(head, &["x_request_id", "worker_id"])
        && !has_key(head, "input_config")
}

fn is_aiperf_summary(head: &[u8]) -> bool {
    (has_keys(head, &["input_config"]) && has_any_key(head, AIPERF_MARKS))
        || (has_keys(head, &["aiperf_version"]) && has_any_key(head, &["aggregation_type", "request_latency"]))
}

fn identify_aiperf(object: Json) -> Result<Option<ObjectKind>> {
    if object.has("aiperf_version") && object.at("metadata").has("aggregation_type") {
        let reason = "it is AIPerf's aggregate of several runs, each of which has its own file";
        return Ok(Some(ObjectKind::NotARun { kind: "aiperf_aggregate", reason }));
    }
    // `server_metrics_export.json` sums up the scrapes, which are read from its `.jsonl` twin.
    if object.has("aiperf_version") && object.at("summary").has("endpoints_configured") {
        return Ok(Some(ObjectKind::Companion("aiperf_server_metrics")));
    }
    let is_marked = AIPERF_MARKS.iter().any(|key| object.has(key));
    if object.has("aiperf_version") || (object.has("input_config") && is_marked) {
        check_version("AIPerf", object.at("schema_version"), &["1.0", "1.1", "1.2", "1.3", "1.4"])?;
        return Ok(Some(ObjectKind::Result));
    }
    Ok(None)
}

pub(super) fn run(row: &ResultRow) -> Result<ReportedRun> {
    let result = row.result;
    let metrics = if result.at("records").0.is_object() { result.at("records") } else { result };
    let average = |name: &str| metrics.at(name).at("avg");
    let config = result.at("input_config");
    let profiling = config.at("phases").items().find(|phase| *phase.at("name").0 == "profiling");
    let mut run = ReportedRun {
        served_model: config.first(MODEL).text(),
        started_at_utc: average_ms(metrics.at("min_request_timestamp"))?.and_then(|ms| unix_time(ms / 1e3)),
        load: load(profiling.unwrap_or(config.first(&["loadgen", "perf_analyzer.stimulus"]))),
        dataset: dataset(config),
        seed: config.first(&["input.random_seed", "datasets.0.random_seed", "random_seed"]).count(),
        asked_output_tokens: asked_output(config),
        planned_output_tokens: planned_output(config),
        completed: average("request_count").count(),
        failed: average("error_request_count").count().or_else(|| failures(result)),
        commonest_error: commonest_error(result),
        duration_s: average_ms(metrics.at("benchmark_duration"))?.map(|ms| ms / 1e3),
        prompt_tokens: average("total_isl").count(),
        output_tokens: average("total_osl").count(),
        empty_share: empty_share(metrics.at("output_sequence_length").members()),
        requests_per_s: average("request_throughput").number(),
        output_tok_s: average("output_token_throughput").number(),
        total_tok_s: average("total_token_throughput").number(),
        latencies: Latencies {
            ttft: distribution(metrics.first(TTFT))?,
            tpot: distribution(metrics.at("inter_token_latency"))?,
            itl: distribution(metrics.at("inter_chunk_latency"))?,
            e2e: distribution(metrics.at("request_latency"))?,
        },
        gpus: gpus(result),
        ..ReportedRun::default()
    };
    // The settings of synthetic prompts are written also where a dataset took their place.
    if run.dataset.is_none() {
        run.asked_prompt_tokens = config.first(PROMPT_LENGTH).number();
        run.planned_prompt_tokens = run.asked_prompt_tokens;
    }
    // A run in which everything failed has no `request_count`.
    if run.completed.is_none() && run.failed.is_some_and(|failed| failed > 0) {
        run.completed = Some(0);
    }
    if result.at("was_cancelled").is_true() {
        run.notes.push("The run was cancelled before its end.");
    }
    run.fill_totals(average("input_sequence_length").number(), average("output_sequence_length").number());
    if let Some(start) = result.at("start_time").text() {
        let zoned = DateTime::parse_from_rfc3339(&start).ok().map(|start| start.to_utc());
        run.started_at_utc = run.started_at_utc.or(zoned);
        run.local_start = start.parse().ok();
    }
    run.add_metadata("base_url", config.first(&["endpoint.url", "endpoint.urls.0", "u", "url"]));
    perf_csv::complete(&mut run, result, row.path);
    Ok(run)
}

/// Two endpoints may report one card.
fn gpus(result: Json) -> Vec<ReportedGpu> {
    let endpoints = result.at("telemetry_data.endpoints").members();
    let listed = endpoints.flat_map(|(_, endpoint)| endpoint.at("gpus").members().map(|(_, gpu)| gpu));
    let reported = |gpu: Json| {
        let metric = |names: &[&str], statistic: &str| gpu.at("metrics").first(names).at(statistic).number();
        Some(ReportedGpu {
            host: gpu.at("hostname").text(),
            index: gpu.at("gpu_index").text()?,
            name: gpu.at("gpu_name").text(),
            utilization_mean: metric(GPU_PERCENT, "avg").map(|percent| percent / 100.0),
            memory_used_mib_max: metric(GPU_MEMORY_USED_GB, "max").map(|gb| gb * MIB_PER_GB),
            power_w_mean: metric(GPU_WATTS, "avg"),
        })
    };
    listed
        .unique_by(|gpu| (gpu.first(&["gpu_uuid", "hostname"]).text(), gpu.at("gpu_index").text()))
        .filter_map(reported)
        .collect()
}

pub(super) fn load(settings: Json) -> Option<Load> {
    if !settings.exists() {
        return None;
    }
    Some(Load::new(settings.first(&["request_rate", "rate"]).number(), settings.at("concurrency").count()))
}

/// One value of a metric of time, by the metric's own unit.
fn in_ms(metric: Json, value: Json) -> Result<Option<f64>> {
    let Some(value) = value.number() else { return Ok(None) };
    Ok(Some(match metric.at("unit").text().as_deref().unwrap_or_default() {
        "ns" | "nanoseconds" => value / 1e6,
        "us" | "µs" | "microseconds" => value / 1e3,
        "ms" | "milliseconds" => value,
        "s" | "sec" | "seconds" => value * 1e3,
        other => bail!("this run is left out: `{other}` is not a unit of time"),
    }))
}

fn average_ms(metric: Json) -> Result<Option<f64>> {
    in_ms(metric, metric.at("avg"))
}

fn distribution(metric: Json) -> Result<Distribution> {
    let mut distribution = Distribution::default();
    for (name, value) in metric.members() {
        distribution.add(name, in_ms(metric, value)?);
    }
    Ok(distribution)
}

fn failures(result: Json) -> Option<i64> {
    let mut sum = 0.0;
    for error in result.at("error_summary").0.as_array()? {
        sum += Json(error).at("count").count()? as f64;
    }
    whole(sum)
}

fn commonest_error(result: Json) -> Option<Text> {
    let commonest = result.at("error_summary").items().max_by_key(|error| error.at("count").count())?;
    error_text(if commonest.at("error_details").exists() { commonest.at("error_details") } else { commonest })
}

fn error_text(error: Json) -> Option<Text> {
    let parts = ["code", "type", "message"].into_iter().filter_map(|key| error.at(key).text()).join(" ");
    if parts.is_empty() { error.text() } else { Some(parts.into()) }
}

/// An option that was sent with each request. They are written as a list of pairs, or as an object.
fn request_option<'a>(config: Json<'a>, name: &str) -> Json<'a> {
    let options = config.first(&["input.extra", "endpoint.extra", "extra_inputs"]);
    match options.items().find(|pair| *pair.at("0").0 == name) {
        Some(pair) => pair.at("1"),
        None => options.at(name),
    }
}

/// The name of a public dataset or of a file. Synthetic prompts have none.
fn dataset(config: Json) -> Option<Text> {
    let named = ["input.public_dataset", "input.file", "datasets.0.path", "input_dataset", "input_file"];
    Some(file_name(&config.first(&named).text()?).into())
}

fn asked_output(config: Json) -> Option<f64> {
    config.first(OUTPUT_LENGTH).number().filter(|&tokens| tokens > 0.0)
}

/// The output length is only an upper bound, unless the server was told not to stop before it.
fn planned_output(config: Json) -> Option<f64> {
    let ignores_eos = request_option(config, "ignore_eos").text().is_some_and(|text| text.eq_ignore_ascii_case("true"));
    let is_forced = ignores_eos || config.at("output_tokens_mean_deterministic").is_true();
    let planned = match asked_output(config) {
        Some(asked) if is_forced => Some(asked),
        _ => request_option(config, "min_tokens").number(),
    };
    planned.filter(|&tokens| tokens > 0.0)
}

fn request(item: &HarnessItem) -> ReportedRequest {
    let row = parsed_members(&item.item_json, &["metadata", "metrics", "error"]);
    let row = Json(&row);
    let metadata = row.at("metadata");
    let metrics = row.at("metrics");
    let phase = metadata.first(&["benchmark_phase", "credit_phase"]).text();
    let time = |metric: Json| in_ms(metric, metric.at("value")).ok().flatten();
    let mut request = ReportedRequest {
        source_line: item.source_line,
        ok: Some(!row.at("error").exists()),
        prompt_tokens: metrics.at("input_sequence_length.value").count(),
        output_tokens: metrics.at("output_sequence_length.value").count(),
        error: error_text(row.at("error")),
        is_warmup: phase.is_some_and(|phase| !phase.eq_ignore_ascii_case("profiling")),
        ..ReportedRequest::default()
    }
    .timed(Timings {
        ttft_ms: time(metrics.first(TTFT)),
        e2e_ms: time(metrics.at("request_latency")),
        tpot_ms: time(metrics.at("inter_token_latency")),
        last_token_ms: None,
    });
    let start_s = metadata.first(&["request_start_ns", "timestamp_ns"]).number().map(|ns| ns / 1e9);
    let end_s = metadata.at("request_end_ns").number().map(|ns| ns / 1e9);
    request.start_s = start_s;
    request.end_s = end_s.or_else(|| Some(start_s? + request.e2e_ms? / 1e3));
    request
}
