//! inference-perf: a folder with a report per stage, one that pools them, the configuration, and perhaps the requests.

use std::collections::BTreeSet;

use itertools::Itertools;
use serde_json::Value;

use super::ms;
use crate::formats::loadtest::harness::HarnessItem;
use crate::formats::loadtest::kind;
use crate::silver::loadtest::draft::{Draft, compact_time, note};
use crate::silver::loadtest::json::{Json, parsed_members};
use crate::silver::loadtest::requests::{Observed, Request};
use crate::silver::loadtest::summaries::{Spread, Summary};
use crate::table::Output;

/// A reported TPOT that is off by more than this factor from the one that the means imply was taken per chunk.
const PER_CHUNK_BELOW: f64 = 0.7;

pub fn run(report: Json) -> Draft {
    let (load, successes) = (report.at("load_summary"), report.at("successes"));
    let throughput = |name: &str| successes.at("throughput").at(name).number();
    let mut draft = Draft::new(Summary {
        num_requests: load.at("count").count(),
        completed: successes.at("count").count(),
        failed: report.at("failures.count").count(),
        duration_s: report.first(&["benchmark_time_seconds", "load_summary.benchmark_time_seconds"]).number(),
        prompt_tokens: successes.at("prompt_tokens.total").count(),
        output_tokens: successes.at("output_tokens.total").count(),
        requests_per_s: throughput("requests_per_sec"),
        output_tok_s: throughput("output_tokens_per_sec"),
        total_tok_s: throughput("total_tokens_per_sec"),
        ..Summary::default()
    });
    let output_mean = successes.first(&["output_len.mean", "output_tokens.mean"]).number();
    draft.fill_totals(successes.first(&["prompt_len.mean", "prompt_tokens.mean"]).number(), output_mean);
    let spread = |metric: &str| -> Spread {
        ["mean", "median", "p90", "p99"].map(|statistic| ms(successes.at("latency").at(metric).at(statistic).number()))
    };
    let metrics = ["time_to_first_token", "time_per_output_token", "inter_token_latency", "request_latency"];
    draft.run.set_latencies(metrics.map(spread));
    // A stage of fixed concurrency gives its number of requests as its rate.
    let (rate, concurrency) = (load.at("requested_rate"), load.at("concurrency"));
    if concurrency.exists() && rate.number() == load.at("count").number() {
        draft.set_load(Json(&Value::Null), concurrency);
    } else if rate.exists() || concurrency.exists() {
        draft.set_load(rate, concurrency);
    } else {
        draft.run.note = note("This pools all the stages of a report, whose own files were not found.");
    }
    if is_per_chunk(&draft.run, output_mean) == Some(true) {
        draft.run.is_pace_per_chunk = true;
        let pace = note("TPOT and ITL look to be per chunk, as inference-perf took them before April 2026.");
        draft.run.note = Some([draft.run.note.take(), pace].into_iter().flatten().join(" ").into());
    }
    draft
}

fn is_per_chunk(run: &Summary, output_mean: Option<f64>) -> Option<bool> {
    let implied = crate::stats::ratio(run.e2e_ms_mean? - run.ttft_ms_mean?, output_mean? - 1.0)?;
    Some(!(PER_CHUNK_BELOW..1.0 / PER_CHUNK_BELOW).contains(&(run.tpot_ms_mean? / implied)))
}

/// The model and engine are in the configuration beside a report, and its date is in the folder's name.
pub fn add_surroundings(draft: &mut Draft, config: Option<Json>) {
    let stamp = draft.folder().rsplit_once("reports-").and_then(|(_, stamp)| stamp.get(..15));
    draft.local_start = stamp.and_then(|stamp| compact_time(stamp, 0.0));
    let Some(config) = config else { return };
    draft.run.served_model = config.at("server.model_name").text();
    draft.run.dataset = config.at("data.type").text();
    for (key, path) in [("engine", "server.type"), ("base_url", "server.base_url")] {
        draft.looked_up.extend(config.at(path).text().map(|text| (key.into(), text.into())));
    }
}

/// Takes out each pooled report that has a stage beside it, since it would count those requests again.
pub fn drop_pooled(drafts: &mut Vec<Draft>, output: &mut Output) {
    let is_stage = |draft: &Draft| draft.run.is_unbounded.is_some();
    let reports = drafts.iter().filter(|draft| draft.run.harness == kind::INFERENCE_PERF);
    let staged: BTreeSet<_> = reports.filter(|draft| is_stage(draft)).map(|draft| draft.folder().to_owned()).collect();
    drafts.retain(|draft| {
        let is_repeat =
            draft.run.harness == kind::INFERENCE_PERF && !is_stage(draft) && staged.contains(draft.folder());
        if is_repeat {
            let cause =
                "kept in bronze, but not counted as a run: it pools the stages of its folder, which are the runs";
            output.warning(&draft.run.source_file, None, cause);
        }
        !is_repeat
    });
}

/// When each stage after the first began. Requests name no stage, but stages run one after another.
pub fn stage_starts(counts: &[i64], requests: &mut dyn Iterator<Item = Observed>) -> Vec<f64> {
    let Some((_, earlier)) = counts.split_last().filter(|(_, earlier)| !earlier.is_empty()) else { return Vec::new() };
    let sent = requests.filter_map(|observed| Some(observed.span_s?.0)).sorted_by(f64::total_cmp).collect_vec();
    let mut before = 0;
    let start = |&count: &i64| {
        before += count as usize;
        sent.get(before).copied().unwrap_or(f64::INFINITY)
    };
    earlier.iter().map(start).collect()
}

pub fn request(item: &HarnessItem) -> Observed {
    let row = parsed_members(&item.item_json, &["start_time", "end_time", "info", "error"]);
    let (row, info) = (Json(&row), Json(&row).at("info"));
    let response =
        Some(info.first(&["response_metrics", "response_info"])).filter(|json| json.exists()).unwrap_or(info);
    let error = row.at("error");
    let described = ["error_type", "error_msg"].into_iter().filter_map(|key| error.at(key).text()).join(": ");
    let request = Request {
        source_line: item.source_line,
        ok: Some(!error.exists()),
        prompt_tokens: info.first(&["input_tokens", "request_metrics.text.input_tokens"]).count(),
        output_tokens: response.at("output_tokens").count().or(info.at("output_tokens").count()),
        error: if described.is_empty() { error.text() } else { Some(described.into()) },
        ..Request::default()
    };
    let (start, end) = (row.at("start_time").number(), row.at("end_time").number());
    let since_sent = |instant: Option<f64>| ms(Some(instant? - start?));
    let token_times = || response.at("output_token_times").items().filter_map(Json::number);
    // A single stamp says nothing of the pace.
    let last_token = token_times().skip(1).last();
    let request = request.timed(since_sent(token_times().next()), since_sent(last_token), since_sent(end));
    let request = Request { tpot_ms: last_token.and(request.tpot_ms), ..request };
    Observed { request, span_s: start.zip(end), is_warmup: false }
}
