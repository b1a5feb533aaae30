//! Behind the tables of scrapes and snapshots. They are paired and read again by the code that built the tables.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use itertools::Itertools;

use super::lineage::Lineage;
use super::rows::{Rows, cell, in_file_such_that};
use super::tracer::Tracer;
use crate::formats::server::{gateway, prometheus};
use crate::gold::server::gateway::{GatewayLane, GatewayStatus, GatewayTier};
use crate::gold::server::gateway_intervals::{GatewayInterval, GatewayTierInterval};
use crate::gold::server::gateway_summary::GatewaySummary;
use crate::gold::server::histograms::{self, ServerHistogram};
use crate::gold::server::metrics::{ServerInterval, ServerMetrics};
use crate::gold::server::pairing::{Placed, Scrapes};
use crate::gold::server::reading::{Reader, Reading, Sample};
use crate::gold::server::summary::ServerSummary;
use crate::lake::FileId;
use crate::silver::server::gateway::GatewayField;
use crate::silver::server::samples::MetricSample;
use crate::step::Inputs;
use crate::table::{Batches, Output, Text, Value, View, view};

pub const LINEAGES: &[Lineage] = &[
    (ServerMetrics::TABLE, |tracer, rows| samples(tracer, rows, Reach::Own)),
    (ServerHistogram::TABLE, |tracer, rows| samples(tracer, rows, Reach::Own)),
    (ServerInterval::TABLE, |tracer, rows| samples(tracer, rows, Reach::Previous)),
    (ServerSummary::TABLE, |tracer, rows| samples(tracer, rows, Reach::Series)),
    (GatewayStatus::TABLE, |tracer, rows| fields(tracer, rows, Reach::Own)),
    (GatewayTier::TABLE, |tracer, rows| fields(tracer, rows, Reach::Own)),
    (GatewayLane::TABLE, |tracer, rows| fields(tracer, rows, Reach::Own)),
    (GatewayInterval::TABLE, |tracer, rows| fields(tracer, rows, Reach::Previous)),
    (GatewayTierInterval::TABLE, |tracer, rows| fields(tracer, rows, Reach::Previous)),
    (GatewaySummary::TABLE, |tracer, rows| fields(tracer, rows, Reach::Series)),
];

/// Which scrapes a row rests on, beside its own.
#[derive(Clone, Copy)]
enum Reach {
    Own,
    Previous,
    Series,
}

/// A file, and a scrape's place in it.
type ScrapeId = (FileId, i64);

fn id_of(placed: &Placed) -> ScrapeId {
    (placed.file.clone(), placed.scrape.scrape_index)
}

/// A gold row, by the columns that say what it is of. Each table has only some.
struct Followed {
    own: ScrapeId,
    reached: Vec<ScrapeId>,
    line: i64,
    histogram: Option<(Text, Option<Text>)>,
    tier: Option<Text>,
    lane: Option<Text>,
}

fn followed(inputs: &Inputs, dataset: &str, rows: &Rows, reach: Reach) -> Result<Vec<Followed>> {
    let scrapes = Scrapes::of(dataset, inputs, &mut Output::new(&mut Batches::default()))?;
    let rows = rows.0.iter().flat_map(|batch| (0..batch.num_rows()).map(move |row| (batch, row)));
    let followed = rows.filter_map(|(batch, row)| {
        let text = |name| if let Value::Text(text) = cell(batch, name, row) { Some(text) } else { None };
        let whole = |name| if let Value::Int(number) = cell(batch, name, row) { Some(number) } else { None };
        let (file, line) =
            (FileId { path: text("source_file")?, sha256: text("source_sha256")? }, whole("source_line")?);
        let in_file = scrapes.in_file(&file);
        let by_line = || in_file.partition_point(|placed| placed.scrape.source_line <= line).checked_sub(1);
        let own = in_file.get(whole("scrape_index").map(|index| index as usize).or_else(by_line)?)?;
        let reached = match reach {
            Reach::Own => vec![id_of(own)],
            Reach::Previous => scrapes.before(own).into_iter().chain([own]).map(id_of).collect(),
            Reach::Series => scrapes.series_of(own).map(id_of).collect(),
        };
        let histogram = text("histogram").map(|name| (name, text("part")));
        Some(Followed { own: id_of(own), reached, line, histogram, tier: text("tier"), lane: text("lane") })
    });
    Ok(followed.collect())
}

