use anyhow::Result;

use crate::changes::row::ChangeRow;
use crate::changes::{MIN_CHANGE, words};
use crate::findings::{Finding, Findings, Rule, Severity, Threshold};
use crate::step::Inputs;
use crate::table::View;

const THRESHOLD: Threshold = Threshold {
    name: MIN_CHANGE.name,
    default: MIN_CHANGE.default,
    doc: "The smallest step that counts, here and in `gold_changes`: 0.03 is 3%.",
};

pub const RULE: Rule = Rule {
    name: MIN_CHANGE.rule,
    version: 1,
    doc: "A system got slower or faster at one commit or date, and stayed so. It is a warning while a regression stands.",
    thresholds: &[&THRESHOLD],
    reads: &[ChangeRow::TABLE],
    check,
};

fn check(inputs: &Inputs, findings: &mut Findings) -> Result<()> {
    for event in ChangeRow::events(&inputs.rows()?) {
        let first = event[0];
        let (severity, suggestion) = if first.is_open_regression() {
            (Severity::Warning, "Look at what changed between the two, or accept it in seeds/accepted_findings.csv.")
        } else {
            (Severity::Info, "`benchlake changes` has the whole history.")
        };
        let doubt = words::doubt(&event).map(|doubt| format!("{doubt} ")).unwrap_or_default();
        findings.add(Finding {
            severity,
            source_file: Some(first.source_file.clone()),
            source_line: first.source_line,
            message: format!("{}: {}", first.subject(), words::event(&event)),
            evidence: words::evidence(&event),
            suggestion: doubt + suggestion,
        });
    }
    Ok(())
}
