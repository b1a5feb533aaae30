//! Reads the histories of load tests, cold starts and boots from silver.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use anyhow::Result;
use chrono::{DurationRound, TimeDelta};
use itertools::Itertools;

use super::history::{History, Load, Observation, Place, level};
use super::nights::date_in_path;
use crate::digest;
use crate::measure::{Kind, Metric};
use crate::plan::options::Options;
use crate::plan::run::{Latency, Run};
use crate::seeds::accepted_findings::AcceptedFinding;
use crate::silver::coldstart::boots::Boot;
use crate::silver::identity::cold_start::{UNKNOWN, system_of, system_tags};
use crate::silver::identity::{BootSystem, keys};
use crate::silver::loadtest::percentiles::ReportedPercentile;
use crate::silver::loadtest::request_stats::RequestStats;
use crate::silver::loadtest::soundness::Soundness;
use crate::silver::loadtest::startup::StartupIteration;
use crate::silver::loadtest::summaries::Summary;
use crate::silver::logs::boots::table::{LoggedBoot, Outcome};
use crate::step::Inputs;
use crate::table::{Table, Text, Time, View, view};
use crate::text::count;

/// All that finding changes reads.
pub const TABLES: &[&Table] = &[
    Summary::TABLE,
    RequestStats::TABLE,
    Soundness::TABLE,
    ReportedPercentile::TABLE,
    Boot::TABLE,
    LoggedBoot::TABLE,
    StartupIteration::TABLE,
    AcceptedFinding::TABLE,
];

/// Of each list, the first that most runs have is followed.
const WAIT: &[Metric] = &[
    Metric::Latency(Latency::TTFT_P50),
    Metric::Latency(Latency::TTFT_MEAN),
    Metric::Latency(Latency::E2E_P50),
    Metric::Latency(Latency::E2E_MEAN),
];
const PACE: &[Metric] = &[Metric::Latency(Latency::TPOT_P50), Metric::Latency(Latency::TPOT_MEAN)];
const THROUGHPUT: &[Metric] = &[Metric::OutputRate, Metric::TotalRate, Metric::RequestRate];
const BOOT_METRICS: [Metric; 3] = [Metric::LaunchToReady, Metric::ModelLoad, Metric::Warmup];

view! {
    struct ColdStart of Boot {
        system_id: Text, ok: bool, engine: Text, model: Option<Text>, gpu_model: Option<Text>, gpu_label: Option<Text>,
        weights_mode: Text, flashboot: Text, host_state: Text, series_label: Option<Text>, system_tags: Option<Text>,
        request_start_utc: Option<Time>, delay_ms: i64, source_file: Text, source_sha256: Text, source_line: i64,
    }
}

/// With the usual metrics.
pub fn usual_histories(inputs: &Inputs) -> Result<Arc<Vec<History>>> {
    inputs.derived(TABLES, || histories(inputs, &[]))
}

/// By kind, model and system. Load tests follow the metrics in `also` beside the usual ones.
pub fn histories(inputs: &Inputs, also: &[Metric]) -> Result<Vec<History>> {
    let mut histories = load_tests(inputs, also)?;
    histories.extend(cold_starts(inputs)?);
    histories.extend(boots(inputs)?);
    histories.extend(startups(inputs)?);
    for observation in histories.iter_mut().flat_map(|history| &mut history.observations) {
        observation.time = observation.time.or_else(|| date_in_path(&observation.place.file));
    }
    histories.sort_by_cached_key(|one| (one.kind, one.model.clone(), one.system.clone(), one.workload.clone()));
    Ok(histories)
}

fn empty(kind: Kind, model: Option<Text>, system: Text, system_id: Text, metrics: &[Metric]) -> History {
    let metrics = metrics.to_vec();
    History { kind, model, system, system_id, workload: None, metrics, loads: Vec::new(), observations: Vec::new() }
}

