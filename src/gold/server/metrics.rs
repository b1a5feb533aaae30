//! `gold_server_metrics` and `gold_server_intervals`, and the one scan that builds every table of Prometheus figures.

use anyhow::Result;

use super::catalog::Figure;
use super::figures::table_with_figures;
use super::histograms::{self, ServerHistogram};
use super::pairing::{Pair, Placed, Scrapes, Visitor};
use super::reading::{Model, ModelReading, Reader, Reading, Sample};
use super::summary::{ServerSummary, Summaries};
use super::{share, whole};
use crate::formats::server::prometheus::FORMAT;
use crate::silver::server::samples::MetricSample;
use crate::silver::server::scrapes::Scrape;
use crate::step::{Build, Inputs, Step};
use crate::table::{Output, Text, Time, View};

table_with_figures! {
    /// One row per scrape and model of a vLLM, SGLang or TGI server. Counts, means and percentiles cover the time
    /// since the server started, over all its data-parallel engines.
    pub struct ServerMetrics in "gold_server_metrics", key(source_file, source_sha256, source_line) {
        /// The landed file.
        source_file: Text,
        /// The sha256 of that version of it.
        source_sha256: Text,
        /// The first line that the row draws on.
        source_line: i64,
        /// The scrape's place in its file, from 0.
        scrape_index: i64,
        /// The target, or else the path of the server's first scrape.
        server: Text,
        /// The server, as recorded or tagged.
        target: Option<Text>,
        /// When the scrape was taken.
        scraped_at: Option<Time>,
        /// `vllm`, `sglang` or `tgi`.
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

table_with_figures! {
    /// One row per model and pair of consecutive scrapes of one server. Counts, means and percentiles cover only the
    /// time between the two, and after a restart only the time since it.
    pub struct ServerInterval in "gold_server_intervals", key(source_file, source_sha256, source_line) {
        /// The later scrape's landed file.
        source_file: Text,
        /// The sha256 of that version of it.
        source_sha256: Text,
        /// The first line there that the row draws on.
        source_line: i64,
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
        /// `vllm`, `sglang` or `tgi`.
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

pub const STEP: Step = Step {
    name: "server_metrics",
    version: 1,
    reads: &[Scrape::TABLE, MetricSample::TABLE],
    writes: &[ServerMetrics::TABLE, ServerHistogram::TABLE, ServerInterval::TABLE, ServerSummary::TABLE],
    build: Build::Whole(build),
};

fn build(inputs: &Inputs, output: &mut Output) -> Result<()> {
    let scrapes = Scrapes::of(FORMAT.dataset, inputs, output)?;
    let mut reader = Reader::default();
    let mut writer = Writer { inputs, output, summaries: Summaries::default() };
    scrapes.visit(inputs, |sample: &Sample| sample.scrape_index, |samples| reader.read(samples), &mut writer)?;
    writer.summaries.write(output);
    Ok(())
}

struct Writer<'a, 'b> {
    inputs: &'a Inputs,
    output: &'a mut Output<'b>,
    summaries: Summaries,
}

impl Writer<'_, '_> {
    fn model_name(&self, placed: &Placed, (_, label): &Model) -> Option<Text> {
        let name = label.clone().or_else(|| self.inputs.files.get(&placed.file)?.tag("model"))?;
        Some(self.inputs.settings.model_name(&name).into())
    }
}

impl Visitor<Reading> for Writer<'_, '_> {
    fn scrape(&mut self, placed: &Placed, reading: &Reading) {
        for (model, series) in reading {
            let totals = series.totals();
            let figures = ServerMetrics::from_totals(model.0, &totals);
            let row = ServerMetrics {
                source_file: placed.file.path.clone(),
                source_sha256: placed.file.sha256.clone(),
                source_line: series.first_line(),
                scrape_index: placed.scrape.scrape_index,
                server: placed.server.clone(),
                target: placed.scrape.target.clone(),
                scraped_at: placed.scrape.scraped_at,
                model: self.model_name(placed, model),
                running: whole(totals.value(Figure::Running)),
                waiting: whole(totals.value(Figure::Waiting)),
                kv_cache_usage: totals.mean(Figure::KvUsage),
                kv_cache_usage_max: series.highest(Figure::KvUsage),
                kv_cache_tokens: whole(totals.value(Figure::KvTokens).or(totals.value(Figure::CacheConfig))),
                set_aside: whole(totals.value(Figure::Swapped).or(totals.value(Figure::Retracted))),
                // V0 of vLLM has only a gauge, which cannot be differenced.
                prefix_cache_hit_rate: figures.prefix_cache_hit_rate.or(totals.mean(Figure::PrefixHitRate)),
                ..figures
            };
            self.output.push(&row);
            histograms::write(&row, &totals, self.output);
            self.summaries.add_scrape(placed, model, row, totals);
        }
    }

    fn pair(&mut self, pair: Pair, before: &Reading, after: &Reading) {
        let Pair { earlier, later } = pair;
        for (model, series) in after {
            let change = series.since(before.get(model).unwrap_or(&ModelReading::default()), pair);
            if change.restarted && !pair.may_span_restart() {
                continue;
            }
            let figures = ServerInterval::from_totals(model.0, &change.totals);
            let per_second = |count: Option<i64>| share(count.map(|count| count as f64), pair.duration_s());
            self.output.push(&ServerInterval {
                source_file: later.file.path.clone(),
                source_sha256: later.file.sha256.clone(),
                source_line: series.first_line(),
                previous_source_file: earlier.file.path.clone(),
                previous_source_line: earlier.scrape.source_line,
                server: later.server.clone(),
                target: later.scrape.target.clone(),
                paired_by: pair.paired_by(),
                previous_scraped_at: earlier.scrape.scraped_at,
                scraped_at: later.scrape.scraped_at,
                duration_s: pair.duration_s(),
                restarted: change.restarted,
                is_complete: change.is_complete,
                model: self.model_name(later, model),
                running: whole(change.totals.value(Figure::Running)),
                waiting: whole(change.totals.value(Figure::Waiting)),
                kv_cache_usage: change.totals.mean(Figure::KvUsage),
                requests_per_s: per_second(figures.requests_finished),
                input_tok_s: per_second(figures.prompt_tokens_total),
                output_tok_s: per_second(figures.generation_tokens_total),
                ..figures
            });
            self.summaries.add_interval(pair, model, &change);
        }
    }
}
