//! `gold_sweep_latency`: every run's latency, throughput and cost.

use anyhow::Result;
use itertools::Itertools;

use super::lineage::follow_requests;
use crate::plan::options::Options;
use crate::plan::run::{Latency, Run, usd_per_m_tokens};
use crate::plan::{load_point, ranking};
use crate::silver::loadtest::request_stats::RequestStats;
use crate::silver::loadtest::summaries::Summary;
use crate::stats::ratio;
use crate::step::{Build, Inputs, Lineage, Step};
use crate::table::{Output, Text, Time, View, table};
use crate::text::percent;

table! {
    /// One row per load-test run of any harness. Figures are the harness's own where `silver_sweep_soundness` trusts
    /// them. Those that start with `rec_` are recomputed from its requests by nearest rank.
    /// Latencies cover completed requests only.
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
        /// The system in `gold_systems`.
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
        /// Null for a run that does not compete: one without a price, not sound, or a short burst.
        on_frontier: Option<bool>,
        /// The latency that the frontier of this model and workload uses.
        frontier_metric: Option<Text>,
        /// This run's value of it.
        frontier_latency_ms: Option<f64>,
        /// What to know before using these figures.
        note: Option<Text>,
        /// The model, in one spelling.
        model: Option<Text>,
        /// The model without an ending such as `-AWQ`.
        model_family: Option<Text>,
        /// Whether the run did its work: see `silver_sweep_soundness`.
        is_sound: bool,
        /// 95th percentile of time to first token.
        ttft_ms_p95: Option<f64>,
        /// 95th percentile of time per output token.
        tpot_ms_p95: Option<f64>,
        /// 95th percentile of end-to-end latency.
        e2e_ms_p95: Option<f64>,
        /// Output throughput over the GPUs of one replica.
        output_tok_s_per_gpu: Option<f64>,
        /// The pace of one reply: a second over the median TPOT, or for want of that the mean.
        output_tok_s_per_user: Option<f64>,
        /// Its row of `gold_load_points`.
        load_point_id: Text,
        /// Equal for the runs of rivals: one model family and workload.
        rivals_id: Text,
        /// True if the benchmark ran no server. Its rivals are offline too.
        is_offline: bool,
        /// Mean time to first token.
        ttft_ms_mean: Option<f64>,
        /// Mean time per output token.
        tpot_ms_mean: Option<f64>,
        /// Mean end-to-end latency.
        e2e_ms_mean: Option<f64>,
    }
}

pub const STEP: Step = Step {
    name: "sweep_latency",
    version: 4,
    reads: Run::TABLES,
    writes: &[SweepLatency::TABLE],
    lineage: &[
        Lineage::Join { table: SweepLatency::TABLE, from: Summary::TABLE, on: &["run_id"], role: "runs" },
        Lineage::Code(SweepLatency::TABLE, follow_requests),
    ],
    build: Build::Whole(build),
};

fn build(inputs: &Inputs, output: &mut Output) -> Result<()> {
    let min_duration_s = Options::of(&inputs.settings)?.targets.min_duration_s;
    let runs = Run::all(inputs)?;
    let mut rows = runs.iter().map(|run| row(run, run.is_short_burst(min_duration_s))).collect_vec();
    let mut competitors = Vec::new();
    for (run, row) in runs.iter().zip(&mut rows) {
        if let Some(cost) = row.usd_per_m_output_tokens
            && row.is_sound
            && !row.is_short_burst
        {
            competitors.push(Competitor { run, cost, row });
        }
    }
    for rivals in competitors.into_iter().into_group_map_by(|rival| rival.row.rivals_id.clone()).into_values() {
        mark_frontier(rivals);
    }
    let rate = |row: &SweepLatency| row.request_rate.unwrap_or(f64::INFINITY);
    let in_order = rows.iter().sorted_by(|a, b| sweep_of(a).cmp(&sweep_of(b)).then(rate(a).total_cmp(&rate(b))));
    in_order.for_each(|row| output.push(row));
    Ok(())
}

