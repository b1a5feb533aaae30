//! The stretches of a log in which one start of a server was up.

use std::collections::BTreeMap;

use super::clock::{Times, ZoneSource};
use crate::formats::logs::event::Event;
use crate::formats::logs::stamp::{Micros, SECOND};
use crate::table::{Text, Time, table};

table! {
    /// One row per stretch of a worker's log from one start of its server to the next. Runs are joined to these.
    pub struct Uptime in "silver_server_uptimes", PerFile, key(source_line, worker_id) {
        /// Its first line.
        source_line: i64,
        /// Its last line.
        last_line: i64,
        /// The worker that the prefix names.
        worker_id: Option<Text>,
        /// The engine that wrote its periodic lines.
        engine: Option<Text>,
        /// Its earliest stamp.
        first_at_utc: Option<Time>,
        /// Its latest stamp.
        last_at_utc: Option<Time>,
        /// True if its stamps name no zone, and UTC was assumed for want of a `[time_zones]` setting.
        is_zone_assumed: bool,
        /// Whether the log shows the server being shut down.
        is_stopped: bool,
        /// Its rows in `silver_engine_stats`.
        n_reports: i64,
        /// The commonest time between two of them, in whole seconds.
        period_s: Option<i64>,
    }
}

/// How uvicorn and vLLM begin to say so.
const SHUTDOWN: &str = "Shutting down";
const LONGEST_PERIOD_S: i64 = 600;

/// Follows one worker's lines.
#[derive(Default)]
pub struct UptimeWatch {
    row: Uptime,
    span: Option<(Micros, Micros)>,
    has_worked: bool,
    has_run: bool,
    latest_report: Option<Micros>,
    /// How often each gap between reports was seen.
    gaps_s: BTreeMap<i64, u64>,
}

impl UptimeWatch {
    #[inline]
    pub fn see_line(&mut self, source_line: i64, times: Times) {
        if self.row.source_line == 0 {
            self.row.source_line = source_line;
        }
        self.row.last_line = source_line;
        if let Some(time) = times.written_utc.or(times.collected_utc) {
            let (first, last) = self.span.unwrap_or((time, time));
            self.span = Some((first.min(time), last.max(time)));
            self.row.is_zone_assumed |= times.zone_from == Some(ZoneSource::Assumed);
        }
    }

    pub fn see_message(&mut self, message: &str) {
        self.row.is_stopped |= message.starts_with(SHUTDOWN);
    }

    pub fn see_report(&mut self, engine: &'static str, times: Times) {
        self.has_run = true;
        self.row.n_reports += 1;
        self.row.engine.get_or_insert(Text::new_static(engine));
        let Some(time) = times.written_utc.or(times.collected_utc).or(times.clock) else { return };
        let gap_s = self.latest_report.replace(time).map(|latest| (time - latest + SECOND / 2) / SECOND);
        if let Some(gap_s @ 1..=LONGEST_PERIOD_S) = gap_s {
            *self.gaps_s.entry(gap_s).or_default() += 1;
        }
    }

    pub fn see_event(&mut self, event: Event) {
        self.has_worked |= event.is_work();
        self.has_run |= matches!(event, Event::ApiReady | Event::Serving | Event::WarmedUp | Event::WrapperReady);
        self.row.is_stopped |= event == Event::Stop;
    }

    /// Whether this event is of the server's next start.
    pub fn is_ended_by(&self, event: Event) -> bool {
        (event.is_opening() && self.has_run) || (event.is_launch() && self.has_worked)
    }

    /// `None` if no server showed in it.
    pub fn finish(self, worker_id: Option<Text>) -> Option<Uptime> {
        let uptime = Uptime {
            worker_id,
            first_at_utc: self.span.and_then(|(first, _)| Time::from_timestamp_micros(first)),
            last_at_utc: self.span.and_then(|(_, last)| Time::from_timestamp_micros(last)),
            period_s: self.gaps_s.into_iter().rev().max_by_key(|&(_, seen)| seen).map(|(gap_s, _)| gap_s),
            ..self.row
        };
        if self.has_worked || self.has_run { Some(uptime) } else { None }
    }
}
