//! How long a boot took, on one clock.

use chrono::{DateTime, Datelike};

use super::seconds_between;
use crate::formats::logs::event::Event;
use crate::silver::logs::clock::ASSUMED;
use crate::silver::logs::events::LogEvent;
use crate::table::Time;

const HOUR_S: f64 = 3600.0;
const DAY_S: f64 = 24.0 * HOUR_S;
/// Engines stamp whole seconds, so two clocks that agree can differ by this much over a boot.
const ROUNDING_S: f64 = 1.5;
/// Clocks are changed between midnight and this hour.
const LATEST_CHANGE_S: f64 = 4.0 * HOUR_S;
const MONTHS_OF_CHANGE: [u32; 5] = [3, 4, 9, 10, 11];

pub struct Span {
    pub launched_at: Option<Time>,
    pub ready_at: Option<Time>,
    /// Seconds, and the clock that gave them.
    pub length: Option<(f64, &'static str)>,
}

/// `logged_s` is the time that the engine itself says its steps took.
pub fn measure(launch: Option<&LogEvent>, ready: Option<&LogEvent>, logged_s: f64) -> Span {
    let length = launch.zip(ready).and_then(|(launch, ready)| length(launch, ready, logged_s));
    let is_by_prefix = matches!(length, Some((_, "prefix")));
    let instant = |event: &LogEvent| if is_by_prefix { event.ts_utc } else { event.written_at_utc.or(event.ts_utc) };
    Span { launched_at: launch.and_then(instant), ready_at: ready.and_then(instant), length }
}

fn length(launch: &LogEvent, ready: &LogEvent, logged_s: f64) -> Option<(f64, &'static str)> {
    let is_wrapped = (launch.event, ready.event) == (Event::WrapperLaunch, Event::WrapperReady);
    let is_zone_unknown = launch.zone_from.as_deref().is_none_or(|source| source == ASSUMED);
    let own = own_difference(launch, ready);
    let shift =
        own.zip(launch.clock_s).filter(|_| is_zone_unknown).and_then(|(own, at)| clock_change(at, own, logged_s));
    let length = match (own, shift, seconds_between(launch.ts_utc, ready.ts_utc)) {
        (Some(own), Some(shift), _) => (own - shift, "engine_dst"),
        (Some(own), _, _) if is_wrapped => (own, "wrapper"),
        // The prefix is finer, but it tells when a line arrived: it counts only if the launch line was not held back.
        (_, _, Some(prefix)) if own.is_none_or(|own| (own - prefix).abs() <= ROUNDING_S) => (prefix, "prefix"),
        _ => (own?, "engine"),
    };
    Some(length).filter(|(seconds, _)| *seconds >= 0.0)
}

fn own_difference(from: &LogEvent, to: &LogEvent) -> Option<f64> {
    seconds_between(from.written_at_utc, to.written_at_utc).or_else(|| Some(to.clock_s? - from.clock_s?))
}

/// The length of a step that gives no figure of its own.
pub fn seconds_of_step(start: &LogEvent, end: &LogEvent) -> Option<f64> {
    Some(length(start, end, 0.0)?.0)
}

/// How far a clock in an unknown zone was put forward. It must be a night on which clocks change, and the difference
/// must be less than the engine's own figures or a whole hour more.
fn clock_change(start_s: f64, difference_s: f64, logged_s: f64) -> Option<f64> {
    let end_s = start_s + difference_s;
    let month = DateTime::from_timestamp(end_s as i64, 0)?.month();
    if !MONTHS_OF_CHANGE.contains(&month) || end_s.rem_euclid(DAY_S) >= LATEST_CHANGE_S + logged_s + HOUR_S {
        return None;
    }
    let unexplained_s = difference_s - logged_s;
    let spans_a_whole_hour = (end_s / HOUR_S).floor() - (start_s / HOUR_S).floor() >= 2.0;
    if (-HOUR_S..-HOUR_S / 2.0).contains(&unexplained_s) {
        Some(-HOUR_S)
    } else {
        ((HOUR_S..1.5 * HOUR_S).contains(&unexplained_s) && spans_a_whole_hour).then_some(HOUR_S)
    }
}
