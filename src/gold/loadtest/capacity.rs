//! `gold_capacity`: each system's best load point, its rank and the decision. `src/plan` does the judging.

use std::cmp::Ordering;

use anyhow::Result;
use itertools::Itertools;

use super::by_target::CapacityByTarget;
use super::goodput::Goodput;
use super::lineage::follow_repeats;
use super::load_points::LoadPointRow;
use crate::plan::candidate::{Candidate, Fleet};
use crate::plan::decision::Decision;
use crate::plan::load_point::{LoadPoint, Verdict};
use crate::plan::options::Options;
use crate::plan::ranking::Ranking;
use crate::plan::run::Run;
use crate::plan::sweep::Sweep;
use crate::silver::loadtest::percentiles::ReportedPercentile;
use crate::silver::loadtest::request_stats::RequestStats;
use crate::silver::loadtest::requests::Request;
use crate::silver::loadtest::soundness::{MAX_FAILED, Soundness};
use crate::silver::loadtest::summaries::Summary;
use crate::step::{Build, Inputs, Lineage, Step};
use crate::table::{Output, Text, View, table};

table! {
    /// One row per system, commit and workload, with the figures of its best load point: the means of that point's
    /// repeats. The rivals of one model and workload come together, in rank order.
    pub struct Capacity in "gold_capacity", Whole, key(system_id, commit, workload) {
        /// The system's name.
        system: Text,
        /// The system in `gold_systems`.
        system_id: Text,
        /// The model, as the harness names it.
        served_model: Option<Text>,
        /// The serving engine.
        engine: Option<Text>,
        /// The GPU.
        gpu_model: Option<Text>,
        /// The GPUs of one replica.
        gpu_count: Option<i64>,
        /// The `commit` tag.
        commit: Option<Text>,
        /// The dataset and lengths of the requests.
        workload: Option<Text>,
        /// The limits that were applied.
        targets: Text,
        /// `found` (a higher load fails), `at_least` (none does), `peak` (the same with no latency target),
        /// `none_holds`, or `unknown` (a figure is lacking, or the runs are too short).
        status: Text,
        /// The runs of this system, commit and workload.
        n_runs: i64,
        /// Those of the load points that are sound, long enough and within the targets.
        n_holding: i64,
        /// The capacity: the achieved rate of the best of those points.
        requests_per_s: Option<f64>,
        /// The rate of its requests that each met the latency limits; null if there are limits and no requests to check.
        goodput_requests_per_s: Option<f64>,
        /// Its output throughput.
        output_tok_s: Option<f64>,
        /// The load that it was asked for, in words.
        load: Option<Text>,
        /// The rate that it was asked for; null if unlimited.
        request_rate: Option<f64>,
        /// Its limit on requests in flight.
        max_concurrency: Option<i64>,
        /// Its 99th percentile of time to first token.
        ttft_ms_p99: Option<f64>,
        /// Its median time per output token.
        tpot_ms_p50: Option<f64>,
        /// Its failed requests over those that ended.
        failed_share: Option<f64>,
        /// The whole price over the output tokens, at its throughput.
        usd_per_m_output_tokens: Option<f64>,
        /// The whole price over the prompt and output tokens.
        usd_per_m_total_tokens: Option<f64>,
        /// Whether a lower load misses a target or is not sound.
        lower_load_fails: Option<bool>,
        /// Whether no load at all does.
        none_tested_fails: Option<bool>,
        /// The targeted figures that some run lacks.
        missing_figures: Vec<Text>,
        /// What the status rests on, in sentences.
        note: Option<Text>,
        /// The repeat whose rate is nearest to the mean.
        run_id: Option<Text>,
        /// Its landed file.
        source_file: Option<Text>,
        /// The model, in one spelling.
        model: Option<Text>,
        /// Its place among its rivals, from 1; null for an earlier commit, and for what cannot be ranked.
        rank: Option<i64>,
        /// `cost`, `rate_per_gpu` or `rate`; `output_per_gpu` or `output` for want of a rate of requests;
        /// `latency` for offline batches of an unknown size.
        ranked_by: Text,
        /// Whether this is the system's latest commit that ran the workload.
        is_latest: bool,
        /// Whether the figures are those of a load point that is too short to judge.
        is_provisional: bool,
        /// The repeats of the best load point.
        n_repeats: Option<i64>,
        /// The achieved rate of the slowest.
        requests_per_s_low: Option<f64>,
        /// That of the fastest.
        requests_per_s_high: Option<f64>,
        /// Output throughput over the GPUs of one replica.
        output_tok_s_per_gpu: Option<f64>,
        /// The pace of one reply: a second over the median TPOT.
        output_tok_s_per_user: Option<f64>,
        /// The replicas that `[plan] demand_requests_per_s` takes.
        replicas: Option<i64>,
        /// All their GPUs.
        gpus: Option<i64>,
        /// Their price for 730 hours.
        usd_per_month: Option<f64>,
        /// Reasons to doubt its figure or rank, or why it has no rank.
        cautions: Vec<Text>,
        /// What to deploy for this model and workload. Only the first row of each has this and the next two.
        decision: Option<Text>,
        /// How sure that is.
        confidence: Option<Text>,
        /// What to measure next.
        next_step: Option<Text>,
        /// The repeats.
        run_ids: Vec<Text>,
        /// The best load point in `gold_load_points`.
        load_point_id: Option<Text>,
        /// The model without an ending such as `-AWQ`. Systems that share it and a workload are rivals.
        model_family: Option<Text>,
        /// True if the benchmark ran no server. It is then ranked among offline rivals, and sizes no fleet.
        is_offline: bool,
    }
}

