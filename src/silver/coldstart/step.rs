//! The step that builds the requests together with the tables that come from the same scan.

use anyhow::Result;

use super::boots::Boot;
use super::corrections::Correction;
use super::lineage::LINEAGE;
use super::pulse;
use super::requests::Request;
use super::series::{self, Phase};
use super::systems::{Systems, report_unusable_prices};
use super::writer::RequestWriter;
use crate::formats::coldstart::pulse::{PulseColdstartRow, PulseThroughputRow};
use crate::formats::coldstart::series::{SeriesRow, SeriesRunRow};
use crate::seeds::coldstart::{GpuLabel, RequestOverride, RunNote, SeriesSeed};
use crate::step::{Build, Inputs, Step};
use crate::table::{Output, View};

pub const STEP: Step = Step {
    name: "coldstart_requests",
    version: 2,
    reads: &[
        SeriesRow::TABLE,
        SeriesRunRow::TABLE,
        PulseColdstartRow::TABLE,
        PulseThroughputRow::TABLE,
        SeriesSeed::TABLE,
        GpuLabel::TABLE,
        RequestOverride::TABLE,
        RunNote::TABLE,
    ],
    writes: &[Request::TABLE, Phase::TABLE, Boot::TABLE, Correction::TABLE],
    lineage: LINEAGE,
    build: Build::Whole(build),
};

fn build(inputs: &Inputs, output: &mut Output) -> Result<()> {
    let systems = Systems::load(inputs)?;
    report_unusable_prices(inputs, output);
    let mut writer = RequestWriter::new(output, inputs.settings.coldstart.hit_threshold_ms.into());
    series::write(inputs, &systems, &mut writer)?;
    pulse::write(inputs, &systems, &mut writer)
}
