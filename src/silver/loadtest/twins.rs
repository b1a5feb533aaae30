//! One run counts once, however many files hold it.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use itertools::Itertools;

use super::draft::Draft;
use crate::step::Inputs;
use crate::table::Output;

/// In the order of their files.
pub fn each_once(drafts: Vec<Draft>, _inputs: &Inputs, _output: &mut Output) -> Vec<Draft> {
    without_copies(drafts)
}

/// A run is a copy of another that measured the same and has all of its metadata. Of equal copies, the one with
/// most requests is kept, then the one in the file with fewest runs: an appended file's first version has its tags.
fn without_copies(mut drafts: Vec<Draft>) -> Vec<Draft> {
    let runs_in_file = drafts.iter().counts_by(|draft| draft.run.source_sha256.clone());
    let place = |draft: &Draft| (draft.run.source_file.clone(), draft.run.run_index, draft.run.source_sha256.clone());
    drafts.sort_by_cached_key(|draft| {
        (Reverse((draft.metadata.len(), draft.n_listed)), runs_in_file[&draft.run.source_sha256], place(draft))
    });
    let mut kept = BTreeMap::<String, Vec<Draft>>::new();
    for draft in drafts {
        let alike = kept.entry(draft.measured.clone()).or_default();
        let covers = |other: &Draft| draft.metadata.iter().all(|(key, value)| other.metadata.get(key) == Some(value));
        if !alike.iter().any(covers) {
            alike.push(draft);
        }
    }
    kept.into_values().flatten().sorted_by_cached_key(place).collect()
}
