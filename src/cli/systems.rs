//! `systems`, and what `run` says of the systems that it found.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::Result;
use itertools::Itertools;
use serde_json::{Value, json};

use super::answer::{self, Format};
use super::console::Console;
use super::outcome::Outcome;
use super::study::Study;
use crate::document::{Document, TableColumn};
use crate::formats::Tags;
use crate::gold::loadtest::systems::SystemRow;
use crate::lake::{Columns, Snapshot};
use crate::pipeline::{Built, Workspace};
use crate::silver::identity::keys;
use crate::silver::loadtest::summaries::Summary;
use crate::table::{Text, View, decode_rows, view};
use crate::text::count;

/// More loads than this are shown as the lowest and the highest.
const LOADS_LISTED: usize = 2;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// Files or folders of results, which are read without a project [default: the project's lake]
    #[arg(value_name = "SOURCE")]
    sources: Vec<PathBuf>,
    /// [default: table]
    #[arg(long)]
    format: Option<Format>,
}

pub fn run(args: &Args, workspace: &Workspace, console: &Console) -> Result<Outcome> {
    let study = Study::open(&args.sources, workspace, console)?;
    let systems = study.inputs.rows::<SystemRow>()?;
    let listed: Vec<_> = systems.iter().map(as_json).try_collect()?;
    answer::print(console, args.format, &document(&systems), &json!({"systems": listed}))?;
    Ok(Outcome::Done)
}

/// The columns of `gold_systems`, with the tags as an object.
fn as_json(row: &SystemRow) -> Result<Value> {
    Ok(json!({
        "model": row.model, "model_family": row.model_family, "system": row.system, "system_id": row.system_id,
        "identified_by": row.identified_by, "engine": row.engine, "gpu_model": row.gpu_model,
        "gpu_count": row.gpu_count, "tags": serde_json::from_str::<Value>(&row.tags)?, "n_runs": row.n_runs,
        "n_workloads": row.n_workloads, "n_loads": row.n_loads, "n_commits": row.n_commits,
        "n_repeats_min": row.n_repeats_min, "n_repeats_max": row.n_repeats_max, "workloads": row.workloads,
        "loads": row.loads, "paths": row.paths, "is_offline": row.is_offline,
    }))
}

fn document(systems: &[SystemRow]) -> Document {
    let mut document = Document::default();
    if systems.is_empty() {
        document.paragraph("There is no load test here. The systems of cold starts are in gold_coldstart_summary.");
        return document;
    }
    for rivals in systems.chunk_by(|a, b| a.model_family == b.model_family) {
        let model = rivals[0].model_family.as_deref().unwrap_or("An unknown model");
        let offline = if rivals.iter().all(|row| row.is_offline) { ", offline" } else { "" };
        document.heading(format!("{model}{offline}: {}", design(rivals)));
        let shared = shared_tags(rivals);
        let column = |cell: fn(&SystemRow) -> Option<String>| rivals.iter().map(cell);
        document.table(vec![
            TableColumn::names("System", column(|row| Some(row.system.to_string()))),
            TableColumn::text("Identified by", column(|row| Some(row.identified_by.to_string()))),
            TableColumn::figures("GPUs", column(|row| Some(row.gpu_count?.to_string()))),
            TableColumn::figures("Runs", column(|row| Some(row.n_runs.to_string()))),
            TableColumn::figures("Repeats", column(|row| Some(range(row.n_repeats_min, row.n_repeats_max)))),
            TableColumn::text("Loads", column(loads)),
            TableColumn::text("Tags", rivals.iter().map(|row| own_tags(row, &shared))),
            TableColumn::text("Files", column(|row| Some(row.paths.to_string()))),
        ]);
        if !shared.is_empty() {
            document.paragraph(format!("All have {}.", shared.join(" ")));
        }
    }
    document.paragraph("To join or split systems, or to give their GPUs: benchlake tag GLOB system=NAME gpu_count=N");
    document
}

fn loads(system: &SystemRow) -> Option<String> {
    match &system.loads[..] {
        [] => None,
        [lowest, .., highest] if system.loads.len() > LOADS_LISTED => {
            Some(format!("{}: {lowest} to {highest}", system.loads.len()))
        }
        few => Some(few.iter().join("; ")),
    }
}

