//! Everything that the page shows, as one JSON object.

use anyhow::Result;
use itertools::Itertools;
use serde::Serialize;

use super::frame::{Frame, Framer};
use super::load::{self, Load};
use crate::findings::FindingRow;
use crate::report::Report;
use crate::report::headline::{Answers, Headline};
use crate::report::markdown::{self, datasets};
use crate::report::models::{self, ModelsShown};
use crate::report::plotted::{Plotted, phases};
use crate::report::sections::{self, Shown};
use crate::report::skipped::SkippedShown;
use crate::silver::files::FileRow;
use crate::table::View;
use crate::text::{MAX_SHOWN_CHARS, abridge_strings, abridged};

const TABLE_BYTES: usize = 150_000;

const FINDINGS: Shown = Shown {
    title: "Every finding",
    note: "Worst first. An error means that a figure is wrong, and a warning that it may mislead.",
    table: FindingRow::TABLE,
    columns: &[
        ("severity", "Severity"),
        ("rule", "Rule"),
        ("message", "Finding"),
        ("evidence", "Evidence"),
        ("suggestion", "To do"),
        ("source_file", "File"),
        ("source_line", "Line"),
    ],
    only_where: None,
};

const DUPLICATES: Shown = Shown {
    title: "Files counted once",
    note: "All of the first file is in the second.",
    table: FileRow::TABLE,
    columns: &[("source_file", "File"), ("duplicate_of", "Is in")],
    only_where: Some("duplicate_of"),
};

#[derive(Serialize)]
struct Section {
    title: &'static str,
    tables: Vec<Frame>,
}

#[derive(Serialize)]
struct Data<'a> {
    answers: &'a [Answers],
    findings_summary: &'a str,
    worst_findings: Vec<serde_json::Value>,
    findings: Frame,
    sections: Vec<Section>,
    phases: [&'static str; 7],
    #[serde(flatten)]
    plotted: serde_json::Value,
    load: Load,
    models: Vec<Frame>,
    /// Markdown.
    model_notes: Vec<String>,
    has_model_failure: bool,
    corrections: Vec<Frame>,
    problems: Vec<String>,
    problem_count: u64,
    skipped: Option<SkippedShown>,
    duplicates: Frame,
    /// The forgotten files, each with the reason.
    excluded: Vec<String>,
    excluded_count: usize,
    datasets: Vec<[String; 3]>,
    file_count: usize,
    inputs_digest: &'a str,
}

pub fn json(report: &Report, headline: &Headline, plotted: &Plotted) -> Result<String> {
    let inputs = report.inputs;
    let framer = Framer { inputs, system_labels: load::system_labels(inputs)? };
    let frames =
        |shown: &[Shown]| shown.iter().map(|shown| framer.frame(shown, TABLE_BYTES)).collect::<Result<Vec<_>>>();
    let section =
        |section: &sections::Section| anyhow::Ok(Section { title: section.title, tables: frames(section.tables)? });
    let models = ModelsShown::of(report.models, &inputs.tables)?;
    let files = inputs.rows()?;
    let excluded = markdown::excluded(&files);
    Ok(serde_json::to_string(&Data {
        answers: &headline.answers,
        findings_summary: &headline.findings_summary,
        worst_findings: headline.worst_findings.iter().map(finding).map(with_short_strings).collect(),
        findings: framer.frame(&FINDINGS, TABLE_BYTES)?,
        sections: sections::all().map(section).try_collect()?,
        phases: phases::PHASES,
        plotted: with_short_strings(serde_json::to_value(plotted)?),
        load: load::of(&framer)?,
        models: frames(&report.models.values().filter_map(models::whole_table).collect_vec())?,
        model_notes: models.notes,
        has_model_failure: models.has_failure,
        corrections: frames(sections::CORRECTIONS)?,
        problems: report
            .problems
            .listed
            .iter()
            .take(markdown::LINES_SHOWN)
            .map(|problem| problem.to_string().lines().map(|line| abridged(line, MAX_SHOWN_CHARS)).join("\n"))
            .collect(),
        problem_count: report.problems.count(),
        skipped: SkippedShown::of(report.skipped),
        duplicates: framer.frame(&DUPLICATES, TABLE_BYTES)?,
        excluded: excluded.iter().take(markdown::LINES_SHOWN).map(|line| abridged(line, MAX_SHOWN_CHARS)).collect(),
        excluded_count: excluded.len(),
        datasets: datasets(&files),
        file_count: inputs.files.len(),
        inputs_digest: report.inputs_digest,
    })?)
}

fn finding(row: &FindingRow) -> serde_json::Value {
    let FindingRow { rule, severity, source_file, source_line, message, evidence, suggestion } = row;
    serde_json::json!({
        "rule": rule, "severity": severity, "file": source_file, "line": source_line,
        "message": message, "evidence": evidence, "suggestion": suggestion,
    })
}

fn with_short_strings(mut value: serde_json::Value) -> serde_json::Value {
    abridge_strings(&mut value, MAX_SHOWN_CHARS);
    value
}
