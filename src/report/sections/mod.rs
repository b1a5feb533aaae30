//! What the Markdown report says about each kind of source.

mod coldstart;
mod loadtest;
mod logs;
mod server;

use anyhow::Result;

use crate::step::Inputs;
use crate::table::Table;

/// A heading of the report. One whose tables are all empty is left out.
pub struct Section {
    pub title: &'static str,
    /// A few sentences of Markdown for the top of the report, however much data there is. Users' text goes through
    /// [`crate::text::escape`].
    pub answers: fn(&Inputs) -> Result<Vec<String>>,
    pub tables: &'static [Shown],
}

/// A whole table as the report shows it: in stored order, and cut when it is long.
pub struct Shown {
    pub title: &'static str,
    /// Markdown that says how to read it.
    pub note: &'static str,
    pub table: &'static Table,
    /// Column name and heading. The unit is added to the heading, and a column of only nulls is left out.
    pub columns: &'static [(&'static str, &'static str)],
    /// Shows only the rows in which this column is not null or false.
    pub only_where: Option<&'static str>,
}

pub fn all() -> impl Iterator<Item = &'static Section> {
    [loadtest::SECTIONS, coldstart::SECTIONS, logs::SECTIONS, server::SECTIONS].into_iter().flatten().copied()
}

pub use coldstart::CORRECTIONS;
