use anyhow::Result;
use itertools::Itertools;

use super::listing::CappedFindings;
use crate::findings::{Finding, Findings, Rule, Severity, Threshold};
use crate::gold::coldstart::warm_latency::WarmLatency;
use crate::silver::identity::cold_start::system_of;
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
    version: 2,
    doc: "The warm jobs of one model and GPU have replies of very different lengths. Engines are compared at one length, \
          so some jobs are in no comparison, and a system's cost per job depends on the jobs that it was given.",
    thresholds: &[&LENGTH_RATIO, &MIN_SHARE],
    reads: &[WarmLatency::TABLE],
    check,
};

fn check(inputs: &Inputs, findings: &mut Findings) -> Result<()> {
    let (length_ratio, min_share) = (findings.threshold(&LENGTH_RATIO), findings.threshold(&MIN_SHARE));
    let rows = inputs.rows::<WarmLatency>()?;
    let mut listed = CappedFindings::default();
    for of_setup in rows.chunk_by(|a, b| system_of!(a).setup == system_of!(b).setup) {
        let groups = sizeable_groups(of_setup, min_share);
        let Some((shortest, longest)) = groups.iter().map(|group| group.tokens).minmax().into_option() else {
            continue;
        };
        if longest > shortest && longest as f64 >= length_ratio * shortest as f64 {
            listed.add(|| finding(&groups, shortest, longest));
        }
    }
    listed.report(findings, "SELECT * FROM gold_coldstart_warm_latency");
    Ok(())
}

/// One system's warm jobs of a known length.
struct LengthGroup<'a> {
    tokens: i64,
    row: &'a WarmLatency,
}

impl LengthGroup<'_> {
    fn describe(&self) -> String {
        let Self { tokens, row } = self;
        let time = row.exec_ms_p50.map(|ms| format!(", median {} ms", number(ms as f64))).unwrap_or_default();
        format!("{}: {} of {tokens} tokens{time}", system_of!(row).name(), count(row.n as u64, "request"))
    }
}

fn sizeable_groups(of_setup: &[WarmLatency], min_share: f64) -> Vec<LengthGroup<'_>> {
    let mut groups = Vec::new();
    for of_system in of_setup.chunk_by(|a, b| system_of!(a) == system_of!(b)) {
        let requests: i64 = of_system.iter().map(|row| row.n).sum();
        for row in of_system {
            if let Some(tokens) = row.output_tokens_p50
                && row.n as f64 >= min_share * requests as f64
            {
                groups.push(LengthGroup { tokens, row });
            }
        }
    }
    groups
}

fn finding(groups: &[LengthGroup], shortest: i64, longest: i64) -> Finding {
    Finding {
        severity: Severity::Warning,
        source_file: None,
        source_line: None,
        message: format!(
            "The warm requests of {} include {longest}-token and {shortest}-token jobs.",
            system_of!(groups[0].row).setup.name()
        ),
        evidence: groups.iter().take(GROUPS_SHOWN).map(LengthGroup::describe).join("; "),
        suggestion: "Give every system jobs of one length. gold_coldstart_warm_latency has the times of each length; \
                     gold_cost_per_job and gold_coldstart_by_gpu_image are over all of them."
            .into(),
    }
}
