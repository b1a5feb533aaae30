use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::{Result, bail};
use serde::Serialize;

use super::answer::{self, Format};
use super::console::Console;
use super::filters::Filters;
use super::outcome::{Outcome, Usage};
use super::study::Study;
use super::traffic::{self, ScaleToZeroJson};
use crate::condition::Condition;
use crate::document::Document;
use crate::gold::loadtest::latency::SweepLatency;
use crate::number::typed;
use crate::pipeline::Workspace;
use crate::plan::json::PlanJson;
use crate::plan::layout;
use crate::plan::options::Options;
use crate::plan::ranking::Ranking;
use crate::plan::run::Run;
use crate::plan::targets::Targets;
use crate::project::Analysis;
use crate::silver::loadtest::soundness::MAX_FAILED;
use crate::step::Inputs;
use crate::step::pick::cell;
use crate::table::View;

#[derive(clap::Args)]
pub struct Args {
    /// Result files or folders, which need no project [default: the project's tables]
    #[arg(value_name = "SOURCE")]
    sources: Vec<PathBuf>,
    /// Targets, such as ttft_ms_p99=1000,tpot_ms_p50=50. They add to or replace those of [slo]
    #[arg(long, value_name = "NAME=LIMIT", value_delimiter = ',', value_parser = parse_limit)]
    slo: Vec<(String, f64)>,
    /// The requests a second to serve [default: [plan] demand_requests_per_s]
    #[arg(long, value_name = "RATE", value_parser = parse_positive)]
    demand: Option<f64>,
    /// Dollars for one GPU-hour, in place of the tagged prices
    #[arg(long, value_name = "USD", value_parser = parse_positive)]
    gpu_price: Option<f64>,
    /// Take only the runs with this tag or column value. Repeat a key to allow several values
    #[arg(long = "where", value_name = "KEY=VALUE")]
    filters: Vec<Condition>,
    /// [default: table, or json with --json]
    #[arg(long)]
    format: Option<Format>,
    #[command(flatten, next_help_heading = "Scaling to zero")]
    scaling: traffic::Args,
}

#[derive(Serialize)]
struct Printed {
    #[serde(flatten)]
    plan: PlanJson,
    #[serde(flatten)]
    scaling: Option<ScaleToZeroJson>,
}

fn parse_limit(text: &str) -> Result<(String, f64), String> {
    let (name, limit) = text.split_once('=').ok_or("expected NAME=LIMIT, such as ttft_ms_p99=1000")?;
    match typed(limit) {
        Ok(limit) if limit >= 0.0 => Ok((name.trim().into(), limit)),
        _ => Err("the limit must be a number from 0 up, with no unit".into()),
    }
}

fn parse_positive(text: &str) -> Result<f64, String> {
    match typed(text) {
        Ok(number) if number > 0.0 => Ok(number),
        Ok(_) => Err("it must be above 0".into()),
        Err(error) => Err(format!("it {error}")),
    }
}

pub fn run(args: &Args, workspace: &Workspace, console: &Console) -> Result<Outcome> {
    let settings = workspace.project.settings.analysis()?;
    let options = options(args, &settings)?;
    let question = args.scaling.question(args.gpu_price)?;
    let study = Study::open(&args.sources, workspace, console)?;
    // Traffic is a question about cold starts. Load tests are ranked beside it only if a flag asks about them.
    let ranks = question.is_none() || !args.slo.is_empty() || args.demand.is_some();
    let runs = if ranks { runs_meeting(&args.filters, &study.inputs)? } else { Vec::new() };
    let rankings = Ranking::all(&runs, &options);
    let mut document =
        if ranks { layout::document(&rankings, &options, console.is_verbose) } else { Document::default() };
    let scaling = question.map(|question| traffic::answer(&question, &args.filters, &study.inputs, &mut document));
    let json = Printed { plan: PlanJson::of(&rankings, &options), scaling: scaling.transpose()? };
    let printed = answer::print(console, args.format, &document, &json);
    // `plan … | head` must not hide that nothing holds.
    if ranks && !options.targets.all.is_empty() && rankings.iter().all(|ranking| ranking.ranked().is_empty()) {
        return Ok(Outcome::CheckFailed);
    }
    printed.map(|()| Outcome::Done)
}

fn options(args: &Args, settings: &Analysis) -> Result<Options> {
    let set = Options::of(settings)?;
    let mut limits = settings.slo.clone();
    limits.extend(args.slo.iter().cloned());
    let targets = Targets::parse(&limits).map_err(|error| Usage(format!("--slo {error}")))?;
    let sound_up_to = MAX_FAILED.value(settings).max(set.targets.failed_share().unwrap_or(0.0));
    if targets.failed_share() > Some(sound_up_to) {
        bail!(Usage(format!(
            "--slo cannot raise failed_share above {sound_up_to}, as that decides which runs the tables call sound: \
             set it under [slo] in benchlake.toml"
        )));
    }
    Ok(Options {
        targets,
        demand_requests_per_s: args.demand.or(set.demand_requests_per_s),
        usd_per_gpu_hr: args.gpu_price,
        ..set
    })
}

fn runs_meeting(conditions: &[Condition], inputs: &Inputs) -> Result<Vec<Run>> {
    let mut runs = Run::read(inputs)?;
    if conditions.is_empty() {
        return Ok(runs);
    }
    let (mut filters, mut wanted) = (Filters::new(conditions), HashSet::new());
    filters.scan(inputs, SweepLatency::TABLE, |_, batch, row| {
        wanted.insert(cell(batch, "run_id", row).to_string());
    })?;
    if wanted.is_empty() {
        bail!(filters.refusal("run"));
    }
    runs.retain(|run| wanted.contains(run.summary.run_id.as_str()));
    Ok(runs)
}
