//! All the scrapes of one format, and a walk through them and their pairs.

use std::collections::BTreeMap;

use anyhow::Result;
use itertools::Itertools;

use super::linking::link_all;
use super::placed::{Pair, PlacedScrape};
use crate::formats::server::origin::{FileOrigin, Stamp, TIME_TAG};
use crate::lake::FileId;
use crate::silver::server::scrapes::{Scrape, TimeSource};
use crate::step::{Inputs, SourceFile};
use crate::table::{Output, View};

/// Turns the rows of each scrape into one reading, and is shown each reading and each pair of them.
pub trait ScrapeVisitor {
    type Row: View;
    type Reading;

    fn scrape_index(row: &Self::Row) -> i64;
    fn read(&mut self, rows: impl Iterator<Item = Self::Row>) -> Self::Reading;
    fn scrape(&mut self, placed: &PlacedScrape, reading: &Self::Reading);
    fn pair(&mut self, pair: Pair, before: &Self::Reading, after: &Self::Reading);
}

/// In the order in which their rows are stored.
pub struct Scrapes {
    all: Vec<PlacedScrape>,
    first_of_file: BTreeMap<FileId, usize>,
}

impl Scrapes {
    pub fn of(dataset: &str, inputs: &Inputs, output: &mut Output) -> Result<Self> {
        let mut scrapes = Self { all: Vec::new(), first_of_file: BTreeMap::new() };
        let mut read_as_utc = Vec::new();
        inputs.scan_files::<Scrape>(|file, rows| {
            if file.dataset != dataset {
                return Ok(());
            }
            let first = scrapes.all.len();
            scrapes.first_of_file.insert(file.id(), first);
            let rows = rows.collect_vec();
            let is_alone_in_file = rows.len() == 1;
            for scrape in rows {
                scrapes.all.push(PlacedScrape::unlinked(scrapes.all.len(), file, scrape, is_alone_in_file));
            }
            let of_file = &scrapes.all[first..];
            let origin = FileOrigin::of(&file.path, &file.tags);
            report_unused_time(file, &origin, of_file, output);
            if uses_zoneless_time(&origin, of_file) && inputs.settings.time_zone(&file.path).is_none() {
                read_as_utc.push(file.path.clone());
            }
            Ok(())
        })?;
        if let [first, others @ ..] = read_as_utc.as_slice() {
            let others = if others.is_empty() { String::new() } else { format!(" and {} more", others.len()) };
            let cause =
                format!("the time of this file{others} has no zone and is read as UTC; set one in [time_zones]");
            output.warning(first, None, cause);
        }
        link_all(&mut scrapes.all, output);
        Ok(scrapes)
    }

    /// By their place in the file.
    pub(super) fn in_file(&self, file: &FileId) -> &[PlacedScrape] {
        let Some(&first) = self.first_of_file.get(file) else { return &[] };
        let from_first = &self.all[first..];
        &from_first[..from_first.partition_point(|placed| placed.file == *file)]
    }

    pub(super) fn before(&self, placed: &PlacedScrape) -> Option<&PlacedScrape> {
        placed.previous.map(|at| &self.all[at])
    }

    pub(super) fn series_of(&self, placed: &PlacedScrape) -> impl Iterator<Item = &PlacedScrape> {
        std::iter::successors(Some(&self.all[placed.series]), |placed| placed.next.map(|at| &self.all[at]))
    }

    /// Streams a table whose rows belong to scrapes. A reading is held only until both its neighbours have been read.
    pub fn visit<V: ScrapeVisitor>(&self, inputs: &Inputs, visitor: &mut V) -> Result<()> {
        let mut held = BTreeMap::new();
        inputs.scan_files::<V::Row>(|file, rows| {
            let Some(&first) = self.first_of_file.get(&file.id()) else { return Ok(()) };
            for (index, rows) in &rows.chunk_by(V::scrape_index) {
                let at = first + usize::try_from(index)?;
                let reading = visitor.read(rows);
                visitor.scrape(&self.all[at], &reading);
                held.insert(at, reading);
                self.visit_pairs_of(at, &held, visitor);
                self.release_around(at, &mut held);
            }
            Ok(())
        })
    }

    /// Those of a scrape's two pairs whose other scrape has been read.
    fn visit_pairs_of<V: ScrapeVisitor>(&self, at: usize, held: &BTreeMap<usize, V::Reading>, visitor: &mut V) {
        for to in [Some(at), self.all[at].next].into_iter().flatten() {
            let later = &self.all[to];
            let Some(from) = later.previous else { continue };
            if !later.opens_a_test
                && let (Some(before), Some(after)) = (held.get(&from), held.get(&to))
            {
                visitor.pair(Pair { earlier: &self.all[from], later }, before, after);
            }
        }
    }

    fn release_around<R>(&self, at: usize, held: &mut BTreeMap<usize, R>) {
        let placed = &self.all[at];
        for position in [placed.previous, Some(at), placed.next].into_iter().flatten() {
            let last_neighbour = self.all[position].previous.max(self.all[position].next);
            if last_neighbour <= Some(at) {
                held.remove(&position);
            }
        }
    }
}

/// Says why a time that a file's tag or path gives was not used.
fn report_unused_time(file: &SourceFile, origin: &FileOrigin, scrapes: &[PlacedScrape], output: &mut Output) {
    if origin.has_unreadable_tag() {
        let tag = file.tag(TIME_TAG).unwrap_or_default();
        let cause = format!("the tag {TIME_TAG} is {tag:?}; write a time such as 2026-10-22T10:00:05Z");
        output.problem(&file.path, None, cause);
        return;
    }
    let is_timed = scrapes.first().is_some_and(|first| first.scrape.scraped_at.is_some());
    if is_timed || origin.stamp().is_none() {
        return;
    }
    let cause = if scrapes.len() > 1 {
        "the file has one time and several scrapes, so their times are unknown"
    } else {
        "a change of daylight time repeats or skips its time; add the UTC offset"
    };
    output.warning(&file.path, None, cause);
}

fn uses_zoneless_time(origin: &FileOrigin, scrapes: &[PlacedScrape]) -> bool {
    let Some(first) = scrapes.first() else { return false };
    let is_from_outside = first.scrape.has_time_from(TimeSource::Tag) || first.scrape.has_time_from(TimeSource::Path);
    is_from_outside && matches!(origin.stamp(), Some(Stamp::Zoneless(_)))
}
