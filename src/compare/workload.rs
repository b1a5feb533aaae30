//! Pairs load tests by the lengths of their requests. Sampled lengths vary from run to run, failures skew them, and a
//! server that cuts replies short changes them: none of that may cost a run its partner.

use itertools::Itertools;

use super::measurement::Measurement;
use super::pairing::Pair;
use crate::silver::loadtest::tally::relative_gap;
use crate::silver::loadtest::workloads::SAME_LENGTH;
use crate::stats::Sample;

/// If both sides are picked by one of these, the workload is what is being compared.
pub const COLUMNS: &[&str] = &[
    "workload",
    "dataset",
    "dataset_name",
    "planned_prompt_tokens",
    "planned_output_tokens",
    "prompt_tokens_mean",
    "output_tokens_mean",
    "input_len",
    "output_len",
    "isl",
    "osl",
];

/// With this share of failures, the completed requests no longer show the lengths that were sent.
const SKEWING_FAILURES: f64 = 0.05;

type Length = fn(&Measurement) -> Option<f64>;
const PROMPT: Length = |run| run.lengths.prompt;
const OUTPUT: Length = |run| run.lengths.output;

/// BASE's and NEW's runs of one workload.
type Group<'a> = [Vec<&'a Measurement>; 2];

pub fn split<'a>(pair: &Pair<'a>) -> Vec<Pair<'a>> {
    let mut groups = by_length(&pair.sides, PROMPT).iter().flat_map(|group| by_length(group, OUTPUT)).collect_vec();
    for at in 0..groups.len() {
        if let Some((side, home)) = home_of(&groups[at], &groups) {
            let strays = std::mem::take(&mut groups[at][side]);
            groups[home][side].extend(strays);
        }
    }
    groups.into_iter().map(|group| pair.part(name(&group), group)).collect()
}

/// Cuts the runs, in order of length, wherever the next is clearly longer.
fn by_length<'a>(group: &Group<'a>, length: Length) -> Vec<Group<'a>> {
    let runs = (0..2).flat_map(|side| group[side].iter().map(move |&run| (length(run), side, run)));
    let runs = runs.sorted_by(|a, b| a.0.unwrap_or(0.0).total_cmp(&b.0.unwrap_or(0.0))).collect_vec();
    let of_side = |alike: &[(_, usize, &'a Measurement)], side| {
        alike.iter().filter(|run| run.1 == side).map(|run| run.2).collect()
    };
    runs.chunk_by(|a, b| is_near(a.0, b.0)).map(|alike| [of_side(alike, 0), of_side(alike, 1)]).collect()
}

fn is_near(a: Option<f64>, b: Option<f64>) -> bool {
    a.zip(b).map_or(a == b, |(a, b)| relative_gap(a, b) <= SAME_LENGTH)
}

/// BASE's, since NEW's may be cut short.
fn typical(group: &Group, length: Length) -> Option<f64> {
    group.iter().find_map(|runs| runs.iter().map(|run| length(run)).collect::<Sample>().median())
}

/// For runs without a partner whose lengths are in doubt: their side, and the nearest workload in which that side is
/// short of runs.
fn home_of(strays: &Group, groups: &[Group]) -> Option<(usize, usize)> {
    let side = (0..2).find(|&side| !strays[side].is_empty() && strays[1 - side].is_empty())?;
    let runs = &strays[side];
    let [prompt, output] = [PROMPT, OUTPUT].map(|length| typical(strays, length));
    let is_unplanned = runs.iter().all(|run| !run.lengths.is_output_planned);
    let is_skewed = is_unplanned && runs.iter().all(|run| run.failed_share() > SKEWING_FAILURES);
    let candidates = groups.iter().enumerate().filter(|(_, group)| group[1 - side].len() > group[side].len());
    let fitting = candidates.filter_map(|(at, group)| {
        let [its_prompt, its_output] = [PROMPT, OUTPUT].map(|length| typical(group, length));
        let is_cut_short = side == 1 && is_unplanned && is_near(prompt, its_prompt) && output < its_output;
        let gap = |own: Option<f64>, its: Option<f64>| own.zip(its).map_or(0.0, |(own, its)| relative_gap(own, its));
        let distance = gap(prompt, its_prompt) + gap(output, its_output);
        (is_cut_short || is_skewed || (prompt, output) == (None, None)).then_some((distance, at))
    });
    fitting.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, home)| (side, home))
}

fn name(group: &Group) -> Option<String> {
    let lengths = [(PROMPT, "in"), (OUTPUT, "out")];
    let known = lengths.iter().filter_map(|&(length, word)| Some(format!("{:.0} {word}", typical(group, length)?)));
    Some(known.collect_vec().join(" / ")).filter(|name| !name.is_empty())
}
