//! One metric's level night by night, at one load or over several.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use itertools::Itertools;

use super::history::History;
use super::nights::Night;
use crate::measure::Kind;
use crate::stats::Sample;
use crate::stats::steps::{noise, without_blips};

/// Loads up to this many times noisier than the typical one count in full, since noise is itself measured roughly.
const LIKE_NOISE: f64 = 1.5;

#[derive(Clone, Default)]
pub struct Series {
    /// The nights that have a level, from the oldest.
    pub nights: Vec<usize>,
    pub levels: Vec<f64>,
}

impl Series {
    /// One for each of the history's loads. `metric` is a place in its list.
    pub fn by_load(history: &History, nights: &[Night], metric: usize) -> Vec<Self> {
        let mut by_load = vec![Self::default(); history.loads.len()];
        for (index, night) in nights.iter().enumerate() {
            let mut totals = BTreeMap::<usize, (f64, u32)>::new();
            for observation in &night.observations {
                if let Some(level_sum) = observation.level_sums[metric] {
                    let (sum, n) = totals.entry(observation.load).or_default();
                    (*sum, *n) = (*sum + level_sum, *n + observation.n);
                }
            }
            for (load, (sum, n)) in totals {
                // Runs of an unknown load are not known to be repeats.
                if n == 1 || history.kind != Kind::LoadTest || history.loads[load].name.is_some() {
                    by_load[load].nights.push(index);
                    by_load[load].levels.push(sum / f64::from(n));
                }
            }
        }
        by_load
    }

    pub fn without_blips(&self) -> Self {
        Self { nights: self.nights.clone(), levels: without_blips(&self.levels) }
    }

    pub fn within(&self, nights: &Range<usize>) -> Self {
        let points = self.points_of(nights);
        Self { nights: self.nights[points.clone()].to_vec(), levels: self.levels[points].to_vec() }
    }

    pub fn levels_within(&self, nights: &Range<usize>) -> &[f64] {
        &self.levels[self.points_of(nights)]
    }

    fn points_of(&self, nights: &Range<usize>) -> Range<usize> {
        let first_from = |start: usize| self.nights.partition_point(|&night| night < start);
        first_from(nights.start)..first_from(nights.end)
    }

    /// What the loads do together, with a noisy one counting for less. Each is set against the others on the nights
    /// that they share, so that a load which comes or goes is no step. One that shares no night is left out.
    pub fn pooled(loads: &[&Self]) -> Self {
        let typical_noise = loads.iter().map(|load| noise(&load.levels)).collect::<Sample>().median().unwrap_or(0.0);
        let mut totals = BTreeMap::<usize, (f64, f64)>::new();
        for load in loads.iter().sorted_by_key(|load| Reverse(load.nights.len())) {
            let points = || load.nights.iter().zip(&load.levels);
            let gaps =
                points().filter_map(|(night, level)| totals.get(night).map(|(sum, weight)| level - sum / weight));
            let Some(offset) = mean(&gaps.collect_vec()).or(totals.is_empty().then_some(0.0)) else { continue };
            let own_weight = noise(&load.levels).max(LIKE_NOISE * typical_noise).powi(-2);
            for (&night, level) in points() {
                let (sum, weight) = totals.entry(night).or_default();
                (*sum, *weight) = (*sum + own_weight * (level - offset), *weight + own_weight);
            }
        }
        let (nights, levels) = totals.into_iter().map(|(night, (sum, weight))| (night, sum / weight)).unzip();
        Self { nights, levels }
    }
}

pub fn mean(levels: &[f64]) -> Option<f64> {
    if levels.is_empty() { None } else { Some(levels.iter().sum::<f64>() / levels.len() as f64) }
}
