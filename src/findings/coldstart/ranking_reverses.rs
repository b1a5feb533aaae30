use std::collections::BTreeMap;

use anyhow::Result;
use itertools::Itertools;

use super::Listed;
use crate::findings::{Finding, Findings, Rule, Severity, Threshold};
use crate::gold::coldstart::summary::Summary;
use crate::gold::coldstart::system::{System, system_of};
use crate::silver::coldstart::requests::UNKNOWN;
use crate::step::Inputs;
use crate::table::View;
use crate::text::{count, number};

const MIN_GAP: Threshold = Threshold {
    name: "min_gap",
    default: 0.1,
    doc: "One median beats another when the other is longer by this share. Closer ones are a tie.",
};

pub const RULE: Rule = Rule {
    name: "ranking_reverses",
    version: 1,
    doc: "Of two systems with the same model and GPU, the one that starts faster when all boots are pooled is slower \
          at one known host state or FlashBoot setting. The pooled order then depends on the mix of boots.",
    thresholds: &[&MIN_GAP],
    reads: &[Summary::TABLE],
    check,
};

#[derive(Clone, Copy)]
struct Median {
    ms: f64,
    boots: u64,
}

/// A system's medians by condition, such as "host state fresh_host". The pooled one has none.
type Medians = BTreeMap<Option<String>, Median>;

fn check(inputs: &Inputs, findings: &mut Findings) -> Result<()> {
    let gap = findings.threshold(&MIN_GAP);
    let beats = |a: &Median, b: &Median| a.ms * (1.0 + gap) < b.ms;
    let systems = medians(inputs)?.into_iter().filter(|(system, _)| system.setup.is_known()).collect_vec();
    let mut listed = Listed::default();
    for rivals in systems.chunk_by(|(a, _), (b, _)| a.setup == b.setup) {
        for ((winner, of_winner), (loser, of_loser)) in rivals.iter().cartesian_product(rivals) {
            let both = |condition: &Option<String>| Some((*of_winner.get(condition)?, *of_loser.get(condition)?));
            let Some(pooled) = both(&None).filter(|(a, b)| beats(a, b)) else { continue };
            for condition in of_winner.keys() {
                if let (Some(name), Some(within)) = (condition, both(condition).filter(|(a, b)| beats(b, a))) {
                    listed.add(|| finding([winner, loser], name, pooled, within));
                }
            }
        }
    }
    listed.report(findings, "SELECT * FROM gold_coldstart_summary");
    Ok(())
}

fn medians(inputs: &Inputs) -> Result<BTreeMap<System, Medians>> {
    let mut systems = BTreeMap::<_, Medians>::new();
    inputs.scan(|row: Summary| {
        let condition = match (&row.host_state, &row.flashboot) {
            (Some(value), _) | (_, Some(value)) if *value == UNKNOWN => return,
            (Some(state), _) => Some(format!("host state {state}")),
            (_, Some(setting)) => Some(format!("FlashBoot {setting}")),
            (None, None) => None,
        };
        if let Some(ms) = row.delay_ms_p50 {
            systems
                .entry(system_of!(row))
                .or_default()
                .insert(condition, Median { ms: ms as f64, boots: row.n as u64 });
        }
    })?;
    Ok(systems)
}

fn finding(
    [winner, loser]: [&System; 2],
    condition: &str,
    pooled: (Median, Median),
    within: (Median, Median),
) -> Finding {
    let figure = |median: Median| format!("{} ms ({})", number(median.ms), count(median.boots, "boot"));
    let against = |(a, b)| format!("{} against {}", figure(a), figure(b));
    Finding {
        severity: Severity::Warning,
        source_file: None,
        source_line: None,
        message: format!(
            "For {}, {} starts faster than {} when pooled, but slower at {condition}.",
            winner.setup.name(),
            winner.name(),
            loser.name()
        ),
        evidence: format!("pooled, {}; at {condition}, {}", against(pooled), against(within)),
        suggestion: "Choose by the rows of gold_coldstart_summary for the conditions that you will meet.".into(),
    }
}
