//! Like with like: which measurements of one side are compared with which of the other.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use itertools::Itertools;

use super::measurement::{Key, Kind, Measurement};
use super::side::Side;
use super::{kinds, workload};
use crate::table::Text;

const SIDE_NAMES: [&str; 2] = ["BASE", "NEW"];
/// From this many values on, `1, 2, 3` numbers repeats. `tp=1` and `tp=2` are two systems.
const LEAST_NUMBERED: usize = 3;

/// Measurements of one setup. A side may have none.
#[derive(Clone)]
pub struct Pair<'a> {
    pub kind: &'static Kind,
    /// BASE's and NEW's.
    pub sides: [Vec<&'a Measurement>; 2],
    labels: Vec<String>,
    pub notes: Vec<String>,
}

impl<'a> Pair<'a> {
    pub fn has_both_sides(&self) -> bool {
        self.sides.iter().all(|side| !side.is_empty())
    }

    pub fn setup(&self) -> String {
        if self.labels.is_empty() { "unknown setup".into() } else { self.labels.join(", ") }
    }

    pub fn members(&self) -> impl Iterator<Item = &'a Measurement> + Clone {
        self.sides.iter().flatten().copied()
    }

    /// A narrower setup, with some of the measurements.
    pub fn part(&self, label: Option<String>, sides: [Vec<&'a Measurement>; 2]) -> Self {
        let labels = self.labels.iter().cloned().chain(label).collect();
        Self { kind: self.kind, sides, labels, notes: self.notes.clone() }
    }

    /// By a facet's value in any case of letters, with numbers in their order.
    fn split(&self, facet: &str, value_of: impl Fn(usize, &'a Measurement) -> Option<&'a Text>) -> Vec<Self> {
        let mut parts = BTreeMap::<_, (Option<&Text>, [Vec<_>; 2])>::new();
        for (side, members) in self.sides.iter().enumerate() {
            for (value, alike) in &members.iter().copied().chunk_by(|member| value_of(side, member)) {
                let number = value.and_then(|value| value.replace(',', "").parse().ok()).map(f64::to_bits);
                let part = parts.entry((number, value.map(|value| value.to_lowercase())));
                part.or_insert_with(|| (value, Default::default())).1[side].extend(alike);
            }
        }
        let part = |(value, sides): (Option<&Text>, _)| self.part(value.map(|value| format!("{facet}={value}")), sides);
        parts.into_values().map(part).collect()
    }

    fn values(&self, side: usize, facet: &str) -> BTreeSet<Option<&'a Text>> {
        self.sides[side].iter().map(|member| member.facet(facet)).dedup().collect()
    }
}

pub struct Paired<'a> {
    pub pairs: Vec<Pair<'a>>,
    /// Measurements that both sides named.
    pub n_shared: usize,
}

pub fn pair<'a>(sides: [&Side; 2], measured: [&'a [Measurement]; 2]) -> Paired<'a> {
    let is_compared = |columns: &[&str]| {
        sides.iter().all(|side| side.condition().is_some_and(|picked| columns.contains(&picked.column.as_str())))
    };
    let has_files = sides.iter().any(|side| side.condition().is_none());
    let mut paired = Paired { pairs: Vec::new(), n_shared: 0 };
    for kind in kinds::all() {
        let of_kind = measured.map(|side| side.iter().filter(|member| std::ptr::eq(member.kind, kind)).collect());
        let mut pairs = vec![Pair { kind, sides: of_kind, labels: Vec::new(), notes: Vec::new() }];
        for key in kind.keys.iter().filter(|key| !is_compared(key.columns)) {
            pairs = pairs.iter().flat_map(|pair| by_key(pair, key)).collect();
        }
        if !is_compared(workload::COLUMNS) {
            pairs = pairs.iter().flat_map(workload::split).collect();
        }
        for mut pair in pairs {
            paired.n_shared += separate(&mut pair, has_files);
            paired.pairs.extend(by_system(pair));
        }
    }
    paired.pairs.retain(|pair| pair.members().next().is_some());
    paired
}

/// Unknown pairs with unknown. It pairs with the only known value if its side never says, or if it failed too early to.
fn by_key<'a>(pair: &Pair<'a>, key: &Key) -> Vec<Pair<'a>> {
    let only = pair.members().filter_map(|member| member.facet(key.facet)).all_equal_value().ok();
    let only = only.filter(|_| key.may_be_assumed);
    let is_silent = [0, 1].map(|side| pair.values(side, key.facet).into_iter().eq([None]));
    let mut parts = pair.split(key.facet, |side, member| {
        member.facet(key.facet).or_else(|| only.filter(|_| is_silent[side] || member.failed_share() == 1.0))
    });
    if let Some((only, side)) = only.zip(is_silent.iter().position(|&is_silent| is_silent)) {
        let note = format!("{} does not give its {}, which is taken to be {only}.", SIDE_NAMES[side], key.facet);
        parts.iter_mut().for_each(|part| part.notes.push(note.clone()));
    }
    parts
}

/// A run that is on both sides would pull them together. Returns how many were taken off a side.
fn separate(pair: &mut Pair, has_files: bool) -> usize {
    let [base, new] = pair.sides.each_ref().map(|side| side.iter().map(|member| member.id).collect::<HashSet<_>>());
    let shared: HashSet<_> = base.intersection(&new).collect();
    let has_others = [base.len() > shared.len(), new.len() > shared.len()];
    let is_same = has_others == [false; 2] && !shared.is_empty();
    if is_same && has_files {
        pair.notes.push("Both sides hold the very same measurements.".into());
        return 0;
    }
    for (members, _) in pair.sides.iter_mut().zip(has_others).filter(|(_, has_others)| *has_others || is_same) {
        members.retain(|member| !shared.contains(&member.id));
    }
    shared.len()
}

/// Splits by each facet that tells systems apart within a side, and has a value on both. What is being compared has
/// none in common, so it splits nothing.
fn by_system(pair: Pair) -> Vec<Pair> {
    let setups = pair.members().map(|member| &member.facets).dedup();
    let is_key = |facet: &&Text| pair.kind.keys.iter().any(|key| key.facet == *facet);
    let facets: BTreeSet<&Text> = setups.flat_map(|facets| facets.keys()).filter(|facet| !is_key(facet)).collect();
    // A name is the least telling, and may only repeat what the other facets say.
    for facet in facets.into_iter().sorted_by_key(|facet| *facet == "system") {
        let [base, new] = [0, 1].map(|side| pair.values(side, facet));
        let all = base.union(&new).copied().collect_vec();
        if all.len() > 1 && !base.is_disjoint(&new) && !numbers_repeats(&all) {
            let parts = pair.split(facet, |_, member| member.facet(facet));
            if parts.len() > 1 {
                return parts.into_iter().flat_map(by_system).collect();
            }
        }
    }
    vec![pair]
}

/// Such as `rep1, rep2, rep3`.
fn numbers_repeats(values: &[Option<&Text>]) -> bool {
    let numbered = |value: &Option<&Text>| {
        let value = value.filter(|value| !value.contains('.'))?;
        let stem = value.trim_end_matches(|character: char| character.is_ascii_digit());
        Some((stem.to_owned(), value[stem.len()..].parse::<u32>().ok()?))
    };
    let Some(numbered) = values.iter().map(numbered).collect::<Option<BTreeSet<_>>>() else { return false };
    let follows = |(before, after): (&(String, u32), &(String, u32))| before.0 == after.0 && after.1 - before.1 == 1;
    numbered.len() >= LEAST_NUMBERED && numbered.iter().tuple_windows().all(follows)
}
