//! Keeping the files in `gold/` equal to what a run record gives.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::Result;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::workspace::Workspace;
use crate::lake::{self, RunRecord, Store, WriteLock};
use crate::report::{self, Report};

const CACHE: &str = "reports.json";

/// The reports as last written. While the files look the same, an idle run need not render them.
#[derive(PartialEq, Serialize, Deserialize)]
struct WrittenReports {
    rendered_from: String,
    files: BTreeMap<String, Option<Looks>>,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct Looks {
    bytes: u64,
    changed_s: i64,
    changed_ns: i64,
}

impl WrittenReports {
    fn in_folder<'a>(folder: &Path, rendered_from: &str, names: impl Iterator<Item = &'a String>) -> Self {
        let files = names.map(|name| (name.clone(), looks_of(&folder.join(name)))).collect();
        Self { rendered_from: rendered_from.into(), files }
    }
}

fn looks_of(file: &Path) -> Option<Looks> {
    let metadata = file.metadata().ok()?;
    Some(Looks { bytes: metadata.len(), changed_s: metadata.ctime(), changed_ns: metadata.ctime_nsec() })
}

pub fn render(workspace: &Workspace, record: &RunRecord) -> Result<report::Files> {
    report::render(&Report {
        title: workspace.project.settings.report.title(),
        inputs: &workspace.inputs_at(record)?,
        inputs_digest: &record.inputs_digest,
        problems: &record.problems(),
        skipped: &record.skipped,
        landing: &workspace.lake.landing.locate(""),
        models: &record.models,
    })
}

/// Leaves alone the files that are right already.
pub fn write_reports(workspace: &Workspace, _lock: &WriteLock, record: &RunRecord) -> Result<()> {
    let (project, dir) = (workspace.project, workspace.project.reports_dir());
    // A new binary may render the same tables differently.
    let binary = std::env::current_exe().and_then(|path| path.metadata()?.modified()).ok();
    let rendered_from =
        crate::digest::short(&(record.run, record.finished_at, binary, project.settings.report.title()));
    if let Some(cached) = project.read_cache::<WrittenReports>(CACHE)
        && cached == WrittenReports::in_folder(&dir, &rendered_from, cached.files.keys())
    {
        return Ok(());
    }
    workspace.progress.start("reports", 0);
    let files = render(workspace, record)?;
    let folder = lake::folder(dir.clone());
    for (name, bytes) in &files {
        let has_its_size = folder.sizes(std::slice::from_ref(name))? == [Some(bytes.len() as u64)];
        if !has_its_size || folder.read(name)?.as_ref() != Some(bytes) {
            folder.replace(name, bytes)?;
        }
    }
    let outdated = report::optional_files().filter(|name| !files.contains_key(*name));
    folder.delete(&outdated.map(ToString::to_string).collect_vec())?;
    folder.delete_dir(lake::STAGING)?;
    project.write_cache(CACHE, &WrittenReports::in_folder(&dir, &rendered_from, files.keys()));
    Ok(())
}
