use crate::findings::{Finding, Severity};
use crate::silver::loadtest::summaries::Summary;

/// A finding about one run. The message follows the run's name.
pub fn about(run: &Summary, severity: Severity, message: &str, evidence: String, suggestion: &str) -> Finding {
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
