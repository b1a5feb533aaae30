//! Finds the header row, and matches its cells to a table's columns.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use csv::StringRecord;
use itertools::Itertools;

use super::records::Record;
use super::{Layout, is_blank};
use crate::table::{Column, Output, Type};

/// A title, export details or a `sep=` line may stand above the header.
const LINES_SEARCHED: usize = 30;
const BYTES_SEARCHED: usize = 32 << 10;
const SEPARATORS: [u8; 3] = [b',', b';', b'\t'];
/// A name this like a column that is absent is taken for a slip.
const SLIP_SIMILARITY: f64 = 0.75;

/// A name without case, spaces and punctuation: `Delay (ms)` is `delay_ms`.
fn letters(name: &[u8]) -> impl Iterator<Item = u8> {
    name.iter().filter(|byte| byte.is_ascii_alphanumeric()).map(u8::to_ascii_lowercase)
}

fn is_named(cell: &[u8], column: &str, layout: &Layout) -> bool {
    let is = |name: &str| letters(cell).eq(letters(name.as_bytes()));
    is(column) || layout.aliases.iter().any(|&(alias, meant)| meant == column && is(alias))
}

/// The line that is most like a layout's header.
pub struct HeaderLine {
    pub offset: usize,
    pub line: u64,
    pub separator: u8,
    pub line_end: u8,
    /// Each separator has a space after it.
    pub is_padded: bool,
    known_columns: usize,
    has_required: bool,
}

impl HeaderLine {
    pub fn find(head: &[u8], layout: &Layout) -> Option<Self> {
        let head = &head[..head.len().min(BYTES_SEARCHED)];
        let count = |byte| memchr::memchr_iter(byte, head).count();
        let line_end = if count(b'\r') > 2 * count(b'\n') + 1 || count(b'\n') == 0 { b'\r' } else { b'\n' };
        let declared = head.strip_prefix(b"\"").unwrap_or(head).strip_prefix(b"sep=").and_then(|rest| rest.first());
        let mut offset = 0;
        let mut candidates = Vec::new();
        for (line, text) in (1..).zip(head.split_inclusive(|&byte| byte == line_end)).take(LINES_SEARCHED) {
            for &separator in SEPARATORS.iter().chain(declared) {
                let cells = text.split(|&byte| byte == separator).collect_vec();
                let has = |name: &str| cells.iter().any(|cell| is_named(cell, name, layout));
                candidates.push(Self {
                    offset,
                    line,
                    separator,
                    line_end,
                    is_padded: cells.len() > 1 && cells[1..].iter().all(|cell| cell.starts_with(b" ")),
                    known_columns: layout.table.own_columns.iter().filter(|column| has(column.name)).count(),
                    has_required: layout.required.iter().all(|name| has(name)),
                });
            }
            offset += text.len();
        }
        candidates.retain(|found| found.known_columns > 0);
        // The first whole header wins: a longer one further down belongs to a file that was appended.
        candidates.into_iter().min_by_key(|found| (!found.has_required).then_some(Reverse(found.known_columns)))
    }
}

