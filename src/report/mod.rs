//! The reports. They are made from the tables alone, and hold no time, path or version of the run that made them.

mod grid;
mod json;
mod markdown;
mod models;
mod sections;
pub mod text;

use std::collections::BTreeMap;

use anyhow::Result;

use crate::project::GITATTRIBUTES;
use crate::step::Inputs;
use crate::table::Problems;

pub const MARKDOWN: &str = "gold_report.md";
const JSON: &str = "gold.json";
/// Files that only some data gives. When it no longer does, they are removed.
pub const OPTIONAL_FILES: &[&str] = &[];
/// Files that people may leave out of a repository, and that `verify` therefore does not miss.
pub const MAY_BE_ABSENT: &[&str] = &[GITATTRIBUTES.0];

pub struct Report<'a> {
    pub inputs: &'a Inputs,
    pub inputs_digest: &'a str,
    pub problems: &'a Problems,
    pub models: &'a crate::lake::Models,
}

/// By name in `gold/`.
pub type Files = BTreeMap<String, Vec<u8>>;

pub fn render(report: &Report) -> Result<Files> {
    let (markdown, json) = rayon::join(|| markdown::render(report), || json::render(report));
    let files = [(MARKDOWN, markdown?.into_bytes()), (JSON, json?), (GITATTRIBUTES.0, GITATTRIBUTES.1.into())];
    Ok(files.into_iter().map(|(name, bytes)| (name.to_owned(), bytes)).collect())
}
