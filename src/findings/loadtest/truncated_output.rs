use anyhow::Result;

use super::about::about;
use crate::findings::{Findings, Rule, Severity, Threshold};
use crate::plan::run::Run;
use crate::silver::loadtest::soundness::MIN_DELIVERED;
use crate::step::Inputs;
use crate::text::{count, number, percent};

const MIN_SHARE: Threshold = Threshold {
    name: MIN_DELIVERED.name,
    default: MIN_DELIVERED.default,
    doc: "The least share of the planned output that a sound run delivers.",
};

pub const RULE: Rule = Rule {
    name: MIN_DELIVERED.rule,
    version: 2,
    doc: "A load test whose completed requests are, on average, well short of their planned length. A length is \
          planned only if the harness forces it, or if the tag `planned_output_tokens` gives it: an upper bound is no plan.",
    thresholds: &[&MIN_SHARE],
    reads: Run::TABLES,
    check,
};

fn check(inputs: &Inputs, findings: &mut Findings) -> Result<()> {
    for Run { summary: run, soundness, .. } in Run::all(inputs)?.iter() {
        // Output that was booked and not delivered has a finding of its own.
        if soundness.is_truncated != Some(true) || run.delivered_output_tokens.is_some() {
            continue;
        }
        let message = format!(
            "replies were cut short, to {} of the planned output, which flatters latency and requests a second.",
            percent(run.delivered_share().unwrap_or_default())
        );
        let evidence = format!(
            "{} output tokens per request over {}, of {} planned",
            number(run.output_tokens_mean.unwrap_or_default()),
            count(run.completed.unwrap_or_default() as u64, "completed request"),
            number(run.planned_output_tokens.unwrap_or_default())
        );
        let suggestion = "Do not compare this run with whole ones. Look for a proxy or a timeout that closes streams, and run it again.";
        findings.add(about(run, Severity::Warning, &message, evidence, suggestion));
    }
    Ok(())
}
