use std::path::PathBuf;

use anyhow::Result;
use itertools::Itertools;
use serde::Serialize;

use super::console::{aligned, printable};
use super::{Console, Outcome, Usage};
use crate::compare::{self, Compared, Comparison, Gathered, Judged, Rules, Side, Unpaired, Verdict};
use crate::condition::Condition;
use crate::gold::loadtest::run::{MAX_FAILED, MIN_DELIVERED};
use crate::pipeline::Pipeline;
use crate::text::{count, escape, number, percent};

/// Raised when a key of the JSON goes, or changes its meaning.
const SCHEMA_VERSION: u32 = 1;
const HEADINGS: [&str; 6] = ["metric", "BASE", "NEW", "change", "interval", "verdict"];

#[derive(clap::Args)]
pub struct Args {
    /// What to compare against: a tag (commit=3f2a1c), a column's value (engine=vllm), or a result file or folder
    base: PathBuf,
    /// What to judge, in the same way
    new: PathBuf,
    /// The smallest change that matters
    #[arg(long, value_name = "PERCENT", default_value = "5%", value_parser = parse_threshold)]
    threshold: f64,
    /// Decide by these metrics, such as ttft_ms_p99 [default: ttft_ms_p50, tpot_ms_p50 and output_tok_s for load tests]
    #[arg(long = "metric", value_name = "NAME", value_delimiter = ',', value_parser = parse_metric)]
    metrics: Vec<String>,
    /// Take only the measurements with this tag or column value, on both sides
    #[arg(long = "where", value_name = "KEY=VALUE")]
    filters: Vec<Condition>,
    /// The mildest verdict that exits 1
    #[arg(long, value_name = "VERDICT", default_value = "regressed")]
    fail_on: FailOn,
    /// [default: table, or json with --json]
    #[arg(long)]
    format: Option<Format>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum FailOn {
    #[value(alias = "regression")]
    Regressed,
    Inconclusive,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Table,
    #[value(alias = "md")]
    Markdown,
    Json,
}

/// Without the sign, 5 is 5%. Below 1 it is a fraction, since nobody gates on 0.05%.
fn parse_threshold(text: &str) -> Result<f64, String> {
    let figure = text.trim().trim_end_matches('%').trim().parse::<f64>().ok();
    let figure =
        figure.filter(|figure| figure.is_finite() && *figure >= 0.0).ok_or("expected a percentage, such as 5%")?;
    Ok(if text.contains('%') || figure >= 1.0 { figure / 100.0 } else { figure })
}

fn parse_metric(text: &str) -> Result<String, String> {
    let name = compare::metric_names().find(|name| *name == text.trim());
    name.map(String::from).ok_or_else(|| format!("the metrics are {}", compare::metric_names().join(", ")))
}

/// All that is printed.
#[derive(Serialize)]
struct Answer {
    schema_version: u32,
    base: String,
    new: String,
    threshold: f64,
    #[serde(flatten)]
    comparison: Comparison,
}

pub fn run(args: &Args, pipeline: &Pipeline, console: &Console) -> Result<Outcome> {
    let parse = |argument: &PathBuf| Side::parse(argument).map_err(|error| Usage(format!("{error:#}")));
    let sides = [parse(&args.base)?, parse(&args.new)?];
    let needs_lake = sides.iter().any(|side| side.condition().is_some());
    let record = needs_lake.then(|| super::current_run(pipeline, console)).transpose()?;
    let gather = |side: &Side| side.gather(pipeline, record.as_ref(), &args.filters);
    let [base, new]: [Gathered; 2] = [gather(&sides[0])?, gather(&sides[1])?];
    let warnings = base.warnings.into_iter().chain(new.warnings).unique().collect_vec();
    console.warnings(warnings.into_iter(), 0);

    let settings = pipeline.project.settings.analysis()?;
    let rules = Rules {
        threshold: args.threshold,
        metrics: args.metrics.clone(),
        min_delivered_share: MIN_DELIVERED.value(&settings),
        max_failed_share: MAX_FAILED.value(&settings),
    };
    let comparison = compare::compare(sides.each_ref(), [&base.measured, &new.measured], &rules);
    let mildest = if args.fail_on == FailOn::Regressed { Verdict::Regressed } else { Verdict::Inconclusive };
    let has_failed = comparison.verdict <= mildest || comparison.compared_nothing();

    let [base, new] = sides.map(|side| pipeline.redactor.text(&side.to_string()));
    let answer = Answer { schema_version: SCHEMA_VERSION, base, new, threshold: args.threshold, comparison };
    let printed =
        console.print(&match args.format.unwrap_or(if console.is_json { Format::Json } else { Format::Table }) {
            Format::Table => answer.table(),
            Format::Markdown => answer.markdown(),
            Format::Json => format!("{}\n", serde_json::to_string(&answer)?),
        });
    // `compare … | head` must not let a regression through.
    if has_failed { Ok(Outcome::CheckFailed) } else { printed.map(|()| Outcome::Done) }
}

impl Answer {
    /// Follows the verdict.
    fn headline(&self) -> String {
        let Comparison { compared, unpaired, .. } = &self.comparison;
        let verdicts = compared.iter().map(|pair| pair.verdict).dedup_with_count();
        let verdicts = verdicts.map(|(how_many, verdict)| format!("{how_many} {}", verdict.name())).join(", ");
        let outcome = match self.comparison.compared_nothing() {
            true => "nothing could be compared".to_owned(),
            false => format!("{} compared ({verdicts})", count(compared.len() as u64, "setup")),
        };
        let alone = if unpaired.is_empty() { String::new() } else { format!("; {} with no partner", unpaired.len()) };
        format!("NEW {} against BASE {}, threshold {}: {outcome}{alone}", self.new, self.base, percent(self.threshold))
    }

