//! How a step says which rows are behind its own.

use anyhow::Result;

use super::inputs::Inputs;
use super::pick::{Pick, Rows};
use crate::table::Table;

pub enum Lineage {
    /// Behind a row of `table` are the rows of `from` that equal it in the columns `on`.
    Join { table: &'static Table, from: &'static Table, on: &'static [&'static str], role: &'static str },
    /// For what no join can say. The function hands the tracer what is behind some rows of the table.
    Code(&'static Table, fn(&mut dyn Tracer, &Rows) -> Result<()>),
}

impl Lineage {
    pub fn table(&self) -> &'static Table {
        match self {
            Self::Join { table, .. } | Self::Code(table, _) => table,
        }
    }
}

pub trait Tracer {
    fn inputs(&self) -> &Inputs;

    /// Lists some rows of a table, and then whatever is behind them. `role` is what they are to the figure, such as
    /// "full boots".
    fn follow(&mut self, table: &'static Table, role: &'static str, pick: &Pick) -> Result<()>;

    /// Whether the row was picked by a figure whose column's name starts in one of these ways. A row's figures can
    /// rest on different rows, and then only that figure's are wanted.
    fn is_about(&self, prefixes: &[&str]) -> bool;

    /// A sentence for the reader.
    fn note(&mut self, note: String);
}
