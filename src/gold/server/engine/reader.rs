//! Gathers a scrape's samples into series, and keeps one of each that the scrape gives more than once.

use std::collections::BTreeMap;
use std::rc::Rc;

use foldhash::HashMap;
use itertools::Itertools;

use super::catalog::{self, Component, Figure};
use super::labels::Labels;
use super::measure::{Bucket, Measure};
use super::reading::{MetricSeries, ModelReading, Reading, SamplePlace, SeriesId, ServedModel};
use crate::formats::server::prometheus::Engine;
use crate::silver::server::samples::MetricSample;
use crate::table::{Text, view};

view! {
    pub struct ScrapedSample of MetricSample {
        source_line: i64,
        line_part: i64,
        scrape_index: i64,
        name: Text,
        labels: Text,
        le: Option<f64>,
        le_is_infinite: bool,
        value: Option<f64>,
        is_repeat: bool,
    }
}

impl ScrapedSample {
    pub fn place(&self) -> SamplePlace {
        SamplePlace { line: self.source_line, part: self.line_part }
    }
}

const LABEL_SETS_KEPT: usize = 4096;

/// In this order a figure's first name, a server's first monitor and a series' first shard come first, and win.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct GatheringKey {
    engine: Engine,
    figure: Figure,
    preference: usize,
    monitor: Text,
    shard: [Option<u32>; 3],
    labels_json: Text,
}

struct Gathered {
    series: MetricSeries,
    /// False if there is only a `_created`.
    has_samples: bool,
}

impl Gathered {
    fn add(&mut self, component: Component, sample: &ScrapedSample) {
        let series = &mut self.series;
        // No figure is negative: V0 of vLLM writes -1 for a cache that is off.
        let value = sample.value.filter(|&value| value >= 0.0);
        self.has_samples |= component != Component::Created;
        match component {
            Component::Value if series.figure == Figure::CacheConfig => {
                series.measure = Measure::gauge(series.labels.kv_cache_tokens());
            }
            Component::Value if series.is_gauge() => series.measure = Measure::gauge(value),
            Component::Value => series.measure.value = value,
            Component::Count => series.measure.count = value,
            Component::Created => series.created = value,
            Component::Bucket => {
                let bound = if sample.le_is_infinite { Some(f64::INFINITY) } else { sample.le };
                if let (Some(bound), Some(count)) = (bound, value) {
                    series.measure.buckets.push(Bucket { bound, count });
                }
            }
        }
    }
}

/// Remembers the label sets that scrape after scrape repeats.
#[derive(Default)]
pub struct ScrapeReader {
    labels_by_json: HashMap<Text, Rc<Labels>>,
}

impl ScrapeReader {
    pub fn read(&mut self, samples: impl Iterator<Item = ScrapedSample>) -> Reading {
        let mut reading = Reading::new();
        let mut chosen_names = BTreeMap::new();
        let mut monitored = MonitoredSeries::default();
        for (key, Gathered { mut series, has_samples }) in self.gather(samples) {
            if !has_samples {
                continue;
            }
            let model = ServedModel { engine: key.engine, name: series.labels.get("model_name").cloned() };
            let chosen_name = *chosen_names.entry((model.clone(), key.figure)).or_insert(key.preference);
            if key.preference == chosen_name && monitored.admit(&series) {
                series.measure.tidy_buckets();
                reading.entry(model).or_default().series.entry(series.id()).or_insert(series);
            }
        }
        for of_model in reading.values_mut() {
            drop_priorities_with_a_total(of_model);
        }
        adopt_unnamed(&mut reading);
        reading
    }

    fn gather(&mut self, samples: impl Iterator<Item = ScrapedSample>) -> BTreeMap<GatheringKey, Gathered> {
        if self.labels_by_json.len() > LABEL_SETS_KEPT {
            self.labels_by_json.clear();
        }
        let mut gathered = BTreeMap::new();
        for sample in samples.filter(|sample| !sample.is_repeat) {
            let Some(meaning) = catalog::meaning(&sample.name) else { continue };
            let labels = self
                .labels_by_json
                .entry(sample.labels.clone())
                .or_insert_with_key(|json| Rc::new(Labels::parse(json)));
            let key = GatheringKey {
                engine: meaning.engine,
                figure: meaning.figure,
                preference: meaning.preference,
                monitor: labels.monitor.clone(),
                shard: labels.shard,
                labels_json: sample.labels.clone(),
            };
            let entry = gathered.entry(key).or_insert_with(|| Gathered {
                series: MetricSeries {
                    figure: meaning.figure,
                    labels: labels.clone(),
                    first_sample: sample.place(),
                    preference: meaning.preference,
                    created: None,
                    measure: Measure::default(),
                },
                has_samples: false,
            });
            entry.add(meaning.component, &sample);
        }
        gathered
    }
}

/// The series so far that a collector passed on, by figure and by each address of their server.
#[derive(Default)]
struct MonitoredSeries(BTreeMap<(Figure, Text), Vec<Rc<Labels>>>);

impl MonitoredSeries {
    /// False if another monitor has given the series already.
    fn admit(&mut self, series: &MetricSeries) -> bool {
        let keys = series.labels.addresses().map(|address| (series.figure, address.clone())).collect_vec();
        let mut at_its_addresses = keys.iter().filter_map(|key| self.0.get(key)).flatten();
        if at_its_addresses.any(|admitted| series.labels.is_copy_of(admitted)) {
            return false;
        }
        for key in keys {
            self.0.entry(key).or_default().push(series.labels.clone());
        }
        true
    }
}

/// SGLang's gauge with no priority is the total of those with one. Its counter with none counts only the requests that
/// have none, so counters all stay.
fn drop_priorities_with_a_total(reading: &mut ModelReading) {
    let mut parts = Vec::new();
    for (id, series) in &reading.series {
        let Some(labels) = series.labels.identity_of_total.clone() else { continue };
        if series.is_gauge() && reading.series.contains_key(&SeriesId { figure: id.figure, labels }) {
            parts.push(id.clone());
        }
    }
    for id in parts {
        reading.series.remove(&id);
    }
}

/// Series without `model_name`, such as the cache's size, belong to an engine's only model.
fn adopt_unnamed(reading: &mut Reading) {
    for nameless in reading.keys().filter(|model| model.name.is_none()).cloned().collect_vec() {
        let Some(mut unnamed) = reading.remove(&nameless) else { continue };
        let of_engine = reading.iter_mut().filter(|(model, _)| model.engine == nameless.engine);
        if let Ok((_, only)) = of_engine.exactly_one() {
            unnamed.series.retain(|id, _| !only.has(id.figure));
            only.series.extend(unnamed.series);
        } else if unnamed.series.keys().any(|id| id.figure != Figure::CacheConfig) {
            reading.insert(nameless, unnamed);
        }
    }
}

/// The series that a sample of the same scrape went into.
pub fn series_with<'a>(reading: &'a ModelReading, sample: &ScrapedSample) -> Option<&'a MetricSeries> {
    if sample.is_repeat {
        return None;
    }
    let meaning = catalog::meaning(&sample.name)?;
    let labels = Labels::parse(&sample.labels);
    let series = reading.series.get(&SeriesId { figure: meaning.figure, labels: labels.identity.clone() })?;
    if series.preference == meaning.preference && *series.labels == labels { Some(series) } else { None }
}
