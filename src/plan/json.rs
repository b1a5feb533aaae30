//! The rankings for programs. `docs/reference/json.md` lists the keys.

use std::collections::BTreeMap;

use serde::Serialize;

use super::candidate::{Candidate, Fleet};
use super::decision::Decision;
use super::options::Options;
use super::ranking::Ranking;
use super::run::{Latency, Run};
use crate::table::Text;

/// Raised when a key goes, or changes its meaning.
const SCHEMA_VERSION: u32 = 1;

#[derive(Serialize)]
pub struct PlanJson {
    schema_version: u32,
    targets: BTreeMap<String, f64>,
    demand_requests_per_s: Option<f64>,
    rankings: Vec<RankingJson>,
}

#[derive(Serialize)]
struct RankingJson {
    model: Option<Text>,
    workload: Option<Text>,
    is_offline: bool,
    ranked_by: &'static str,
    systems: Vec<SystemJson>,
    decision: String,
}

#[derive(Serialize)]
struct SystemJson {
    system: Text,
    system_id: Text,
    rank: Option<usize>,
    status: &'static str,
    n_repeats: Option<usize>,
    requests_per_s: Option<f64>,
    requests_per_s_low: Option<f64>,
    requests_per_s_high: Option<f64>,
    gpu_count: Option<i64>,
    gpus: Option<i64>,
    usd_per_m_output_tokens: Option<f64>,
    cautions: Vec<String>,
    source_files: Vec<Text>,
    commit: Option<Text>,
    load: Option<Text>,
    is_provisional: bool,
    replicas: Option<i64>,
    usd_per_month: Option<f64>,
    output_tok_s_per_gpu: Option<f64>,
    output_tok_s_per_user: Option<f64>,
    output_tok_s: Option<f64>,
    total_tok_s: Option<f64>,
    e2e_ms_mean: Option<f64>,
}

impl PlanJson {
    pub fn of(rankings: &[Ranking], options: &Options) -> Self {
        let ranking = |ranking: &Ranking| RankingJson {
            model: ranking.model.clone(),
            workload: ranking.workload.clone(),
            is_offline: ranking.is_offline(),
            ranked_by: ranking.basis.name(),
            systems: ranking.candidates.iter().map(|rival| system(rival, options)).collect(),
            decision: Decision::of(ranking, options).text(),
        };
        Self {
            schema_version: SCHEMA_VERSION,
            targets: options.targets.all.iter().map(|target| (target.figure.name(), target.limit)).collect(),
            demand_requests_per_s: options.demand_requests_per_s,
            rankings: rankings.iter().map(ranking).collect(),
        }
    }
}

fn system(candidate: &Candidate, options: &Options) -> SystemJson {
    let sweep = &candidate.sweep;
    let (system, best, fleet) = (sweep.system(), sweep.best(), Fleet::of(sweep, options));
    let rate = best.and_then(|best| best.requests_per_s);
    SystemJson {
        system: system.system.clone(),
        system_id: system.system_id.clone(),
        rank: candidate.rank,
        status: sweep.status.name(),
        n_repeats: best.map(|best| best.repeats.len()),
        requests_per_s: rate.map(|rate| rate.mean),
        requests_per_s_low: rate.map(|rate| rate.low),
        requests_per_s_high: rate.map(|rate| rate.high),
        gpu_count: system.gpu_count,
        gpus: fleet.and_then(|fleet| fleet.gpus),
        usd_per_m_output_tokens: best.and_then(|best| sweep.usd_per_m_output_tokens(best)),
        cautions: candidate.caution_texts(),
        source_files: candidate.source_files(),
        commit: system.commit.clone(),
        load: best.and_then(|best| best.load.clone()),
        is_provisional: sweep.is_provisional(),
        replicas: fleet.map(|fleet| fleet.replicas),
        usd_per_month: fleet.and_then(|fleet| fleet.usd_per_month),
        output_tok_s_per_gpu: best.and_then(|best| sweep.per_gpu(best.mean(Run::output_tok_s))),
        output_tok_s_per_user: best.and_then(|best| best.mean(Run::output_tok_s_per_user)),
        output_tok_s: best.and_then(|best| best.mean(Run::output_tok_s)),
        total_tok_s: best.and_then(|best| best.mean(Run::total_tok_s)),
        e2e_ms_mean: best.and_then(|best| best.latency_ms(Latency::E2E_MEAN)),
    }
}