/// Of one run or boot.
fn observe(
    history: &mut History,
    load: Load,
    (commit, time): (Option<Text>, Option<Time>),
    place: Place,
    figure: impl Fn(Metric) -> Option<f64>,
) -> &mut Observation {
    let level_sums = history.metrics.iter().map(|&metric| level(metric, figure(metric)?)).collect();
    let load = history.load(load);
    history.observations.push_mut(Observation { load, commit, time, place, n: 1, level_sums, is_sound: true })
}

fn load_tests(inputs: &Inputs, also: &[Metric]) -> Result<Vec<History>> {
    let targets = Options::of(&inputs.settings)?.targets;
    let also =
        targets.latencies().map(|(latency, _)| Metric::Latency(latency)).chain(also.iter().copied()).collect_vec();
    let runs = Run::all(inputs)?;
    let mut by_subject = BTreeMap::<_, Vec<&Run>>::new();
    for run in runs.iter() {
        by_subject.entry((&run.summary.system_id, &run.summary.workload)).or_default().push(run);
    }
    Ok(by_subject.into_values().map(|runs| load_test_history(runs, &also)).collect())
}

fn load_test_history(mut runs: Vec<&Run>, also: &[Metric]) -> History {
    let most_have = |metric: &&Metric| 2 * runs.iter().filter(|run| metric.of_run(run).is_some()).count() >= runs.len();
    let usual = [WAIT, PACE, THROUGHPUT].into_iter().filter_map(|choices| choices.iter().find(most_have));
    let mut metrics = Vec::new();
    for &metric in usual.chain(also).chain([&Metric::FailedShare]) {
        if !metrics.contains(&metric) {
            metrics.push(metric);
        }
    }
    let any = &runs[0].summary;
    let mut history = empty(Kind::LoadTest, any.model.clone(), any.system.clone(), any.system_id.clone(), &metrics);
    history.workload = any.workload.clone();
    // So that the loads are listed from the lowest. The bits of numbers from 0 up sort as the numbers do.
    runs.sort_by_key(|run| (run.summary.max_concurrency, run.summary.request_rate.unwrap_or(f64::INFINITY).to_bits()));
    for run in runs {
        let summary = &run.summary;
        let is_sound = run.flaw().is_none();
        // A run that did less work looks fast, so only its failures count.
        let figure = |metric: Metric| match metric {
            Metric::FailedShare => summary.failed_share(),
            _ => metric.of_run(run).filter(|_| is_sound),
        };
        let load = Load { name: load_name(run), harness: Some(summary.harness.clone()) };
        let place = Place::at(&summary.source_file, summary.source_line);
        observe(&mut history, load, (summary.commit.clone(), summary.started_at_utc), place, figure).is_sound =
            is_sound;
    }
    history
}

/// When all requests are sent at once, their number is the load.
fn load_name(run: &Run) -> Option<Text> {
    let summary = &run.summary;
    match summary.num_requests {
        Some(sent) if run.is_all_at_once() && summary.max_concurrency.is_none() => {
            Some(format!("{} at once", count(sent as u64, "request")).into())
        }
        _ => summary.load().map(Text::from),
    }
}

