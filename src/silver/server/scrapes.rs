//! `silver_scrapes`, and the step that also builds what each scrape holds.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::gateway::{self, GatewayField};
use super::samples::{self, MetricSample};
use crate::formats::server::gateway::{FORMAT as GATEWAY, RawSnapshot};
use crate::formats::server::origin::FileOrigin;
use crate::formats::server::prometheus::{FORMAT as PROMETHEUS, RawSample, RawScrape};
use crate::step::{Build, FileInputs, Inputs, PlannedFile, SourceFile, Step};
use crate::table::{Output, Table, Text, Time, View, table};

table! {
    /// One row per Prometheus scrape or gateway snapshot: where and when it was taken, and what tells its process
    /// from others.
    pub struct Scrape in "silver_scrapes", PerFile, key(scrape_index) {
        /// Its place in its file, from 0.
        scrape_index: i64,
        /// The line on which it starts.
        source_line: i64,
        /// The server: as `benchlake scrape` recorded it, or else the tag `target`.
        target: Option<Text>,
        /// When it was taken.
        scraped_at: Option<Time>,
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

const BRONZE: &[&Table] = &[RawScrape::TABLE, RawSample::TABLE, RawSnapshot::TABLE];

pub const STEP: Step = Step {
    name: "scrapes",
    version: 1,
    reads: BRONZE,
    writes: &[Scrape::TABLE, MetricSample::TABLE, GatewayField::TABLE],
    build: Build::PerFile { from: BRONZE, plan, each },
};

/// What a file's tags and path say of the scrapes in it.
#[derive(Serialize, Deserialize)]
pub(super) struct Outside {
    target: Option<Text>,
    time: Option<Time>,
    /// Only if the time is the path's.
    path_pattern: Option<Text>,
}

impl Outside {
    fn of(file: &SourceFile, inputs: &Inputs) -> Self {
        let origin = FileOrigin::of(&file.path, &file.tags);
        let time = origin.stamp().and_then(|stamp| stamp.in_zone(inputs.settings.time_zone(&file.path)));
        let path_pattern = origin.in_path.filter(|_| origin.tagged.is_none()).map(|(_, pattern)| pattern);
        Self { target: origin.target, time, path_pattern }
    }

    /// A scrape with only its place, origin and time filled in. One time cannot be that of a file's several scrapes.
    pub(super) fn place(&self, raw: &RawScrape, is_alone_in_file: bool) -> Scrape {
        let file_time = self.time.filter(|_| is_alone_in_file);
        let times = [
            (raw.scraped_at, "recorded"),
            (file_time.filter(|_| self.path_pattern.is_none()), "tag"),
            (raw.latest_sample_at, "samples"),
            (file_time, "path"),
        ];
        let (scraped_at, time_from) = times.into_iter().find_map(|(time, from)| Some((time?, from))).unzip();
        Scrape {
            scrape_index: raw.scrape_index,
            source_line: raw.source_line,
            target: raw.target.clone().or_else(|| self.target.clone()),
            scraped_at,
            time_from: time_from.map(Text::new_static),
            path_pattern: self.path_pattern.clone().filter(|_| time_from == Some("path")),
            bad_lines: raw.bad_lines,
            ..Scrape::default()
        }
    }
}

fn plan(inputs: &Inputs) -> Result<Vec<PlannedFile>> {
    let files = inputs.files_of(PROMETHEUS.dataset).chain(inputs.files_of(GATEWAY.dataset));
    files.map(|file| PlannedFile::new(file, &Outside::of(file, inputs))).collect()
}

fn each(file: &mut FileInputs, output: &mut Output) -> Result<()> {
    let outside = file.context()?;
    samples::build(file, &outside, output)?;
    gateway::build(file, &outside, output)
}