    fn table(&self) -> String {
        let Comparison { verdict, compared, unpaired, notes } = &self.comparison;
        let lines = |lines: &[String]| lines.iter().map(|line| format!("{}\n", printable(line))).join("");
        let mut blocks = Vec::new();
        for pair in compared {
            let title = format!("{}: {}", pair.verdict.name(), title(pair));
            let grid = aligned(&HEADINGS, &[1, 2, 3, 4], pair.metrics.iter().map(cells));
            let body = grid + &lines(&pair.notes);
            blocks.push(lines(&[title]) + &body.lines().map(|line| format!("  {line}\n")).join(""));
        }
        blocks.push(lines(&unpaired.iter().map(alone).collect_vec()));
        blocks.push(lines(notes));
        blocks.push(lines(&[format!("{}: {}", verdict.name(), self.headline())]));
        blocks.iter().filter(|block| !block.is_empty()).join("\n")
    }

    fn markdown(&self) -> String {
        let Comparison { verdict, compared, unpaired, notes } = &self.comparison;
        let list = |items: &[String]| items.iter().map(|item| format!("- {}\n", escape(item))).join("");
        let row = |cells: &[String]| format!("| {} |\n", cells.join(" | "));
        let mut blocks = vec![format!("## benchlake compare: {}\n", verdict.name())];
        blocks.push(format!("{}.\n", escape(&self.headline())));
        blocks.push(list(notes));
        for pair in compared {
            blocks.push(format!("**{}**: {}\n", pair.verdict.name(), escape(&title(pair))));
            let rows = pair.metrics.iter().map(|metric| row(&cells(metric))).join("");
            blocks.push(format!("{}|---|--:|--:|--:|--:|---|\n{rows}", row(&HEADINGS.map(String::from))));
            blocks.push(list(&pair.notes));
        }
        if !unpaired.is_empty() {
            blocks.push(format!("**No partner**\n\n{}", list(&unpaired.iter().map(alone).collect_vec())));
        }
        blocks.iter().filter(|block| !block.is_empty()).join("\n")
    }
}

fn title(pair: &Compared) -> String {
    let new = count(pair.n_new as u64, pair.unit);
    format!("{}, {} ({new} against {})", pair.kind.replace('_', " "), pair.setup, number(pair.n_base as f64))
}

fn alone(unpaired: &Unpaired) -> String {
    let side = if unpaired.is_inconclusive() { "inconclusive, only in BASE" } else { "only in NEW" };
    format!("{side}: {}, {}", unpaired.kind.replace('_', " "), unpaired.setup)
}

fn cells(metric: &Judged) -> Vec<String> {
    let value = |value: Option<f64>| value.map_or("-".into(), if metric.is_share() { percent } else { number });
    let signed = |change: f64| {
        let rounded = crate::stats::round(change * 100.0, 1) + 0.0;
        format!("{rounded:+.1}{}", if metric.is_share() { " pt" } else { "%" })
    };
    let interval = metric.low.zip(metric.high).map(|(low, high)| format!("{} to {}", signed(low), signed(high)));
    vec![
        metric.metric.into(),
        value(metric.base),
        value(metric.new),
        metric.change.map_or("-".into(), signed),
        interval.unwrap_or("-".into()),
        format!("{}{}", metric.verdict.name(), if metric.decides { "" } else { " (does not decide)" }),
    ]
}
