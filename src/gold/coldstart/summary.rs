//! `gold_coldstart_summary`: the ranking of cold starts, with how sure each figure is.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::observed::{AlikeRequests, Observed, ms};
use crate::silver::coldstart::boots::Boot;
use crate::silver::coldstart::requests::COLD;
use crate::silver::identity::cold_start::{ColdStartSystem, Setup, system_of};
use crate::stats::intervals::{median_interval, supports_percentile, wilson};
use crate::stats::{Sample, ratio};
use crate::table::{Output, Text, table, view};

pub const POOLED: &str = "pooled";

table! {
    /// One row per system (engine, model, GPU, weights mode and tags): pooled, by FlashBoot setting and by host state. Delays are over
    /// true boots whose job completed, also those labelled warm or warm-up.
    pub struct Summary in "gold_coldstart_summary", Whole,
        key(model, gpu_model, gpu_label, engine, weights_mode, series_label, system_tags, flashboot, host_state) {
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
        /// The tags that set its system apart and have no column, such as `tp=2`.
        system_tags: Option<Text>,
        /// Equal for one system: its model, GPU, engine, weights and `system_tags`.
        system_id: Text,
        /// The system in words.
        system: Text,
    }
}

view! {
    pub struct Waited of Boot {
        kind: Text, ok: bool, engine: Text, model: Option<Text>, gpu_model: Option<Text>, gpu_label: Option<Text>,
        weights_mode: Text, flashboot: Text, host_state: Text, series_label: Option<Text>, worker_id: Option<Text>,
        delay_ms: i64, system_tags: Option<Text>,
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Scope {
    Pooled,
    Flashboot(Text),
    HostState(Text),
}

/// What the scopes divide a system's boots by.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct BootConditions {
    flashboot: Text,
    host_state: Text,
}

impl BootConditions {
    fn scopes(&self) -> [Scope; 3] {
        [Scope::Pooled, Scope::Flashboot(self.flashboot.clone()), Scope::HostState(self.host_state.clone())]
    }
}

fn is_in_hit_rate(request: &Observed) -> bool {
    request.ok && request.is_cold() && request.is_flashboot_hit.is_some()
}

impl Summary {
    fn covers(&self, system: &ColdStartSystem, flashboot: &Text, host_state: &Text) -> bool {
        *system == system_of!(self)
            && self.flashboot.as_ref().is_none_or(|own| own == flashboot)
            && self.host_state.as_ref().is_none_or(|own| own == host_state)
    }

    pub fn is_over(&self, boot: &Waited) -> bool {
        self.covers(&system_of!(boot), &boot.flashboot, &boot.host_state)
    }

    pub fn has_in_hit_rate(&self, request: &Observed) -> bool {
        is_in_hit_rate(request) && self.covers(&system_of!(request), &request.flashboot, &request.host_state)
    }
}

#[derive(Default)]
struct ColdStarts {
    delay: Sample,
    workers: BTreeSet<Text>,
    not_labelled_cold: u64,
    failed: u64,
    cold: u64,
    hits: u64,
}

impl ColdStarts {
    fn absorb(&mut self, other: &Self) {
        self.delay.absorb(&other.delay);
        self.workers.extend(other.workers.iter().cloned());
        self.not_labelled_cold += other.not_labelled_cold;
        self.failed += other.failed;
        self.cold += other.cold;
        self.hits += other.hits;
    }
}

/// The scopes are put together from these at the end.
#[derive(Default)]
pub(super) struct SummaryBuilder(BTreeMap<ColdStartSystem, BTreeMap<BootConditions, ColdStarts>>);

impl SummaryBuilder {
    fn starts(&mut self, system: ColdStartSystem, flashboot: &Text, host_state: &Text) -> &mut ColdStarts {
        let conditions = BootConditions { flashboot: flashboot.clone(), host_state: host_state.clone() };
        self.0.entry(system).or_default().entry(conditions).or_default()
    }

    pub fn add_requests(&mut self, alike: &AlikeRequests) {
        let first = alike.first();
        if !(first.ok && first.is_cold()) {
            return;
        }
        let starts = self.starts(system_of!(first), &first.flashboot, &first.host_state);
        for request in alike.all() {
            starts.cold += u64::from(is_in_hit_rate(request));
            starts.hits += u64::from(request.is_hit());
        }
    }

    pub fn add_boot(&mut self, boot: Waited) {
        let starts = self.starts(system_of!(boot), &boot.flashboot, &boot.host_state);
        if boot.ok {
            starts.delay.add(boot.delay_ms as f64);
            starts.workers.extend(boot.worker_id);
            starts.not_labelled_cold += u64::from(boot.kind != COLD);
        } else {
            starts.failed += 1;
        }
    }

    pub fn write(self, output: &mut Output) {
        let mut by_setup = BTreeMap::<Setup, Vec<SystemRows>>::new();
        for (system, by_conditions) in self.0 {
            by_setup.entry(system.setup.clone()).or_default().push(SystemRows::of(&system, by_conditions));
        }
        for mut rivals in by_setup.into_values().sorted_by_cached_key(|rivals| Reverse(prominence(rivals))) {
            rank(&mut rivals);
            for system in &rivals {
                output.push(&system.pooled);
                for row in &system.by_condition {
                    output.push(row);
                }
            }
        }
    }
}

struct SystemRows {
    pooled: Summary,
    by_condition: Vec<Summary>,
}

impl SystemRows {
    fn of(system: &ColdStartSystem, by_conditions: BTreeMap<BootConditions, ColdStarts>) -> Self {
        let mut by_scope = BTreeMap::<Scope, ColdStarts>::new();
        for (conditions, starts) in by_conditions {
            for scope in conditions.scopes() {
                by_scope.entry(scope).or_default().absorb(&starts);
            }
        }
        let pooled = by_scope.remove(&Scope::Pooled).unwrap_or_default();
        Self {
            pooled: row(system.clone(), Scope::Pooled, &pooled),
            by_condition: by_scope.into_iter().map(|(scope, starts)| row(system.clone(), scope, &starts)).collect(),
        }
    }
}

/// The models and GPUs with the most systems to compare come first, then those with the most boots.
fn prominence(rivals: &[SystemRows]) -> (usize, i64) {
    let with_boots = rivals.iter().filter(|system| system.pooled.n > 0).count();
    (with_boots, rivals.iter().map(|system| system.pooled.n).sum())
}

/// From the fastest system to the slowest. Equal medians share a place.
fn rank(rivals: &mut [SystemRows]) {
    rivals.sort_by_key(|system| system.pooled.delay_ms_p50.unwrap_or(i64::MAX));
    let medians = rivals.iter().filter_map(|system| system.pooled.delay_ms_p50).collect_vec();
    for system in rivals {
        let Some(median) = system.pooled.delay_ms_p50 else { continue };
        system.pooled.rank = Some(medians.partition_point(|&other| other < median) as i64 + 1);
    }
}

fn row(system: ColdStartSystem, scope: Scope, starts: &ColdStarts) -> Summary {
    let (scope, flashboot, host_state) = match scope {
        Scope::Pooled => (POOLED, None, None),
        Scope::Flashboot(setting) => ("flashboot", Some(setting), None),
        Scope::HostState(state) => ("host_state", None, Some(state)),
    };
    let delay = &starts.delay;
    let (low, high) = median_interval(delay).unzip();
    let (hit_rate_low, hit_rate_high) = wilson(starts.hits, starts.cold).unzip();
    Summary {
        system_id: system.id(),
        system: system.name().into(),
        model: system.setup.model.map(|model| model.written),
        gpu_model: system.setup.gpu_model,
        gpu_label: system.setup.gpu_label,
        engine: system.engine,
        weights_mode: system.weights_mode,
        series_label: system.series_label,
        system_tags: system.system_tags,
        scope: scope.into(),
        flashboot,
        host_state,
        rank: None,
        n: delay.count() as i64,
        n_workers: if starts.workers.is_empty() { None } else { Some(starts.workers.len() as i64) },
        n_not_labelled_cold: starts.not_labelled_cold as i64,
        n_failed_boots: starts.failed as i64,
        delay_ms_p50: ms(delay.median()),
        delay_ms_p50_low: ms(low),
        delay_ms_p50_high: ms(high),
        delay_ms_min: ms(delay.min()),
        delay_ms_max: ms(delay.max()),
        delay_ms_p90: ms(delay.percentile(90)),
        is_p90_supported: supports_percentile(delay.count(), 90),
        delay_ms_p99: ms(delay.percentile(99)),
        is_p99_supported: supports_percentile(delay.count(), 99),
        n_cold: starts.cold as i64,
        n_hits: starts.hits as i64,
        hit_rate: ratio(starts.hits as f64, starts.cold as f64),
        hit_rate_low,
        hit_rate_high,
    }
}