/// There may be millions, so those of one file and hour are one observation.
fn cold_starts(inputs: &Inputs) -> Result<Vec<History>> {
    let mut histories = BTreeMap::<Text, History>::new();
    let mut observed = HashMap::<_, usize>::new();
    inputs.scan(|start: ColdStart| {
        let Some(delay) = level(Metric::Delay, start.delay_ms as f64).filter(|_| start.ok) else { return };
        let history = histories.entry(start.system_id.clone()).or_insert_with(|| {
            let system = system_of!(start);
            let name = format!("{} on {}", system.name(), system.setup.gpu_name());
            empty(Kind::ColdStart, start.model.clone(), name.into(), start.system_id.clone(), &[Metric::Delay])
        });
        let hour = start.request_start_utc.and_then(|time| time.duration_trunc(TimeDelta::hours(1)).ok());
        let key = (
            start.system_id.clone(),
            start.source_sha256.clone(),
            start.flashboot.clone(),
            start.host_state.clone(),
            hour,
        );
        if let Some(&known) = observed.get(&key) {
            let observation = &mut history.observations[known];
            observation.n += 1;
            observation.level_sums[0] = observation.level_sums[0].map(|sum| sum + delay);
            let lines = &observation.place.lines;
            observation.place.lines = start.source_line.min(*lines.start())..=start.source_line.max(*lines.end());
            return;
        }
        observed.insert(key, history.observations.len());
        let commit = inputs.file_tags(&start.source_file, &start.source_sha256).get(keys::COMMIT).map(Text::new);
        let place = Place::at(&start.source_file, Some(start.source_line));
        observe(history, conditions(&start), (commit, start.request_start_utc), place, |_| Some(start.delay_ms as f64));
    })?;
    Ok(histories.into_values().collect())
}

fn conditions(start: &ColdStart) -> Load {
    let known =
        [("FlashBoot", &start.flashboot), ("host", &start.host_state)].into_iter().filter(|(_, is)| **is != UNKNOWN);
    let name = known.map(|(what, is)| format!("{what} {is}")).join(", ");
    Load { name: if name.is_empty() { None } else { Some(name.into()) }, harness: None }
}

/// An engine's version stands in for a commit, since an upgrade is the likeliest cause of a change.
fn boots(inputs: &Inputs) -> Result<Vec<History>> {
    let mut histories = BTreeMap::new();
    inputs.scan(|boot: LoggedBoot| {
        if boot.outcome == Outcome::Failed {
            return;
        }
        let tags = inputs.file_tags(&boot.source_file, &boot.source_sha256);
        let key = (BootSystem { engine_version: None, ..BootSystem::of(&boot) }, system_tags(tags));
        let history = histories.entry(key).or_insert_with_key(|(system, tags)| {
            let name = system.marks().into_iter().chain(tags.as_deref().map(String::from)).join(", ");
            empty(Kind::Boot, boot.model.clone(), name.into(), system.id(tags), &BOOT_METRICS)
        });
        let cache =
            boot.compile_cache_hit.map(|is_hit| if is_hit { "compile cache hit" } else { "compile cache miss" });
        let commit = tags.get(keys::COMMIT).map(Text::new).or(boot.engine_version.clone());
        let figure = |metric: Metric| match metric {
            Metric::LaunchToReady => boot.launch_to_ready_s,
            Metric::ModelLoad => boot.model_load_s,
            _ => boot.warmup_s,
        };
        let (load, time) =
            (Load { name: cache.map(Text::new), harness: None }, boot.launched_at_utc.or(boot.ready_at_utc));
        observe(history, load, (commit, time), Place::at(&boot.source_file, Some(boot.source_line)), figure);
    })?;
    Ok(histories.into_values().collect())
}

fn startups(inputs: &Inputs) -> Result<Vec<History>> {
    let mut histories = BTreeMap::new();
    inputs.scan(|startup: StartupIteration| {
        let tags = inputs.file_tags(&startup.source_file, &startup.source_sha256);
        let marks = [Some(startup.engine.clone()), startup.gpu_model.clone(), system_tags(tags)];
        let name = Text::from(marks.iter().flatten().join(", "));
        let history = histories.entry((startup.model.clone(), name)).or_insert_with_key(|key| {
            empty(Kind::Startup, key.0.clone(), key.1.clone(), digest::short(key).into(), &[Metric::Startup])
        });
        let load = Load { name: Some(startup.phase.clone()), harness: None };
        let place = Place::at(&startup.source_file, startup.source_line);
        observe(history, load, (tags.get(keys::COMMIT).map(Text::new), None), place, |_| startup.startup_s);
    })?;
    Ok(histories.into_values().collect())
}
