//! Fills in what a run's most first-hand report lacks from its twins. Its figures and its id stay as they are.

use std::collections::{BTreeMap, HashSet};

use itertools::Itertools;

use super::table::Twin;
use crate::formats::Tags;
use crate::formats::loadtest::report::ReportKind;
use crate::lake::FileId;
use crate::silver::identity::keys;
use crate::silver::loadtest::draft::Draft;
use crate::step::Inputs;

/// Each twin comes with whether it is sure to be of this run. The others are only listed.
pub fn absorb(run: &mut Draft, twins: Vec<(Draft, bool)>, inputs: &Inputs) {
    if twins.is_empty() {
        return;
    }
    let sure = twins.iter().filter(|(_, is_sure)| *is_sure).map(|(twin, _)| twin).collect_vec();
    for twin in &sure {
        fill_columns(run, twin);
        run.twin_paths.push(twin.run.source_file.clone());
    }
    // What the harness was told is in its own file already, if its version writes it there.
    let is_told_again = |twin: &Draft| twin.report.kind == ReportKind::Console && run.report.kind == ReportKind::Own;
    let described = sure.iter().filter(|twin| !is_told_again(twin)).flat_map(|twin| twin.own_tags());
    // The file of an offline benchmark has none of its arguments.
    let arguments = sure.iter().filter(|twin| twin.run.is_offline).flat_map(|twin| &twin.looked_up);
    let described = undisputed(described.chain(arguments), run.own_tags());
    run.looked_up.extend(described);

    let stated_for = |draft: &Draft| {
        let id = FileId { path: draft.run.source_file.clone(), sha256: draft.run.source_sha256.clone() };
        inputs.files.get(&id).into_iter().flat_map(|file| &file.tags)
    };
    run.stated_for_twins = undisputed(sure.iter().flat_map(|twin| stated_for(twin)), stated_for(run));

    for (twin, _) in twins {
        run.twins.push(Twin::of(&twin, twin.report.kind.name()));
        run.twins.extend(twin.twins);
    }
}

fn fill_columns(draft: &mut Draft, twin: &Draft) {
    fn fill<T: Clone>(own: &mut Option<T>, other: &Option<T>) {
        *own = own.take().or_else(|| other.clone());
    }
    let (run, other) = (&mut draft.run, &twin.run);
    fill(&mut run.served_model, &other.served_model);
    fill(&mut run.dataset, &other.dataset);
    fill(&mut run.seed, &other.seed);
    fill(&mut run.asked_prompt_tokens, &other.asked_prompt_tokens);
    fill(&mut run.asked_output_tokens, &other.asked_output_tokens);
    fill(&mut run.planned_prompt_tokens, &other.planned_prompt_tokens);
    fill(&mut run.planned_output_tokens, &other.planned_output_tokens);
    fill(&mut run.completed, &other.completed);
    fill(&mut run.invalid_because, &other.invalid_because);
    if run.num_requests.is_none() && run.failed.is_none() {
        (run.num_requests, run.failed) = (other.num_requests, other.failed);
    }
    if run.is_offline {
        fill(&mut run.output_tok_s, &other.output_tok_s);
        fill(&mut run.prompt_tokens, &other.prompt_tokens);
        fill(&mut run.output_tokens, &other.output_tokens);
    }
    if run.system.is_empty() {
        run.system = other.system.clone();
    }
    if run.is_unbounded.is_none() {
        run.is_unbounded = other.is_unbounded;
        (run.request_rate, run.max_concurrency) = (other.request_rate, other.max_concurrency);
        run.ramp_strategy = other.ramp_strategy.clone();
        (run.ramp_start_rate, run.ramp_end_rate) = (other.ramp_start_rate, other.ramp_end_rate);
    }
    if run.started_at_utc.is_none() && draft.local_start.is_none() {
        (run.started_at_utc, draft.local_start) = (other.started_at_utc, twin.local_start);
    }
    // A file of requests alone may have been paired with the twin.
    if run.requests_file.is_none() && other.requests_file.as_ref().is_some_and(|file| *file != other.source_file) {
        (run.requests_file, run.requests_sha256) = (other.requests_file.clone(), other.requests_sha256.clone());
    }
}

/// The offered tags that the run does not have, and on which its twins agree.
fn undisputed<'a>(
    offered: impl Iterator<Item = (&'a String, &'a String)>,
    own: impl Iterator<Item = (&'a String, &'a String)>,
) -> Tags {
    let subject = |key: &'a String, value: &'a String| {
        if key.starts_with("price_") { "price" } else { keys::canonical(key, value) }
    };
    let known: HashSet<&str> = own.map(|(key, value)| subject(key, value)).collect();
    let mut by_subject = BTreeMap::<&str, Vec<_>>::new();
    for (key, value) in offered {
        by_subject.entry(subject(key, value)).or_default().push((key, value));
    }
    by_subject.retain(|subject, tags| !known.contains(subject) && tags.iter().map(|(_, value)| value).all_equal());
    by_subject.into_values().map(|tags| (tags[0].0.clone(), tags[0].1.clone())).collect()
}
