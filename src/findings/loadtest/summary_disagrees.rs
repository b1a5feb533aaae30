use anyhow::Result;

use super::about::about;
use crate::findings::{Findings, Rule, Severity, Threshold};
use crate::plan::run::Run;
use crate::stats::relative_gap;
use crate::step::Inputs;
use crate::text::{count, number};

const TOLERANCE: Threshold = Threshold {
    name: "tolerance",
    default: 0.05,
    doc: "How far a figure may be from the nearest value that the requests allow, as a share of the larger.",
};

pub const RULE: Rule = Rule {
    name: "summary_disagrees_with_requests",
    version: 2,
    doc: "A load test whose summary (completed requests, output tokens, a mean or a percentile) cannot have come from \
          its own requests. Requests that are only a sample are not checked, and a percentile may be anywhere between \
          the neighbours of its rank, so that another percentile method is no disagreement.",
    thresholds: &[&TOLERANCE],
    reads: Run::TABLES,
    check,
};

fn check(inputs: &Inputs, findings: &mut Findings) -> Result<()> {
    for Run { summary, requests, .. } in Run::all(inputs)?.iter() {
        let Some(stats) = requests else { continue };
        let (Some(figure), Some(reported), Some(nearest)) =
            (&stats.gap_figure, stats.gap_reported, stats.gap_recomputed)
        else {
            continue;
        };
        if relative_gap(reported, nearest) > findings.threshold(&TOLERANCE) {
            let message =
                format!("the summary gives {figure} as {}, which its requests do not bear out.", number(reported));
            let evidence = format!(
                "the nearest value that the {} of {} allow is {}",
                count(stats.n_requests as u64, "request"),
                summary.requests_file.as_deref().unwrap_or_default(),
                number(nearest)
            );
            let suggestion = "Check that both come from one run, and that neither was edited.";
            findings.add(about(summary, Severity::Error, &message, evidence, suggestion));
        }
    }
    Ok(())
}
