mod failed_after_boot;
mod ranking_reverses;
mod small_sample;
mod unlike_workloads;
mod warm_request_waited_for_boot;

use super::{Finding, Findings, Rule, Threshold};
use crate::text::count;

pub const RULES: &[&Rule] = &[
    &warm_request_waited_for_boot::RULE,
    &failed_after_boot::RULE,
    &unlike_workloads::RULE,
    &ranking_reverses::RULE,
    &small_sample::RULE,
];

const MIN_DELAY: Threshold = Threshold {
    name: "min_delay_ms",
    default: 0.0,
    doc: "Report only waits at least this long. A wait below `coldstart.hit_threshold_ms` is never a boot.",
};

const MOST_LISTED: usize = 200;

/// A rule's first findings, and one more that counts the rest.
#[derive(Default)]
struct Listed {
    first: Vec<Finding>,
    more: u64,
}

impl Listed {
    fn add(&mut self, finding: impl FnOnce() -> Finding) {
        if self.first.len() < MOST_LISTED {
            self.first.push(finding());
        } else {
            self.more += 1;
        }
    }

    /// `query` shows the rows behind them all.
    fn report(self, findings: &mut Findings, query: &str) {
        if let Some(severity) = self.first.iter().map(|finding| finding.severity).min().filter(|_| self.more > 0) {
            findings.add(Finding {
                severity,
                source_file: None,
                source_line: None,
                message: format!("This rule has {} beyond the {MOST_LISTED} listed.", count(self.more, "finding")),
                evidence: format!("{} in all", self.more + MOST_LISTED as u64),
                suggestion: format!("See them with: benchlake sql \"{query}\""),
            });
        }
        self.first.into_iter().for_each(|finding| findings.add(finding));
    }
}
