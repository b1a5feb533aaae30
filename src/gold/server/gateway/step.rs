//! The one scan that builds every gateway table.

use anyhow::Result;

use super::intervals::{GatewayInterval, GatewayTierInterval, write_interval};
use super::lineage::LINEAGE;
use super::snapshot::{GatewaySnapshot, SnapshotField};
use super::status::{GatewayLane, GatewayStatus, GatewayTier};
use super::summary::{GatewaySummaries, GatewaySummary};
use crate::formats::server::gateway::FORMAT;
use crate::gold::server::pairing::{Pair, PlacedScrape, ScrapeVisitor, Scrapes};
use crate::silver::server::gateway::GatewayField;
use crate::silver::server::scrapes::Scrape;
use crate::step::{Build, Inputs, Step};
use crate::table::{Output, View};

pub const STEP: Step = Step {
    name: "gateway",
    version: 2,
    reads: &[Scrape::TABLE, GatewayField::TABLE],
    writes: &[
        GatewayStatus::TABLE,
        GatewayTier::TABLE,
        GatewayLane::TABLE,
        GatewayInterval::TABLE,
        GatewayTierInterval::TABLE,
        GatewaySummary::TABLE,
    ],
    lineage: LINEAGE,
    build: Build::Whole(build),
};

fn build(inputs: &Inputs, output: &mut Output) -> Result<()> {
    let scrapes = Scrapes::of(FORMAT.dataset, inputs, output)?;
    let mut writer = GatewayWriter { output, summaries: GatewaySummaries::default() };
    scrapes.visit(inputs, &mut writer)?;
    writer.summaries.write(output);
    Ok(())
}

struct GatewayWriter<'a, 'sink> {
    output: &'a mut Output<'sink>,
    summaries: GatewaySummaries,
}

impl ScrapeVisitor for GatewayWriter<'_, '_> {
    type Row = SnapshotField;
    type Reading = GatewaySnapshot;

    fn scrape_index(field: &SnapshotField) -> i64 {
        field.scrape_index
    }

    fn read(&mut self, fields: impl Iterator<Item = SnapshotField>) -> GatewaySnapshot {
        GatewaySnapshot::read(fields)
    }

    fn scrape(&mut self, placed: &PlacedScrape, snapshot: &GatewaySnapshot) {
        let status = GatewayStatus::of(placed, snapshot);
        self.output.push(&status);
        for tier in snapshot.tiers() {
            self.output.push(&GatewayTier::of(placed, snapshot, tier));
        }
        for lane in snapshot.lanes() {
            self.output.push(&GatewayLane::of(placed, snapshot, lane));
        }
        self.summaries.add_snapshot(placed, status);
    }

    fn pair(&mut self, pair: Pair, before: &GatewaySnapshot, after: &GatewaySnapshot) {
        if let Some(interval) = write_interval(pair, before, after, self.output) {
            self.summaries.add_interval(pair, &interval);
        }
    }
}