/// Reads the wanted scrapes.
fn read<T>(
    inputs: &Inputs,
    wanted: &BTreeMap<ScrapeId, T>,
    mut each: impl FnMut(&FileId, &T, &[Sample], &Reading),
) -> Result<()> {
    let files: BTreeSet<_> = wanted.keys().map(|(file, _)| file).collect();
    let mut reader = Reader::default();
    inputs.scan_files::<Sample>(|file, samples| {
        let file = file.id();
        if files.contains(&file) {
            for (index, samples) in &samples.chunk_by(|sample| sample.scrape_index) {
                if let Some(what) = wanted.get(&(file.clone(), index)) {
                    let samples = samples.collect_vec();
                    each(&file, what, &samples, &reader.read(&mut samples.iter().cloned()));
                }
            }
        }
        Ok(())
    })
}

view! { struct Line of MetricSample { source_line: i64 } }

fn samples(tracer: &mut Tracer, rows: &Rows, reach: Reach) -> Result<()> {
    let followed = followed(tracer.inputs, prometheus::FORMAT.dataset, rows, reach)?;
    // A row's model may have an alias, but its line is that of the model's first sample.
    let by_own = followed.iter().into_group_map_by(|row| row.own.clone()).into_iter().collect();
    let mut models = BTreeMap::<ScrapeId, Vec<_>>::new();
    read(tracer.inputs, &by_own, |_, rows, _, reading| {
        for row in rows {
            let model = reading.iter().find(|(_, series)| series.first_line() == row.line).map(|(model, _)| model);
            for scrape in &row.reached {
                models.entry(scrape.clone()).or_default().extend(model.map(|model| (model.clone(), &row.histogram)));
            }
        }
    })?;
    let mut lines = BTreeMap::<(Text, Text), BTreeSet<i64>>::new();
    read(tracer.inputs, &models, |file, models, samples, reading| {
        let is_behind = |sample: &&Sample| {
            models.iter().any(|(model, histogram)| {
                let used = reading.get(model).and_then(|series| series.use_of(sample));
                used.is_some_and(|(figure, part)| histogram.is_none() || histograms::key(figure, part) == **histogram)
            })
        };
        let behind = samples.iter().filter(is_behind).map(|sample| sample.source_line);
        lines.entry((file.path.clone(), file.sha256.clone())).or_default().extend(behind);
    })?;
    let pick = in_file_such_that(|file, sample: Line| {
        lines.get(&file).is_some_and(|lines| lines.contains(&sample.source_line))
    });
    tracer.follow(MetricSample::TABLE, "samples", &pick.in_files(lines.keys().map(|(path, _)| path.clone())))
}

view! { struct Named of GatewayField { scrape_index: i64, field: Text, member: Option<Text> } }

fn fields(tracer: &mut Tracer, rows: &Rows, reach: Reach) -> Result<()> {
    let followed = followed(tracer.inputs, gateway::FORMAT.dataset, rows, reach)?;
    let by_scrape =
        followed.iter().flat_map(|row| row.reached.iter().map(move |scrape| (scrape, row))).into_group_map();
    let pick = in_file_such_that(|(path, sha256), field: Named| {
        let is_of_tiers = field.field.starts_with("admission.");
        let is_behind = |row: &&Followed| match (&row.tier, &row.lane) {
            (None, None) => true,
            (tier, lane) => field.member.is_some() && field.member == *if is_of_tiers { tier } else { lane },
        };
        by_scrape.get(&(FileId { path, sha256 }, field.scrape_index)).is_some_and(|rows| rows.iter().any(is_behind))
    });
    tracer.follow(GatewayField::TABLE, "fields", &pick.in_files(by_scrape.keys().map(|(file, _)| file.path.clone())))
}
