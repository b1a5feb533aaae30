//! `silver_gateway_fields`.

use anyhow::{Context, Result};
use serde_json::Value;

use super::scrapes::Outside;
use crate::formats::server::gateway::RawSnapshot;
use crate::formats::server::gateway_fields::{Field, Kind, flatten};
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

pub(super) fn build(file: &mut FileInputs, outside: &Outside, output: &mut Output) -> Result<()> {
    file.read(|snapshots: &mut dyn Iterator<Item = RawSnapshot>| {
        let mut snapshots = snapshots.peekable();
        while let Some(RawSnapshot { scrape_index, source_line, target, scraped_at, status }) = snapshots.next() {
            let raw = RawScrape { scrape_index, source_line, target, scraped_at, ..RawScrape::default() };
            let mut scrape = outside.place(&raw, scrape_index == 0 && snapshots.peek().is_none());
            let (target, scraped_at) = (scrape.target.clone(), scrape.scraped_at);
            let mut row = GatewayField { source_line, scrape_index, target, scraped_at, ..GatewayField::default() };
            for field in flatten(serde_json::from_str(&status).context("bronze holds a snapshot that is not JSON")?) {
                let kind = Kind::of(&field.name);
                fill(&mut row, field, kind);
                scrape.counter_sum += row.value.filter(|_| kind == Some(Kind::Counter)).unwrap_or_default();
                scrape.serves.extend(row.text.clone().filter(|device| row.field == "gpu.device" && !device.is_empty()));
                output.push(&row);
            }
            output.push(&scrape);
        }
        Ok(())
    })?
}

fn fill(row: &mut GatewayField, field: Field, kind: Option<Kind>) {
    let is_never_negative = kind.is_some_and(|kind| kind != Kind::Setting);
    (row.value, row.text) = match field.value {
        Value::Null => (None, None),
        Value::Bool(flag) => (Some(f64::from(flag)), None),
        Value::Number(number) => (number.as_f64().filter(|&number| number >= 0.0 || !is_never_negative), None),
        Value::String(text) => (None, Some(text.into())),
        other => (None, Some(other.to_string().into())),
    };
    (row.field, row.member, row.kind) = (field.name, field.member, kind.map(|kind| Text::new_static(kind.name())));
}
