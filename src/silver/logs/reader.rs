//! Walks one log, keeping each worker's place.

use super::clock::{Clock, Times};
use super::events::LogEvent;
use super::stats::EngineStats;
use super::workers::{Worker, Workers};
use crate::formats::logs::engine::Engine;
use crate::formats::logs::event::Event;
use crate::formats::logs::facts::{self, Fact};
use crate::formats::logs::load_report::LoadReport;
use crate::formats::logs::prefix::{Prefix, Scratch};
use crate::formats::logs::program_line::ProgramLine;
use crate::formats::logs::stamp::{Micros, SECOND};
use crate::table::{Output, Text, Time};

/// How far ahead to look for a line that shows the prefix's time zone.
const PREVIEW_BYTES: usize = 4 << 20;
/// The parts of a line that a container runtime split are joined up to this length.
const JOINED_LINE_BYTES: usize = 1 << 20;

pub struct LogReader<'a, 'b> {
    scratch: Scratch,
    /// The first lines, held back until their times can be read.
    head: Option<Vec<HeldLine>>,
    head_bytes: usize,
    workers: Workers,
    log: Log<'a, 'b>,
}

struct HeldLine {
    source_line: i64,
    text: String,
}

impl<'a, 'b> LogReader<'a, 'b> {
    pub fn new(clock: Clock, output: &'a mut Output<'b>) -> Self {
        let log = Log { clock, output, n_events: 0, stats_line: 0, n_stats_on_line: 0 };
        Self { scratch: Scratch::default(), head: Some(Vec::new()), head_bytes: 0, workers: Workers::default(), log }
    }

    pub fn push(&mut self, source_line: i64, text: &str) {
        let (prefix, payload) = self.scratch.split(text);
        let Some(head) = &mut self.head else {
            return self.log.read_line(self.workers.get(prefix.worker), source_line, &prefix, payload);
        };
        head.push(HeldLine { source_line, text: text.to_owned() });
        self.head_bytes += size_of::<HeldLine>() + text.len();
        if self.log.clock.preview(&prefix, ProgramLine::parse(payload).stamp) || self.head_bytes > PREVIEW_BYTES {
            self.release_head();
        }
    }

    fn release_head(&mut self) {
        for line in self.head.take().unwrap_or_default() {
            self.push(line.source_line, &line.text);
        }
    }

    pub fn finish(mut self) {
        self.release_head();
        for worker in &mut self.workers.all {
            self.log.push_uptime(worker);
            self.log.push_mark(worker, Event::LogEnd, Times::default());
        }
    }
}

/// Who told a fact.
#[derive(Clone, Copy, Default)]
struct Source<'a> {
    process: Option<&'a str>,
    is_folded: bool,
}

/// What the workers of a log share.
struct Log<'a, 'b> {
    clock: Clock,
    output: &'a mut Output<'b>,
    n_events: i64,
    /// The line of the latest load report.
    stats_line: i64,
    n_stats_on_line: i64,
}

