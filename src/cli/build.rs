//! `bronze`, `silver` and `gold`.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use itertools::Itertools;
use serde_json::json;

use super::console::{Console, aligned};
use super::outcome::Outcome;
use crate::lake::{Offenders, WriteLock};
use crate::land::{Manifest, recognise_anew};
use crate::pipeline::{BuildRequest, Builder, Built, CURE, Workers, Workspace, resized_files, secrets, write_reports};
use crate::progress::Progress;
use crate::table::Layer;
use crate::text::count;

/// From this much input on, an unoptimised build is slow enough to say so.
const LARGE_INPUT_BYTES: u64 = 50 << 20;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// Exit 1 while any file, row or seed row cannot be used
    #[arg(long)]
    pub strict: bool,
}

/// Which layers get a line, besides the one that was asked for.
#[derive(Clone, Copy, PartialEq)]
pub enum Summaries {
    OfChanged,
    OfAll,
}

pub fn run(layer: Layer, args: &Args, workspace: &Workspace, console: &Console) -> Result<Outcome> {
    let lock = workspace.lock()?;
    let mut landing = workspace.open_landing(&lock)?;
    recognise_anew(&mut landing)?;
    require_files(landing.manifest())?;
    let request = BuildRequest { up_to: layer, ..BuildRequest::all_stale(layer.name()) };
    build_and_judge(&request, args.strict, landing.manifest(), workspace, &lock, console)
}

pub fn require_files(manifest: &Manifest) -> Result<()> {
    ensure!(
        !manifest.is_empty(),
        "there is no file to load: give `benchlake run` a folder with files of a known format (-v names those skipped)"
    );
    Ok(())
}

/// Brings the tables and the reports up to date after a command has changed the manifest.
pub fn catch_up(
    command: &str,
    manifest: &Manifest,
    workspace: &Workspace,
    lock: &WriteLock,
    console: &Console,
) -> Result<Outcome> {
    build_and_judge(&BuildRequest::all_stale(command), false, manifest, workspace, lock, console)
}

/// Builds on this machine, writes the reports after gold, and says how it went.
fn build_and_judge(
    request: &BuildRequest,
    is_strict: bool,
    manifest: &Manifest,
    workspace: &Workspace,
    lock: &WriteLock,
    console: &Console,
) -> Result<Outcome> {
    let built = build(request, manifest, Workers::local(workspace), lock, console)?;
    report_and_tell(&built, Summaries::OfChanged, workspace, lock, console)?;
    judge(&built, is_strict, manifest, workspace, console)
}

pub fn build(
    request: &BuildRequest,
    manifest: &Manifest,
    workers: Workers,
    lock: &WriteLock,
    console: &Console,
) -> Result<Built> {
    if cfg!(debug_assertions) && manifest.bytes_landed() >= LARGE_INPUT_BYTES {
        console.note("this is a debug build, which is slow on this much input; `make install` or `make PROFILE=release` gives the fast one");
    }
    Builder { workers, tables: lock.tables() }.build(manifest, request)
}

pub fn report_and_tell(
    built: &Built,
    summaries: Summaries,
    workspace: &Workspace,
    lock: &WriteLock,
    console: &Console,
) -> Result<()> {
    let problems = built.record.problems();
    console.warnings(problems.listed.iter().map(ToString::to_string), problems.unlisted);
    for layer in Layer::ALL.into_iter().filter(|&layer| layer <= built.up_to) {
        let has_changed = built.changed_tables.iter().any(|name| Layer::of(name) == layer);
        if layer == built.up_to || summaries == Summaries::OfAll || has_changed {
            summarise(layer, built, console)?;
        }
    }
    if built.up_to == Layer::Gold {
        write_reports(workspace, lock, &built.record)?;
        super::systems::tell(built, workspace, console)?;
        summarise_report(built, workspace, console)?;
    }
    Ok(())
}

