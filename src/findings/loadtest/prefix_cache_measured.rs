use anyhow::Result;

use super::about::about_diagnosis;
use crate::findings::{Findings, Rule, Severity, Threshold};
use crate::gold::diagnosis::table::RunDiagnosis;
use crate::step::Inputs;
use crate::table::View;
use crate::text::percent;

pub const RULE: Rule = Rule {
    name: "prefix_cache_measured",
    version: 1,
    doc: "The server found most of a load test's prompt tokens in its prefix cache, as it does when a sweep sends the \
          same prompts again. The run then says little of prefill. It needs the server's log or scrapes.",
    thresholds: &[&HIT_RATE],
    reads: &[RunDiagnosis::TABLE],
    check,
};

const HIT_RATE: Threshold = Threshold {
    name: "hit_rate",
    default: 0.5,
    doc: "The share of cached prompt tokens above which a run is reported.",
};

fn check(inputs: &Inputs, findings: &mut Findings) -> Result<()> {
    let most = findings.threshold(&HIT_RATE);
    inputs.scan(|run: RunDiagnosis| {
        let Some(hit_rate) = run.prefix_cache_hit_rate.filter(|&hit_rate| hit_rate > most) else { return };
        let message = format!(
            "it mostly measured the prefix cache, which held {} of the prompt tokens, so new prompts will be slower.",
            percent(hit_rate)
        );
        let suggestion =
            "Unless your traffic repeats its prompts as much, give each run another seed or turn prefix caching off.";
        let evidence = format!("prefix_cache_hit_rate is {} in gold_run_diagnosis", percent(hit_rate));
        findings.add(about_diagnosis(&run, Severity::Warning, &message, evidence, suggestion));
    })
}
