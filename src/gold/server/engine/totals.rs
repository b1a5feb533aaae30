//! Series added up by figure, and by the value of the label that splits it.

use std::collections::BTreeMap;

use super::catalog::{Figure, Shape};
use super::measure::Measure;
use super::reading::{MetricSeries, ModelReading};
use crate::table::Text;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct FigurePart {
    pub figure: Figure,
    /// The value of the label that splits the figure.
    pub part: Option<Text>,
}

impl FigurePart {
    pub fn of(series: &MetricSeries) -> Self {
        Self { figure: series.figure, part: series.part().cloned() }
    }
}

#[derive(Default)]
pub struct Totals {
    by_part: BTreeMap<FigurePart, Measure>,
    /// vLLM's `gpu_prefix_cache_…` count blocks up to 0.8.5, and tokens later.
    pub cache_may_count_blocks: bool,
}

impl Totals {
    pub fn since_start(reading: &ModelReading) -> Self {
        let mut totals = Self::default();
        for series in reading.series.values() {
            totals.add_series(series, &series.measure);
        }
        totals
    }

    pub fn add_series(&mut self, series: &MetricSeries, measure: &Measure) {
        self.cache_may_count_blocks |= series.figure == Figure::PrefixQueries && series.has_old_name();
        self.add(FigurePart::of(series), measure);
    }

    fn add(&mut self, key: FigurePart, measure: &Measure) {
        self.by_part.entry(key).and_modify(|total| *total = total.plus(measure)).or_insert_with(|| measure.clone());
    }

    /// Gauges are left out: they cannot be added over time.
    pub fn add_counters(&mut self, other: &Self) {
        self.cache_may_count_blocks |= other.cache_may_count_blocks;
        for (key, measure) in other.parts() {
            if key.figure.shape() != Shape::Gauge {
                self.add(key.clone(), measure);
            }
        }
    }

    pub fn parts(&self) -> impl Iterator<Item = (&FigurePart, &Measure)> {
        self.by_part.iter()
    }

    /// The sum of the parts with these names, in any case; `None` if there is none.
    pub fn of_parts(&self, figure: Figure, names: &[&str]) -> Option<Measure> {
        let is_named = |part: &Text| names.iter().any(|name| part.eq_ignore_ascii_case(name));
        self.sum_where(|key| key.figure == figure && key.part.as_ref().is_some_and(is_named))
    }

    pub fn all(&self, figure: Figure) -> Option<Measure> {
        self.sum_where(|key| key.figure == figure)
    }

    fn sum_where(&self, is_wanted: impl Fn(&FigurePart) -> bool) -> Option<Measure> {
        let wanted = self.parts().filter(|(key, _)| is_wanted(key));
        wanted.map(|(_, measure)| measure.clone()).reduce(|total, measure| total.plus(&measure))
    }

    pub fn value(&self, figure: Figure) -> Option<f64> {
        self.all(figure)?.value
    }

    pub fn mean(&self, figure: Figure) -> Option<f64> {
        self.all(figure)?.mean()
    }
}
