use std::path::PathBuf;

use anyhow::Result;
use itertools::Itertools;
use serde_json::json;

use super::answer::{self, Format};
use super::arguments::parse_percentage;
use super::console::Console;
use super::outcome::Outcome;
use super::study::Study;
use crate::changes::layout::{self, Judged};
use crate::changes::row::ChangeRow;
use crate::changes::{self, MIN_CHANGE, Timeline};
use crate::measure::{Metric, parse_metric};
use crate::pipeline::Workspace;
use crate::seeds::accepted_findings::Acceptance;

/// Raised when a key of the JSON goes, or changes its meaning.
const SCHEMA_VERSION: u32 = 1;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// Result files or folders, which need no project [default: the project's tables]
    #[arg(value_name = "SOURCE")]
    sources: Vec<PathBuf>,
    /// The smallest step that matters, with its percent sign [default: 3%]
    #[arg(long, value_name = "PERCENT", value_parser = parse_percentage)]
    threshold: Option<f64>,
    /// Follow these metrics of load tests too, such as ttft_ms_p99
    #[arg(long = "metric", value_name = "NAME", value_delimiter = ',', value_parser = parse_metric)]
    metrics: Vec<Metric>,
    /// Exit 1 while a regression stands that is neither accepted nor recovered
    #[arg(long, value_name = "VERDICT")]
    fail_on: Option<FailOn>,
    /// [default: table, or json with --json]
    #[arg(long)]
    format: Option<Format>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum FailOn {
    Regressed,
}

pub fn run(args: &Args, workspace: &Workspace, console: &Console) -> Result<Outcome> {
    let study = Study::open(&args.sources, workspace, console)?;
    let min_change = args.threshold.unwrap_or(MIN_CHANGE.value(&study.inputs.settings));
    let (histories, accepted) = (changes::histories(&study.inputs, &args.metrics)?, Acceptance::all(&study.inputs)?);
    let timelines = histories.iter().map(|history| Timeline::of(history, min_change));
    let judged =
        timelines.map(|timeline| Judged { rows: ChangeRow::all(&timeline, &accepted), timeline }).collect_vec();

    let rows = judged.iter().flat_map(|one| one.rows.clone()).collect_vec();
    let json = json!({
        "schema_version": SCHEMA_VERSION,
        "threshold": min_change,
        "changes": answer::json_rows(&rows)?,
        "histories": judged.iter().map(|one| history_json(&one.timeline)).collect_vec(),
    });
    let printed = answer::print(console, args.format, &layout::document(&judged, min_change), &json);
    // `changes … | head` must not let a regression through.
    if args.fail_on.is_some() && rows.iter().any(ChangeRow::is_open_regression) {
        return Ok(Outcome::CheckFailed);
    }
    printed.map(|()| Outcome::Done)
}

fn history_json(timeline: &Timeline) -> serde_json::Value {
    let history = timeline.history;
    json!({
        "kind": history.kind, "model": history.model, "system": history.system, "system_id": history.system_id,
        "workload": history.workload, "n_nights": timeline.nights.len(), "is_judged": timeline.is_long_enough,
        "cautions": layout::cautions(timeline),
    })
}
