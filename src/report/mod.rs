//! The reports. They are made from the tables alone, and hold no time, path or version of the run that made them.
//!
//! `sections` says what a report holds, as `values`. `markdown` and `html` show those, and `svg` draws for both.

mod charts;
mod html;
mod json;
mod markdown;
mod markup;
mod newest;
mod sections;
mod sources;
mod subjects;
mod svg;
mod tables;
mod values;

use std::collections::BTreeMap;

use anyhow::Result;
use itertools::Itertools;

use crate::formats::kind::KindCounts;
use crate::project::GITATTRIBUTES;
use crate::step::Inputs;
use crate::table::Problems;
use crate::text::{MAX_SHOWN_CHARS, abridged};

pub const MARKDOWN: &str = "gold_report.md";
pub const DASHBOARD: &str = "index.html";
const JSON: &str = "gold.json";
/// Files that people may leave out of a repository, and that `verify` therefore does not miss.
pub const MAY_BE_ABSENT: &[&str] = &[GITATTRIBUTES.0, DASHBOARD];
/// A problem's cause may end in settings to paste, which keep their line breaks.
const BEFORE_LINES_TO_PASTE: &str = "\n\n";
const LINES_TO_PASTE: usize = 100;

pub struct Report<'a> {
    /// `[report] title`.
    pub title: &'a str,
    pub inputs: &'a Inputs,
    pub inputs_digest: &'a str,
    pub problems: &'a Problems,
    /// The source files that were not landed.
    pub skipped: &'a KindCounts,
    /// Where the landing is. The reports must not say.
    pub landing: &'a str,
    pub models: &'a crate::lake::Models,
}

/// By name in `gold/`.
pub type Files = BTreeMap<String, Vec<u8>>;

pub fn render(report: &Report) -> Result<Files> {
    let report = &Report { problems: &as_shown(report.problems, report.landing), ..*report };
    let (for_people, json) = rayon::join(|| for_people(report), || json::render(report));
    let mut files = for_people?;
    files.extend([(JSON.into(), json?), (GITATTRIBUTES.0.into(), GITATTRIBUTES.1.into())]);
    Ok(files)
}

/// With landed files called by their landed paths, so that the reports are the same wherever the lake is.
fn as_shown(problems: &Problems, landing: &str) -> Problems {
    let landing = format!("{}/", landing.trim_end_matches('/'));
    let mut shown = problems.clone();
    for problem in &mut shown.listed {
        let cause = problem.cause.replace(&landing, "");
        problem.cause = match cause.split_once(BEFORE_LINES_TO_PASTE) {
            None => abridged(&cause, MAX_SHOWN_CHARS),
            Some((sentence, lines)) => {
                let lines = lines.lines().take(LINES_TO_PASTE).map(|line| abridged(line, MAX_SHOWN_CHARS)).join("\n");
                format!("{}{BEFORE_LINES_TO_PASTE}{lines}", abridged(sentence, MAX_SHOWN_CHARS))
            }
        };
    }
    shown
}

/// The Markdown report, its charts and the page.
fn for_people(report: &Report) -> Result<Files> {
    let content = sections::content(report)?;
    let charts = content.filed_charts();
    let (markdown, html) = rayon::join(|| markdown::render(&content, &charts), || html::render(&content));
    let pictures = charts.iter().map(|(file, chart)| (*file, svg::file::render(chart)));
    let files = pictures.chain([(MARKDOWN, markdown), (DASHBOARD, html)]);
    Ok(files.map(|(name, text)| (name.to_owned(), text.into_bytes())).collect())
}

/// Files that only some data gives. When it no longer does, they are removed.
pub fn optional_files() -> impl Iterator<Item = &'static str> {
    charts::CHARTS.iter().filter_map(|kind| kind.file)
}
