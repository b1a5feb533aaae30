//! Reads each log's lines once, for its events and its load reports.

use anyhow::{Result, bail};

use super::clock::Clock;
use super::dates::LogDates;
use super::events::LogEvent;
use super::reader::LogReader;
use super::stats::EngineStats;
use super::uptimes::Uptime;
use super::year;
use crate::formats::logs::lines::{FORMAT, LogLine};
use crate::silver::gpu::GpuRecording;
use crate::silver::loadtest::unlabelled::UNLABELLED;
use crate::silver::server::scrapes::Scrape;
use crate::step::{Build, FileInputs, Inputs, PlannedFile, SourceFile, Step};
use crate::table::{ColumnReader, Output, View};

pub const STEP: Step = Step {
    name: "log_events",
    version: 4,
    reads: &[LogLine::TABLE, LogDates::TABLE, UNLABELLED, Scrape::TABLE, GpuRecording::TABLE],
    writes: &[LogEvent::TABLE, EngineStats::TABLE, Uptime::TABLE],
    lineage: &[],
    build: Build::PerFile { from: &[LogLine::TABLE], plan, each },
};

fn plan(inputs: &Inputs) -> Result<Vec<PlannedFile>> {
    // Only the conclusion is a log's context, so more evidence of the same year has no log read again.
    let first_days = year::first_days(inputs)?;
    let context = |file: &SourceFile| (inputs.settings.time_zone(&file.path), first_days.get(&file.id()));
    inputs.files_of(FORMAT.dataset).map(|file| PlannedFile::new(file, &context(file))).collect()
}

fn each(file: &mut FileInputs, output: &mut Output) -> Result<()> {
    let (zone, first_day) = file.context()?;
    let mut reader = LogReader::new(Clock::new(zone, first_day), output);
    file.read_batches::<LogLine>(|batch| {
        let columns = ColumnReader::for_columns(batch, LogLine::COLUMNS)?;
        let [ColumnReader::Int(numbers), ColumnReader::Text(texts)] = &columns[..] else {
            bail!("{} has other column types than it was written with", LogLine::TABLE.name);
        };
        for (row, &number) in numbers.values().iter().enumerate() {
            reader.push(number, texts.borrowed(row).unwrap_or_default());
        }
        Ok(())
    })?;
    reader.finish();
    Ok(())
}
