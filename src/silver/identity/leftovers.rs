//! Takes out the words that only the runs together can explain: names of workloads, of loads, of repeats and of runs.
//! A word that no rule explains stays, and keeps its runs apart.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::hash::Hash;

use itertools::Itertools;

use super::name::{Word, is_workload_name};
use crate::stats::Sample;
use crate::table::Text;

/// From this many on, `1, 2, 3` numbers repeats. `1` and `2` could be two settings.
const FEWEST_NUMBERED: usize = 3;
/// How far two names' figures at one load may differ, if they are to be one system.
const SAME_THROUGHPUT: f64 = 0.03;
const SAME_LATENCY: f64 = 0.10;

/// One run of a model, as far as its words are concerned.
pub struct Worded {
    /// Equal for runs whose tags and server settings are.
    pub traits: usize,
    /// Equal for runs whose traits are, apart from those that the user stated.
    pub unstated_traits: usize,
    pub has_stated_traits: bool,
    pub words: Vec<Word>,
    pub spells_load: bool,
    pub workload: Option<usize>,
    pub load: Option<Text>,
    /// The commit, and the tags that say which repeat it is.
    pub occasion: Text,
    pub requests_per_s: Option<f64>,
    pub latencies: [Option<f64>; 2],
}

impl Worded {
    pub fn words_where(&self, is_wanted: impl Fn(&Word) -> bool) -> Vec<Text> {
        self.words.iter().filter(|word| is_wanted(word)).map(|word| word.lower.clone()).collect()
    }

    fn point(&self) -> (Option<usize>, Option<Text>) {
        (self.workload, self.load.clone())
    }
}

pub fn explain(runs: &mut [Worded]) {
    drop_names_of_workloads(runs);
    drop_names_of_loads(runs);
    drop_numbers_of_repeats(runs);
    let depths: BTreeSet<usize> = runs.iter().flat_map(|run| &run.words).map(|word| word.depth).collect();
    for depth in depths.into_iter().rev() {
        drop_names_of_runs(runs, depth);
        drop_labels_that_tags_describe(runs, depth);
    }
}

/// The runs whose traits and words are equal but for one word, each with its own word there.
struct Slot<'a> {
    /// The word before the slot, in the same name.
    after: Option<&'a Word>,
    fillers: Vec<(usize, &'a Word)>,
}

fn slots(runs: &[Worded]) -> Vec<Slot<'_>> {
    let mut slots = BTreeMap::<_, Slot>::new();
    for (index, run) in runs.iter().enumerate() {
        for (at, word) in run.words.iter().enumerate().filter(|(_, word)| !word.is_certain) {
            let lower = |words: &'_ [Word]| words.iter().map(|word| word.lower.clone()).collect_vec();
            let around = (run.traits, lower(&run.words[..at]), lower(&run.words[at + 1..]));
            let after = run.words[..at].last().filter(|before| before.depth == word.depth);
            slots.entry(around).or_insert(Slot { after, fillers: Vec::new() }).fillers.push((index, word));
        }
    }
    slots.into_values().filter(|slot| !slot.fillers.iter().map(|(_, word)| &word.lower).all_equal()).collect()
}

/// The words that stand, in some slot, one to one for a value of the runs, and never go with another value. Each has
/// the number of slots in which it does.
fn standing_for<V: Clone + Eq + Hash>(
    runs: &[Worded],
    value: impl Fn(&Worded) -> Option<V>,
) -> HashMap<(usize, Text), usize> {
    let mut values_of = HashMap::<_, HashSet<V>>::new();
    for run in runs {
        for word in &run.words {
            values_of.entry(word.in_its_place()).or_default().extend(value(run));
        }
    }
    let mut n_slots = HashMap::new();
    for slot in slots(runs) {
        let words = slot.fillers.iter().map(|(_, word)| word.in_its_place()).unique().collect_vec();
        let is_one_to_one = words.iter().all(|word| values_of[word].len() == 1)
            && words.iter().flat_map(|word| &values_of[word]).all_unique();
        if is_one_to_one {
            for word in words {
                *n_slots.entry(word).or_default() += 1;
            }
        }
    }
    n_slots
}

/// Such as `short` and `long`. One slot alone could be two systems that each ran a workload of their own, so it must
/// be a usual name, or that of a file.
fn drop_names_of_workloads(runs: &mut [Worded]) {
    let n_slots = standing_for(runs, |run| run.workload);
    for run in runs {
        run.words.retain(|word| match n_slots.get(&word.in_its_place()) {
            None => true,
            Some(1) => !is_workload_name(&word.lower) && !word.is_of_file,
            Some(_) => false,
        });
    }
}

