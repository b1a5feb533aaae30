//! `forget --purge`: a file's removal from the landing, the tables, their history and the reports.

use std::collections::BTreeSet;

use anyhow::Result;
use itertools::Itertools;

use super::build::{BuildRequest, Builder};
use super::reports::write_reports;
use super::upkeep::drop_history;
use super::workers::Workers;
use super::workspace::Workspace;
use crate::lake::WriteLock;
use crate::land::{Landing, Purge, clear_secrets_in_history};
use crate::silver::files::FileRow;

const COMMAND: &str = "forget --purge";

/// Removes every trace of these paths, and of those of an unfinished purge. Any table's past may hold a trace, so all
/// history goes. Returns the other landed paths that have the same bytes as one of them.
pub fn purge(
    workspace: &Workspace,
    lock: &WriteLock,
    landing: &mut Landing,
    paths: &BTreeSet<String>,
    reason: Option<&str>,
) -> Result<BTreeSet<String>> {
    let mut copies = copies_of(workspace, paths).unwrap_or_default();
    let purge = Purge::begin(landing, paths, reason)?;
    let builder = Builder { workers: Workers::local(workspace), tables: lock.tables() };
    let built = builder.build(landing.manifest(), &BuildRequest::all_stale(COMMAND))?;
    write_reports(workspace, lock, &built.record)?;
    drop_history(lock, COMMAND)?;
    clear_secrets_in_history(landing)?;
    purge.finish(landing)?;
    for entry in landing.manifest().entries() {
        if purge.versions.contains(entry.sha256_landed.as_str()) {
            copies.insert(entry.landed_relpath.to_string());
        }
    }
    Ok(&copies - &purge.paths)
}

/// The files that silver takes for the same measurement as one of these, such as a longer copy of a log.
pub fn copies_of(workspace: &Workspace, paths: &BTreeSet<String>) -> Result<BTreeSet<String>> {
    let record = workspace.lake.latest_run()?.unwrap_or_default();
    let files = workspace.inputs_at(&record)?.rows::<FileRow>()?;
    let by_original = files.iter().into_group_map_by(|file| file.duplicate_of.as_ref().unwrap_or(&file.source_file));
    let mut copies = BTreeSet::new();
    for alike in by_original.values() {
        if alike.iter().any(|file| paths.contains(file.source_file.as_str())) {
            copies.extend(alike.iter().map(|file| file.source_file.to_string()));
        }
    }
    Ok(&copies - paths)
}
