use anyhow::Result;

use super::about;
use crate::findings::{Findings, Rule, Severity, Threshold};
use crate::gold::loadtest::run::MIN_DELIVERED;
use crate::silver::loadtest::summaries::Summary;
use crate::step::Inputs;
use crate::table::View;
use crate::text::{count, number, percent};

const MIN_SHARE: Threshold = Threshold {
    name: MIN_DELIVERED.name,
    default: MIN_DELIVERED.default,
    doc: "The least share of the planned output that a run must deliver. Capacity and the frontier use it too.",
};

pub const RULE: Rule = Rule {
    name: MIN_DELIVERED.rule,
    version: 1,
    doc: "A load test whose completed requests are, on average, well short of their planned length. A length is \
          planned only if the harness forces it, or if the tag `planned_output_tokens` gives it: an upper bound is no plan.",
    thresholds: &[&MIN_SHARE],
    reads: &[Summary::TABLE],
    check,
};

fn check(inputs: &Inputs, findings: &mut Findings) -> Result<()> {
    let least = findings.threshold(&MIN_SHARE);
    inputs.scan(|run: Summary| {
        let Some(share) = run.delivered_share().filter(|&share| share < least) else { return };
        let evidence = format!(
            "{} output tokens per request over {}, of {} planned",
            number(run.output_tokens_mean.unwrap_or_default()),
            count(run.completed.unwrap_or_default() as u64, "completed request"),
            number(run.planned_output_tokens.unwrap_or_default())
        );
        findings.add(about(
            &run,
            Severity::Warning,
            &format!("replies were cut short, to {} of the planned output, which flatters latency and requests a second.", percent(share)),
            evidence,
            "Do not compare this run with whole ones. Look for a proxy or a timeout that closes streams, and run it again.",
        ));
    })
}
