//! The intervals between scrapes, gathered into the series that a run can be joined to.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use itertools::Itertools;

use crate::formats::loadtest::run::folder_of;
use crate::formats::server::origin::{FileOrigin, RECORDING_TAG, Stamp};
use crate::formats::server::test_edge::{NamedEdge, TestEdge};
use crate::gold::server::engine::intervals::ServerInterval;
use crate::gold::server::engine::summary::ServerSummary;
use crate::lake::FileId;
use crate::silver::identity::Model;
use crate::silver::join::{Activity, Source, Window};
use crate::silver::server::scrapes::{Scrape, TimeSource};
use crate::step::Inputs;
use crate::table::{Text, Time, view};

const LOOPBACK: [&str; 4] = ["localhost", "127.0.0.1", "0.0.0.0", "[::1]"];

view! {
    pub struct Interval of ServerInterval {
        source_file: Text,
        source_sha256: Text,
        source_line: i64,
        previous_source_file: Text,
        server: Text,
        target: Option<Text>,
        place_in_series: i64,
        previous_scraped_at: Option<Time>,
        scraped_at: Option<Time>,
        duration_s: Option<f64>,
        engine: Text,
        model: Option<Text>,
        running: Option<i64>,
        waiting: Option<i64>,
        kv_cache_usage: Option<f64>,
        requests_finished: Option<i64>,
        prompt_tokens_total: Option<i64>,
        generation_tokens_total: Option<i64>,
        prefix_cache_hit_rate: Option<f64>,
        preemptions: Option<i64>,
        ttft_count: Option<i64>,
        ttft_mean_s: Option<f64>,
        e2e_mean_s: Option<f64>,
        queue_mean_s: Option<f64>,
        uncached_prompt_tok_s: Option<f64>,
    }
}

impl Interval {
    pub fn file(&self) -> FileId {
        FileId { path: self.source_file.clone(), sha256: self.source_sha256.clone() }
    }

    /// `None` unless each of its scrapes has a time of its own.
    pub fn window(&self) -> Option<Window> {
        self.duration_s.and(Window::between(self.previous_scraped_at, self.scraped_at))
    }

    /// The time from a server's start to its only scrape.
    fn since_start(row: ServerSummary) -> Self {
        Self {
            source_file: row.source_file,
            source_sha256: row.source_sha256,
            source_line: row.source_line,
            previous_source_file: Text::default(),
            server: row.server,
            target: None,
            place_in_series: 0,
            previous_scraped_at: None,
            scraped_at: row.last_scraped_at,
            duration_s: None,
            engine: row.engine,
            model: row.model,
            running: None,
            waiting: None,
            kv_cache_usage: None,
            requests_finished: row.requests_finished,
            prompt_tokens_total: row.prompt_tokens_total,
            generation_tokens_total: row.generation_tokens_total,
            prefix_cache_hit_rate: row.prefix_cache_hit_rate,
            preemptions: row.preemptions,
            ttft_count: row.ttft_count,
            ttft_mean_s: row.ttft_mean_s,
            e2e_mean_s: row.e2e_mean_s,
            queue_mean_s: row.queue_mean_s,
            uncached_prompt_tok_s: row.uncached_prompt_tok_s,
        }
    }
}

/// The intervals of one model, server and poller, in one folder or recording.
pub struct Series {
    /// In order, and at least one.
    pub intervals: Vec<Interval>,
    pub is_since_start: bool,
    /// `None` unless all its intervals have times.
    pub window: Option<Window>,
    is_zone_assumed: bool,
}

/// What a file's first scrape says of them all.
#[derive(Clone, Copy, Default)]
struct Polling {
    is_by_a_harness: bool,
    is_zone_assumed: bool,
}

