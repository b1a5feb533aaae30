//! What a format is.

use std::io::BufRead;

use anyhow::Result;

use crate::table::{Output, Table};

/// How much of a file's start `recognise` is shown.
pub const HEAD_BYTES: usize = 1 << 20;

#[derive(Clone)]
pub struct Format {
    /// The manifest's `dataset`.
    pub dataset: &'static str,
    /// Raise it when `parse` gives other rows for the same bytes: the files are then loaded again.
    pub version: u32,
    pub tables: &'static [&'static Table],
    pub identity: Identity,
    /// Also true for a near miss or an unknown version, so that `parse` can say what is wrong with the file.
    pub recognise: fn(head: &[u8]) -> bool,
    /// An error ends the file, and the rows before it are kept.
    pub parse: fn(input: &mut dyn BufRead, output: &mut Output) -> Result<()>,
}

/// When two files are one measurement.
#[derive(Clone, Copy)]
pub enum Identity {
    /// Their bytes are equal.
    Bytes,
    /// One is the start of the other.
    Log,
    /// Their bytes are equal, and this gives the same target and time for their paths and tags.
    Observation(fn(path: &str, tags: &Tags) -> String),
}

pub type Tags = std::collections::BTreeMap<String, String>;

#[cfg(test)]
impl Format {
    /// The rows and problems of some bytes. An error of the parser is the last problem.
    pub fn parse_bytes(&self, mut bytes: &[u8]) -> (crate::table::Batches, Vec<String>) {
        let mut batches = crate::table::Batches::default();
        let mut output = Output::new(&mut batches);
        if let Err(error) = (self.parse)(&mut bytes, &mut output) {
            output.problem("", None, error);
        }
        let problems = output.finish().unwrap().listed.iter().map(ToString::to_string).collect();
        (batches, problems)
    }
}
