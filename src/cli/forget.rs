use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::json;

use super::build;
use super::console::Console;
use super::outcome::{Outcome, Usage};
use crate::lake::WriteLock;
use crate::land::{self, Landing, Purge, Selector};
use crate::pipeline::{Workspace, copies_of, purge};
use crate::progress::Progress;
use crate::text::count;
use crate::text::some_files;

#[derive(clap::Args)]
pub struct Args {
    /// A landed file or folder, such as results/a.json, the path that it was landed from, or a glob such as 'results/*warmup*'
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// Why they do not count. The report says so
    #[arg(long, value_name = "TEXT", conflicts_with = "undo")]
    reason: Option<String>,
    /// Also delete their bytes everywhere in the project, and with them every table's history. This cannot be undone
    #[arg(long)]
    purge: bool,
    /// Count them again; let purged ones be landed again
    #[arg(long, conflicts_with = "purge")]
    undo: bool,
}

pub fn run(args: &Args, workspace: &Workspace, console: &Console) -> Result<Outcome> {
    let lock = workspace.lock()?;
    workspace.lake.refuse_newer_format()?;
    let mut landing = workspace.open_landing(&lock)?;
    let paths = select(&landing, &args.paths)?;
    let named = some_files(&paths);
    let reason = args.reason.as_deref().map(str::trim).filter(|reason| !reason.is_empty());
    if console.is_verbose {
        paths.iter().for_each(|path| console.note(path));
    }
    if args.purge {
        purge_and_tell(workspace, &lock, &mut landing, &paths, reason, console)?;
        let line = format!("{named}: gone from the landing, the tables, their history and the reports");
        console.summary("purge", &line, &json!({"purged": paths}))?;
        return Ok(Outcome::Done);
    }
    if args.undo {
        land::remember(&mut landing, &paths)?;
        for path in paths.iter().filter(|path| landing.manifest().current(path).is_none()) {
            console.note(&format!("{path} is not in the landing, and counts once its source is landed again"));
        }
        console.summary("forget", &format!("{named}: no longer forgotten"), &json!({"remembered": paths}))?;
    } else {
        let copies = copies_of(workspace, &paths).unwrap_or_default();
        land::forget(&mut landing, &paths, reason)?;
        let warnings = copies.iter().map(|path| format!("{path} is a copy of a forgotten file, and still counts"));
        console.warnings(warnings, 0);
        let line = format!("{named}: out of silver and gold; `forget --undo` takes that back");
        console.summary("forget", &line, &json!({"forgotten": paths}))?;
    }
    build::catch_up("forget", landing.manifest(), workspace, &lock, console)
}

/// The landed paths that the arguments stand for. Each must stand for some.
pub fn select(landing: &Landing, arguments: &[PathBuf]) -> Result<BTreeSet<String>, Usage> {
    let selector = Selector::of(landing);
    let mut paths = BTreeSet::new();
    for typed in arguments {
        paths.extend(selector.select(typed).map_err(|unknown| Usage(unknown.to_string()))?);
    }
    Ok(paths)
}

fn purge_and_tell(
    workspace: &Workspace,
    lock: &WriteLock,
    landing: &mut Landing,
    paths: &BTreeSet<String>,
    reason: Option<&str>,
    console: &Console,
) -> Result<()> {
    let copies = purge(workspace, lock, landing, paths, reason)
        .context("the purge is unfinished, and the next command goes on with it")?;
    console.warnings(copies.iter().map(|path| format!("{path} is a copy of a purged file, and is still landed")), 0);
    console.warning(
        "a purge cannot reach the source files, Git history, bucket versions, backups, or exports and reports that were \
         shared; revoke any secret that they hold",
    );
    Ok(())
}

/// Finishes a purge that was cut short, if there is one.
pub fn finish_purge(workspace: &Workspace, lock: &WriteLock, console: &Console) -> Result<()> {
    let Some(unfinished) = Purge::unfinished(lock.landing())? else { return Ok(()) };
    console.note(&format!("finishing an interrupted purge of {}", count(unfinished.paths.len() as u64, "file")));
    purge_and_tell(workspace, lock, &mut workspace.open_landing(lock)?, &unfinished.paths, None, console)
}

/// The same, taking the lock only if there is work to do.
pub fn resume_purge(workspace: &Workspace, console: &Console) -> Result<()> {
    if Purge::unfinished(&*workspace.lake.landing)?.is_some() {
        finish_purge(workspace, &workspace.lock()?, console)?;
    }
    Ok(())
}
