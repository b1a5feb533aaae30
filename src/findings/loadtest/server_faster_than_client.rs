use anyhow::Result;

use super::about::about_diagnosis;
use crate::findings::{Findings, Rule, Severity};
use crate::gold::diagnosis::table::{Bottleneck, RunDiagnosis};
use crate::step::Inputs;
use crate::table::View;
use crate::text::number;

pub const RULE: Rule = Rule {
    name: "server_faster_than_client",
    version: 1,
    doc: "A load test whose server, by its own scrapes or log, was at least twice as fast as its client saw: its \
          bottleneck is `client` in `gold_run_diagnosis`. The run measured the client, a proxy or the network.",
    thresholds: &[],
    reads: &[RunDiagnosis::TABLE],
    check,
};

fn check(inputs: &Inputs, findings: &mut Findings) -> Result<()> {
    inputs.scan(|run: RunDiagnosis| {
        if run.bottleneck == Bottleneck::Client {
            let message = "the server was far faster than its client saw, so these latencies are not the server's.";
            let suggestion = "Run the harness next to the server, with no proxy between them, and watch its CPU.";
            findings.add(about_diagnosis(&run, Severity::Warning, message, evidence(&run), suggestion));
        }
    })
}

fn evidence(run: &RunDiagnosis) -> String {
    let means = [("TTFT", run.ttft_s_mean, run.server_ttft_s_mean), ("latency", run.e2e_s_mean, run.server_e2e_s_mean)];
    let timed = means.into_iter().filter_map(|(what, client_s, server_s)| {
        Some(format!("mean {what} {} s for the client and {} s for the server", number(client_s?), number(server_s?)))
    });
    let held = run.running_max.unwrap_or(0) + run.waiting_max.unwrap_or(0);
    timed
        .reduce(|a, b| format!("{a}; {b}"))
        .unwrap_or(format!("the server never held more than {held} of the requests in flight"))
}
