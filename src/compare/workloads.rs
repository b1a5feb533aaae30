//! Finds each workload's partner on the other side. Failures skew a run's lengths, and a server that cuts replies
//! short changes them: neither may cost the run its partner.

use itertools::Itertools;

use super::measurement::{Measurement, Traffic};
use super::pair::{Members, Pair};
use super::sides::{SideName, Sides};
use super::subject::Subject;
use crate::silver::identity::{Likeness, hides_its_lengths};

/// One side's runs of one workload.
struct Batch<'a> {
    runs: Vec<&'a Measurement>,
    /// Of the run with the median prompts.
    typical: &'a Traffic,
}

fn batches<'a>(runs: &[&'a Measurement]) -> Vec<Batch<'a>> {
    let workload = |run: &&'a Measurement| run.traffic().and_then(|traffic| traffic.workload.as_ref());
    let mut batches = Vec::new();
    for (_, runs) in &runs.iter().copied().sorted_by_key(workload).chunk_by(workload) {
        let runs = runs.collect_vec();
        let traffic = runs.iter().filter_map(|&run| run.traffic());
        let mut clearest = traffic.min_set_by_key(|traffic| hides_its_lengths(&traffic.shape));
        clearest.sort_by_key(|traffic| traffic.shape.prompt.mean.map(f64::to_bits));
        batches.push(Batch { typical: clearest[clearest.len() / 2], runs });
    }
    batches
}

/// The runs that are compared as one workload.
struct Match<'a> {
    members: Members<'a>,
    /// BASE's if it has any, since NEW's may be cut short.
    typical: &'a Traffic,
}

pub fn split<'a>(pair: &Pair<'a>, subject: Subject) -> Vec<Pair<'a>> {
    if pair.members.all().any(|member| member.traffic().is_none()) {
        return vec![pair.part(None, pair.members.clone())];
    }
    let mut matches = match_alike(pair.members.map(|runs| batches(runs)), subject);
    for at in 0..matches.len() {
        if let Some((side, home)) = home_of(&matches[at], &matches) {
            let strays = std::mem::take(matches[at].members.of_mut(side));
            matches[home].members.of_mut(side).extend(strays);
        }
    }
    matches.retain(|found| found.members.all().next().is_some());
    matches.sort_by_key(|found| {
        let shape = &found.typical.shape;
        [shape.prompt.mean, shape.output.mean].map(|mean| mean.map(f64::to_bits))
    });
    matches
        .into_iter()
        .map(|found| pair.part(found.typical.workload.as_deref().map(String::from), found.members))
        .collect()
}

/// One to one, the nearest first.
fn match_alike<'a>(mut batches: Sides<Vec<Batch<'a>>>, subject: Subject) -> Vec<Match<'a>> {
    let is_only_choice = batches.base.len() == 1 && batches.new.len() == 1;
    let mut candidates = Vec::new();
    for (in_base, in_new) in (0..batches.base.len()).cartesian_product(0..batches.new.len()) {
        let (base, new) = (batches.base[in_base].typical, batches.new[in_new].typical);
        let likeness = Likeness::of(&base.shape, &new.shape);
        let fits = match subject {
            Subject::Workload => is_only_choice || likeness.has_like_prompts || likeness.has_like_replies,
            _ => likeness.has_like_prompts && likeness.has_like_replies,
        };
        if fits {
            let remoteness = (base.workload != new.workload, likeness.distance.to_bits());
            candidates.push((remoteness, in_base, in_new));
        }
    }
    candidates.sort_unstable();

    let mut matches = Vec::new();
    for (_, in_base, in_new) in candidates {
        let (base, new) = (&mut batches.base[in_base], &mut batches.new[in_new]);
        if !base.runs.is_empty() && !new.runs.is_empty() {
            let members = Members { base: std::mem::take(&mut base.runs), new: std::mem::take(&mut new.runs) };
            matches.push(Match { members, typical: base.typical });
        }
    }
    for side in SideName::BOTH {
        for batch in batches.of_mut(side).drain(..).filter(|batch| !batch.runs.is_empty()) {
            let mut members = Members::default();
            *members.of_mut(side) = batch.runs;
            matches.push(Match { members, typical: batch.typical });
        }
    }
    matches
}

/// For runs without a partner whose lengths are in doubt: their side, and the nearest workload in which that side is
/// short of runs.
fn home_of(strays: &Match, matches: &[Match]) -> Option<(SideName, usize)> {
    let side = match (strays.members.base.len(), strays.members.new.len()) {
        (1.., 0) => SideName::Base,
        (0, 1..) => SideName::New,
        _ => return None,
    };
    let own = &strays.typical.shape;
    let mut homes = Vec::new();
    for (at, home) in matches.iter().enumerate() {
        let its = &home.typical.shape;
        let likeness = Likeness::of(own, its);
        let was_asked_for_less = own.output.stated.is_some() && its.output.stated.is_some();
        let is_shorter = likeness.has_like_prompts && own.output.mean < its.output.mean && !was_asked_for_less;
        let has_room = home.members.of(side).len() < home.members.of(side.other()).len();
        if has_room && (hides_its_lengths(own) || (side == SideName::New && is_shorter)) {
            homes.push((likeness.distance.to_bits(), at));
        }
    }
    homes.into_iter().min().map(|(_, home)| (side, home))
}
