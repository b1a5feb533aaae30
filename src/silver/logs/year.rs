//! The year of a log whose stamps have none, from the dates in it, in its name and in the files around it.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use chrono::{Datelike, NaiveDate, TimeDelta};
use foldhash::HashMap;
use itertools::Itertools;

use super::dates::{LogDates, dates_in};
use crate::lake::FileId;
use crate::silver::gpu::GpuRecording;
use crate::silver::join::folders_above;
use crate::silver::loadtest::unlabelled::{RunStart, UNLABELLED};
use crate::silver::server::scrapes::Scrape;
use crate::step::Inputs;
use crate::table::Text;

/// A date this near to a log's first day is of the same occasion, whatever the zones.
const SAME_OCCASION: TimeDelta = TimeDelta::days(2);
/// Failing that, one this near is of the same study.
const SAME_STUDY: TimeDelta = TimeDelta::days(45);

/// The day on which each yearless log began, where the evidence agrees on it.
pub fn first_days(inputs: &Inputs) -> Result<BTreeMap<FileId, NaiveDate>> {
    let (mut yearless, mut calendar) = (Vec::new(), Calendar::default());
    inputs.scan_files(|file, rows: &mut dyn Iterator<Item = LogDates>| {
        for row in rows {
            let dates = row.dates.iter().filter_map(|date| date.parse().ok());
            match row.yearless_month.zip(row.yearless_day) {
                Some((month, day)) => {
                    yearless.push((file.id(), FirstDay { month: month as u32, day: day as u32 }, dates.collect()));
                }
                None => calendar.add(&file.path, dates),
            }
        }
        Ok(())
    })?;
    if !yearless.is_empty() {
        calendar.add_other_files(inputs)?;
    }
    let dated = yearless.into_iter().filter_map(|(id, first_day, written)| {
        let date = calendar.date_of(first_day, &id.path, written)?;
        Some((id, date))
    });
    Ok(dated.collect())
}

#[derive(Clone, Copy)]
struct FirstDay {
    month: u32,
    day: u32,
}

impl FirstDay {
    /// This day in each year in which one of the dates is near it, on either side of New Year.
    fn near(self, dates: &BTreeSet<NaiveDate>, within: TimeDelta) -> Vec<NaiveDate> {
        let (Some(first), Some(last)) = (dates.first(), dates.last()) else { return Vec::new() };
        let years = first.year() - 1..=last.year() + 1;
        let days = years.filter_map(|year| NaiveDate::from_ymd_opt(year, self.month, self.day));
        days.filter(|&day| dates.range(day - within..=day + within).next().is_some()).collect()
    }
}

fn is_plausible(date: &NaiveDate) -> bool {
    (2000..2100).contains(&date.year())
}

/// The dates of the files in and below each folder.
#[derive(Default)]
struct Calendar(HashMap<Text, BTreeSet<NaiveDate>>);

impl Calendar {
    fn add(&mut self, path: &str, dates: impl IntoIterator<Item = NaiveDate>) {
        for date in dates.into_iter().filter(is_plausible) {
            for folder in folders_above(path).filter(|folder| !folder.is_empty()) {
                self.0.entry(folder.into()).or_default().insert(date);
            }
        }
    }

    fn add_other_files(&mut self, inputs: &Inputs) -> Result<()> {
        for file in inputs.files.values() {
            self.add(&file.path, dates_in(&file.path));
        }
        inputs.scan_as(UNLABELLED, |run: RunStart| {
            let date = run.started_at_utc.map(|start| start.date_naive());
            self.add(&run.source_file, date);
            // Results and their logs may be landed as two sources. Any other file of another source is a stranger.
            self.0.entry(Text::default()).or_default().extend(date.filter(is_plausible));
        })?;
        inputs.scan_files(|file, scrapes: &mut dyn Iterator<Item = Scrape>| {
            let times = scrapes.flat_map(|scrape| [scrape.scraped_at, scrape.process_started_at]).flatten();
            self.add(&file.path, times.map(|time| time.date_naive()).unique());
            Ok(())
        })?;
        inputs.scan_files(|file, recordings: &mut dyn Iterator<Item = GpuRecording>| {
            self.add(&file.path, recordings.map(|recording| recording.first_at_utc.date_naive()));
            Ok(())
        })
    }

    /// The nearest witnesses that say anything decide. If they allow two years, it stays unknown.
    fn date_of(&self, first_day: FirstDay, path: &str, mut own: BTreeSet<NaiveDate>) -> Option<NaiveDate> {
        let named = BTreeSet::from_iter(dates_in(path));
        own.extend(&named);
        let folders = folders_above(path).filter_map(|folder| Some((folder, self.0.get(folder)?)));
        let of_occasion = [&own].into_iter().chain(folders.clone().map(|(_, dates)| dates));
        // Other sources are other studies, and the lines of a log also hold the dates of builds and models.
        let of_study =
            [&named].into_iter().chain(folders.filter(|(folder, _)| !folder.is_empty()).map(|(_, dates)| dates));
        let of_occasion = of_occasion.map(|dates| first_day.near(dates, SAME_OCCASION));
        let of_study = of_study.map(|dates| first_day.near(dates, SAME_STUDY));
        of_occasion.chain(of_study).find(|days| !days.is_empty())?.into_iter().exactly_one().ok()
    }
}
