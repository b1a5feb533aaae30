use anyhow::Result;

use super::seed::{Seed, SeedText, layout};
use crate::formats::csv::Layout;
use crate::table::{Output, Text, View, table};

table! {
    /// One row per line of `seeds/accepted_findings.csv`: findings that someone has looked at and accepts.
    pub struct AcceptedFinding in "dim_accepted_findings", Whole, key(seed_line) {
        /// The line in the seed file.
        seed_line: i64,
        /// The rule whose findings are accepted.
        rule: Text,
        /// A glob of landed paths; null accepts the rule's findings in every file.
        source_file: Option<Text>,
        /// One line of that file; null accepts them on every line.
        source_line: Option<i64>,
        /// Why.
        reason: Text,
    }
}

pub const SEED: Seed = Seed { file: "accepted_findings.csv", table: AcceptedFinding::TABLE, parse };

fn parse(text: &SeedText, output: &mut Output) -> Result<()> {
    let aliases = &[("file", "source_file"), ("path", "source_file"), ("line", "source_line")];
    let layout = Layout { aliases, ..layout(AcceptedFinding::TABLE, &["rule", "reason"]) };
    for finding in text.rows::<AcceptedFinding>(&layout, output)? {
        output.push(&finding);
    }
    Ok(())
}
