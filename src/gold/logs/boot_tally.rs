//! Adds up the events of one boot.

use std::collections::BTreeMap;

use super::boot_length::{Span, measure, seconds_of_step};
use super::engine_boots::{EngineBoot, FAILED, INCOMPLETE, READY};
use super::{keep_largest, seconds_between};
use crate::formats::logs::event::Event;
use crate::formats::logs::failure;
use crate::formats::logs::message::SGLANG;
use crate::silver::logs::events::LogEvent;
use crate::stats::round;
use crate::step::SourceFile;
use crate::table::Text;

/// vLLM's default, for a log that does not show its own.
const TOKENS_PER_BLOCK: f64 = 16.0;

#[derive(Clone, Copy, Default)]
struct Tally {
    count: u64,
    sum: f64,
    largest: Option<f64>,
}

pub struct Boot {
    row: EngineBoot,
    /// By event and process.
    figures: BTreeMap<(Event, Option<Text>), Tally>,
    /// By process.
    load_starts: BTreeMap<Option<Text>, LogEvent>,
    launch: Option<LogEvent>,
    ready: Option<LogEvent>,
    wrapper_ready: Option<LogEvent>,
    failure: Option<LogEvent>,
    /// An exception that no step has followed.
    last_exception: Option<LogEvent>,
    has_steps: bool,
    is_stopped: bool,
}

impl Boot {
    pub fn open(file: &SourceFile, event: &LogEvent, boot_index: i64) -> Self {
        let is_launch = matches!(event.event, Event::WrapperLaunch | Event::Launch | Event::Arguments);
        Self {
            row: EngineBoot {
                source_file: file.path.clone(),
                source_sha256: file.sha256.clone(),
                source_line: event.source_line,
                worker_id: event.worker_id.clone(),
                boot_index,
                gpu_model: file.tag("gpu_model"),
                ..EngineBoot::default()
            },
            figures: BTreeMap::new(),
            load_starts: BTreeMap::new(),
            launch: is_launch.then(|| event.clone()),
            ready: None,
            wrapper_ready: None,
            failure: None,
            last_exception: None,
            has_steps: false,
            is_stopped: false,
        }
    }

    pub fn is_ready(&self) -> bool {
        self.ready.is_some() || self.wrapper_ready.is_some()
    }

    /// Whether it is past the lines that open a boot.
    pub fn is_under_way(&self) -> bool {
        self.has_steps || self.failure.is_some() || self.is_stopped
    }

    fn is_sglang(&self) -> bool {
        self.row.engine.as_deref() == Some(SGLANG)
    }

    pub fn add(&mut self, event: LogEvent) {
        if self.row.engine.is_none() {
            self.row.engine.clone_from(&event.engine);
        }
        match event.event {
            _ if self.is_stopped => {}
            Event::Stop => self.is_stopped = true,
            Event::Failure => self.add_failure(event),
            Event::JobQueued if self.is_ready() => {
                self.row.first_job_at_utc = self.row.first_job_at_utc.or(event.ts_utc)
            }
            Event::ApiReady if self.is_sglang() => {}
            Event::ApiReady | Event::WarmedUp | Event::WrapperReady => {
                if !self.is_ready() {
                    // It got over whatever went wrong before.
                    (self.failure, self.last_exception) = (None, None);
                }
                let first = if event.event == Event::WrapperReady { &mut self.wrapper_ready } else { &mut self.ready };
                first.get_or_insert(event);
            }
            // A running server may load weights again, which is no part of its boot.
            _ if self.is_ready() => {}
            Event::Exception => self.last_exception = self.last_exception.take().or(Some(event)),
            step if step.is_boot_step() => self.add_step(event),
            _ => {}
        }
    }

    fn add_failure(&mut self, event: LogEvent) {
        let is_specific = |event: &LogEvent| event.detail.as_deref().is_some_and(failure::is_specific);
        if self.failure.as_ref().is_none_or(|first| !is_specific(first) && is_specific(&event)) {
            self.failure = Some(event);
        }
    }

    fn add_step(&mut self, event: LogEvent) {
        self.last_exception = None;
        self.has_steps |= event.event >= Event::LoadStart;
        let mut value = event.value;
        match event.event {
            Event::Launch | Event::EngineInit if event.detail.is_some() => {
                self.row.engine_version = event.detail.as_deref().map(|version| version.trim_start_matches('v').into());
            }
            Event::Model => self.row.model.clone_from(&event.detail),
            Event::TensorParallelSize => self.row.tensor_parallel_size = value.map(|size| size as i64),
            Event::LoadStart => {
                self.row.model = self.row.model.take().or_else(|| event.detail.clone());
                self.load_starts.insert(event.process.clone(), event.clone());
            }
            Event::WeightsLoad if value.is_none() => {
                value = self.load_starts.remove(&event.process).and_then(|start| seconds_of_step(&start, &event));
            }
            _ => {}
        }
        let tally = self.figures.entry((event.event, event.process)).or_default();
        tally.count += 1;
        tally.sum += value.unwrap_or(0.0);
        keep_largest(&mut tally.largest, value);
    }

