//! Timestamps, dates and intervals, all in UTC.

use anyhow::{Context, Result, ensure};
use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime};
use itertools::Itertools;
use polars::prelude::{DataType, Expr, RoundMode, lit};

use super::refusal::unsupported;
use super::typed::{Typed, int, narrowed, per_pair, per_row};
use crate::query::types::{INTERVAL, TIME};
use crate::table::{Time, Value};

const SECOND: i64 = 1_000_000;
const DAY: i64 = 86_400 * SECOND;
/// Monday, 3 January 2000, where DuckDB's buckets start.
const BUCKET_ORIGIN: i64 = 10_959 * DAY;

/// An ISO 8601 date or time, in UTC unless it says otherwise.
pub fn parse_time(text: &str) -> Option<Time> {
    let text = text.trim_end_matches(" UTC").replacen(' ', "T", 1);
    let in_format = |format: &str| {
        let zoned = DateTime::parse_from_str(&text, &format!("{format}%#z")).map(|time| time.to_utc());
        zoned.or_else(|_| NaiveDateTime::parse_from_str(&text, format).map(|time| time.and_utc())).ok()
    };
    let midnight = || text.parse::<NaiveDate>().ok().map(|date| date.and_time(NaiveTime::MIN).and_utc());
    in_format("%FT%T%.f").or_else(|| in_format("%FT%R")).or_else(midnight)
}

fn singular(unit: &str) -> String {
    let unit = unit.to_lowercase();
    if unit.len() > 2 { unit.trim_end_matches('s').to_owned() } else { unit }
}

fn micros_in(unit: &str) -> Result<i64> {
    Ok(match singular(unit).as_str() {
        "microsecond" | "us" => 1,
        "millisecond" | "ms" => 1000,
        "second" | "sec" | "s" => SECOND,
        "minute" | "min" | "m" => 60 * SECOND,
        "hour" | "h" => 3600 * SECOND,
        "day" | "d" => DAY,
        "week" | "w" => 7 * DAY,
        _ => return Err(unsupported(format!("a length of time in {unit} (the longest unit is the week)"))),
    })
}

/// Text such as `1 hour 30 minutes`.
pub fn interval(text: &Typed) -> Result<Typed> {
    let read = |row: &[Value]| {
        let text = row[0].to_string();
        let words = text.split_whitespace().collect_vec();
        let expected = || format!("'{text}' is not an interval such as '90 seconds'");
        ensure!(!words.is_empty() && words.len().is_multiple_of(2), expected());
        let mut micros = 0.0;
        for (amount, unit) in words.into_iter().tuples() {
            micros += amount.parse::<f64>().ok().with_context(expected)? * micros_in(unit)? as f64;
        }
        Ok(Value::Int(micros.round() as i64))
    };
    let micros = per_row(&[text.to(&DataType::String)?], &DataType::Int64, Box::new(read))?;
    Ok(Typed::new(micros.expr.cast(INTERVAL), INTERVAL))
}

/// An interval's length, or the time since 1970.
fn micros(value: &Typed) -> Result<Expr> {
    Ok(if value.kind == INTERVAL { value.expr() } else { value.to(&TIME)?.expr }.cast(DataType::Int64))
}

fn from_micros(micros: Expr, kind: DataType) -> Typed {
    Typed::new(micros.cast(kind.clone()), kind)
}

fn scaled(micros: Expr, by: &Typed, scale: fn(f64, f64) -> f64, kind: DataType) -> Result<Typed> {
    let exact = per_pair(&Typed::new(micros, DataType::Int64), by, scale)?.expr;
    Ok(from_micros(narrowed(exact.round(0, RoundMode::HalfToEven)), kind))
}

