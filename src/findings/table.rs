//! `gold_findings`: every rule's findings, worst first, less those that a seed accepts.

use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use rayon::prelude::*;

use super::list::rules;
use super::rule::{Finding, Findings, Severity};
use crate::project::Analysis;
use crate::seeds::accepted_findings::{Acceptance, AcceptedFinding};
use crate::step::pick::Rows;
use crate::step::{Build, Inputs, Lineage, Step, Tracer};
use crate::table::{Output, Text, View, table};

table! {
    /// One row per thing found wrong or doubtful in the data, worst first.
    pub struct FindingRow in "gold_findings", Whole, key() {
        /// The rule that found it.
        rule: Text,
        /// `error` (a figure is wrong), `warning` (a figure may mislead) or `info`.
        severity: Text,
        /// The landed file; null if it is about no single file.
        source_file: Option<Text>,
        /// The line in that file.
        source_line: Option<i64>,
        /// What was found.
        message: Text,
        /// The figures behind it.
        evidence: Text,
        /// What to do about it.
        suggestion: Text,
    }
}

const SEED_FILE: &str = "seeds/accepted_findings.csv";

pub static STEP: LazyLock<Step> = LazyLock::new(|| {
    let reads = rules().flat_map(|rule| rule.reads).copied().chain([AcceptedFinding::TABLE]);
    Step {
        name: "findings",
        version: version_of_rules(),
        reads: reads.unique_by(|table| table.name).collect_vec().leak(),
        writes: &[FindingRow::TABLE],
        lineage: &[Lineage::Code(FindingRow::TABLE, rows_named)],
        build: Build::Whole(build),
    }
});

/// A digest, so that no change of one rule can cancel out that of another.
fn version_of_rules() -> u32 {
    let versions = rules().map(|rule| format!("{} {}", rule.name, rule.version)).join("\n");
    xxhash_rust::xxh3::xxh3_64(versions.as_bytes()) as u32
}

/// The rows at a finding's line, in the tables that its rule reads.
fn rows_named(tracer: &mut dyn Tracer, rows: &Rows) -> Result<()> {
    const PLACE: &[&str] = &["source_file", "source_line"];
    let found = rows.typed::<FindingRow>()?;
    let mut tables = Vec::new();
    for finding in &found {
        let Some(rule) = rules().find(|rule| rule.name == finding.rule) else { continue };
        if finding.source_file.is_some() {
            tables.extend_from_slice(rule.reads);
        } else {
            let read = rule.reads.iter().map(|table| table.name).join(" or ");
            tracer.note(format!("{} is about no one line: trace the rows of {read} that it names.", rule.name));
        }
    }
    let pick = rows.sharing(PLACE)?.in_files(found.into_iter().filter_map(|row| row.source_file));
    for table in tables.into_iter().unique_by(|table| table.name) {
        if PLACE.iter().all(|name| table.has_column(name)) {
            tracer.follow(table, "rows that the findings name", &pick)?;
        }
    }
    Ok(())
}

/// Refuses a misspelt rule or threshold, which would otherwise leave the default in force without a word.
pub fn check_settings(settings: &Analysis) -> Result<()> {
    for (name, thresholds) in &settings.findings {
        let rule = rules().find(|rule| rule.name == name).with_context(|| no_such_rule(name))?;
        let known = rule.thresholds.iter().map(|threshold| threshold.name).collect_vec();
        for key in thresholds.keys() {
            ensure!(known.contains(&key.as_str()), "[findings.{name}] has no `{key}`; it has: {}", known.join(", "));
        }
    }
    Ok(())
}

fn no_such_rule(name: &str) -> String {
    format!("there is no rule `{name}`; the rules are: {}", rules().map(|rule| rule.name).sorted().join(", "))
}

fn build(inputs: &Inputs, output: &mut Output) -> Result<()> {
    let by_rule = rules().collect_vec().into_par_iter().map(|rule| {
        let mut findings = Findings::new(inputs.settings.findings.get(rule.name));
        (rule.check)(inputs, &mut findings).with_context(|| format!("rule {}", rule.name))?;
        Ok(findings.into_found().into_iter().map(|finding| (rule.name, finding)).collect_vec())
    });
    let mut found = by_rule.collect::<Result<Vec<_>>>()?.concat();
    found.sort_by(|(rule_a, a), (rule_b, b)| (a.severity, rule_a, a).cmp(&(b.severity, rule_b, b)));

    for accepted in inputs.rows::<AcceptedFinding>()? {
        let line = u64::try_from(accepted.seed_line).ok();
        match accept(&accepted, &mut found) {
            Ok(0) => output.warning(SEED_FILE, line, "this row accepts no finding, and can be removed"),
            Ok(_) => {}
            Err(error) => output.problem(SEED_FILE, line, error),
        }
    }
    for (rule, finding) in found {
        output.push(&FindingRow {
            rule: rule.into(),
            severity: Text::new_static(match finding.severity {
                Severity::Error => "error",
                Severity::Warning => "warning",
                Severity::Info => "info",
            }),
            source_file: finding.source_file,
            source_line: finding.source_line,
            message: finding.message.into(),
            evidence: finding.evidence.into(),
            suggestion: finding.suggestion.into(),
        });
    }
    Ok(())
}

/// Takes out the findings that a seed row accepts, and says how many.
fn accept(accepted: &AcceptedFinding, found: &mut Vec<(&str, Finding)>) -> Result<usize> {
    ensure!(rules().any(|rule| rule.name == accepted.rule), no_such_rule(&accepted.rule));
    let acceptance = Acceptance::of(accepted.clone())?;
    let before = found.len();
    found.retain(|(rule, finding)| !acceptance.covers(rule, finding.source_file.as_ref(), finding.source_line));
    Ok(before - found.len())
}
