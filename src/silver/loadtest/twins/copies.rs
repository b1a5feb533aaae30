//! Reports whose content is the same.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};

use itertools::Itertools;

use super::place;
use super::table::Twin;
use crate::digest;
use crate::formats::loadtest::report::ReportKind;
use crate::silver::loadtest::draft::Draft;
use crate::table::Text;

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

/// Rounded figures can be equal by chance. So two blocks or rows of one file are two runs, and so are the equal rows
/// of two tables that mostly differ.
fn number_equal_reports(drafts: &mut [Draft]) {
    let original_tables = original_tables(drafts);
    let mut n_seen = HashMap::<_, u64>::new();
    let rounded = drafts.iter_mut().filter(|draft| draft.report.kind >= ReportKind::Console);
    for draft in rounded.sorted_by_cached_key(|draft| place(draft)) {
        let file = Some(draft.run.source_sha256.clone()).filter(|file| !original_tables.contains(file));
        let n_before = n_seen.entry((file, draft.measured.clone())).or_default();
        if *n_before > 0 {
            draft.measured = digest::of(&(&draft.measured, *n_before));
        }
        *n_before += 1;
    }
}

/// The sha256 of each table of which at most half the rows are elsewhere too.
fn original_tables(drafts: &[Draft]) -> HashSet<Text> {
    let rows = drafts.iter().filter(|draft| draft.report.kind == ReportKind::Table);
    let rows = rows.map(|draft| (&draft.run.source_sha256, &draft.measured)).unique().collect_vec();
    let n_files = rows.iter().counts_by(|(_, measured)| *measured);
    let is_original = |rows: &[&String]| 2 * rows.iter().filter(|row| n_files[**row] > 1).count() <= rows.len();
    let by_file = rows.iter().copied().into_group_map();
    by_file.into_iter().filter(|(_, rows)| is_original(rows)).map(|(file, _)| file.clone()).collect()
}
