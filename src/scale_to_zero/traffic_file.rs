//! Reads request times, or requests by hour, from a file that someone exported or typed.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use chrono::NaiveTime;
use itertools::Itertools;
use serde_json::Value;

use super::SECONDS_AN_HOUR;
use super::arrivals::{Hourly, Recorded};
use super::traffic::{Traffic, rate_per_s, seconds_in};
use crate::formats::csv::{DateOrder, UndeclaredCsv, date_order_shown, parse_instant, shortened};
use crate::formats::decode::typed_text;
use crate::formats::json::JsonReader;
use crate::formats::loadtest::lookup::Json;
use crate::number::{self, Reading, decimal_mark_of, typed};
use crate::run_table::key_of;
use crate::table::{Batches, Output};

/// The best first. Each may have a unit or `utc` after it.
const TIME_NAMES: &[&str] = &[
    "hour",
    "hour_of_day",
    "arrival_time",
    "arrival",
    "arrived_at",
    "request_time",
    "start_time",
    "started_at",
    "start",
    "timestamp",
    "ts",
    "time",
    "datetime",
    "created_at",
    "offset",
    "t",
    "date",
    "seconds",
];
/// More hours than this are taken for a slip.
const MOST_HOURS: f64 = 24.0 * 366.0 * 10.0;

/// What the file's columns mean.
struct Columns {
    time: usize,
    time_name: String,
    /// With what turns its numbers into requests an hour. Without it, each row is one request.
    rate: Option<(usize, f64)>,
}

struct Entry {
    line: u64,
    time: String,
    rate: Option<String>,
}

pub fn read(path: &Path) -> Result<Traffic> {
    let text = typed_text(path)?;
    let is_header = |names: &[&str]| Columns::of(names).is_some();
    let (columns, entries) = if text.trim_start().starts_with(['{', '[']) {
        json_entries(&text)?
    } else if UndeclaredCsv::has_header(text.as_bytes(), is_header) {
        csv_entries(&text, is_header)?
    } else {
        one_column(&text)
    };
    let order = entries.iter().filter_map(|entry| date_order_shown(&entry.time)).all_equal_value().ok();
    match columns {
        Some(Columns { rate: Some((_, per_hour)), .. }) => hourly(&entries, per_hour, order),
        _ => recorded(&entries, columns.map(|columns| columns.time_name), order),
    }
}

impl Columns {
    fn of(names: &[&str]) -> Option<Self> {
        let keys = names.iter().map(|name| key_of(name)).collect_vec();
        let is_named = |key: &String, name: &str| match key.strip_prefix(name) {
            Some("" | "_utc") => true,
            Some(rest) => rest.strip_prefix('_').and_then(seconds_in).is_some(),
            None => false,
        };
        let rate = keys.iter().enumerate().find_map(|(at, key)| Some((at, per_hour_in(key)?)));
        // An hour is the time of a rate, and beside requests only a label.
        let wanted = TIME_NAMES.iter().filter(|name| rate.is_some() || !name.starts_with("hour"));
        let time = wanted.into_iter().find_map(|name| keys.iter().position(|key| is_named(key, name)))?;
        Some(Self { time, time_name: keys[time].clone(), rate })
    }

    fn entry(&self, line: u64, cell: impl Fn(usize) -> Option<String>) -> Entry {
        Entry { line, time: cell(self.time).unwrap_or_default(), rate: self.rate.and_then(|(at, _)| cell(at)) }
    }
}

/// The requests an hour that 1 stands for in a column of this name.
fn per_hour_in(key: &str) -> Option<f64> {
    let words = key.split('_').filter(|word| *word != "per").collect_vec();
    match words[..] {
        ["requests" | "rate" | "count" | "rph" | "arrivals"] | ["n" | "num", "requests"] | ["request", "count"] => {
            Some(1.0)
        }
        ["rps" | "qps"] => Some(SECONDS_AN_HOUR),
        ["rpm"] => Some(60.0),
        ["requests" | "req" | "reqs" | "rate", unit] => Some(SECONDS_AN_HOUR / seconds_in(unit)?),
        _ => None,
    }
}