/// Says all that keeps a build from being a success. The worst of it is the outcome.
pub fn judge(
    built: &Built,
    is_strict: bool,
    manifest: &Manifest,
    workspace: &Workspace,
    console: &Console,
) -> Result<Outcome> {
    let mut outcome = if built.up_to == Layer::Gold { tell_of_models(built, console)? } else { Outcome::Done };

    let damaged = if built.unusable.is_empty() { resized_files(workspace, manifest)? } else { Vec::new() };
    console.warnings(damaged.iter().cloned(), 0);
    if !built.unusable.is_empty() || !damaged.is_empty() {
        let files = count((built.unusable.len() + damaged.len()) as u64, "landed file");
        console.error(&format!("{files} could not be read as listed: {CURE}"));
        outcome = Outcome::Unfinished;
    }
    if is_strict && built.record.problems().fails_strict() {
        console.error("--strict: some input could not be used; see the warnings above");
        outcome = outcome.max(Outcome::CheckFailed);
    }
    let alarm = match built.up_to {
        Layer::Gold => secrets::alarm(workspace, manifest, &built.record)?,
        _ => secrets::known_alarm(manifest, &built.record),
    };
    if let Some(alarm) = alarm {
        console.error(&alarm);
        outcome = outcome.max(Outcome::CheckFailed);
    }
    Ok(outcome)
}

fn summarise_report(built: &Built, workspace: &Workspace, console: &Console) -> Result<()> {
    let path = workspace.project.reports_dir().join(crate::report::MARKDOWN);
    let here = std::env::current_dir().unwrap_or_default();
    let problems = built.record.problems().count();
    let facts = json!({"path": path, "inputs_digest": built.record.inputs_digest, "problems": problems});
    console.summary("report", &path.strip_prefix(here).unwrap_or(&path).display().to_string(), &facts)
}

/// Names the models that could not be built, and shows the rows of the checks that failed.
fn tell_of_models(built: &Built, console: &Console) -> Result<Outcome> {
    let models = &built.record.models;
    if models.is_empty() {
        return Ok(Outcome::Done);
    }
    let offenders = models.iter().map(|(file, state)| (file, &state.offenders));
    let failed: BTreeMap<&String, &Offenders> = offenders.filter(|(_, offenders)| offenders.count > 0).collect();
    let tables = models.values().filter_map(|state| state.table_name.as_ref()).collect_vec();
    let checks = models.values().filter(|state| state.table_name.is_none() && !state.is_broken).count();
    let broken = built.model_errors.len();
    let passed = checks - failed.len();
    let mut line = format!("{}; checks: {passed} passed, {} failed", count(tables.len() as u64, "table"), failed.len());
    if broken > 0 {
        line += &format!("; {broken} could not be run");
    }
    console.summary(
        "models",
        &line,
        &json!({"tables": tables, "checks": checks, "failed": failed, "broken": broken}),
    )?;

    for error in &built.model_errors {
        console.error(error);
    }
    for (&file, offenders) in &failed {
        console.error(&failed_check(file, &models[file].description, offenders));
    }
    if broken > 0 {
        return Ok(Outcome::Unfinished);
    }
    Ok(if failed.is_empty() { Outcome::Done } else { Outcome::CheckFailed })
}

fn failed_check(file: &str, description: &str, offenders: &Offenders) -> String {
    let Offenders { count: rows, headings, first } = offenders;
    let mut message = format!("{file} failed, with {}", count(*rows, "row"));
    if *rows > first.len() as u64 {
        message += &format!(", of which these are the first {}", first.len());
    }
    let shown = aligned(&headings.iter().map(String::as_str).collect_vec(), &[], first.clone());
    format!("{message}. {description}\n{shown}")
}

fn summarise(layer: Layer, built: &Built, console: &Console) -> Result<()> {
    let pins =
        built.record.tables.iter().filter(|(name, _)| Layer::of(name) == layer).map(|(_, pin)| pin).collect_vec();
    let rows: u64 = pins.iter().map(|pin| pin.rows()).sum();
    let changed = built.changed_tables.iter().filter(|name| Layer::of(name) == layer).collect_vec();
    let news = if changed.is_empty() { "nothing new".to_owned() } else { format!("{} written", changed.len()) };
    let line = format!("{} in {}; {news}", count(rows, "row"), count(pins.len() as u64, "table"));
    console.summary(
        layer.name(),
        &line,
        &json!({"rows": rows, "tables": pins.len(), "changed": changed, "run": built.record.run}),
    )
}
