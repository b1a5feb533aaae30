//! `gold_engine_comparison`.

use std::collections::{BTreeMap, BTreeSet};

use chrono::NaiveDate;
use itertools::Itertools;
use smol_str::ToSmolStr;

use super::observed::{AlikeRequests, Observed, ms};
use super::summary::POOLED;
use super::warm_jobs::{WarmJobs, WarmJobsByLength, WarmRival, lengths_like, most_shared_length};
use crate::silver::coldstart::requests::{FROM_PULSE, UNKNOWN};
use crate::stats::Sample;
use crate::table::{Output, Text, table};

table! {
    /// One row per engine and weights mode, pooled and by cohort, for each model and GPU on which two or more engines
    /// ran. Cold figures are over full boots: cold requests that completed and were not hits. Warm figures are over
    /// replies of one length, the same in every row of a model and GPU.
    pub struct EngineComparison in "gold_engine_comparison", Whole,
        key(model, gpu_model, engine, weights_mode, scope, cohort) {
        /// The model.
        model: Text,
        /// The card.
        gpu_model: Text,
        /// The serving engine.
        engine: Text,
        /// Where the weights came from.
        weights_mode: Text,
        /// `pooled` or `cohort`.
        scope: Text,
        /// `all runs (pooled)`, the host's state, or `host_unknown` (`pulse_host_unknown` for Pulse).
        cohort: Text,
        /// Full boots.
        n_full_boots: i64,
        /// Those with no timestamp.
        n_undated: i64,
        /// Their median wait for a worker.
        cold_delay_ms_p50: Option<i64>,
        /// The mean wait, rounded.
        cold_delay_ms_mean: Option<i64>,
        /// The shortest wait.
        cold_delay_ms_min: Option<i64>,
        /// The longest wait.
        cold_delay_ms_max: Option<i64>,
        /// Their median time on the worker.
        cold_exec_ms_p50: Option<i64>,
        /// Their median estimated cost.
        cold_est_cost_usd_p50: Option<f64>,
        /// The length of reply that the most engines ran warm; null if no length is recorded.
        warm_output_tokens: Option<i64>,
        /// Warm requests of that length, or up to a tenth shorter, that completed without waiting for a boot.
        n_warm: i64,
        /// Their median wait.
        warm_delay_ms_p50: Option<i64>,
        /// Their median time on the worker. `gold_coldstart_warm_latency` has the other lengths.
        warm_exec_ms_p50: Option<i64>,
        /// The series that the full boots came from.
        series: Vec<Text>,
        /// Their days, in UTC.
        dates: Vec<Text>,
    }
}

#[derive(Default)]
struct ContenderRequests {
    n_undated: i64,
    cold_delay: Sample,
    cold_execution: Sample,
    cold_cost: Sample,
    warm: WarmJobsByLength,
    series: BTreeSet<Text>,
    dates: BTreeSet<NaiveDate>,
}