/// Each once, under its shortest key.
fn tags(system: &SystemRow) -> Vec<String> {
    let others: Tags = serde_json::from_str(&system.tags).unwrap_or_default();
    let others = others.iter().map(|(key, value)| format!("{}={value}", keys::canonical(key, value)));
    system.engine.iter().chain(&system.gpu_model).map(Text::to_string).chain(others).unique().collect()
}

fn shared_tags(rivals: &[SystemRow]) -> Vec<String> {
    let mut shared = tags(&rivals[0]);
    for its in rivals.iter().map(tags) {
        shared.retain(|tag| its.contains(tag));
    }
    shared
}

fn own_tags(system: &SystemRow, shared: &[String]) -> Option<String> {
    let own = tags(system).iter().filter(|tag| !shared.contains(tag)).join(" ");
    if own.is_empty() { None } else { Some(own) }
}

fn range(fewest: i64, most: i64) -> String {
    if fewest == most { most.to_string() } else { format!("{fewest} to {most}") }
}

/// Such as `4 systems × 8 loads × 3 repeats`.
fn design(systems: &[SystemRow]) -> String {
    let factor = |noun: &str, counts: Vec<i64>| {
        let (fewest, most) = counts.into_iter().minmax().into_option().unwrap_or_default();
        format!("{} {noun}{}", range(fewest, most), if most == 1 { "" } else { "s" })
    };
    let each = |count: fn(&SystemRow) -> i64| systems.iter().map(count).collect_vec();
    let mut factors = vec![count(systems.len() as u64, "system")];
    if systems.iter().any(|system| system.n_commits > 1) {
        factors.push(factor("commit", each(|system| system.n_commits.max(1))));
    }
    if systems.iter().any(|system| system.n_workloads > 1) {
        factors.push(factor("workload", each(|system| system.n_workloads.max(1))));
    }
    factors.push(factor("load", each(|system| system.n_loads.max(1))));
    factors.push(factor("repeat", [each(|system| system.n_repeats_min), each(|system| system.n_repeats_max)].concat()));
    factors.join(" × ")
}

/// One line on what a build found, and a warning if it moved runs that were there before to other systems.
pub fn tell(built: &Built, workspace: &Workspace, console: &Console) -> Result<()> {
    let tables = Snapshot::of(workspace.lake.tables.clone(), &built.record);
    let systems = rows::<SystemRow>(&tables)?;
    if systems.is_empty() {
        return Ok(());
    }
    let mut regrouped = Vec::new();
    // After damage or a purge the earlier rows are gone, and so is what they said.
    if built.changed_tables.contains(&Summary::TABLE.name)
        && let Ok(earlier) = rows(&built.earlier)
    {
        regrouped = moves(earlier, rows(&tables)?);
    }
    if let Some((before, after)) = regrouped.first() {
        let runs = count(regrouped.len() as u64, "earlier run");
        console.warning(&format!(
            "regrouped {runs} under another system_id, such as {}: it was of `{}` and is now of `{}`",
            after.source_file, before.system, after.system
        ));
    }
    let line = format!("{}; `benchlake systems` lists them, and `benchlake tag` corrects them", design(&systems));
    console.summary("systems", &line, &json!({"systems": systems.len(), "regrouped_runs": regrouped.len()}))
}

view! { struct Membership of Summary { run_id: Text, system_id: Text, system: Text, source_file: Text } }

/// The runs whose system changed, as they were and as they are.
fn moves(before: Vec<Membership>, after: Vec<Membership>) -> Vec<(Membership, Membership)> {
    let mut before: HashMap<_, _> = before.into_iter().map(|run| (run.run_id.clone(), run)).collect();
    let pairs = after.into_iter().filter_map(|run| Some((before.remove(&run.run_id)?, run)));
    pairs.filter(|(before, after)| before.system_id != after.system_id).collect()
}

fn rows<V: View>(tables: &Snapshot) -> Result<Vec<V>> {
    let batches = tables.batches(V::TABLE.name, Columns::OfView(V::COLUMNS));
    batches.map(|batch| decode_rows(&batch?)).flatten_ok().collect()
}