/// The layout whose header a file has, or nearly has.
pub fn best_layout(head: &[u8], layouts: &[&'static Layout]) -> Option<&'static Layout> {
    let fits = layouts.iter().filter_map(|&layout| {
        let found = HeaderLine::find(head, layout)?;
        let is_near = 2 * found.known_columns >= layout.table.own_columns.len();
        (found.has_required || is_near).then_some((layout, found))
    });
    fits.min_by_key(|(_, found)| Reverse((found.known_columns, found.has_required))).map(|(layout, _)| layout)
}

/// Where a column's value comes from.
pub enum Source {
    Cell { at: usize, must_be_filled: bool, unit: Option<&'static str> },
    Absent,
    Line,
    FilledCells,
    UnknownCells,
}

pub struct Header {
    names: StringRecord,
    columns: Vec<(&'static Column, Source)>,
    unknown: Vec<(usize, String)>,
    /// Up to the last cell that has a name.
    pub width: usize,
    /// A row may end early once it has this many cells.
    pub fewest_cells: usize,
}

impl Header {
    pub fn new(layout: &Layout, record: &Record, output: &mut Output) -> Result<Self> {
        let columns: Vec<_> = layout
            .table
            .own_columns
            .iter()
            .map(|column| Ok((column, source(layout, column, record)?)))
            .collect::<Result<_>>()?;
        let place = |source: &Source| if let Source::Cell { at, .. } = source { Some(*at) } else { None };
        let unknown = (record.cells.iter().map(str::trim).enumerate())
            .filter(|(at, _)| !columns.iter().any(|(_, source)| place(source) == Some(*at)))
            .map(|(at, name)| (at, if name.is_empty() { format!("column_{}", at + 1) } else { name.to_owned() }))
            .collect();
        let is_needed = |column: &Column| match layout.is_typed_by_hand {
            true => layout.filled.contains(&column.name),
            false => layout.required.contains(&column.name) || column.kind != Type::Text,
        };
        let last_needed = columns.iter().filter(|(column, _)| is_needed(column)).filter_map(|(_, at)| place(at)).max();
        let header = Self {
            names: record.cells.clone(),
            width: record.cells.iter().positions(|name| !is_blank(name)).last().map_or(0, |last| last + 1),
            fewest_cells: last_needed.map_or(0, |last| last + 1),
            columns,
            unknown,
        };
        header.check_absent(layout, record.line, output)?;
        Ok(header)
    }

    fn check_absent(&self, layout: &Layout, line: u64, output: &mut Output) -> Result<()> {
        let mut missing = Vec::new();
        for (column, _) in self.columns().filter(|(_, source)| matches!(source, Source::Absent)) {
            let name = column.name;
            let is_slip = |other: &&String| {
                strsim::normalized_damerau_levenshtein(&super::shortened(other).to_lowercase(), name) >= SLIP_SIMILARITY
            };
            match (layout.required.contains(&name), self.unknown.iter().map(|(_, other)| other).find(is_slip)) {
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

    pub fn columns(&self) -> impl Iterator<Item = (&'static Column, &Source)> {
        self.columns.iter().map(|(column, source)| (*column, source))
    }

    /// A row's cells in the columns that the table knows.
    pub fn cells<'a>(&self, row: &'a StringRecord) -> impl Iterator<Item = (&'static Column, &'a str)> {
        self.columns().filter_map(|(column, source)| match source {
            Source::Cell { at, .. } => Some((column, row.get(*at)?.trim())),
            _ => None,
        })
    }

    pub fn is_repeated_by(&self, row: &StringRecord) -> bool {
        row.iter().map(str::trim).eq(self.names.iter().map(str::trim))
    }

    /// The filled cells of the columns that the table does not know, as a JSON object.
    pub fn unknown_json(&self, row: &StringRecord) -> Option<String> {
        let mut object = BTreeMap::new();
        for (at, name) in &self.unknown {
            if let Some(cell) = row.get(*at).map(str::trim).filter(|cell| !cell.is_empty()) {
                let key = if object.contains_key(name) { format!("{name}_{}", at + 1) } else { name.clone() };
                object.insert(key, cell);
            }
        }
        (!object.is_empty()).then(|| serde_json::json!(object).to_string())
    }
}

fn source(layout: &Layout, column: &'static Column, header: &Record) -> Result<Source> {
    let name = column.name;
    Ok(match name {
        "source_line" if !layout.is_typed_by_hand => Source::Line,
        "seed_line" => Source::Line,
        "n_filled_cells" => Source::FilledCells,
        "extra_json" => Source::UnknownCells,
        _ => {
            let mut places = header.cells.iter().positions(|cell| is_named(cell.as_bytes(), name, layout));
            let Some(at) = places.next() else { return Ok(Source::Absent) };
            ensure!(places.next().is_none(), "line {}: the header has the column {name} twice", header.line);
            Source::Cell { at, must_be_filled: layout.filled.contains(&name), unit: column.unit() }
        }
    })
}
