//! Finds the changes of one history, over all its metrics.

use itertools::Itertools;

use super::change::{Change, Suspicion};
use super::history::History;
use super::nights::Night;
use super::search::{Break, Search};
use super::series::Series;
use crate::silver::loadtest::soundness::Limit;
use crate::stats::steps::LASTING;

pub const MIN_CHANGE: Limit = Limit { rule: "performance_changed", name: "min_change", default: 0.03 };
/// The chance of a false alarm that all tests of one history share.
const FALSE_ALARM: f64 = 0.01;

pub struct Timeline<'a> {
    pub history: &'a History,
    pub nights: Vec<Night<'a>>,
    /// By night, then metric.
    pub changes: Vec<Change>,
    pub suspicions: Vec<Suspicion>,
    /// Whether any load was measured on enough nights to show a change.
    pub is_long_enough: bool,
}

impl<'a> Timeline<'a> {
    pub fn of(history: &'a History, min_change: f64) -> Self {
        let nights = Night::all(history);
        let mut searches = Vec::new();
        if nights.len() >= 2 * LASTING {
            let search =
                |(at, &metric)| Search::new(metric, Series::by_load(history, &nights, at), nights.len(), min_change);
            searches.extend(history.metrics.iter().enumerate().filter_map(search));
        }
        let n_tested = searches.iter().filter(|search| search.varies()).count().max(1);
        let mut breaks = searches.iter().map(|search| search.breaks(FALSE_ALARM / n_tested as f64)).collect_vec();
        align(&mut breaks);

        let mut changes = Vec::new();
        let mut suspicions = Vec::new();
        for (search, breaks) in searches.iter().zip(breaks) {
            let breaks = merged(breaks);
            changes.extend(search.changes(&breaks));
            suspicions.extend(search.suspicion(breaks.last().map_or(0, |last| last.at)));
        }
        changes.sort_by_key(Change::first_after);
        Self { history, nights, changes, suspicions, is_long_enough: !searches.is_empty() }
    }
}

/// One cause moves several metrics and loads at once. So a step whose night is in doubt takes that of a surer one.
fn align(by_metric: &mut [Vec<Break>]) {
    let mut settled = Vec::new();
    for one in by_metric.iter_mut().flatten().sorted_by_key(|one| one.plausible.clone().count()) {
        match settled.iter().find(|(at, _)| one.plausible.contains(at)) {
            Some((at, plausible)) => (one.at, one.plausible) = (*at, Clone::clone(plausible)),
            None => settled.push((one.at, one.plausible.clone())),
        }
    }
}

/// In order, with the loads that moved the same way on one night together.
fn merged(mut breaks: Vec<Break>) -> Vec<Break> {
    breaks.sort_by_key(|one| (one.at, one.rises));
    breaks.dedup_by(|later, kept| {
        let is_same = (later.at, later.rises) == (kept.at, kept.rises);
        if is_same {
            kept.loads = kept.loads.iter().chain(&later.loads).copied().sorted().dedup().collect();
        }
        is_same
    });
    breaks
}
