//! Joins the nodes of one server. Each opens its part of the log as if it were a boot of its own.

use super::found::{FoundBoot, interleaved, timed};
use crate::formats::logs::event::Event;
use crate::silver::logs::events::LogEvent;

/// Nodes that start further apart than this have given up waiting for each other.
const LONGEST_WAIT_S: f64 = 3600.0;

pub fn joined(parts: Vec<FoundBoot>) -> Vec<FoundBoot> {
    let mut boots: Vec<FoundBoot> = Vec::new();
    for mut boot in parts {
        while let Some(index) = other_part(&boots, &boot) {
            boot = join(boots.remove(index), boot);
        }
        boots.push(boot);
    }
    boots
}

fn other_part(earlier: &[FoundBoot], boot: &FoundBoot) -> Option<usize> {
    boot.first(Event::NodeRank)?;
    if is_its_banner(earlier.last()?, boot) {
        return Some(earlier.len() - 1);
    }
    earlier.iter().rposition(|other| is_other_node(other, boot))
}

/// Each node prints a banner and then its arguments, and another node's banner may come between the two.
fn is_its_banner(before: &FoundBoot, boot: &FoundBoot) -> bool {
    let n_banners = before.all(Event::Launch).count() + boot.all(Event::Launch).count();
    before.worker_id == boot.worker_id
        && before.first(Event::Launch).is_some()
        && before.first(Event::Arguments).is_none()
        && end_of(before).is_none()
        && n_banners <= boot.all(Event::Arguments).count()
        && ran_together(before, boot)
}

fn is_other_node(a: &FoundBoot, b: &FoundBoot) -> bool {
    let differ = |x: &LogEvent, y: &LogEvent| x.detail.is_some() && y.detail.is_some() && x.detail != y.detail;
    let clash = |x: &LogEvent, y: &LogEvent| (x.value.is_some() && x.value == y.value) || differ(x, y);
    a.first(Event::NodeRank).is_some()
        && !a.all(Event::NodeRank).any(|x| b.all(Event::NodeRank).any(|y| clash(x, y)))
        && !a.first(Event::Model).zip(b.first(Event::Model)).is_some_and(|(x, y)| differ(x, y))
        && ran_together(a, b)
}

fn ran_together(a: &FoundBoot, b: &FoundBoot) -> bool {
    let are_near = start_s(a).zip(start_s(b)).is_none_or(|(a, b)| (a - b).abs() <= LONGEST_WAIT_S);
    are_near && !ended_before(a, b) && !ended_before(b, a)
}

/// By the clock, since the logs of the nodes may have been put one after the other.
fn ended_before(a: &FoundBoot, b: &FoundBoot) -> bool {
    let Some(end) = end_of(a) else { return false };
    let end_s = a.events[..=end].iter().rev().find_map(|event| event.clock_s);
    match end_s.zip(start_s(b)) {
        Some((end_s, start_s)) => end_s < start_s,
        None => a.events[end].source_line < b.first_line(),
    }
}

fn start_s(boot: &FoundBoot) -> Option<f64> {
    boot.events.iter().find_map(|event| event.clock_s)
}

/// The place of the event with which it got ready or died.
fn end_of(boot: &FoundBoot) -> Option<usize> {
    use Event::{ApiReady, FailedStart, Failure, Serving, Stop, WarmedUp, WrapperReady};
    let is_end = |event: &LogEvent| {
        matches!(event.event, ApiReady | Serving | WarmedUp | WrapperReady | FailedStart | Failure | Stop)
    };
    boot.events.iter().position(is_end)
}

fn join(mut earlier: FoundBoot, later: FoundBoot) -> FoundBoot {
    if later.all(Event::NodeRank).any(|rank| rank.value == Some(0.0)) {
        earlier.worker_id = later.worker_id;
    }
    earlier.events =
        interleaved(timed(earlier.events, LogEvent::clock_micros), timed(later.events, LogEvent::clock_micros));
    earlier.n_lines += later.n_lines;
    earlier.n_progress_lines += later.n_progress_lines;
    earlier.stretches.extend(later.stretches);
    earlier
}
