//! `gold_engine_comparison`.

use std::collections::{BTreeMap, BTreeSet};

use chrono::NaiveDate;
use smol_str::ToSmolStr;

use super::observed::{Alike, Observed, ms};
use super::summary::POOLED;
use crate::silver::coldstart::requests::{FROM_PULSE, UNKNOWN};
use crate::stats::Sample;
use crate::table::{Output, Text, table};

table! {
    /// One row per engine and weights mode, pooled and by cohort, for each model and GPU on which two or more engines
    /// ran. Cold figures are over full boots: cold requests that completed and were not hits.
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
        /// Warm requests that completed.
        n_warm: i64,
        /// Their median wait.
        warm_delay_ms_p50: Option<i64>,
        /// Their median time on the worker, over jobs of any length: see `gold_coldstart_warm_latency`.
        warm_exec_ms_p50: Option<i64>,
        /// The series that the full boots came from.
        series: Vec<Text>,
        /// Their days, in UTC.
        dates: Vec<Text>,
    }
}

#[derive(Default)]
struct Group {
    n_undated: i64,
    cold_delay: Sample,
    cold_execution: Sample,
    cold_cost: Sample,
    n_warm: i64,
    warm_delay: Sample,
    warm_execution: Sample,
    series: BTreeSet<Text>,
    dates: BTreeSet<NaiveDate>,
}

impl Group {
    fn add(&mut self, request: &Observed) {
        if request.is_warm() {
            self.n_warm += 1;
            self.warm_delay.add(request.delay());
            self.warm_execution.add(request.execution());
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

/// By engine, weights mode and cohort. The pooled group has no cohort.
type Contender = (Text, Text, Option<Text>);
type Contenders = BTreeMap<Contender, Group>;

fn counts(request: &Observed) -> bool {
    request.is_full_boot() || (request.ok && request.is_warm())
}

fn model_and_gpu(request: &Observed) -> Option<(Text, Text)> {
    request.model.clone().zip(request.gpu_model.clone())
}

fn contenders_of(request: &Observed) -> [Contender; 2] {
    [None, Some(cohort(request))].map(|cohort| (request.engine.clone(), request.weights_mode.clone(), cohort))
}

impl EngineComparison {
    pub fn is_over(&self, request: &Observed) -> bool {
        let Self { model, gpu_model, engine, weights_mode, scope, cohort, .. } = self.clone();
        let contender = (engine, weights_mode, (scope != POOLED).then_some(cohort));
        counts(request)
            && model_and_gpu(request) == Some((model, gpu_model))
            && contenders_of(request).contains(&contender)
    }
}

/// By model and GPU.
#[derive(Default)]
pub(super) struct Groups(BTreeMap<(Text, Text), Contenders>);

impl Groups {
    pub fn add(&mut self, alike: &Alike) {
        let first = alike.first();
        let Some(model_and_gpu) = model_and_gpu(first) else { return };
        let counted = || alike.all().iter().filter(|request| counts(request));
        if counted().next().is_none() {
            return;
        }
        let contenders = self.0.entry(model_and_gpu).or_default();
        for contender in contenders_of(first) {
            let group = contenders.entry(contender).or_default();
            counted().for_each(|request| group.add(request));
        }
    }

    pub fn write(self, output: &mut Output) {
        for ((model, gpu_model), contenders) in self.0 {
            let engines: BTreeSet<_> =
                contenders.keys().map(|key| &key.0).filter(|&engine| *engine != UNKNOWN).collect();
            if engines.len() < 2 {
                continue;
            }
            for ((engine, weights_mode, cohort), group) in contenders {
                output.push(&EngineComparison {
                    model: model.clone(),
                    gpu_model: gpu_model.clone(),
                    engine,
                    weights_mode,
                    scope: if cohort.is_some() { "cohort" } else { POOLED }.into(),
                    cohort: cohort.unwrap_or("all runs (pooled)".into()),
                    n_full_boots: group.cold_delay.count() as i64,
                    n_undated: group.n_undated,
                    cold_delay_ms_p50: ms(group.cold_delay.median()),
                    cold_delay_ms_mean: ms(group.cold_delay.mean()),
                    cold_delay_ms_min: ms(group.cold_delay.min()),
                    cold_delay_ms_max: ms(group.cold_delay.max()),
                    cold_exec_ms_p50: ms(group.cold_execution.median()),
                    cold_est_cost_usd_p50: group.cold_cost.median(),
                    n_warm: group.n_warm,
                    warm_delay_ms_p50: ms(group.warm_delay.median()),
                    warm_exec_ms_p50: ms(group.warm_execution.median()),
                    series: group.series.into_iter().collect(),
                    dates: group.dates.iter().map(ToSmolStr::to_smolstr).collect(),
                });
            }
        }
    }
}

fn cohort(request: &Observed) -> Text {
    match (request.host_state == UNKNOWN, request.source == FROM_PULSE) {
        (false, _) => request.host_state.clone(),
        (true, true) => "pulse_host_unknown".into(),
        (true, false) => "host_unknown".into(),
    }
}
