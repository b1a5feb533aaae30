//! The rows of a CSV or TSV file whose header we have never seen.

use std::io::BufRead;

use anyhow::Result;
use serde_json::Value;

use super::meaning::Meaning;
use super::names::meaning;
use super::row::{Cells, Row};
use crate::formats::csv::UndeclaredCsv;
use crate::number;
use crate::table::Output;

const LONGEST_FIGURE: usize = 80;

fn n_figures<'a>(names: impl Iterator<Item = &'a str>) -> usize {
    names.map(meaning).filter(|meaning| meaning.is_figure() || meaning.is_unclear_figure()).count()
}

/// The header is the line with most names that we know, and then with most cells that are no numbers.
fn likeness_to_header(cells: &[&str]) -> (usize, usize) {
    let names = || cells.iter().copied().filter(|cell| !cell.is_empty() && number::read(cell).is_err());
    let is_known = |name: &&str| matches!(meaning(name), Meaning::Number(..) | Meaning::Unclear(_));
    (names().filter(is_known).count().min(2), names().count())
}

/// Whether a cell of the first lines names a figure. A log line that reports one has its value in the same cell.
pub fn could_have_header(head: &[u8], has_figure: impl Fn(&[u8]) -> bool) -> bool {
    let is_figure =
        |name: &&str| has_figure(name.as_bytes()) && name.len() <= LONGEST_FIGURE && !name.contains([':', '=']);
    has_figure(head) && UndeclaredCsv::has_header(head, |names| n_figures(names.iter().copied().filter(is_figure)) > 0)
}

fn open(input: &mut dyn BufRead) -> Result<UndeclaredCsv> {
    UndeclaredCsv::open_at_best(input, likeness_to_header)
}

pub fn read(input: &mut dyn BufRead, output: &mut Output) -> Result<()> {
    let file = open(input)?;
    let mut names = distinct(&file.names);
    file.for_each_row(input, output, |row, output| {
        let cells: Vec<_> = row.cells().take(names.len()).collect();
        // Where files were joined, the next one may have its columns in another order.
        if !cells.iter().any(|cell| number::read(cell).is_ok()) && n_figures(cells.iter().copied()) >= 2 {
            names = distinct(&cells);
        } else {
            super::bronze::push(&row_of(&file, row.line(), &names, cells), output);
        }
        Ok(())
    })
}

/// The first rows of a file's start.
pub fn sample(mut head: &[u8], most: usize) -> Vec<Row> {
    let Ok(file) = open(&mut head) else { return Vec::new() };
    let names = distinct(&file.names);
    file.first_rows(most, |row| row_of(&file, row.line(), &names, row.cells().collect()))
}

fn row_of(file: &UndeclaredCsv, line: u64, names: &[String], cells: Vec<&str>) -> Row {
    let cells: Cells = names.iter().cloned().zip(cells.into_iter().map(Value::from)).collect();
    Row { line, cells, separator: Some(file.separator()), ..Row::default() }
}

/// A name that comes again gets its column's number.
fn distinct(written: &[impl AsRef<str>]) -> Vec<String> {
    let mut seen = std::collections::HashSet::new();
    let name = |(at, name): (usize, &str)| {
        if seen.insert(name.to_owned()) { name.to_owned() } else { format!("{name} #{}", at + 1) }
    };
    written.iter().map(AsRef::as_ref).enumerate().map(name).collect()
}
