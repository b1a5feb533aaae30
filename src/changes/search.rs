//! The steps of one metric: first those that its loads share, and between these any that one load has alone.

use std::ops::{Range, RangeInclusive};

use itertools::Itertools;

use super::change::{Change, Shift, Suspicion, is_worse};
use super::history::change;
use super::series::{Series, mean};
use crate::measure::Metric;
use crate::stats::difference::{Change as Difference, Logs};
use crate::stats::steps::{self, FAR, LASTING, Step, noise};

/// A load that moved clearly less than this share of the one that moved most did not move with it.
const SHARED_MOVE: f64 = 1.0 / 3.0;
/// In standard errors.
const CLEARLY: f64 = 3.0;

/// A step of some loads, by night.
pub struct Break {
    pub at: usize,
    pub plausible: RangeInclusive<usize>,
    pub loads: Vec<usize>,
    pub rises: bool,
}

impl Break {
    fn new(step: &Step, series: &Series, loads: Vec<usize>, rises: bool) -> Self {
        // It came at some time after the last night that was measured.
        let earliest = series.nights[step.plausible.start() - 1] + 1;
        Self { at: series.nights[step.at], plausible: earliest..=series.nights[*step.plausible.end()], loads, rises }
    }
}

/// One metric of one history.
pub struct Search {
    metric: Metric,
    /// By load, as measured.
    measured: Vec<Series>,
    /// The same without blips.
    series: Vec<Series>,
    /// Those with enough nights.
    loads: Vec<usize>,
    n_nights: usize,
    min_change: f64,
}

impl Search {
    pub fn new(metric: Metric, measured: Vec<Series>, n_nights: usize, min_change: f64) -> Option<Self> {
        let loads = measured.iter().positions(|series| series.nights.len() >= 2 * LASTING).collect_vec();
        let series = measured.iter().map(Series::without_blips).collect();
        (!loads.is_empty()).then_some(Self { metric, measured, series, loads, n_nights, min_change })
    }

    /// A share of failures that is always 0 cannot raise a false alarm.
    pub fn varies(&self) -> bool {
        self.series.iter().any(|series| !series.levels.iter().all_equal())
    }

    fn pooled(&self, loads: &[usize]) -> Series {
        Series::pooled(&loads.iter().map(|&load| &self.series[load]).collect_vec())
    }

    pub fn breaks(&self, false_alarm: f64) -> Vec<Break> {
        let has_many_loads = self.loads.len() > 1;
        let mut breaks = self.shared_breaks(if has_many_loads { false_alarm / 2.0 } else { false_alarm });
        if has_many_loads {
            let of_each = false_alarm / 2.0 / self.loads.len() as f64;
            let own = self.loads.iter().flat_map(|&load| self.own_breaks(load, &breaks, of_each)).collect_vec();
            breaks.extend(own);
        }
        breaks
    }

    fn shared_breaks(&self, false_alarm: f64) -> Vec<Break> {
        let pooled = self.pooled(&self.loads);
        let steps = steps::steps(&pooled.levels, false_alarm);
        let bounds = [0].into_iter().chain(steps.iter().map(|step| pooled.nights[step.at])).chain([self.n_nights]);
        let mut breaks = Vec::new();
        for (step, (start, at, end)) in steps.iter().zip(bounds.tuple_windows()) {
            let rises = mean(pooled.levels_within(&(at..end))) > mean(pooled.levels_within(&(start..at)));
            let shifts = self.shifts(&self.loads, &(start..at), &(at..end));
            let movers = movers(&shifts, rises);
            // Loads that stood still only blur the night.
            let sharper = (movers.len() < shifts.len()).then(|| self.pooled(&movers).within(&(start..end)));
            breaks.push(match sharper.and_then(|series| Some((steps::likeliest_step(&series.levels)?, series))) {
                Some((step, series)) => Break::new(&step, &series, movers, rises),
                None => Break::new(step, &pooled, movers, rises),
            });
        }
        breaks
    }

    fn own_breaks(&self, load: usize, shared: &[Break], false_alarm: f64) -> Vec<Break> {
        let inner = shared.iter().filter(|one| one.loads.contains(&load)).map(|one| one.at).sorted();
        let mut breaks = Vec::new();
        for (start, end) in [0].into_iter().chain(inner).chain([self.n_nights]).tuple_windows() {
            let series = self.series[load].within(&(start..end));
            for step in steps::steps(&series.levels, false_alarm * (end - start) as f64 / self.n_nights as f64) {
                let (before, after) = series.levels.split_at(step.at);
                let rises = mean(&after[..LASTING]) > mean(&before[before.len() - LASTING..]);
                breaks.push(Break::new(&step, &series, vec![load], rises));
            }
        }
        breaks
    }

