//! What the lines of worker and engine logs tell, read in one pass.

pub mod clock;
pub mod events;
mod reader;
pub mod stats;

use anyhow::{Result, bail};

use crate::formats::logs::lines::{FORMAT, LogLine};
use crate::step::{Build, FileInputs, Inputs, PlannedFile, Step};
use crate::table::{ColumnReader, Output, View};

pub const STEPS: &[&Step] = &[&Step {
    name: "log_events",
    version: 1,
    reads: &[LogLine::TABLE],
    writes: &[events::LogEvent::TABLE, stats::EngineStats::TABLE],
    build: Build::PerFile { from: &[LogLine::TABLE], plan, each },
}];

fn plan(inputs: &Inputs) -> Result<Vec<PlannedFile>> {
    inputs.files_of(FORMAT.dataset).map(|file| PlannedFile::new(file, &inputs.settings.time_zone(&file.path))).collect()
}

fn each(file: &mut FileInputs, output: &mut Output) -> Result<()> {
    let mut reader = reader::Reader::new(file.context()?, output);
    file.read_batches::<LogLine>(|batch| {
        let [ColumnReader::Int(numbers), ColumnReader::Text(texts, _)] =
            &ColumnReader::for_columns(batch, LogLine::COLUMNS)?[..]
        else {
            bail!("{} has other column types than it was written with", LogLine::TABLE.name);
        };
        numbers.values().iter().zip(texts).for_each(|(&number, text)| reader.push(number, text.unwrap_or_default()));
        Ok(())
    })?;
    reader.finish();
    Ok(())
}