pub fn all(inputs: &Inputs) -> Result<Vec<Series>> {
    let mut polling = HashMap::new();
    inputs.scan_files::<Scrape>(|file, scrapes| {
        let Some(first) = scrapes.next() else { return Ok(()) };
        let is_written_down = first.has_time_from(TimeSource::Tag) || first.has_time_from(TimeSource::Path);
        let is_zoneless =
            is_written_down && matches!(FileOrigin::of(&file.path, &file.tags).stamp(), Some(Stamp::Zoneless(_)));
        let is_zone_assumed = is_zoneless && inputs.settings.time_zone(&file.path).is_none();
        polling.insert(file.id(), Polling { is_by_a_harness: first.polled_by.is_some(), is_zone_assumed });
        Ok(())
    })?;
    let polling_of = |interval: &Interval| polling.get(&interval.file()).copied().unwrap_or_default();

    let mut grouped = BTreeMap::<_, Vec<Interval>>::new();
    inputs.scan(|interval: Interval| {
        let test = test_of(&interval, polling_of(&interval), inputs);
        grouped
            .entry((test, interval.server.clone(), interval.engine.clone(), interval.model.clone()))
            .or_default()
            .push(interval);
    })?;
    let mut all = Vec::new();
    for mut intervals in grouped.into_values() {
        intervals.sort_by_key(|interval| (interval.scraped_at, interval.place_in_series));
        let windows: Option<Vec<Window>> = intervals.iter().map(Interval::window).collect();
        let window = windows.and_then(|all| all.into_iter().reduce(|first, last| Window { to: last.to, ..first }));
        all.push(Series {
            is_zone_assumed: polling_of(&intervals[0]).is_zone_assumed,
            intervals,
            window,
            is_since_start: false,
        });
    }
    inputs.scan(|row: ServerSummary| {
        if row.scrapes == 1 {
            let intervals = vec![Interval::since_start(row)];
            all.push(Series { intervals, is_since_start: true, window: None, is_zone_assumed: true });
        }
    })?;
    Ok(all)
}

/// What the intervals of one series share.
fn test_of(interval: &Interval, polling: Polling, inputs: &Inputs) -> Text {
    let edge = |path: &str| NamedEdge::in_path(path).map(|named| named.edge);
    let is_in_two_files = interval.source_file != interval.previous_source_file;
    let is_a_pair = is_in_two_files
        && edge(&interval.source_file) == Some(TestEdge::End)
        && edge(&interval.previous_source_file).is_some();
    if polling.is_by_a_harness || is_a_pair {
        return interval.source_file.clone();
    }
    let recording = inputs.files.get(&interval.file()).and_then(|file| file.tag(RECORDING_TAG));
    recording.unwrap_or_else(|| folder_of(&interval.source_file).into())
}

impl Series {
    pub fn source(&self, inputs: &Inputs) -> Source {
        let first = &self.intervals[0];
        let mut source = Source::of(&first.file(), inputs);
        source.address = first.target.as_deref().map(address);
        source.n_readings = self.intervals.len() as i64;
        source.party.window = self.window;
        source.party.is_zone_assumed = self.is_zone_assumed;
        source.party.models = first.model.iter().map(|model| Model::spelt(model)).collect();
        source.party.traits.insert("engine".into(), first.engine.to_string());
        source
    }

    /// `None` if it counts no tokens.
    pub fn output_tokens(&self) -> Option<Activity> {
        let counted =
            self.intervals.iter().filter_map(|interval| interval.window().zip(interval.generation_tokens_total));
        let counted = counted.collect_vec();
        let mut activity = Activity::default();
        counted.iter().for_each(|&(window, tokens)| activity.add(window, tokens as f64));
        if counted.is_empty() { None } else { Some(activity) }
    }

    /// The intervals that share some time with a window.
    pub fn during(&self, window: Window) -> &[Interval] {
        if window == Window::ALWAYS {
            return &self.intervals;
        }
        let first =
            self.intervals.partition_point(|interval| interval.window().is_none_or(|own| own.to <= window.from));
        let rest = &self.intervals[first..];
        &rest[..rest.partition_point(|interval| interval.window().is_some_and(|own| own.from < window.to))]
    }
}

/// The host and port of a target, however two pollers spelt them.
fn address(target: &str) -> Text {
    let after_scheme = target.split_once("://").map_or(target, |(_, rest)| rest);
    let authority = after_scheme.split('/').next().unwrap_or_default();
    LOOPBACK.iter().find_map(|host| authority.strip_prefix(host)).unwrap_or(authority).into()
}
