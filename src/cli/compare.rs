use std::path::PathBuf;

use anyhow::{Result, bail};
use itertools::Itertools;
use serde::Serialize;

use super::arguments::parse_percentage;
use super::console::{Console, aligned, printable};
use super::outcome::{Outcome, Usage};
use super::study::Study;
use crate::changes::{self, MIN_CHANGE, Outdated};
use crate::compare::{self, Compared, Comparison, Gathered, Judged, Rules, Side, SideName, Sides, Subject, Verdict};
use crate::condition::Condition;
use crate::measure::{Metric, parse_metric};
use crate::pipeline::Workspace;
use crate::plan::options::Options;
use crate::silver::loadtest::soundness::{MAX_FAILED, MIN_DELIVERED};
use crate::step::Inputs;
use crate::text::{count, escape, number, percent};

/// Raised when a key of the JSON goes, or changes its meaning.
const SCHEMA_VERSION: u32 = 1;
const HEADINGS: [&str; 6] = ["metric", "BASE", "NEW", "change", "interval", "verdict"];

#[derive(clap::Args)]
pub struct Args {
    /// What to compare against: a tag (commit=3f2a1c), a column's value (engine=vllm), a result file or folder, or the
    /// latest runs since the last change (last:10)
    base: PathBuf,
    /// What to judge: a tag, a value, a file or a folder
    new: PathBuf,
    /// The smallest change that matters, with its percent sign
    #[arg(long, value_name = "PERCENT", default_value = "5%", value_parser = parse_percentage)]
    threshold: f64,
    /// Decide by these metrics, such as ttft_ms_p99 [default: ttft_ms_p50, tpot_ms_p50 and output_tok_s for load tests]
    #[arg(long = "metric", value_name = "NAME", value_delimiter = ',', value_parser = parse_metric)]
    metrics: Vec<Metric>,
    /// Take only the measurements with this tag or column value, on both sides
    #[arg(long = "where", value_name = "KEY=VALUE")]
    filters: Vec<Condition>,
    /// Compare only what both sides have, and do not fail if NEW lacks a load or a metric that BASE has
    #[arg(long)]
    allow_missing: bool,
    /// The mildest verdict that exits 1
    #[arg(long, value_name = "VERDICT", default_value = "regressed")]
    fail_on: FailOn,
    /// [default: table, or json with --json]
    #[arg(long)]
    format: Option<Format>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum FailOn {
    Regressed,
    Inconclusive,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Table,
    Markdown,
    Json,
}

/// All that is printed.
#[derive(Serialize)]
struct Printed {
    schema_version: u32,
    base: String,
    new: String,
    threshold: f64,
    #[serde(flatten)]
    comparison: Comparison,
}

pub fn run(args: &Args, workspace: &Workspace, console: &Console) -> Result<Outcome> {
    let parse = |argument: &PathBuf| Side::parse(argument).map_err(|error| Usage(format!("{error:#}")));
    let sides = Sides { base: parse(&args.base)?, new: parse(&args.new)? };
    if let Side::Latest(_) = sides.new {
        bail!(Usage(format!("{} can only be BASE", sides.new)));
    }
    let settings = workspace.project.settings.analysis()?;
    let rules = Rules {
        threshold: args.threshold,
        metrics: args.metrics.clone(),
        targets: Options::of(&settings)?.targets.all,
        allows_missing: args.allow_missing,
        min_delivered_share: MIN_DELIVERED.value(&settings),
        max_failed_share: MAX_FAILED.value(&settings),
    };
    let needs_lake = sides.both().iter().any(|side| !side.is_of_files());
    let gatherer = Gatherer {
        workspace,
        lake: if needs_lake { Some(Study::of_project(workspace, console)?) } else { None },
        filters: &args.filters,
        subject: Subject::of(sides.base.condition(), sides.new.condition()),
        rules: &rules,
    };
    let mut gathered = Sides { base: gatherer.gather(&sides.base)?, new: gatherer.gather(&sides.new)? };
    if let (Side::Latest(how_many), Some(lake)) = (&sides.base, &gatherer.lake) {
        keep_latest(&mut gathered, *how_many, &lake.inputs, &rules)?;
    }
    let warnings = gathered.base.warnings.iter().chain(&gathered.new.warnings).unique().cloned().collect_vec();
    console.warnings(warnings.into_iter(), 0);

    let comparison = compare::compare(&sides, gathered.map(|side| side.measured.as_slice()), &rules);
    let mildest = if args.fail_on == FailOn::Regressed { Verdict::Regressed } else { Verdict::Inconclusive };
    let lacks_results = !comparison.missing.is_empty() && !args.allow_missing;
    let has_failed = comparison.verdict <= mildest || comparison.compared_nothing() || lacks_results;

    let Sides { base, new } = sides.map(|side| workspace.redactor.text(&side.to_string()));
    let result = Printed { schema_version: SCHEMA_VERSION, base, new, threshold: args.threshold, comparison };
    let printed =
        console.print(&match args.format.unwrap_or(if console.is_json { Format::Json } else { Format::Table }) {
            Format::Table => result.table(),
            Format::Markdown => result.markdown(),
            Format::Json => format!("{}\n", serde_json::to_string(&result)?),
        });
    // `compare … | head` must not let a regression through.
    if has_failed { Ok(Outcome::CheckFailed) } else { printed.map(|()| Outcome::Done) }
}

/// NEW may be in the lake too. It is then neither part of BASE, nor the change since which BASE counts.
fn keep_latest(gathered: &mut Sides<Gathered>, how_many: usize, lake: &Inputs, rules: &Rules) -> Result<()> {
    let of_new = gathered.base.take_out(&gathered.new);
    let mut histories = changes::histories(lake, &rules.metrics)?;
    for history in &mut histories {
        history.observations.retain(|one| !of_new.contains(&(one.place.file.clone(), one.place.line())));
    }
    let outdated = Outdated::of(&histories, MIN_CHANGE.value(&lake.settings));
    gathered.base.keep_latest(how_many, |kind, file, line| outdated.has(kind, file, line));
    Ok(())
}

struct Gatherer<'a> {
    workspace: &'a Workspace<'a>,
    lake: Option<Study>,
    filters: &'a [Condition],
    subject: Subject,
    rules: &'a Rules,
}

