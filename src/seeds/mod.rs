//! Seeds: CSV files of facts and corrections that people keep by hand. Each becomes a `dim_` table.

pub mod accepted_findings;
pub mod tags;

use std::io::BufRead;

use anyhow::Result;

use crate::table::{Output, Table};

/// The column in which every seed table gives the row's line. It is left out of the inputs' digest.
pub const LINE_COLUMN: &str = "seed_line";

pub struct Seed {
    /// Its name in `seeds/`.
    pub file: &'static str,
    pub table: &'static Table,
    /// Works like a format's parser. A seed that is absent gives an empty table.
    pub parse: fn(input: &mut dyn BufRead, output: &mut Output) -> Result<()>,
}

pub const ALL: &[&Seed] = &[];