pub const STEP: Step = Step {
    name: "capacity",
    version: 5,
    reads: &[Summary::TABLE, RequestStats::TABLE, Soundness::TABLE, ReportedPercentile::TABLE, Request::TABLE],
    writes: &[LoadPointRow::TABLE, Capacity::TABLE, CapacityByTarget::TABLE],
    lineage: &[
        Lineage::Code(LoadPointRow::TABLE, follow_repeats),
        Lineage::Join {
            table: Capacity::TABLE,
            from: LoadPointRow::TABLE,
            on: &["load_point_id"],
            role: "best load points",
        },
        Lineage::Join {
            table: Capacity::TABLE,
            from: Summary::TABLE,
            on: Capacity::TABLE.key,
            role: "all runs that were judged",
        },
        Lineage::Join {
            table: CapacityByTarget::TABLE,
            from: LoadPointRow::TABLE,
            on: &["load_point_id"],
            role: "load points",
        },
    ],
    build: Build::Whole(build),
};

/// What every row needs.
struct Context {
    options: Options,
    goodput: Goodput,
    targets: Text,
}

fn build(inputs: &Inputs, output: &mut Output) -> Result<()> {
    let options = Options::of(&inputs.settings)?;
    let runs = Run::all(inputs)?;
    let goodput = Goodput::count(inputs, &options.targets)?;
    let mut targets = options.targets.all.iter().map(|target| (target.figure.name(), target.limit)).collect_vec();
    if options.targets.failed_share().is_none() {
        targets.push(("failed_share".into(), MAX_FAILED.value(&inputs.settings)));
    }
    let targets = targets.iter().map(|(name, limit)| format!("{name} ≤ {limit}")).join(", ").into();
    let context = Context { options, goodput, targets };

    for ranking in Ranking::all(&runs, &context.options) {
        let mut rows = Vec::new();
        for candidate in &ranking.candidates {
            rows.push(latest_row(candidate, &ranking, &context));
        }
        for earlier in ranking.candidates.iter().flat_map(|candidate| &candidate.earlier) {
            rows.push(row(earlier, &ranking, &context));
        }
        let decision = Decision::of(&ranking, &context.options);
        rows[0].decision = Some(decision.advice.into());
        rows[0].confidence = decision.confidence.map(Text::from);
        rows[0].next_step = decision.next_step.map(Text::from);
        rows.iter().for_each(|row| output.push(row));
        CapacityByTarget::all(&ranking, &context.options).iter().for_each(|row| output.push(row));

        for sweep in ranking.candidates.iter().flat_map(Candidate::sweeps) {
            for point in &sweep.points {
                output.push(&LoadPointRow::of(sweep, point, &context.goodput, &context.options));
            }
        }
    }
    Ok(())
}

