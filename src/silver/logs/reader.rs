//! Walks one log, keeping each worker's place.

use chrono_tz::Tz;
use foldhash::HashMap;

use super::clock::{Clock, Times};
use super::events::LogEvent;
use super::stats::EngineStats;
use crate::formats::logs::event::Event;
use crate::formats::logs::message::{self, Fact, VLLM};
use crate::formats::logs::prefix::{Collector, Prefix, Scratch};
use crate::formats::logs::record::Record;
use crate::formats::logs::stamp::{Micros, SECOND};
use crate::table::{Output, Text, Time};

/// How far ahead to look for a line that shows the prefix's time zone.
const PREVIEW_BYTES: usize = 4 << 20;
/// The parts of a line that a container runtime split are joined up to this length.
const JOINED_LINE_BYTES: usize = 1 << 20;

pub struct Reader<'a, 'b> {
    scratch: Scratch,
    /// The first lines, held back until their times can be read.
    head: Option<Vec<(i64, String)>>,
    head_bytes: usize,
    workers: Workers,
    log: Log<'a, 'b>,
}

impl<'a, 'b> Reader<'a, 'b> {
    pub fn new(zone: Option<Tz>, output: &'a mut Output<'b>) -> Self {
        let log = Log { clock: Clock::new(zone), output, n_events: 0, latest_stats_place: (0, 0) };
        Self { scratch: Scratch::default(), head: Some(Vec::new()), head_bytes: 0, workers: Workers::default(), log }
    }

    pub fn push(&mut self, source_line: i64, text: &str) {
        let (prefix, payload) = self.scratch.split(text);
        let Some(head) = &mut self.head else {
            return self.log.read_line(self.workers.get(prefix.worker), source_line, &prefix, payload);
        };
        head.push((source_line, text.to_owned()));
        self.head_bytes += size_of::<(i64, String)>() + text.len();
        if self.log.clock.preview(&prefix, Record::parse(payload).stamp) || self.head_bytes > PREVIEW_BYTES {
            self.release_head();
        }
    }

    fn release_head(&mut self) {
        for (source_line, text) in self.head.take().into_iter().flatten() {
            self.push(source_line, &text);
        }
    }

    pub fn finish(mut self) {
        self.release_head();
        for worker in &self.workers.all {
            self.log.push_mark(worker, Event::LogEnd, Times::default());
        }
    }
}

#[derive(Default)]
struct Worker {
    id: Option<Text>,
    source_line: i64,
    collector: Collector,
    n_lines: i64,
    n_progress_lines: i64,
    latest_stamped: Times,
    /// The kind of graphs that bars have shown since the last event.
    graph_mode: Option<&'static str>,
    /// Of standard output and standard error.
    unfinished: [String; 2],
}

/// In order of appearance.
#[derive(Default)]
struct Workers {
    all: Vec<Worker>,
    places: HashMap<Option<Text>, usize>,
    current: usize,
}

impl Workers {
    fn get(&mut self, id: Option<&str>) -> &mut Worker {
        if self.all.get(self.current).is_none_or(|worker| worker.id.as_deref() != id) {
            self.current = *self.places.entry(id.map(Text::new)).or_insert_with_key(|id| {
                self.all.push(Worker { id: id.clone(), ..Worker::default() });
                self.all.len() - 1
            });
        }
        &mut self.all[self.current]
    }
}

struct Log<'a, 'b> {
    clock: Clock,
    output: &'a mut Output<'b>,
    n_events: i64,
    /// Line and part.
    latest_stats_place: (i64, i64),
}

impl Log<'_, '_> {
    fn read_line(&mut self, worker: &mut Worker, source_line: i64, prefix: &Prefix, payload: &str) {
        (worker.source_line, worker.collector) = (source_line, prefix.collector);
        if worker.n_lines == 0 {
            let times = self.clock.read(prefix, Record::parse(payload).stamp);
            self.push_mark(worker, Event::LogStart, times);
        }
        let unfinished = &mut worker.unfinished[usize::from(prefix.is_stderr)];
        if !prefix.is_partial && unfinished.is_empty() {
            self.read_payload(worker, prefix, payload);
        } else {
            unfinished.push_str(payload);
            if !prefix.is_partial || unfinished.len() > JOINED_LINE_BYTES {
                let joined = std::mem::take(unfinished);
                self.read_payload(worker, prefix, &joined);
            }
        }
        worker.n_lines += 1;
    }

