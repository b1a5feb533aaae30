//! The user's own tables and checks.

use anyhow::Result;
use itertools::Itertools;

use super::{Told, Topic};
use crate::lake::{ModelState, Offenders, Snapshot};
use crate::report::sources::Sources;
use crate::report::tables;
use crate::report::values::{Block, Item, Line, slug};
use crate::text::count;

pub const MODELS: Topic = Topic { title: "Models and checks", tell, tables: &[] };

fn tell(sources: &Sources) -> Result<Told> {
    let models = sources.report.models;
    let (mut notes, mut grids) = (Vec::new(), Vec::new());
    for (file, state) in models {
        match state.declaration().map_or(Ok(None), |table| tables::whole(table, sources))? {
            Some(grid) => grids.push(grid),
            None => notes.push(note(file, state, &sources.inputs.tables)),
        }
    }
    let mut told = Told { blocks: [Block::List(notes)].into_iter().chain(grids).collect(), ..Told::default() };
    if models.values().any(|state| state.is_broken || state.offenders.count > 0) {
        told.alerts.push(
            Line::led("A model or a check failed.").text(" See ").link(MODELS.title, slug(MODELS.title)).text("."),
        );
    }
    Ok(told)
}

/// For a check, or a model with no rows to show. It gives no cause for a broken model: which bad row Polars meets
/// first differs from run to run.
fn note(file: &str, state: &ModelState, tables: &Snapshot) -> Item {
    let Offenders { count: offenders, headings, first } = &state.offenders;
    let verdict = match &state.table_name {
        _ if state.is_broken => {
            Line::led(format!("{file} could not be run")).text(": ").code("benchlake gold").text(" says why.")
        }
        Some(name) => Line::default().code(name.as_str()).text(if tables.rows(name) == 0 {
            " has no rows."
        } else {
            " has only nulls."
        }),
        None if *offenders == 0 => Line::of(format!("{file} passes.")),
        None => Line::led(format!("{file} fails")).text(format!(", with {}.", count(*offenders, "row"))),
    };
    let row = |row: &Vec<String>| {
        let cells = headings.iter().zip(row).map(|(name, cell)| format!("{name}: {cell}"));
        Itertools::intersperse(cells, ", ".into()).fold(Line::default(), Line::text)
    };
    let line = if state.description.is_empty() { verdict } else { verdict.text(format!(" {}", state.description)) };
    Item { line, details: first.iter().map(row).collect(), to_paste: Vec::new() }
}
