use std::time::Duration;

use anyhow::Result;
use serde_json::json;

use super::console::Console;
use super::outcome::Outcome;
use super::runs::latest_run;
use crate::pipeline::{Upkeep, Workspace, maintain, plan_upkeep};
use crate::text::count;

#[derive(clap::Args)]
pub struct Args {
    /// Say what would be done, and change nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Keep the table versions that were current at any time within this long; 0s keeps only the latest
    #[arg(long, value_name = "DURATION", default_value = "7d", value_parser = humantime::parse_duration)]
    retain: Duration,
}

pub fn run(args: &Args, workspace: &Workspace, console: &Console) -> Result<Outcome> {
    let upkeep = if args.dry_run {
        let _lock = workspace.lake.keep_writers_out(console)?;
        plan_upkeep(&workspace.lake, &latest_run(workspace)?, args.retain)?.upkeep
    } else {
        let lock = workspace.lock()?;
        maintain(workspace, &lock, &latest_run(workspace)?, args.retain)?
    };
    summarise(&upkeep, args, console)?;
    Ok(Outcome::Done)
}

fn summarise(upkeep: &Upkeep, args: &Args, console: &Console) -> Result<()> {
    let tense = |done: &str, planned: &str| if args.dry_run { format!("would {planned}") } else { done.to_owned() };
    let retained = humantime::format_duration(args.retain).to_string();

    let (files, tables) = (count(upkeep.files_compacted, "small file"), count(upkeep.tables_checkpointed, "table"));
    let line = format!("{} {files}, and {} {tables}", tense("merged", "merge"), tense("checkpointed", "checkpoint"));
    let facts =
        json!({"dry_run": args.dry_run, "files": upkeep.files_compacted, "checkpoints": upkeep.tables_checkpointed});
    console.summary("compact", &line, &facts)?;

    let (runs, files) = (count(upkeep.runs_removed, "old run"), count(upkeep.files_removed, "file"));
    let bytes = indicatif::DecimalBytes(upkeep.bytes_removed);
    let line = format!("{} {runs} and {files} ({bytes}); versions are kept for {retained}", tense("removed", "remove"));
    let facts = json!({"retain": retained, "runs": upkeep.runs_removed, "files": upkeep.files_removed, "bytes": upkeep.bytes_removed});
    console.summary("vacuum", &line, &facts)
}
