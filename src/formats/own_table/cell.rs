//! Reads one cell. An error finishes a sentence about it.

use anyhow::{Result, bail, ensure};
use chrono::{NaiveDateTime, NaiveTime};
use itertools::Itertools;
use serde_json::Value;

use super::meaning::Quantity;
use super::words::{Words, ms_per};
use crate::formats::csv::{self, DateOrder, Instant};
use crate::formats::loadtest::lookup::Json;
use crate::number::{self, Reading};
use crate::table::Text;

/// As they are in file names, and as vLLM writes its `date`.
const COMPACT_TIMES: [&str; 5] = ["%Y%m%d-%H%M%S", "%Y%m%d_%H%M%S", "%Y%m%dT%H%M%S", "%F_%H-%M-%S", "%F_%H%M%S"];

pub fn is_null(value: &Value) -> bool {
    value.is_null() || value.as_str().map(str::trim).is_some_and(|text| text.is_empty() || csv::means_null(text))
}

pub fn text(value: &Value) -> Text {
    Json(value).text().unwrap_or_default()
}

/// The number that a text begins with, and the unit after it.
fn number_and_unit(text: &str) -> (&str, &str) {
    let end = text.rfind(|character: char| character.is_ascii_digit()).map_or(0, |last| last + 1);
    (&text[..end], text[end..].trim_start_matches('.').trim())
}

/// Whether it is a number, perhaps with a unit.
pub fn is_number(value: &Value) -> bool {
    let is_read = |text: &str| !text.starts_with(char::is_alphabetic) && number::read(number_and_unit(text).0).is_ok();
    value.is_number() || value.as_str().is_some_and(is_read)
}

/// The unit of time after a number, in milliseconds.
pub fn time_unit(value: &Value) -> Option<f64> {
    let unit = Words::of(number_and_unit(value.as_str()?).1);
    ms_per(unit.iter().exactly_one().ok()?)
}

pub fn is_percentage(value: &Value) -> bool {
    value.as_str().is_some_and(|text| text.ends_with('%'))
}

pub fn is_unlimited(value: &Value) -> bool {
    let text = value.as_str().unwrap_or_default().trim().to_lowercase();
    ["inf", "+inf", "infinity", "infinite", "∞", "unlimited", "unbounded", "max"].contains(&text.as_str())
}

/// What the plain cells of a table say about how to read its ambiguous ones, such as `1,250` and `03/04/2026`.
#[derive(Clone, Copy, Default)]
pub struct Habits {
    decimal_mark: Option<char>,
    date_order: Option<DateOrder>,
    separator: Option<char>,
}

impl Habits {
    pub fn learn<'a>(
        numbers: impl Iterator<Item = &'a Value>,
        times: impl Iterator<Item = &'a Value>,
        separator: Option<char>,
    ) -> Self {
        Self {
            decimal_mark: number::decimal_mark_of(
                numbers.filter_map(Value::as_str).map(|text| number_and_unit(text).0),
            ),
            date_order: times.filter_map(|time| csv::date_order_shown(time.as_str()?)).all_equal_value().ok(),
            separator,
        }
    }

    /// In the quantity's own unit. A unit in the cell beats the column's. `None` for a negative number, which
    /// scripts write for what they did not measure.
    pub fn quantity(&self, value: &Value, quantity: Quantity, scale: f64) -> Result<Option<f64>> {
        if matches!(quantity, Quantity::RequestRate | Quantity::Concurrency) && is_unlimited(value) {
            return Ok(Some(f64::INFINITY));
        }
        let number = self.number(value, quantity.is_whole())?;
        let unit = number_and_unit(value.as_str().unwrap_or_default()).1;
        let scale = match (quantity, if unit.is_empty() { None } else { time_unit(value) }) {
            _ if unit.is_empty() => scale,
            (Quantity::Latency(..), Some(ms)) => ms,
            (Quantity::Duration, Some(ms)) => ms / 1e3,
            (Quantity::FailedShare | Quantity::CompletedShare, _) if unit == "%" => 0.01,
            _ if Words::of(unit).without("token request persecond rps").is_empty() => scale,
            _ => bail!("has the unit `{unit}`, which does not fit the column"),
        };
        ensure!(!quantity.is_whole() || number.fract() == 0.0, "is not a whole number");
        let is_share = matches!(quantity, Quantity::FailedShare | Quantity::CompletedShare);
        ensure!(!is_share || number * scale <= 1.0, "is more than all requests");
        ensure!(number * scale < 1e15, "is too large");
        Ok(if number < 0.0 { None } else { Some(number * scale) })
    }

    /// Without its unit.
    pub fn number(&self, value: &Value, is_whole: bool) -> Result<f64> {
        if let Some(number) = value.as_f64() {
            return Ok(number);
        }
        let number = match number::read(number_and_unit(value.as_str().unwrap_or_default()).0)? {
            Reading::Clear { value, .. } => return Ok(value),
            Reading::Ambiguous(number) => number,
        };
        match (self.decimal_mark, number.mark, self.separator) {
            (Some(mark), ..) => Ok(number.with_decimal_mark(mark)),
            (None, '.', None | Some(',' | '\t')) => Ok(number.as_decimals),
            (None, ..) if is_whole && number.as_decimals.fract() != 0.0 => Ok(number.as_thousands),
            (None, ..) => Err(number.refusal()),
        }
    }

    /// A date alone is its midnight.
    pub fn instant(&self, text: &str) -> Result<Instant> {
        if let Some(local) = COMPACT_TIMES.iter().find_map(|format| NaiveDateTime::parse_from_str(text, format).ok()) {
            return Ok(Instant::Local(local));
        }
        let parse = |text: &str| csv::parse_instant(text, || self.date_order);
        parse(text).or_else(|error| parse(&format!("{text} 00:00")).map_err(|_| error))
    }
}

pub fn is_time(value: &Value) -> bool {
    let habits = Habits { date_order: Some(DateOrder::DayFirst), ..Habits::default() };
    habits.instant(&text(value)).is_ok()
}

pub fn is_time_of_day(value: &Value) -> bool {
    ["%H:%M:%S%.f", "%H:%M"].iter().any(|format| NaiveTime::parse_from_str(&text(value), format).is_ok())
}
