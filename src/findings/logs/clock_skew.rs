//! A log's prefix disagrees with the stamps inside its lines.

use anyhow::Result;
use itertools::Itertools;

use crate::findings::{Finding, Findings, Rule, Severity, Threshold};
use crate::silver::logs::boots::table::LoggedBoot;
use crate::step::Inputs;
use crate::table::{Text, View, view};

pub const RULE: Rule = Rule {
    name: "clock_skew",
    version: 2,
    doc: "The prefix of a boot's launch line differs from the stamp inside that line. A collector stamps a line when it \
          arrives, so lengths read off the log's prefix are wrong by about that much. The tables of boots use the line's \
          own stamp. A gap too large for a delay means a wrong zone, and is a warning. Each log is reported once, at its \
          worst line.",
    thresholds: &[&MAX_LAG],
    reads: &[LoggedBoot::TABLE],
    check,
};

const MAX_LAG: Threshold =
    Threshold { name: "max_lag_s", default: 5.0, doc: "The largest difference that passes. Rounding alone gives 1 s." };

/// No collector is this slow.
const WRONG_ZONE_S: f64 = 25.0 * 60.0;
const LAGS_SHOWN: usize = 5;

view! {
    struct Launch of LoggedBoot { source_file: Text, source_line: i64, prefix_lag_s: Option<f64> }
}

struct LateLaunch {
    file: Text,
    line: i64,
    lag_s: f64,
}

fn check(inputs: &Inputs, findings: &mut Findings) -> Result<()> {
    let max_lag_s = findings.threshold(&MAX_LAG);
    let mut late = Vec::new();
    inputs.scan(|launch: Launch| {
        if let Some(lag_s) = launch.prefix_lag_s
            && lag_s.abs() > max_lag_s
        {
            late.push(LateLaunch { file: launch.source_file, line: launch.source_line, lag_s });
        }
    })?;
    for in_file in late.chunk_by(|a, b| a.file == b.file) {
        if let Some(worst) = in_file.iter().max_by(|a, b| a.lag_s.abs().total_cmp(&b.lag_s.abs())) {
            findings.add(finding(worst, in_file, max_lag_s));
        }
    }
    Ok(())
}

fn finding(worst: &LateLaunch, in_file: &[LateLaunch], max_lag_s: f64) -> Finding {
    let mut lags = in_file.iter().take(LAGS_SHOWN).map(|late| format!("{:+.1} s on line {}", late.lag_s, late.line));
    let direction = if worst.lag_s > 0.0 { "later" } else { "earlier" };
    let (severity, suggestion) = if worst.lag_s.abs() > WRONG_ZONE_S {
        (Severity::Warning, "Check this log's zone under [time_zones] in benchlake.toml.")
    } else {
        (
            Severity::Info,
            "The tables of boots allow for it. When you read the log yourself, use the stamps inside its lines.",
        )
    };
    Finding {
        severity,
        source_file: Some(worst.file.clone()),
        source_line: Some(worst.line),
        message: format!(
            "The log's prefix is {:.1} s {direction} than the launch line's own stamp, so times read from it mislead.",
            worst.lag_s.abs()
        ),
        evidence: format!("Launch lines past {max_lag_s} s: {} ({})", in_file.len(), lags.join(", ")),
        suggestion: suggestion.into(),
    }
}
