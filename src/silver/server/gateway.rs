//! `silver_gateway_fields`.

use anyhow::{Context, Result};
use serde_json::Value;

use super::scrapes::{Scrape, ScrapeContext};
use crate::formats::server::gateway::RawSnapshot;
use crate::formats::server::gateway_fields::{FieldKind, FlatField, GPU_DEVICE, flatten};
use crate::formats::server::prometheus::RawScrape;
use crate::step::FileInputs;
use crate::table::{Output, Text, Time, table};

table! {
    /// One row per field of a gateway snapshot, whether or not gold uses it.
    pub struct GatewayField in "silver_gateway_fields", PerFile, key() {
        /// The line on which the snapshot starts.
        source_line: i64,
        /// The snapshot's place in its file, from 0.
        scrape_index: i64,
        /// The gateway.
        target: Option<Text>,
        /// When the snapshot was taken.
        scraped_at: Option<Time>,
        /// The field's path without its tier, lane or model, such as `proxy_pool.failures`.
        field: Text,
        /// That tier, lane or model.
        member: Option<Text>,
        /// `counter` or `maximum` (both since the gateway started), `gauge` or `setting`; null for an unknown field.
        kind: Option<Text>,
        /// A number, or 1 or 0 for true or false. Null for video memory that the driver could not read.
        value: Option<f64>,
        /// A string, or anything else as JSON.
        text: Option<Text>,
    }
}

pub(super) fn build(file: &mut FileInputs, context: &ScrapeContext, output: &mut Output) -> Result<()> {
    file.read(|snapshots: &mut dyn Iterator<Item = RawSnapshot>| {
        let mut snapshots = snapshots.peekable();
        while let Some(RawSnapshot { scrape_index, source_line, target, scraped_at, status }) = snapshots.next() {
            let raw = RawScrape { scrape_index, source_line, target, scraped_at, ..RawScrape::default() };
            let scrape = context.place(&raw, scrape_index == 0 && snapshots.peek().is_none());
            write_snapshot(scrape, &status, output)?;
        }
        Ok(())
    })?
}

fn write_snapshot(mut scrape: Scrape, status: &str, output: &mut Output) -> Result<()> {
    let mut row = GatewayField {
        source_line: scrape.source_line,
        scrape_index: scrape.scrape_index,
        target: scrape.target.clone(),
        scraped_at: scrape.scraped_at,
        ..GatewayField::default()
    };
    for field in flatten(serde_json::from_str(status).context("bronze holds a snapshot that is not JSON")?) {
        let kind = FieldKind::of(&field.name);
        fill(&mut row, field, kind);
        if kind == Some(FieldKind::Counter) {
            scrape.counter_sum += row.value.unwrap_or_default();
        }
        if row.field == GPU_DEVICE
            && let Some(device) = &row.text
            && !device.is_empty()
        {
            scrape.serves.push(device.clone());
        }
        output.push(&row);
    }
    output.push(&scrape);
    Ok(())
}

fn fill(row: &mut GatewayField, field: FlatField, kind: Option<FieldKind>) {
    let is_never_negative = kind.is_some_and(|kind| kind != FieldKind::Setting);
    (row.value, row.text) = match field.value {
        Value::Null => (None, None),
        Value::Bool(flag) => (Some(f64::from(flag)), None),
        Value::Number(number) => (number.as_f64().filter(|&number| number >= 0.0 || !is_never_negative), None),
        Value::String(text) => (None, Some(text.into())),
        other => (None, Some(other.to_string().into())),
    };
    row.field = field.name;
    row.member = field.member;
    row.kind = kind.map(|kind| Text::new_static(kind.name()));
}
