use anyhow::{Result, bail};
use itertools::Itertools;
use serde_json::json;

use super::console::{Console, aligned};
use super::outcome::{Outcome, Usage};
use super::runs::latest_run;
use crate::lake::{Lake, RunRecord, refuse_damage};
use crate::pipeline::{Workspace, models, registry};
use crate::query::duckdb::{Source, View, define_views};
use crate::table::Table;
use crate::text::{did_you_mean, number};

#[derive(clap::Args)]
pub struct Args {
    /// Show this table's columns, with unit and meaning
    table: Option<String>,
    /// Print the SQL that opens every table in DuckDB as a view, as the latest run left it
    #[arg(long, conflicts_with = "table")]
    duckdb: bool,
}

pub fn run(args: &Args, workspace: &Workspace, console: &Console) -> Result<Outcome> {
    // A built-in table's columns can be shown whatever state the lake is in.
    let record = workspace.lake.latest_run().map(Option::unwrap_or_default);
    let tables = &record.as_ref().map_or(registry::tables().to_vec(), |record| models::all_tables(&record.models));
    if args.duckdb {
        console.print(&duckdb_views(tables, &latest_run(workspace)?, &workspace.lake))?;
    } else if let Some(name) = &args.table {
        let Some(table) = tables.iter().find(|table| table.name == name) else {
            let hint = did_you_mean(name, tables.iter().map(|table| table.name));
            let hint = hint.as_deref().unwrap_or("; `benchlake tables` lists them");
            bail!(Usage(format!("there is no table {name}{hint}")));
        };
        console.print(&columns(table, console.is_json))?;
    } else {
        let record = record?;
        refuse_damage(&*workspace.lake.tables, &record.tables)?;
        console.print(&if console.is_json { list_as_json(tables, &record) } else { list(tables, &record) })?;
    }
    Ok(Outcome::Done)
}

fn list(tables: &[&Table], record: &RunRecord) -> String {
    let mut rows = Vec::new();
    for table in tables {
        let (row_count, version) = match record.tables.get(table.name) {
            Some(pin) => (number(pin.rows() as f64), number(pin.version as f64)),
            None => ("-".into(), "-".into()),
        };
        rows.push(vec![table.name.into(), row_count, version, table.grain().into()]);
    }
    aligned(&["table", "rows", "version", "grain"], &[1, 2], rows)
}

fn list_as_json(tables: &[&Table], record: &RunRecord) -> String {
    let mut listed = Vec::new();
    for table in tables {
        let pin = record.tables.get(table.name);
        let (rows, version) = (pin.map(|pin| pin.rows()), pin.map(|pin| pin.version));
        listed.push(json!({"name": table.name, "rows": rows, "version": version, "grain": table.grain()}));
    }
    format!("{}\n", json!({"tables": listed}))
}

fn columns(table: &Table, as_json: bool) -> String {
    if as_json {
        let columns = table.columns().map(|column| {
            json!({"name": column.name, "type": column.kind.name(), "unit": column.unit(), "meaning": column.meaning()})
        });
        return format!(
            "{}\n",
            json!({"name": table.name, "description": table.description(), "columns": columns.collect_vec()})
        );
    }
    let rows = table
        .columns()
        .map(|column| [column.name, column.kind.name(), column.unit().unwrap_or_default(), column.meaning()]);
    let grid = aligned(&["column", "type", "unit", "meaning"], &[], rows.map(|row| row.map(str::to_owned).to_vec()));
    format!("{}: {}\n\n{grid}", table.name, super::console::printable(table.description()))
}

fn duckdb_views(tables: &[&Table], record: &RunRecord, lake: &Lake) -> String {
    let mut views = Vec::new();
    for (name, pin) in &record.tables {
        let folder = lake.locate_table(name);
        let source = Source::Files(pin.files.iter().map(|file| format!("{folder}/{}", file.name)).collect());
        views.push(View { name, declared: tables.iter().copied().find(|table| table.name == name), source });
    }
    let heading = format!("-- The tables as run {} left them. After another run, write this file again.\n", record.run);
    format!("{heading}{}{}", lake.duckdb_preamble(), define_views(&views))
}
