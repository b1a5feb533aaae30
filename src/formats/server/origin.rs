//! Where and when a reply was taken. The reply says neither.

use std::sync::LazyLock;

use chrono::{FixedOffset, NaiveDate, NaiveDateTime, TimeZone};
use chrono_tz::Tz;
use regex::{Captures, Regex};
use serde::{Deserialize, Serialize};

use crate::formats::Tags;
use crate::table::{Text, Time};

pub const TARGET_TAG: &str = "target";
pub const TIME_TAG: &str = "scraped_at";

/// What `benchlake scrape` writes down with each reply.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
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
#[derive(Debug, Default)]
pub struct FileOrigin {
    pub target: Option<Text>,
    /// `Some(None)` if the tag is there and is no time.
    pub tagged: Option<Option<Stamp>>,
    /// With the path in which `*` stands for it.
    pub in_path: Option<(Stamp, Text)>,
}

impl FileOrigin {
    pub fn of(path: &str, tags: &Tags) -> Self {
        let tag = |key| tags.get(key).map(|value| value.trim()).filter(|value| !value.is_empty());
        Self { target: tag(TARGET_TAG).map(Text::new), tagged: tag(TIME_TAG).map(from_tag), in_path: from_path(path) }
    }

    pub fn stamp(&self) -> Option<Stamp> {
        self.tagged.unwrap_or(self.in_path.as_ref().map(|(stamp, _)| *stamp))
    }
}

/// Equal bytes are one observation only if this is equal too.
pub fn identity(path: &str, tags: &Tags) -> String {
    let origin = FileOrigin::of(path, tags);
    format!("{:?} {:?}", origin.target, origin.stamp().and_then(|stamp| stamp.in_zone(None)))
}

/// Unix time in seconds or milliseconds. No date from 1973 to 5138 could be either.
pub fn from_unix(number: f64) -> Option<Time> {
    let micros = if number < 1e11 { number * 1e6 } else { number * 1e3 };
    (number > 0.0 && number < 1e14).then(|| Time::from_timestamp_micros(micros.round() as i64)).flatten()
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
    let exact = chrono::DateTime::parse_from_rfc3339(text).or_else(|_| chrono::DateTime::parse_from_rfc2822(text));
    let whole = || STAMP.captures(text).filter(|found| found[0].len() == text.len());
    exact.ok().map(|time| Stamp::Instant(time.to_utc())).or_else(|| stamp(&whole()?, true))
}

/// The last one: a file's own time follows its folder's.
fn from_path(path: &str) -> Option<(Stamp, Text)> {
    let stamps = STAMP.captures_iter(path).filter_map(|found| {
        let whole = found.get(0)?;
        let (before, after) = (&path[..whole.start()], &path[whole.end()..]);
        // Ten digits next to a letter are more likely part of a hash.
        let joins = |next: char| next.is_ascii_digit() || (found.name("unix").is_some() && next.is_ascii_alphabetic());
        let stands_alone = !before.ends_with(joins) && !after.starts_with(joins);
        Some((stamp(&found, found.name("t").is_some()).filter(|_| stands_alone)?, format!("{before}*{after}").into()))
    });
    stamps.last()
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
    match text("offset").filter(|offset| minus_is_offset || offset.starts_with('+')) {
        Some(offset) => {
            let zone: FixedOffset = format!("{}:{}", &offset[..3], &offset[offset.len() - 2..]).parse().ok()?;
            Some(Stamp::Instant(zone.from_local_datetime(&local).single()?.to_utc()))
        }
        None if text("utc").is_some() => Some(Stamp::Instant(local.and_utc())),
        None => Some(Stamp::Zoneless(local)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::table::rfc3339;

    fn time_in(path: &str) -> Option<String> {
        from_path(path).and_then(|(stamp, _)| stamp.in_zone(None)).map(rfc3339)
    }

    #[test]
    fn the_usual_spellings_of_an_instant_agree() {
        let paths = [
            "a/20261022T100005Z.prom",
            "a/m_2026-10-22_10-00-05.prom",
            "a/2026-10-22T12:00:05+02:00/m.prom",
            "a/2026-10-22T03-00-05-0700.prom",
            "a/2026/10/22/100005.json",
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
