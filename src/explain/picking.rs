//! Finds the run that the user named.

use std::path::Path;

use anyhow::{Result, bail};
use itertools::Itertools;

use crate::formats::loadtest::run::file_name;
use crate::plan::run::Run;
use crate::plan::words;
use crate::silver::join::folders_above;
use crate::silver::loadtest::summaries::Summary;
use crate::text::{count, nearest};

/// Fewer digits of a `run_id` are more likely a mistyped name.
const SHORTEST_ID: usize = 4;
const CANDIDATES_LISTED: usize = 10;

/// `named` is a `run_id` or its start, a landed path or its end, a path on disk, or a folder with one run.
pub fn pick<'a>(named: &str, runs: &'a [Run]) -> Result<&'a Run> {
    if runs.is_empty() {
        bail!("there is no load test here to explain");
    }
    if named.is_empty() {
        bail!("name a run by its id or its file:{}", listed(&runs.iter().collect_vec()));
    }
    let path = named.trim_start_matches("./").trim_end_matches('/');
    let on_disk = Path::new(named).canonicalize().ok();
    let on_disk = on_disk.as_deref().and_then(Path::to_str).unwrap_or_default();
    let is_its_file = |run: &Summary, is_named: &dyn Fn(&str) -> bool| {
        is_named(&run.source_file) || run.requests_file.as_deref().is_some_and(is_named)
    };
    // The surest first. A source may have been landed under another name than its folder's.
    let ways: [&dyn Fn(&Summary) -> bool; 7] = [
        &|run| run.run_id == named || run.source_file == path,
        &|run| is_its_file(run, &|landed| ends_with_parts(on_disk, landed)),
        &|run| is_its_file(run, &|landed| ends_with_parts(landed, path)),
        &|run| run.source_file.split_once('/').is_some_and(|(_, below)| ends_with_parts(on_disk, below)),
        &|run| run.source_file.rsplit_once('.').is_some_and(|(stem, _)| ends_with_parts(stem, path)),
        &|run| {
            let is_named =
                |folder| ends_with_parts(folder, path) || (folder.contains('/') && ends_with_parts(on_disk, folder));
            folders_above(&run.source_file).any(is_named)
        },
        &|run| named.len() >= SHORTEST_ID && run.run_id.starts_with(named),
    ];
    for is_meant in ways {
        match runs.iter().filter(|run| is_meant(&run.summary)).collect_vec()[..] {
            [] => {}
            [only] => return Ok(only),
            ref several => {
                bail!("{named} could be {}; name one by its id:{}", count(several.len() as u64, "run"), listed(several))
            }
        }
    }
    let near = nearest(file_name(path), runs.iter().map(|run| file_name(&run.summary.source_file)));
    let alike =
        runs.iter().filter(|run| near.is_none_or(|near| file_name(&run.summary.source_file) == near)).collect_vec();
    bail!("no run is {named}; {}:{}", if near.is_some() { "did you mean" } else { "the runs are" }, listed(&alike))
}

/// Whether the last parts of a path are these, each whole.
fn ends_with_parts(path: &str, parts: &str) -> bool {
    !parts.is_empty() && path.strip_suffix(parts).is_some_and(|rest| rest.is_empty() || rest.ends_with('/'))
}

fn listed(runs: &[&Run]) -> String {
    let line = |run: &Summary| {
        let load = run.load().map(|load| format!(" at {load}")).unwrap_or_default();
        format!("\n  {}  {}  ({}{load})", run.run_id, run.source_file, words::name(&run.system))
    };
    let mut lines = runs.iter().take(CANDIDATES_LISTED).map(|run| line(&run.summary)).join("");
    if runs.len() > CANDIDATES_LISTED {
        lines += &format!("\n  and {} more", runs.len() - CANDIDATES_LISTED);
    }
    lines
}