fn sweep_of(row: &SweepLatency) -> (&Text, &Option<Text>, &Option<Text>, i64) {
    (&row.system, &row.commit, &row.workload, row.max_concurrency.unwrap_or(i64::MAX))
}

fn row(run: &Run, is_short_burst: bool) -> SweepLatency {
    let summary = run.summary.clone();
    let listed = run.requests.as_ref().filter(|stats| stats.n_ok > 0);
    let recomputed = |figure: fn(&RequestStats) -> Option<f64>| listed.and_then(figure);
    SweepLatency {
        load: summary.load().map(Text::from),
        failed_share: summary.failed_share(),
        delivered_share: summary.delivered_share(),
        is_truncated: run.soundness.is_truncated,
        is_sound: run.soundness.is_sound,
        is_short_burst,
        note: note(run, is_short_burst),
        load_point_id: load_point::id_of(run),
        rivals_id: ranking::rivals_id(&summary),
        output_tok_s_per_gpu: summary
            .output_tok_s
            .zip(summary.gpu_count)
            .and_then(|(all, gpus)| ratio(all, gpus as f64)),
        output_tok_s_per_user: run.output_tok_s_per_user(),
        is_offline: summary.is_offline,
        ttft_ms_mean: summary.ttft_ms_mean,
        tpot_ms_mean: summary.tpot_ms_mean,
        e2e_ms_mean: summary.e2e_ms_mean,
        model: summary.model,
        model_family: summary.model_family,
        ttft_ms_p95: summary.ttft_ms_p95,
        tpot_ms_p95: summary.tpot_ms_p95,
        e2e_ms_p95: summary.e2e_ms_p95,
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
        usd_per_m_output_tokens: usd_per_m_tokens(summary.price_per_hr_usd, summary.output_tok_s),
        usd_per_m_total_tokens: usd_per_m_tokens(summary.price_per_hr_usd, summary.total_tok_s),
        ..SweepLatency::default()
    }
}

fn note(run: &Run, is_short_burst: bool) -> Option<Text> {
    let mut notes = Vec::new();
    if let (Some(true), Some(share)) = (run.soundness.is_truncated, run.summary.delivered_share()) {
        notes.push(format!("Cut short: {} of the planned output.", percent(share)));
    } else if let Some(flaw) = run.flaw() {
        notes.push(format!("Not sound: {flaw}."));
    }
    if is_short_burst && run.summary.completed != Some(0) {
        notes.push("A short burst.".into());
    }
    notes.extend(run.summary.note.as_deref().map(String::from));
    if notes.is_empty() { None } else { Some(notes.join(" ").into()) }
}

/// A run that can be on the frontier.
struct Competitor<'a> {
    run: &'a Run,
    cost: f64,
    row: &'a mut SweepLatency,
}

/// Uses the median end-to-end latency, or the median TTFT if more of the runs have that.
fn mark_frontier(rivals: Vec<Competitor>) {
    let having = |latency: Latency| rivals.iter().filter(|rival| rival.run.latency_ms(latency).is_some()).count();
    let latency =
        if having(Latency::TTFT_P50) > having(Latency::E2E_P50) { Latency::TTFT_P50 } else { Latency::E2E_P50 };
    let timed = rivals.into_iter().filter_map(|rival| Some((rival.run.latency_ms(latency)?, rival)));
    let cheapest_first = timed.sorted_by(|(a_ms, a), (b_ms, b)| a.cost.total_cmp(&b.cost).then(a_ms.total_cmp(b_ms)));
    let (mut quickest_ms, mut its_cost) = (f64::INFINITY, f64::NAN);
    for (ms, Competitor { cost, row, .. }) in cheapest_first {
        if ms < quickest_ms {
            (quickest_ms, its_cost) = (ms, cost);
        }
        row.on_frontier = Some(ms == quickest_ms && cost == its_cost);
        row.frontier_metric = Some(latency.name().into());
        row.frontier_latency_ms = Some(ms);
    }
}
