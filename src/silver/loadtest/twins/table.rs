//! `silver_sweep_twins`: the other places that hold a run.

use itertools::Itertools;

use crate::silver::loadtest::draft::Draft;
use crate::table::{Output, Text, table};

table! {
    /// One row per report of a load-test run other than the one that gives its figures.
    pub struct Twin in "silver_sweep_twins", Whole, key(run_id, source_sha256, run_index) {
        /// The run in `silver_sweep_summaries`.
        run_id: Text,
        /// `copy` (the same content), `wrapper` (another program's report), `console` or `table`.
        kind: Text,
        /// The landed file.
        source_file: Text,
        /// The sha256 of that version of the file.
        source_sha256: Text,
        /// The line on which the report starts.
        source_line: Option<i64>,
        /// The report's position in its file, from 0.
        run_index: i64,
    }
}

impl Twin {
    pub(super) fn of(draft: &Draft, kind: &'static str) -> Self {
        Self {
            run_id: Text::default(),
            kind: Text::new_static(kind),
            source_file: draft.run.source_file.clone(),
            source_sha256: draft.run.source_sha256.clone(),
            source_line: draft.run.source_line,
            run_index: draft.run.run_index,
        }
    }
}

/// Also names their files in the run's own row. Another version of its own file is no other place.
pub(super) fn write(draft: &mut Draft, output: &mut Output) {
    let mut twins = std::mem::take(&mut draft.twins);
    twins.retain(|twin| twin.source_file != draft.run.source_file);
    twins.sort_by_key(|twin| (twin.source_file.clone(), twin.run_index, twin.source_sha256.clone()));
    draft.run.twin_files = twins.iter().map(|twin| twin.source_file.clone()).dedup().collect();
    for twin in twins {
        output.push(&Twin { run_id: draft.run_id(), ..twin });
    }
}
