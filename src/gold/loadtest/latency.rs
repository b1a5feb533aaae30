//! `gold_sweep_latency`: every run's latency, throughput and cost.

use anyhow::Result;
use itertools::Itertools;

use super::run::{RUN_TABLES, Run};
use super::targets::{E2E, P50, TTFT};
use crate::project::Analysis;
use crate::silver::loadtest::summaries::{METRICS, STATISTICS};
use crate::silver::loadtest::tally::RequestStats;
use crate::step::{Build, Inputs, Step};
use crate::table::{Output, Text, Time, View, table};
use crate::text::percent;

table! {
    /// One row per load-test run of any harness. Figures are the harness's own, except those that start with `rec_`,
    /// which are recomputed from its requests by nearest rank. Latencies cover completed requests only.
    pub struct SweepLatency in "gold_sweep_latency", Whole, key(run_id) {
        /// The system's name.
        system: Text,
        /// The Runpod endpoint.
        endpoint_id: Option<Text>,
        /// `queue` or `load_balancer`.
        endpoint_mode: Option<Text>,
        /// The model, as the harness names it.
        served_model: Option<Text>,
        /// The rate asked for; null if it was unlimited.
        request_rate: Option<f64>,
        /// Whether the rate was unlimited; null if the file does not give the load.
        is_unbounded: Option<bool>,
        /// The limit on requests in flight.
        max_concurrency: Option<i64>,
        /// Requests sent.
        num_requests: Option<i64>,
        /// Requests that succeeded.
        completed: Option<i64>,
        /// Requests that failed; null if the file does not say.
        failed: Option<i64>,
        /// The length of the run.
        duration_s: Option<f64>,
        /// The achieved rate of completed requests.
        requests_per_s: Option<f64>,
        /// Output throughput.
        output_tok_s: Option<f64>,
        /// Prompt plus output throughput.
        total_tok_s: Option<f64>,
        /// Median time to first token.
        ttft_ms_p50: Option<f64>,
        /// 99th percentile of time to first token.
        ttft_ms_p99: Option<f64>,
        /// Median time per output token.
        tpot_ms_p50: Option<f64>,
        /// 99th percentile of time per output token.
        tpot_ms_p99: Option<f64>,
        /// Median end-to-end latency.
        e2e_ms_p50: Option<f64>,
        /// 99th percentile of end-to-end latency.
        e2e_ms_p99: Option<f64>,
        /// Mean time to first token as the server saw it.
        server_ttft_ms_mean: Option<f64>,
        /// Mean end-to-end latency as the server saw it.
        server_e2e_ms_mean: Option<f64>,
        /// Listed requests that succeeded; null if there are none. They may be a sample of the run.
        rec_n_ok: Option<i64>,
        /// Their median time to first token.
        rec_ttft_ms_p50: Option<f64>,
        /// Their 99th percentile of time to first token.
        rec_ttft_ms_p99: Option<f64>,
        /// Their 99th percentile of end-to-end latency.
        rec_e2e_ms_p99: Option<f64>,
        /// The landed file.
        source_file: Text,
        /// The run in `silver_sweep_summaries`.
        run_id: Text,
        /// The run's position in its file, from 0.
        run_index: i64,
        /// The tool that measured it.
        harness: Text,
        /// Equal for runs of one setup: see `silver_sweep_summaries`.
        system_id: Text,
        /// The serving engine.
        engine: Option<Text>,
        /// The GPU.
        gpu_model: Option<Text>,
        /// How many GPUs.
        gpu_count: Option<i64>,
        /// The `commit` tag.
        commit: Option<Text>,
        /// The other tags and metadata, as a JSON object.
        tags: Text,
        /// When the run began.
        started_at_utc: Option<Time>,
        /// The dataset and typical lengths of its requests.
        workload: Option<Text>,
        /// The load asked for, in words.
        load: Option<Text>,
        /// Median gap between tokens or chunks.
        itl_ms_p50: Option<f64>,
        /// 99th percentile of those gaps.
        itl_ms_p99: Option<f64>,
        /// The median time per output token of the listed requests.
        rec_tpot_ms_p50: Option<f64>,
        /// Failed requests over those that ended.
        failed_share: Option<f64>,
        /// The mean reply length over the planned one; null without a plan.
        delivered_share: Option<f64>,
        /// Whether replies were cut short; null without a plan.
        is_truncated: Option<bool>,
        /// Whether the run was too short to show a load that can be sustained.
        is_short_burst: bool,
        /// The price of the whole system.
        price_per_hr_usd: Option<f64>,
        /// The whole price over the output tokens, at this run's throughput.
        usd_per_m_output_tokens: Option<f64>,
        /// The whole price over the prompt and output tokens.
        usd_per_m_total_tokens: Option<f64>,
        /// Whether no run of this model and workload beats it on one of cost and latency and matches it on the other.
        /// Null for a run that does not compete: one without a price, cut short, a short burst or with many failures.
        on_frontier: Option<bool>,
        /// The latency that the frontier of this model and workload uses.
        frontier_metric: Option<Text>,
        /// This run's value of it.
        frontier_latency_ms: Option<f64>,
        /// What to know before using these figures.
        note: Option<Text>,
    }
}

pub const STEP: Step = Step {
    name: "sweep_latency",
    version: 1,
    reads: RUN_TABLES,
    writes: &[SweepLatency::TABLE],
    build: Build::Whole(build),
};

