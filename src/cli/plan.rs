use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;

use anyhow::{Result, bail};
use itertools::Itertools;

use super::answer::{self, Format};
use super::console::Console;
use super::outcome::{Outcome, Usage};
use super::study::Study;
use crate::condition::Condition;
use crate::formats::Tags;
use crate::gold::loadtest::latency::SweepLatency;
use crate::number::typed;
use crate::pipeline::Workspace;
use crate::plan::json::PlanJson;
use crate::plan::options::Options;
use crate::plan::ranking::Ranking;
use crate::plan::run::Run;
use crate::plan::targets::Targets;
use crate::plan::{layout, words};
use crate::project::Analysis;
use crate::silver::loadtest::soundness::MAX_FAILED;
use crate::step::Inputs;
use crate::step::pick::cell;
use crate::table::{Text, Value, View};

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
    let study = Study::open(&args.sources, workspace, console)?;
    let mut runs = Run::all(&study.inputs)?;
    if !args.filters.is_empty() {
        let wanted = runs_meeting(&args.filters, &study.inputs)?;
        runs.retain(|run| wanted.contains(&run.summary.run_id));
    }
    let rankings = Ranking::all(&runs, &options);
    let document = layout::document(&rankings, &options, console.is_verbose);
    let printed = answer::print(console, args.format, &document, &PlanJson::of(&rankings, &options));
    // `plan … | head` must not hide that nothing holds.
    if !options.targets.all.is_empty() && rankings.iter().all(|ranking| ranking.ranked().is_empty()) {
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

/// Those whose column of `gold_sweep_latency`, or whose tag, has one of the values given for each key.
fn runs_meeting(filters: &[Condition], inputs: &Inputs) -> Result<HashSet<Text>> {
    let mut keys = Vec::new();
    for key in filters.iter().map(|filter| filter.column.as_str()).unique() {
        let allowed = filters.iter().filter(|filter| filter.column == key).collect();
        keys.push(FilterKey { key, allowed, is_met: false, seen: BTreeSet::new() });
    }
    let mut wanted = HashSet::new();
    for batch in inputs.tables.batches(SweepLatency::TABLE.name, None) {
        let batch = batch?;
        for row in 0..batch.num_rows() {
            let tags: Tags = serde_json::from_str(&cell(&batch, "tags", row).to_string())?;
            let mut meets_all = true;
            for key in &mut keys {
                let value = match (cell(&batch, key.key, row), tags.get(key.key)) {
                    (Value::Null, Some(tag)) => Value::Text(tag.into()),
                    (value, _) => value,
                };
                meets_all &= key.allows(&value);
            }
            if meets_all {
                wanted.insert(cell(&batch, "run_id", row).to_string().into());
            }
        }
    }
    if wanted.is_empty() {
        let hint = keys.iter().find(|key| !key.is_met).map(FilterKey::hint).unwrap_or_default();
        bail!(Usage(format!("no run has {}{hint}", filters.iter().join(" and "))));
    }
    Ok(wanted)
}

struct FilterKey<'a> {
    key: &'a str,
    allowed: Vec<&'a Condition>,
    is_met: bool,
    /// The values that it refused.
    seen: BTreeSet<String>,
}

impl FilterKey<'_> {
    fn allows(&mut self, value: &Value) -> bool {
        let is_allowed = self.allowed.iter().any(|filter| filter.holds(value));
        self.is_met |= is_allowed;
        if !self.is_met && *value != Value::Null {
            self.seen.insert(value.to_string());
        }
        is_allowed
    }

    fn hint(&self) -> String {
        match self.seen.iter().collect_vec().as_slice() {
            [] => format!(": none has a tag or column {}", self.key),
            values => format!(": the values of {} are {}", self.key, words::listed(values)),
        }
    }
}