fn csv_entries(text: &str, is_header: impl Fn(&[&str]) -> bool) -> Result<(Option<Columns>, Vec<Entry>)> {
    let mut input = text.as_bytes();
    let file = UndeclaredCsv::open(&mut input, is_header)?;
    let columns = Columns::of(&file.names.iter().map(String::as_str).collect_vec()).context("no column has a time")?;
    let (mut entries, mut nothing) = (Vec::new(), Batches::default());
    let mut output = Output::new(&mut nothing);
    file.for_each_row(&mut input, &mut output, |row, _| {
        entries.push(columns.entry(row.line(), |at| row.text(at).map(String::from)));
        Ok(())
    })?;
    match output.finish()?.listed.first() {
        Some(problem) => bail!("{problem}"),
        None => Ok((Some(columns), entries)),
    }
}

/// A list or lines of times, or of objects with the names that a CSV file has.
fn json_entries(text: &str) -> Result<(Option<Columns>, Vec<Entry>)> {
    let mut named: Option<(Vec<String>, Columns)> = None;
    let mut entries = Vec::new();
    JsonReader::new(&mut text.as_bytes()).top_level_values(|json| {
        let raw = json.value()?;
        let value: Value = raw.parse().with_context(|| format!("line {}", raw.line))?;
        let Some(object) = value.as_object() else {
            entries.push(Entry { line: raw.line, time: Json(&value).text().unwrap_or_default().into(), rate: None });
            return Ok(());
        };
        if named.is_none() {
            let columns = Columns::of(&object.keys().map(String::as_str).collect_vec());
            let columns =
                columns.with_context(|| format!("line {}: no key is a time, such as `timestamp`", raw.line))?;
            named = Some((object.keys().cloned().collect(), columns));
        }
        if let Some((keys, columns)) = &named {
            entries.push(columns.entry(raw.line, |at| Some(Json(object.get(&keys[at])?).text()?.into())));
        }
        Ok(())
    })?;
    Ok((named.map(|(_, columns)| columns), entries))
}

/// One time a line. What stands above the first has no digit, or names the column.
fn one_column(text: &str) -> (Option<Columns>, Vec<Entry>) {
    let lines = text.replace("\r\n", "\n").replace('\r', "\n");
    let cells = (1..).zip(lines.lines()).map(|(line, cell)| (line, cell.trim().trim_matches(['"', ',', ';'])));
    let mut cells = cells.filter(|(_, cell)| !cell.is_empty() && !cell.starts_with('#')).collect_vec();
    let header = cells.iter().enumerate().take(30).find_map(|(at, (_, cell))| Some((at, Columns::of(&[cell])?)));
    if let Some((at, _)) = header {
        cells.drain(..=at);
    }
    let entries = cells.into_iter().map(|(line, cell)| Entry { line, time: cell.into(), rate: None });
    (header.map(|(_, columns)| columns), entries.collect())
}

fn fault(entry: &Entry, cell: &str, cause: impl std::fmt::Display) -> anyhow::Error {
    anyhow!("line {}: `{}` {cause}", entry.line, shortened(cell).escape_debug())
}

fn amount(cell: &str, decimal_mark: Option<char>) -> Result<f64> {
    match (number::read(cell)?, decimal_mark) {
        (Reading::Ambiguous(number), Some(mark)) => Ok(number.with_decimal_mark(mark)),
        _ => typed(cell),
    }
}

fn unix_seconds(cell: &str, order: Option<DateOrder>) -> Result<f64> {
    Ok(parse_instant(cell, || order)?.or_utc().timestamp_micros() as f64 / 1e6)
}

