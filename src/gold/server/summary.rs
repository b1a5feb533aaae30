//! `gold_server_summary`.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::figures::table_with_figures;
use super::metrics::ServerMetrics;
use super::pairing::{Pair, Placed};
use super::reading::{Change, Model, Totals};
use super::{higher, share};
use crate::table::{Output, Text, Time};

table_with_figures! {
    /// One row per server and model: all its complete intervals together, or with none, its latest scrape.
    pub struct ServerSummary in "gold_server_summary", key(source_file, source_sha256, source_line) {
        /// The latest scrape's landed file.
        source_file: Text,
        /// The sha256 of that version of it.
        source_sha256: Text,
        /// The first line there that the row draws on.
        source_line: i64,
        /// The target, or else the path of the server's first scrape.
        server: Text,
        /// `vllm`, `sglang` or `tgi`.
        engine: Text,
        /// The model.
        model: Option<Text>,
        /// How many scrapes there are.
        scrapes: i64,
        /// What the counts cover: `between scrapes` or `since start`.
        covers: Text,
        /// When the first scrape was taken.
        first_scraped_at: Option<Time>,
        /// When the latest was.
        last_scraped_at: Option<Time>,
        /// The length of the intervals, idle time included.
        duration_s: Option<f64>,
        /// Intervals in which counters began again.
        restarts: Option<i64>,
        /// The most requests running at any scrape.
        running_max: Option<i64>,
        /// The most waiting.
        waiting_max: Option<i64>,
        /// The highest share in use of any engine's KV cache.
        kv_cache_usage_max: Option<f64>,
    } then {
        /// Finished requests over the duration.
        requests_per_s: Option<f64>,
        /// Output tokens over the duration.
        output_tok_s: Option<f64>,
    }
}

/// By series of scrapes, and model.
#[derive(Default)]
pub(super) struct Summaries(BTreeMap<(usize, Model), Tally>);

#[derive(Default)]
struct Tally {
    /// Only the columns that come from all scrapes.
    extremes: ServerSummary,
    /// With its place in its series.
    latest: (usize, ServerMetrics, Totals),
    intervals: Option<Intervals>,
}

struct Intervals {
    totals: Totals,
    duration_s: Option<f64>,
    restarts: i64,
}

impl Summaries {
    pub(super) fn add_scrape(&mut self, placed: &Placed, model: &Model, row: ServerMetrics, totals: Totals) {
        let Tally { extremes, latest, .. } = self.0.entry((placed.series, model.clone())).or_default();
        extremes.scrapes += 1;
        extremes.first_scraped_at = extremes.first_scraped_at.into_iter().chain(row.scraped_at).min();
        extremes.last_scraped_at = higher(extremes.last_scraped_at, row.scraped_at);
        extremes.running_max = higher(extremes.running_max, row.running);
        extremes.waiting_max = higher(extremes.waiting_max, row.waiting);
        extremes.kv_cache_usage_max = higher(extremes.kv_cache_usage_max, row.kv_cache_usage_max);
        if placed.place_in_series >= latest.0 {
            *latest = (placed.place_in_series, row, totals);
        }
    }

    pub(super) fn add_interval(&mut self, pair: Pair, model: &Model, change: &Change) {
        if change.is_complete {
            let tally = self.0.entry((pair.later.series, model.clone())).or_default();
            let none = || Intervals { totals: Totals::default(), duration_s: Some(0.0), restarts: 0 };
            let intervals = tally.intervals.get_or_insert_with(none);
            intervals.totals.add_counters(&change.totals);
            intervals.duration_s = intervals.duration_s.zip(pair.duration_s()).map(|(sum, more)| sum + more);
            intervals.restarts += i64::from(change.restarted);
        }
    }

    pub(super) fn write(self, output: &mut Output) {
        let rows = self.0.into_iter().map(|((_, model), tally)| summarise(&model, tally));
        rows.sorted_by(|a, b| a.server.cmp(&b.server)).for_each(|row| output.push(&row));
    }
}

fn summarise(model: &Model, Tally { extremes, latest: (_, latest, lifetime), intervals }: Tally) -> ServerSummary {
    let intervals = intervals.as_ref();
    let figures = ServerSummary::from_totals(model.0, intervals.map_or(&lifetime, |intervals| &intervals.totals));
    let duration_s = intervals.and_then(|intervals| intervals.duration_s);
    let per_second = |count: Option<i64>| share(count.map(|count| count as f64), duration_s);
    ServerSummary {
        source_file: latest.source_file,
        source_sha256: latest.source_sha256,
        source_line: latest.source_line,
        server: latest.server,
        model: latest.model,
        scrapes: extremes.scrapes,
        covers: Text::new_static(if intervals.is_some() { "between scrapes" } else { "since start" }),
        first_scraped_at: extremes.first_scraped_at,
        last_scraped_at: extremes.last_scraped_at,
        duration_s,
        restarts: intervals.map(|intervals| intervals.restarts),
        running_max: extremes.running_max,
        waiting_max: extremes.waiting_max,
        kv_cache_usage_max: extremes.kv_cache_usage_max,
        prefix_cache_hit_rate: intervals.map_or(latest.prefix_cache_hit_rate, |_| figures.prefix_cache_hit_rate),
        requests_per_s: per_second(figures.requests_finished),
        output_tok_s: per_second(figures.generation_tokens_total),
        ..figures
    }
}
