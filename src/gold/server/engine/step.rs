//! The one scan that builds every table of Prometheus figures.

use anyhow::Result;

use super::change::IntervalChange;
use super::histograms::{self, ServerHistogram};
use super::intervals::ServerInterval;
use super::lineage::LINEAGE;
use super::metrics::ServerMetrics;
use super::reader::{ScrapeReader, ScrapedSample};
use super::reading::{ModelReading, Reading, ServedModel};
use super::summary::{ServerSummaries, ServerSummary};
use super::totals::Totals;
use crate::formats::server::prometheus::FORMAT;
use crate::gold::server::pairing::{Pair, PlacedScrape, ScrapeVisitor, Scrapes};
use crate::silver::identity::Model;
use crate::silver::server::samples::MetricSample;
use crate::silver::server::scrapes::Scrape;
use crate::step::{Build, Inputs, Step};
use crate::table::{Output, Text, View};

pub const STEP: Step = Step {
    name: "server_metrics",
    version: 3,
    reads: &[Scrape::TABLE, MetricSample::TABLE],
    writes: &[ServerMetrics::TABLE, ServerHistogram::TABLE, ServerInterval::TABLE, ServerSummary::TABLE],
    lineage: LINEAGE,
    build: Build::Whole(build),
};

fn build(inputs: &Inputs, output: &mut Output) -> Result<()> {
    let scrapes = Scrapes::of(FORMAT.dataset, inputs, output)?;
    let mut writer =
        MetricsWriter { inputs, output, reader: ScrapeReader::default(), summaries: ServerSummaries::default() };
    scrapes.visit(inputs, &mut writer)?;
    writer.summaries.write(output);
    Ok(())
}

struct MetricsWriter<'a, 'sink> {
    inputs: &'a Inputs,
    output: &'a mut Output<'sink>,
    reader: ScrapeReader,
    summaries: ServerSummaries,
}

impl MetricsWriter<'_, '_> {
    fn model_name(&self, placed: &PlacedScrape, model: &ServedModel) -> Option<Text> {
        let name = match &model.name {
            Some(label) => label.clone(),
            None => self.inputs.files.get(&placed.file)?.tag("model")?,
        };
        Some(Model::of(&name, &self.inputs.settings).written)
    }
}

impl ScrapeVisitor for MetricsWriter<'_, '_> {
    type Row = ScrapedSample;
    type Reading = Reading;

    fn scrape_index(sample: &ScrapedSample) -> i64 {
        sample.scrape_index
    }

    fn read(&mut self, samples: impl Iterator<Item = ScrapedSample>) -> Reading {
        self.reader.read(samples)
    }

    fn scrape(&mut self, placed: &PlacedScrape, reading: &Reading) {
        for (model, of_model) in reading {
            let totals = Totals::since_start(of_model);
            let mut row = ServerMetrics::of(placed, model.engine, of_model, &totals);
            row.model = self.model_name(placed, model);
            self.output.push(&row);
            histograms::write(&row, &totals, self.output);
            self.summaries.add_scrape(placed, model, row, totals);
        }
    }

    fn pair(&mut self, pair: Pair, before: &Reading, after: &Reading) {
        let not_served_yet = ModelReading::default();
        for (model, of_model) in after {
            let change =
                IntervalChange::between(model.engine, before.get(model).unwrap_or(&not_served_yet), of_model, pair);
            if change.restarted && !pair.may_span_restart() {
                continue;
            }
            let mut row = ServerInterval::of(pair, model.engine, of_model, &change);
            row.model = self.model_name(pair.later, model);
            self.output.push(&row);
            self.summaries.add_interval(pair, model, &change);
        }
    }
}
