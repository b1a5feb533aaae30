//! Matches a header's cells to a table's columns.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use csv::StringRecord;
use itertools::Itertools;

use super::cell::{is_blank, shortened};
use super::header_line::is_named;
use super::layout::Layout;
use super::records::CsvRow;
use crate::table::{Column, Output, Type};

/// A name this like a column that is absent is taken for a slip.
const SLIP_SIMILARITY: f64 = 0.75;

/// Where a column's value comes from.
pub enum ColumnSource {
    Cell { at: usize, must_be_filled: bool, unit: Option<&'static str> },
    Absent,
    Line,
    FilledCells,
    UnknownCells,
}

struct UnknownColumn {
    at: usize,
    name: String,
}

pub struct Header {
    names: StringRecord,
    columns: Vec<(&'static Column, ColumnSource)>,
    unknown: Vec<UnknownColumn>,
    /// Up to the last cell that has a name.
    pub width: usize,
    /// A row may end early once it has this many cells.
    pub fewest_cells: usize,
}

impl Header {
    pub fn new(layout: &Layout, row: &CsvRow, output: &mut Output) -> Result<Self> {
        let mut header = Self {
            names: row.cells.clone(),
            columns: Vec::new(),
            unknown: Vec::new(),
            width: row.cells.iter().positions(|name| !is_blank(name)).last().map_or(0, |last| last + 1),
            fewest_cells: 0,
        };
        let mut known_places = Vec::new();
        for column in layout.table.own_columns {
            let source = source(layout, column, row)?;
            if let ColumnSource::Cell { at, .. } = source {
                known_places.push(at);
                if is_needed_in_each_row(layout, column) {
                    header.fewest_cells = header.fewest_cells.max(at + 1);
                }
            }
            header.columns.push((column, source));
        }
        for (at, name) in row.cells.iter().map(str::trim).enumerate() {
            if !known_places.contains(&at) {
                let name = if name.is_empty() { format!("column_{}", at + 1) } else { name.to_owned() };
                header.unknown.push(UnknownColumn { at, name });
            }
        }
        header.check_absent(layout, row.line, output)?;
        Ok(header)
    }

    fn check_absent(&self, layout: &Layout, line: u64, output: &mut Output) -> Result<()> {
        let mut missing = Vec::new();
        for (column, _) in self.columns().filter(|(_, source)| matches!(source, ColumnSource::Absent)) {
            let name = column.name;
            match (layout.required.contains(&name), self.slip_of(name)) {
                (true, Some(slip)) => missing.push(format!("{name} (it has `{slip}`)")),
                (true, None) => missing.push(name.to_owned()),
                (false, Some(slip)) => {
                    output.warning("", Some(line), format!("column `{slip}` is not used; is it {name}?"))
                }
                (false, None) => {}
            }
        }
        ensure!(missing.is_empty(), "line {line}: the header of {} is missing {}", layout.name, missing.join(", "));
        Ok(())
    }

    fn slip_of(&self, name: &str) -> Option<&str> {
        let similarity = |other: &str| strsim::normalized_damerau_levenshtein(&shortened(other).to_lowercase(), name);
        self.unknown.iter().map(|column| column.name.as_str()).find(|other| similarity(other) >= SLIP_SIMILARITY)
    }

    pub fn columns(&self) -> impl Iterator<Item = (&'static Column, &ColumnSource)> {
        self.columns.iter().map(|(column, source)| (*column, source))
    }

    /// A row's cells in the columns that the table knows.
    pub fn cells<'a>(&self, row: &'a StringRecord) -> impl Iterator<Item = (&'static Column, &'a str)> {
        self.columns().filter_map(|(column, source)| match source {
            ColumnSource::Cell { at, .. } => Some((column, row.get(*at)?.trim())),
            _ => None,
        })
    }

    pub fn is_repeated_by(&self, row: &StringRecord) -> bool {
        row.iter().map(str::trim).eq(self.names.iter().map(str::trim))
    }

    /// The filled cells of the columns that the table does not know, as a JSON object.
    pub fn unknown_json(&self, row: &StringRecord) -> Option<String> {
        let mut object = BTreeMap::new();
        for UnknownColumn { at, name } in &self.unknown {
            if let Some(cell) = row.get(*at).map(str::trim).filter(|cell| !cell.is_empty()) {
                let key = if object.contains_key(name) { format!("{name}_{}", at + 1) } else { name.clone() };
                object.insert(key, cell);
            }
        }
        if object.is_empty() { None } else { Some(serde_json::json!(object).to_string()) }
    }
}

fn is_needed_in_each_row(layout: &Layout, column: &Column) -> bool {
    if layout.is_typed_by_hand {
        return layout.filled.contains(&column.name);
    }
    layout.required.contains(&column.name) || column.kind != Type::Text
}

fn source(layout: &Layout, column: &'static Column, header: &CsvRow) -> Result<ColumnSource> {
    let name = column.name;
    Ok(match name {
        "source_line" if !layout.is_typed_by_hand => ColumnSource::Line,
        "seed_line" => ColumnSource::Line,
        "n_filled_cells" => ColumnSource::FilledCells,
        "extra_json" => ColumnSource::UnknownCells,
        _ => {
            let mut places = header.cells.iter().positions(|cell| is_named(cell.as_bytes(), name, layout));
            let Some(at) = places.next() else { return Ok(ColumnSource::Absent) };
            ensure!(places.next().is_none(), "line {}: the header has the column {name} twice", header.line);
            ColumnSource::Cell { at, must_be_filled: layout.filled.contains(&name), unit: column.unit() }
        }
    })
}
