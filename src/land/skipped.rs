//! What was not read: files of no known format, which the manifest counts, and what archives did not give.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::manifest::Manifest;
use crate::formats::kind::{FileKind, KindCounts};
use crate::formats::own_table;
use crate::redact::Redactor;
use crate::text::some_files;

/// Why a file was not landed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Skip {
    pub kind: FileKind,
    pub hint: Option<Hint>,
}

/// How to get a file read that looks like a result. It names no file, so that files of one shape share it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Hint {
    Mapping(own_table::Hint),
    Advice(String),
}

/// One message for the files of each hint, the most files first. `skips` is by landed path.
pub fn hints(skips: &BTreeMap<String, Skip>) -> Vec<String> {
    let mut paths_by_hint: BTreeMap<&Hint, Vec<&str>> = BTreeMap::new();
    for (path, skip) in skips {
        if let Some(hint) = &skip.hint {
            paths_by_hint.entry(hint).or_default().push(path);
        }
    }
    let message = |(hint, paths): (&Hint, Vec<&str>)| match hint {
        Hint::Mapping(mapping) => format!("skipped {}: {}", some_files(&paths), mapping.text(&paths)),
        Hint::Advice(advice) => format!("skipped {}: {advice}", some_files(&paths)),
    };
    paths_by_hint.into_iter().sorted_by_key(|(_, paths)| std::cmp::Reverse(paths.len())).map(message).collect()
}

/// What the latest landing of each source left out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Unread {
    /// By the name of a source, or by its landed path if the source was one file.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub skipped: BTreeMap<String, KindCounts>,
    /// By an archive's landed path, why some or all of its files are missing.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub archive_problems: BTreeMap<String, String>,
}

impl Unread {
    /// Replaces what was known of a source that has just been looked at, whose files land at or below `place`.
    pub(super) fn recount(&mut self, place: &str, skips: &BTreeMap<String, Skip>, problems: &BTreeMap<String, String>) {
        self.archive_problems.retain(|path, _| !is_within(path, place));
        self.archive_problems.extend(within(problems, place).map(|(path, cause)| (path.clone(), cause.clone())));

        self.skipped.retain(|counted, _| !is_within(counted, place));
        let is_counted_with_its_folder = place.split_once('/').is_some_and(|(name, _)| self.skipped.contains_key(name));
        let mut counts = KindCounts::new();
        for (_, skip) in within(skips, place) {
            *counts.entry(skip.kind.name().into()).or_default() += 1;
        }
        if !counts.is_empty() && !is_counted_with_its_folder {
            self.skipped.insert(place.into(), counts);
        }
    }

    /// Each source and archive that it names.
    pub(super) fn places(&self) -> impl Iterator<Item = &str> {
        self.skipped.keys().chain(self.archive_problems.keys()).map(String::as_str)
    }

    pub(super) fn redacted(&self, redactor: &Redactor) -> Self {
        let problem = |(path, cause): (&String, &String)| (redactor.text(path), redactor.text(cause));
        Self {
            skipped: self.skipped.iter().map(|(place, counts)| (redactor.text(place), counts.clone())).collect(),
            archive_problems: self.archive_problems.iter().map(problem).collect(),
        }
    }
}

impl Manifest {
    /// Of all sources but those that are forgotten as a whole.
    pub fn skipped_by_kind(&self) -> KindCounts {
        let mut totals = KindCounts::new();
        for (_, counts) in self.unread.skipped.iter().filter(|(place, _)| !self.is_all_forgotten(place)) {
            for (kind, &how_many) in counts {
                let total = totals.entry(kind.clone()).or_default();
                *total = total.saturating_add(how_many);
            }
        }
        totals
    }

    /// Each archive that is not forgotten and was not read whole, with the cause.
    pub fn archive_problems(&self) -> impl Iterator<Item = (&String, &String)> {
        self.unread.archive_problems.iter().filter(|(path, _)| !self.is_all_forgotten(path))
    }

    fn is_all_forgotten(&self, place: &str) -> bool {
        let mut landed = self.files.iter().map(|entry| &entry.landed_relpath).filter(|path| is_within(path, place));
        self.forgotten.iter().any(|one| is_within(&one.landed_relpath, place))
            && landed.all(|path| self.is_forgotten(path))
    }
}

/// Whether a landed path is `place`, or below it.
pub fn is_within(path: &str, place: &str) -> bool {
    path.strip_prefix(place).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

pub(super) fn within<'a, T>(
    by_path: &'a BTreeMap<String, T>,
    place: &'a str,
) -> impl Iterator<Item = (&'a String, &'a T)> {
    let with_its_start = by_path.range(place.to_owned()..).take_while(move |(path, _)| path.starts_with(place));
    with_its_start.filter(move |(path, _)| is_within(path, place))
}
