//! Reports whose content is the same.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;

use super::place;
use super::table::Twin;
use crate::digest;
use crate::formats::loadtest::report::ReportKind;
use crate::silver::loadtest::draft::Draft;

/// A run is a copy of another that measured the same and has all of its metadata. Of equal copies, the one with
/// most requests is kept, then the one in the file with fewest runs: an appended file's first version has its tags.
pub fn without_copies(mut drafts: Vec<Draft>) -> Vec<Draft> {
    let runs_in_file = drafts.iter().counts_by(|draft| draft.run.source_sha256.clone());
    number_equal_reports(&mut drafts);
    drafts.sort_by_cached_key(|draft| {
        (Reverse((draft.metadata.len(), draft.n_listed)), runs_in_file[&draft.run.source_sha256], place(draft))
    });
    let mut kept = BTreeMap::<String, Vec<Draft>>::new();
    for draft in drafts {
        let alike = kept.entry(draft.measured.clone()).or_default();
        let covers = |other: &Draft| draft.metadata.iter().all(|(key, value)| other.metadata.get(key) == Some(value));
        match alike.iter_mut().find(|other| covers(other)) {
            Some(original) => original.twins.push(Twin::of(&draft, "copy")),
            None => alike.push(draft),
        }
    }
    kept.into_values().flatten().collect()
}

/// Rounded figures can be equal by chance, so two blocks or rows of one file are two runs.
fn number_equal_reports(drafts: &mut [Draft]) {
    let mut n_seen = HashMap::<_, u64>::new();
    let rounded = drafts.iter_mut().filter(|draft| draft.report.kind >= ReportKind::Console);
    for draft in rounded.sorted_by_key(|draft| draft.run.run_index) {
        let n_before = n_seen.entry((draft.run.source_sha256.clone(), draft.measured.clone())).or_default();
        if *n_before > 0 {
            draft.measured = digest::of(&(&draft.measured, *n_before));
        }
        *n_before += 1;
    }
}
