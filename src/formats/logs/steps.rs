//! The figures that the steps of one boot logged.

use std::collections::BTreeMap;

use super::event::Event;
use crate::stats::round;
use crate::table::Text;

#[derive(Default)]
pub struct Steps {
    /// The engine's, without a `v`.
    pub version: Option<Text>,
    /// By event, and the process that logged it.
    values: BTreeMap<Event, BTreeMap<Option<Text>, Vec<f64>>>,
}

impl Steps {
    pub fn add(&mut self, event: Event, process: Option<Text>, value: Option<f64>) {
        self.values.entry(event).or_default().entry(process).or_default().extend(value);
    }

    pub fn has(&self, event: Event) -> bool {
        self.values.contains_key(&event)
    }

    /// False if the version is unknown.
    pub fn is_at_least(&self, major: u32, minor: u32) -> bool {
        let Some(version) = &self.version else { return false };
        let mut numbers = version.split('.').map(|number| number.parse::<u32>().ok());
        match (numbers.next().flatten(), numbers.next().flatten()) {
            (Some(its_major), Some(its_minor)) => (its_major, its_minor) >= (major, minor),
            _ => false,
        }
    }

    pub fn largest(&self, event: Event) -> Option<f64> {
        self.by_process(event).flatten().copied().reduce(f64::max)
    }

    /// For the room in a KV cache: every rank must hold its part of each request.
    pub fn smallest(&self, event: Event) -> Option<f64> {
        self.by_process(event).flatten().copied().reduce(f64::min)
    }

    /// The figure, if all lines that give it agree.
    pub fn undisputed(&self, event: Event) -> Option<f64> {
        self.largest(event).filter(|&largest| self.smallest(event) == Some(largest))
    }

    /// One process does its steps in turn, and ranks work side by side.
    pub fn slowest_rank(&self, event: Event) -> Option<f64> {
        if self.are_ranks_unnamed(event) {
            return self.largest(event);
        }
        self.by_process(event).map(|seconds| round(seconds.iter().sum(), 6)).reduce(f64::max)
    }

    /// How often one rank logged it.
    pub fn count_per_rank(&self, event: Event) -> usize {
        let count = self.by_process(event).map(Vec::len).max().unwrap_or(0);
        if self.are_ranks_unnamed(event) { count.div_ceil(self.most_models_in_a_process().max(1)) } else { count }
    }

    fn by_process(&self, event: Event) -> impl Iterator<Item = &Vec<f64>> {
        self.values.get(&event).into_iter().flat_map(BTreeMap::values).filter(|values| !values.is_empty())
    }

    /// Whether what looks like one process is several.
    fn are_ranks_unnamed(&self, event: Event) -> bool {
        let sizes = [Event::TensorParallelSize, Event::PipelineParallelSize, Event::DataParallelSize];
        if !sizes.into_iter().any(|size| self.largest(size) > Some(1.0)) {
            return false;
        }
        match self.by_process(Event::ModelMemory).count() {
            0 => self.values.get(&event).is_some_and(|by_process| by_process.keys().all(Option::is_none)),
            1 => self.most_models_in_a_process() > 1,
            _ => false,
        }
    }

    /// Each rank reports its model's memory once.
    fn most_models_in_a_process(&self) -> usize {
        self.by_process(Event::ModelMemory).map(Vec::len).max().unwrap_or(0)
    }
}