    fn tallies(&self, event: Event) -> impl Iterator<Item = &Tally> {
        let from_event = self.figures.range((event, None)..);
        from_event.take_while(move |((other, _), _)| *other == event).map(|(_, tally)| tally)
    }

    fn has(&self, event: Event) -> bool {
        self.tallies(event).next().is_some()
    }

    fn largest(&self, event: Event) -> Option<f64> {
        self.tallies(event).filter_map(|tally| tally.largest).reduce(f64::max)
    }

    /// One process does its steps in turn, and ranks work side by side.
    fn slowest_rank(&self, event: Event) -> Option<f64> {
        let untagged_models = self.figures.get(&(Event::ModelMemory, None)).map_or(0, |tally| tally.count);
        let are_ranks_untagged = self.row.tensor_parallel_size > Some(1)
            && untagged_models > 1
            && self.tallies(Event::ModelMemory).count() == 1;
        if are_ranks_untagged {
            return self.largest(event);
        }
        self.tallies(event).filter(|tally| tally.largest.is_some()).map(|tally| round(tally.sum, 6)).reduce(f64::max)
    }

    fn kv_cache_tokens(&self) -> Option<f64> {
        self.largest(Event::KvCacheTokens).or_else(|| self.largest(Event::KvPoolTokens)).or_else(|| {
            let blocks = self.largest(Event::KvCacheBlocks)?;
            let capacity = self.largest(Event::MaxConcurrency).zip(self.largest(Event::ContextTokens));
            let shown = capacity.map(|(requests, tokens)| (requests * tokens / blocks).round());
            Some(blocks * shown.filter(|size| size.is_finite() && *size >= 1.0).unwrap_or(TOKENS_PER_BLOCK))
        })
    }

    pub fn close(mut self) -> EngineBoot {
        self.set_phases();
        self.set_times();
        self.set_outcome();
        self.row
    }

    fn set_phases(&mut self) {
        let or_summary = |event, summary| self.slowest_rank(event).or_else(|| self.largest(summary));
        let weights_load_s = or_summary(Event::WeightsLoad, Event::WeightsLoadSummary);
        let graph_capture_s = or_summary(Event::GraphCapture, Event::GraphCaptureSummary);
        let compile_s = or_summary(Event::Compile, Event::InitEngineCompile);
        let init_engine_s = self.largest(Event::InitEngine);
        let (is_hit, is_miss) = (self.has(Event::CompileCacheHit), self.has(Event::CompileCacheMiss));
        self.row = EngineBoot {
            weights_download_s: self.slowest_rank(Event::WeightsDownload),
            weights_load_s,
            model_load_s: if self.is_sglang() { weights_load_s } else { self.slowest_rank(Event::ModelLoad) },
            compile_s,
            compile_cache_hit: (is_hit || is_miss || compile_s.is_some()).then_some(is_hit && !is_miss),
            graph_capture_s,
            init_engine_s,
            warmup_s: if self.is_sglang() { graph_capture_s } else { init_engine_s },
            kv_cache_tokens: self.kv_cache_tokens().map(|tokens| tokens as i64),
            gpu_memory_gib: self.largest(Event::GpuMemory),
            ..self.row.clone()
        };
    }

    fn set_times(&mut self) {
        let row = &mut self.row;
        let launch = self.launch.as_ref();
        let is_wrapped = launch.is_some_and(|launch| launch.event == Event::WrapperLaunch);
        let (ready, wrapper_ready) = (self.ready.as_ref(), self.wrapper_ready.as_ref());
        let ready = if is_wrapped { wrapper_ready.or(ready) } else { ready.or(wrapper_ready) };
        let loading_s = row.model_load_s.or(row.weights_download_s);
        let logged_s = loading_s.unwrap_or(0.0) + row.warmup_s.unwrap_or(0.0);
        let Span { launched_at, ready_at, length } = measure(launch, ready, logged_s);
        (row.launched_at_utc, row.ready_at_utc) = (launched_at, ready_at);
        row.launch_to_ready_s = length.map(|(seconds, _)| round(seconds, 3));
        row.timed_by = length.map(|(_, clock)| Text::new_static(clock));
        row.prefix_lag_s = launch.and_then(|launch| seconds_between(launch.written_at_utc, launch.ts_utc));
        let rest = row.model_load_s.and(row.warmup_s).and(row.launch_to_ready_s).map(|whole| whole - logged_s);
        row.other_s = rest.map(|rest| round(rest, 6)).filter(|rest| *rest >= 0.0);
    }

    fn set_outcome(&mut self) {
        let exception = self.last_exception.take().map(|event| (Some(failure::EXCEPTION.into()), event.source_line));
        let (cause, line) = self.failure.take().map(|event| (event.detail, event.source_line)).or(exception).unzip();
        self.row.failure_line = line;
        if self.is_ready() {
            (self.row.outcome, self.row.later_failure) = (READY.into(), cause.flatten());
        } else {
            self.row.outcome = if cause.is_some() { FAILED } else { INCOMPLETE }.into();
            self.row.failure = cause.flatten();
        }
    }
}
