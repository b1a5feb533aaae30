//! Finds where one boot of a worker ends and the next begins.

use foldhash::HashMap;

use super::account::Account;
use super::found::{FoundBoot, Stretch};
use super::nodes;
use crate::formats::logs::event::Event;
use crate::formats::logs::failure::Cause;
use crate::silver::logs::events::LogEvent;
use crate::table::Text;

/// A log's boots, in the order of their workers' first lines.
pub fn boots_of(events: impl Iterator<Item = LogEvent>) -> Vec<FoundBoot> {
    let mut workers: HashMap<Option<Text>, WorkerBoots> = HashMap::default();
    let mut boots = Vec::new();
    for event in events {
        if event.event == Event::LogEnd {
            let mut of_worker = workers.remove(&event.worker_id).unwrap_or_default().boots;
            count_lines(&mut of_worker, &event);
            boots.extend(of_worker);
        } else {
            workers.entry(event.worker_id.clone()).or_default().add(event);
        }
    }
    let mut boots = nodes::joined(boots);
    let mut counts: HashMap<Option<Text>, i64> = HashMap::default();
    for boot in &mut boots {
        if boot.has_its_start() {
            let count = counts.entry(boot.worker_id.clone()).or_default();
            *count += 1;
            boot.boot_index = *count;
        }
    }
    boots
}

#[derive(Default)]
struct WorkerBoots {
    boots: Vec<FoundBoot>,
    /// Of the last boot.
    account: Account,
}

impl WorkerBoots {
    fn add(&mut self, event: LogEvent) {
        if self.begins_a_boot(&event) {
            let worker_id = event.worker_id.clone();
            let line = event.source_line;
            let stretch = Stretch { worker_id: worker_id.clone(), first_line: line, last_line: line };
            self.boots.push(FoundBoot { worker_id, stretches: vec![stretch], ..FoundBoot::default() });
            self.account = Account::default();
        }
        let Some(boot) = self.boots.last_mut() else { return };
        boot.stretches[0].last_line = event.source_line;
        // A worker's jobs are many, and only the first is of its boot.
        let is_later_job = event.event == Event::JobQueued && self.account.has_taken_a_job();
        if !is_later_job && event.event != Event::JobFinished {
            self.account.add(&event);
            boot.events.push(event);
        }
    }

    fn begins_a_boot(&self, event: &LogEvent) -> bool {
        match self.boots.last() {
            None => shows_a_boot(event),
            Some(boot) if event.event.is_opening() => !self.continues(boot, event),
            Some(_) => event.event == Event::FailedStart && (self.account.is_ready() || self.account.is_stopped()),
        }
    }

    fn continues(&self, boot: &FoundBoot, opening: &LogEvent) -> bool {
        let alike = Vec::from_iter(boot.all(opening.event));
        if !alike.is_empty() && (opening.is_folded || alike.iter().any(|earlier| is_echo(earlier, opening))) {
            return true;
        }
        if self.account.is_ready() {
            return false;
        }
        if alike.is_empty() {
            let is_past_it =
                boot.events.iter().any(|earlier| earlier.event.is_opening() && earlier.event > opening.event);
            return !self.account.is_under_way() && !is_past_it;
        }
        // Each engine of a data-parallel server prints the line, and most do so under a name of their own.
        let n_engines = boot.all(Event::DataParallelSize).filter_map(|size| size.value).fold(1.0, f64::max);
        if opening.event == Event::EngineInit && (alike.len() as f64) < n_engines && !self.account.has_ended() {
            return true;
        }
        let name = process_name(opening);
        !name.is_empty() && alike.iter().all(|earlier| !["", name].contains(&process_name(earlier)))
    }
}

/// Two handlers of one logger write each line twice.
fn is_echo(earlier: &LogEvent, later: &LogEvent) -> bool {
    earlier.process == later.process && earlier.clock_s.is_some() && earlier.clock_s == later.clock_s
}

/// Without the pid, which a restart changes.
fn process_name(event: &LogEvent) -> &str {
    event.process.as_deref().and_then(|tag| tag.split("pid=").next()).unwrap_or_default()
}

fn shows_a_boot(event: &LogEvent) -> bool {
    match event.event {
        Event::WarmedUp | Event::WrapperReady | Event::FailedStart => true,
        Event::Failure => event.cause().is_some_and(Cause::is_only_at_boot),
        other => other.is_boot_step(),
    }
}

/// As published, lines are counted from the wrapper's start line or else the engine's, up to that of the next boot.
fn count_lines(boots: &mut [FoundBoot], log_end: &LogEvent) {
    let (mut n_lines, mut n_progress_lines) = (log_end.n_lines_before, log_end.n_progress_lines_before);
    for boot in boots.iter_mut().rev() {
        let start = boot.first(Event::WrapperLaunch).or(boot.first(Event::EngineInit)).or(boot.events.first());
        let (lines_before, progress_lines_before) = match start {
            Some(start) if boot.has_its_start() => (start.n_lines_before, start.n_progress_lines_before),
            _ => (0, 0),
        };
        boot.n_lines = n_lines - lines_before;
        boot.n_progress_lines = n_progress_lines - progress_lines_before;
        (n_lines, n_progress_lines) = (lines_before, progress_lines_before);
    }
}
