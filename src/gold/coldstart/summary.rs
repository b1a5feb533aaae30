//! `gold_coldstart_summary`: the ranking of cold starts, with how sure each figure is.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use itertools::Itertools;

use super::observed::{Alike, Observed, ms};
use super::system::{Setup, System, system_of};
use crate::silver::coldstart::boots::Boot;
use crate::silver::coldstart::requests::COLD;
use crate::stats::intervals::{median_interval, supports_percentile, wilson};
use crate::stats::{Sample, ratio};
use crate::step::Inputs;
use crate::table::{Output, Text, table, view};

pub const POOLED: &str = "pooled";

table! {
    /// One row per engine, model, GPU and weights mode: pooled, by FlashBoot setting and by host state. Delays are over
    /// true boots whose job completed, also those labelled warm or warm-up.
    pub struct Summary in "gold_coldstart_summary", Whole,
        key(model, gpu_model, gpu_label, engine, weights_mode, series_label, flashboot, host_state) {
        /// The model.
        model: Option<Text>,
        /// The card, or `not captured`.
        gpu_model: Text,
        /// The GPU label, where the card is not known.
        gpu_label: Option<Text>,
        /// The serving engine.
        engine: Text,
        /// Where the weights came from.
        weights_mode: Text,
        /// The series, where neither engine nor model is known.
        series_label: Option<Text>,
        /// `pooled`, `flashboot` or `host_state`.
        scope: Text,
        /// The FlashBoot setting, on a row of that scope.
        flashboot: Option<Text>,
        /// The state of the host, on a row of that scope.
        host_state: Option<Text>,
        /// On a pooled row with boots, its place by median among the systems with this model and GPU; 1 is fastest.
        rank: Option<i64>,
        /// True boots.
        n: i64,
        /// The distinct workers that they ran on; null if none is recorded.
        n_workers: Option<i64>,
        /// Those of them that were labelled warm or warm-up.
        n_not_labelled_cold: i64,
        /// Further boots whose job failed. They are in no other figure.
        n_failed_boots: i64,
        /// The median wait for a worker.
        delay_ms_p50: Option<i64>,
        /// The low end of the median's distribution-free 95% interval; null below six boots.
        delay_ms_p50_low: Option<i64>,
        /// The high end.
        delay_ms_p50_high: Option<i64>,
        /// The shortest wait.
        delay_ms_min: Option<i64>,
        /// The longest wait.
        delay_ms_max: Option<i64>,
        /// The 90th percentile.
        delay_ms_p90: Option<i64>,
        /// Whether there are the 36 boots that it takes to bound it.
        is_p90_supported: bool,
        /// The 99th percentile.
        delay_ms_p99: Option<i64>,
        /// Whether there are the 368 boots that it takes to bound it.
        is_p99_supported: bool,
        /// Requests labelled cold that completed with a recorded wait.
        n_cold: i64,
        /// Those that waited less than the hit threshold.
        n_hits: i64,
        /// Their share.
        hit_rate: Option<f64>,
        /// The low end of its 95% Wilson interval.
        hit_rate_low: Option<f64>,
        /// The high end.
        hit_rate_high: Option<f64>,
    }
}

