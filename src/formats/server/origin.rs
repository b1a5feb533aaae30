//! Where and when a reply was taken. The reply says neither.

use std::sync::LazyLock;

use chrono::{DateTime, FixedOffset, NaiveDate, NaiveDateTime, TimeZone};
use chrono_tz::Tz;
use regex::{Captures, Regex};
use serde::{Deserialize, Serialize};

use super::test_edge::{NamedEdge, serial_number};
use crate::formats::Tags;
use crate::table::{Text, Time};

pub const TARGET_TAG: &str = "target";
pub const TIME_TAG: &str = "scraped_at";
/// Files that share its value were recorded together: a load test, and what its server and GPUs did meanwhile.
pub const RECORDING_TAG: &str = "recording";

/// What `benchlake scrape` writes down with each reply.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ScrapeRecord {
    pub target: Text,
    pub scraped_at: Time,
}

/// A time as someone wrote it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stamp {
    Instant(Time),
    Zoneless(NaiveDateTime),
}

impl Stamp {
    /// A zone-less time with no zone set is read as UTC. One that a change of daylight time repeats is unknown.
    pub fn in_zone(self, zone: Option<Tz>) -> Option<Time> {
        match self {
            Self::Instant(time) => Some(time),
            Self::Zoneless(local) => Some(zone.unwrap_or(Tz::UTC).from_local_datetime(&local).single()?.to_utc()),
        }
    }
}

/// What a file's tags and path say.
#[derive(Debug)]
pub struct FileOrigin {
    pub target: Option<Text>,
    time: FileTime,
}

/// A tag wins over the path, even one that cannot be read.
#[derive(Debug)]
enum FileTime {
    Tagged(Stamp),
    UnreadableTag,
    InPath(PathStamp),
    Unknown,
}

#[derive(Debug)]
struct PathStamp {
    stamp: Stamp,
    /// The path, with `*` in the time's place.
    pattern: Text,
}

impl FileOrigin {
    pub fn of(path: &str, tags: &Tags) -> Self {
        let tag = |key| tags.get(key).map(|value| value.trim()).filter(|value| !value.is_empty());
        let time = match tag(TIME_TAG) {
            Some(text) => from_tag(text).map_or(FileTime::UnreadableTag, FileTime::Tagged),
            None => from_path(path).map_or(FileTime::Unknown, FileTime::InPath),
        };
        Self { target: tag(TARGET_TAG).map(Text::new), time }
    }

    pub fn stamp(&self) -> Option<Stamp> {
        match &self.time {
            FileTime::Tagged(stamp) | FileTime::InPath(PathStamp { stamp, .. }) => Some(*stamp),
            FileTime::UnreadableTag | FileTime::Unknown => None,
        }
    }

    /// If the time is the path's: that path, with `*` in the time's place.
    pub fn path_pattern(&self) -> Option<&Text> {
        match &self.time {
            FileTime::InPath(found) => Some(&found.pattern),
            _ => None,
        }
    }

    pub fn has_unreadable_tag(&self) -> bool {
        matches!(self.time, FileTime::UnreadableTag)
    }
}

/// Equal bytes are one observation only if this is equal too. An idle server gives the same reply at the end of one
/// test and at the start of the next, and each test needs its own.
pub fn identity(path: &str, tags: &Tags) -> String {
    let origin = FileOrigin::of(path, tags);
    let time = origin.stamp().and_then(|stamp| stamp.in_zone(None));
    let timeless_path = origin.path_pattern().map_or(path, Text::as_str);
    let place_in_test = match NamedEdge::in_path(timeless_path) {
        Some(named) => format!("{:?}", named.edge),
        None => format!("{:?}", serial_number(timeless_path)),
    };
    format!("{:?} {time:?} {place_in_test}", origin.target)
}

/// Unix time in seconds or milliseconds. No date from 1973 to 5138 could be either.
pub fn from_unix(number: f64) -> Option<Time> {
    let micros = if number < 1e11 { number * 1e6 } else { number * 1e3 };
    if number > 0.0 && number < 1e14 { Time::from_timestamp_micros(micros.round() as i64) } else { None }
}

/// A date and time with any usual separators, or Unix time from 2017 to 2033 in seconds, milli- or nanoseconds.
static STAMP: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x-u)
        (?<year>20\d\d) [-_./]? (?<month>\d\d) [-_./]? (?<day>\d\d) (?<t>[Tt])? [-_./\x20]?
        (?<hour>\d\d) [-_.:h]? (?<minute>\d\d) [-_.:m]? (?<second>\d\d) (?:[.,](?<fraction>\d{1,9}))?
        (?: (?<utc>[Zz]\b|Z|[_\x20]?UTC) | \x20? (?<offset>[+-](?:0\d|1[0-4])[:-]?(?:00|30|45)) )?
        | (?<unix>1[5-9]\d{8}) (?:\.(?<unix_fraction>\d{1,9}) | (?<unix_digits>\d{9}|\d{6}|\d{3}))?";
    Regex::new(pattern).expect("a valid pattern")
});

