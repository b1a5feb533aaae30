//! Load tests, cold starts and boots in the one shape that pairing and judging need.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::stats::difference::Share;
use crate::table::Text;

/// A kind of measurement. Only measurements of one kind are compared.
pub struct Kind {
    pub name: &'static str,
    /// What one measurement is called.
    pub unit: &'static str,
    /// The facets that partners have in common. Any other facet only tells the systems within a side apart.
    pub keys: &'static [Key],
    pub metrics: Vec<Metric>,
}

pub struct Key {
    pub facet: &'static str,
    /// If both sides are picked by one of these columns, the facet is what is being compared.
    pub columns: &'static [&'static str],
    /// Whether a side that does not say may be taken to have the only value there is.
    pub may_be_assumed: bool,
}

pub struct Metric {
    pub name: String,
    pub role: Role,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Decides,
    /// Decides if it is a large part of the kind's first metric, or if that is unknown.
    Phase,
    Shown,
    /// Only there if `--metric` names it.
    OnRequest,
    /// The share of cold requests that had to wait for a boot.
    Misses,
    /// Always decides, as does the next.
    Failures,
    OutputLength,
}

impl Metric {
    pub fn is_higher_better(&self) -> bool {
        self.role == Role::OutputLength || self.name.ends_with("_per_s") || self.name.ends_with("_tok_s")
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Reading {
    Unknown,
    Figure(f64),
    Share(Share),
}

impl Reading {
    /// A run in which nothing completed reports zeros, which are no measurement.
    pub fn figure(value: Option<f64>) -> Self {
        value.filter(|&value| value > 0.0).map_or(Self::Unknown, Self::Figure)
    }

    pub fn share(events: Option<i64>, others: Option<i64>) -> Self {
        let counts = events.zip(others).map(|(events, others)| (events as f64, events as f64 + others as f64));
        let counts = counts.filter(|&(events, trials)| trials > 0.0 && (0.0..=trials).contains(&events));
        counts.map_or(Self::Unknown, |(events, trials)| Self::Share(Share { events, trials }))
    }

    pub fn whether(happened: bool) -> Self {
        Self::share(Some(happened.into()), Some((!happened).into()))
    }

    pub fn as_figure(self) -> Option<f64> {
        if let Self::Figure(value) = self { Some(value) } else { None }
    }

    pub fn as_share(self) -> Option<Share> {
        if let Self::Share(share) = self { Some(share) } else { None }
    }
}

/// What is known of a measurement's setup, by name.
pub type Facets = BTreeMap<Text, Text>;

/// The mean lengths of a load test's requests, in tokens: planned ones if there are any.
#[derive(Clone, Copy, Debug, Default)]
pub struct Lengths {
    pub prompt: Option<f64>,
    pub output: Option<f64>,
    pub is_output_planned: bool,
}

/// One independent repeat: a load-test run, a cold request, or a boot.
#[derive(Clone)]
pub struct Measurement {
    pub kind: &'static Kind,
    /// Of its content: equal in any lake and under any path.
    pub id: u64,
    pub facets: Arc<Facets>,
    pub lengths: Lengths,
    /// In the order of the kind's metrics.
    pub readings: Vec<Reading>,
}

impl Measurement {
    pub fn facet(&self, name: &str) -> Option<&Text> {
        self.facets.get(name)
    }

    pub fn failed_share(&self) -> f64 {
        let failures = self.kind.metrics.iter().position(|metric| metric.role == Role::Failures);
        failures.and_then(|at| self.readings[at].as_share()).map_or(0.0, |share| share.value())
    }
}