pub fn call(name: &str, arguments: &[Typed]) -> Result<Option<Typed>> {
    let unit = || arguments[0].text().with_context(|| format!("{name} takes a unit first, such as 'hour'"));
    let integer = |expr| Typed::new(expr, DataType::Int64);
    Ok(Some(match (name, arguments) {
        ("+" | "-" | "*" | "/", [left, right]) if left.kind.is_temporal() || right.kind.is_temporal() => {
            arithmetic(name, left, right)?
        }
        ("interval", [text]) => interval(text)?,
        ("date_part", [_, time]) => part(&singular(unit()?), time)?,
        ("date_trunc", [_, time]) => {
            let every = match singular(unit()?).as_str() {
                "year" => "1y".to_owned(),
                "quarter" => "1q".to_owned(),
                "month" => "1mo".to_owned(),
                "week" => "1w".to_owned(),
                other => format!("{}us", micros_in(other)?),
            };
            Typed::new(time.to(&TIME)?.expr.dt().truncate(lit(every)), TIME)
        }
        ("date_diff", [_, from, to]) => {
            let unit = micros_in(unit()?)?;
            ensure!(unit <= DAY, unsupported("date_diff in weeks"));
            let unit = int(unit);
            integer(micros(to)?.floor_div(unit.clone()) - micros(from)?.floor_div(unit))
        }
        ("time_bucket", [width, time]) => {
            let time = micros(time)?;
            from_micros(time.clone() - (time - int(BUCKET_ORIGIN)) % micros(&width.to(&INTERVAL)?)?, TIME)
        }
        ("epoch_ms", [value]) if value.kind.is_integer() => from_micros(value.expr() * int(1000), TIME),
        ("epoch_ms", [time]) => integer(micros(time)?.floor_div(int(1000))),
        ("strftime", [time, format]) => {
            let format = format.text().context("write the format of strftime in quotes")?;
            // Polars' %f counts nanoseconds, and DuckDB's microseconds.
            ensure!(!format.contains("%f"), "%f differs between engines: write %6f for microseconds");
            Typed::new(time.to(&TIME)?.expr.dt().strftime(format), DataType::String)
        }
        ("epoch_us", [time]) => integer(micros(time)?),
        ("to_timestamp", [seconds]) => scaled(int(SECOND), seconds, |second, count| second * count, TIME)?,
        _ => return Ok(None),
    }))
}

fn arithmetic(name: &str, left: &Typed, right: &Typed) -> Result<Typed> {
    use DataType::{Date, Datetime, Duration, Float64, Int64, String};
    let apply = |left: Expr, right: Expr| if name == "+" { left + right } else { left - right };
    let days = |value: &Typed| value.expr().cast(Int64);
    Ok(match (&left.kind, name, &right.kind) {
        (Date, "-", Date) => Typed::new(days(left) - days(right), Int64),
        (Date, "+" | "-", Int64) => Typed::new(apply(days(left), right.expr()).cast(DataType::Int32).cast(Date), Date),
        (Date | Datetime(..), "-", Date | Datetime(..) | String) | (Duration(_), "+" | "-", Duration(_)) => {
            from_micros(apply(micros(left)?, micros(right)?), INTERVAL)
        }
        (Date | Datetime(..), "+" | "-", Duration(_)) => from_micros(apply(micros(left)?, micros(right)?), TIME),
        (Duration(_), "*", Int64 | Float64) => scaled(micros(left)?, right, |length, by| length * by, INTERVAL)?,
        (Duration(_), "/", Int64 | Float64) => {
            scaled(micros(left)?, right, |length, by| (length / by).trunc(), INTERVAL)?
        }
        (Duration(_), "+", Date | Datetime(..)) | (Int64 | Float64, "*", Duration(_)) => arithmetic(name, right, left)?,
        _ => anyhow::bail!("{name} cannot take these types: add INTERVAL '5 seconds', or get seconds with epoch(…)"),
    })
}

fn part(unit: &str, time: &Typed) -> Result<Typed> {
    if unit == "epoch" {
        let second = Typed::literal(Value::Int(SECOND));
        return per_pair(&Typed::new(micros(time)?, DataType::Int64), &second, |micros, second| micros / second);
    }
    let calendar = time.to(&TIME)?.expr.dt();
    let part = match unit {
        "year" => calendar.year(),
        "isoyear" => calendar.iso_year(),
        "quarter" => calendar.quarter(),
        "month" => calendar.month(),
        "week" => calendar.week(),
        "day" => calendar.day(),
        "doy" | "dayofyear" => calendar.ordinal_day(),
        "dow" | "dayofweek" => calendar.weekday() % int(7),
        "isodow" => calendar.weekday(),
        "hour" => calendar.hour(),
        "minute" => calendar.minute(),
        "second" => calendar.second(),
        _ => return Err(unsupported(format!("the {unit} of a time"))),
    };
    Ok(Typed::new(part.cast(DataType::Int64), DataType::Int64))
}
