//! Builds `silver_sweep_summaries`: every harness's runs, paired with their requests, each once, with their tags.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::Result;
use itertools::Itertools;

use super::conflicts::TagConflict;
use super::draft::Draft;
use super::gpus::{self, WatchedGpu};
use super::percentiles::{self, ReportedPercentile};
use super::summaries::Summary;
use super::{labels, pairing, reported};
use crate::formats::loadtest::files::BronzeTables;
use crate::seeds::coldstart::GpuLabel;
use crate::step::{Build, Inputs, Lineage, Step};
use crate::table::{Output, View};
use crate::text::count;

pub const STEP: Step = Step {
    name: "sweep_summaries",
    version: 4,
    reads: BronzeTables::ALL.and(&[GpuLabel::TABLE]).as_slice(),
    writes: &[Summary::TABLE, ReportedPercentile::TABLE, WatchedGpu::TABLE, TagConflict::TABLE],
    lineage: &[Lineage::Code(Summary::TABLE, super::labels::follow_gpu_labels)],
    build: Build::Whole(build),
};

fn build(inputs: &Inputs, output: &mut Output) -> Result<()> {
    let mut drafts = reported::drafts(inputs, output)?;
    pairing::pair_request_files(inputs, &mut drafts, output)?;
    let mut drafts = without_copies(drafts);
    for draft in &mut drafts {
        draft.run.run_id = draft.run_id();
        percentiles::write(&draft.run.run_id, &draft.latencies, output);
        gpus::write(&draft.run.run_id, &draft.gpus, output);
        draft.fill_derived(&inputs.settings);
    }
    let runs = labels::labelled(inputs, drafts, output);
    warn_of_assumed_zones(&runs, output);
    runs.iter().for_each(|run| output.push(run));
    Ok(())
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

fn warn_of_assumed_zones(runs: &[Summary], output: &mut Output) {
    let assumed = runs.iter().filter(|run| run.is_zone_assumed).collect_vec();
    if let Some(first) = assumed.first() {
        let cause = format!(
            "its local time has no zone, and was read as UTC ({} in all); set [time_zones] in benchlake.toml",
            count(assumed.len() as u64, "load-test run")
        );
        output.warning(&first.source_file, None, cause);
    }
}
