use crate::findings::{Finding, Severity};
use crate::gold::diagnosis::table::RunDiagnosis;
use crate::silver::loadtest::summaries::Summary;

/// A finding about one run. The message follows the run's name.
pub fn about(run: &Summary, severity: Severity, message: &str, evidence: String, suggestion: &str) -> Finding {
    Finding {
        severity,
        source_file: Some(run.source_file.clone()),
        source_line: run.source_line,
        message: named(&run.system, run.load().as_deref(), message),
        evidence,
        suggestion: suggestion.into(),
    }
}

pub fn about_diagnosis(
    run: &RunDiagnosis,
    severity: Severity,
    message: &str,
    evidence: String,
    suggestion: &str,
) -> Finding {
    Finding {
        severity,
        source_file: Some(run.source_file.clone()),
        source_line: run.source_line,
        message: named(&run.system, run.load.as_deref(), message),
        evidence,
        suggestion: suggestion.into(),
    }
}

fn named(system: &str, load: Option<&str>, message: &str) -> String {
    format!("{system}{}: {message}", load.map(|load| format!(" at {load}")).unwrap_or_default())
}
