//! `bronze`, `silver` and `gold`.

use std::collections::{BTreeMap, HashSet};

use anyhow::{Result, ensure};
use itertools::Itertools;
use serde_json::json;

use super::console::aligned;
use super::{Console, Outcome};
use crate::bronze::LIVE_SECRET;
use crate::lake::{Access, Offenders};
use crate::land::{self, Manifest};
use crate::pipeline::{Build, Built, CURE, Pipeline};
use crate::progress::Progress;
use crate::table::Layer;
use crate::text::count;

/// From this much input on, an unoptimised build is slow enough to say so.
const LARGE_INPUT_BYTES: u64 = 50 << 20;

#[derive(clap::Args, Default)]
#[group(skip)]
pub struct Args {
    /// Exit 1 while any file, row or seed row cannot be used
    #[arg(long)]
    strict: bool,
}

pub fn run(layer: Layer, args: &Args, pipeline: &Pipeline, console: &Console) -> Result<Outcome> {
    let _lock = pipeline.lake.lock(Access::Write, console)?;
    let manifest = land::settled_manifest(&*pipeline.lake.landing)?;
    require_files(&manifest)?;
    let build = Build { command: layer.name(), up_to: layer, from_scratch: false, fresh: &HashSet::new() };
    build_and_report(&build, args, &manifest, pipeline, console)
}

pub fn require_files(manifest: &Manifest) -> Result<()> {
    let has_any = !manifest.files.is_empty() || !manifest.forgotten.is_empty();
    ensure!(
        has_any,
        "there is no file to load: give `benchlake run` a folder with files of a known format (-v names those skipped)"
    );
    Ok(())
}

/// Builds, writes the reports after gold, and says how it went.
pub fn build_and_report(
    build: &Build,
    args: &Args,
    manifest: &Manifest,
    pipeline: &Pipeline,
    console: &Console,
) -> Result<Outcome> {
    let bytes = manifest.files.iter().fold(0_u64, |sum, entry| sum.saturating_add(entry.bytes_landed));
    if cfg!(debug_assertions) && bytes >= LARGE_INPUT_BYTES {
        console.note("this is a debug build, which is slow on this much input; `make install` or `make PROFILE=release` gives the fast one");
    }
    let built = pipeline.build(manifest, build)?;
    let problems = built.record.problems();
    console.warnings(problems.listed.iter().map(ToString::to_string), problems.unlisted);
    for layer in Layer::ALL.into_iter().filter(|&layer| layer <= build.up_to) {
        let is_asked_for = layer == build.up_to || build.command.starts_with("run");
        if is_asked_for || built.changed_tables.iter().any(|name| Layer::of(name) == layer) {
            summarise(layer, &built, console)?;
        }
    }
    if build.up_to == Layer::Gold {
        pipeline.write_reports(&built.record)?;
        let path = pipeline.project.reports_dir().join(crate::report::MARKDOWN);
        let here = std::env::current_dir().unwrap_or_default();
        let facts = json!({"path": path, "inputs_digest": built.record.inputs_digest, "problems": problems.count()});
        console.summary("report", &path.strip_prefix(here).unwrap_or(&path).display().to_string(), &facts)?;
    }
    let of_models = if build.up_to == Layer::Gold { report_models(&built, console)? } else { Outcome::Done };
    let damaged = if built.unusable.is_empty() { pipeline.resized_files(manifest)? } else { Vec::new() };
    console.warnings(damaged.iter().cloned(), 0);
    if !built.unusable.is_empty() || !damaged.is_empty() {
        let files = count((built.unusable.len() + damaged.len()) as u64, "landed file");
        console.error(&format!("{files} could not be read as listed: {CURE}"));
        return Ok(Outcome::Unfinished);
    }
    if problems.listed.iter().any(|problem| problem.cause.contains(LIVE_SECRET)) {
        console.error("the landing holds a live secret: do not publish it; see the warnings above");
        return Ok(Outcome::CheckFailed);
    }
    if args.strict && problems.fails_strict {
        console.error("--strict: some input could not be used; see the warnings above");
        return Ok(of_models.max(Outcome::CheckFailed));
    }
    Ok(of_models)
}

/// Names the models that could not be built, and shows the rows of the checks that failed.
fn report_models(built: &Built, console: &Console) -> Result<Outcome> {
    let models = &built.record.models;
    let failed = models.iter().filter(|(_, state)| state.offenders.count > 0).collect_vec();
    let tables = models.values().filter_map(|state| state.table_name.as_ref()).collect_vec();
    let checks = models.values().filter(|state| state.table_name.is_none() && !state.is_broken).count();
    if !models.is_empty() {
        let broken = built.model_errors.len();
        let not_run = if broken > 0 { format!("; {broken} could not be run") } else { String::new() };
        let line = format!(
            "{}; checks: {} passed, {} failed{not_run}",
            count(tables.len() as u64, "table"),
            checks - failed.len(),
            failed.len()
        );
        let failed: BTreeMap<_, _> = failed.iter().map(|(file, state)| (file, &state.offenders)).collect();
        console.summary(
            "models",
            &line,
            &json!({"tables": tables, "checks": checks, "failed": failed, "broken": broken}),
        )?;
    }
    built.model_errors.iter().for_each(|error| console.error(error));
    for (file, state) in &failed {
        let Offenders { count: rows, headings, first } = &state.offenders;
        let shown = aligned(&headings.iter().map(String::as_str).collect_vec(), &[], first.clone());
        let part = if *rows > first.len() as u64 {
            format!(", of which these are the first {}", first.len())
        } else {
            String::new()
        };
        console.error(&format!("{file} failed, with {}{part}. {}\n{shown}", count(*rows, "row"), state.description));
    }
    Ok(match (built.model_errors.is_empty(), failed.is_empty()) {
        (false, _) => Outcome::Unfinished,
        (true, false) => Outcome::CheckFailed,
        (true, true) => Outcome::Done,
    })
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
