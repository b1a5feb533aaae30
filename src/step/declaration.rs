use anyhow::Result;

use super::inputs::{FileInputs, Inputs, PlannedFile};
use super::lineage::Lineage;
use crate::table::{Output, Table};

pub struct Step {
    pub name: &'static str,
    /// Raise it when the same inputs give other rows: the tables are then rebuilt.
    pub version: u32,
    /// The step runs again when one of these tables, the tags of the files in them, or a setting changes.
    pub reads: &'static [&'static Table],
    pub writes: &'static [&'static Table],
    /// Which rows are behind a row that it writes, for `trace`. A silver row that names its file needs none. For any
    /// other table with none, they are the rows of `reads` that agree with the row in the columns of its key.
    pub lineage: &'static [Lineage],
    pub build: Build,
}

pub enum Build {
    /// Writes whole tables. Rows must come in an order that only the inputs decide: reports show them in it.
    Whole(fn(&Inputs, &mut Output) -> Result<()>),
    /// Writes per-file tables, one file version at a time, on any thread or machine.
    PerFile {
        /// The per-file tables that `each` may read. They must be in `reads` too.
        from: &'static [&'static Table],
        /// Which files to build from. A file is built again only when it, or its context, changes.
        plan: fn(&Inputs) -> Result<Vec<PlannedFile>>,
        /// Its problems are not kept: report them from the parser, or from a whole step.
        each: fn(&mut FileInputs, &mut Output) -> Result<()>,
    },
}