fn from_tag(text: &str) -> Option<Stamp> {
    if let Ok(time) = DateTime::parse_from_rfc3339(text).or_else(|_| DateTime::parse_from_rfc2822(text)) {
        return Some(Stamp::Instant(time.to_utc()));
    }
    let found = STAMP.captures(text)?;
    if found[0].len() == text.len() { stamp(&found, true) } else { None }
}

/// The last one: a file's own time follows its folder's.
fn from_path(path: &str) -> Option<PathStamp> {
    let mut last = None;
    let mut from = 0;
    while let Some(found) = STAMP.captures_at(path, from) {
        last = path_stamp(path, &found).or(last);
        // Matches overlap: a folder's date and the start of the next date look like a date and a time.
        from = found.get(0)?.start() + 1;
    }
    last
}

fn path_stamp(path: &str, found: &Captures) -> Option<PathStamp> {
    let whole = found.get(0)?;
    let (before, after) = (&path[..whole.start()], &path[whole.end()..]);
    // Ten digits next to a letter are more likely part of a hash.
    let joins = |next: char| next.is_ascii_digit() || (found.name("unix").is_some() && next.is_ascii_alphabetic());
    if before.ends_with(joins) || after.starts_with(joins) {
        return None;
    }
    Some(PathStamp { stamp: stamp(found, found.name("t").is_some())?, pattern: format!("{before}*{after}").into() })
}

/// In `20261022-100000-0100` the end may be a serial number, so a `-` starts an offset only if `minus_is_offset`.
fn stamp(found: &Captures, minus_is_offset: bool) -> Option<Stamp> {
    let text = |name| found.name(name).map(|part| part.as_str());
    let number = |name| text(name)?.parse::<u32>().ok();
    let fraction = text("fraction").or(text("unix_fraction")).or(text("unix_digits")).unwrap_or_default();
    let micros: u32 = format!("{fraction:0<6.6}").parse().ok()?;
    if let Some(seconds) = number("unix") {
        return Time::from_timestamp(seconds.into(), micros * 1000).map(Stamp::Instant);
    }
    let date = NaiveDate::from_ymd_opt(text("year")?.parse().ok()?, number("month")?, number("day")?)?;
    let local = date.and_hms_micro_opt(number("hour")?, number("minute")?, number("second")?, micros)?;
    match text("offset") {
        Some(offset) if minus_is_offset || offset.starts_with('+') => {
            let zone: FixedOffset = format!("{}:{}", &offset[..3], &offset[offset.len() - 2..]).parse().ok()?;
            Some(Stamp::Instant(zone.from_local_datetime(&local).single()?.to_utc()))
        }
        _ if text("utc").is_some() => Some(Stamp::Instant(local.and_utc())),
        _ => Some(Stamp::Zoneless(local)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::table::rfc3339;

    fn time_in(path: &str) -> Option<String> {
        from_path(path).and_then(|found| found.stamp.in_zone(None)).map(rfc3339)
    }

    #[test]
    fn the_usual_spellings_of_an_instant_agree() {
        let paths = [
            "a/20261022T100005Z.prom",
            "a/m_2026-10-22_10-00-05.prom",
            "a/2026-10-22T12:00:05+02:00/m.prom",
            "a/2026-10-22T03-00-05-0700.prom",
            "a/2026/10/22/100005.json",
            "2026-10-22/20261022T100005Z.prom",
            "2026-10-22/2026-10-22_10-00-05.prom",
            "run-20260101-000000/1792663205.prom",
            "a/m-1792663205000.prom",
            "a/20261022-100005-0100.prom",
        ];
        for path in paths {
            assert_eq!(time_in(path).as_deref(), Some("2026-10-22T10:00:05Z"), "{path}");
        }
    }

    #[test]
    fn other_numbers_are_no_time() {
        for path in ["a/2026-10-22/m.prom", "a/f1792663205e.prom", "a/20261399T100005.prom", "a/17926632051.prom"] {
            assert_eq!(time_in(path), None, "{path}");
        }
        assert_eq!(from_tag("03/04/2026 10:00:05"), None);
    }

    #[test]
    fn a_repeated_local_hour_is_unknown() {
        let stamp = from_tag("2026-10-25 02:30:00").unwrap();
        assert_eq!(stamp.in_zone(Some(chrono_tz::Europe::Berlin)), None);
    }
}
