//! A scrape among its neighbours, and a pair of them.

use super::test_scope::TestScope;
use crate::lake::FileId;
use crate::silver::server::scrapes::Scrape;
use crate::step::SourceFile;
use crate::table::{Text, Time};

/// What shows two scrapes to be of one server.
#[derive(Clone, Copy, PartialEq)]
pub enum PairedBy {
    Target,
    Process,
    Path,
    File,
}

pub struct PlacedScrape {
    pub file: FileId,
    pub scrape: Scrape,
    /// The same for all scrapes of an unbroken series, and for no other: the position of its first.
    pub series: usize,
    /// From 0.
    pub place_in_series: usize,
    /// What to call the server.
    pub server: Text,
    pub(super) is_alone_in_file: bool,
    pub(super) scope: TestScope,
    pub(super) paired_by: PairedBy,
    pub(super) previous: Option<usize>,
    pub(super) next: Option<usize>,
    /// It is then not differenced with the one before.
    pub(super) opens_a_test: bool,
    /// As the files in a folder that is named for the start of a run do.
    pub(super) shares_its_time: bool,
}

impl PlacedScrape {
    /// A series of its own, until it is linked to others.
    pub(super) fn unlinked(position: usize, file: &SourceFile, scrape: Scrape, is_alone_in_file: bool) -> Self {
        let server = scrape.target.as_ref().or(scrape.path_pattern.as_ref()).unwrap_or(&file.path).clone();
        Self {
            scope: TestScope::of(file, &scrape, is_alone_in_file),
            is_alone_in_file,
            file: file.id(),
            scrape,
            series: position,
            place_in_series: 0,
            server,
            paired_by: PairedBy::File,
            previous: None,
            next: None,
            opens_a_test: false,
            shares_its_time: false,
        }
    }

    pub fn is_latest(&self) -> bool {
        self.next.is_none()
    }

    pub(super) fn start_marker(&self) -> Option<Time> {
        self.scrape.process_started_at.or(self.scrape.first_created_at)
    }
}

/// Two consecutive scrapes of one server.
#[derive(Clone, Copy)]
pub struct Pair<'a> {
    pub earlier: &'a PlacedScrape,
    pub later: &'a PlacedScrape,
}

impl Pair<'_> {
    pub fn paired_by(self) -> Text {
        Text::new_static(match self.later.paired_by {
            PairedBy::Target => "target",
            PairedBy::Process => "process",
            PairedBy::Path => "path",
            PairedBy::File => "file",
        })
    }

    pub fn duration_s(self) -> Option<f64> {
        if self.earlier.shares_its_time || self.later.shares_its_time {
            return None;
        }
        let elapsed = self.later.scrape.scraped_at? - self.earlier.scrape.scraped_at?;
        Some(elapsed.as_seconds_f64())
    }

    /// Whether the start markers differ, if both have one.
    pub fn is_new_process(self) -> Option<bool> {
        Some(self.earlier.scrape.process_started_at? != self.later.scrape.process_started_at?)
    }

    /// Whether the order is known apart from the counters. If not, a counter that falls shows another server, not a
    /// restart.
    pub fn may_span_restart(self) -> bool {
        match self.later.paired_by {
            PairedBy::Target | PairedBy::Path => self.earlier.scrape.scraped_at != self.later.scrape.scraped_at,
            PairedBy::File => true,
            PairedBy::Process => false,
        }
    }

    pub(super) fn can_be_one_server(self) -> bool {
        let (earlier, later) = (&self.earlier.scrape, &self.later.scrape);
        let has_like_markers = earlier.process_started_at.is_some() == later.process_started_at.is_some();
        if self.later.paired_by == PairedBy::Target
            && has_like_markers
            && let (Some(old_start), Some(new_start)) = (self.earlier.start_marker(), self.later.start_marker())
            && old_start != new_start
        {
            return new_start > old_start && self.may_span_restart();
        }
        if later.scraped_at.is_some() && later.scraped_at < earlier.scraped_at {
            return false;
        }
        if earlier.serves.is_empty() || later.serves.is_empty() {
            return true;
        }
        earlier.serves.iter().any(|served| later.serves.contains(served))
    }
}
