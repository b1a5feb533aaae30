//! `gold_report.md`: the answers, the worst findings, the tables, then what was corrected or left out.

use std::collections::BTreeMap;

use anyhow::Result;
use itertools::Itertools;
use minijinja::{Environment, context};
use serde::Serialize;

use super::charts::Chart;
use super::grid::Grid;
use super::headline::Headline;
use super::models::ModelsShown;
use super::sections::{self, Shown};
use super::skipped::SkippedShown;
use super::{BEFORE_LINES_TO_PASTE, Report};
use crate::findings::FindingRow;
use crate::silver::files::{COUNTED, DUPLICATE, FORGOTTEN, FileRow};
use crate::table::Problem;
use crate::text::{MAX_SHOWN_CHARS, abridged, escape, number};

pub const LINES_SHOWN: usize = 40;

#[derive(Serialize)]
struct Section {
    title: &'static str,
    grids: Vec<Grid>,
}

/// The first items of a list, and how many are left.
#[derive(Serialize)]
struct Cut {
    items: Vec<String>,
    more: u64,
}

impl Cut {
    fn of(items: impl Iterator<Item = String>, total: u64) -> Self {
        let items = items.take(LINES_SHOWN).collect_vec();
        Self { more: total - items.len() as u64, items }
    }
}

pub fn render(report: &Report, headline: &Headline, charts: &[Chart]) -> Result<String> {
    let inputs = report.inputs;
    let grids = |shown: &[Shown]| {
        shown.iter().filter_map(|shown| Grid::of(shown, &inputs.tables).transpose()).collect::<Result<Vec<_>>>()
    };
    let mut shown_sections = Vec::new();
    for section in sections::all() {
        let grids = grids(section.tables)?;
        if !grids.is_empty() {
            shown_sections.push(Section { title: section.title, grids });
        }
    }
    let files = inputs.rows::<FileRow>()?;
    let excluded = excluded(&files);
    let duplicates = files.iter().filter(|file| file.state == DUPLICATE).collect_vec();
    let duplicate_lines = duplicates.iter().map(|file| {
        format!("{} is in {}", escape(&file.source_file), escape(file.duplicate_of.as_deref().unwrap_or_default()))
    });
    let problems = |fails_strict: bool| {
        let listed =
            report.problems.listed.iter().filter(|problem| problem.fails_strict() == fails_strict).collect_vec();
        // Those that are only counted are taken to be of the worst kind that there is.
        let unlisted = if fails_strict == report.problems.fails_strict() { report.problems.unlisted } else { 0 };
        Cut::of(listed.iter().map(|problem| problem_item(problem)), listed.len() as u64 + unlisted)
    };

    let mut templates = Environment::new();
    templates.set_trim_blocks(true);
    templates.set_keep_trailing_newline(true);
    let values = context! {
        answers => headline.answers.iter().flat_map(|answers| &answers.sentences).collect_vec(),
        charts,
        findings => Cut { items: headline.worst_findings.iter().map(finding_item).collect(), more: headline.other_findings },
        findings_summary => headline.findings_summary,
        sections => shown_sections,
        models => ModelsShown::of(report.models, &inputs.tables)?,
        corrections => grids(sections::CORRECTIONS)?,
        problems => problems(true),
        skipped => SkippedShown::of(report.skipped),
        assumptions => problems(false),
        duplicates => Cut::of(duplicate_lines, duplicates.len() as u64),
        excluded => Cut::of(excluded.iter().map(|line| escape(line)), excluded.len() as u64),
        datasets => datasets(&files),
        inputs_digest => report.inputs_digest,
    };
    Ok(templates.render_str(include_str!("gold_report.md.jinja"), values)?)
}

/// Each forgotten path once, with the reason.
pub fn excluded(files: &[FileRow]) -> Vec<String> {
    let forgotten = files.iter().filter(|file| file.state == FORGOTTEN).unique_by(|file| &file.source_file);
    let line = |file: &FileRow| {
        format!("{}: {}", file.source_file, file.forgotten_reason.as_deref().unwrap_or("no reason was given"))
    };
    forgotten.map(line).collect()
}

fn problem_item(problem: &Problem) -> String {
    let text = problem.to_string();
    let (sentence, lines) = text.split_once(BEFORE_LINES_TO_PASTE).unwrap_or((&text, ""));
    escape(sentence) + &code_block(lines.lines(), 6)
}

/// Lines to paste, if there are any. An indented code block, unlike a fenced one, cannot be ended by its own text.
fn code_block<'a>(lines: impl Iterator<Item = &'a str>, indent: usize) -> String {
    let shown = |line| format!("\n{:indent$}{}", "", abridged(line, MAX_SHOWN_CHARS).replace(char::is_control, " "));
    let block = lines.map(shown).join("");
    if block.is_empty() { block } else { format!("\n{block}") }
}

fn finding_item(finding: &FindingRow) -> String {
    let line = finding.source_line.map(|line| format!(", line {line}")).unwrap_or_default();
    let place = finding.source_file.as_ref().map(|file| format!(" in {}{line}", escape(file))).unwrap_or_default();
    let mut suggestion_lines = finding.suggestion.lines();
    let (message, evidence) = (escape(&finding.message), escape(&finding.evidence));
    let suggestion = escape(suggestion_lines.next().unwrap_or_default()) + &code_block(suggestion_lines, 8);
    format!(
        "**{}** `{}`{place}: {message}\n  - Evidence: {evidence}\n  - To do: {suggestion}",
        finding.severity, finding.rule
    )
}

/// Each format with the number and size of its files that count.
pub fn datasets(files: &[FileRow]) -> Vec<[String; 3]> {
    let mut totals: BTreeMap<&str, (f64, f64)> = BTreeMap::new();
    for file in files.iter().filter(|file| file.state == COUNTED) {
        let (how_many, bytes) = totals.entry(&file.dataset).or_default();
        (*how_many, *bytes) = (*how_many + 1.0, *bytes + file.bytes_landed as f64);
    }
    totals.into_iter().map(|(dataset, (how_many, bytes))| [escape(dataset), number(how_many), number(bytes)]).collect()
}
