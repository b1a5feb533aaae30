use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::json;

use super::{Console, Outcome, Usage, build};
use crate::lake::Access;
use crate::land::{Manifest, Purge, settled_manifest};
use crate::pipeline::{Build, Pipeline};
use crate::progress::Progress;
use crate::table::Layer;
use crate::text::count;

#[derive(clap::Args)]
pub struct Args {
    /// A landed file or folder, such as results/a.json, or the path that it was landed from
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// Also delete their bytes everywhere in the project, and with them every table's history. This cannot be undone
    #[arg(long)]
    purge: bool,
    /// Count them again; let purged ones be landed again
    #[arg(long, conflicts_with = "purge")]
    undo: bool,
}

pub fn run(args: &Args, pipeline: &Pipeline, console: &Console) -> Result<Outcome> {
    let _lock = pipeline.lake.lock(Access::Write, console)?;
    pipeline.lake.refuse_newer_format()?;
    let (lander, mut manifest) = (pipeline.lander(), settled_manifest(&*pipeline.lake.landing)?);
    let mut paths = BTreeSet::new();
    for typed in &args.paths {
        paths.extend(lander.resolve(&manifest, typed).map_err(|unknown| Usage(unknown.to_string()))?);
    }
    let named = match paths.first() {
        Some(only) if paths.len() == 1 => only.clone(),
        _ => count(paths.len() as u64, "file"),
    };
    if args.purge {
        purge(&mut manifest, &paths, pipeline, console)?;
        let line = format!("{named}: gone from the landing, the tables, their history and the reports");
        return console.summary("purge", &line, &json!({"purged": paths})).map(|()| Outcome::Done);
    }
    if args.undo {
        lander.remember(&mut manifest, &paths)?;
        for path in paths.iter().filter(|path| manifest.current(path).is_none()) {
            console.note(&format!("{path} is not in the landing, and counts once its source is landed again"));
        }
        console.summary("forget", &format!("{named}: no longer forgotten"), &json!({"remembered": paths}))?;
    } else {
        let copies = pipeline.copies_of(&paths).unwrap_or_default();
        lander.forget(&mut manifest, &paths)?;
        console
            .warnings(copies.iter().map(|path| format!("{path} is a copy of a forgotten file, and still counts")), 0);
        let line = format!("{named}: out of silver and gold; `forget --undo` takes that back");
        console.summary("forget", &line, &json!({"forgotten": paths}))?;
    }
    let build = Build { command: "forget", up_to: Layer::Gold, from_scratch: false, fresh: &HashSet::new() };
    build::build_and_report(&build, &build::Args::default(), &manifest, pipeline, console)
}

fn purge(manifest: &mut Manifest, paths: &BTreeSet<String>, pipeline: &Pipeline, console: &Console) -> Result<()> {
    let copies =
        pipeline.purge(manifest, paths).context("the purge is unfinished, and the next command goes on with it")?;
    console.warnings(copies.iter().map(|path| format!("{path} is a copy of a purged file, and is still landed")), 0);
    console.warning(
        "a purge cannot reach the source files, Git history, bucket versions, backups, or exports and reports that were \
         shared; revoke any secret that they hold",
    );
    Ok(())
}

/// Finishes a purge that was cut short, if there is one. Needs the lake's write lock.
pub fn finish_purge(pipeline: &Pipeline, console: &Console) -> Result<()> {
    let Some(unfinished) = Purge::unfinished(&*pipeline.lake.landing)? else { return Ok(()) };
    console.note(&format!("finishing an interrupted purge of {}", count(unfinished.paths.len() as u64, "file")));
    purge(&mut settled_manifest(&*pipeline.lake.landing)?, &unfinished.paths, pipeline, console)
}

/// The same, taking the lock only if there is work to do.
pub fn resume_purge(pipeline: &Pipeline, console: &Console) -> Result<()> {
    if Purge::unfinished(&*pipeline.lake.landing)?.is_some() {
        let _lock = pipeline.lake.lock(Access::Write, console)?;
        finish_purge(pipeline, console)?;
    }
    Ok(())
}
