//! Groups runs whose requests are alike. Sampled lengths vary from run to run, so equal means would be too strict.

use itertools::Itertools;

use super::summaries::Summary;
use super::tally::relative_gap;
use crate::stats::Sample;
use crate::table::Text;

pub const SAME_LENGTH: f64 = 0.15;

/// The mean prompt and reply lengths: planned ones first, so that a cut-short run stays with its workload.
fn shape(run: &Summary) -> [Option<f64>; 2] {
    [run.planned_prompt_tokens.or(run.prompt_tokens_mean), run.planned_output_tokens.or(run.output_tokens_mean)]
}

fn is_alike(a: &Summary, b: &Summary) -> bool {
    let same_length =
        |(a, b): (Option<f64>, Option<f64>)| a.zip(b).map_or(a == b, |(a, b)| relative_gap(a, b) <= SAME_LENGTH);
    a.dataset == b.dataset && shape(a).into_iter().zip(shape(b)).all(same_length)
}

pub fn name(runs: &mut [Summary]) {
    // The largest runs found the groups, since their means are the steadiest.
    let known = runs.iter_mut().filter(|run| shape(run)[0].is_some());
    let mut groups: Vec<Vec<&mut Summary>> = Vec::new();
    for run in known.sorted_by_key(|run| (std::cmp::Reverse(run.completed), run.run_id.clone())) {
        match groups.iter_mut().find(|group| is_alike(group[0], run)) {
            Some(group) => group.push(run),
            None => groups.push(vec![run]),
        }
    }
    for group in groups {
        let name = group_name(&group);
        group.into_iter().for_each(|run| run.workload = Some(name.clone()));
    }
    adopt_empty_runs(runs);
}

fn group_name(group: &[&mut Summary]) -> Text {
    let length = |side: usize, word: &str| {
        let median = group.iter().map(|run| shape(run)[side]).collect::<Sample>().median()?;
        Some(format!("{median:.0} {word}"))
    };
    let lengths = [length(0, "in"), length(1, "out")].into_iter().flatten().join(" / ");
    group[0].dataset.as_ref().map_or_else(|| lengths.as_str().into(), |dataset| format!("{dataset}, {lengths}").into())
}

/// A run in which nothing completed shows no lengths. If its system has just one workload, that is its workload too.
fn adopt_empty_runs(runs: &mut [Summary]) {
    for (_, system) in runs.iter_mut().into_group_map_by(|run| run.system_id.clone()) {
        let Ok(only) = system.iter().filter_map(|run| run.workload.clone()).all_equal_value() else { continue };
        for run in system.into_iter().filter(|run| run.completed == Some(0)) {
            run.workload = Some(only.clone());
        }
    }
}
