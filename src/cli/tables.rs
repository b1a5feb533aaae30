use anyhow::{Result, bail};
use itertools::Itertools;
use serde_json::json;

use super::console::aligned;
use super::{Console, Outcome, Usage};
use crate::lake::{RunRecord, refuse_damage};
use crate::pipeline::{Pipeline, models, registry};
use crate::table::Table;
use crate::text::number;

#[derive(clap::Args)]
pub struct Args {
    /// Show this table's columns, with unit and meaning
    table: Option<String>,
    /// Print the SQL that opens every table in DuckDB as a view
    #[arg(long, conflicts_with = "table")]
    duckdb: bool,
}

pub fn run(args: &Args, pipeline: &Pipeline, console: &Console) -> Result<Outcome> {
    // A built-in table's columns can be shown whatever state the lake is in.
    let record = pipeline.lake.latest_run().map(Option::unwrap_or_default);
    let tables = &record.as_ref().map_or(registry::tables().to_vec(), |record| models::all_tables(&record.models));
    if args.duckdb {
        console.print(&duckdb_views(&super::latest_run(pipeline)?, pipeline))?;
    } else if let Some(name) = &args.table {
        let Some(table) = tables.iter().find(|table| table.name == name) else {
            let nearest = super::nearest(tables.iter().map(|table| table.name), name);
            bail!(Usage(format!("there is no table {name}; did you mean {nearest}?")));
        };
        console.print(&columns(table, console.is_json))?;
    } else {
        let record = record?;
        refuse_damage(&*pipeline.lake.tables, &record.tables)?;
        console.print(&list(tables, &record, console.is_json))?;
    }
    Ok(Outcome::Done)
}

fn list(tables: &[&Table], record: &RunRecord, as_json: bool) -> String {
    let pinned =
        tables.iter().map(|table| (table, record.tables.get(table.name).map(|pin| (pin.rows(), pin.version)).unzip()));
    if as_json {
        let facts = pinned.map(|(table, (rows, version))| json!({"name": table.name, "rows": rows, "version": version, "grain": table.grain()}));
        return format!("{}\n", json!({"tables": facts.collect_vec()}));
    }
    let cell = |value: Option<u64>| value.map_or("-".into(), |value| number(value as f64));
    let rows =
        pinned.map(|(table, (rows, version))| vec![table.name.into(), cell(rows), cell(version), table.grain().into()]);
    aligned(&["table", "rows", "version", "grain"], &[1, 2], rows)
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

fn duckdb_views(record: &RunRecord, pipeline: &Pipeline) -> String {
    let view = |name: &String| {
        let location = pipeline.lake.locate_table(name).replace('\'', "''");
        format!("CREATE OR REPLACE VIEW {name} AS SELECT * FROM delta_scan('{location}');\n")
    };
    pipeline.lake.duckdb_preamble() + &record.tables.keys().map(view).join("")
}
