//! What one landing has found so far.

use std::collections::BTreeMap;

use super::archive::Listing;
use super::discover::Candidate;
use super::request::Landed;
use super::seen::{Found, LastRead, Seen};
use super::skipped::Skip;
use crate::formats::kind::FileKind;
use crate::project::Mappings;

pub struct Tally {
    pub mappings: Mappings,
    pub seen: Seen,
    /// By landed path.
    pub skips: BTreeMap<String, Skip>,
    pub landed: Landed,
}

impl Tally {
    pub fn note_read(&mut self, path: &str, source: &Candidate, found: Found) {
        let last_read = LastRead { signature: source.signature, was_claimed: self.mappings.claims(path), found };
        self.seen.files.insert(path.into(), last_read);
        self.seen.has_changed = true;
    }

    pub fn note_archive(&mut self, path: &str, listing: &Listing) {
        self.skips.extend(listing.links.iter().map(|link| (link.clone(), Skip { kind: FileKind::Link, hint: None })));
        self.landed.archive_problems.extend(listing.problem.clone().map(|problem| (path.to_owned(), problem)));
    }
}
