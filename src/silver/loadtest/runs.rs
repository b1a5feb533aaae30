//! Builds `silver_reported_runs`: every harness's runs, paired with their requests, each once.

use anyhow::Result;
use itertools::Itertools;

use super::gpus::{self, WatchedGpu};
use super::labels::{self, Complaints};
use super::percentiles::{self, ReportedPercentile};
use super::summaries::Summary;
use super::twins::table::Twin;
use super::unlabelled::{self, RunClaims, UNLABELLED};
use super::{pairing, reported, twins};
use crate::formats::loadtest::files::BronzeTables;
use crate::seeds::coldstart::GpuLabel;
use crate::step::{Build, Inputs, Step};
use crate::table::{Output, View};
use crate::text::count;

pub const STEP: Step = Step {
    name: "reported_runs",
    version: 1,
    reads: BronzeTables::ALL.and(&[GpuLabel::TABLE]).as_slice(),
    writes: &[UNLABELLED, RunClaims::TABLE, ReportedPercentile::TABLE, WatchedGpu::TABLE, Twin::TABLE],
    lineage: &[],
    build: Build::Whole(build),
};

fn build(inputs: &Inputs, output: &mut Output) -> Result<()> {
    let mut drafts = reported::drafts(inputs, output)?;
    pairing::pair_request_files(inputs, &mut drafts, output)?;
    let mut drafts = twins::each_once(drafts, inputs, output);
    for draft in &mut drafts {
        draft.run.run_id = draft.run_id();
        percentiles::write(&draft.run.run_id, &draft.latencies, output);
        gpus::write(&draft.run.run_id, &draft.gpus, output);
        draft.fill_derived(&inputs.settings);
    }
    let (mut runs, mut complaints) = (Vec::new(), Complaints::default());
    for draft in drafts {
        let (run, claims) = labels::hear(inputs, draft, &mut complaints);
        unlabelled::write(&run, &claims, output);
        runs.push(run);
    }
    complaints.report(output);
    warn_of_assumed_zones(&runs, output);
    Ok(())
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
