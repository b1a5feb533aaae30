//! `silver_metric_samples`.

use std::collections::BTreeSet;

use anyhow::Result;
use itertools::Itertools;
use serde::Deserialize;

use super::scrapes::{Scrape, ScrapeContext};
use crate::formats::server::prometheus::{Engine, RawSample, RawScrape};
use crate::formats::server::{exposition, origin};
use crate::step::FileInputs;
use crate::table::{Output, Text, Time, table};

table! {
    /// One row per sample of a Prometheus scrape, whether or not gold uses its metric.
    pub struct MetricSample in "silver_metric_samples", PerFile, key(source_line, line_part) {
        /// The line in the file.
        source_line: i64,
        /// Its place on that line, from 0. Only AIPerf puts several on one.
        line_part: i64,
        /// The scrape's place in its file, from 0.
        scrape_index: i64,
        /// The server.
        target: Option<Text>,
        /// When the scrape was taken.
        scraped_at: Option<Time>,
        /// `vllm`, `sglang`, `tgi` or `llamacpp`, by the name's prefix; null for any other metric.
        engine: Option<Text>,
        /// The label `model_name`.
        model: Option<Text>,
        /// The sample's name.
        name: Text,
        /// What `# TYPE` says of its family; null if nothing.
        metric_type: Option<Text>,
        /// Its labels but `le`, as a JSON object sorted by name.
        labels: Text,
        /// The label `le`, if it is a finite number.
        le: Option<f64>,
        /// Whether `le` is `+Inf`.
        le_is_infinite: bool,
        /// The value; null if it is not finite.
        value: Option<f64>,
        /// `NaN`, `+Inf` or `-Inf`, if that is the value.
        non_finite: Option<Text>,
        /// The sample's own timestamp.
        sampled_at: Option<Time>,
        /// Whether the scrape already has this series. Gold leaves such samples out.
        is_repeat: bool,
    }
}

#[derive(Deserialize)]
struct ModelLabel {
    model_name: Option<Text>,
}

pub(super) fn build(file: &mut FileInputs, context: &ScrapeContext, output: &mut Output) -> Result<()> {
    let raw_scrapes: Vec<RawScrape> = file.read(|rows| rows.collect())?;
    file.read(|samples: &mut dyn Iterator<Item = RawSample>| {
        let mut samples = samples.peekable();
        let mut row = MetricSample::default();
        for raw_scrape in &raw_scrapes {
            let mut process = ProcessSigns::default();
            let scrape = context.place(raw_scrape, raw_scrapes.len() == 1);
            row.scrape_index = scrape.scrape_index;
            row.scraped_at = scrape.scraped_at;
            row.target.clone_from(&scrape.target);
            while let Some(raw) = samples.next_if(|raw| raw.scrape_index == scrape.scrape_index) {
                fill(&mut row, raw);
                process.add(&row);
                output.push(&row);
            }
            output.push(&process.describe(scrape));
        }
    })
}

/// Overwrites the last row, whose labels need not be read again if they are the same.
fn fill(row: &mut MetricSample, raw: RawSample) {
    if row.labels != raw.labels {
        row.model = serde_json::from_str::<ModelLabel>(&raw.labels).ok().and_then(|labels| labels.model_name);
    }
    row.source_line = raw.source_line;
    row.line_part = raw.line_part;
    row.engine = Engine::of(&raw.name).map(|(engine, _)| Text::new_static(engine.name()));
    row.le = raw.le.as_deref().and_then(exposition::number);
    row.le_is_infinite = row.le == Some(f64::INFINITY);
    row.sampled_at = raw.timestamp.and_then(origin::from_unix);
    row.name = raw.name;
    row.metric_type = raw.metric_type;
    row.labels = raw.labels;
    row.value = raw.value;
    row.non_finite = raw.non_finite;
    row.is_repeat = raw.is_repeat;
}

/// What a scrape's samples say of the process that wrote them.
#[derive(Default)]
struct ProcessSigns {
    starts: BTreeSet<Time>,
    first_created: Option<Time>,
    models: BTreeSet<(Text, Option<Text>)>,
    counter_sum: f64,
}

impl ProcessSigns {
    fn add(&mut self, sample: &MetricSample) {
        let Some(value) = sample.value else { return };
        if sample.le.is_some() || sample.is_repeat {
            return;
        }
        if sample.name == "process_start_time_seconds" {
            self.starts.extend(origin::from_unix(value));
        }
        let Some(engine) = &sample.engine else { return };
        let names_no_model = [Engine::Tgi.name(), Engine::Llamacpp.name()].contains(&engine.as_str());
        if sample.model.is_some() || names_no_model {
            self.models.insert((engine.clone(), sample.model.clone()));
        }
        if sample.name.ends_with("_created") {
            self.first_created = self.first_created.into_iter().chain(origin::from_unix(value)).min();
        } else if is_counter(sample) {
            self.counter_sum += value;
        }
    }

    fn describe(self, scrape: Scrape) -> Scrape {
        let serves = self.models.into_iter().map(|(engine, model)| match model {
            Some(model) => format!("{engine} {model}").into(),
            None => engine,
        });
        Scrape {
            serves: serves.collect(),
            // A federated scrape has a start per process, and none of its own.
            process_started_at: self.starts.into_iter().exactly_one().ok(),
            first_created_at: self.first_created,
            counter_sum: self.counter_sum,
            ..scrape
        }
    }
}

fn is_counter(sample: &MetricSample) -> bool {
    match sample.metric_type.as_deref() {
        Some("counter") => true,
        Some("gauge" | "gaugehistogram") => false,
        _ => sample.name.ends_with("_total") || sample.name.ends_with("_count"),
    }
}