/// Such as `low` and `high` under each of two systems, or `bs8` and `bs32` at those concurrencies.
fn drop_names_of_loads(runs: &mut [Worded]) {
    let n_slots = standing_for(runs, |run| run.load.clone());
    for run in runs {
        run.words.retain(|word| match n_slots.get(&word.in_its_place()) {
            None => true,
            Some(1) => !word.echoes_load,
            Some(_) => false,
        });
    }
}

/// Such as `baseline_1` to `baseline_3`.
fn drop_numbers_of_repeats(runs: &mut [Worded]) {
    let mut numbered = Vec::new();
    for slot in slots(runs) {
        let numbers: Option<BTreeSet<usize>> = slot.fillers.iter().map(|(_, word)| word.lower.parse().ok()).collect();
        let Some(numbers) = numbers else { continue };
        let counts_up = numbers.iter().copied().eq(0..numbers.len()) || numbers.iter().copied().eq(1..=numbers.len());
        let is_last = slot.fillers.iter().all(|(run, word)| runs[*run].words.last() == Some(word));
        // Under a folder such as `draft_tokens`, the names `1`, `2` and `3` are its values.
        let is_named = slot.after.is_some() || slot.fillers.iter().all(|(_, word)| word.is_of_file);
        // But nobody writes a value as `001`.
        let is_serial = slot.fillers.iter().any(|(_, word)| word.lower.len() > 1 && word.lower.starts_with('0'));
        if counts_up && numbers.len() >= FEWEST_NUMBERED && is_last && (is_named || is_serial) {
            numbered.extend(slot.fillers.iter().map(|(run, _)| *run));
        }
    }
    for run in numbered {
        runs[run].words.pop();
    }
}

fn is_at(depth: usize) -> impl Fn(&Word) -> bool {
    move |word| word.depth == depth && !word.is_certain
}

/// Where every run has a name of its own and no load was run twice, those are the runs' names.
fn drop_names_of_runs(runs: &mut [Worded], depth: usize) {
    let is_name = is_at(depth);
    let groups = runs.iter_mut().into_group_map_by(|run| (run.traits, run.words_where(|word| !is_name(word))));
    for group in groups.into_values() {
        // Names that spell their load need no more to tell two runs apart.
        let fewest = if group.iter().any(|run| run.spells_load) { 3 } else { 2 };
        let is_one_sweep = group.len() >= fewest && group.iter().map(|run| run.point()).all_unique();
        let has_own_workloads = group.iter().map(|run| run.workload).all_unique();
        if is_one_sweep && !has_own_workloads && group.iter().map(|run| run.words_where(&is_name)).all_unique() {
            for run in group {
                run.words.retain(|word| !is_name(word));
            }
        }
    }
}

/// Where one-word labels such as `G1` and `G2` were given different tags, the tags say what the labels mean. Labels
/// with equal tags are then one system, unless their figures say otherwise.
fn drop_labels_that_tags_describe(runs: &mut [Worded], depth: usize) {
    let is_label = is_at(depth);
    let labelled = runs.iter_mut().filter(|run| run.has_stated_traits && run.words_where(&is_label).len() == 1);
    let groups = labelled.into_group_map_by(|run| (run.unstated_traits, run.words_where(|word| !is_label(word))));
    for group in groups.into_values() {
        if group.iter().map(|run| run.traits).all_equal() {
            continue;
        }
        for tagged_alike in group.into_iter().into_group_map_by(|run| run.traits).into_values() {
            if figures_agree(&tagged_alike) {
                for run in tagged_alike {
                    run.words.retain(|word| !is_label(word));
                }
            }
        }
    }
}

/// At each load that two names both ran.
fn figures_agree(runs: &[&mut Worded]) -> bool {
    let points = runs.iter().into_group_map_by(|run| (run.point(), &run.occasion));
    points.into_values().all(|at_point| {
        let by_name = at_point.into_iter().into_group_map_by(|run| run.words_where(|_| true));
        let is_within = |figure: fn(&Worded) -> Option<f64>, slack: f64| {
            let means =
                by_name.values().filter_map(|runs| runs.iter().map(|run| figure(run)).collect::<Sample>().mean());
            means.minmax().into_option().is_none_or(|(low, high)| high <= low * (1.0 + slack))
        };
        is_within(|run| run.requests_per_s, SAME_THROUGHPUT)
            && is_within(|run| run.latencies[0], SAME_LATENCY)
            && is_within(|run| run.latencies[1], SAME_LATENCY)
    })
}
