//! Tells when two logs hold the same boot, and puts together what each has of it.

use std::collections::BTreeSet;
use std::hash::BuildHasher;

use foldhash::fast::FixedState;

use super::found::{FoundBoot, interleaved, timed};
use crate::formats::logs::event::Event;
use crate::formats::logs::stamp::SECOND;
use crate::silver::logs::events::LogEvent;

/// Stamps that read alike and are further apart than any two zones are of different years.
const WIDEST_ZONE_GAP_HOURS: i64 = 27;

/// The times by which the lines of two logs can be compared.
#[derive(Clone, Copy, Hash)]
pub enum Timeline {
    AsWritten,
    /// Two exports may count the years of their stamps from different starts.
    WrittenInUtc,
    /// For a program that writes no stamps.
    Collected,
    /// For a boot that has no times at all. Every line is then at one instant.
    Untimed,
}

impl Timeline {
    fn all_of(boot: &FoundBoot) -> &'static [Self] {
        if marks(boot).any(|event| event.clock_s.is_some()) {
            &[Self::AsWritten, Self::WrittenInUtc]
        } else if marks(boot).any(|event| event.ts_utc.is_some()) {
            &[Self::Collected]
        } else {
            &[Self::Untimed]
        }
    }

    fn micros(self, event: &LogEvent) -> Option<i64> {
        match self {
            Self::AsWritten => event.clock_micros(),
            Self::WrittenInUtc => event.written_at_utc.map(|time| time.timestamp_micros()),
            Self::Collected => event.ts_utc.map(|time| time.timestamp_micros()),
            Self::Untimed => Some(0),
        }
    }

    fn is_same_line(self, a: &LogEvent, b: &LogEvent) -> bool {
        a.event == b.event
            && self.micros(a) == self.micros(b)
            && a.value == b.value
            && a.process == b.process
            && a.detail == b.detail
    }
}

/// The events that every way of saving a log keeps alike.
fn marks(boot: &FoundBoot) -> impl Iterator<Item = &LogEvent> {
    boot.events.iter().filter(|event| is_mark(event))
}

fn is_mark(event: &LogEvent) -> bool {
    match event.event {
        Event::GraphMode | Event::Settings => false,
        Event::WarmedUp | Event::WrapperReady | Event::Failure => true,
        other => other.is_boot_step(),
    }
}

/// Two boots can be copies only if they have one of these in common.
pub fn keys(boot: &FoundBoot) -> BTreeSet<u64> {
    let mut keys = BTreeSet::new();
    for &timeline in Timeline::all_of(boot) {
        for event in marks(boot) {
            let is_telling = !matches!(timeline, Timeline::Untimed) || is_finely_measured(event);
            if is_telling && let Some(micros) = timeline.micros(event) {
                keys.insert(FixedState::default().hash_one((
                    timeline,
                    micros,
                    event.event,
                    event.value.map(f64::to_bits),
                )));
            }
        }
    }
    keys
}

fn is_finely_measured(event: &LogEvent) -> bool {
    event.event.is_duration() && event.value.is_some_and(|seconds| seconds.fract() != 0.0)
}

/// The timeline on which they are one boot, if they are.
pub fn as_copies(a: &FoundBoot, b: &FoundBoot) -> Option<Timeline> {
    if a.worker_id.is_some() && b.worker_id.is_some() && a.worker_id != b.worker_id {
        return None;
    }
    Timeline::all_of(a).iter().copied().find(|&timeline| are_copies(a, b, timeline))
}

fn are_copies(a: &FoundBoot, b: &FoundBoot, timeline: Timeline) -> bool {
    let mut shared = Vec::new();
    let mut only_in_a = Vec::new();
    for line in marks(a).filter(|line| timeline.micros(line).is_some()) {
        match marks(b).find(|other| timeline.is_same_line(line, other)) {
            Some(other) if is_of_another_year(line, other) => return false,
            Some(_) => shared.push(line),
            None => only_in_a.push(line),
        }
    }
    let is_only_in_b = |line: &&LogEvent| !shared.iter().any(|other| timeline.is_same_line(line, other));
    let only_in_b = Vec::from_iter(marks(b).filter(|line| timeline.micros(line).is_some()).filter(is_only_in_b));

    // An export may lack lines, but it cannot tell a step otherwise than the other does.
    let covers = |boot: &FoundBoot, line: &LogEvent| {
        let times = || marks(boot).filter_map(|mark| timeline.micros(mark));
        (times().min()..=times().max()).contains(&timeline.micros(line))
    };
    for (ours, theirs) in itertools::iproduct!(&only_in_a, &only_in_b) {
        if ours.event == theirs.event && (covers(b, ours) || covers(a, theirs)) {
            return false;
        }
    }
    // Replicas that are started together print their first lines in the same second.
    let instants = BTreeSet::from_iter(shared.iter().map(|line| timeline.micros(line)));
    let is_one_worker = a.worker_id.is_some() && a.worker_id == b.worker_id;
    let are_equal = only_in_a.is_empty() && only_in_b.is_empty() && a.events.len() == b.events.len();
    let is_telling = |line: &LogEvent| line.event.is_duration() || timeline.micros(line).unwrap_or(0) % SECOND != 0;
    instants.len() > 1 || shared.iter().any(|line| is_one_worker || are_equal || is_telling(line))
}

fn is_of_another_year(a: &LogEvent, b: &LogEvent) -> bool {
    a.written_at_utc.zip(b.written_at_utc).is_some_and(|(a, b)| (a - b).num_hours().abs() > WIDEST_ZONE_GAP_HOURS)
}

/// Of two copies, the one that ranks higher gives the boot its place, and the lines that both have.
pub fn worth(boot: &FoundBoot) -> impl Ord + use<> {
    let is_dated = boot.events.iter().any(|event| event.ts_utc.is_some());
    let has_failure = boot.first(Event::Failure).is_some();
    (boot.has_its_start(), has_failure, marks(boot).count(), boot.worker_id.is_some(), is_dated)
}

/// Adds to `kept` what only the copy has.
pub fn complete(kept: &mut FoundBoot, copy: &FoundBoot, timeline: Timeline) {
    let is_known = |event: &LogEvent| {
        if is_mark(event) {
            marks(kept).any(|line| timeline.is_same_line(line, event))
        } else {
            kept.all(event.event).any(|line| line.detail == event.detail)
        }
    };
    let time_of = |event: &LogEvent| timeline.micros(event);
    let mut added = timed(copy.events.clone(), time_of);
    added.retain(|timed| !is_known(&timed.event));
    kept.events = interleaved(timed(std::mem::take(&mut kept.events), time_of), added);
    if kept.worker_id.is_none() {
        kept.worker_id.clone_from(&copy.worker_id);
    }
}
