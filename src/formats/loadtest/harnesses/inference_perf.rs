//! inference-perf: a folder with a report per stage, one that pools them, the configuration, and perhaps the requests.

use anyhow::Result;
use chrono::NaiveDateTime;
use itertools::Itertools;

use crate::formats::format::Identity;
use crate::formats::json::{has_keys, has_text};
use crate::formats::loadtest::bronze::HarnessItem;
use crate::formats::loadtest::harness::{
    Companion, Content, Harness, HarnessFile, Mapping, ObjectKind, Objects, ResultMapping, ResultRow, SharedFile,
    Traits,
};
use crate::formats::loadtest::latency::{Distribution, Latencies, ms};
use crate::formats::loadtest::lookup::{Json, parsed_members};
use crate::formats::loadtest::request::{ReportedRequest, Timings};
use crate::formats::loadtest::run::{Load, ReportedRun, compact_time, empty_share, folder_of};
use crate::formats::loadtest::totals::cause_in;
use crate::formats::loadtest::yaml;
use crate::stats::ratio;
use crate::table::Text;

pub const HARNESS: Harness = Harness {
    name: "inference_perf",
    files: &[
        HarnessFile::Shared(SharedFile {
            dataset: "inference_perf",
            version: 2,
            // Reruns save equal configurations, and each folder needs its own. Equal runs still count once.
            identity: Identity::Observation(|path, _| folder_of(path).into()),
            recognise: is_report_or_config,
            content: Content::Results,
        }),
        HarnessFile::new("inference_perf_requests", 2, Content::Requests(request), is_requests),
        yaml::file(is_yaml_config),
    ],
    objects: Some(Objects::Flat { identify, request_lists: &[] }),
    mapping: Mapping::Results(ResultMapping {
        companion: Some(Companion { kind: CONFIG, complete: add_config }),
        ..ResultMapping::new(run)
    }),
    traits: Traits { stages_share_requests: true, has_own_tpot: true, ..Traits::NONE },
};

const CONFIG: &str = "inference_perf_config";
/// A reported TPOT that is off by more than this factor from the one that the means imply was taken per chunk.
const PER_CHUNK_BELOW: f64 = 0.7;

fn is_report_or_config(head: &[u8]) -> bool {
    has_keys(head, &["load_summary", "successes"]) || has_keys(head, &["stages", "load", "server", "model_name"])
}

fn is_requests(head: &[u8]) -> bool {
    has_keys(head, &["start_time", "end_time", "request", "response", "info", "error"])
}

fn is_yaml_config(head: &[u8]) -> bool {
    yaml::has_top_keys(head, &["load", "server"]) && has_text(head, "stages:") && has_text(head, "model_name:")
}

fn identify(object: Json) -> Result<Option<ObjectKind>> {
    if object.has("load_summary") && object.has("successes") && object.has("failures") {
        if object.at("successes").has("latency") || object.at("load_summary").has("count") {
            return Ok(Some(ObjectKind::Result));
        }
        let reason = "it is the server's view of an inference-perf run, not the client's";
        return Ok(Some(ObjectKind::NotARun { kind: "inference_perf_server", reason }));
    }
    if object.at("load").has("stages") && object.at("server").has("model_name") {
        return Ok(Some(ObjectKind::Companion(CONFIG)));
    }
    Ok(None)
}

fn run(row: &ResultRow) -> Result<ReportedRun> {
    let report = row.result;
    let successes = report.at("successes");
    let throughput = |name: &str| successes.at("throughput").at(name).number();
    let mut run = ReportedRun {
        local_start: start_of_folder(row.path),
        load: load(report.at("load_summary")),
        num_requests: report.at("load_summary.count").count(),
        completed: successes.at("count").count(),
        failed: report.at("failures.count").count(),
        commonest_error: commonest_error(report.at("failures.by_label")),
        empty_share: empty_share(successes.first(&["output_len", "output_tokens"]).members()),
        duration_s: report.first(&["benchmark_time_seconds", "load_summary.benchmark_time_seconds"]).number(),
        prompt_tokens: successes.at("prompt_tokens.total").count(),
        output_tokens: successes.at("output_tokens.total").count(),
        requests_per_s: throughput("requests_per_sec"),
        output_tok_s: throughput("output_tokens_per_sec"),
        total_tok_s: throughput("total_tokens_per_sec"),
        latencies: Latencies {
            ttft: distribution(successes.at("latency.time_to_first_token")),
            tpot: distribution(successes.at("latency.time_per_output_token")),
            itl: distribution(successes.at("latency.inter_token_latency")),
            e2e: distribution(successes.at("latency.request_latency")),
        }
        .measured(),
        ..ReportedRun::default()
    };
    let output_mean = successes.first(&["output_len.mean", "output_tokens.mean"]).number();
    run.fill_totals(successes.first(&["prompt_len.mean", "prompt_tokens.mean"]).number(), output_mean);
    if run.load.is_none() {
        run.is_pooled = true;
        run.notes.push("This pools all the stages of a report, whose own files were not found.");
    }
    if is_per_chunk(&run.latencies, output_mean) == Some(true) {
        run.is_pace_per_chunk = true;
        run.notes.push("TPOT and ITL look to be per chunk, as inference-perf took them before April 2026.");
    }
    Ok(run)
}

