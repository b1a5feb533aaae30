//! The events of one boot, and where they were found.

use itertools::Itertools;

use crate::formats::logs::event::Event;
use crate::silver::logs::events::LogEvent;
use crate::table::Text;

#[derive(Default)]
pub struct FoundBoot {
    pub worker_id: Option<Text>,
    pub boot_index: i64,
    /// In the order in which they were written.
    pub events: Vec<LogEvent>,
    pub n_lines: i64,
    pub n_progress_lines: i64,
    pub stretches: Vec<Stretch>,
}

/// Neighbouring lines of one worker.
pub struct Stretch {
    pub worker_id: Option<Text>,
    pub first_line: i64,
    pub last_line: i64,
}

impl FoundBoot {
    pub fn all(&self, kind: Event) -> impl Iterator<Item = &LogEvent> {
        self.events.iter().filter(move |event| event.event == kind)
    }

    pub fn first(&self, kind: Event) -> Option<&LogEvent> {
        self.all(kind).next()
    }

    pub fn has_its_start(&self) -> bool {
        self.events.iter().any(|event| event.event.is_opening() || event.event == Event::FailedStart)
    }

    pub fn first_line(&self) -> i64 {
        self.stretches.iter().map(|stretch| stretch.first_line).min().unwrap_or_default()
    }
}

pub struct TimedEvent {
    /// Its own, or else that of the last event before it that has one.
    time: Option<i64>,
    pub event: LogEvent,
}

pub fn timed(events: Vec<LogEvent>, time_of: impl Fn(&LogEvent) -> Option<i64>) -> Vec<TimedEvent> {
    let mut time = None;
    let mut timed = Vec::new();
    for event in events {
        time = time_of(&event).or(time);
        timed.push(TimedEvent { time, event });
    }
    timed
}

/// Two lists as one, each in its own order.
pub fn interleaved(a: Vec<TimedEvent>, b: Vec<TimedEvent>) -> Vec<LogEvent> {
    a.into_iter().merge_by(b, |a, b| a.time <= b.time).map(|timed| timed.event).collect()
}
