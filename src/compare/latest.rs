//! `last:N`: the lake's latest measurements as one baseline, whatever their commits.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::measurement::{Measurement, Origin};
use super::pair::Pair;
use super::side::Gathered;
use crate::measure::Kind;
use crate::table::Text;

impl Gathered {
    /// Drops the measurements that the other side has too, and gives the file and line of each.
    pub fn take_out(&mut self, other: &Self) -> HashSet<(Text, Option<i64>)> {
        let ids: HashSet<u64> = other.measured.iter().map(|one| one.id).collect();
        let shared = self.measured.extract_if(.., |one| ids.contains(&one.id));
        shared.map(|one| (one.origin.source_file.clone(), one.source_line)).collect()
    }

    /// Of each setup, goes back from the latest measurement until it has enough or meets one that is outdated. That
    /// is asked by kind, file and line. A run that did not do its work is no baseline.
    pub fn keep_latest(&mut self, how_many: usize, is_outdated: impl Fn(Kind, &Text, Option<i64>) -> bool) {
        self.measured.sort_by_key(|one| one.started_at);
        let mut wanted = HashMap::new();
        let mut kept = Vec::new();
        for mut one in self.measured.drain(..).rev() {
            let still_wanted = wanted.entry((history_of(&one), one.load.name.clone())).or_insert(how_many);
            if is_outdated(one.kind, &one.origin.source_file, one.source_line) {
                *still_wanted = 0;
            }
            if *still_wanted > 0 && one.traffic().is_none_or(|traffic| traffic.flaw.is_none()) {
                *still_wanted -= 1;
                // Nothing changed across these commits, so they may be pooled.
                one.origin = Arc::new(Origin { commit: None, ..Origin::clone(&one.origin) });
                kept.push(one);
            }
        }
        self.measured = kept;
    }
}

fn history_of(one: &Measurement) -> (Kind, Text, Option<Text>) {
    (one.kind, one.origin.system_id.clone(), one.traffic().and_then(|traffic| traffic.workload.clone()))
}

/// A lake holds many systems and workloads, and NEW need not have run them all. Of one that it ran, it needs each load.
pub fn drop_other_histories(alone: &mut Vec<Pair>, compared: &[Pair]) {
    let run: HashSet<_> = compared.iter().flat_map(|pair| &pair.members.base).map(|one| history_of(one)).collect();
    if !run.is_empty() {
        alone.retain(|pair| pair.members.base.first().is_none_or(|one| run.contains(&history_of(one))));
    }
}
