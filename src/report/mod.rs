//! The reports. They are made from the tables alone, and hold no time, path or version of the run that made them.

mod charts;
mod grid;
mod headline;
mod html;
mod json;
mod markdown;
mod models;
mod plotted;
mod sections;
mod skipped;

use std::collections::BTreeMap;

use anyhow::Result;
use itertools::Itertools;

use self::headline::Headline;
use self::plotted::Plotted;
use crate::formats::kind::KindCounts;
use crate::project::GITATTRIBUTES;
use crate::step::Inputs;
use crate::table::Problems;
use crate::text::{MAX_SHOWN_CHARS, abridged};

pub const MARKDOWN: &str = "gold_report.md";
pub const DASHBOARD: &str = "index.html";
const JSON: &str = "gold.json";
/// Files that only some data gives. When it no longer does, they are removed.
pub const OPTIONAL_FILES: &[&str] = &charts::FILES;
/// Files that people may leave out of a repository, and that `verify` therefore does not miss.
pub const MAY_BE_ABSENT: &[&str] = &[GITATTRIBUTES.0, DASHBOARD];
/// A problem's cause may end in settings to paste, which keep their line breaks.
const BEFORE_LINES_TO_PASTE: &str = "\n\n";
const LINES_TO_PASTE: usize = 100;

pub struct Report<'a> {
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

/// The Markdown report, its charts and the dashboard.
fn for_people(report: &Report) -> Result<Files> {
    let (headline, plotted) = rayon::join(|| Headline::of(report.inputs), || Plotted::of(report.inputs));
    let (headline, plotted) = (headline?, plotted?);
    let charts = charts::render(report.inputs, &plotted)?;
    let (markdown, html) =
        rayon::join(|| markdown::render(report, &headline, &charts), || html::render(report, &headline, &plotted));
    let files =
        charts.into_iter().map(|chart| (chart.file, chart.svg)).chain([(MARKDOWN, markdown?), (DASHBOARD, html?)]);
    Ok(files.map(|(name, text)| (name.to_owned(), text.into_bytes())).collect())
}
