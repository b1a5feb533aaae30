use anyhow::Result;

use super::about::about;
use crate::findings::{Findings, Rule, Severity};
use crate::plan::run::Run;
use crate::step::Inputs;
use crate::text::number;

pub const RULE: Rule = Rule {
    name: "unanswered_requests",
    version: 1,
    doc: "A load test that ended with far more requests waiting than a steady run has in flight. Its latency covers \
          only the early ones that got through. The limit is `max_failed_share` of `failures_hidden`.",
    thresholds: &[],
    reads: Run::TABLES,
    check,
};

fn check(inputs: &Inputs, findings: &mut Findings) -> Result<()> {
    for Run { summary: run, soundness, .. } in Run::all(inputs)?.iter() {
        if !soundness.has_many_unanswered {
            continue;
        }
        let figure = |requests: Option<i64>| number(requests.unwrap_or_default() as f64);
        let message = format!(
            "{} of {} requests were unanswered when time ran out, and its latency leaves them out.",
            number(soundness.n_unanswered as f64),
            figure(run.num_requests)
        );
        let evidence = format!("{} completed and {} failed", figure(run.completed), figure(run.failed));
        let suggestion = "The server did not keep up, or the run was too short. Lower the load, or run it for longer.";
        findings.add(about(run, Severity::Warning, &message, evidence, suggestion));
    }
    Ok(())
}