impl ContenderRequests {
    fn add(&mut self, request: &Observed) {
        if request.is_warm() {
            self.warm.add(request);
        } else {
            self.n_undated += i64::from(request.request_ts_utc.is_none());
            self.cold_delay.add(request.delay());
            self.cold_execution.add(request.execution());
            self.cold_cost.add(request.est_cost_usd);
            self.series.extend(request.series_label.clone());
            self.dates.extend(request.request_ts_utc.map(|time| time.date_naive()));
        }
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct ModelOnGpu {
    model: Text,
    gpu_model: Text,
}

impl ModelOnGpu {
    fn of(request: &Observed) -> Option<Self> {
        Some(Self { model: request.model.clone()?, gpu_model: request.gpu_model.clone()? })
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Contender {
    engine: Text,
    weights_mode: Text,
    /// `None` for all its cohorts pooled.
    cohort: Option<Text>,
}

impl Contender {
    fn pooled_and_by_cohort(request: &Observed) -> [Self; 2] {
        let with = |cohort| Self { engine: request.engine.clone(), weights_mode: request.weights_mode.clone(), cohort };
        [with(None), with(Some(cohort(request)))]
    }
}

type Contenders = BTreeMap<Contender, ContenderRequests>;

fn counts(request: &Observed) -> bool {
    request.is_full_boot() || request.is_warm_job()
}

impl EngineComparison {
    pub fn is_over(&self, request: &Observed) -> bool {
        let is_of_its_length = match (self.warm_output_tokens, request.reply_tokens()) {
            (Some(compared), Some(tokens)) => lengths_like(compared).contains(&tokens),
            _ => false,
        };
        (request.is_full_boot() || (request.is_warm_job() && is_of_its_length))
            && request.model.as_ref() == Some(&self.model)
            && request.gpu_model.as_ref() == Some(&self.gpu_model)
            && request.engine == self.engine
            && request.weights_mode == self.weights_mode
            && (self.scope == POOLED || cohort(request) == self.cohort)
    }
}

#[derive(Default)]
pub(super) struct EngineComparisonBuilder(BTreeMap<ModelOnGpu, Contenders>);

impl EngineComparisonBuilder {
    pub fn add(&mut self, alike: &AlikeRequests) {
        let Some(setup) = ModelOnGpu::of(alike.first()) else { return };
        if !alike.all().iter().any(counts) {
            return;
        }
        let contenders = self.0.entry(setup).or_default();
        for contender in Contender::pooled_and_by_cohort(alike.first()) {
            let requests = contenders.entry(contender).or_default();
            for request in alike.all().iter().filter(|request| counts(request)) {
                requests.add(request);
            }
        }
    }

    pub fn write(self, output: &mut Output) {
        for (ModelOnGpu { model, gpu_model }, contenders) in self.0 {
            let engines = contenders.keys().map(|contender| &contender.engine);
            if engines.filter(|&engine| *engine != UNKNOWN).all_equal() {
                continue;
            }
            let warm_output_tokens = compared_length(&contenders);
            for (Contender { engine, weights_mode, cohort }, requests) in contenders {
                let warm = warm_output_tokens.map_or_else(WarmJobs::default, |tokens| requests.warm.like(tokens));
                output.push(&EngineComparison {
                    model: model.clone(),
                    gpu_model: gpu_model.clone(),
                    engine,
                    weights_mode,
                    scope: if cohort.is_some() { "cohort" } else { POOLED }.into(),
                    cohort: cohort.unwrap_or("all runs (pooled)".into()),
                    n_full_boots: requests.cold_delay.count() as i64,
                    n_undated: requests.n_undated,
                    cold_delay_ms_p50: ms(requests.cold_delay.median()),
                    cold_delay_ms_mean: ms(requests.cold_delay.mean()),
                    cold_delay_ms_min: ms(requests.cold_delay.min()),
                    cold_delay_ms_max: ms(requests.cold_delay.max()),
                    cold_exec_ms_p50: ms(requests.cold_execution.median()),
                    cold_est_cost_usd_p50: requests.cold_cost.median(),
                    warm_output_tokens,
                    n_warm: warm.n,
                    warm_delay_ms_p50: ms(warm.delay.median()),
                    warm_exec_ms_p50: ms(warm.execution.median()),
                    series: requests.series.into_iter().collect(),
                    dates: requests.dates.iter().map(ToSmolStr::to_smolstr).collect(),
                });
            }
        }
    }
}

fn compared_length(contenders: &Contenders) -> Option<i64> {
    let mut rivals = Vec::new();
    for (contender, requests) in contenders {
        if contender.cohort.is_none() && contender.engine != UNKNOWN {
            rivals.push(WarmRival { engine: &contender.engine, jobs: &requests.warm });
        }
    }
    most_shared_length(&rivals)
}

fn cohort(request: &Observed) -> Text {
    if request.host_state != UNKNOWN {
        request.host_state.clone()
    } else if request.source == FROM_PULSE {
        "pulse_host_unknown".into()
    } else {
        "host_unknown".into()
    }
}
