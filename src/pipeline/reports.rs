//! Keeping the files in `gold/` equal to what a run record gives.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Pipeline;
use crate::lake::{self, RunRecord, Store};
use crate::report::{self, Report};

const CACHE: &str = "reports.json";

/// The reports as last written. While the files look the same, an idle run need not render them.
#[derive(PartialEq, Serialize, Deserialize)]
struct Written {
    rendered_from: String,
    /// Each file's size, and its change time in seconds and nanoseconds.
    files: BTreeMap<String, Option<(u64, i64, i64)>>,
}

impl Pipeline<'_> {
    pub(super) fn render(&self, record: &RunRecord) -> Result<report::Files> {
        let inputs = self.inputs_at(record)?;
        report::render(&Report {
            inputs: &inputs,
            inputs_digest: &record.inputs_digest,
            problems: &record.problems(),
            models: &record.models,
        })
    }

    /// Leaves alone the files that are right already. Needs the lake's write lock.
    pub fn write_reports(&self, record: &RunRecord) -> Result<()> {
        // A new binary may render the same tables differently.
        let binary = std::env::current_exe().and_then(|path| path.metadata()?.modified()).ok();
        let rendered_from = crate::digest::short(&(record.run, record.finished_at, binary));
        let cached = self.project.read_cache::<Written>(CACHE);
        if cached.is_some_and(|cached| cached == self.looks_of(&rendered_from, cached.files.keys())) {
            return Ok(());
        }
        self.progress.start("reports", 0);
        let files = self.render(record)?;
        let folder = lake::folder(self.project.reports_dir());
        for (name, bytes) in &files {
            if folder.sizes(std::slice::from_ref(name))? != [Some(bytes.len() as u64)]
                || folder.read(name)?.as_ref() != Some(bytes)
            {
                folder.replace(name, bytes)?;
            }
        }
        let outdated = report::OPTIONAL_FILES.iter().filter(|name| !files.contains_key(**name));
        folder.delete(&outdated.map(ToString::to_string).collect::<Vec<_>>())?;
        folder.delete_dir(lake::STAGING)?;
        self.project.write_cache(CACHE, &self.looks_of(&rendered_from, files.keys()));
        Ok(())
    }

    fn looks_of<'a>(&self, rendered_from: &str, names: impl Iterator<Item = &'a String>) -> Written {
        let look = |name: &String| {
            let metadata = self.project.reports_dir().join(name).metadata().ok();
            (name.clone(), metadata.map(|metadata| (metadata.len(), metadata.ctime(), metadata.ctime_nsec())))
        };
        Written { rendered_from: rendered_from.into(), files: names.map(look).collect() }
    }
}
