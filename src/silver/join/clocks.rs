//! How far apart two clocks are when a zone is unknown. Every offset is tried, and the runs vote.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashMap;
use itertools::Itertools;

use super::parties::{JoinedRun, Source};
use super::proposals::{Fit, Proposal, Tie};
use super::windows::Window;

const ZONE_STEP_S: f64 = 1800.0;
const MOST_STEPS: i32 = 28;
pub const WIDEST_ZONE_GAP_S: f64 = MOST_STEPS as f64 * ZONE_STEP_S;
/// After so long a pause, the clocks may have been changed or the machines be others.
const LONGEST_PAUSE_S: f64 = 12.0 * 3600.0;
/// Of so many offsets one may fit a run or two by chance. This many must fit sharply before clocks count as apart.
const FEWEST_TO_SHOW_AN_OFFSET: usize = 3;

/// A window as each other zone's clock would show it.
pub fn readings_of(window: Window) -> impl Iterator<Item = (i32, Window)> {
    (-MOST_STEPS..=MOST_STEPS).map(move |steps| (steps, window.shifted(f64::from(steps) * ZONE_STEP_S)))
}

/// The runs and sources whose clocks are apart by one offset.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Sitting<'a> {
    scope: &'a str,
    number: usize,
    are_zones_assumed: [bool; 2],
}

/// How many runs an offset explains. More of the first count for more than any number of the next.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Votes {
    confirmed: usize,
    sharp: usize,
    possible: usize,
    is_linked: bool,
}

/// Keeps the timed proposals that need no offset, or have the one on which their sitting agrees.
pub fn at_agreed_offsets<'a, 'b>(
    proposals: &'b [Proposal<'a>],
    runs: &[JoinedRun],
    sources: &[Source],
) -> Vec<&'b Proposal<'a>> {
    let numbers = sitting_numbers(proposals, runs);
    let sitting = |proposal: &Proposal<'a>| Sitting {
        scope: proposal.scope,
        number: numbers[proposal.run],
        are_zones_assumed: [&runs[proposal.run].party, &sources[proposal.source].party]
            .map(|party| party.is_zone_assumed),
    };
    let mut votes = HashMap::<Sitting, BTreeMap<i32, Votes>>::default();
    for of_run in proposals.chunk_by(|a, b| a.run == b.run) {
        let best_first =
            of_run.iter().filter(|proposal| may_vote(proposal)).sorted_by_key(|proposal| Reverse(proposal.fit));
        for proposal in best_first.unique_by(|proposal| (proposal.offset, sitting(proposal))) {
            let Some(offset) = proposal.offset else { continue };
            let votes = votes.entry(sitting(proposal)).or_default().entry(offset).or_default();
            votes.confirmed += usize::from(proposal.fit >= Fit::Confirmed);
            votes.sharp += usize::from(proposal.fit == Fit::Sharp);
            votes.possible += 1;
            votes.is_linked = proposal.tie == Tie::Linked;
        }
    }
    let agreed: HashMap<_, _> =
        votes.into_iter().filter_map(|(sitting, votes)| Some((sitting, winner(votes)?))).collect();
    let is_agreed =
        |proposal: &Proposal<'a>| proposal.offset.is_none_or(|own| agreed.get(&sitting(proposal)) == Some(&own));
    proposals.iter().filter(|proposal| proposal.window.is_some() && is_agreed(proposal)).collect()
}

fn may_vote(proposal: &Proposal) -> bool {
    proposal.fit >= Fit::Open || (matches!(proposal.fit, Fit::Short | Fit::Shared) && proposal.tie == Tie::Linked)
}

fn winner(votes: BTreeMap<i32, Votes>) -> Option<i32> {
    let mut best_first = votes.into_iter().sorted_by_key(|&(_, votes)| Reverse(votes));
    let (offset, best) = best_first.next()?;
    let others = best_first.map(|(_, votes)| votes).collect_vec();
    let is_shown = best.sharp >= FEWEST_TO_SHOW_AN_OFFSET && others.iter().all(|other| best.sharp > 2 * other.sharp);
    let is_alone = others.first().is_none_or(|&next| best > next);
    if is_alone && (offset == 0 || best.is_linked || is_shown) { Some(offset) } else { None }
}

/// For each run, a number that the runs of its scope share while no long pause comes between them.
fn sitting_numbers(proposals: &[Proposal], runs: &[JoinedRun]) -> Vec<usize> {
    let shifted = proposals.iter().filter(|proposal| proposal.offset.is_some()).dedup_by(|a, b| a.run == b.run);
    let timed = shifted.filter_map(|proposal| Some((proposal.scope, runs[proposal.run].party.window?, proposal.run)));
    let in_order = timed.sorted_by(|a, b| a.0.cmp(b.0).then(a.1.from.total_cmp(&b.1.from)));
    let mut numbers = vec![0; runs.len()];
    for ((_, earlier, before), (_, later, run)) in in_order.tuple_windows() {
        numbers[run] = numbers[before] + usize::from(later.from - earlier.to > LONGEST_PAUSE_S);
    }
    numbers
}
