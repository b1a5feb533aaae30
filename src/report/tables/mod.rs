//! The lake's tables as a report shows them: which columns, under what headings, and which rows if not all fit.

mod cells;
pub mod coldstart;
pub mod loadtest;
pub mod logs;
mod read;
pub mod server;

use anyhow::Result;
use itertools::Itertools;

use self::read::Reading;
use super::sources::Sources;
use super::values::{Block, Fold, Line, slug};
use crate::table::Table;
use crate::text::count;

pub struct Shown {
    pub title: &'static str,
    /// How to read it. Code is between backticks.
    pub note: &'static str,
    pub table: &'static Table,
    /// Column name and heading. The first says what a row is about, and one of only nulls is left out.
    pub columns: &'static [(&'static str, &'static str)],
    /// Shows only the rows in which this column is not null or false.
    pub only_where: Option<&'static str>,
}

impl Shown {
    /// `None` if there is no row to show.
    pub fn measurements(&self, sources: &Sources) -> Result<Option<Block>> {
        self.detail(true, sources)
    }

    /// For a table that is not of measurements: no filter hides its rows, and its first are kept.
    pub fn records(&self, sources: &Sources) -> Result<Option<Block>> {
        self.detail(false, sources)
    }

    fn detail(&self, is_measured: bool, sources: &Sources) -> Result<Option<Block>> {
        let reading = Reading { table: self.table, columns: self.columns, only_where: self.only_where, is_measured };
        folded(self.title, Line::prose(self.note), &reading, sources)
    }
}

/// A table of the user's own, with every column as it is.
pub fn whole(table: &'static Table, sources: &Sources) -> Result<Option<Block>> {
    let columns = table.columns().map(|column| (column.name, column.name)).collect_vec();
    let reading = Reading { table, columns: &columns, only_where: None, is_measured: false };
    folded(table.name, Line::of(table.description()), &reading, sources)
}

fn folded(title: &str, note: Line, reading: &Reading, sources: &Sources) -> Result<Option<Block>> {
    Ok(reading.grid(sources)?.map(|grid| {
        Block::Detail(Fold {
            id: slug(&format!("{} {title}", reading.table.name)),
            title: title.into(),
            gist: count(grid.total as u64, "row"),
            is_open: false,
            blocks: vec![Block::Note(note), Block::Grid(grid)],
        })
    }))
}
