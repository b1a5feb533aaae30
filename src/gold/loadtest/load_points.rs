//! `gold_load_points`: the repeats of each load, judged together.

use itertools::Itertools;

use super::goodput::Goodput;
use crate::plan::load_point::{self, LoadPoint, Verdict};
use crate::plan::options::Options;
use crate::plan::run::{Latency, Run};
use crate::plan::sweep::Sweep;
use crate::table::{Text, table};

table! {
    /// One row per system, commit, workload and load. Its figures are the means of its repeats, and `_low` and `_high`
    /// give their range.
    pub struct LoadPointRow in "gold_load_points", Whole, key(load_point_id) {
        /// The model, in one spelling.
        model: Option<Text>,
        /// The dataset and lengths of the requests.
        workload: Option<Text>,
        /// The system's name.
        system: Text,
        /// The `commit` tag.
        commit: Option<Text>,
        /// The load asked for, in words.
        load: Option<Text>,
        /// The rate asked for; null if it was unlimited or a ramp.
        request_rate: Option<f64>,
        /// The limit on requests in flight.
        max_concurrency: Option<i64>,
        /// `holds`, `sound` (the same with no latency target), `misses` a target, `unsound`, `too_short`, or `unknown`
        /// for want of a figure.
        verdict: Text,
        /// Why it is not `holds` or `sound`.
        reason: Option<Text>,
        /// False if it got much less than the rate offered, is mostly ramp and drain, or is offline.
        is_steady: bool,
        /// Its runs, without a short trial beside full ones.
        n_repeats: i64,
        /// The achieved rate.
        requests_per_s: Option<f64>,
        /// That of the slowest repeat.
        requests_per_s_low: Option<f64>,
        /// That of the fastest.
        requests_per_s_high: Option<f64>,
        /// The rate of the requests that each met the latency targets; null if there are targets and no listed requests.
        goodput_requests_per_s: Option<f64>,
        /// Output throughput.
        output_tok_s: Option<f64>,
        /// That of the slowest repeat.
        output_tok_s_low: Option<f64>,
        /// That of the fastest.
        output_tok_s_high: Option<f64>,
        /// Output throughput over the GPUs of one replica.
        output_tok_s_per_gpu: Option<f64>,
        /// The pace of one reply: a second over the median TPOT.
        output_tok_s_per_user: Option<f64>,
        /// Median time to first token.
        ttft_ms_p50: Option<f64>,
        /// 99th percentile of time to first token.
        ttft_ms_p99: Option<f64>,
        /// That of the best repeat.
        ttft_ms_p99_low: Option<f64>,
        /// That of the worst.
        ttft_ms_p99_high: Option<f64>,
        /// Median time per output token.
        tpot_ms_p50: Option<f64>,
        /// That of the best repeat.
        tpot_ms_p50_low: Option<f64>,
        /// That of the worst.
        tpot_ms_p50_high: Option<f64>,
        /// 99th percentile of time per output token.
        tpot_ms_p99: Option<f64>,
        /// Median end-to-end latency.
        e2e_ms_p50: Option<f64>,
        /// 99th percentile of end-to-end latency.
        e2e_ms_p99: Option<f64>,
        /// Failed requests over those that ended.
        failed_share: Option<f64>,
        /// The length of a run.
        duration_s: Option<f64>,
        /// The GPUs of one replica.
        gpu_count: Option<i64>,
        /// The system's latest price over the output tokens.
        usd_per_m_output_tokens: Option<f64>,
        /// The repeats, in `gold_sweep_latency`.
        run_ids: Vec<Text>,
        /// Their landed files.
        source_files: Vec<Text>,
        /// The system in `gold_systems`.
        system_id: Text,
        /// A digest of the system, commit, workload and load.
        load_point_id: Text,
        /// True if the benchmark ran no server. No target is then applied.
        is_offline: bool,
    }
}

impl LoadPointRow {
    pub(super) fn of(sweep: &Sweep, point: &LoadPoint, goodput: &Goodput, options: &Options) -> Self {
        let first = &point.first().summary;
        let output = point.spread(Run::output_tok_s);
        let ttft_p99 = point.spread(|run| run.latency_ms(Latency::TTFT_P99));
        let tpot_p50 = point.spread(|run| run.latency_ms(Latency::TPOT_P50));
        let verdict = match point.verdict {
            Verdict::Qualifies if options.targets.for_run(point.first()).limit_latency() => "holds",
            Verdict::Qualifies => "sound",
            Verdict::Misses { .. } => "misses",
            Verdict::Unsound { .. } => "unsound",
            Verdict::TooShort => "too_short",
            Verdict::Lacks(_) | Verdict::LacksRate => "unknown",
        };
        Self {
            model: first.model.clone(),
            workload: first.workload.clone(),
            system: first.system.clone(),
            commit: first.commit.clone(),
            load: point.load.clone(),
            request_rate: first.request_rate,
            max_concurrency: first.max_concurrency,
            verdict: Text::new_static(verdict),
            reason: point.reason().map(Text::from),
            is_offline: first.is_offline,
            is_steady: !first.is_offline && point.unsteady().is_none(),
            n_repeats: point.repeats.len() as i64,
            requests_per_s: point.requests_per_s.map(|rate| rate.mean),
            requests_per_s_low: point.requests_per_s.map(|rate| rate.low),
            requests_per_s_high: point.requests_per_s.map(|rate| rate.high),
            goodput_requests_per_s: goodput.requests_per_s(point).filter(|_| !first.is_offline),
            output_tok_s: output.map(|output| output.mean),
            output_tok_s_low: output.map(|output| output.low),
            output_tok_s_high: output.map(|output| output.high),
            output_tok_s_per_gpu: sweep.per_gpu(output.map(|output| output.mean)),
            output_tok_s_per_user: point.mean(Run::output_tok_s_per_user),
            ttft_ms_p50: point.latency_ms(Latency::TTFT_P50),
            ttft_ms_p99: ttft_p99.map(|ttft| ttft.mean),
            ttft_ms_p99_low: ttft_p99.map(|ttft| ttft.low),
            ttft_ms_p99_high: ttft_p99.map(|ttft| ttft.high),
            tpot_ms_p50: tpot_p50.map(|tpot| tpot.mean),
            tpot_ms_p50_low: tpot_p50.map(|tpot| tpot.low),
            tpot_ms_p50_high: tpot_p50.map(|tpot| tpot.high),
            tpot_ms_p99: point.latency_ms(Latency::TPOT_P99),
            e2e_ms_p50: point.latency_ms(Latency::E2E_P50),
            e2e_ms_p99: point.latency_ms(Latency::E2E_P99),
            failed_share: point.mean(|run| run.summary.failed_share()),
            duration_s: point.mean(|run| run.summary.duration_s),
            gpu_count: first.gpu_count,
            usd_per_m_output_tokens: sweep.usd_per_m_output_tokens(point),
            run_ids: point.repeats.iter().map(|run| run.summary.run_id.clone()).collect(),
            source_files: point.repeats.iter().map(|run| run.summary.source_file.clone()).unique().collect(),
            system_id: first.system_id.clone(),
            load_point_id: load_point::id_of(point.first()),
        }
    }
}