    fn read_payload(&mut self, worker: &mut Worker, prefix: &Prefix, payload: &str) {
        let mut is_progress_line = None;
        let mut start = 0;
        for end in memchr::memchr_iter(b'\r', payload.as_bytes()).chain([payload.len()]) {
            let part = &payload[std::mem::replace(&mut start, end + 1)..end];
            let mut next = Some(Record::parse(part));
            while let Some(record) = next.take() {
                let is_progress = record.is_progress();
                if is_progress {
                    next = record.after_progress();
                }
                if !part.is_empty() {
                    is_progress_line.get_or_insert(is_progress && record.is_counted_progress());
                }
                self.read_record(worker, prefix, &record, is_progress);
            }
        }
        worker.n_progress_lines += i64::from(is_progress_line == Some(true));
    }

    fn read_record(&mut self, worker: &mut Worker, prefix: &Prefix, record: &Record, is_progress: bool) {
        if record.is_access_line() {
            return;
        }
        let times = self.clock.read(prefix, record.stamp);
        if record.stamp.is_some() {
            worker.latest_stamped = times;
        }
        if is_progress {
            let mode = message::graph_mode(record.message);
            if mode.is_some() && std::mem::replace(&mut worker.graph_mode, mode) != mode {
                let fact = Fact { event: Event::GraphMode, engine: Some(VLLM), value: None, detail: mode };
                self.push_event(worker, record.process, fact, times);
            }
        } else if let Some(stats) = EngineStats::parse(record.message, record.process) {
            self.push_stats(worker, stats, times);
        } else {
            message::read(record, &mut |fact| {
                let needs_time = fact.event == Event::ApiReady && record.stamp.is_none();
                let times = if needs_time { times.following(worker.latest_stamped) } else { times };
                // Ray prints one copy for several other ranks, under the tag of any of them.
                let process =
                    if record.message.ends_with("x across cluster]") { Some("others") } else { record.process };
                worker.graph_mode = None;
                self.push_event(worker, process, fact, times);
            });
        }
    }

    fn push_stats(&mut self, worker: &Worker, mut stats: EngineStats, times: Times) {
        let (latest_line, latest_part) = self.latest_stats_place;
        stats.source_line = worker.source_line;
        stats.line_part = if latest_line == worker.source_line { latest_part + 1 } else { 0 };
        self.latest_stats_place = (stats.source_line, stats.line_part);
        stats.worker_id.clone_from(&worker.id);
        stats.ts_utc = instant(times.written_utc.or(times.collected_utc));
        stats.clock_s = seconds(times.clock).filter(|_| stats.ts_utc.is_none());
        self.output.push(&stats);
    }

    fn push_mark(&mut self, worker: &Worker, event: Event, times: Times) {
        self.push_event(worker, None, Fact { event, engine: None, value: None, detail: None }, times);
    }

    fn push_event(&mut self, worker: &Worker, process: Option<&str>, fact: Fact, times: Times) {
        self.n_events += 1;
        self.output.push(&LogEvent {
            event_index: self.n_events,
            source_line: worker.source_line,
            worker_id: worker.id.clone(),
            process: process.map(Text::new),
            engine: fact.engine.map(Text::new_static),
            event: fact.event,
            value: fact.value,
            detail: fact.detail.map(Text::new),
            ts_format: Text::new_static(worker.collector.ts_format()),
            ts_utc: instant(times.collected_utc),
            written_at_utc: instant(times.written_utc),
            clock_s: seconds(times.clock),
            zone_from: times.zone_from.map(Text::new_static),
            n_lines_before: worker.n_lines,
            n_progress_lines_before: worker.n_progress_lines,
        });
    }
}

fn instant(time: Option<Micros>) -> Option<Time> {
    Time::from_timestamp_micros(time?)
}

fn seconds(time: Option<Micros>) -> Option<f64> {
    Some(time? as f64 / SECOND as f64)
}
