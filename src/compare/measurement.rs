//! Load tests, cold starts and boots in the one shape that pairing and judging need.

use std::sync::Arc;

use crate::formats::Tags;
use crate::measure::{Kind, Metric};
use crate::silver::identity::Model;
use crate::silver::identity::evidence::Shape;
use crate::stats::difference::Share;
use crate::table::{Text, Time};

#[derive(Clone, Copy, Debug)]
pub enum Reading {
    Figure(f64),
    Share(Share),
}

impl Reading {
    /// A run in which nothing completed reports zeros, which are no measurement.
    pub fn figure(value: Option<f64>) -> Option<Self> {
        let value = value?;
        if value > 0.0 { Some(Self::Figure(value)) } else { None }
    }

    pub fn share(events: i64, others: i64) -> Option<Self> {
        let (events, trials) = (events as f64, events as f64 + others as f64);
        if trials > 0.0 && (0.0..=trials).contains(&events) {
            Some(Self::Share(Share { events, trials }))
        } else {
            None
        }
    }

    pub fn whether(happened: bool) -> Self {
        Self::Share(Share { events: f64::from(u8::from(happened)), trials: 1.0 })
    }
}

/// What a measurement says of the system that it measured.
#[derive(Clone, Default, PartialEq)]
pub struct Origin {
    /// Equal for the measurements of a side that may be pooled, if their commits are.
    pub system_id: Text,
    pub commit: Option<Text>,
    pub model: Option<Model>,
    /// Those that are about the system.
    pub tags: Tags,
    /// What is left of its path.
    pub words: Vec<Text>,
    pub source_file: Text,
    /// Its side was given as a path, or its path is what sets it apart in the lake.
    pub is_known_by_path: bool,
}

/// Less whatever part of it is being compared.
#[derive(Clone, Default)]
pub struct Load {
    pub name: Option<Text>,
    /// Only for their order. Infinite if there was no limit.
    pub rate: f64,
    pub concurrency: i64,
}

/// What only a load test has.
#[derive(Default)]
pub struct Traffic {
    pub workload: Option<Text>,
    pub shape: Shape,
    pub planned_output_tokens: Option<f64>,
    /// Whether all requests were sent at once, so that their number is the load.
    pub is_burst: bool,
    /// Only runs of one kind are compared, and `None` is a served run.
    pub offline_kind: Option<&'static str>,
    pub sent: Option<i64>,
    pub seed: Option<Text>,
    pub prompt_tokens: Option<i64>,
    /// Why the run is not sound.
    pub flaw: Option<Text>,
}

/// One independent repeat: a load-test run, a cold request, or a boot.
pub struct Measurement {
    pub kind: Kind,
    /// Of its content: equal in any lake and under any path.
    pub id: u64,
    pub origin: Arc<Origin>,
    pub started_at: Option<Time>,
    pub source_line: Option<i64>,
    pub load: Load,
    pub traffic: Option<Box<Traffic>>,
    pub readings: Vec<(Metric, Reading)>,
}

impl Measurement {
    fn reading(&self, metric: Metric) -> Option<Reading> {
        self.readings.iter().find(|(own, _)| *own == metric).map(|(_, reading)| *reading)
    }

    pub fn figure(&self, metric: Metric) -> Option<f64> {
        match self.reading(metric)? {
            Reading::Figure(value) => Some(value),
            Reading::Share(_) => None,
        }
    }

    pub fn share(&self, metric: Metric) -> Option<Share> {
        match self.reading(metric)? {
            Reading::Figure(_) => None,
            Reading::Share(share) => Some(share),
        }
    }

    pub fn failed_share(&self) -> f64 {
        self.share(Metric::FailedShare).map_or(0.0, |share| share.value())
    }

    pub fn offline_kind(&self) -> Option<&'static str> {
        self.traffic()?.offline_kind
    }

    pub fn traffic(&self) -> Option<&Traffic> {
        self.traffic.as_deref()
    }
}
