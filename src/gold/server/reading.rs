//! One scrape's series by model, and what changed between two scrapes.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use foldhash::HashMap;
use itertools::Itertools;

use super::catalog::{self, Figure, Part, Shape};
use super::measure::Measure;
use super::pairing::Pair;
use crate::formats::server::prometheus::Engine;
use crate::silver::server::samples::MetricSample;
use crate::table::{Text, view};

view! {
    pub struct Sample of MetricSample {
        source_line: i64,
        scrape_index: i64,
        name: Text,
        labels: Text,
        le: Option<f64>,
        le_is_infinite: bool,
        value: Option<f64>,
        is_repeat: bool,
    }
}

/// Series that differ only in these labels describe the same requests.
const SHARD_LABELS: [&str; 3] = ["tp_rank", "pp_rank", "moe_ep_rank"];
/// Series that differ in one of these come from processes that can restart apart.
const RANK_LABELS: [&str; 3] = ["engine", "dp_rank", "instance"];
const LABEL_SETS_KEPT: usize = 4096;

struct Labels {
    all: BTreeMap<Text, Text>,
    /// All but the shard's.
    identity: Text,
    shard: [Option<u32>; 3],
    rank: Text,
}

impl Labels {
    fn parse(json: &str) -> Self {
        let all: BTreeMap<Text, Text> = serde_json::from_str(json).unwrap_or_default();
        let identity = all.iter().filter(|(name, _)| !SHARD_LABELS.contains(&name.as_str())).collect_vec();
        Self {
            identity: format!("{identity:?}").into(),
            shard: SHARD_LABELS.map(|name| all.get(name)?.parse().ok()),
            rank: RANK_LABELS.iter().filter_map(|&name| all.get(name)).join(" ").into(),
            all,
        }
    }

    /// From vLLM's `cache_config_info`. With Mamba layers, blocks times their size is not a number of tokens.
    fn kv_cache_tokens(&self) -> Option<f64> {
        let number = |name: &str| self.all.get(name)?.parse::<f64>().ok();
        let from_blocks = || Some(number("num_gpu_blocks")? * number("block_size")?);
        number("kv_cache_size_tokens").or_else(|| from_blocks().filter(|_| number("mamba_block_size").is_none()))
    }
}

#[derive(Clone)]
struct Series {
    labels: Rc<Labels>,
    first_line: i64,
    /// Which of the figure's names it has.
    preference: usize,
    /// False if there is only a `_created`.
    has_samples: bool,
    created: Option<f64>,
    measure: Measure,
}

impl Series {
    fn add(&mut self, figure: Figure, part: Part, sample: &Sample) {
        // No figure is negative: V0 of vLLM writes -1 for a cache that is off.
        let value = sample.value.filter(|&value| value >= 0.0);
        self.has_samples |= !matches!(part, Part::Created);
        match part {
            Part::Value if figure.shape() == Shape::Gauge => {
                self.measure.value = if figure == Figure::CacheConfig { self.labels.kv_cache_tokens() } else { value };
                self.measure.count = Some(1.0);
            }
            Part::Value => self.measure.value = value,
            Part::Count => self.measure.count = value,
            Part::Created => self.created = value,
            Part::Bucket => {
                let bound = sample.le.or(sample.le_is_infinite.then_some(f64::INFINITY));
                self.measure.buckets.extend(bound.zip(value));
            }
        }
    }

    fn was_reset_since(&self, earlier: &Self) -> bool {
        self.created.zip(earlier.created).is_some_and(|(now, then)| now != then)
            || self.measure.has_fallen_from(&earlier.measure)
    }
}

pub type Model = (Engine, Option<Text>);
pub type Reading = BTreeMap<Model, ModelReading>;

/// Makes readings, and remembers the label sets that scrape after scrape repeats.
#[derive(Default)]
pub struct Reader(HashMap<Text, Rc<Labels>>);

