use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;
use itertools::Itertools;

use super::listing::CappedFindings;
use crate::findings::{Finding, Findings, Rule, Severity, Threshold};
use crate::gold::coldstart::summary::{POOLED, Summary};
use crate::plan::words::{listed, time};
use crate::silver::coldstart::boots::Boot;
use crate::silver::coldstart::requests::UNKNOWN;
use crate::silver::identity::cold_start::{ColdStartSystem, system_of};
use crate::step::Inputs;
use crate::table::{Text, View, view};
use crate::text::count;

const MIN_GAP: Threshold = Threshold {
    name: "min_gap",
    default: 0.1,
    doc: "One median beats another when the other is longer by this share. Closer ones are a tie.",
};

pub const RULE: Rule = Rule {
    name: "ranking_reverses",
    version: 2,
    doc: "Of two systems with the same model and GPU, the one that starts faster when all boots are pooled is slower \
          at one known host state or FlashBoot setting. The pooled order then depends on the mix of boots.",
    thresholds: &[&MIN_GAP],
    reads: &[Summary::TABLE, Boot::TABLE],
    check,
};

view! { struct Landed of Boot { system_id: Text, ok: bool, source_file: Text } }

#[derive(Clone, Copy)]
struct MedianDelay {
    ms: f64,
    boots: u64,
}

impl MedianDelay {
    fn beats(self, other: Self, gap: f64) -> bool {
        self.ms * (1.0 + gap) < other.ms
    }

    fn against(self, other: Self) -> String {
        let figure = |median: Self| format!("{} ({})", time(median.ms), count(median.boots, "boot"));
        format!("{} against {}", figure(self), figure(other))
    }
}

struct RankedSystem {
    system: ColdStartSystem,
    pooled: MedianDelay,
    /// By a condition's name, such as "host state fresh_host".
    by_condition: BTreeMap<String, MedianDelay>,
}

fn check(inputs: &Inputs, findings: &mut Findings) -> Result<()> {
    let gap = findings.threshold(&MIN_GAP);
    let (systems, mut reversals) = (ranked_systems(inputs)?, Vec::new());
    for rivals in systems.chunk_by(|a, b| a.system.setup == b.system.setup) {
        for (winner, loser) in rivals.iter().cartesian_product(rivals) {
            if !winner.pooled.beats(loser.pooled, gap) {
                continue;
            }
            for (condition, &of_winner) in &winner.by_condition {
                if loser.by_condition.get(condition).is_some_and(|of_loser| of_loser.beats(of_winner, gap)) {
                    reversals.push((winner, loser, condition));
                }
            }
        }
    }
    if reversals.is_empty() {
        return Ok(());
    }
    let (files, mut found) = (files_by_system(inputs)?, CappedFindings::default());
    for (winner, loser, condition) in reversals {
        found.add(|| finding(winner, loser, condition, &files));
    }
    found.report(findings, "SELECT * FROM gold_coldstart_summary");
    Ok(())
}

/// The files that hold the boots of each `system_id`.
fn files_by_system(inputs: &Inputs) -> Result<HashMap<Text, BTreeSet<Text>>> {
    let mut files = HashMap::<Text, BTreeSet<Text>>::new();
    inputs.scan(|boot: Landed| {
        if boot.ok {
            files.entry(boot.system_id).or_default().insert(boot.source_file);
        }
    })?;
    Ok(files)
}

/// Those with boots, on a known model and GPU. A system's pooled row comes before its others.
fn ranked_systems(inputs: &Inputs) -> Result<Vec<RankedSystem>> {
    let mut ranked = BTreeMap::<ColdStartSystem, RankedSystem>::new();
    for row in inputs.rows::<Summary>()? {
        let system = system_of!(row);
        let Some(ms) = row.delay_ms_p50 else { continue };
        let median = MedianDelay { ms: ms as f64, boots: row.n as u64 };
        if row.scope == POOLED && system.setup.is_known() {
            ranked.insert(system.clone(), RankedSystem { system, pooled: median, by_condition: BTreeMap::new() });
        } else if let (Some(of_system), Some(condition)) = (ranked.get_mut(&system), known_condition(&row)) {
            of_system.by_condition.insert(condition, median);
        }
    }
    Ok(ranked.into_values().collect())
}

fn known_condition(row: &Summary) -> Option<String> {
    match (&row.host_state, &row.flashboot) {
        (Some(state), _) if *state != UNKNOWN => Some(format!("host state {state}")),
        (_, Some(setting)) if *setting != UNKNOWN => Some(format!("FlashBoot {setting}")),
        _ => None,
    }
}

fn finding(
    winner: &RankedSystem,
    loser: &RankedSystem,
    condition: &str,
    files: &HashMap<Text, BTreeSet<Text>>,
) -> Finding {
    let of_both = [winner, loser].into_iter().filter_map(|ranked| files.get(&ranked.system.id())).flatten();
    let files = listed(&of_both.unique().collect_vec());
    let pooled = winner.pooled.against(loser.pooled);
    let within = winner.by_condition[condition].against(loser.by_condition[condition]);
    Finding {
        severity: Severity::Warning,
        source_file: None,
        source_line: None,
        message: format!(
            "For {}, {} starts faster than {} when pooled, but slower at {condition}.",
            winner.system.setup.name(),
            winner.system.name(),
            loser.system.name()
        ),
        evidence: format!("pooled, {pooled}; at {condition}, {within}; the boots are in {files}"),
        suggestion: "Choose by the rows of gold_coldstart_summary for the conditions that you will meet.".into(),
    }
}
