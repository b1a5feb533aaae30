//! Compares the rows that were built with those that a case expects.

use anyhow::{Result, ensure};
use itertools::Itertools;

use super::case::Expected;
use super::cells;
use super::tables::{Tables, table_named};
use crate::lake::Columns;
use crate::step::pick::{self, cell};
use crate::table::Value;

pub fn check(expected: &Expected, tables: &mut Tables) -> Result<()> {
    let found = if expected.table == "problems" { problems(tables) } else { rows(expected, tables)? };
    let wanted = &expected.grid.rows;
    let is_match = |(found, wanted): (&Vec<Value>, &Vec<String>)| {
        found.iter().zip(wanted).all(|(found, wanted)| cells::is_match(found, wanted))
    };
    ensure!(
        found.len() == wanted.len() && found.iter().zip(wanted).all(is_match),
        "{} differs\n| {} |\nexpected:\n{}found:\n{}",
        expected.table,
        expected.grid.columns.join(" | "),
        shown(wanted),
        shown(&found)
    );
    Ok(())
}

fn shown<T: std::fmt::Display>(rows: &[Vec<T>]) -> String {
    rows.iter().map(|row| format!("| {} |\n", row.iter().join(" | "))).join("")
}

fn problems(tables: &Tables) -> Vec<Vec<Value>> {
    tables.problems.iter().map(|problem| vec![Value::Text(problem.into())]).collect()
}

fn rows(expected: &Expected, tables: &mut Tables) -> Result<Vec<Vec<Value>>> {
    let (table, columns) = (table_named(&expected.table)?, &expected.grid.columns);
    for name in columns {
        ensure!(table.has_column(name), "{} has no column {name}", table.name);
    }
    tables.build(table)?;
    let pick = pick::meeting(&expected.conditions);
    let mut rows = Vec::new();
    for batch in tables.inputs.tables.batches(table.name, Columns::All) {
        let batch = batch?;
        for row in (pick.mask)(&batch)?.into_iter().positions(|is_picked| is_picked) {
            rows.push(columns.iter().map(|name| cell(&batch, name, row)).collect());
        }
    }
    Ok(rows)
}
