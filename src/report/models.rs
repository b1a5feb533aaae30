//! The user's own tables and checks, as the Markdown report shows them.

use anyhow::Result;
use itertools::Itertools;
use serde::Serialize;

use super::grid::Grid;
use super::sections::Shown;
use crate::lake::{ModelState, Models, Offenders, Snapshot};
use crate::text::{count, escape};

#[derive(Serialize)]
pub struct ModelsShown {
    grids: Vec<Grid>,
    /// A list item for each check, and each model that has no rows to show.
    pub notes: Vec<String>,
    pub has_failure: bool,
}

impl ModelsShown {
    pub fn of(models: &Models, tables: &Snapshot) -> Result<Self> {
        let has_failure = models.values().any(|state| state.is_broken || state.offenders.count > 0);
        let mut shown = Self { grids: Vec::new(), notes: Vec::new(), has_failure };
        for (file, state) in models {
            match grid(state, tables)? {
                Some(grid) => shown.grids.push(grid),
                None => shown.notes.push(note(file, state, tables)),
            }
        }
        Ok(shown)
    }
}

fn grid(state: &ModelState, tables: &Snapshot) -> Result<Option<Grid>> {
    whole_table(state).map_or(Ok(None), |shown| Grid::of(&shown, tables))
}

pub fn whole_table(state: &ModelState) -> Option<Shown> {
    let table = state.declaration()?;
    let columns = table.columns().map(|column| (column.name, column.name)).collect_vec().leak();
    let (title, note) = (escape(table.name).leak(), escape(table.description()).leak());
    Some(Shown { title, note, table, columns, only_where: None })
}

/// It gives no cause for a broken model: which bad row Polars meets first differs from run to run.
fn note(file: &str, state: &ModelState, tables: &Snapshot) -> String {
    let (file, description) = (escape(file), escape(&state.description));
    let Offenders { count: offenders, headings, first } = &state.offenders;
    let verdict = match &state.table_name {
        _ if state.is_broken => format!("**{file} could not be run**: `benchlake gold` says why."),
        Some(name) => format!("`{name}` has {}.", if tables.rows(name) == 0 { "no rows" } else { "only nulls" }),
        None if *offenders == 0 => format!("{file} passes."),
        None => format!("**{file} fails**, with {}.", count(*offenders, "row")),
    };
    let row =
        |row: &Vec<String>| headings.iter().zip(row).map(|(name, cell)| escape(&format!("{name}: {cell}"))).join(", ");
    std::iter::once(format!("{verdict} {description}").trim_end().to_owned())
        .chain(first.iter().map(row))
        .join("\n  - ")
}
