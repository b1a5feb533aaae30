//! The samples behind the tables of Prometheus figures. Scrapes are read again by the code that built the tables.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use itertools::Itertools;

use super::histograms::{HistogramName, ServerHistogram};
use super::intervals::ServerInterval;
use super::metrics::ServerMetrics;
use super::reader::{ScrapeReader, ScrapedSample, series_with};
use super::reading::{Reading, SamplePlace, ServedModel};
use super::summary::ServerSummary;
use super::totals::FigurePart;
use crate::formats::server::prometheus::FORMAT;
use crate::gold::server::pairing::{Reach, ScrapeId, TracedRow, traced_rows};
use crate::lake::FileId;
use crate::silver::server::samples::MetricSample;
use crate::step::pick::{Rows, in_file_such_that};
use crate::step::{Inputs, Lineage, Tracer};
use crate::table::{View, view};

pub const LINEAGE: &[Lineage] = &[
    Lineage::Code(ServerMetrics::TABLE, |tracer, rows| samples(tracer, rows, Reach::Own)),
    Lineage::Code(ServerHistogram::TABLE, |tracer, rows| samples(tracer, rows, Reach::Own)),
    Lineage::Code(ServerInterval::TABLE, |tracer, rows| samples(tracer, rows, Reach::Previous)),
    Lineage::Code(ServerSummary::TABLE, |tracer, rows| samples(tracer, rows, Reach::Series)),
];

/// The series of a scrape that a row rests on.
#[derive(Clone)]
struct WantedSeries {
    model: ServedModel,
    /// `None` for all of the model's.
    histogram: Option<HistogramName>,
}

impl WantedSeries {
    fn of(row: &TracedRow, reading: &Reading) -> Option<Self> {
        // A row's model may have an alias, but its place is that of the model's first sample.
        let place = SamplePlace { line: row.line, part: row.number("line_part")? };
        let (model, _) = reading.iter().find(|(_, of_model)| of_model.first_sample() == place)?;
        let histogram = row.text("histogram").map(|histogram| HistogramName { histogram, part: row.text("part") });
        Some(Self { model: model.clone(), histogram })
    }

    fn include(&self, sample: &ScrapedSample, reading: &Reading) -> bool {
        let Some(of_model) = reading.get(&self.model) else { return false };
        let Some(series) = series_with(of_model, sample) else { return false };
        self.histogram.is_none() || self.histogram == HistogramName::of(&FigurePart::of(series))
    }
}

view! { struct PlacedSample of MetricSample { source_line: i64, line_part: i64 } }

fn samples(tracer: &mut dyn Tracer, rows: &Rows, reach: Reach) -> Result<()> {
    let traced = traced_rows(tracer.inputs(), FORMAT.dataset, rows, reach)?;
    let wanted = wanted_series(tracer.inputs(), &traced)?;
    let mut places = BTreeMap::<FileId, BTreeSet<SamplePlace>>::new();
    read_again(tracer.inputs(), &wanted, |id, samples, reading| {
        let of_file = places.entry(id.file.clone()).or_default();
        for sample in samples {
            if wanted[id].iter().any(|series| series.include(sample, reading)) {
                of_file.insert(sample.place());
            }
        }
    })?;
    let pick = in_file_such_that(|(path, sha256), sample: PlacedSample| {
        let place = SamplePlace { line: sample.source_line, part: sample.line_part };
        places.get(&FileId { path, sha256 }).is_some_and(|places| places.contains(&place))
    });
    tracer.follow(MetricSample::TABLE, "samples", &pick.in_files(places.keys().map(|file| file.path.clone())))
}

fn wanted_series(inputs: &Inputs, traced: &[TracedRow]) -> Result<BTreeMap<ScrapeId, Vec<WantedSeries>>> {
    let mut by_own_scrape = BTreeMap::<ScrapeId, Vec<&TracedRow>>::new();
    for row in traced {
        by_own_scrape.entry(row.own.clone()).or_default().push(row);
    }
    let mut wanted = BTreeMap::<ScrapeId, Vec<WantedSeries>>::new();
    read_again(inputs, &by_own_scrape, |id, _, reading| {
        for row in &by_own_scrape[id] {
            let Some(series) = WantedSeries::of(row, reading) else { continue };
            for scrape in &row.reached {
                wanted.entry(scrape.clone()).or_default().push(series.clone());
            }
        }
    })?;
    Ok(wanted)
}

/// Reads the scrapes that are keys of the map.
fn read_again<T>(
    inputs: &Inputs,
    scrapes: &BTreeMap<ScrapeId, T>,
    mut each: impl FnMut(&ScrapeId, &[ScrapedSample], &Reading),
) -> Result<()> {
    let files: BTreeSet<&FileId> = scrapes.keys().map(|id| &id.file).collect();
    let mut reader = ScrapeReader::default();
    inputs.scan_files::<ScrapedSample>(|file, samples| {
        if !files.contains(&file.id()) {
            return Ok(());
        }
        for (index, samples) in &samples.chunk_by(|sample| sample.scrape_index) {
            let id = ScrapeId { file: file.id(), index };
            if scrapes.contains_key(&id) {
                let samples = samples.collect_vec();
                each(&id, &samples, &reader.read(samples.iter().cloned()));
            }
        }
        Ok(())
    })
}
