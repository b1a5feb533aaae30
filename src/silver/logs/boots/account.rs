//! Follows the events of one boot, and keeps those that count.

use std::collections::{BTreeMap, BTreeSet};

use super::length::seconds_of_step;
use crate::formats::logs::engine::Engine;
use crate::formats::logs::engines;
use crate::formats::logs::event::Event;
use crate::formats::logs::failure::Cause;
use crate::formats::logs::steps::Steps;
use crate::silver::logs::events::LogEvent;
use crate::table::{Text, Time};

#[derive(Default)]
pub struct Account {
    pub engine: Option<&'static Engine>,
    pub model: Option<Text>,
    pub steps: Steps,
    pub launch: Option<LogEvent>,
    /// The engine's own line.
    pub ready: Option<LogEvent>,
    pub wrapper_ready: Option<LogEvent>,
    pub first_job_at: Option<Time>,
    listening: Option<LogEvent>,
    /// Of the steps under way, by event and process.
    starts: BTreeMap<(Event, Option<Text>), LogEvent>,
    measured: BTreeSet<Measured>,
    failure: Option<Failure>,
    /// An exception that no step has followed.
    exception: Option<Failure>,
    failed_start: Option<Failure>,
    has_worked: bool,
    has_served: bool,
    has_taken_a_job: bool,
    is_stopped: bool,
}

#[derive(Clone, Copy)]
pub struct Failure {
    pub cause: Cause,
    pub line: i64,
}

/// A duration as one line gave it.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Measured {
    event: Event,
    process: Option<Text>,
    clock_micros: i64,
    value_bits: u64,
}

impl Account {
    pub fn is_ready(&self) -> bool {
        self.ready_line().is_some() || self.has_served
    }

    /// Whether it is past the lines that open a boot.
    pub fn is_under_way(&self) -> bool {
        self.has_worked || self.has_ended()
    }

    pub fn has_ended(&self) -> bool {
        self.failure.is_some() || self.failed_start.is_some() || self.is_stopped
    }

    pub fn is_stopped(&self) -> bool {
        self.is_stopped
    }

    pub fn has_taken_a_job(&self) -> bool {
        self.has_taken_a_job
    }

    /// Of a ready boot, what went wrong afterwards.
    pub fn failure(&self) -> Option<Failure> {
        self.failure.or(self.exception).or(self.failed_start)
    }

    pub fn engine_or_plain(&self) -> &'static Engine {
        self.engine.unwrap_or(&Engine::PLAIN)
    }

    fn ready_line(&self) -> Option<&LogEvent> {
        self.ready.as_ref().or(self.wrapper_ready.as_ref())
    }

    pub fn add(&mut self, event: &LogEvent) {
        if self.engine.is_none() {
            self.engine = event.engine.as_deref().and_then(engines::named);
        }
        let exception = Failure { cause: Cause::Exception, line: event.source_line };
        match event.event {
            _ if self.is_late_step(event) => self.add_step(event),
            _ if self.is_stopped => {}
            Event::Stop => self.is_stopped = true,
            Event::Failure => self.add_failure(event),
            Event::JobQueued if self.is_ready() && !self.has_taken_a_job => {
                self.has_taken_a_job = true;
                self.first_job_at = event.ts_utc;
            }
            Event::Serving | Event::WrapperReady => self.add_ready(event),
            ready if ready == self.engine_or_plain().ready => self.add_ready(event),
            // A running server may load weights again, which is no part of its boot.
            _ if self.ready_line().is_some() => {}
            Event::Exception if !self.has_served => self.exception = self.exception.or(Some(exception)),
            Event::FailedStart => self.failed_start = self.failed_start.or(Some(exception)),
            step if step.is_boot_step() => self.add_step(event),
            _ => {}
        }
    }

    /// Ray holds back the lines of other ranks, and may print them long after the server got ready.
    fn is_late_step(&self, event: &LogEvent) -> bool {
        let Some(ready) = self.ready_line() else { return false };
        let was_written_before = match event.clock_s.zip(ready.clock_s) {
            Some((written_s, ready_s)) => written_s <= ready_s,
            None => event.is_folded,
        };
        event.event.is_work() && was_written_before
    }

    fn add_ready(&mut self, event: &LogEvent) {
        if !self.is_ready() {
            // It got over whatever went wrong before.
            self.failure = None;
            self.exception = None;
            self.failed_start = None;
        }
        match event.event {
            Event::WrapperReady if self.wrapper_ready.is_none() => self.wrapper_ready = Some(event.clone()),
            // The ready line went to another stream. It follows the listening line at once.
            Event::Serving if self.ready.is_none() => {
                self.has_served = true;
                self.ready.clone_from(&self.listening);
            }
            Event::WrapperReady | Event::Serving => {}
            // With no listening line, it could have been put here at any time after the server began to serve.
            _ if self.has_served && self.listening.is_none() => {}
            _ => self.ready = self.ready.take().or(Some(event.clone())),
        }
    }

    fn add_failure(&mut self, event: &LogEvent) {
        let Some(cause) = event.cause() else { return };
        if self.failure.is_none_or(|first| !first.cause.is_specific() && cause.is_specific()) {
            self.failure = Some(Failure { cause, line: event.source_line });
        }
    }

    fn add_step(&mut self, event: &LogEvent) {
        self.exception = None;
        self.failed_start = None;
        self.has_worked |= event.event.is_work();
        if event.event.is_launch() && self.launch.is_none() {
            self.launch = Some(event.clone());
        }
        let mut value = event.value;
        match (event.event, &event.detail) {
            (Event::Launch | Event::EngineInit, Some(version)) => {
                self.steps.version = Some(version.trim_start_matches('v').into());
            }
            (Event::Model, model) => self.model.clone_from(model),
            (Event::DownloadStart | Event::LoadStart | Event::WarmupStart, model) => {
                self.model = self.model.take().or(model.clone());
                self.starts.insert((event.event, event.process.clone()), event.clone());
            }
            (Event::Listening, _) if self.listening.is_none() => self.listening = Some(event.clone()),
            _ => {}
        }
        if let (None, Some(start)) = (value, event.event.timed_from()) {
            value =
                self.starts.remove(&(start, event.process.clone())).and_then(|start| seconds_of_step(&start, event));
        }
        if self.is_echo(event) {
            return;
        }
        // A folded line stands for ranks whose other lines are not shown, so nothing is added to it.
        let process =
            if event.is_folded { Some(format!("folded {}", event.event_index).into()) } else { event.process.clone() };
        self.steps.add(event.event, process, value);
    }

    /// Whether the same line was written before, by a second handler or in another piece of an export.
    fn is_echo(&mut self, event: &LogEvent) -> bool {
        let (Some(clock_micros), Some(value)) = (event.clock_micros(), event.value) else { return false };
        let line =
            Measured { event: event.event, process: event.process.clone(), clock_micros, value_bits: value.to_bits() };
        event.event.is_duration() && !self.measured.insert(line)
    }
}