view! {
    pub struct Waited of Boot {
        kind: Text, ok: bool, engine: Text, model: Option<Text>, gpu_model: Option<Text>, gpu_label: Option<Text>,
        weights_mode: Text, flashboot: Text, host_state: Text, series_label: Option<Text>, worker_id: Option<Text>,
        delay_ms: i64,
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Scope {
    Pooled,
    Flashboot(Text),
    HostState(Text),
}

fn scopes(flashboot: &Text, host_state: &Text) -> [Scope; 3] {
    [Scope::Pooled, Scope::Flashboot(flashboot.clone()), Scope::HostState(host_state.clone())]
}

/// Whether it was a hit; `None` for a request that is not in the hit rate.
fn hit(request: &Observed) -> Option<bool> {
    request.is_flashboot_hit.filter(|_| request.ok && request.is_cold())
}

impl Summary {
    fn covers(&self, system: &System, flashboot: &Text, host_state: &Text) -> bool {
        let scope = self.flashboot.clone().map(Scope::Flashboot).or(self.host_state.clone().map(Scope::HostState));
        *system == system_of!(self) && scopes(flashboot, host_state).contains(&scope.unwrap_or(Scope::Pooled))
    }

    pub fn is_over(&self, boot: &Waited) -> bool {
        self.covers(&system_of!(boot), &boot.flashboot, &boot.host_state)
    }

    pub fn has_in_hit_rate(&self, request: &Observed) -> bool {
        hit(request).is_some() && self.covers(&system_of!(request), &request.flashboot, &request.host_state)
    }
}

#[derive(Default)]
struct Group {
    delay: Sample,
    workers: BTreeSet<Text>,
    not_labelled_cold: u64,
    failed: u64,
    cold: u64,
    hits: u64,
}

impl Group {
    fn absorb(&mut self, other: &Self) {
        self.delay.absorb(&other.delay);
        self.workers.extend(other.workers.iter().cloned());
        self.not_labelled_cold += other.not_labelled_cold;
        self.failed += other.failed;
        self.cold += other.cold;
        self.hits += other.hits;
    }
}

/// By system, then by FlashBoot setting and host state together. The scopes are put together from these at the end.
#[derive(Default)]
pub(super) struct Groups(BTreeMap<System, BTreeMap<(Text, Text), Group>>);

impl Groups {
    fn group(&mut self, system: System, flashboot: &Text, host_state: &Text) -> &mut Group {
        self.0.entry(system).or_default().entry((flashboot.clone(), host_state.clone())).or_default()
    }

    pub fn add(&mut self, alike: &Alike) {
        let first = alike.first();
        if first.ok && first.is_cold() {
            let group = self.group(system_of!(first), &first.flashboot, &first.host_state);
            for is_hit in alike.all().iter().filter_map(hit) {
                group.cold += 1;
                group.hits += u64::from(is_hit);
            }
        }
    }

    /// The models and GPUs with the most systems to compare come first, then those with the most boots.
    pub fn write(mut self, inputs: &Inputs, output: &mut Output) -> Result<()> {
        inputs.scan(|boot: Waited| {
            let group = self.group(system_of!(boot), &boot.flashboot, &boot.host_state);
            if boot.ok {
                group.delay.add(boot.delay_ms as f64);
                group.workers.extend(boot.worker_id);
                group.not_labelled_cold += u64::from(boot.kind != COLD);
            } else {
                group.failed += 1;
            }
        })?;
        let by_setup = self.0.into_iter().chunk_by(|(system, _)| system.setup.clone());
        let rankings = by_setup.into_iter().map(|(_, systems)| ranked(systems.map(rows_of_system).collect()));
        let prominence = |rows: &Vec<Summary>| {
            let boots = rows.iter().filter(|row| row.rank.is_some()).map(|row| row.n).collect_vec();
            Reverse((boots.len(), boots.iter().sum::<i64>()))
        };
        rankings.sorted_by_cached_key(prominence).flatten().for_each(|row| output.push(&row));
        Ok(())
    }
}

/// Each system's rows, of which the first is pooled, from the fastest system to the slowest.
fn ranked(mut systems: Vec<Vec<Summary>>) -> Vec<Summary> {
    systems.sort_by_key(|rows| rows[0].delay_ms_p50.unwrap_or(i64::MAX));
    let medians = systems.iter().filter_map(|rows| rows[0].delay_ms_p50).collect_vec();
    for rows in &mut systems {
        rows[0].rank = rows[0].delay_ms_p50.map(|median| medians.partition_point(|&other| other < median) as i64 + 1);
    }
    systems.concat()
}

fn rows_of_system((system, groups): (System, BTreeMap<(Text, Text), Group>)) -> Vec<Summary> {
    let mut by_scope = BTreeMap::<Scope, Group>::new();
    for ((flashboot, host_state), group) in groups {
        for scope in scopes(&flashboot, &host_state) {
            by_scope.entry(scope).or_default().absorb(&group);
        }
    }
    by_scope.into_iter().map(|(scope, group)| row(system.clone(), scope, &group)).collect()
}

fn row(system: System, scope: Scope, group: &Group) -> Summary {
    let System { setup: Setup { model, gpu_model, gpu_label }, engine, weights_mode, series_label } = system;
    let (scope, flashboot, host_state) = match scope {
        Scope::Pooled => (POOLED, None, None),
        Scope::Flashboot(setting) => ("flashboot", Some(setting), None),
        Scope::HostState(state) => ("host_state", None, Some(state)),
    };
    let Group { delay, .. } = group;
    let (low, high) = median_interval(delay).unzip();
    let (hit_rate_low, hit_rate_high) = wilson(group.hits, group.cold).unzip();
    Summary {
        model,
        gpu_model,
        gpu_label,
        engine,
        weights_mode,
        series_label,
        scope: scope.into(),
        flashboot,
        host_state,
        rank: None,
        n: delay.count() as i64,
        n_workers: Some(group.workers.len() as i64).filter(|&workers| workers > 0),
        n_not_labelled_cold: group.not_labelled_cold as i64,
        n_failed_boots: group.failed as i64,
        delay_ms_p50: ms(delay.median()),
        delay_ms_p50_low: ms(low),
        delay_ms_p50_high: ms(high),
        delay_ms_min: ms(delay.min()),
        delay_ms_max: ms(delay.max()),
        delay_ms_p90: ms(delay.percentile(90)),
        is_p90_supported: supports_percentile(delay.count(), 90),
        delay_ms_p99: ms(delay.percentile(99)),
        is_p99_supported: supports_percentile(delay.count(), 99),
        n_cold: group.cold as i64,
        n_hits: group.hits as i64,
        hit_rate: ratio(group.hits as f64, group.cold as f64),
        hit_rate_low,
        hit_rate_high,
    }
}