impl Gatherer<'_> {
    fn gather(&self, side: &Side) -> Result<Gathered> {
        let Side::Files(path) = side else {
            let lake = self.lake.as_ref().expect("the lake is opened for a side that is no file");
            return side.gather(&lake.inputs, self.filters, self.subject, self.rules);
        };
        let Some(study) = Study::of_files(std::slice::from_ref(path), self.workspace)? else {
            return Ok(Gathered { measured: Vec::new(), warnings: vec![format!("{side}: no file of a known format")] });
        };
        let mut gathered = side.gather(&study.inputs, self.filters, self.subject, self.rules)?;
        gathered.warnings.extend(study.warnings);
        Ok(gathered)
    }
}

impl Printed {
    /// Follows the verdict.
    fn headline(&self) -> String {
        let Comparison { compared, unpaired, missing, .. } = &self.comparison;
        let verdicts = compared.iter().map(|pair| pair.verdict).dedup_with_count();
        let verdicts = verdicts.map(|(how_many, verdict)| format!("{how_many} {}", verdict.name())).join(", ");
        let mut parts = Vec::new();
        if self.comparison.compared_nothing() {
            parts.push("nothing could be compared".to_owned());
        } else {
            parts.push(format!("{} compared ({verdicts})", count(compared.len() as u64, "setup")));
        }
        if !missing.is_empty() {
            parts.push(format!("{} missing from NEW", missing.len()));
        }
        let n_added = unpaired.iter().filter(|alone| alone.side == SideName::New).count();
        if n_added > 0 {
            parts.push(format!("{n_added} only in NEW"));
        }
        match compared.iter().filter(|pair| !pair.noise_measured).count() {
            0 => {}
            all if all == compared.len() => parts.push("noise was not measured".into()),
            some => parts.push(format!("noise was not measured for {some}")),
        }
        let threshold = percent(self.threshold);
        format!("NEW {} against BASE {}, threshold {threshold}: {}", self.new, self.base, parts.join("; "))
    }

