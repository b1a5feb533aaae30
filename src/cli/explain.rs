//! `explain`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};

use super::answer::{self, Format};
use super::console::Console;
use super::outcome::{Outcome, Usage};
use super::runs::latest_run;
use super::study::Study;
use crate::explain::{Contrast, Explained, cautions, document, headline, next_experiment, pick, ruled_out};
use crate::pipeline::Workspace;
use crate::plan::run::Run;

const SCHEMA_VERSION: u32 = 1;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// A run_id or its start, a result's landed path, its path on disk, its file name or its folder
    #[arg(value_name = "RUN")]
    run: Option<String>,
    /// Folders that hold the results with their logs, scrapes and telemetry; no project is needed [default: the project's lake]
    #[arg(value_name = "SOURCE")]
    sources: Vec<PathBuf>,
    /// Another run: say what differs, and which part of the latency grew
    #[arg(long, value_name = "RUN")]
    against: Option<String>,
    /// [default: table, or json with --json]
    #[arg(long)]
    format: Option<Format>,
}

pub fn run(args: &Args, workspace: &Workspace, console: &Console) -> Result<Outcome> {
    let study = Study::of_sources(&sources(args, workspace), workspace, console)?;
    console.warnings(study.warnings.iter().cloned(), 0);
    let runs = Run::all(&study.inputs)?;
    let explained = |named: &str| {
        let run = pick(named, &runs).map_err(|error| Usage(error.to_string()))?;
        Explained::read(run, &runs, &study.inputs)
    };
    let (run, against) =
        (explained(args.run.as_deref().unwrap_or_default())?, args.against.as_deref().map(explained).transpose()?);
    let (document, json) = (document(&run, against.as_ref()), as_json(&run, against.as_ref())?);
    answer::print(console, args.format, &document, &json)?;
    Ok(Outcome::Done)
}

/// With neither a source nor a lake, runs that are named by their paths on disk are read from there.
fn sources(args: &Args, workspace: &Workspace) -> Vec<PathBuf> {
    let named = || args.run.iter().chain(&args.against).map(Path::new);
    if args.sources.is_empty() && args.run.is_some() && named().all(Path::exists) && latest_run(workspace).is_err() {
        return named().map(Path::to_owned).collect();
    }
    args.sources.clone()
}

/// The columns of `gold_run_diagnosis`, with the words and the evidence beside them.
fn as_json(explained: &Explained, against: Option<&Explained>) -> Result<Value> {
    let mut json = one_as_json(explained)?;
    json["schema_version"] = json!(SCHEMA_VERSION);
    if let Some(other) = against {
        let contrast = Contrast { run: explained, other };
        let growth =
            contrast.growth_s().into_iter().map(|(part, growth_s)| json!({"part": part.name(), "growth_s": growth_s}));
        json["against"] = one_as_json(other)?;
        json["comparison"] = json!({
            "answer": contrast.headline(), "parts": growth.collect::<Value>(), "differences": contrast.differences(),
        });
    }
    Ok(json)
}

fn one_as_json(explained: &Explained) -> Result<Value> {
    let mut json = json!(answer::json_rows(std::slice::from_ref(&explained.diagnosis))?.pop());
    json["answer"] = json!(headline(explained));
    json["ruled_out"] = json!(ruled_out(&explained.diagnosis));
    json["cautions"] = json!(cautions(explained));
    json["next_experiment"] = json!(next_experiment(explained));
    json["evidence"] = json!(answer::json_rows(&explained.evidence)?);
    Ok(json)
}
