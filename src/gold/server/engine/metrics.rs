//! `gold_server_metrics`.

use super::catalog::Figure;
use super::figures::table_with_figures;
use super::reading::ModelReading;
use super::totals::Totals;
use crate::formats::server::prometheus::Engine;
use crate::gold::server::numbers::whole;
use crate::gold::server::pairing::PlacedScrape;
use crate::table::{Text, Time};

table_with_figures! {
    /// One row per scrape and model of a vLLM, SGLang, TGI or llama.cpp server. Counts, means and percentiles cover the time
    /// since the server started, over all its data-parallel engines.
    pub struct ServerMetrics in "gold_server_metrics", key(source_file, source_sha256, source_line, line_part) {
        /// The landed file.
        source_file: Text,
        /// The sha256 of that version of it.
        source_sha256: Text,
        /// The first line that the row draws on.
        source_line: i64,
        /// The first sample on that line that it draws on, from 0.
        line_part: i64,
        /// The scrape's place in its file, from 0.
        scrape_index: i64,
        /// The target, or else the path of the server's first scrape.
        server: Text,
        /// The server, as recorded or tagged.
        target: Option<Text>,
        /// When the scrape was taken.
        scraped_at: Option<Time>,
        /// `vllm`, `sglang`, `tgi` or `llamacpp`.
        engine: Text,
        /// The label `model_name`, or else the tag `model`.
        model: Option<Text>,
        /// Requests running.
        running: Option<i64>,
        /// Requests waiting.
        waiting: Option<i64>,
        /// The share of the KV cache in use, as a mean over engines.
        kv_cache_usage: Option<f64>,
    } then {
        /// The share in use of the fullest engine's KV cache.
        kv_cache_usage_max: Option<f64>,
        /// What the KV caches hold together.
        kv_cache_tokens: Option<i64>,
        /// Requests that are set aside for want of KV cache: swapped by V0 of vLLM, or retracted by SGLang.
        set_aside: Option<i64>,
    }
}

impl ServerMetrics {
    /// All but the model's name.
    pub(super) fn of(placed: &PlacedScrape, engine: Engine, reading: &ModelReading, totals: &Totals) -> Self {
        let figures = Self::from_totals(engine, totals);
        Self {
            source_file: placed.file.path.clone(),
            source_sha256: placed.file.sha256.clone(),
            source_line: reading.first_sample().line,
            line_part: reading.first_sample().part,
            scrape_index: placed.scrape.scrape_index,
            server: placed.server.clone(),
            target: placed.scrape.target.clone(),
            scraped_at: placed.scrape.scraped_at,
            running: whole(totals.value(Figure::Running)),
            waiting: whole(totals.value(Figure::Waiting)),
            kv_cache_usage: totals.mean(Figure::KvUsage),
            kv_cache_usage_max: reading.highest(Figure::KvUsage),
            kv_cache_tokens: whole(totals.value(Figure::KvTokens).or(totals.value(Figure::CacheConfig))),
            set_aside: whole(totals.value(Figure::Swapped).or(totals.value(Figure::Retracted))),
            // V0 of vLLM has only a gauge, which cannot be differenced.
            prefix_cache_hit_rate: figures.prefix_cache_hit_rate.or(totals.mean(Figure::PrefixHitRate)),
            ..figures
        }
    }
}

/// An empty KV cache need not read exactly 0.
const EMPTY_KV_CACHE_BELOW: f64 = 0.01;

/// The gauges of an idle scrape, as one before or after a test is, say nothing of the server under load.
pub fn is_idle(running: Option<i64>, waiting: Option<i64>, kv_cache_usage: Option<f64>) -> bool {
    running <= Some(0) && waiting <= Some(0) && kv_cache_usage < Some(EMPTY_KV_CACHE_BELOW)
}
