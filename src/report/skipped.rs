//! What the reports say of the source files that were not landed.

use serde::Serialize;

use crate::formats::kind::{self, FileKind, KindCounts};

#[derive(Serialize)]
pub struct SkippedShown {
    /// How many there are of each kind.
    sentence: String,
    /// The part of that list that may hold results. It may be empty.
    possible_results: String,
}

impl SkippedShown {
    /// `None` if nothing was skipped.
    pub fn of(counts: &KindCounts) -> Option<Self> {
        let mut possible_results = counts.clone();
        possible_results.retain(|name, _| FileKind::named(name).is_some_and(FileKind::may_hold_results));
        let sentence = format!("Skipped, and so in no figure: {}.", kind::in_total(counts)?);
        Some(Self { sentence, possible_results: kind::in_words(&possible_results) })
    }
}
