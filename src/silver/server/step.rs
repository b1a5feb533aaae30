//! The step that builds the scrapes together with what each holds.

use anyhow::Result;

use super::gateway::{self, GatewayField};
use super::samples::{self, MetricSample};
use super::scrapes::{Scrape, ScrapeContext};
use crate::formats::server::gateway::{FORMAT as GATEWAY, RawSnapshot};
use crate::formats::server::prometheus::{FORMAT as PROMETHEUS, RawSample, RawScrape};
use crate::step::{Build, FileInputs, Inputs, PlannedFile, Step};
use crate::table::{Output, Table, View};

const BRONZE: &[&Table] = &[RawScrape::TABLE, RawSample::TABLE, RawSnapshot::TABLE];

pub const STEP: Step = Step {
    name: "scrapes",
    version: 3,
    reads: BRONZE,
    writes: &[Scrape::TABLE, MetricSample::TABLE, GatewayField::TABLE],
    lineage: &[],
    build: Build::PerFile { from: BRONZE, plan, each },
};

fn plan(inputs: &Inputs) -> Result<Vec<PlannedFile>> {
    let files = inputs.files_of(PROMETHEUS.dataset).chain(inputs.files_of(GATEWAY.dataset));
    files.map(|file| PlannedFile::new(file, &ScrapeContext::of(file, inputs))).collect()
}

fn each(file: &mut FileInputs, output: &mut Output) -> Result<()> {
    let context = file.context()?;
    samples::build(file, &context, output)?;
    gateway::build(file, &context, output)
}
