//! `silver_scrapes`.

use serde::{Deserialize, Serialize};

use crate::formats::server::origin::FileOrigin;
use crate::formats::server::prometheus::RawScrape;
use crate::step::{Inputs, SourceFile};
use crate::table::{Text, Time, table};

table! {
    /// One row per Prometheus scrape or gateway snapshot: where and when it was taken, and what tells its process
    /// from others.
    pub struct Scrape in "silver_scrapes", PerFile, key(scrape_index) {
        /// Its place in its file, from 0.
        scrape_index: i64,
        /// The line on which it starts.
        source_line: i64,
        /// The server: as `benchlake scrape` or AIPerf recorded it, or else the tag `target`.
        target: Option<Text>,
        /// When it was taken.
        scraped_at: Option<Time>,
        /// `aiperf`, if that harness took it during a run.
        polled_by: Option<Text>,
        /// Where that time comes from: `recorded`, `tag`, `samples` or `path`.
        time_from: Option<Text>,
        /// If the time comes from the path: that path, with `*` in the time's place.
        path_pattern: Option<Text>,
        /// Its engines with their models; for a gateway, its GPU.
        serves: Vec<Text>,
        /// `process_start_time_seconds`.
        process_started_at: Option<Time>,
        /// The earliest `_created` of an engine's series.
        first_created_at: Option<Time>,
        /// Its counters added up. It has no unit, and only puts scrapes of one process in order.
        counter_sum: f64,
        /// How many of its lines could not be read.
        bad_lines: i64,
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum TimeSource {
    Recorded,
    Tag,
    Samples,
    Path,
}

impl TimeSource {
    fn name(self) -> &'static str {
        match self {
            Self::Recorded => "recorded",
            Self::Tag => "tag",
            Self::Samples => "samples",
            Self::Path => "path",
        }
    }
}

impl Scrape {
    pub fn has_time_from(&self, source: TimeSource) -> bool {
        self.time_from.as_deref() == Some(source.name())
    }
}

/// What a file's tags and path say of the scrapes in it.
#[derive(Serialize, Deserialize)]
pub(super) struct ScrapeContext {
    target: Option<Text>,
    time: Option<Time>,
    /// Only if the time is the path's.
    path_pattern: Option<Text>,
}

impl ScrapeContext {
    pub fn of(file: &SourceFile, inputs: &Inputs) -> Self {
        let origin = FileOrigin::of(&file.path, &file.tags);
        let time = origin.stamp().and_then(|stamp| stamp.in_zone(inputs.settings.time_zone(&file.path)));
        Self { time, path_pattern: origin.path_pattern().cloned(), target: origin.target }
    }

    /// A scrape with only its place, origin and time filled in.
    pub fn place(&self, raw: &RawScrape, is_alone_in_file: bool) -> Scrape {
        let mut scrape = Scrape {
            scrape_index: raw.scrape_index,
            source_line: raw.source_line,
            target: raw.target.clone().or_else(|| self.target.clone()),
            polled_by: raw.polled_by.clone(),
            bad_lines: raw.bad_lines,
            ..Scrape::default()
        };
        if let Some((time, source)) = self.time_of(raw, is_alone_in_file) {
            scrape.scraped_at = Some(time);
            scrape.time_from = Some(Text::new_static(source.name()));
            if source == TimeSource::Path {
                scrape.path_pattern.clone_from(&self.path_pattern);
            }
        }
        scrape
    }

    fn time_of(&self, raw: &RawScrape, is_alone_in_file: bool) -> Option<(Time, TimeSource)> {
        if let Some(time) = raw.scraped_at {
            return Some((time, TimeSource::Recorded));
        }
        // One time cannot be that of a file's several scrapes.
        let file_time = if is_alone_in_file { self.time } else { None };
        match (file_time, raw.latest_sample_at) {
            (Some(time), _) if self.path_pattern.is_none() => Some((time, TimeSource::Tag)),
            (_, Some(time)) => Some((time, TimeSource::Samples)),
            (Some(time), None) => Some((time, TimeSource::Path)),
            (None, None) => None,
        }
    }
}