impl Reader {
    pub fn read(&mut self, samples: &mut dyn Iterator<Item = Sample>) -> Reading {
        if self.0.len() > LABEL_SETS_KEPT {
            self.0.clear();
        }
        let mut found = BTreeMap::new();
        for sample in samples.filter(|sample| !sample.is_repeat) {
            let Some(meaning) = catalog::meaning(&sample.name) else { continue };
            let labels = self.0.entry(sample.labels.clone()).or_insert_with_key(|json| Rc::new(Labels::parse(json)));
            let key = (meaning.engine, meaning.figure, meaning.preference, labels.shard, sample.labels.clone());
            let series = found.entry(key).or_insert_with(|| Series {
                labels: labels.clone(),
                first_line: sample.source_line,
                preference: meaning.preference,
                has_samples: false,
                created: None,
                measure: Measure::default(),
            });
            series.add(meaning.figure, meaning.part, &sample);
        }

        // In key order, the first name of a figure and the first shard of a series come first, and win.
        let mut reading = Reading::new();
        let mut chosen_names = BTreeMap::new();
        for ((engine, figure, preference, ..), mut series) in found.into_iter().filter(|(_, series)| series.has_samples)
        {
            let model = (engine, series.labels.all.get("model_name").cloned());
            if *chosen_names.entry((model.clone(), figure)).or_insert(preference) == preference {
                series.measure.tidy_buckets();
                let key = (figure, series.labels.identity.clone());
                reading.entry(model).or_default().series.entry(key).or_insert(series);
            }
        }
        adopt_unnamed(&mut reading);
        reading
    }
}

/// Series without `model_name`, such as the cache's size, belong to an engine's only model.
fn adopt_unnamed(reading: &mut Reading) {
    for engine in reading.keys().filter(|(_, name)| name.is_none()).map(|(engine, _)| *engine).collect_vec() {
        let Some(unnamed) = reading.remove(&(engine, None)) else { continue };
        if let Ok((_, only)) = reading.iter_mut().filter(|((other, _), _)| *other == engine).exactly_one() {
            let lacked = unnamed.series.into_iter().filter(|((figure, _), _)| !only.has(*figure)).collect_vec();
            only.series.extend(lacked);
        } else if unnamed.series.keys().any(|(figure, _)| *figure != Figure::CacheConfig) {
            reading.insert((engine, None), unnamed);
        }
    }
}

#[derive(Default)]
pub struct ModelReading {
    series: BTreeMap<(Figure, Text), Series>,
}

/// What happened between two scrapes, with the gauges of the later.
pub struct Change {
    pub totals: Totals,
    pub restarted: bool,
    /// False if one of the two scrapes lacks a series that it must have had.
    pub is_complete: bool,
}

impl ModelReading {
    pub fn first_line(&self) -> i64 {
        self.series.values().map(|series| series.first_line).min().unwrap_or_default()
    }

    /// The figure, and the part of it, that a sample of this scrape went into.
    pub fn use_of(&self, sample: &Sample) -> Option<(Figure, Option<&str>)> {
        let meaning = catalog::meaning(&sample.name).filter(|_| !sample.is_repeat)?;
        let labels = Labels::parse(&sample.labels);
        let series = self.series.get(&(meaning.figure, labels.identity))?;
        let part = meaning.figure.split_by().and_then(|label| series.labels.all.get(label)).map(Text::as_str);
        (series.preference == meaning.preference && series.labels.all == labels.all).then_some((meaning.figure, part))
    }

    /// Since the server started.
    pub fn totals(&self) -> Totals {
        let mut totals = Totals::default();
        for ((figure, _), series) in &self.series {
            totals.add_series(*figure, series, &series.measure);
        }
        totals
    }

    /// The highest of a gauge's series.
    pub fn highest(&self, wanted: Figure) -> Option<f64> {
        self.of(wanted).filter_map(|series| series.measure.value).reduce(f64::max)
    }

    fn of(&self, wanted: Figure) -> impl Iterator<Item = &Series> {
        self.series.iter().filter(move |((figure, _), _)| *figure == wanted).map(|(_, series)| series)
    }

    fn has(&self, figure: Figure) -> bool {
        self.of(figure).next().is_some()
    }

