//! A boot got ready, and its log lacks a phase that it must have logged.

use anyhow::Result;
use itertools::Itertools;

use crate::findings::{Finding, Findings, Rule, Severity};
use crate::silver::logs::boots::table::{LoggedBoot, Outcome};
use crate::step::Inputs;
use crate::table::{Text, View, view};

pub const RULE: Rule = Rule {
    name: "boot_phase_missing",
    version: 1,
    doc: "A log holds a boot from its start until it was ready, but not the line of a phase that this engine and version \
          log. The phase is null, and the boot is left out of that phase's medians. Each log is reported once, at its \
          first such boot.",
    thresholds: &[],
    reads: &[LoggedBoot::TABLE],
    check,
};

view! {
    struct BootPhases of LoggedBoot {
        source_file: Text,
        source_line: i64,
        boot_index: i64,
        engine: Option<Text>,
        engine_version: Option<Text>,
        outcome: Outcome,
        missing_phases: Vec<Text>,
    }
}

fn check(inputs: &Inputs, findings: &mut Findings) -> Result<()> {
    let mut lacking = Vec::new();
    inputs.scan(|boot: BootPhases| {
        if boot.outcome == Outcome::Ready && boot.boot_index > 0 && !boot.missing_phases.is_empty() {
            lacking.push(boot);
        }
    })?;
    for in_file in lacking.chunk_by(|a, b| a.source_file == b.source_file) {
        let first = &in_file[0];
        let engine = first.engine.iter().chain(&first.engine_version).join(" ");
        findings.add(Finding {
            severity: Severity::Info,
            source_file: Some(first.source_file.clone()),
            source_line: Some(first.source_line),
            message: format!(
                "A boot got ready, but its log has no line for {}, which {engine} usually logs.",
                first.missing_phases.join(", ")
            ),
            evidence: format!("Ready boots in this log that lack a phase: {}", in_file.len()),
            suggestion:
                "Save the whole log, with both streams and every node, at level INFO. Some loaders and devices \
                         log no such line."
                    .into(),
        });
    }
    Ok(())
}