fn latest_row(candidate: &Candidate, ranking: &Ranking, context: &Context) -> Capacity {
    Capacity {
        rank: candidate.rank.map(|rank| rank as i64),
        is_latest: true,
        cautions: candidate.caution_texts().into_iter().map(Text::from).collect(),
        ..row(&candidate.sweep, ranking, context)
    }
}

fn row(sweep: &Sweep, ranking: &Ranking, context: &Context) -> Capacity {
    let system = sweep.system();
    let holding = sweep.points.iter().filter(|point| matches!(point.verdict, Verdict::Qualifies));
    let any_fails = sweep.points.iter().any(LoadPoint::fails);
    let explanation = sweep.explanation().join(" ");
    let figures = match sweep.best() {
        Some(best) => figures(sweep, best, context),
        None => Capacity::default(),
    };
    Capacity {
        system: system.system.clone(),
        system_id: system.system_id.clone(),
        served_model: system.served_model.clone(),
        model: system.model.clone(),
        model_family: system.model_family.clone(),
        engine: system.engine.clone(),
        gpu_model: system.gpu_model.clone(),
        gpu_count: system.gpu_count,
        commit: system.commit.clone(),
        workload: system.workload.clone(),
        is_offline: system.is_offline,
        targets: if system.is_offline { Text::new_static("none") } else { context.targets.clone() },
        status: Text::new_static(sweep.status.name()),
        ranked_by: Text::new_static(ranking.basis.name()),
        is_provisional: sweep.is_provisional(),
        n_runs: sweep.runs.len() as i64,
        n_holding: holding.map(|point| point.repeats.len() as i64).sum(),
        none_tested_fails: if any_fails || sweep.best().is_some() { Some(!any_fails) } else { None },
        missing_figures: missing_figures(sweep),
        note: if explanation.is_empty() { None } else { Some(explanation.into()) },
        ..figures
    }
}

fn figures(sweep: &Sweep, best: &LoadPoint, context: &Context) -> Capacity {
    let point = LoadPointRow::of(sweep, best, &context.goodput, &context.options);
    let fleet = Fleet::of(sweep, &context.options);
    let off_the_mean = |run: &Run| (run.requests_per_s().unwrap_or(0.0) - best.achieved().unwrap_or(0.0)).abs();
    let typical = best.repeats.iter().min_by(|a, b| off_the_mean(a).total_cmp(&off_the_mean(b)));
    Capacity {
        requests_per_s: point.requests_per_s,
        requests_per_s_low: point.requests_per_s_low,
        requests_per_s_high: point.requests_per_s_high,
        goodput_requests_per_s: point.goodput_requests_per_s,
        output_tok_s: point.output_tok_s,
        output_tok_s_per_gpu: point.output_tok_s_per_gpu,
        output_tok_s_per_user: point.output_tok_s_per_user,
        load: point.load,
        request_rate: point.request_rate,
        max_concurrency: point.max_concurrency,
        ttft_ms_p99: point.ttft_ms_p99,
        tpot_ms_p50: point.tpot_ms_p50,
        failed_share: point.failed_share,
        usd_per_m_output_tokens: point.usd_per_m_output_tokens,
        usd_per_m_total_tokens: sweep.usd_per_m_total_tokens(best),
        lower_load_fails: Some(sweep.failure(Ordering::Less).is_some()),
        n_repeats: Some(point.n_repeats),
        replicas: fleet.map(|fleet| fleet.replicas),
        gpus: fleet.and_then(|fleet| fleet.gpus),
        usd_per_month: fleet.and_then(|fleet| fleet.usd_per_month),
        run_id: typical.map(|run| run.summary.run_id.clone()),
        source_file: typical.map(|run| run.summary.source_file.clone()),
        run_ids: point.run_ids,
        load_point_id: Some(point.load_point_id),
        ..Capacity::default()
    }
}

fn missing_figures(sweep: &Sweep) -> Vec<Text> {
    let mut names = Vec::new();
    for point in &sweep.points {
        match &point.verdict {
            Verdict::Lacks(figures) => names.extend(figures.iter().map(|figure| Text::from(figure.name()))),
            Verdict::LacksRate => names.push("requests_per_s".into()),
            _ => {}
        }
    }
    names.into_iter().sorted().dedup().collect()
}
