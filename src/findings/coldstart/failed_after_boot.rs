use anyhow::Result;

use super::listing::{CappedFindings, MIN_DELAY};
use crate::findings::{Finding, Findings, Rule, Severity};
use crate::plan::words::time;
use crate::silver::coldstart::boots::Boot;
use crate::step::Inputs;
use crate::table::{Text, View, view};

const ERROR_CHARS_SHOWN: usize = 200;

pub const RULE: Rule = Rule {
    name: "failed_after_boot",
    version: 2,
    doc: "A job waited for a worker to boot, ran on it and failed. The boot was paid for and is in no delay or cost \
          figure, and the next cold request may find that worker up and pass for a hit.",
    thresholds: &[&MIN_DELAY],
    reads: &[Boot::TABLE],
    check,
};

view! { struct FailedBoot of Boot { ok: bool, delay_ms: i64, error: Option<Text>, source_file: Text, source_line: i64 } }

fn check(inputs: &Inputs, findings: &mut Findings) -> Result<()> {
    let min_delay_ms = findings.threshold(&MIN_DELAY);
    let mut listed = CappedFindings::default();
    inputs.scan(|boot: FailedBoot| {
        if !boot.ok && boot.delay_ms as f64 >= min_delay_ms {
            let error = boot.error.as_deref().unwrap_or("not recorded");
            listed.add(|| Finding {
                severity: Severity::Warning,
                source_file: Some(boot.source_file.clone()),
                source_line: Some(boot.source_line),
                message: format!(
                    "A job waited {} for a worker and then failed, so its boot is in no delay or cost figure.",
                    time(boot.delay_ms as f64)
                ),
                evidence: format!("delay_ms is {}; error: {error:.ERROR_CHARS_SHOWN$}", boot.delay_ms),
                suggestion: "Let the worker stop before the next cold request. A hit soon after this one probably \
                             found the same worker still up."
                    .into(),
            });
        }
    })?;
    listed.report(findings, "SELECT * FROM silver_coldstart_boots WHERE NOT ok");
    Ok(())
}
