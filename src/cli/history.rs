use std::collections::BTreeMap;

use anyhow::{Context, Result};
use itertools::Itertools;
use serde_json::json;

use super::console::{Console, aligned, printable};
use super::outcome::Outcome;
use super::runs::latest_run;
use crate::lake::{Changes, Listed, Pin, RunRecord};
use crate::pipeline::moves::{self, Change, Move, TableMoves};
use crate::pipeline::{History, Workspace};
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
        if let Ok(run) = text.parse() {
            return Ok(Self::Run(run));
        }
        let time =
            crate::query::parse_time(text).context("give a run's number, or a time such as 2026-09-23T19:53:00Z")?;
        Ok(Self::Time(time))
    }

    pub fn record(self, workspace: &Workspace) -> Result<RunRecord> {
        match self {
            Self::Run(run) => History::of(workspace).run_numbered(run),
            Self::Time(time) => History::of(workspace).run_at(time),
        }
    }
}

pub fn run(args: &Args, workspace: &Workspace, console: &Console) -> Result<Outcome> {
    latest_run(workspace)?;
    let text = match args.run {
        Some(moment) => one_run(&moment.record(workspace)?, workspace, console)?,
        None => all_runs(&History::of(workspace).runs()?, console),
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

fn one_run(record: &RunRecord, workspace: &Workspace, console: &Console) -> Result<String> {
    let history = History::of(workspace);
    let runs = history.runs()?;
    let before = runs.iter().rfind(|other| other.run < record.run);
    let moves = match before {
        Some(before) => Some(moves::between(&history, before, record)?),
        None if record.run == 1 => Some(moves::between(&history, &RunRecord::default(), record)?),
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
    let mut lines = vec![format!("run {}  {}  benchlake {}", record.run, rfc3339(record.finished_at), record.command)];
    lines.extend(changed_inputs(&record.changes, files_shown));
    let rows = changed_tables(record, before);
    let headings = ["  table", "rows", if before.is_some() { "change" } else { "" }];
    let tables = if rows.is_empty() { "  no table's rows changed\n".into() } else { aligned(&headings, &[1, 2], rows) };
    format!("{}\n{tables}", lines.iter().map(|line| printable(line)).join("\n"))
}

fn changed_inputs(changes: &Changes, files_shown: usize) -> Vec<String> {
    let mut lines = Vec::new();
    for (Listed { count: how_many, first }, verb) in [(&changes.added, "added"), (&changes.replaced, "replaced")] {
        if *how_many > 0 {
            let names = &first[..files_shown.min(first.len())];
            let more = if *how_many > names.len() as u64 { ", …" } else { "" };
            lines.push(format!("  {} {verb}: {}{more}", count(*how_many, "file"), names.join(", ")));
        }
    }
    let mut edited = changes.seeds.iter().chain(&changes.models).map(String::as_str).collect_vec();
    if changes.settings {
        edited.push(crate::project::SETTINGS_FILE);
    }
    if !edited.is_empty() {
        lines.push(format!("  changed: {}", edited.join(", ")));
    }
    lines
}

/// Each with its rows, and how many it gained.
fn changed_tables(record: &RunRecord, before: Option<&RunRecord>) -> Vec<Vec<String>> {
    let mut rows = Vec::new();
    for (name, pin) in &record.tables {
        let old = before.and_then(|before| before.tables.get(name));
        let old_rows = old.map_or(0, Pin::rows);
        if old_rows + pin.rows() == 0 || old.is_some_and(|old| old.digest == pin.digest) {
            continue;
        }
        let gain = pin.rows() as f64 - old_rows as f64;
        let gain = match before {
            None => String::new(),
            Some(_) if gain > 0.0 => format!("+{}", number(gain)),
            Some(_) => number(gain),
        };
        rows.push(vec![format!("  {name}"), number(pin.rows() as f64), gain]);
    }
    rows
}

fn table_moves(moves: &TableMoves, shown: usize) -> String {
    let name = &moves.table;
    let Some(changes) = &moves.changes else {
        let cause = if moves.rows.is_none() {
            "was deleted, or its model is broken"
        } else {
            "changed, and a version to compare is no longer kept"
        };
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
    match changes.len().saturating_sub(shown) {
        0 => format!("{name}\n{grid}"),
        more => format!("{name}\n{grid}and {more} more (-v lists all)\n"),
    }
}
