//! Reads each log's lines once, for its events and its load reports.

use anyhow::{Result, bail};

use super::events::LogEvent;
use super::reader::LogReader;
use super::stats::EngineStats;
use crate::formats::logs::lines::{FORMAT, LogLine};
use crate::step::{Build, FileInputs, Inputs, PlannedFile, Step};
use crate::table::{ColumnReader, Output, View};

pub const STEP: Step = Step {
    name: "log_events",
    version: 3,
    reads: &[LogLine::TABLE],
    writes: &[LogEvent::TABLE, EngineStats::TABLE],
    lineage: &[],
    build: Build::PerFile { from: &[LogLine::TABLE], plan, each },
};

fn plan(inputs: &Inputs) -> Result<Vec<PlannedFile>> {
    inputs.files_of(FORMAT.dataset).map(|file| PlannedFile::new(file, &inputs.settings.time_zone(&file.path))).collect()
}

fn each(file: &mut FileInputs, output: &mut Output) -> Result<()> {
    let mut reader = LogReader::new(file.context()?, output);
    file.read_batches::<LogLine>(|batch| {
        let columns = ColumnReader::for_columns(batch, LogLine::COLUMNS)?;
        let [ColumnReader::Int(numbers), ColumnReader::Text(texts, _)] = &columns[..] else {
            bail!("{} has other column types than it was written with", LogLine::TABLE.name);
        };
        for (&number, text) in numbers.values().iter().zip(texts) {
            reader.push(number, text.unwrap_or_default());
        }
        Ok(())
    })?;
    reader.finish();
    Ok(())
}
