//! The measurements that no longer say how a system performs.

use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;

use super::find::Timeline;
use super::history::History;
use crate::measure::Kind;
use crate::stats::steps::LASTING;
use crate::table::Text;

/// Those before their history's last change, and those of a load that is no longer run.
#[derive(Default)]
pub struct Outdated(HashMap<(Kind, Text), Vec<RangeInclusive<i64>>>);

impl Outdated {
    pub fn of(histories: &[History], min_change: f64) -> Self {
        let mut outdated = Self::default();
        for history in histories {
            let Timeline { nights, changes, .. } = Timeline::of(history, min_change);
            let since = changes.last().map_or(0, |change| change.first_after());
            let latest = nights.iter().rev().take(LASTING).flat_map(|night| &night.observations);
            let current_loads: HashSet<usize> = latest.map(|one| one.load).collect();
            for (index, night) in nights.iter().enumerate() {
                for one in night.observations.iter().filter(|one| index < since || !current_loads.contains(&one.load)) {
                    outdated.0.entry((history.kind, one.place.file.clone())).or_default().push(one.place.lines.clone());
                }
            }
        }
        outdated
    }

    pub fn has(&self, kind: Kind, file: &Text, line: Option<i64>) -> bool {
        let lines = self.0.get(&(kind, file.clone()));
        lines.is_some_and(|lines| lines.iter().any(|lines| lines.contains(&line.unwrap_or(0))))
    }
}
