//! Telemetry as CSV: that of `nvidia-smi --query-gpu`, with a row for each GPU, or one with columns for each.

use std::collections::BTreeMap;
use std::io::BufRead;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;

use super::columns::{Columns, Measure, Quantity};
use super::sample::RawGpuSample;
use crate::formats::csv::{Instant, UndeclaredCsv, UndeclaredRow};
use crate::formats::{Format, Identity};
use crate::table::{Output, Text, Time, View};

pub const FORMAT: Format = Format {
    dataset: "gpu_telemetry",
    version: 1,
    tables: &[RawGpuSample::TABLE],
    identity: Identity::Log,
    recognise: |head| UndeclaredCsv::has_header(head, is_header),
    parse,
};

/// nvidia-smi asks its GPUs one after another, a few milliseconds apart. Its rounds are further apart than this.
const ONE_ROUND_MS: i64 = 50;

fn is_header(names: &[&str]) -> bool {
    Columns::of(names).is_some()
}

fn parse(input: &mut dyn BufRead, output: &mut Output) -> Result<()> {
    let file = UndeclaredCsv::open(input, is_header)?;
    let names = file.names.iter().map(String::as_str).collect_vec();
    let columns = Columns::of(&names).context("the header names no time and no measure of a GPU")?;
    let mut round = Round::default();
    file.for_each_row(input, output, |row, output| {
        samples(row, &columns, &mut round)?.iter().for_each(|sample| output.push(sample));
        Ok(())
    })
}

/// Numbers the GPUs of a file that has a row for each and does not say which.
#[derive(Default)]
struct Round {
    last_at: Option<Time>,
    index: u32,
}

impl Round {
    fn index_at(&mut self, time: Time) -> u32 {
        let goes_on = self.last_at.is_some_and(|last| (time - last).num_milliseconds().abs() < ONE_ROUND_MS);
        self.index = if goes_on { self.index + 1 } else { 0 };
        self.last_at = Some(time);
        self.index
    }
}

fn samples(row: &UndeclaredRow, columns: &Columns, round: &mut Round) -> Result<Vec<RawGpuSample>> {
    let text = |at: Option<usize>| row.text(at?).map(Text::new);
    let instant = row.instant(columns.time)?.context("the row has no time")?;
    let mut of_gpu = BTreeMap::new();
    for measure in &columns.measures {
        let sample = of_gpu.entry(measure.gpu).or_insert_with(|| RawGpuSample {
            source_line: row.line() as i64,
            gpu: match measure.gpu {
                Some(index) => index.to_string().into(),
                None => text(columns.gpu).unwrap_or_else(|| round.index_at(instant.or_utc()).to_string().into()),
            },
            sampled_at: instant.or_utc(),
            has_zone: columns.is_utc || matches!(instant, Instant::Zoned(_)),
            host: text(columns.host),
            gpu_uuid: text(columns.uuid),
            gpu_name: text(columns.name),
            ..RawGpuSample::default()
        });
        let value = value_of(measure, row)?;
        match measure.quantity {
            Quantity::Utilization => sample.utilization = value,
            Quantity::MemoryUsed => sample.memory_used_mib = value,
            Quantity::MemoryTotal => sample.memory_total_mib = value,
            Quantity::Power => sample.power_w = value,
        }
        ensure!(sample.utilization.is_none_or(|share| share <= 1.0), "a GPU's utilisation is over 100%");
    }
    Ok(of_gpu.into_values().collect())
}

fn value_of(measure: &Measure, row: &UndeclaredRow) -> Result<Option<f64>> {
    // nvidia-smi writes `[N/A]`, `[Not Supported]` and the like for what it cannot read.
    if row.text(measure.at).is_some_and(|text| text.starts_with('[')) {
        return Ok(None);
    }
    Ok(row.number(measure.at, Some(measure.unit.symbol))?.map(|value| value * measure.unit.scale))
}
