//! The fields behind the gateway's tables.

use std::collections::BTreeMap;

use anyhow::Result;

use super::intervals::{GatewayInterval, GatewayTierInterval};
use super::paths::TIER_SECTION;
use super::snapshot::SnapshotField;
use super::status::{GatewayLane, GatewayStatus, GatewayTier};
use super::summary::GatewaySummary;
use crate::formats::server::gateway::FORMAT;
use crate::gold::server::pairing::{Reach, ScrapeId, TracedRow, traced_rows};
use crate::lake::FileId;
use crate::silver::server::gateway::GatewayField;
use crate::step::pick::{Rows, in_file_such_that};
use crate::step::{Lineage, Tracer};
use crate::table::View;

pub const LINEAGE: &[Lineage] = &[
    Lineage::Code(GatewayStatus::TABLE, |tracer, rows| fields(tracer, rows, Reach::Own)),
    Lineage::Code(GatewayTier::TABLE, |tracer, rows| fields(tracer, rows, Reach::Own)),
    Lineage::Code(GatewayLane::TABLE, |tracer, rows| fields(tracer, rows, Reach::Own)),
    Lineage::Code(GatewayInterval::TABLE, |tracer, rows| fields(tracer, rows, Reach::Previous)),
    Lineage::Code(GatewayTierInterval::TABLE, |tracer, rows| fields(tracer, rows, Reach::Previous)),
    Lineage::Code(GatewaySummary::TABLE, |tracer, rows| fields(tracer, rows, Reach::Series)),
];

fn fields(tracer: &mut dyn Tracer, rows: &Rows, reach: Reach) -> Result<()> {
    let traced = traced_rows(tracer.inputs(), FORMAT.dataset, rows, reach)?;
    let mut by_snapshot = BTreeMap::<&ScrapeId, Vec<&TracedRow>>::new();
    for row in &traced {
        for snapshot in &row.reached {
            by_snapshot.entry(snapshot).or_default().push(row);
        }
    }
    let pick = in_file_such_that(|(path, sha256), field: SnapshotField| {
        let snapshot = ScrapeId { file: FileId { path, sha256 }, index: field.scrape_index };
        by_snapshot.get(&snapshot).is_some_and(|rows| rows.iter().any(|row| rests_on(row, &field)))
    });
    let files = by_snapshot.keys().map(|snapshot| snapshot.file.path.clone());
    tracer.follow(GatewayField::TABLE, "fields", &pick.in_files(files))
}

fn rests_on(row: &TracedRow, field: &SnapshotField) -> bool {
    let is_of_a_tier = field.field.starts_with(TIER_SECTION);
    if let Some(tier) = row.text("tier") {
        is_of_a_tier && field.member == Some(tier)
    } else if let Some(lane) = row.text("lane") {
        !is_of_a_tier && field.member == Some(lane)
    } else {
        true
    }
}
