mod failures_hidden;
mod summary_disagrees;
mod truncated_output;

use super::{Finding, Rule, Severity};
use crate::silver::loadtest::summaries::Summary;

pub const RULES: &[&Rule] = &[&truncated_output::RULE, &failures_hidden::RULE, &summary_disagrees::RULE];

/// A finding about one run. The message follows the run's name.
fn about(run: &Summary, severity: Severity, message: &str, evidence: String, suggestion: &str) -> Finding {
    let load = run.load().map(|load| format!(" at {load}")).unwrap_or_default();
    Finding {
        severity,
        source_file: Some(run.source_file.clone()),
        source_line: run.source_line,
        message: format!("{}{load}: {message}", run.system),
        evidence,
        suggestion: suggestion.into(),
    }
}
