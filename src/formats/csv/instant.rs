//! The spellings of an instant.

use anyhow::{Context, Result, bail, ensure};
use chrono::{DateTime, Datelike, NaiveDate, NaiveDateTime, NaiveTime};

use crate::table::Time;

const NOT_AN_INSTANT: &str = "is not a date with a time of day; write it like 2026-09-23T19:53:07Z";
const FIRST_YEAR: i32 = 1970;

/// In each list, a year in full is tried before a short one.
const CLEAR_DATES: &[&str] = &["%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d.%m.%y", "%d %B %Y", "%B %d, %Y"];
const DAY_FIRST_DATES: &[&str] = &["%d/%m/%Y", "%d/%m/%y", "%d-%m-%Y"];
const MONTH_FIRST_DATES: &[&str] = &["%m/%d/%Y", "%m/%d/%y", "%m-%d-%Y"];
const TIMES: &[&str] = &["%I:%M:%S%.f %p", "%I:%M %p", "%H:%M:%S%.f", "%H:%M"];

#[derive(Clone, Copy, PartialEq)]
pub enum DateOrder {
    DayFirst,
    MonthFirst,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Instant {
    Zoned(Time),
    /// The cell names no zone.
    Local(NaiveDateTime),
}

impl Instant {
    /// For a column whose name says that it is in UTC.
    pub fn or_utc(self) -> Time {
        match self {
            Self::Zoned(time) => time,
            Self::Local(local) => local.and_utc(),
        }
    }
}

/// The date that a cell begins with.
struct LeadingDate<'a> {
    date: NaiveDate,
    rest: &'a str,
}

/// `order` is asked only about a date like 03/04/2026. An error finishes a sentence about the cell.
pub fn parse(cell: &str, order: impl FnOnce() -> Option<DateOrder>) -> Result<Instant> {
    let instant = if let Ok(time) = DateTime::parse_from_rfc3339(cell) {
        Instant::Zoned(time.to_utc())
    } else if let Some(time) = unix_time(cell) {
        Instant::Zoned(time)
    } else {
        at_time_of_day(date(cell, order)?).context(NOT_AN_INSTANT)?
    };
    let year = instant.or_utc().year();
    ensure!((FIRST_YEAR..=9999).contains(&year), "is not between the years {FIRST_YEAR} and 9999");
    Ok(instant)
}

/// The order of day and month in a cell that can be read in only one way.
pub fn date_order_shown(cell: &str) -> Option<DateOrder> {
    match (leading_date(cell, DAY_FIRST_DATES), leading_date(cell, MONTH_FIRST_DATES)) {
        (Some(_), None) => Some(DateOrder::DayFirst),
        (None, Some(_)) => Some(DateOrder::MonthFirst),
        _ => None,
    }
}

fn date(cell: &str, order: impl FnOnce() -> Option<DateOrder>) -> Result<LeadingDate<'_>> {
    if let Some(clear) = leading_date(cell, CLEAR_DATES) {
        return Ok(clear);
    }
    match (leading_date(cell, DAY_FIRST_DATES), leading_date(cell, MONTH_FIRST_DATES)) {
        (Some(day_first), Some(month_first)) if day_first.date != month_first.date => match order() {
            Some(DateOrder::DayFirst) => Ok(day_first),
            Some(DateOrder::MonthFirst) => Ok(month_first),
            None => {
                bail!("is ambiguous: day or month may come first; write {} or {}", day_first.date, month_first.date)
            }
        },
        (day_first, month_first) => day_first.or(month_first).context(NOT_AN_INSTANT),
    }
}

fn leading_date<'a>(cell: &'a str, formats: &[&str]) -> Option<LeadingDate<'a>> {
    for format in formats {
        if let Ok((date, rest)) = NaiveDate::parse_and_remainder(cell, format)
            && date.year() >= FIRST_YEAR
            && !rest.starts_with(|next: char| next.is_ascii_digit())
        {
            return Some(LeadingDate { date, rest });
        }
    }
    None
}

fn at_time_of_day(LeadingDate { date, rest }: LeadingDate) -> Option<Instant> {
    let rest = rest.trim_start_matches(['T', ',', ' ']);
    let (time, zone) = TIMES.iter().find_map(|format| NaiveTime::parse_and_remainder(rest, format).ok())?;
    let local = date.and_time(time);
    if zone.trim().is_empty() {
        return Some(Instant::Local(local));
    }
    Some(Instant::Zoned(match zone.trim().trim_start_matches("UTC").trim_start_matches("GMT") {
        "" => local.and_utc(),
        offset => DateTime::parse_from_str(&format!("{local} {offset}"), "%F %T%.f %#z").ok()?.to_utc(),
    }))
}

/// Seconds, or their thousandths down to nanoseconds, in full. `1.79E+09` has lost its time of day.
fn unix_time(cell: &str) -> Option<Time> {
    let micros_per_unit = match cell.bytes().take_while(u8::is_ascii_digit).count() {
        10 => 1e6,
        13 => 1e3,
        16 => return Time::from_timestamp_micros(cell.parse().ok()?),
        19 => return Time::from_timestamp_micros(cell.parse::<i64>().ok()? / 1000),
        _ => return None,
    };
    Time::from_timestamp_micros((crate::number::typed(cell).ok()? * micros_per_unit).round() as i64)
}
