use anyhow::{Result, bail, ensure};
use itertools::Itertools;

use super::console::{Console, aligned, printable};
use super::outcome::{Outcome, Usage};
use super::study::Study;
use crate::condition::Condition;
use crate::lake::{ModelState, RunRecord};
use crate::pipeline::{Workspace, registry};
use crate::seeds::LINE_COLUMN;
use crate::table::{Table, Type, Value};
use crate::text::{count, number};
use crate::trace::{self, FileLines, Listing, Model, SeedRow, Trace};

/// Beside a table's key, the columns that a listing shows where its table has them. `--json` has all.
const TELLING: &str = "rule severity message kind ok series_label run_index request_ts_utc delay_ms exec_ms gpu_label \
    host_state total_s duration_s outcome launch_to_ready_s system request_rate max_concurrency completed \
    requests_per_s ttft_ms_p50 ttft_ms e2e_ms startup_s batch_id article_id score wall_ms event detail name le field \
    member value text";
/// Digests and positions, which mean nothing to a reader.
const UNTELLING: [&str; 4] = ["source_sha256", "system_id", "event_index", "request_id"];
const PLACE: [&str; 2] = ["source_file", "source_line"];

#[derive(clap::Args)]
pub struct Args {
    /// A table, such as gold_engine_comparison
    table: String,
    /// Which of its rows: all must hold. `COLUMN=null` finds unknown values [default: every row]
    #[arg(value_name = "COLUMN=VALUE")]
    conditions: Vec<Condition>,
    /// How many rows, files and lines each list shows; 0 for all
    #[arg(long, value_name = "N", default_value = "50")]
    limit: usize,
}

pub fn run(args: &Args, workspace: &Workspace, console: &Console) -> Result<Outcome> {
    let study = Study::of_project(workspace, console)?;
    let models = models(&study.record);
    let table = table(&args.table, &models)?;
    for Condition { column, .. } in &args.conditions {
        let names = || table.columns().map(|column| column.name);
        let hint = crate::text::did_you_mean(column, names()).unwrap_or_default();
        ensure!(names().contains(&column.as_str()), Usage(format!("{} has no column {column}{hint}", table.name)));
    }
    let limit = if args.limit == 0 { usize::MAX } else { args.limit };
    let trace = trace::trace(&study.inputs, &models, table, &args.conditions, limit)?;
    if console.is_json {
        console.print(&format!("{}\n", serde_json::to_string(&trace)?))?;
    } else {
        console.print(&text(&trace, &args.conditions))?;
    }
    if trace.tables.is_empty() {
        let (name, columns) =
            (table.name, args.conditions.iter().map(|condition| &condition.column).unique().join(", "));
        console.error(&match args.conditions.iter().join(" and ") {
            none if none.is_empty() => format!("{name} has no rows"),
            all => format!(
                "no row of {name} has {all}: `benchlake sql 'SELECT DISTINCT {columns} FROM {name}'` lists the values"
            ),
        });
        return Ok(Outcome::CheckFailed);
    }
    Ok(Outcome::Done)
}

fn models(record: &RunRecord) -> Vec<Model> {
    let made = record.models.values().filter_map(ModelState::declaration).collect_vec();
    let named = |name: &String| registry::tables().iter().chain(&made).copied().find(|table| table.name == name);
    let mut models = Vec::new();
    for state in record.models.values() {
        if let Some(table) = state.declaration() {
            models.push(Model { table, reads: state.reads.iter().filter_map(named).collect() });
        }
    }
    models
}

fn table(name: &str, models: &[Model]) -> Result<&'static Table> {
    let all = || registry::tables().iter().copied().chain(models.iter().map(|model| model.table));
    if let Some(table) = all().find(|table| table.name == name) {
        return Ok(table);
    }
    let hint = crate::text::did_you_mean(name, all().map(|table| table.name)).unwrap_or_default();
    bail!(Usage(format!("there is no table {name}{hint}")))
}

fn text(trace: &Trace, conditions: &[Condition]) -> String {
    let asked = conditions.iter().map(|condition| condition.column.as_str()).collect_vec();
    let listings = trace.tables.iter().enumerate();
    let mut blocks = listings.map(|(at, rows)| listing(rows, if at == 0 { &asked } else { &[] })).collect_vec();
    if !trace.seeds.is_empty() {
        let title = format!("seeds: {}", count(trace.seeds.len() as u64, "row"));
        blocks.push(block(&title, &trace.seeds.iter().map(seed).join("\n"), 0));
    }
    if trace.n_files > 0 {
        let (title, files) = (format!("landed files: {}", trace.n_files), trace.files.iter().map(file).join("\n"));
        blocks.push(block(&title, &files, trace.n_files - trace.files.len()));
    }
    blocks.extend(trace.notes.iter().map(|note| format!("{note}\n")));
    blocks.join("\n")
}

fn block(title: &str, body: &str, left_out: usize) -> String {
    let more = (left_out > 0).then(|| format!("and {} more (--limit 0 lists all)", number(left_out as f64)));
    format!("{title}\n{}", body.lines().chain(more.as_deref()).map(|line| format!("  {line}\n")).join(""))
}

fn listing(listing: &Listing, asked: &[&str]) -> String {
    let Listing { table, role, n_rows, rows } = listing;
    let is_telling = |name: &&str| {
        let is_usual = table.key.contains(name) || TELLING.split_whitespace().contains(name);
        let has_values = rows.iter().any(|row| *row.get(name) != Value::Null);
        asked.contains(name) || (is_usual && has_values && !UNTELLING.contains(name) && !PLACE.contains(name))
    };
    let all = || table.columns().map(|column| column.name);
    let place = PLACE.into_iter().filter(|name| all().contains(name));
    let names = all().filter(is_telling).chain(place).unique().collect_vec();
    let is_number =
        |name: &&str| table.columns().any(|of| of.name == *name && matches!(of.kind, Type::Int | Type::Float));
    let cells = rows.iter().map(|row| names.iter().map(|name| cell(row.get(name))).collect());
    let grid = aligned(&names, &names.iter().positions(is_number).collect_vec(), cells);
    block(&format!("{}: {role} ({})", table.name, number(*n_rows as f64)), &grid, n_rows - rows.len())
}

/// Whole numbers are printed as files have them, so that they can be searched for.
fn cell(value: &Value) -> String {
    match value {
        Value::Float(value) => number(*value),
        other => other.to_string(),
    }
}

fn seed(seed: &SeedRow) -> String {
    let facts = seed.row.0.iter().filter(|(name, value)| *name != LINE_COLUMN && *value != Value::Null);
    printable(&format!(
        "{}:{}  {}",
        seed.file,
        seed.line,
        facts.map(|(name, value)| format!("{name}={value}")).join(", ")
    ))
}

fn file(file: &FileLines) -> String {
    let runs = file.lines.chunk_by(|line, next| *next == line + 1);
    let mut runs = runs.map(|run| [run[0], run[run.len() - 1]].iter().dedup().join("-"));
    let more = file.n_lines - file.lines.len();
    let more = if more > 0 { format!(" and {} more", number(more as f64)) } else { String::new() };
    let lines = match file.n_lines {
        0 => String::new(),
        how_many => format!("\n  line{} {}{more}", if how_many == 1 { "" } else { "s" }, runs.join(", ")),
    };
    format!("{}\n  sha256 {}{lines}", printable(&file.source_file), file.sha256)
}
