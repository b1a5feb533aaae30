//! Files of requests name no run. This finds each one's summary, or makes a run of it if there is none.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use itertools::Itertools;

use super::draft::{Draft, note, unix_time};
use super::harness;
use super::tally::{Tally, relative_gap};
use crate::digest;
use crate::formats::loadtest::harness::HarnessItem;
use crate::formats::loadtest::kind;
use crate::step::Inputs;
use crate::table::Output;

/// A mean over the same requests differs only by rounding.
const SAME_MEAN: f64 = 1e-6;
/// How far outside its summary's window a request file may start.
const WINDOW_SLACK_S: f64 = 60.0;

pub fn pair_request_files(inputs: &Inputs, runs: &mut Vec<Draft>, output: &mut Output) -> Result<()> {
    let mut unpaired = request_files(inputs)?;
    let by_count = (0..runs.len()).into_group_map_by(|&at| (runs[at].run.harness.clone(), runs[at].run.completed));
    let by_folder =
        (0..runs.len()).into_group_map_by(|&at| (runs[at].run.harness.clone(), runs[at].folder().to_owned()));
    let mut paired_contents = BTreeSet::new();

    // Equal figures prove a pair wherever the two files are. Failing that, only a folder can.
    unpaired.retain(|file| {
        let alike = members(&by_count, &(file.run.harness.clone(), file.run.completed));
        let same = alike.iter().copied().filter(|&at| has_same_figures(&runs[at], file)).collect_vec();
        let free = same.iter().copied().filter(|&at| runs[at].n_listed == 0);
        if let Some(at) = free.max_by_key(|&at| shared_prefix(&runs[at], file)) {
            attach(&mut runs[at], file);
        }
        paired_contents.extend(same.first().map(|_| file.measured.clone()));
        same.is_empty()
    });
    let mut alone = Vec::new();
    for file in unpaired.into_iter().sorted_by_key(|file| -file.n_listed) {
        let beside = members(&by_folder, &(file.run.harness.clone(), file.folder().to_owned()));
        let chosen = summaries_in_folder(runs, beside, &file);
        if paired_contents.contains(&file.measured) {
            output.warning(&file.run.source_file, None, "not counted: another file lists the same run's requests");
        } else if !chosen.is_empty() {
            chosen.into_iter().for_each(|at| attach(&mut runs[at], &file));
            paired_contents.insert(file.measured);
        } else if beside.iter().any(|&at| could_hold(&runs[at], &file)) {
            let cause = "its requests are in bronze only: it is unclear which summaries of its folder they belong to";
            output.problem(&file.run.source_file, None, cause);
        } else {
            alone.push(file);
        }
    }
    runs.extend(alone);
    Ok(())
}

fn members<'a, K: Eq + std::hash::Hash>(groups: &'a HashMap<K, Vec<usize>>, key: &K) -> &'a [usize] {
    groups.get(key).map_or(&[], Vec::as_slice)
}

/// Each file of requests as the run that it would be alone.
fn request_files(inputs: &Inputs) -> Result<Vec<Draft>> {
    let mut files = Vec::new();
    inputs.scan_files::<HarnessItem>(|file, items| {
        let Some((harness, read)) = harness::request_reader(&file.dataset) else { return Ok(()) };
        let (mut tally, mut first_success) = (Tally::default(), None);
        for item in items {
            let observed = read(&item);
            tally.add(&observed);
            if observed.request.ok == Some(true) {
                first_success.get_or_insert(item.item_json);
            }
        }
        let mut draft = Draft::from_requests(harness, &tally);
        // The first success tells a run from others, and stays the same while its file grows.
        draft.measured = first_success.map_or_else(|| file.sha256.to_string(), |item| digest::of(&item));
        draft.run.note = note("No summary was found, so these figures come from the listed requests.");
        draft.run.started_at_utc =
            tally.span_s.filter(|_| harness == kind::AIPERF).and_then(|(start, _)| unix_time(start));
        draft.place(file, 0, Some(1));
        files.extend((tally.n_requests > 0).then_some(draft));
        Ok(())
    })?;
    Ok(files)
}

fn has_same_figures(summary: &Draft, file: &Draft) -> bool {
    let means = summary.run.e2e_ms_mean.zip(file.run.e2e_ms_mean);
    means.is_some_and(|(reported, recomputed)| relative_gap(reported, recomputed) < SAME_MEAN)
}

/// Whether the summary has no requests yet, and nothing says that these are of another time.
fn could_hold(summary: &Draft, file: &Draft) -> bool {
    let starts = summary.run.started_at_utc.zip(file.run.started_at_utc);
    let window_s = -WINDOW_SLACK_S..summary.run.duration_s.unwrap_or(f64::INFINITY) + WINDOW_SLACK_S;
    summary.n_listed == 0 && starts.is_none_or(|(run, first)| window_s.contains(&(first - run).as_seconds_f64()))
}

/// The stages of an inference-perf report that add up to the file, or else the one summary with the nearest name.
fn summaries_in_folder(runs: &[Draft], beside: &[usize], file: &Draft) -> Vec<usize> {
    let free = beside.iter().copied().filter(|&at| could_hold(&runs[at], file)).collect_vec();
    if file.run.harness == kind::INFERENCE_PERF {
        let sent: i128 = free.iter().filter_map(|&at| runs[at].run.num_requests).map(i128::from).sum();
        let fits = sent == i128::from(file.n_listed) || (free.len() == 1 && sent > i128::from(file.n_listed));
        return if fits { free } else { Vec::new() };
    }
    let nearest = free.into_iter().max_set_by_key(|&at| shared_prefix(&runs[at], file));
    if nearest.len() == 1 { nearest } else { Vec::new() }
}

fn shared_prefix(a: &Draft, b: &Draft) -> usize {
    a.run.source_file.bytes().zip(b.run.source_file.bytes()).take_while(|(a, b)| a == b).count()
}

fn attach(summary: &mut Draft, file: &Draft) {
    summary.n_listed = file.n_listed;
    summary.run.requests_file.clone_from(&file.run.requests_file);
    summary.run.requests_sha256.clone_from(&file.run.requests_sha256);
    summary.run.started_at_utc = summary.run.started_at_utc.or(file.run.started_at_utc);
}