/// Each label has a `count`, and its `messages`.
fn commonest_error(by_label: Json) -> Option<Text> {
    let (label, failures) = by_label.members().max_by_key(|(_, failures)| failures.at("count").count())?;
    Some(match failures.at("messages.0.message").text() {
        Some(message) if !label.contains(message.as_str()) => format!("{label}: {}", cause_in(&message)).into(),
        _ => label.into(),
    })
}

/// The default folder is `reports-YYYYMMDD-HHMMSS`.
fn start_of_folder(path: &str) -> Option<NaiveDateTime> {
    let (_, stamp) = folder_of(path).rsplit_once("reports-")?;
    compact_time(stamp.get(..15)?, 0.0)
}

/// The report that pools the stages has none.
fn load(summary: Json) -> Option<Load> {
    let rate = summary.at("requested_rate");
    let concurrency = summary.at("concurrency");
    if !rate.exists() && !concurrency.exists() {
        return None;
    }
    // A stage of fixed concurrency gives its number of requests as its rate.
    if concurrency.exists() && rate.number() == summary.at("count").number() {
        return Some(Load::new(None, concurrency.count()));
    }
    Some(Load::new(rate.number(), concurrency.count()))
}

fn distribution(statistics: Json) -> Distribution {
    let mut distribution = Distribution::default();
    for (name, seconds) in statistics.members() {
        distribution.add(name, ms(seconds.number()));
    }
    distribution
}

fn is_per_chunk(latencies: &Latencies, output_mean: Option<f64>) -> Option<bool> {
    let implied = ratio(latencies.e2e.mean_ms? - latencies.ttft.mean_ms?, output_mean? - 1.0)?;
    Some(!(PER_CHUNK_BELOW..1.0 / PER_CHUNK_BELOW).contains(&(latencies.tpot.mean_ms? / implied)))
}

fn add_config(run: &mut ReportedRun, config: Json) {
    run.served_model = config.at("server.model_name").text();
    run.dataset = config.at("data.type").text();
    run.seed = config.at("load.base_seed").count();
    // Other datasets have lengths of their own.
    if matches!(run.dataset.as_deref(), Some("random" | "synthetic")) {
        run.asked_prompt_tokens = config.at("data.input_distribution.mean").number();
        run.asked_output_tokens = config.at("data.output_distribution.mean").number();
        if config.at("server.ignore_eos").is_true() && is_fixed(config.at("data.output_distribution")) {
            run.planned_output_tokens = run.asked_output_tokens;
        }
    }
    for (key, path) in [("engine", "server.type"), ("base_url", "server.base_url")] {
        if let Some(text) = config.at(path).text() {
            run.looked_up.insert(key.into(), text.into());
        }
    }
}

/// Lengths are clipped to a range, which moves their mean unless they do not vary.
fn is_fixed(lengths: Json) -> bool {
    let Some(mean) = lengths.at("mean").number() else { return false };
    let (least, most) = (lengths.at("min").number().unwrap_or(mean), lengths.at("max").number().unwrap_or(mean));
    let does_not_vary = lengths.at("std_dev").number() == Some(0.0) || (lengths.has("max") && least == most);
    does_not_vary && (least..=most).contains(&mean)
}

fn request(item: &HarnessItem) -> ReportedRequest {
    let row = parsed_members(&item.item_json, &["start_time", "end_time", "info", "error"]);
    let row = Json(&row);
    let info = row.at("info");
    let nested = info.first(&["response_metrics", "response_info"]);
    let response = if nested.exists() { nested } else { info };
    let error = row.at("error");
    let described = ["error_type", "error_msg"].into_iter().filter_map(|key| error.at(key).text()).join(": ");
    let start_s = row.at("start_time").number();
    let end_s = row.at("end_time").number();
    let since_sent = |instant_s: Option<f64>| ms(Some(instant_s? - start_s?));
    let mut token_times = response.at("output_token_times").items().filter_map(Json::number);
    let first_token_s = token_times.next();
    let last_token_s = token_times.last();
    let mut request = ReportedRequest {
        source_line: item.source_line,
        ok: Some(!error.exists()),
        prompt_tokens: info.first(&["input_tokens", "request_metrics.text.input_tokens"]).count(),
        output_tokens: response.at("output_tokens").count().or(info.at("output_tokens").count()),
        error: if described.is_empty() { error.text() } else { Some(described.into()) },
        start_s,
        end_s,
        ..ReportedRequest::default()
    }
    .timed(Timings {
        ttft_ms: since_sent(first_token_s),
        last_token_ms: since_sent(last_token_s),
        e2e_ms: since_sent(end_s),
        tpot_ms: None,
    });
    // A single stamp says nothing of the pace.
    if last_token_s.is_none() {
        request.tpot_ms = None;
    }
    request
}
