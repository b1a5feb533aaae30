//! Files of requests name no run. This finds each one's summary, or makes a run of it if there is none.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use itertools::Itertools;

use super::draft::{Draft, RunOrigin};
use crate::digest;
use crate::formats::loadtest::bronze::HarnessItem;
use crate::formats::loadtest::files::request_file;
use crate::formats::loadtest::run::{ReportedRun, unix_time};
use crate::formats::loadtest::totals::RequestTotals;
use crate::stats::relative_gap;
use crate::step::Inputs;
use crate::table::Output;

/// A mean over the same requests differs only by rounding.
const SAME_MEAN: f64 = 1e-6;
/// How far outside its summary's window a request file may start.
const WINDOW_SLACK_S: f64 = 60.0;

pub fn pair_request_files(inputs: &Inputs, runs: &mut Vec<Draft>, output: &mut Output) -> Result<()> {
    let by_count = (0..runs.len()).into_group_map_by(|&at| (runs[at].run.harness.clone(), runs[at].run.completed));
    let by_folder =
        (0..runs.len()).into_group_map_by(|&at| (runs[at].run.harness.clone(), runs[at].folder().to_owned()));
    let mut paired_contents = BTreeSet::new();

    // Equal figures prove a pair wherever the two files are. Failing that, only a folder can.
    let mut unpaired = Vec::new();
    for file in request_files(inputs)? {
        let alike = members(&by_count, &(file.run.harness.clone(), file.run.completed));
        let same = alike.iter().copied().filter(|&at| has_same_figures(&runs[at], &file)).collect_vec();
        if same.is_empty() {
            unpaired.push(file);
            continue;
        }
        let free = same.into_iter().filter(|&at| runs[at].n_listed == 0);
        if let Some(at) = free.max_by_key(|&at| shared_prefix(&runs[at], &file)) {
            attach(&mut runs[at], &file);
        }
        paired_contents.insert(file.measured);
    }
    let mut alone = Vec::new();
    for file in unpaired.into_iter().sorted_by_key(|file| -file.n_listed) {
        let beside = members(&by_folder, &(file.run.harness.clone(), file.folder().to_owned()));
        let chosen = summaries_in_folder(runs, beside, &file);
        if paired_contents.contains(&file.measured) {
            output.warning(&file.run.source_file, None, "not counted: another file lists the same run's requests");
        } else if !chosen.is_empty() {
            for at in chosen {
                attach(&mut runs[at], &file);
            }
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
        let Some(format) = request_file(&file.dataset) else { return Ok(()) };
        let mut totals = RequestTotals::default();
        let mut first_success = None;
        for item in items {
            let request = (format.read)(&item);
            totals.add(&request);
            if request.ok == Some(true) {
                first_success.get_or_insert(item.item_json);
            }
        }
        if totals.n_requests == 0 {
            return Ok(());
        }
        let mut run = ReportedRun::from_requests(&totals);
        run.notes.push("No summary was found, so these figures come from the listed requests.");
        if format.harness.traits.has_unix_clock {
            run.started_at_utc = totals.interval.and_then(|interval| unix_time(interval.start_s));
        }
        // The first success tells a run from others, and stays the same while its file grows.
        let measured = first_success.map_or_else(|| file.sha256.to_string(), |item| digest::of(&item));
        let origin = RunOrigin::new(format.harness, file, measured);
        files.push(Draft::new(run, RunOrigin { source_line: Some(1), n_listed: totals.n_requests, ..origin }));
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

/// The stages that add up to the file, or else the one summary with the nearest name.
fn summaries_in_folder(runs: &[Draft], beside: &[usize], file: &Draft) -> Vec<usize> {
    let free = beside.iter().copied().filter(|&at| could_hold(&runs[at], file)).collect_vec();
    if file.harness.traits.stages_share_requests {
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
