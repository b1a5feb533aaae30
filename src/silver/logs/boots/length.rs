//! How long a boot took, on one clock.

use chrono::{DateTime, Datelike};

use super::table::TimedBy;
use crate::formats::logs::event::Event;
use crate::silver::logs::clock::ZoneSource;
use crate::silver::logs::events::LogEvent;
use crate::stats::round;
use crate::table::Time;

const HOUR_S: f64 = 3600.0;
const DAY_S: f64 = 24.0 * HOUR_S;
/// Engines stamp whole seconds, so two clocks that agree can differ by this much over a boot.
pub const ROUNDING_S: f64 = 1.5;
/// Clocks are changed between midnight and this hour.
const LATEST_CHANGE_S: f64 = 4.0 * HOUR_S;
const MONTHS_OF_CHANGE: [u32; 5] = [3, 4, 9, 10, 11];

pub struct Span {
    pub launched_at: Option<Time>,
    pub ready_at: Option<Time>,
    pub length: Option<Length>,
}

#[derive(Clone, Copy)]
pub struct Length {
    pub seconds: f64,
    pub timed_by: TimedBy,
}

pub fn seconds_between(from: Option<Time>, to: Option<Time>) -> Option<f64> {
    Some((to? - from?).num_microseconds()? as f64 / 1e6)
}

/// `logged_s` is the time that the engine itself says its steps took.
pub fn measure(launch: Option<&LogEvent>, ready: Option<&LogEvent>, logged_s: f64) -> Span {
    let length = launch.zip(ready).and_then(|(launch, ready)| length(launch, ready, logged_s));
    let is_by_prefix = length.is_some_and(|length| length.timed_by == TimedBy::Prefix);
    let instant = |event: &LogEvent| if is_by_prefix { event.ts_utc } else { event.written_at_utc.or(event.ts_utc) };
    Span { launched_at: launch.and_then(instant), ready_at: ready.and_then(instant), length }
}

/// The prefix's time, which is the finer, unless the line's own stamp shows that it was held back.
pub fn best_instant(event: &LogEvent) -> Option<Time> {
    match seconds_between(event.written_at_utc, event.ts_utc) {
        Some(lag_s) if lag_s.abs() > ROUNDING_S => event.written_at_utc,
        _ => event.ts_utc.or(event.written_at_utc),
    }
}

/// The length of a step that gives no figure of its own.
pub fn seconds_of_step(start: &LogEvent, end: &LogEvent) -> Option<f64> {
    Some(round(length(start, end, 0.0)?.seconds, 6))
}

fn length(launch: &LogEvent, ready: &LogEvent, logged_s: f64) -> Option<Length> {
    let by_prefix = seconds_between(launch.ts_utc, ready.ts_utc);
    let length = match own_difference(launch, ready) {
        Some(own) => best_length(launch, ready, own, by_prefix, logged_s),
        None => Length { seconds: by_prefix?, timed_by: TimedBy::Prefix },
    };
    if length.seconds >= 0.0 { Some(length) } else { None }
}

fn best_length(launch: &LogEvent, ready: &LogEvent, own: f64, by_prefix: Option<f64>, logged_s: f64) -> Length {
    if matches!(launch.zone_from, None | Some(ZoneSource::Assumed))
        && let Some(start_s) = launch.clock_s
        && let Some(shift) = clock_change(start_s, own, logged_s)
    {
        return Length { seconds: own - shift, timed_by: TimedBy::EngineDst };
    }
    if launch.event == Event::WrapperLaunch && ready.event == Event::WrapperReady {
        return Length { seconds: own, timed_by: TimedBy::Wrapper };
    }
    match by_prefix {
        // The prefix is finer, but it tells when a line arrived: it counts only if the launch line was not held back.
        Some(seconds) if (own - seconds).abs() <= ROUNDING_S => Length { seconds, timed_by: TimedBy::Prefix },
        _ => Length { seconds: own, timed_by: TimedBy::Engine },
    }
}

fn own_difference(from: &LogEvent, to: &LogEvent) -> Option<f64> {
    if let Some(seconds) = seconds_between(from.written_at_utc, to.written_at_utc) {
        return Some(seconds);
    }
    Some(to.clock_s? - from.clock_s?)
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
    } else if (HOUR_S..1.5 * HOUR_S).contains(&unexplained_s) && spans_a_whole_hour {
        Some(HOUR_S)
    } else {
        None
    }
}
