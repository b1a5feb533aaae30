//! All that was measured of one system and workload, over time.

use std::ops::RangeInclusive;

use crate::measure::{Kind, Metric};
use crate::plan::words;
use crate::table::{Text, Time};

pub struct History {
    pub kind: Kind,
    pub model: Option<Text>,
    pub system: Text,
    pub system_id: Text,
    pub workload: Option<Text>,
    pub metrics: Vec<Metric>,
    pub loads: Vec<Load>,
    pub observations: Vec<Observation>,
}

/// What has a level of its own within a history: a load, or the conditions of a start.
#[derive(Clone, PartialEq)]
pub struct Load {
    pub name: Option<Text>,
    /// Two harnesses do not measure alike.
    pub harness: Option<Text>,
}

/// Some lines of a landed file.
#[derive(Clone)]
pub struct Place {
    pub file: Text,
    pub lines: RangeInclusive<i64>,
}

/// A run or a boot, or the cold starts of one file and hour.
pub struct Observation {
    /// Its place in [`History::loads`].
    pub load: usize,
    pub commit: Option<Text>,
    pub time: Option<Time>,
    pub place: Place,
    pub n: u32,
    /// For each of [`History::metrics`], the sum of what [`level`] gives.
    pub level_sums: Vec<Option<f64>>,
    pub is_sound: bool,
}

/// The scale on which a metric is averaged and tested. A slowdown multiplies, so it is the logarithm but for a share.
pub fn level(metric: Metric, value: f64) -> Option<f64> {
    if metric.is_share() { Some(value) } else { (value > 0.0).then(|| value.ln()) }
}

pub fn value(metric: Metric, level: f64) -> f64 {
    if metric.is_share() { level } else { level.exp() }
}

/// 0.06 for 6% more, or for a share that rose by 6 points.
pub fn change(metric: Metric, rise_in_level: f64) -> f64 {
    if metric.is_share() { rise_in_level } else { rise_in_level.exp_m1() }
}

impl Place {
    /// Line 0 stands for none.
    pub fn at(file: &Text, line: Option<i64>) -> Self {
        let line = line.unwrap_or(0);
        Self { file: file.clone(), lines: line..=line }
    }

    pub fn line(&self) -> Option<i64> {
        Some(*self.lines.start()).filter(|&line| line > 0)
    }
}

impl History {
    /// The place of a load, which is added if it is new.
    pub(super) fn load(&mut self, load: Load) -> usize {
        self.loads.iter().position(|known| *known == load).unwrap_or_else(|| {
            self.loads.push(load);
            self.loads.len() - 1
        })
    }

    pub fn title(&self) -> String {
        super::words::subject(self.kind, self.model.as_deref(), &self.system, self.workload.as_deref())
    }

    pub(super) fn load_name(&self, load: usize) -> Option<Text> {
        self.loads[load].name.as_deref().map(|name| words::name(name).into())
    }
}
