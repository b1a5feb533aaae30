//! One scrape's series, by model.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::catalog::{Figure, Shape};
use super::labels::Labels;
use super::measure::Measure;
use crate::formats::server::prometheus::Engine;
use crate::table::Text;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct ServedModel {
    pub engine: Engine,
    /// The label `model_name`.
    pub name: Option<Text>,
}

pub type Reading = BTreeMap<ServedModel, ModelReading>;

/// The same in each scrape of a server.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct SeriesId {
    pub figure: Figure,
    pub labels: Text,
}

/// Where a sample is in its file.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct SamplePlace {
    pub line: i64,
    pub part: i64,
}

pub struct MetricSeries {
    pub figure: Figure,
    pub labels: Rc<Labels>,
    pub first_sample: SamplePlace,
    /// Which of the figure's names it has.
    pub preference: usize,
    pub created: Option<f64>,
    pub measure: Measure,
}

impl MetricSeries {
    pub fn id(&self) -> SeriesId {
        SeriesId { figure: self.figure, labels: self.labels.identity.clone() }
    }

    /// The value of the label that splits its figure.
    pub fn part(&self) -> Option<&Text> {
        self.labels.get(self.figure.split_by()?)
    }

    /// Whether it has one of its figure's earlier names.
    pub fn has_old_name(&self) -> bool {
        self.preference > 0
    }

    pub fn is_gauge(&self) -> bool {
        self.figure.shape() == Shape::Gauge
    }

    pub fn was_reset_since(&self, earlier: &Self) -> bool {
        let is_recreated = matches!((self.created, earlier.created), (Some(now), Some(then)) if now != then);
        is_recreated || self.measure.has_fallen_from(&earlier.measure)
    }
}

#[derive(Default)]
pub struct ModelReading {
    pub series: BTreeMap<SeriesId, MetricSeries>,
}

impl ModelReading {
    pub fn first_sample(&self) -> SamplePlace {
        self.series.values().map(|series| series.first_sample).min().unwrap_or_default()
    }

    /// The highest of a gauge's series.
    pub fn highest(&self, figure: Figure) -> Option<f64> {
        self.of(figure).filter_map(|series| series.measure.value).reduce(f64::max)
    }

    pub fn of(&self, figure: Figure) -> impl Iterator<Item = &MetricSeries> {
        self.series.values().filter(move |series| series.figure == figure)
    }

    pub fn has(&self, figure: Figure) -> bool {
        self.of(figure).next().is_some()
    }
}
