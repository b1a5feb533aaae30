//! How much the rules on cold starts report.

use crate::findings::{Finding, Findings, Threshold};
use crate::text::count;

pub const MIN_DELAY: Threshold = Threshold {
    name: "min_delay_ms",
    default: 0.0,
    doc: "Report only waits at least this long. A wait below `coldstart.hit_threshold_ms` is never a boot.",
};

const MOST_LISTED: usize = 200;

/// A rule's first findings, and one more that counts the rest.
#[derive(Default)]
pub struct CappedFindings {
    first: Vec<Finding>,
    more: u64,
}

impl CappedFindings {
    pub fn add(&mut self, finding: impl FnOnce() -> Finding) {
        if self.first.len() < MOST_LISTED {
            self.first.push(finding());
        } else {
            self.more += 1;
        }
    }

    /// `query` shows the rows behind them all.
    pub fn report(self, findings: &mut Findings, query: &str) {
        if self.more > 0
            && let Some(severity) = self.first.iter().map(|finding| finding.severity).min()
        {
            findings.add(Finding {
                severity,
                source_file: None,
                source_line: None,
                message: format!("This rule has {} beyond the {MOST_LISTED} listed.", count(self.more, "finding")),
                evidence: format!("{} in all", self.more + MOST_LISTED as u64),
                suggestion: format!("See them with: benchlake sql \"{query}\""),
            });
        }
        for finding in self.first {
            findings.add(finding);
        }
    }
}