    /// A line for each thing that only one side has.
    fn alone(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for missing in &self.comparison.missing {
            let metric = missing.metric.map_or(String::new(), |metric| format!("{metric} of "));
            lines.push(format!("missing from NEW: {metric}{}, {}", missing.kind.name(), missing.setup));
        }
        for added in self.comparison.unpaired.iter().filter(|alone| alone.side == SideName::New) {
            lines.push(format!("only in NEW: {}, {}", added.kind.name(), added.setup));
        }
        lines
    }

    /// Less those that are printed once for all setups.
    fn own_notes(&self, pair: &Compared) -> Vec<String> {
        pair.notes.iter().filter(|note| !self.comparison.notes.contains(note)).cloned().collect()
    }

    fn table(&self) -> String {
        let Comparison { verdict, compared, notes, .. } = &self.comparison;
        let lines = |lines: &[String]| lines.iter().map(|line| format!("{}\n", printable(line))).join("");
        let mut blocks = Vec::new();
        for pair in compared {
            let title = format!("{}: {}", pair.verdict.name(), title(pair));
            let grid = aligned(&HEADINGS, &[1, 2, 3, 4], pair.metrics.iter().map(cells));
            let body = grid + &lines(&self.own_notes(pair));
            blocks.push(lines(&[title]) + &body.lines().map(|line| format!("  {line}\n")).join(""));
        }
        blocks.push(lines(&self.alone()));
        blocks.push(lines(notes));
        blocks.push(lines(&[format!("{}: {}", verdict.name(), self.headline())]));
        blocks.iter().filter(|block| !block.is_empty()).join("\n")
    }

    fn markdown(&self) -> String {
        let Comparison { verdict, compared, notes, .. } = &self.comparison;
        let list = |items: &[String]| items.iter().map(|item| format!("- {}\n", escape(item))).join("");
        let row = |cells: &[String]| format!("| {} |\n", cells.join(" | "));
        let mut blocks = vec![format!("## benchlake compare: {}\n", verdict.name())];
        blocks.push(format!("{}.\n", escape(&self.headline())));
        blocks.push(list(notes));
        let alone = self.alone();
        if !alone.is_empty() {
            blocks.push(format!("**No partner**\n\n{}", list(&alone)));
        }
        for pair in compared {
            blocks.push(format!("**{}**: {}\n", pair.verdict.name(), escape(&title(pair))));
            let rows = pair.metrics.iter().map(|metric| row(&cells(metric))).join("");
            blocks.push(format!("{}|---|--:|--:|--:|--:|---|\n{rows}", row(&HEADINGS.map(String::from))));
            blocks.push(list(&self.own_notes(pair)));
        }
        blocks.iter().filter(|block| !block.is_empty()).join("\n")
    }
}

fn title(pair: &Compared) -> String {
    let mut runs = format!("{} against {}", count(pair.n_new as u64, pair.kind.unit()), number(pair.n_base as f64));
    if pair.paired_by_seed {
        runs += ", paired by seed";
    }
    if !pair.noise_measured {
        runs += ", noise not measured";
    }
    format!("{}, {} ({runs})", pair.kind.name(), pair.setup)
}

fn cells(judged: &Judged) -> Vec<String> {
    let value = |value: Option<f64>| value.map_or("-".into(), if judged.metric.is_share() { percent } else { number });
    let signed = |change: f64| {
        let rounded = crate::stats::round(change * 100.0, 1) + 0.0;
        format!("{rounded:+.1}{}", if judged.metric.is_share() { " pt" } else { "%" })
    };
    let interval = judged.low.zip(judged.high).map(|(low, high)| format!("{} to {}", signed(low), signed(high)));
    vec![
        judged.metric.to_string(),
        value(judged.base),
        value(judged.new),
        judged.change.map_or("-".into(), signed),
        interval.unwrap_or("-".into()),
        format!("{}{}", judged.verdict.name(), if judged.decides { "" } else { " (does not decide)" }),
    ]
}
