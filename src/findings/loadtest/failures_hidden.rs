use anyhow::Result;

use super::about::about;
use crate::findings::{Findings, Rule, Severity, Threshold};
use crate::plan::run::Run;
use crate::silver::loadtest::soundness::MAX_FAILED;
use crate::step::Inputs;
use crate::text::{number, percent};

const MAX_SHARE: Threshold = Threshold {
    name: MAX_FAILED.name,
    default: MAX_FAILED.default,
    doc: "The largest share of a sound run's requests that may fail, go unanswered or lack a TTFT. A higher \
          `failed_share` under `[slo]` takes its place for failed and unanswered ones.",
};

pub const RULE: Rule = Rule {
    name: MAX_FAILED.rule,
    version: 2,
    doc: "A load test in which many requests failed. Latency covers only the others, so a server that sheds load looks fast.",
    thresholds: &[&MAX_SHARE],
    reads: Run::TABLES,
    check,
};

fn check(inputs: &Inputs, findings: &mut Findings) -> Result<()> {
    for run in Run::all(inputs)?.iter().filter(|run| run.soundness.has_many_failures) {
        let summary = &run.summary;
        let (failed, completed) = (summary.failed.unwrap_or_default(), summary.completed.unwrap_or_default());
        let consequence = if completed == 0 { "so it has no latency" } else { "and its latency leaves them out" };
        let message = format!(
            "{} of {} requests failed, {consequence}.",
            number(failed as f64),
            number((failed + completed) as f64)
        );
        let evidence = format!("{} failed; {}", percent(summary.failed_share().unwrap_or_default()), cause(run));
        let suggestion = "Quote the failures beside this run's latency, or remove their cause and run it again.";
        findings.add(about(summary, Severity::Warning, &message, evidence, suggestion));
    }
    Ok(())
}

fn cause(run: &Run) -> String {
    let n_empty = run.soundness.n_empty_replies;
    if 2 * n_empty > run.summary.failed.unwrap_or_default() {
        return format!("{} got an empty reply, which the harness counted as completed", number(n_empty as f64));
    }
    let listed = run.requests.as_ref().and_then(|stats| stats.commonest_error.as_ref().zip(stats.n_commonest_error));
    match (listed, &run.summary.commonest_error) {
        (Some((error, times)), _) => format!("commonest cause ({} like it): {error}", number(times as f64)),
        (None, Some(error)) => format!("commonest cause: {error}"),
        (None, None) => "the file gives no cause".into(),
    }
}
