//! `gold_server_intervals`.

use super::catalog::Figure;
use super::change::IntervalChange;
use super::figures::table_with_figures;
use super::reading::ModelReading;
use crate::formats::server::prometheus::Engine;
use crate::gold::server::numbers::{per_second, share, whole};
use crate::gold::server::pairing::Pair;
use crate::table::{Text, Time};

table_with_figures! {
    /// One row per model and pair of consecutive scrapes of one server, within one test. Counts, means and percentiles cover only the
    /// time between the two, and after a restart only the time since it.
    pub struct ServerInterval in "gold_server_intervals", key(source_file, source_sha256, source_line, line_part) {
        /// The later scrape's landed file.
        source_file: Text,
        /// The sha256 of that version of it.
        source_sha256: Text,
        /// The first line there that the row draws on.
        source_line: i64,
        /// The first sample on that line that it draws on, from 0.
        line_part: i64,
        /// The earlier scrape's landed file.
        previous_source_file: Text,
        /// The line on which the earlier scrape starts.
        previous_source_line: i64,
        /// The target, or else the path of the server's first scrape.
        server: Text,
        /// The server, as recorded or tagged.
        target: Option<Text>,
        /// What shows the two to be of one server: `target`, `process` (its start marker), `path` or `file`.
        paired_by: Text,
        /// The later scrape's place among its server's, from 0. It orders intervals that have no times.
        place_in_series: i64,
        /// When the earlier scrape was taken.
        previous_scraped_at: Option<Time>,
        /// When the later one was.
        scraped_at: Option<Time>,
        /// The time between them; null unless each has a time of its own.
        duration_s: Option<f64>,
        /// Whether counters began again. What the old process did after its last scrape is then missing.
        restarted: bool,
        /// False if one of the two lacks a series that it must have had. That series' figures are null.
        is_complete: bool,
        /// `vllm`, `sglang`, `tgi` or `llamacpp`.
        engine: Text,
        /// The label `model_name`, or else the tag `model`.
        model: Option<Text>,
        /// Requests running at the end.
        running: Option<i64>,
        /// Requests waiting at the end.
        waiting: Option<i64>,
        /// The share of the KV cache in use at the end.
        kv_cache_usage: Option<f64>,
    } then {
        /// Finished requests over the duration.
        requests_per_s: Option<f64>,
        /// Prompt tokens over the duration.
        input_tok_s: Option<f64>,
        /// Output tokens over the duration: the server's throughput.
        output_tok_s: Option<f64>,
    }
}

impl ServerInterval {
    /// All but the model's name.
    pub(super) fn of(pair: Pair, engine: Engine, after: &ModelReading, change: &IntervalChange) -> Self {
        let Pair { earlier, later } = pair;
        let figures = Self::from_totals(engine, &change.totals);
        let duration_s = pair.duration_s();
        Self {
            source_file: later.file.path.clone(),
            source_sha256: later.file.sha256.clone(),
            source_line: after.first_sample().line,
            line_part: after.first_sample().part,
            previous_source_file: earlier.file.path.clone(),
            previous_source_line: earlier.scrape.source_line,
            server: later.server.clone(),
            target: later.scrape.target.clone(),
            paired_by: pair.paired_by(),
            place_in_series: later.place_in_series as i64,
            previous_scraped_at: earlier.scrape.scraped_at,
            scraped_at: later.scrape.scraped_at,
            duration_s,
            restarted: change.restarted,
            is_complete: change.is_complete,
            running: whole(change.totals.value(Figure::Running)),
            waiting: whole(change.totals.value(Figure::Waiting)),
            kv_cache_usage: change.totals.mean(Figure::KvUsage),
            requests_per_s: per_second(figures.requests_finished, duration_s),
            prompt_tokens_total: whole(change.tokens.prompt),
            generation_tokens_total: whole(change.tokens.output),
            input_tok_s: share(change.tokens.prompt, duration_s),
            output_tok_s: share(change.tokens.output, duration_s),
            ..figures
        }
    }
}
