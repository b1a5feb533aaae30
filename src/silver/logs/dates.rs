//! `silver_log_dates`: what the head of a log says of the day on which it began.

use std::collections::BTreeSet;
use std::iter::successors;
use std::sync::LazyLock;

use anyhow::Result;
use chrono::{DateTime, NaiveDate};
use regex::Regex;

use crate::formats::logs::lines::{FORMAT, LogLine};
use crate::formats::logs::prefix::Scratch;
use crate::formats::logs::program_line::ProgramLine;
use crate::formats::logs::stamp::Stamp;
use crate::step::{Build, FileInputs, Inputs, PlannedFile, Step};
use crate::table::{Output, Text, View, table};

table! {
    /// One row per log that has stamps. Those of vLLM have no year, which is then taken from dates in or beside the log.
    pub struct LogDates in "silver_log_dates", PerFile, key() {
        /// The first line that has a stamp.
        source_line: i64,
        /// That stamp's month, if it has no year.
        yearless_month: Option<i64>,
        /// Its day of the month.
        yearless_day: Option<i64>,
        /// The stamp's date if it has a year, or else the dates and Unix times in the lines around it.
        dates: Vec<Text>,
    }
}

pub const STEP: Step = Step {
    name: "log_dates",
    version: 2,
    reads: &[LogLine::TABLE],
    writes: &[LogDates::TABLE],
    lineage: &[],
    build: Build::PerFile { from: &[LogLine::TABLE], plan, each },
};

/// A container may install packages for this long before the engine starts.
const LINES_BEFORE_A_STAMP: usize = 20_000;
const LINES_AFTER_IT: i64 = 500;
const MOST_DATES: usize = 64;

static DATE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x) (?:^|[^0-9])
        (?: (20[0-9]{2}) [-_./]? ([0-9]{2}) [-_./]? ([0-9]{2}) (?:[0-9]{6}|[0-9]{4})? | (1[5-9][0-9]{8}) (?:[0-9]{3})? )
        (?:$|[^0-9])";
    Regex::new(pattern).expect("a valid pattern")
});

/// Dates such as `2026-07-31` or `20260731`, and Unix times from 2017 to 2033.
pub fn dates_in(text: &str) -> impl Iterator<Item = NaiveDate> {
    DATE.captures_iter(text).filter_map(|found| {
        let number = |group| found.get(group)?.as_str().parse::<u32>().ok();
        match number(4) {
            Some(unix) => Some(DateTime::from_timestamp(unix.into(), 0)?.date_naive()),
            None => NaiveDate::from_ymd_opt(number(1)?.cast_signed(), number(2)?, number(3)?),
        }
    })
}

fn plan(inputs: &Inputs) -> Result<Vec<PlannedFile>> {
    inputs.files_of(FORMAT.dataset).map(|file| PlannedFile::new(file, &())).collect()
}

fn each(file: &mut FileInputs, output: &mut Output) -> Result<()> {
    if let Some(row) = file.read(of_head)? {
        output.push(&row);
    }
    Ok(())
}

fn of_head(lines: &mut dyn Iterator<Item = LogLine>) -> Option<LogDates> {
    let (mut scratch, mut dates) = (Scratch::default(), BTreeSet::new());
    let mut yearless: Option<LogDates> = None;
    for LogLine { source_line, text } in lines.take(LINES_BEFORE_A_STAMP) {
        match &yearless {
            Some(first) if source_line > first.source_line + LINES_AFTER_IT => break,
            Some(_) => {}
            None => match first_stamp(&mut scratch, &text) {
                Some(Stamp::Utc(time) | Stamp::Local(time)) => {
                    let date = DateTime::from_timestamp_micros(time)?.date_naive();
                    return Some(LogDates { source_line, dates: vec![date.to_string().into()], ..LogDates::default() });
                }
                Some(Stamp::SinceLaunch(_)) => return None,
                Some(Stamp::Yearless { month, day, .. }) => {
                    let (yearless_month, yearless_day) = (Some(month.into()), Some(day.into()));
                    yearless = Some(LogDates { source_line, yearless_month, yearless_day, dates: Vec::new() });
                }
                None => {}
            },
        }
        dates.extend(dates_in(&text).take(MOST_DATES.saturating_sub(dates.len())));
    }
    Some(LogDates { dates: dates.iter().map(|date| date.to_string().into()).collect(), ..yearless? })
}

/// Of a line's stamps, one that has a year if there is one.
fn first_stamp(scratch: &mut Scratch, text: &str) -> Option<Stamp> {
    let (prefix, payload) = scratch.split(text);
    // A message may follow a progress bar on its line.
    let messages = payload.split('\r').flat_map(|part| successors(Some(ProgramLine::parse(part)), after_a_bar));
    let stamps = prefix.stamp.into_iter().chain(messages.flat_map(|line| [line.outer_stamp, line.stamp]).flatten());
    stamps.min_by_key(|stamp| !matches!(stamp, Stamp::Utc(_) | Stamp::Local(_)))
}

fn after_a_bar<'a>(line: &ProgramLine<'a>) -> Option<ProgramLine<'a>> {
    if line.is_progress() { line.after_progress() } else { None }
}
