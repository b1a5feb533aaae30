use std::collections::BTreeMap;

use anyhow::{Context, Result};
use itertools::Itertools;
use serde_json::json;

use super::console::{aligned, printable};
use super::{Console, Outcome};
use crate::lake::{Changes, Listed, RunRecord};
use crate::pipeline::Pipeline;
use crate::pipeline::history::{Change, Move, TableMoves};
use crate::table::{Time, Value, rfc3339};
use crate::text::{count, number};

/// Without `-v`, a list of files or of one table's figures stops here.
const SHOWN: usize = 20;
/// In the list of runs, so does each run's list of files.
const FILES_SHOWN_PER_RUN: usize = 3;

#[derive(clap::Args)]
pub struct Args {
    /// Show which gold figures this run moved: its number, or a time
    #[arg(value_name = "RUN", value_parser = Moment::parse)]
    run: Option<Moment>,
}

/// How a user picks a run.
#[derive(Clone, Copy)]
pub enum Moment {
    Run(u64),
    Time(Time),
}

impl Moment {
    pub fn parse(text: &str) -> Result<Self> {
        let moment = text.parse().ok().map(Self::Run).or_else(|| crate::query::parse_time(text).map(Self::Time));
        moment.context("give a run's number, or a time such as 2026-09-23T19:53:00Z")
    }

    pub fn record(self, pipeline: &Pipeline) -> Result<RunRecord> {
        match self {
            Self::Run(run) => pipeline.run_numbered(run),
            Self::Time(time) => pipeline.run_at(time),
        }
    }
}

pub fn run(args: &Args, pipeline: &Pipeline, console: &Console) -> Result<Outcome> {
    super::latest_run(pipeline)?;
    let text = match args.run {
        Some(moment) => one_run(&moment.record(pipeline)?, pipeline, console)?,
        None => all_runs(&pipeline.runs()?, console),
    };
    console.print(&text).map(|()| Outcome::Done)
}

fn all_runs(runs: &[RunRecord], console: &Console) -> String {
    if console.is_json {
        return format!("{}\n", json!({"runs": runs.iter().map(facts).collect_vec()}));
    }
    let files_shown = if console.is_verbose { usize::MAX } else { FILES_SHOWN_PER_RUN };
    let earlier = std::iter::once(None).chain(runs.iter().map(Some));
    runs.iter().zip(earlier).map(|(record, before)| summary(record, before, files_shown)).join("\n")
}

fn one_run(record: &RunRecord, pipeline: &Pipeline, console: &Console) -> Result<String> {
    let runs = pipeline.runs()?;
    let before = runs.iter().rfind(|other| other.run < record.run);
    let moves = match before {
        Some(before) => Some(pipeline.moves(before, record)?),
        None if record.run == 1 => Some(pipeline.moves(&RunRecord::default(), record)?),
        None => None,
    };
    if console.is_json {
        let mut facts = facts(record);
        facts["gold"] = json!(moves);
        return Ok(format!("{facts}\n"));
    }
    let shown = if console.is_verbose { usize::MAX } else { SHOWN };
    let figures = match moves.as_deref() {
        None => "`benchlake maintain` or a purge has removed the run before it, so there is nothing to compare with.\n"
            .into(),
        Some([]) => "It moved no gold figure.\n".into(),
        Some(moves) => moves.iter().map(|table| table_moves(table, shown)).join("\n"),
    };
    Ok(format!("{}\n{figures}", summary(record, before, shown)))
}

fn facts(record: &RunRecord) -> serde_json::Value {
    let Changes { added, replaced, seeds, models, settings } = &record.changes;
    let rows: BTreeMap<_, _> = record.tables.iter().map(|(name, pin)| (name, pin.rows())).collect();
    json!({
        "run": record.run, "finished_at": record.finished_at, "command": record.command,
        "files_added": added, "files_replaced": replaced,
        "seeds_changed": seeds, "models_changed": models, "settings_changed": settings, "rows": rows,
    })
}

/// The inputs that a run took in, and the rows of each table that it changed.
fn summary(record: &RunRecord, before: Option<&RunRecord>, files_shown: usize) -> String {
    let Changes { added, replaced, seeds, models, settings } = &record.changes;
    let mut lines = vec![format!("run {}  {}  benchlake {}", record.run, rfc3339(record.finished_at), record.command)];
    for (Listed { count: how_many, first }, verb) in [(added, "added"), (replaced, "replaced")] {
        let names = first.iter().take(files_shown).collect_vec();
        let more = if *how_many > names.len() as u64 { ", …" } else { "" };
        lines.extend(
            (*how_many > 0)
                .then(|| format!("  {} {verb}: {}{more}", count(*how_many, "file"), names.iter().join(", "))),
        );
    }
    let changed =
        seeds.iter().chain(models).map(String::as_str).chain(settings.then_some(crate::project::SETTINGS_FILE));
    lines.extend(
        Some(changed.collect_vec())
            .filter(|files| !files.is_empty())
            .map(|files| format!("  changed: {}", files.join(", "))),
    );

    let rows = record.tables.iter().filter_map(|(name, pin)| {
        let old = before.and_then(|before| before.tables.get(name));
        let is_news = old.map_or(pin.rows() > 0, |old| old.digest != pin.digest && old.rows() + pin.rows() > 0);
        let growth = pin.rows() as f64 - old.map_or(0.0, |old| old.rows() as f64);
        let growth = if before.is_none() {
            String::new()
        } else {
            format!("{}{}", if growth > 0.0 { "+" } else { "" }, number(growth))
        };
        is_news.then(|| vec![format!("  {name}"), number(pin.rows() as f64), growth])
    });
    let rows = rows.collect_vec();
    let headings = ["  table", "rows", if before.is_some() { "change" } else { "" }];
    let tables = if rows.is_empty() { "  no table's rows changed\n".into() } else { aligned(&headings, &[1, 2], rows) };
    format!("{}\n{tables}", lines.iter().map(|line| printable(line)).join("\n"))
}

fn table_moves(moves: &TableMoves, shown: usize) -> String {
    let name = &moves.table;
    let Some(changes) = &moves.changes else {
        let cause =
            if moves.rows.is_none() { "was deleted" } else { "changed, and a version to compare is no longer kept" };
        return format!("{name} {cause}\n");
    };
    let text = |value: &Value| if *value == Value::Null { "NULL".to_owned() } else { value.to_string() };
    let line = |Move { row, change }: &Move| {
        let figure = match change {
            Change::Moved { column, before, after } => vec![column.clone(), text(before), text(after)],
            Change::Added => vec!["(row added)".into()],
            Change::Removed => vec!["(row removed)".into()],
        };
        row.iter().map(|(_, value)| text(value)).chain(figure).collect()
    };
    let key = changes.iter().take(1).flat_map(|first| &first.row).map(|(column, _)| column.as_str()).collect_vec();
    let headings = [key.as_slice(), &["figure", "before", "after"]].concat();
    let grid = aligned(&headings, &[key.len() + 1, key.len() + 2], changes.iter().take(shown).map(line));
    let more = changes.len().checked_sub(shown).filter(|&more| more > 0);
    format!("{name}\n{grid}{}", more.map(|more| format!("and {more} more (-v lists all)\n")).unwrap_or_default())
}
