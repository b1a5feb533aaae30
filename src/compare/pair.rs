//! Both sides' measurements of one setup.

use std::collections::BTreeMap;

use super::measurement::Measurement;
use super::sides::{SideName, Sides};
use crate::measure::Kind;

/// Some measurements of each side. A side may have none.
pub type Members<'a> = Sides<Vec<&'a Measurement>>;

impl<'a> Members<'a> {
    pub fn all(&self) -> impl Iterator<Item = &'a Measurement> + Clone {
        self.base.iter().chain(&self.new).copied()
    }

    pub fn has_both_sides(&self) -> bool {
        !self.base.is_empty() && !self.new.is_empty()
    }

    pub fn grouped_by<K: Ord>(&self, key: impl Fn(&'a Measurement) -> K) -> BTreeMap<K, Self> {
        let mut groups = BTreeMap::<K, Self>::new();
        for side in SideName::BOTH {
            for &member in self.of(side) {
                groups.entry(key(member)).or_default().of_mut(side).push(member);
            }
        }
        groups
    }
}

pub struct Pair<'a> {
    pub kind: Kind,
    pub members: Members<'a>,
    labels: Vec<String>,
    pub notes: Vec<String>,
}

impl<'a> Pair<'a> {
    pub fn new(kind: Kind, members: Members<'a>) -> Self {
        Self { kind, members, labels: Vec::new(), notes: Vec::new() }
    }

    pub fn setup(&self) -> String {
        if self.labels.is_empty() { "unknown setup".into() } else { self.labels.join(", ") }
    }

    /// A narrower setup, with some of the measurements.
    pub fn part(&self, labels: impl IntoIterator<Item = String>, members: Members<'a>) -> Self {
        let labels = self.labels.iter().cloned().chain(labels).collect();
        Self { kind: self.kind, members, labels, notes: self.notes.clone() }
    }
}
