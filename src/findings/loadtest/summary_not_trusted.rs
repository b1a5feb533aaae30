use anyhow::Result;

use super::about::about;
use crate::findings::{Findings, Rule, Severity};
use crate::plan::run::Run;
use crate::step::Inputs;
use crate::text::{count, number, percent};

pub const RULE: Rule = Rule {
    name: "summary_not_trusted",
    version: 1,
    doc: "A load test whose summary counts work that was not done or not measured: empty replies or TTFTs of 0 in over \
          1% of its requests, or output that was booked and did not arrive. Gold has the corrected figures, and \
          `silver_sweep_summaries` the reported ones.",
    thresholds: &[],
    reads: Run::TABLES,
    check,
};

fn check(inputs: &Inputs, findings: &mut Findings) -> Result<()> {
    for run in Run::all(inputs)?.iter() {
        if run.soundness.is_summary_trusted {
            continue;
        }
        let Run { summary, soundness, .. } = run;
        let mut add = |message: String, evidence: String, suggestion: &str| {
            findings.add(about(summary, Severity::Warning, &message, evidence, suggestion));
        };
        if let Some(delivered) = summary.delivered_output_tokens {
            let share = percent(summary.delivered_share().unwrap_or_default());
            add(
                format!(
                    "only {share} of the output that the harness booked arrived, which flatters its throughput and TPOT."
                ),
                format!("gold counts the {} tokens that arrived, and has no TPOT", number(delivered as f64)),
                "Make the server report its usage and ignore the end of a reply, and run it again.",
            );
        }
        if soundness.n_empty_replies > 0 {
            let requests = count(soundness.n_empty_replies as u64, "request");
            add(
                format!("{requests} got an empty reply, which the summary counts as completed."),
                format!("gold counts them as failed, and {}", latencies_used(run, "TTFT or E2E")),
                "Look in the server's log for requests that it refused inside a stream, and run it again.",
            );
        }
        if soundness.n_zero_ttfts > 0 {
            let requests = count(soundness.n_zero_ttfts as u64, "request");
            add(
                format!(
                    "the TTFT of {requests} was not measured, and the summary takes it as 0, which also spoils its TPOT."
                ),
                format!("gold {}", latencies_used(run, "TTFT or TPOT")),
                "Look for replies that the harness does not see as text, such as reasoning or tool calls.",
            );
        }
    }
    Ok(())
}

fn latencies_used(run: &Run, spoilt: &str) -> String {
    match run.summary.ttft_ms_p50 {
        Some(ms) => format!("has the latencies of the other requests, with a median TTFT of {} ms", number(ms)),
        None => format!("has no {spoilt} for this run"),
    }
}
