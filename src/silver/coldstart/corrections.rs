//! `silver_corrections`, and the rule for applying a seed row: it must fit requests of exactly one file.

use itertools::Itertools;

use crate::step::SourceFile;
use crate::table::{Output, Text, table};

table! {
    /// One row per seed row that changed what is known of a request or a run.
    pub struct Correction in "silver_corrections", Whole, key(seed_file, seed_line) {
        /// The seed, from the project folder.
        seed_file: Text,
        /// The line in the seed file.
        seed_line: i64,
        /// The request or run that it is about.
        subject: Text,
        /// The column of `silver_coldstart_requests` that it sets.
        field: Text,
        /// What the file said; null if it said nothing.
        raw_value: Option<Text>,
        /// What the seed says.
        value: Text,
        /// How sure that is.
        evidence: Option<Text>,
        /// What happened.
        note: Option<Text>,
        /// The file that it applies to.
        source_file: Text,
        /// The sha256 of that version of the landed file.
        source_sha256: Text,
        /// The line of the first request that it applies to.
        source_line: i64,
    }
}

/// A seed row, and the places in the data that it fits.
pub(super) struct Proposal {
    correction: Correction,
    /// Its endpoint or series is in the data. If not, the row is about files that were not landed here.
    pub should_fit: bool,
    fits: Vec<Correction>,
}

impl Proposal {
    pub fn new(correction: Correction) -> Self {
        Self { correction, should_fit: false, fits: Vec::new() }
    }

    pub fn fit(&mut self, file: &SourceFile, source_line: i64, raw_value: Option<Text>) {
        if !self.fits.iter().any(|fit| fit.source_file == file.path && fit.source_sha256 == file.sha256) {
            let (source_file, source_sha256) = (file.path.clone(), file.sha256.clone());
            self.fits.push(Correction {
                raw_value,
                source_file,
                source_sha256,
                source_line,
                ..self.correction.clone()
            });
        }
    }

    /// Records the correction if it applies, and otherwise says why not.
    pub fn settle(mut self, output: &mut Output) -> Option<Correction> {
        let Correction { seed_file, seed_line, subject, .. } = &self.correction;
        let cause = match self.fits.len() {
            0 if !self.should_fit => return None,
            0 => "matches no request".to_owned(),
            1 => {
                output.push(&self.fits[0]);
                return self.fits.pop();
            }
            files => {
                format!("fits {files} files ({})", self.fits.iter().take(3).map(|fit| &fit.source_file).join(", "))
            }
        };
        output.problem(
            seed_file,
            u64::try_from(*seed_line).ok(),
            format!("{subject} {cause}, so the row is not applied"),
        );
        None
    }
}
