use anyhow::Result;
use globset::{Glob, GlobMatcher};

use super::seed::{Seed, SeedText, layout};
use crate::formats::csv::Layout;
use crate::step::Inputs;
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

/// The findings that one row accepts.
pub struct Acceptance {
    row: AcceptedFinding,
    glob: Option<GlobMatcher>,
}

impl Acceptance {
    pub fn of(row: AcceptedFinding) -> Result<Self> {
        let glob = row.source_file.as_deref().map(Glob::new).transpose()?.map(|glob| glob.compile_matcher());
        Ok(Self { row, glob })
    }

    /// Those of the seed's rows that can be used. `gold_findings` reports the others.
    pub fn all(inputs: &Inputs) -> Result<Vec<Self>> {
        Ok(inputs.rows()?.into_iter().filter_map(|row| Self::of(row).ok()).collect())
    }

    pub fn covers(&self, rule: &str, file: Option<&Text>, line: Option<i64>) -> bool {
        let is_that_file = file == self.row.source_file.as_ref()
            || self.glob.as_ref().is_none_or(|glob| file.is_some_and(|file| glob.is_match(file.as_str())));
        self.row.rule == rule && is_that_file && self.row.source_line.is_none_or(|own| line == Some(own))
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