impl Log<'_, '_> {
    fn read_line(&mut self, worker: &mut Worker, source_line: i64, prefix: &Prefix, payload: &str) {
        worker.source_line = source_line;
        worker.collector = prefix.collector;
        if worker.n_lines == 0 {
            let (times, _) = self.times_of(worker, prefix, &ProgramLine::parse(payload));
            self.push_mark(worker, Event::LogStart, times);
        }
        let unfinished = if prefix.is_stderr { &mut worker.unfinished_stderr } else { &mut worker.unfinished_stdout };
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

    /// A progress bar redraws itself after a carriage return, so one line can hold many messages.
    fn read_payload(&mut self, worker: &mut Worker, prefix: &Prefix, payload: &str) {
        let mut starts_with_bar = None;
        let mut start = 0;
        for end in memchr::memchr_iter(b'\r', payload.as_bytes()).chain([payload.len()]) {
            let part = &payload[start..end];
            start = end + 1;
            let mut line = ProgramLine::parse(part);
            if starts_with_bar.is_none() && !part.is_empty() {
                starts_with_bar = Some(line.is_counted_progress());
            }
            while let Some(next) = self.read_message(worker, prefix, &line) {
                line = next;
            }
        }
        worker.n_progress_lines += i64::from(starts_with_bar == Some(true));
    }

    /// Returns any message that follows straight on.
    #[inline]
    fn read_message<'t>(
        &mut self,
        worker: &mut Worker,
        prefix: &Prefix,
        line: &ProgramLine<'t>,
    ) -> Option<ProgramLine<'t>> {
        if line.is_access_line && !worker.awaits_request {
            return None;
        }
        let (times, is_stamped) = self.times_of(worker, prefix, line);
        if line.is_progress() {
            self.read_progress(worker, line, times);
            return line.after_progress();
        }
        let report = facts::load_report(line);
        if worker.awaits_request && (report.is_some() || line.is_request()) {
            worker.awaits_request = false;
            self.push_mark(worker, Event::Serving, times);
        }
        match report {
            Some((engine, report)) => self.push_stats(worker, engine, &report, times),
            None => self.read_facts(worker, line, times, is_stamped),
        }
        worker.uptime.see_line(worker.source_line, times);
        if is_stamped && !times.is_behind(&worker.latest_stamped) {
            worker.latest_stamped = times;
        }
        None
    }

    /// With whether the program stamped the line itself.
    #[inline]
    fn times_of(&mut self, worker: &mut Worker, prefix: &Prefix, line: &ProgramLine) -> (Times, bool) {
        worker.has_own_prefix |= line.outer_stamp.is_some();
        if !worker.has_own_prefix {
            return (self.clock.read(prefix, line.stamp), line.stamp.is_some());
        }
        // A lone stamp is the script's, unless only an engine writes it so.
        let (outer, own) = match line.outer_stamp {
            None if !line.has_distinctive_header => (line.stamp, None),
            outer => (outer, line.stamp),
        };
        (self.clock.read(&Prefix { stamp: prefix.stamp.or(outer), ..*prefix }, own), own.is_some())
    }

    fn read_progress(&mut self, worker: &mut Worker, line: &ProgramLine, times: Times) {
        if let Some(fact) = facts::graph_mode(line)
            && fact.detail != worker.graph_mode
        {
            worker.graph_mode.clone_from(&fact.detail);
            self.push_event(worker, Source { process: line.process, is_folded: false }, fact, times);
        }
    }

    fn read_facts(&mut self, worker: &mut Worker, line: &ProgramLine, times: Times, is_stamped: bool) {
        let unfolded = line.unfolded();
        let source = Source { process: line.process, is_folded: unfolded.is_some() };
        worker.uptime.see_message(line.message);
        for fact in facts::of(unfolded.as_ref().unwrap_or(line)) {
            if !source.is_folded && worker.uptime.is_ended_by(fact.event) {
                self.push_uptime(worker);
            }
            worker.uptime.see_event(fact.event);
            let mut times = times;
            match fact.event {
                Event::InitEngine | Event::Listening => worker.awaits_request = true,
                Event::ApiReady | Event::Serving | Event::Failure => worker.awaits_request = false,
                opening if opening.is_opening() && !source.is_folded => {
                    worker.awaits_request = false;
                    worker.latest_stamped = times;
                }
                _ => {}
            }
            if fact.event == Event::ApiReady && !is_stamped {
                times = times.following(worker.latest_stamped);
            }
            worker.graph_mode = None;
            self.push_event(worker, source, fact, times);
        }
    }

    fn push_stats(&mut self, worker: &mut Worker, engine: &Engine, report: &LoadReport, times: Times) {
        if self.stats_line != worker.source_line {
            self.stats_line = worker.source_line;
            self.n_stats_on_line = 0;
        }
        worker.uptime.see_report(engine.name, times);
        let ts_utc = instant(times.written_utc.or(times.collected_utc));
        let clock = if report.is_stamped_above { times.clock.or(worker.latest_stamped.clock) } else { times.clock };
        let running = report.running.or_else(|| worker.busy_slots.apply(report.slot_change?));
        self.output.push(&EngineStats {
            source_line: worker.source_line,
            line_part: self.n_stats_on_line,
            worker_id: worker.id.clone(),
            engine: Text::new_static(engine.name),
            engine_rank: report.engine_rank.map(Text::new),
            kind: Text::new_static(report.kind),
            ts_utc,
            clock_s: if ts_utc.is_none() { seconds(clock) } else { None },
            prompt_tok_s: report.prompt_tok_s,
            decode_tok_s: report.decode_tok_s,
            running,
            waiting: report.waiting,
            preemptions: report.preemptions,
            kv_cache_usage: report.kv_cache_usage,
            prefix_cache_hit_rate: report.prefix_cache_hit_rate,
            new_tokens: report.new_tokens,
            cached_tokens: report.cached_tokens,
        });
        self.n_stats_on_line += 1;
    }

    fn push_uptime(&mut self, worker: &mut Worker) {
        if let Some(uptime) = std::mem::take(&mut worker.uptime).finish(worker.id.clone()) {
            self.output.push(&uptime);
        }
    }

    fn push_mark(&mut self, worker: &Worker, event: Event, times: Times) {
        self.push_event(worker, Source::default(), Fact { event, ..Fact::default() }, times);
    }

    fn push_event(&mut self, worker: &Worker, source: Source, fact: Fact, times: Times) {
        self.n_events += 1;
        self.output.push(&LogEvent {
            event_index: self.n_events,
            source_line: worker.source_line,
            worker_id: worker.id.clone(),
            process: source.process.map(Text::new),
            is_folded: source.is_folded,
            engine: fact.engine.map(|engine| Text::new_static(engine.name)),
            event: fact.event,
            value: fact.value,
            detail: fact.detail,
            ts_format: Text::new_static(worker.collector.ts_format()),
            ts_utc: instant(times.collected_utc),
            written_at_utc: instant(times.written_utc),
            clock_s: seconds(times.clock),
            zone_from: times.zone_from,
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