fn build(inputs: &Inputs, output: &mut Output) -> Result<()> {
    let settings = &inputs.settings;
    let runs = Run::all(inputs)?;
    let mut rows = runs.iter().map(|run| (run, row(run, settings))).collect_vec();
    let rivals = rows.iter_mut().filter(|(run, row)| {
        let is_sound = row.is_truncated != Some(true) && !row.is_short_burst && !run.hides_failures(settings);
        is_sound && row.usd_per_m_output_tokens.is_some()
    });
    // Runs of an unknown model compete only within their system.
    let model = |row: &SweepLatency| row.served_model.clone().ok_or_else(|| row.system_id.clone());
    for group in rivals.into_group_map_by(|(_, row)| (model(row), row.workload.clone())).into_values() {
        mark_frontier(group);
    }
    let order = |row: &SweepLatency| {
        (row.system.clone(), row.commit.clone(), row.workload.clone(), row.max_concurrency.unwrap_or(i64::MAX))
    };
    let rate = |row: &SweepLatency| row.request_rate.unwrap_or(f64::INFINITY);
    let rows = rows.iter().map(|(_, row)| row);
    rows.sorted_by(|a, b| order(a).cmp(&order(b)).then(rate(a).total_cmp(&rate(b)))).for_each(|row| output.push(row));
    Ok(())
}

fn row(run: &Run, settings: &Analysis) -> SweepLatency {
    let summary = run.summary.clone();
    let listed = run.requests.as_ref().filter(|stats| stats.n_ok > 0);
    let recomputed = |figure: fn(&RequestStats) -> Option<f64>| listed.and_then(figure);
    let [usd_per_m_output_tokens, usd_per_m_total_tokens] = run.usd_per_m_tokens();
    SweepLatency {
        load: summary.load().map(Text::from),
        failed_share: summary.failed_share(),
        delivered_share: summary.delivered_share(),
        is_truncated: run.is_truncated(settings),
        is_short_burst: run.is_short_burst(settings),
        note: note(run, settings),
        system: summary.system,
        endpoint_id: summary.endpoint_id,
        endpoint_mode: summary.endpoint_mode,
        served_model: summary.served_model,
        request_rate: summary.request_rate,
        is_unbounded: summary.is_unbounded,
        max_concurrency: summary.max_concurrency,
        num_requests: summary.num_requests,
        completed: summary.completed,
        failed: summary.failed,
        duration_s: summary.duration_s,
        requests_per_s: summary.requests_per_s,
        output_tok_s: summary.output_tok_s,
        total_tok_s: summary.total_tok_s,
        ttft_ms_p50: summary.ttft_ms_p50,
        ttft_ms_p99: summary.ttft_ms_p99,
        tpot_ms_p50: summary.tpot_ms_p50,
        tpot_ms_p99: summary.tpot_ms_p99,
        e2e_ms_p50: summary.e2e_ms_p50,
        e2e_ms_p99: summary.e2e_ms_p99,
        itl_ms_p50: summary.itl_ms_p50,
        itl_ms_p99: summary.itl_ms_p99,
        server_ttft_ms_mean: summary.server_ttft_ms_mean,
        server_e2e_ms_mean: summary.server_e2e_ms_mean,
        rec_n_ok: listed.map(|stats| stats.n_ok),
        rec_ttft_ms_p50: recomputed(|stats| stats.ttft_ms_p50),
        rec_ttft_ms_p99: recomputed(|stats| stats.ttft_ms_p99),
        rec_tpot_ms_p50: recomputed(|stats| stats.tpot_ms_p50),
        rec_e2e_ms_p99: recomputed(|stats| stats.e2e_ms_p99),
        source_file: summary.source_file,
        run_id: summary.run_id,
        run_index: summary.run_index,
        harness: summary.harness,
        system_id: summary.system_id,
        engine: summary.engine,
        gpu_model: summary.gpu_model,
        gpu_count: summary.gpu_count,
        commit: summary.commit,
        tags: summary.tags,
        started_at_utc: summary.started_at_utc,
        workload: summary.workload,
        price_per_hr_usd: summary.price_per_hr_usd,
        usd_per_m_output_tokens,
        usd_per_m_total_tokens,
        ..SweepLatency::default()
    }
}

fn note(run: &Run, settings: &Analysis) -> Option<Text> {
    let delivered = run.summary.delivered_share().filter(|_| run.is_truncated(settings) == Some(true));
    let notes = [
        delivered.map(|share| format!("Cut short: {} of the planned output.", percent(share))),
        (run.is_short_burst(settings) && run.summary.completed != Some(0)).then(|| "A short burst.".into()),
        run.summary.note.as_deref().map(String::from),
    ];
    Some(Text::from(notes.into_iter().flatten().join(" "))).filter(|note| !note.is_empty())
}

/// Uses the median end-to-end latency, or the median TTFT if more of the runs have that.
fn mark_frontier(rivals: Vec<&mut (&Run, SweepLatency)>) {
    let having = |metric: usize| rivals.iter().filter(|(run, _)| run.latency(metric, P50).is_some()).count();
    let metric = if having(TTFT) > having(E2E) { TTFT } else { E2E };
    let points = rivals
        .into_iter()
        .filter_map(|(run, row)| Some((row.usd_per_m_output_tokens?, run.latency(metric, P50)?, row)));
    let mut best = (f64::NAN, f64::INFINITY);
    for (cost, latency, row) in points.sorted_by(|a, b| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1))) {
        if latency < best.1 {
            best = (cost, latency);
        }
        row.on_frontier = Some(best == (cost, latency));
        row.frontier_metric = Some(format!("{}_{}", METRICS[metric], STATISTICS[P50]).into());
        row.frontier_latency_ms = Some(latency);
    }
}
