//! Prints a command's answer for a terminal, as Markdown or as JSON.

use std::collections::BTreeMap;

use anyhow::Result;
use itertools::Itertools;
use serde::Serialize;
use textwrap::core::display_width;
use textwrap::{Options, WordSplitter};

use super::console::{Console, aligned, printable};
use crate::document::{Block, Document, TableColumn, rows_of};
use crate::table::{Batches, Output, Row, Value};

/// Longer lines of prose are hard to read, however wide the terminal is.
const WIDEST_PROSE: usize = 100;
/// Between two columns.
const GAP: usize = 2;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Table,
    Markdown,
    Json,
}

/// With no `--format`, it is a table, or JSON under `--json`.
pub fn print(console: &Console, format: Option<Format>, document: &Document, json: &impl Serialize) -> Result<()> {
    let default = if console.is_json { Format::Json } else { Format::Table };
    console.print(&match format.unwrap_or(default) {
        Format::Table => for_terminal(document),
        Format::Markdown => document.markdown(2),
        Format::Json => format!("{}\n", serde_json::to_string(json)?),
    })
}

/// Each row as an object of its table's columns.
pub fn json_rows<R: Row>(rows: &[R]) -> Result<Vec<BTreeMap<String, Value>>> {
    let mut batches = Batches::default();
    let mut output = Output::new(&mut batches);
    rows.iter().for_each(|row| output.push(row));
    output.finish()?;
    let mut objects = Vec::new();
    for (_, batch) in &batches.0 {
        let columns = || batch.schema_ref().fields().iter().zip(batch.columns());
        let object = |row| columns().map(|(field, cells)| (field.name().clone(), Value::at(cells, row))).collect();
        objects.extend((0..batch.num_rows()).map(object));
    }
    Ok(objects)
}

fn for_terminal(document: &Document) -> String {
    let width = match terminal_size::terminal_size_of(std::io::stdout()) {
        Some((terminal_size::Width(columns), _)) => columns.into(),
        None => WIDEST_PROSE,
    };
    let prose = wrapping(width.min(WIDEST_PROSE));
    let item = prose.clone().initial_indent("- ").subsequent_indent("  ");
    let fill = |text: &str, options: &Options| textwrap::fill(&printable(text), options) + "\n";
    let block = |block: &Block| match block {
        Block::Heading(text) => fill(text, &prose) + &"=".repeat(display_width(text).min(prose.width)) + "\n",
        Block::Paragraph(text) | Block::Conclusion(text) => fill(text, &prose),
        Block::List(items) => items.iter().map(|text| fill(text, &item)).join(""),
        Block::Table(columns) => parts_that_fit(columns, width).iter().map(|part| table(part)).join("\n"),
    };
    document.blocks.iter().map(block).join("\n")
}

/// A name or a flag that is broken over two lines cannot be copied.
fn wrapping(width: usize) -> Options<'static> {
    Options::new(width).break_words(false).word_splitter(WordSplitter::NoHyphenation)
}

/// That of its cells, or more if its heading would then take over two lines.
fn width_of(column: &TableColumn) -> usize {
    let words = column.heading.split(' ');
    let mut width =
        column.cells.iter().flatten().map(String::as_str).chain(words).map(display_width).max().unwrap_or(1);
    while wrapped_heading(column, width).len() > 2 {
        width += 1;
    }
    width
}

fn wrapped_heading(column: &TableColumn, width: usize) -> Vec<String> {
    textwrap::wrap(&printable(&column.heading), wrapping(width)).into_iter().map(String::from).collect()
}

/// A table that is too wide goes on below. Each part repeats the columns that name the rows.
fn parts_that_fit(columns: &[TableColumn], width: usize) -> Vec<Vec<&TableColumn>> {
    let last_naming =
        columns.iter().rposition(|column| column.names_rows).or(columns.iter().position(|column| !column.is_figure));
    let (naming, others) = columns.split_at(last_naming.map_or(0, |last| last + 1));
    let mut parts = Vec::new();
    let mut part = naming.iter().collect_vec();
    for column in others {
        let used: usize = part.iter().map(|column| width_of(column) + GAP).sum();
        if part.len() > naming.len() && used + width_of(column) > width {
            parts.push(std::mem::replace(&mut part, naming.iter().collect()));
        }
        part.push(column);
    }
    parts.push(part);
    parts
}

fn table(columns: &[&TableColumn]) -> String {
    let headings = columns.iter().map(|column| wrapped_heading(column, width_of(column)).join("\n")).collect_vec();
    let figures = columns.iter().positions(|column| column.is_figure).collect_vec();
    aligned(&headings.iter().map(String::as_str).collect_vec(), &figures, rows_of(columns))
}
