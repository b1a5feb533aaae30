//! AIPerf, and GenAI-Perf before it.

use anyhow::{Result, bail};
use chrono::DateTime;
use itertools::Itertools;

use crate::formats::loadtest::harness::HarnessItem;
use crate::silver::loadtest::draft::{Draft, note, unix_time};
use crate::silver::loadtest::json::{Json, parsed_members};
use crate::silver::loadtest::requests::{Observed, Request};
use crate::silver::loadtest::summaries::{Spread, Summary};
use crate::table::Text;

const MODEL: &[&str] = &["endpoint.model_names.0", "models.items.0.name", "model_names.0", "model.0", "model"];
const TTFT: &[&str] = &["time_to_first_token", "ttft"];

pub fn run(result: Json, is_aiperf: bool) -> Result<Draft> {
    let metrics = if result.at("records").0.is_object() { result.at("records") } else { result };
    let average = |name: &str| metrics.at(name).at("avg");
    let config = result.at("input_config");
    let failed = average("error_request_count").count().or_else(|| failures(result));
    let mut draft = Draft::new(Summary {
        served_model: config.first(MODEL).text(),
        started_at_utc: in_ms(metrics.at("min_request_timestamp"), "avg")?.and_then(|ms| unix_time(ms / 1e3)),
        planned_output_tokens: planned_output(config),
        // A run in which everything failed has no `request_count`.
        completed: average("request_count").count().or(failed.filter(|&failed| failed > 0).map(|_| 0)),
        failed,
        commonest_error: commonest_error(result),
        duration_s: in_ms(metrics.at("benchmark_duration"), "avg")?.map(|ms| ms / 1e3),
        prompt_tokens: average("total_isl").count(),
        output_tokens: average("total_osl").count(),
        requests_per_s: average("request_throughput").number(),
        output_tok_s: average("output_token_throughput").number(),
        total_tok_s: average("total_token_throughput").number(),
        note: note("The run was cancelled before its end.").filter(|_| *result.at("was_cancelled").0 == true),
        ..Summary::default()
    });
    draft.fill_totals(average("input_sequence_length").number(), average("output_sequence_length").number());
    draft.run.set_latencies([
        spread(metrics.first(TTFT))?,
        spread(metrics.at("inter_token_latency"))?,
        spread(metrics.at("inter_chunk_latency"))?,
        spread(metrics.at("request_latency"))?,
    ]);
    let profiling = config.at("phases").items().find(|phase| *phase.at("name").0 == "profiling");
    let load = profiling.unwrap_or(config.first(&["loadgen", "perf_analyzer.stimulus"]));
    let load = if load.exists() || is_aiperf { load } else { config };
    if load.exists() {
        draft.set_load(load.first(&["request_rate", "rate"]), load.at("concurrency"));
    }
    if let Some(start) = result.at("start_time").text() {
        let zoned = DateTime::parse_from_rfc3339(&start).ok().map(|start| start.to_utc());
        draft.run.started_at_utc = draft.run.started_at_utc.or(zoned);
        draft.local_start = start.parse().ok();
    }
    draft.add_metadata("base_url", config.first(&["endpoint.url", "endpoint.urls.0", "u", "url"]));
    Ok(draft)
}

/// One field of a metric of time, by the metric's own unit.
fn in_ms(metric: Json, field: &str) -> Result<Option<f64>> {
    let Some(value) = metric.at(field).number() else { return Ok(None) };
    Ok(Some(match metric.at("unit").text().as_deref().unwrap_or_default() {
        "ns" | "nanoseconds" => value / 1e6,
        "us" | "µs" | "microseconds" => value / 1e3,
        "ms" | "milliseconds" => value,
        "s" | "sec" | "seconds" => value * 1e3,
        other => bail!("this run is left out: `{other}` is not a unit of time"),
    }))
}

fn spread(metric: Json) -> Result<Spread> {
    Ok([in_ms(metric, "avg")?, in_ms(metric, "p50")?, in_ms(metric, "p90")?, in_ms(metric, "p99")?])
}

fn failures(result: Json) -> Option<i64> {
    let errors = result.at("error_summary");
    errors.0.as_array()?;
    errors
        .items()
        .try_fold(0, |sum: i64, error| sum.checked_add(error.at("count").count()?))
        .filter(|&sum| sum < 1 << 50)
}

fn commonest_error(result: Json) -> Option<Text> {
    let commonest = result.at("error_summary").items().max_by_key(|error| error.at("count").count())?;
    error_text(if commonest.at("error_details").exists() { commonest.at("error_details") } else { commonest })
}

fn error_text(error: Json) -> Option<Text> {
    let parts = ["code", "type", "message"].into_iter().filter_map(|key| error.at(key).text()).join(" ");
    if parts.is_empty() { error.text() } else { Some(parts.into()) }
}

/// The output length is only an upper bound, unless the server was told not to stop before it.
fn planned_output(config: Json) -> Option<f64> {
    let extra = config.first(&["input.extra", "endpoint.extra", "extra_inputs"]);
    let pairs = extra.items().map(|pair| (pair.at("0").0.as_str().unwrap_or_default(), pair.at("1")));
    let options = pairs.chain(extra.members()).collect_vec();
    let option = |name: &str| options.iter().find(|(key, _)| *key == name).map(|(_, value)| *value);
    let ignores_eos = option("ignore_eos").and_then(Json::text).is_some_and(|value| value.eq_ignore_ascii_case("true"));
    let asked = config.first(&[
        "input.prompt.output_tokens.mean",
        "input.output_tokens.mean",
        "datasets.0.prompts.osl.mean",
        "datasets.0.prompts.osl",
        "output_tokens_mean",
    ]);
    let forced = asked.number().filter(|_| ignores_eos || *config.at("output_tokens_mean_deterministic").0 == true);
    forced.or_else(|| option("min_tokens")?.number()).filter(|&tokens| tokens > 0.0)
}

pub fn request(item: &HarnessItem) -> Observed {
    let row = parsed_members(&item.item_json, &["metadata", "metrics", "error"]);
    let (metadata, metrics, error) = (Json(&row).at("metadata"), Json(&row).at("metrics"), Json(&row).at("error"));
    let time = |metric: Json| in_ms(metric, "value").ok().flatten();
    let request = Request {
        source_line: item.source_line,
        ok: Some(!error.exists()),
        prompt_tokens: metrics.at("input_sequence_length.value").count(),
        output_tokens: metrics.at("output_sequence_length.value").count(),
        error: error_text(error),
        ..Request::default()
    };
    let request = request.timed(time(metrics.first(TTFT)), None, time(metrics.at("request_latency")));
    let start_s = metadata.first(&["request_start_ns", "timestamp_ns"]).number().map(|ns| ns / 1e9);
    let end_s =
        metadata.at("request_end_ns").number().map(|ns| ns / 1e9).or_else(|| Some(start_s? + request.e2e_ms? / 1e3));
    Observed {
        request: request.with_tpot(time(metrics.at("inter_token_latency"))),
        span_s: start_s.zip(end_s),
        is_warmup: metadata
            .first(&["benchmark_phase", "credit_phase"])
            .text()
            .is_some_and(|phase| phase != "profiling"),
    }
}