/// `column` is the name of the times, if the file has a header.
fn recorded(entries: &[Entry], column: Option<String>, order: Option<DateOrder>) -> Result<Traffic> {
    let first = entries.first().context("it has no request")?;
    let are_offsets = unix_seconds(&first.time, order).is_err() && typed(&first.time).is_ok();
    let unit_s = match &column {
        _ if !are_offsets => None,
        None => Some(1.0),
        Some(name) => Some(name.rsplit('_').next().and_then(seconds_in).with_context(|| {
            format!(
                "line {}: the column {name} counts from a start, in no unit: name it {name}_s or {name}_ms",
                first.line
            )
        })?),
    };
    let decimal_mark = decimal_mark_of(entries.iter().map(|entry| entry.time.as_str()));
    let mut times = Vec::with_capacity(entries.len());
    for entry in entries {
        let time = match unit_s {
            Some(unit_s) => amount(&entry.time, decimal_mark).map(|offset| offset * unit_s),
            None => unix_seconds(&entry.time, order),
        };
        let hint =
            if column.is_none() { "; a table needs a header, such as `timestamp` or `hour,requests`" } else { "" };
        times.push(time.map_err(|cause| fault(entry, &entry.time, format!("{cause}{hint}")))?);
    }
    ensure!(
        column.is_some() || !are_offsets || (times.is_sorted() && times.first() != times.last()),
        "its numbers do not rise, so they are no request times; rates by hour need the header `hour,requests`"
    );
    Recorded::new(times).map(Traffic::Recorded).context("it needs requests at two different times at least")
}

/// Hours are numbers, times of day or instants. One that is not listed has no requests.
fn hourly(entries: &[Entry], per_hour: f64, order: Option<DateOrder>) -> Result<Traffic> {
    let decimal_mark = decimal_mark_of(entries.iter().filter_map(|entry| entry.rate.as_deref()));
    let mut by_hour = BTreeMap::new();
    let mut are_instants = false;
    for entry in entries {
        let hour = match (unix_seconds(&entry.time, order), NaiveTime::parse_and_remainder(&entry.time, "%H:%M")) {
            (Ok(seconds), _) => {
                are_instants = true;
                (seconds / SECONDS_AN_HOUR).floor()
            }
            (_, Ok((time, "" | ":00"))) => chrono::Timelike::hour(&time).into(),
            _ => typed(&entry.time).ok().filter(|hour| hour.fract() == 0.0 && *hour >= 0.0).ok_or_else(|| {
                fault(entry, &entry.time, "is no hour; write it like 9, 09:00 or 2026-03-01T09:00:00Z")
            })?,
        };
        let cell = entry.rate.as_deref().with_context(|| format!("line {}: the hour has no rate", entry.line))?;
        let rate = match rate_per_s(cell) {
            Some(per_s) => per_s * SECONDS_AN_HOUR,
            None => amount(cell, decimal_mark).map_err(|cause| fault(entry, cell, cause))? * per_hour,
        };
        ensure!(rate >= 0.0, fault(entry, cell, "is negative"));
        ensure!(
            by_hour.insert(hour as i64, rate).is_none(),
            fault(entry, &entry.time, "is in an hour that has a rate already")
        );
    }
    ensure!(by_hour.values().any(|&rate| rate > 0.0), "no hour has requests");
    let (first, last) = by_hour.keys().copied().minmax().into_option().unwrap_or_default();
    ensure!(((last - first) as f64) < MOST_HOURS, "its hours span more than ten years");
    // Numbered hours are of whole days, from 0 to 23 or from 1 to 24. Dated ones need not be.
    let listed = (last - first + 1) as usize;
    let is_complete = are_instants && listed == by_hour.len() && listed >= 24;
    let hours = if is_complete { listed } else { listed.next_multiple_of(24) };
    let rates = (first..).take(hours).map(|hour| by_hour.get(&hour).copied().unwrap_or(0.0));
    Ok(Traffic::Hourly(Hourly::new(&rates.collect_vec())))
}
