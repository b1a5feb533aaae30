//! The spellings of an instant. One without a zone is in UTC, as the names of these columns say.

use std::sync::LazyLock;

use anyhow::{Context, Result, bail, ensure};
use chrono::{DateTime, Datelike, Month, NaiveDate, NaiveTime, TimeDelta};
use regex::{Captures, Regex};

use crate::table::Time;

const NOT_AN_INSTANT: &str = "is not a date with a time of day; write it like 2026-09-23T19:53:07Z";

#[derive(Clone, Copy, PartialEq)]
pub enum DateOrder {
    DayFirst,
    MonthFirst,
}

static SPELLED: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?ix-u)^
        (?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\s+)?
        (?<a>\d{1,4}|[a-z]{3,9}) (?<mark>[-/.\s]) \s* (?<b>\d{1,2}|[a-z]{3,9}) [-/.,\s]+ (?<c>\d{1,4})
        (?: (?:T|_|,?\s+) (?<hour>\d{1,2}) : (?<minute>\d\d) (?: :(?<second>\d\d) (?:[.,](?<fraction>\d{1,9}))? )?
        \s* (?<half>am|pm)? \s* (?:Z|UTC|GMT)? (?: (?<sign>[-+]) (?<hours>\d\d?) (?: :?(?<minutes>\d\d))? )? )? $";
    Regex::new(pattern).expect("a valid pattern")
});

/// `order` is asked only about a date like 03/04/2026. An error finishes a sentence about the cell.
pub fn parse(cell: &str, order: &dyn Fn() -> Option<DateOrder>) -> Result<Time> {
    let time = match DateTime::parse_from_rfc3339(cell) {
        Ok(time) => time.to_utc(),
        Err(_) => match SPELLED.captures(&cell.replace(['\u{a0}', '\u{202f}'], " ")) {
            Some(parts) => at_time_of_day(date(&parts, order)?, &parts).context("has no valid time of day")?,
            None => compact_or_unix(cell).context(NOT_AN_INSTANT)?,
        },
    };
    ensure!((1970..=9999).contains(&time.year()), "is not between the years 1970 and 9999");
    Ok(time)
}

/// The order of day and month in a cell that can be read in only one way.
pub fn date_order_shown(cell: &str) -> Option<DateOrder> {
    let parts = SPELLED.captures(cell).filter(|parts| parts["a"].len() <= 2)?;
    order_shown(parts["a"].parse().ok()?, parts["b"].parse().ok()?)
}

fn order_shown(first: u32, second: u32) -> Option<DateOrder> {
    (first > 12).then_some(DateOrder::DayFirst).or((second > 12).then_some(DateOrder::MonthFirst))
}

fn date(parts: &Captures, order: &dyn Fn() -> Option<DateOrder>) -> Result<NaiveDate> {
    let is_name = |part: &str| part.starts_with(char::is_alphabetic);
    let number = |part: &str| {
        let month = || part.get(..3)?.parse::<Month>().ok().map(|month| month.number_from_month());
        part.parse::<u32>().ok().or_else(month).context(NOT_AN_INSTANT)
    };
    let (a, b, c) = (number(&parts["a"])?, number(&parts["b"])?, number(&parts["c"])?);
    let (year, month, day) = if a > 99 {
        (a, b, c)
    } else {
        // Spreadsheets shorten the year of 9/23/26 and 23.09.26, but 26-09-23 may have it at either end.
        ensure!(c > 99 || &parts["mark"] != "-" || is_name(&parts["b"]), "is ambiguous: write the year in full");
        let year = if c > 99 { c } else { 2000 + c };
        let order = if is_name(&parts["a"]) || a == b {
            Some(DateOrder::MonthFirst)
        } else if is_name(&parts["b"]) || &parts["mark"] == "." {
            Some(DateOrder::DayFirst)
        } else {
            order_shown(a, b).or_else(order)
        };
        match order {
            Some(DateOrder::DayFirst) => (year, b, a),
            Some(DateOrder::MonthFirst) => (year, a, b),
            None => {
                bail!("is ambiguous: day or month may come first; write {year}-{b:02}-{a:02} or {year}-{a:02}-{b:02}")
            }
        }
    };
    NaiveDate::from_ymd_opt(year as i32, month, day).context("is not a day of the calendar")
}

fn at_time_of_day(date: NaiveDate, parts: &Captures) -> Option<Time> {
    let number = |name: &str| parts.name(name).map_or(Some(0), |part| part.as_str().parse::<u32>().ok());
    let hour = match (parts.name("hour").and(number("hour"))?, parts.name("half")) {
        (hour, None) => hour,
        (hour @ 1..=12, Some(half)) => hour % 12 + if half.as_str().eq_ignore_ascii_case("pm") { 12 } else { 0 },
        _ => return None,
    };
    let nanos = number("fraction")? * 10_u32.pow(9 - parts.name("fraction").map_or(0, |part| part.len() as u32));
    let time = NaiveTime::from_hms_nano_opt(hour, number("minute")?, number("second")?, nanos)?;
    let (hours, minutes) = (number("hours").filter(|&h| h < 24)?, number("minutes").filter(|&m| m < 60)?);
    let east = TimeDelta::minutes((hours * 60 + minutes).into());
    let is_west = parts.name("sign").is_some_and(|sign| sign.as_str() == "-");
    date.and_time(time).and_utc().checked_sub_signed(if is_west { -east } else { east })
}

/// `20260923T195307Z`, or Unix seconds or milliseconds in full. `1.79E+09` has lost its time of day.
fn compact_or_unix(cell: &str) -> Option<Time> {
    if let Ok(time) = DateTime::parse_from_str(cell, "%Y%m%dT%H%M%S%#z") {
        return Some(time.to_utc());
    }
    let micros_per_unit = match cell.bytes().take_while(u8::is_ascii_digit).count() {
        10 => 1e6,
        13 => 1e3,
        _ => return None,
    };
    Time::from_timestamp_micros((cell.replace(',', ".").parse::<f64>().ok()? * micros_per_unit).round() as i64)
}
