//! Builds `gold_run_diagnosis` and `gold_run_evidence`.

use anyhow::Result;
use itertools::Itertools;

use super::evidence::{self, RunEvidence};
use super::gpus::{self, GpuRecord};
use super::lightest::LightestRuns;
use super::readings::{Place, Reading, Readings, ServerRecord};
use super::table::{Bottleneck, RunDiagnosis};
use super::{bottleneck, latency, logs, scrape_lines, scrapes};
use crate::gold::server::engine::intervals::ServerInterval;
use crate::gold::server::engine::summary::ServerSummary;
use crate::plan::run::Run;
use crate::silver::gpu::{GpuRecording, GpuSample};
use crate::silver::join::JoinedRun;
use crate::silver::loadtest::gpus::WatchedGpu;
use crate::silver::loadtest::percentiles::ReportedPercentile;
use crate::silver::loadtest::request_stats::RequestStats;
use crate::silver::loadtest::soundness::Soundness;
use crate::silver::loadtest::summaries::Summary;
use crate::silver::logs::stats::EngineStats;
use crate::silver::served::RunServer;
use crate::silver::server::samples::MetricSample;
use crate::silver::server::scrapes::Scrape;
use crate::stats::ratio;
use crate::step::{Build, Inputs, Lineage, Step};
use crate::table::{Output, Table, Text, View};

pub const STEP: Step = Step {
    name: "run_diagnosis",
    version: 2,
    reads: &[
        Summary::TABLE,
        RequestStats::TABLE,
        Soundness::TABLE,
        ReportedPercentile::TABLE,
        RunServer::TABLE,
        EngineStats::TABLE,
        Scrape::TABLE,
        MetricSample::TABLE,
        ServerInterval::TABLE,
        ServerSummary::TABLE,
        GpuRecording::TABLE,
        GpuSample::TABLE,
        WatchedGpu::TABLE,
    ],
    writes: &[RunDiagnosis::TABLE, RunEvidence::TABLE],
    lineage: &[
        Lineage::Join { table: RunDiagnosis::TABLE, from: Summary::TABLE, on: &["run_id"], role: "runs" },
        Lineage::Join {
            table: RunDiagnosis::TABLE,
            from: WatchedGpu::TABLE,
            on: &["run_id"],
            role: "GPUs as reported",
        },
        Lineage::Join { table: RunDiagnosis::TABLE, from: RunEvidence::TABLE, on: &["run_id"], role: "evidence" },
        Lineage::Code(RunEvidence::TABLE, evidence::follow),
    ],
    build: Build::Whole(build),
};

/// Without a row in one of these, no run has evidence.
const WITNESSES: [&Table; 4] = [RunServer::TABLE, ServerSummary::TABLE, GpuRecording::TABLE, WatchedGpu::TABLE];

fn build(inputs: &Inputs, output: &mut Output) -> Result<()> {
    let has_intervals = inputs.count(ServerInterval::TABLE) > 0;
    if inputs.count(Summary::TABLE) == 0 || !(has_intervals || WITNESSES.iter().any(|table| inputs.count(table) > 0)) {
        return Ok(());
    }
    let judged = Run::all(inputs)?;
    let summaries = judged.iter().map(|run| &run.summary).collect_vec();
    let runs = summaries.iter().map(|run| joined_run(run, inputs)).collect_vec();
    let mut logged = logs::records(inputs)?;
    let recorded = scrapes::records(&runs, inputs)?.into_iter().zip(gpus::records(&summaries, &runs, inputs)?);
    let lightest = LightestRuns::of(&judged);

    let mut rows = Vec::new();
    for (run, (scraped, gpus)) in summaries.iter().zip(recorded) {
        let servers = scraped.into_iter().chain(logged.remove(&run.run_id)).collect_vec();
        if servers.is_empty() && gpus.is_none() {
            continue;
        }
        let stretches =
            servers.iter().flat_map(|server| &server.evidence).chain(gpus.iter().flat_map(|gpus| &gpus.evidence));
        for stretch in stretches.sorted_by_key(|stretch| stretch.kind) {
            output.push(&RunEvidence { run_id: run.run_id.clone(), ..stretch.clone() });
        }
        rows.push(diagnose(run, &servers, gpus.as_ref(), lightest.below(run)));
    }
    scrape_lines::sharpen(&mut rows, inputs)?;
    rows.iter().for_each(|row| output.push(row));
    Ok(())
}

fn joined_run(run: &Summary, inputs: &Inputs) -> JoinedRun {
    let mut joined = JoinedRun::of(run, inputs);
    joined.party.add_traits(&run.engine.iter().map(|engine| ("engine".into(), engine.to_string())).collect());
    joined
}

