//! A log's prefix disagrees with the stamps inside its lines.

use anyhow::Result;
use itertools::Itertools;

use crate::findings::{Finding, Findings, Rule, Severity, Threshold};
use crate::gold::logs::engine_boots::EngineBoot;
use crate::step::Inputs;
use crate::table::{Text, View, view};

pub const RULE: Rule = Rule {
    name: "clock_skew",
    version: 1,
    doc: "The prefix of a boot's launch line differs from the stamp inside that line. A collector stamps a line when it \
          arrives, so lengths taken from the prefix, as in `gold_worker_boot_phases`, are wrong by about that much. \
          Each log is reported once, at its worst line.",
    thresholds: &[&MAX_LAG],
    reads: &[EngineBoot::TABLE],
    check,
};

const MAX_LAG: Threshold =
    Threshold { name: "max_lag_s", default: 5.0, doc: "The largest difference that passes. Rounding alone gives 1 s." };

/// No collector is this slow.
const WRONG_ZONE_S: f64 = 25.0 * 60.0;

view! {
    struct Launch of EngineBoot { source_file: Text, source_line: i64, prefix_lag_s: Option<f64> }
}

fn check(inputs: &Inputs, findings: &mut Findings) -> Result<()> {
    let max_lag_s = findings.threshold(&MAX_LAG);
    let mut skewed = Vec::new();
    inputs.scan(|launch: Launch| {
        skewed.extend(launch.prefix_lag_s.filter(|lag| lag.abs() > max_lag_s).map(|lag| (lag, launch)));
    })?;
    for in_file in skewed.chunk_by(|(_, a), (_, b)| a.source_file == b.source_file) {
        let Some((lag_s, worst)) = in_file.iter().max_by(|(a, _), (b, _)| a.abs().total_cmp(&b.abs())) else {
            continue;
        };
        let mut lags =
            in_file.iter().take(5).map(|(lag, launch)| format!("{lag:+.1} s on line {}", launch.source_line));
        let suggestion = if lag_s.abs() > WRONG_ZONE_S {
            "Check this log's zone under [time_zones] in benchlake.toml."
        } else {
            "Use launch_to_ready_s of gold_engine_boots, which is taken on one clock, not the times of \
             gold_worker_boot_phases."
        };
        findings.add(Finding {
            severity: Severity::Warning,
            source_file: Some(worst.source_file.clone()),
            source_line: Some(worst.source_line),
            message: format!(
                "The log's prefix is {:.1} s {} than the launch line's own stamp, so times read from it mislead.",
                lag_s.abs(),
                if *lag_s > 0.0 { "later" } else { "earlier" }
            ),
            evidence: format!("Launch lines past {max_lag_s} s: {} ({})", in_file.len(), lags.join(", ")),
            suggestion: suggestion.into(),
        });
    }
    Ok(())
}
