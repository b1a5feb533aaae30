//! Rows and columns, with each cell in words.

use itertools::Itertools;

use super::{Labels, Line};
use crate::document::TableColumn;
use crate::text::number;

/// A cell this long is a sentence, which a phone cannot show in a column.
const SENTENCE_CHARS: usize = 90;

#[derive(Default)]
pub struct Grid {
    /// The lake's table that it shows, if it shows one.
    pub table: Option<&'static str>,
    /// Whether it is meant to show only some of that table's rows.
    pub is_selection: bool,
    pub columns: Vec<Heading>,
    /// The column that says what each row is about.
    pub names_column: usize,
    pub rows: Vec<Row>,
    /// How many rows there would be with room for all.
    pub total: usize,
    /// Whether the rows that were kept are the newest, and not the first.
    pub keeps_newest: bool,
}

#[derive(Default)]
pub struct Heading {
    pub text: String,
    pub unit: Option<&'static str>,
    pub is_figure: bool,
    /// The column's name in the lake, and its meaning.
    pub source: Option<(&'static str, &'static str)>,
}

#[derive(Default)]
pub struct Row {
    /// `None` is unknown.
    pub cells: Vec<Option<Cell>>,
    /// `None` if no filter applies to it.
    pub labels: Option<Labels>,
    /// The id of its panel.
    pub link: Option<String>,
    /// With room for n rows, those below n are kept.
    pub precedence: usize,
}

pub struct Cell {
    pub text: String,
    /// The stored value, if the text is not just that.
    pub exact: Option<String>,
}

impl Grid {
    /// Of a table that a command prints too.
    pub fn of(columns: Vec<TableColumn>) -> Self {
        let columns = columns.into_iter().filter(|column| column.cells.iter().any(Option::is_some)).collect_vec();
        let total = columns.iter().map(|column| column.cells.len()).max().unwrap_or(0);
        let row = |at: usize| {
            let cell = |column: &TableColumn| Some(Cell { text: column.cells.get(at)?.clone()?, exact: None });
            Row { cells: columns.iter().map(cell).collect(), precedence: at, ..Row::default() }
        };
        let heading = |column: &TableColumn| Heading {
            text: column.heading.clone(),
            is_figure: column.is_figure,
            ..Heading::default()
        };
        Self {
            columns: columns.iter().map(heading).collect(),
            names_column: columns.iter().position(|column| column.names_rows).unwrap_or(0),
            rows: (0..total).map(row).collect(),
            total,
            ..Self::default()
        }
    }

    pub fn rows_within(&self, room: usize) -> impl Iterator<Item = &Row> {
        self.rows.iter().filter(move |row| row.precedence < room)
    }

    /// Which table it is, and where the rest is if only `shown` rows are.
    pub fn source(&self, shown: usize) -> Option<Line> {
        let table = self.table?;
        if shown == self.total {
            return Some(Line::of("Table: ").code(table));
        }
        let which = if self.keeps_newest { "newest" } else { "first" };
        let cut = format!("The {which} {shown} of {} rows. The rest: ", number(self.total as f64));
        Some(Line::of(cut).query(&format!("SELECT * FROM {table}")))
    }

    /// Whether a narrow screen should list each row's cells under its name, rather than scroll.
    pub fn reads_as_list(&self) -> bool {
        let mut cells = self.rows.iter().flat_map(|row| &row.cells).flatten();
        self.table.is_none() || cells.any(|cell| cell.text.len() > SENTENCE_CHARS)
    }
}