/// What a run's own figures show, beside those of all runs.
pub fn without_evidence(run: &Summary, all: &[Run]) -> RunDiagnosis {
    diagnose(run, &[], None, LightestRuns::of(all).below(run))
}

/// Of `servers`, the first that knows a figure gives it.
fn diagnose(
    run: &Summary,
    servers: &[ServerRecord],
    gpus: Option<&GpuRecord>,
    lighter: Option<&Summary>,
) -> RunDiagnosis {
    let no_readings = Readings::default();
    let readings =
        servers.iter().map(|server| &server.readings).max_by_key(|readings| readings.count).unwrap_or(&no_readings);
    let figure = |of: fn(&ServerRecord) -> Option<f64>| servers.iter().find_map(of);
    let over_time = |seconds: f64, known: Option<i64>| known.and(ratio(seconds, run.duration_s?));
    let (ttft_s_mean, e2e_s_mean) = latency::as_the_client_saw(run);
    let is_server_shared = servers.iter().any(|server| server.is_shared);
    let power_w = gpus.and_then(GpuRecord::power_w);
    let mut row = RunDiagnosis {
        run_id: run.run_id.clone(),
        source_file: run.source_file.clone(),
        source_line: run.source_line,
        system: run.system.clone(),
        load: run.load().map(Text::from),
        joined_by: servers.iter().map(|server| server.joined_by).min().or(gpus.map(|gpus| gpus.joined_by)),
        engine: servers.iter().find_map(|server| server.engine.clone()).or(run.engine.clone()),
        n_readings: readings.count,
        running_max: readings.running_max,
        running_limit: servers.iter().find_map(|server| server.running_limit),
        waiting_max: readings.waiting_max(),
        running_mean: over_time(readings.running_s, readings.running_max),
        waiting_mean: over_time(readings.waiting_s, readings.waiting_max()),
        kv_cache_usage_max: readings.kv_cache_usage_max(),
        preemptions: servers.iter().find_map(|server| server.preemptions),
        prefix_cache_hit_rate: figure(|server| server.prefix_cache_hit_rate),
        is_server_shared,
        ttft_s_mean,
        e2e_s_mean,
        server_ttft_s_mean: figure(|server| server.ttft_s).or(run.server_ttft_ms_mean.map(|ms| ms / 1e3)),
        server_e2e_s_mean: figure(|server| server.e2e_s).or(run.server_e2e_ms_mean.map(|ms| ms / 1e3)),
        queue_s_mean: figure(|server| server.queue_s),
        ttft_slowdown: lighter.and_then(|lighter| ratio(run.ttft_ms_p50?, lighter.ttft_ms_p50?)),
        tpot_slowdown: lighter.and_then(|lighter| ratio(run.tpot_ms_p50?, lighter.tpot_ms_p50?)),
        lightest_load: lighter.and_then(Summary::load).map(Text::from),
        gpus: gpus.iter().flat_map(|record| &record.gpus).map(|gpu| gpu.gpu.clone()).collect(),
        gpu_utilization_mean: gpus.and_then(GpuRecord::utilization_mean),
        gpu_memory_used_mib_max: gpus.and_then(GpuRecord::memory_used_mib_max),
        gpu_power_w_mean: power_w,
        joules_per_output_token: power_w.and_then(|power_w| ratio(power_w, run.output_tok_s?)),
        ..RunDiagnosis::default()
    };
    latency::split(&mut row, run, readings, figure(|server| server.prefill_s).filter(|_| !is_server_shared));
    row.bottleneck = bottleneck::of(&row, run, readings);
    cite(&mut row, readings, servers.iter().find_map(|server| server.counted_at.as_ref()));
    row
}

/// The reading that shows the bottleneck, or else the scrape whose counts do.
fn cite(row: &mut RunDiagnosis, readings: &Readings, counted_at: Option<&Place>) {
    let reading = match row.bottleneck {
        Bottleneck::KvCache if readings.blocked_s > 0.0 || counted_at.is_none() => readings.fullest_cache.as_ref(),
        Bottleneck::KvCache => None,
        Bottleneck::Queueing if readings.waiting_max() <= Some(0) => None,
        Bottleneck::Client if row.server_e2e_s_mean.is_some() => None,
        _ => readings.longest_queue.as_ref(),
    };
    if let Some(Reading { running, waiting, kv_cache_usage, .. }) = reading {
        (row.evidence_running, row.evidence_waiting, row.evidence_kv_cache_usage) =
            (*running, *waiting, *kv_cache_usage);
    }
    let is_telling = row.bottleneck != Bottleneck::Unknown;
    if let Some(place) = reading.map(|reading| &reading.place).or(counted_at.filter(|_| is_telling)) {
        (row.evidence_file, row.evidence_line) = (Some(place.file.clone()), Some(place.line));
    }
}
