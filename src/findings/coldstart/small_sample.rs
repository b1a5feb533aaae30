use anyhow::Result;
use itertools::Itertools;

use super::listing::CappedFindings;
use crate::findings::{Finding, Findings, Rule, Severity, Threshold};
use crate::gold::coldstart::summary::Summary;
use crate::plan::words::time;
use crate::silver::identity::cold_start::system_of;
use crate::step::Inputs;
use crate::table::View;
use crate::text::count;

const MIN_BOOTS: Threshold = Threshold {
    name: "min_boots",
    default: 10.0,
    doc: "Fewer boots than this are a small sample. Up to eight, a median's interval is the whole range or unknown.",
};

pub const RULE: Rule = Rule {
    name: "small_sample",
    version: 2,
    doc: "A system's median cold start rests on few boots. It is a warning when the system is ranked against another \
          whose range of boots overlaps its own, and otherwise for information.",
    thresholds: &[&MIN_BOOTS],
    reads: &[Summary::TABLE],
    check,
};

fn check(inputs: &Inputs, findings: &mut Findings) -> Result<()> {
    let min_boots = findings.threshold(&MIN_BOOTS);
    let ranked = inputs.rows::<Summary>()?.into_iter().filter(|row| row.rank.is_some()).collect_vec();
    let mut listed = CappedFindings::default();
    for rivals in ranked.chunk_by(|a, b| system_of!(a).setup == system_of!(b).setup) {
        for row in rivals.iter().filter(|row| (row.n as f64) < min_boots) {
            listed.add(|| finding(row, rivals, min_boots));
        }
    }
    listed.report(findings, "SELECT * FROM gold_coldstart_summary WHERE scope = 'pooled' ORDER BY n");
    Ok(())
}

fn finding(row: &Summary, rivals: &[Summary], min_boots: f64) -> Finding {
    let system = system_of!(row);
    let overlaps = |other: &&Summary| other.delay_ms_min <= row.delay_ms_max && row.delay_ms_min <= other.delay_ms_max;
    let is_rank_in_doubt = system.setup.is_known() && rivals.iter().filter(overlaps).count() > 1;
    let [median, min, max] =
        [row.delay_ms_p50, row.delay_ms_min, row.delay_ms_max].map(|ms| time(ms.unwrap_or_default() as f64));
    let spread = if row.n > 1 { format!(", in a range from {min} to {max}") } else { String::new() };
    Finding {
        severity: if is_rank_in_doubt { Severity::Warning } else { Severity::Info },
        source_file: None,
        source_line: None,
        message: format!(
            "The cold start of {} ({}) rests on {}.",
            system.name(),
            system.setup.name(),
            count(row.n as u64, "boot")
        ),
        evidence: format!("the median is {median}{spread}"),
        suggestion: format!("Measure at least {}, on different hosts.", count(min_boots.ceil() as u64, "boot")),
    }
}
