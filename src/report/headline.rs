//! What every report leads with: the answers and the worst findings.

use std::collections::BTreeMap;

use anyhow::Result;
use itertools::Itertools;
use serde::Serialize;

use super::sections;
use crate::findings::FindingRow;
use crate::step::Inputs;
use crate::text::{count, number};

const FINDINGS_SHOWN: usize = 15;
/// So that one rule's many findings do not hide another's.
const FINDINGS_SHOWN_PER_RULE: usize = 3;

#[derive(Serialize)]
pub struct Answers {
    section: &'static str,
    /// Markdown.
    pub sentences: Vec<String>,
}

pub struct Headline {
    pub answers: Vec<Answers>,
    pub worst_findings: Vec<FindingRow>,
    pub other_findings: u64,
    /// A count of all findings by severity; empty if there are none.
    pub findings_summary: String,
}

impl Headline {
    pub fn of(inputs: &Inputs) -> Result<Self> {
        let answers = sections::all()
            .map(|section| Ok(Answers { section: section.title, sentences: (section.answers)(inputs)? }))
            .collect::<Result<_>>()?;
        let (mut worst_findings, mut severities, mut by_rule) = (Vec::new(), Vec::new(), BTreeMap::new());
        inputs.scan(|finding: FindingRow| {
            let of_this_rule = by_rule.entry(finding.rule.clone()).or_insert(0);
            *of_this_rule += 1;
            severities.push(finding.severity.clone());
            if worst_findings.len() < FINDINGS_SHOWN && *of_this_rule <= FINDINGS_SHOWN_PER_RULE {
                worst_findings.push(finding);
            }
        })?;
        let mut counts = severities.iter().dedup_with_count().map(|(how_many, severity)| match severity.as_str() {
            "info" => format!("{} for information", number(how_many as f64)),
            noun => count(how_many as u64, noun),
        });
        let other_findings = (severities.len() - worst_findings.len()) as u64;
        Ok(Self { answers, worst_findings, other_findings, findings_summary: counts.join(", ") })
    }
}