    /// Of the loads that were measured on both sides.
    fn shifts(&self, loads: &[usize], before: &Range<usize>, after: &Range<usize>) -> Vec<Shift> {
        let shift = |&load: &usize| {
            let series = &self.series[load];
            let (before, after) = (series.levels_within(before), series.levels_within(after));
            let error = noise(&series.levels) * (1.0 / before.len() as f64 + 1.0 / after.len() as f64).sqrt();
            Some(Shift { load, before: mean(before)?, after: mean(after)?, error })
        };
        loads.iter().filter_map(shift).collect()
    }

    /// `breaks` are in order.
    pub fn changes(&self, breaks: &[Break]) -> Vec<Change> {
        let mut changes = Vec::new();
        for one in breaks {
            let shares_a_load = |other: &&Break| other.loads.iter().any(|load| one.loads.contains(load));
            let places = breaks.iter().filter(shares_a_load).map(|other| other.at).dedup();
            let (earlier, later): (Vec<_>, Vec<_>) = places.partition(|&at| at < one.at);
            let before = earlier.last().copied().unwrap_or(0)..one.at;
            let mut later_levels =
                later.into_iter().chain([self.n_nights]).tuple_windows().map(|(start, end)| start..end);
            let Some(mut change) = later_levels.next().and_then(|after| self.change(one, &before, &after)) else {
                continue;
            };
            if change.is_regression() {
                let is_back = |level: &Range<usize>| {
                    let size = self.size(&self.shifts(&one.loads, &before, level));
                    size.is_some_and(|size| size.abs() < self.min_change || !is_worse(self.metric, size))
                };
                change.recovered_at = later_levels.find(is_back).map(|level| level.start);
            }
            changes.push(change);
        }
        changes
    }

    fn size(&self, shifts: &[Shift]) -> Option<f64> {
        mean(&shifts.iter().map(Shift::rise).collect_vec()).map(|rise| change(self.metric, rise))
    }

    /// `None` if it is too small to matter.
    fn change(&self, one: &Break, before: &Range<usize>, after: &Range<usize>) -> Option<Change> {
        let loads = self.shifts(&one.loads, before, after);
        let size = self.size(&loads).filter(|size| size.abs() >= self.min_change)?;
        let pooled = self.pooled(&loads.iter().map(|shift| shift.load).collect_vec());
        let (before, after) = (pooled.within(before), pooled.within(after));
        let logs = |side: &Series| Logs::of(side.levels.iter().map(|level| level.exp()));
        let difference = Difference::unpaired(logs(&before)?, logs(&after)?);
        let reach = difference.interval(0.05).map(|(low, high)| (high.ln_1p() - low.ln_1p()) / 2.0);
        let rise = mean(&loads.iter().map(Shift::rise).collect_vec())?;
        Some(Change {
            metric: self.metric,
            loads,
            before: before.nights,
            after: after.nights,
            plausible: one.plausible.clone(),
            size,
            interval: reach.map(|reach| (change(self.metric, rise - reach), change(self.metric, rise + reach))),
            recovered_at: None,
        })
    }

    /// Looks at the level that began on the night `since`.
    pub fn suspicion(&self, since: usize) -> Option<Suspicion> {
        let measured = self.loads.iter().map(|&load| &self.measured[load]).collect_vec();
        let pooled = Series::pooled(&measured);
        let levels = pooled.levels_within(&(since..self.n_nights));
        let (earlier, latest) = levels.split_at(levels.len().checked_sub(LASTING - 1)?);
        let (usual, far) = (mean(&steps::without_blips(earlier))?, FAR * noise(&pooled.levels));
        let is_far_worse = |level: &&f64| {
            let rise = **level - usual;
            rise.abs() > far && change(self.metric, rise).abs() >= self.min_change && is_worse(self.metric, rise)
        };
        let worse = latest.iter().rev().take_while(is_far_worse).copied().collect_vec();
        Some(Suspicion { metric: self.metric, n_nights: worse.len(), size: change(self.metric, mean(&worse)? - usual) })
    }
}

/// The loads that took part in a step: all but those that clearly did not.
fn movers(shifts: &[Shift], rises: bool) -> Vec<usize> {
    let moved = |shift: &Shift| if rises { shift.rise() } else { -shift.rise() };
    let Some(surest) = shifts.iter().max_by(|a, b| (moved(a) / a.error).total_cmp(&(moved(b) / b.error))) else {
        return Vec::new();
    };
    let stood_still = |shift: &Shift| {
        let lag = moved(surest) - moved(shift);
        moved(shift) < SHARED_MOVE * moved(surest) && lag > CLEARLY * surest.error.hypot(shift.error)
    };
    shifts.iter().filter(|shift| !stood_still(shift)).map(|shift| shift.load).collect()
}
