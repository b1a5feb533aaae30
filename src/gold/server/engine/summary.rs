//! `gold_server_summary`.

use std::collections::BTreeMap;

use super::change::{IntervalChange, ProcessedTokens};
use super::figures::table_with_figures;
use super::metrics::{ServerMetrics, is_idle};
use super::reading::ServedModel;
use super::totals::Totals;
use crate::formats::server::prometheus::Engine;
use crate::gold::server::numbers::{higher, lower, per_second, share, sum, whole};
use crate::gold::server::pairing::{Pair, PlacedScrape};
use crate::table::{Output, Text, Time};

table_with_figures! {
    /// One row per server and model: all its complete intervals together, or with none, its latest scrape.
    pub struct ServerSummary in "gold_server_summary", key(source_file, source_sha256, source_line, line_part) {
        /// The latest scrape's landed file.
        source_file: Text,
        /// The sha256 of that version of it.
        source_sha256: Text,
        /// The first line there that the row draws on.
        source_line: i64,
        /// The first sample on that line that it draws on, from 0.
        line_part: i64,
        /// The target, or else the path of the server's first scrape.
        server: Text,
        /// `vllm`, `sglang`, `tgi` or `llamacpp`.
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
        /// The length of the intervals, with the idle time in them.
        duration_s: Option<f64>,
        /// Intervals in which counters began again.
        restarts: Option<i64>,
        /// The most requests running at any scrape; null, as the next two are, if each found the server idle.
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

#[derive(Default)]
pub(super) struct ServerSummaries {
    /// By series of scrapes, and model.
    histories: BTreeMap<(usize, ServedModel), ModelHistory>,
}

#[derive(Default)]
struct ModelHistory {
    scrapes: i64,
    first_scraped_at: Option<Time>,
    last_scraped_at: Option<Time>,
    running_max: Option<i64>,
    waiting_max: Option<i64>,
    kv_cache_usage_max: Option<f64>,
    latest: LatestScrape,
    intervals: Option<SummedIntervals>,
}

#[derive(Default)]
struct LatestScrape {
    place_in_series: usize,
    row: ServerMetrics,
    totals: Totals,
}

struct SummedIntervals {
    totals: Totals,
    tokens: ProcessedTokens,
    duration_s: Option<f64>,
    restarts: i64,
}

impl SummedIntervals {
    fn empty() -> Self {
        let tokens = ProcessedTokens { prompt: Some(0.0), output: Some(0.0) };
        Self { totals: Totals::default(), tokens, duration_s: Some(0.0), restarts: 0 }
    }
}

impl ServerSummaries {
    fn history(&mut self, placed: &PlacedScrape, model: &ServedModel) -> &mut ModelHistory {
        self.histories.entry((placed.series, model.clone())).or_default()
    }

    pub fn add_scrape(&mut self, placed: &PlacedScrape, model: &ServedModel, row: ServerMetrics, totals: Totals) {
        let history = self.history(placed, model);
        history.scrapes += 1;
        history.first_scraped_at = lower(history.first_scraped_at, row.scraped_at);
        history.last_scraped_at = higher(history.last_scraped_at, row.scraped_at);
        if !is_idle(row.running, row.waiting, row.kv_cache_usage_max) {
            history.running_max = higher(history.running_max, row.running);
            history.waiting_max = higher(history.waiting_max, row.waiting);
            history.kv_cache_usage_max = higher(history.kv_cache_usage_max, row.kv_cache_usage_max);
        }
        if placed.place_in_series >= history.latest.place_in_series {
            history.latest = LatestScrape { place_in_series: placed.place_in_series, row, totals };
        }
    }

    pub fn add_interval(&mut self, pair: Pair, model: &ServedModel, change: &IntervalChange) {
        if !change.is_complete {
            return;
        }
        let intervals = self.history(pair.later, model).intervals.get_or_insert_with(SummedIntervals::empty);
        intervals.totals.add_counters(&change.totals);
        intervals.tokens = intervals.tokens.plus(change.tokens);
        intervals.duration_s = sum(intervals.duration_s, pair.duration_s());
        intervals.restarts += i64::from(change.restarted);
    }

    pub fn write(self, output: &mut Output) {
        let mut rows = Vec::new();
        for ((_, model), history) in self.histories {
            rows.push(history.summary(model.engine));
        }
        rows.sort_by(|a, b| a.server.cmp(&b.server));
        for row in &rows {
            output.push(row);
        }
    }
}

impl ModelHistory {
    fn summary(self, engine: Engine) -> ServerSummary {
        let figures = match &self.intervals {
            Some(intervals) => between_scrapes(engine, intervals),
            None => since_start(engine, &self.latest),
        };
        let latest = self.latest.row;
        ServerSummary {
            source_file: latest.source_file,
            source_sha256: latest.source_sha256,
            source_line: latest.source_line,
            line_part: latest.line_part,
            server: latest.server,
            model: latest.model,
            scrapes: self.scrapes,
            first_scraped_at: self.first_scraped_at,
            last_scraped_at: self.last_scraped_at,
            running_max: self.running_max,
            waiting_max: self.waiting_max,
            kv_cache_usage_max: self.kv_cache_usage_max,
            ..figures
        }
    }
}

fn between_scrapes(engine: Engine, intervals: &SummedIntervals) -> ServerSummary {
    let figures = ServerSummary::from_totals(engine, &intervals.totals);
    ServerSummary {
        covers: Text::new_static("between scrapes"),
        duration_s: intervals.duration_s,
        restarts: Some(intervals.restarts),
        requests_per_s: per_second(figures.requests_finished, intervals.duration_s),
        prompt_tokens_total: whole(intervals.tokens.prompt),
        generation_tokens_total: whole(intervals.tokens.output),
        output_tok_s: share(intervals.tokens.output, intervals.duration_s),
        ..figures
    }
}

fn since_start(engine: Engine, latest: &LatestScrape) -> ServerSummary {
    ServerSummary {
        covers: Text::new_static("since start"),
        prefix_cache_hit_rate: latest.row.prefix_cache_hit_rate,
        ..ServerSummary::from_totals(engine, &latest.totals)
    }
}
