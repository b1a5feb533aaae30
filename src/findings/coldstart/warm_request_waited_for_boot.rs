use anyhow::Result;

use super::listing::{CappedFindings, MIN_DELAY};
use crate::findings::{Finding, Findings, Rule, Severity};
use crate::plan::words::time;
use crate::silver::coldstart::boots::Boot;
use crate::silver::coldstart::requests::WARM;
use crate::step::Inputs;
use crate::table::{Text, View, view};

pub const RULE: Rule = Rule {
    name: "warm_request_waited_for_boot",
    version: 3,
    doc: "A request labelled warm waited at least the hit threshold, so its worker was not up. It is in no warm \
          figure, and `gold_coldstart_summary` counts it as a boot.",
    thresholds: &[&MIN_DELAY],
    reads: &[Boot::TABLE],
    check,
};

view! { struct LabelledBoot of Boot { kind: Text, ok: bool, delay_ms: i64, source_file: Text, source_line: i64 } }

fn check(inputs: &Inputs, findings: &mut Findings) -> Result<()> {
    let (min_delay_ms, hit_threshold_ms) = (findings.threshold(&MIN_DELAY), inputs.settings.coldstart.hit_threshold_ms);
    let mut listed = CappedFindings::default();
    inputs.scan(|boot: LabelledBoot| {
        if boot.ok && boot.kind == WARM && boot.delay_ms as f64 >= min_delay_ms {
            listed.add(|| Finding {
                severity: Severity::Warning,
                source_file: Some(boot.source_file),
                source_line: Some(boot.source_line),
                message: format!(
                    "A request labelled warm waited {} for a worker, so it counts as a boot.",
                    time(boot.delay_ms as f64)
                ),
                evidence: format!("delay_ms is {}, and a wait of {hit_threshold_ms} or more is a boot", boot.delay_ms),
                suggestion:
                    "To keep the worker up, raise the endpoint's idle timeout and wait for the cold job to finish."
                        .into(),
            });
        }
    })?;
    listed.report(findings, "SELECT * FROM silver_coldstart_boots WHERE kind = 'warm'");
    Ok(())
}
