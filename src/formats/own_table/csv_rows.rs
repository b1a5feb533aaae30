//! The rows of a CSV or TSV file whose header we have never seen.

use std::io::BufRead;

use anyhow::Result;
use itertools::Itertools;
use serde_json::Value;

use super::meaning::Meaning;
use super::names::{LONGEST_FIGURE, meaning};
use super::row::{Cells, Row};
use crate::formats::csv::{UndeclaredCsv, UndeclaredRow};
use crate::number;
use crate::table::Output;

/// The column for the title above a later table of the file.
const SECTION: &str = "section";

fn n_figures<'a>(names: impl Iterator<Item = &'a str>) -> usize {
    names.map(meaning).filter(Meaning::is_any_figure).count()
}

/// Whether a cell of the first lines names a figure. A log line that reports one has its value in the same cell.
pub fn could_have_header(head: &[u8], has_figure: impl Fn(&[u8]) -> bool) -> bool {
    let is_figure =
        |name: &&str| has_figure(name.as_bytes()) && name.len() <= LONGEST_FIGURE && !name.contains([':', '=']);
    has_figure(head) && UndeclaredCsv::has_header(head, |names| n_figures(names.iter().copied().filter(is_figure)) > 0)
}

/// The header is the line with names that we know, or failing that with most cells that are no numbers. A wider one
/// below its first row is that of another table.
fn open(input: &mut dyn BufRead) -> Result<UndeclaredCsv> {
    const KNOWN_ENOUGH: usize = 2;
    let (mut has_header, mut has_row) = (false, false);
    UndeclaredCsv::open_at_best(input, |cells| {
        let filled = cells.iter().copied().filter(|cell| !cell.is_empty());
        let (numbers, names): (Vec<_>, Vec<_>) = filled.partition(|cell| number::read(cell).is_ok());
        has_row |= has_header && numbers.len() >= KNOWN_ENOUGH;
        if has_row {
            return (0, 0);
        }
        let is_known = |name: &&&str| matches!(meaning(name), Meaning::Number(..) | Meaning::Unclear(_));
        let n_known = names.iter().filter(is_known).take(KNOWN_ENOUGH).count();
        has_header |= n_known == KNOWN_ENOUGH;
        (n_known, names.len())
    })
}

/// More tables may follow the first, each under a title and with columns of its own.
pub fn read(input: &mut dyn BufRead, output: &mut Output) -> Result<()> {
    let file = open(input)?;
    let mut names = distinct(&file.names);
    let (mut title, mut shared) = (None, Cells::new());
    file.for_each_row_of_any_width(input, output, |row, output| {
        let mut cells = row.cells().collect_vec();
        let is_header = !cells.iter().any(|cell| number::read(cell).is_ok()) && n_figures(cells.iter().copied()) >= 2;
        let above = std::mem::replace(&mut title, lone_text(row));
        if (is_header || row.follows_header)
            && let Some(above) = above
        {
            shared.insert(SECTION.into(), above.into());
        }
        if is_header {
            cells.truncate(cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1));
            names = distinct(&cells);
            return Ok(());
        }
        if row.follows_header {
            names = distinct(&file.names);
        }
        if title.is_none() {
            super::bronze::push(&Row { shared: shared.clone(), ..row_of(&file, row, &names)? }, output);
        }
        Ok(())
    })
}

/// A title or a footnote.
fn lone_text(row: &UndeclaredRow) -> Option<String> {
    let text = row.cells().filter(|cell| !cell.is_empty()).exactly_one().ok()?;
    if number::read(text).is_ok() { None } else { Some(text.to_owned()) }
}

/// The first rows of a file's start. None if most lines are no rows: a script or a page may quote a table.
pub fn sample(mut head: &[u8], most: usize) -> Vec<Row> {
    const NOTES_ALLOWED: usize = 2;
    let Ok(file) = open(&mut head) else { return Vec::new() };
    let names = distinct(&file.names);
    let lines = file.first_rows(most, |row| row_of(&file, row, &names).ok());
    let n_lines = lines.len();
    let rows = lines.into_iter().flatten().collect_vec();
    if 2 * rows.len() + NOTES_ALLOWED >= n_lines { rows } else { Vec::new() }
}

fn row_of(file: &UndeclaredCsv, row: &UndeclaredRow, names: &[String]) -> Result<Row> {
    row.check_width(names.len())?;
    let cells = names.iter().cloned().zip(row.cells().map(Value::from)).collect();
    Ok(Row { line: row.line(), cells, separator: Some(file.separator()), ..Row::default() })
}

/// A name that comes again gets its column's number.
fn distinct(written: &[impl AsRef<str>]) -> Vec<String> {
    let mut seen = std::collections::HashSet::new();
    let name = |(at, name): (usize, &str)| {
        if seen.insert(name.to_owned()) { name.to_owned() } else { format!("{name} #{}", at + 1) }
    };
    written.iter().map(AsRef::as_ref).enumerate().map(name).collect()
}