    fn counters(&self) -> impl Iterator<Item = (&(Figure, Text), &Series)> {
        self.series.iter().filter(|((figure, _), _)| figure.shape() != Shape::Gauge)
    }

    /// Whether a series that this scrape lacks had counted nothing yet, rather than been trimmed or cut off.
    fn had_not_begun(&self, figure: Figure) -> bool {
        let mut signs_of_work = self.of(Figure::Finished).chain(self.of(Figure::GenerationTokens));
        self.has(figure) || figure.can_appear_late() || signs_of_work.all(|series| series.measure.value == Some(0.0))
    }

    pub fn since(&self, earlier: &Self, pair: Pair) -> Change {
        let reset_ranks: BTreeSet<&str> = (self.counters())
            .filter(|(key, series)| earlier.series.get(key).is_some_and(|then| series.was_reset_since(then)))
            .map(|(_, series)| series.labels.rank.as_str())
            .collect();
        // With no marker, one counter that fell is the only sign that the others of its process began again too.
        let began_again = |series: &Series| {
            (pair.is_new_process())
                .unwrap_or_else(|| reset_ranks.contains("") || reset_ranks.contains(series.labels.rank.as_str()))
        };
        let restarted = pair.is_new_process() == Some(true) || !reset_ranks.is_empty();
        let mut change = Change { totals: Totals::default(), restarted, is_complete: true };
        for (key @ (figure, _), series) in &self.series {
            let gained = match earlier.series.get(key) {
                _ if figure.shape() == Shape::Gauge || began_again(series) => Some(series.measure.clone()),
                Some(then) if series.was_reset_since(then) => Some(series.measure.clone()),
                Some(then) => Some(series.measure.since(&then.measure)),
                None => (pair.earlier.scrape.bad_lines == 0 && earlier.had_not_begun(*figure))
                    .then(|| series.measure.clone()),
            };
            change.is_complete &= gained.is_some();
            change.totals.add_series(*figure, series, &gained.unwrap_or_default());
        }
        for (key, vanished) in earlier.counters() {
            if !self.series.contains_key(key) && !began_again(vanished) {
                change.is_complete = false;
                change.totals.add_series(key.0, vanished, &Measure::default());
            }
        }
        change
    }
}

/// Series added up by figure, and by the value of the label that splits it.
#[derive(Clone, Default)]
pub struct Totals(BTreeMap<(Figure, Option<Text>), Measure>);

impl Totals {
    fn add_series(&mut self, figure: Figure, series: &Series, measure: &Measure) {
        self.add((figure, figure.split_by().and_then(|label| series.labels.all.get(label).cloned())), measure);
    }

    fn add(&mut self, key: (Figure, Option<Text>), measure: &Measure) {
        self.0.entry(key).and_modify(|total| *total = total.plus(measure)).or_insert_with(|| measure.clone());
    }

    /// Gauges are left out: they cannot be added over time.
    pub fn add_counters(&mut self, other: &Self) {
        for (key, measure) in other.0.iter().filter(|((figure, _), _)| figure.shape() != Shape::Gauge) {
            self.add(key.clone(), measure);
        }
    }

    pub fn parts(&self) -> impl Iterator<Item = (Figure, Option<&str>, &Measure)> {
        self.0.iter().map(|((figure, part), measure)| (*figure, part.as_deref(), measure))
    }

    /// The sum of the parts that `keep` accepts; `None` if there is none.
    pub fn select(&self, wanted: Figure, keep: impl Fn(Option<&str>) -> bool) -> Option<Measure> {
        let parts = self.parts().filter(|&(figure, part, _)| figure == wanted && keep(part));
        parts.map(|(.., measure)| measure.clone()).reduce(|total, measure| total.plus(&measure))
    }

    pub fn all(&self, figure: Figure) -> Option<Measure> {
        self.select(figure, |_| true)
    }

    pub fn value(&self, figure: Figure) -> Option<f64> {
        self.all(figure)?.value
    }

    pub fn mean(&self, figure: Figure) -> Option<f64> {
        self.all(figure)?.mean()
    }
}
