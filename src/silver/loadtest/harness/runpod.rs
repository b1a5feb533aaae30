//! Runpod load sweeps.

use anyhow::Result;
use serde_json::Value;
use url::Url;

use super::{check_is_run, ms};
use crate::digest;
use crate::formats::loadtest::sweep::{SweepRecord, SweepRun};
use crate::silver::loadtest::draft::Draft;
use crate::silver::loadtest::json::{Json, parsed};
use crate::silver::loadtest::requests::{Observed, Request};
use crate::silver::loadtest::summaries::{METRICS, STATISTICS, Summary};
use crate::step::Inputs;
use crate::table::{Output, Text, view};

pub fn runs(inputs: &Inputs, output: &mut Output) -> Result<Vec<Draft>> {
    let mut drafts = Vec::new();
    inputs.scan_files::<SweepRun>(|file, rows| {
        for row in rows {
            let mut draft = run(Json(&parsed(&row.sweep_json)), Json(&parsed(&row.run_json)));
            draft.n_listed = row.n_records;
            draft.place(file, row.run_index, Some(row.source_line));
            match check_is_run(&draft) {
                Ok(()) => drafts.push(draft),
                Err(error) => output.problem(&file.path, Some(row.source_line as u64), error),
            }
        }
        Ok(())
    })?;
    Ok(drafts)
}

fn run(sweep: Json, run: Json) -> Draft {
    let summary = run.at("summary");
    let (endpoint_mode, endpoint_id) = sweep.at("base_url").text().map(|url| endpoint(&url)).unzip();
    let may_stop_early = *sweep.at("args.ignore_eos").0 == Value::Bool(false);
    let mut draft = Draft::new(Summary {
        harness: "runpod_sweep".into(),
        system: sweep.at("system").text().unwrap_or_default(),
        served_model: sweep.at("model").text(),
        endpoint_id: endpoint_id.flatten(),
        endpoint_mode,
        dataset: run.at("trace.source").text(),
        planned_prompt_tokens: run.at("trace.prompt_mean").number(),
        planned_output_tokens: run.at("trace.output_mean").number().filter(|_| !may_stop_early),
        num_requests: summary.at("num_requests").count(),
        completed: summary.at("completed").count(),
        failed: summary.at("failed").count(),
        duration_s: summary.at("duration_s").number(),
        prompt_tokens: summary.at("prompt_tokens").count(),
        output_tokens: summary.at("output_tokens").count(),
        requests_per_s: summary.at("requests_per_s").number(),
        output_tok_s: summary.at("throughput_tok_s").number(),
        total_tok_s: summary.at("total_throughput_tok_s").number(),
        server_ttft_ms_mean: run.at("server_latency.ttft_ms_mean").number(),
        server_e2e_ms_mean: run.at("server_latency.e2e_ms_mean").number(),
        ..Summary::default()
    });
    draft.set_load(run.at("request_rate"), sweep.at("args.max_concurrency"));
    draft
        .run
        .set_latencies(METRICS.map(|metric| STATISTICS.map(|statistic| summary.at(metric).at(statistic).number())));
    let setup = ["system", "model", "base_url", "args.max_concurrency"].map(|path| sweep.at(path).canonical());
    draft.measured = digest::of(&(setup, run.canonical()));
    draft
}

/// The mode and the id.
fn endpoint(base_url: &str) -> (Text, Option<Text>) {
    if let Some((_, path)) = base_url.split_once("/v2/") {
        return ("queue".into(), path.split(['/', '?']).next().filter(|id| !id.is_empty()).map(Text::new));
    }
    let id = |url: Url| url.host_str()?.strip_suffix(".api.runpod.ai")?.rsplit('.').next().map(Text::new);
    ("load_balancer".into(), Url::parse(base_url).ok().and_then(id))
}

view! {
    pub struct Record of SweepRecord {
        run_index: i64,
        source_line: i64,
        arrival_s: Option<f64>,
        first_token_s: Option<f64>,
        finish_s: Option<f64>,
        prompt_tokens: Option<i64>,
        output_tokens: Option<i64>,
        success: Option<bool>,
        error: Option<Text>,
    }
}

/// With its run's index.
pub fn request(record: Record) -> (i64, Observed) {
    let since_sent = |instant: Option<f64>| ms(Some(instant? - record.arrival_s?));
    let (ttft_ms, e2e_ms) = (since_sent(record.first_token_s), since_sent(record.finish_s));
    let request = Request {
        source_line: Some(record.source_line),
        ok: Some(record.success == Some(true)),
        prompt_tokens: record.prompt_tokens,
        output_tokens: record.output_tokens,
        error: record.error,
        ..Request::default()
    };
    (record.run_index, request.timed(ttft_ms, None, e2e_ms).into())
}
