//! Sets each run against the other side's run of the same requests, which takes their luck out of the noise.

use super::measurement::Measurement;
use super::pair::Members;

/// Two differences show next to nothing of their noise.
const FEWEST_SEEDS: usize = 3;

/// Each seed's runs, if both sides ran the same seeds.
pub fn matched<'a>(members: &Members<'a>) -> Option<Vec<Members<'a>>> {
    let is_whole = |seeds: &Vec<Members>| seeds.len() >= FEWEST_SEEDS && seeds.iter().all(Members::has_both_sides);
    [by_stated_seed(members), by_prompt_tokens(members)].into_iter().flatten().find(is_whole)
}

fn by_stated_seed<'a>(members: &Members<'a>) -> Option<Vec<Members<'a>>> {
    let seeds = members.grouped_by(|run| run.traffic().and_then(|traffic| traffic.seed.as_ref()));
    if seeds.contains_key(&None) { None } else { Some(seeds.into_values().collect()) }
}

fn by_prompt_tokens<'a>(members: &Members<'a>) -> Option<Vec<Members<'a>>> {
    let totals = members.grouped_by(|run| run.traffic().and_then(|traffic| traffic.prompt_tokens));
    if totals.contains_key(&None) {
        return None;
    }
    let (mut seeds, alone): (Vec<_>, Vec<_>) = totals.into_values().partition(Members::has_both_sides);
    let mut rest = Members::default();
    for runs in alone {
        rest.base.extend(runs.base);
        rest.new.extend(runs.new);
    }
    // A total leaves out the prompts that failed, so one such run has only the last of the other side to go with.
    let has_failures = rest.all().map(Measurement::failed_share).any(|share| share > 0.0);
    match (rest.base.len(), rest.new.len()) {
        (0, 0) => {}
        (1, 1) if has_failures => seeds.push(rest),
        _ => return None,
    }
    Some(seeds)
}
