use anyhow::Result;
use itertools::Itertools;

use super::Listed;
use crate::findings::{Finding, Findings, Rule, Severity, Threshold};
use crate::gold::coldstart::system::system_of;
use crate::gold::coldstart::warm_latency::WarmLatency;
use crate::step::Inputs;
use crate::table::View;
use crate::text::{count, number};

const GROUPS_SHOWN: usize = 8;

const LENGTH_RATIO: Threshold = Threshold {
    name: "length_ratio",
    default: 2.0,
    doc: "Jobs are unlike when the replies of one group are at least this many times as long as another's.",
};

const MIN_SHARE: Threshold = Threshold {
    name: "min_share",
    default: 0.1,
    doc: "A group of jobs is ignored when it has less than this share of its system's warm requests.",
};

pub const RULE: Rule = Rule {
    name: "unlike_workloads",
    version: 1,
    doc: "The warm times of one model and GPU are pooled, or compared between systems, over replies of very different \
          lengths. A system that was given longer jobs looks slower.",
    thresholds: &[&LENGTH_RATIO, &MIN_SHARE],
    reads: &[WarmLatency::TABLE],
    check,
};

fn check(inputs: &Inputs, findings: &mut Findings) -> Result<()> {
    let (length_ratio, min_share) = (findings.threshold(&LENGTH_RATIO), findings.threshold(&MIN_SHARE));
    let rows = inputs.rows::<WarmLatency>()?;
    let mut listed = Listed::default();
    for of_setup in rows.chunk_by(|a, b| system_of!(a).setup == system_of!(b).setup) {
        let of_each_system = of_setup.chunk_by(|a, b| system_of!(a) == system_of!(b));
        let groups = of_each_system.flat_map(|groups| {
            let requests: i64 = groups.iter().map(|group| group.n).sum();
            groups.iter().filter(move |group| group.n as f64 >= min_share * requests as f64)
        });
        let groups = groups.filter_map(|group| Some((group.output_tokens_p50?, group))).collect_vec();
        let Some((shortest, longest)) = groups.iter().map(|&(tokens, _)| tokens).minmax().into_option() else {
            continue;
        };
        if longest > shortest && longest as f64 >= length_ratio * shortest as f64 {
            listed.add(|| finding(&groups, shortest, longest));
        }
    }
    listed.report(findings, "SELECT * FROM gold_coldstart_warm_latency");
    Ok(())
}

fn finding(groups: &[(i64, &WarmLatency)], shortest: i64, longest: i64) -> Finding {
    let described = groups.iter().take(GROUPS_SHOWN).map(|(tokens, group)| {
        let time = group.exec_ms_p50.map(|ms| format!(", median {} ms", number(ms as f64))).unwrap_or_default();
        format!("{}: {} of {tokens} tokens{time}", system_of!(group).name(), count(group.n as u64, "request"))
    });
    Finding {
        severity: Severity::Warning,
        source_file: None,
        source_line: None,
        message: format!(
            "The warm times of {} mix {longest}-token and {shortest}-token jobs.",
            system_of!(groups[0].1).setup.name()
        ),
        evidence: described.collect_vec().join("; "),
        suggestion: "Compare jobs of one length, in gold_coldstart_warm_latency, and not the pooled warm_exec_ms_p50."
            .into(),
    }
}
