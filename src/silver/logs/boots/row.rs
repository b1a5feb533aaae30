//! A boot's events as its row.

use itertools::Itertools;

use super::account::Account;
use super::found::FoundBoot;
use super::length::{best_instant, measure, seconds_between};
use super::table::{LoggedBoot, OpenedBy, Outcome};
use crate::formats::logs::event::Event;
use crate::stats::round;
use crate::table::Text;

/// Without what only its file or the settings know.
pub fn of(boot: &FoundBoot) -> LoggedBoot {
    let mut account = Account::default();
    for event in &boot.events {
        account.add(event);
    }
    let mut row = LoggedBoot {
        worker_id: boot.worker_id.clone(),
        boot_index: boot.boot_index,
        engine: account.engine.map(|engine| Text::new_static(engine.name)),
        engine_version: account.steps.version.clone(),
        served_model: account.model.clone(),
        settings: boot.first(Event::Settings).and_then(|event| event.detail.clone()),
        n_lines: boot.n_lines,
        n_progress_lines: boot.n_progress_lines,
        source_line: boot.first_line(),
        ..LoggedBoot::default()
    };
    set_outcome(&mut row, &account);
    set_phases(&mut row, &account);
    set_length(&mut row, &account);
    set_landmarks(&mut row, boot, &account);
    row
}

fn set_outcome(row: &mut LoggedBoot, account: &Account) {
    let cause = account.failure().map(|failure| failure.cause);
    row.failure_line = account.failure().map(|failure| failure.line);
    if account.is_ready() {
        row.outcome = Outcome::Ready;
        row.later_failure = cause;
    } else {
        row.outcome = if cause.is_some() { Outcome::Failed } else { Outcome::Incomplete };
        row.failure = cause;
    }
}

fn set_phases(row: &mut LoggedBoot, account: &Account) {
    let steps = &account.steps;
    let phases = (account.engine_or_plain().phases)(steps);
    row.weights_download_s = phases.weights_download_s;
    row.weights_load_s = phases.weights_load_s;
    row.model_load_s = phases.model_load_s;
    row.compile_s = phases.compile_s;
    row.compile_cache_hit = phases.compile_cache_hit;
    row.graph_capture_s = phases.graph_capture_s;
    row.init_engine_s = phases.init_engine_s;
    row.warmup_s = phases.warmup_s;
    row.kv_cache_tokens = phases.kv_cache_tokens.map(|tokens| tokens as i64);
    row.missing_phases = phases.missing.into_iter().map(Text::new_static).collect();
    row.tensor_parallel_size = steps.largest(Event::TensorParallelSize).map(|size| size as i64);
    row.context_tokens = steps.smallest(Event::ContextTokens).map(|tokens| tokens as i64);
    row.slots = steps.undisputed(Event::Slots).map(|slots| slots as i64);
    row.gpu_layers = steps.undisputed(Event::GpuLayers).map(|layers| layers as i64);
    row.pipeline_parallel_size = steps.largest(Event::PipelineParallelSize).map(|size| size as i64);
    row.data_parallel_size = steps.largest(Event::DataParallelSize).map(|size| size as i64);
    row.gpu_memory_gib = steps.largest(Event::GpuMemory);
    row.model_gib = steps.largest(Event::ModelMemory);
    row.init_engine_compile_s = steps.largest(Event::InitEngineCompile);
    row.n_graph_passes = steps.count_per_rank(Event::GraphCapture) as i64;
    row.kv_cache_gib = steps.smallest(Event::KvCacheMemory);
    row.max_concurrency_x = steps.smallest(Event::MaxConcurrency);
}

fn set_length(row: &mut LoggedBoot, account: &Account) {
    let launch = account.launch.as_ref();
    let is_wrapped = launch.is_some_and(|launch| launch.event == Event::WrapperLaunch);
    let (ready, wrapper_ready) = (account.ready.as_ref(), account.wrapper_ready.as_ref());
    let ready = if is_wrapped { wrapper_ready.or(ready) } else { ready.or(wrapper_ready) };
    let loading_s = row.model_load_s.or(row.weights_download_s);
    let logged_s = loading_s.unwrap_or(0.0) + row.warmup_s.unwrap_or(0.0);
    let span = measure(launch, ready, logged_s);
    row.launched_at_utc = span.launched_at;
    row.ready_at_utc = span.ready_at;
    row.prefix_lag_s = launch.and_then(|launch| seconds_between(launch.written_at_utc, launch.ts_utc));
    let Some(length) = span.length else { return };
    let whole_s = round(length.seconds, 3);
    row.launch_to_ready_s = Some(whole_s);
    row.timed_by = Some(length.timed_by);
    let rest_s = round(whole_s - logged_s, 6);
    if row.model_load_s.is_some() && row.warmup_s.is_some() && rest_s >= 0.0 {
        row.other_s = Some(rest_s);
    }
}

fn set_landmarks(row: &mut LoggedBoot, boot: &FoundBoot, account: &Account) {
    row.opened_by = if boot.first(Event::WrapperLaunch).is_some() {
        OpenedBy::Wrapper
    } else if boot.first(Event::EngineInit).is_some() {
        OpenedBy::EngineInit
    } else {
        OpenedBy::Neither
    };
    row.ts_format = boot.events.first().map(|event| event.ts_format.clone()).unwrap_or_default();
    let modes = boot.all(Event::GraphMode).filter_map(|event| event.detail.as_deref()).sorted().dedup().join("+");
    if !modes.is_empty() {
        row.graph_mode = Some(modes.into());
    }
    row.wrapper_started_at_utc = boot.first(Event::WrapperLaunch).and_then(best_instant);
    row.weights_read_at_utc = boot.first(Event::WeightsLoad).and_then(best_instant);
    row.engine_ready_at_utc = account.ready.as_ref().and_then(best_instant);
    if let Some(sdk) = boot.first(Event::SdkStart) {
        row.sdk_started_at_utc = sdk.ts_utc;
        row.runpod_sdk_version.clone_from(&sdk.detail);
    }
    row.first_job_at_utc = account.first_job_at;
}
