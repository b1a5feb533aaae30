//! Pulse's CSV files of articles scored by a model, and of the batches that they were sent in.

use crate::formats::csv::Layout;
use crate::table::{Text, Time, View, table};

table! {
    /// One row per line of a Pulse CSV of scored articles.
    pub struct PulseQualityRow in "bronze_pulse_quality_requests", PerFile, key() {
        /// The line on which the row starts.
        source_line: i64,
        /// When the request ended.
        ts_utc: Option<Time>,
        /// The service that ran the model.
        backend: Option<Text>,
        /// The model as it was asked for.
        model: Option<Text>,
        /// The batch's name.
        label: Option<Text>,
        /// Where the model ran.
        host: Option<Text>,
        /// The GPU that the operator typed.
        gpu: Option<Text>,
        /// The batch.
        batch_id: Text,
        /// How many requests were in flight at once.
        concurrency: Option<i64>,
        /// The article.
        article_id: Option<Text>,
        /// The article's subject.
        domain: Option<Text>,
        /// The client's wall time.
        wall_ms: Option<i64>,
        /// The length of the prompt.
        prompt_tokens: Option<i64>,
        /// The length of the reply.
        completion_tokens: Option<i64>,
        /// Why the reply ended.
        finish_reason: Option<Text>,
        /// The score in the reply.
        score: Option<f64>,
        /// The reason in the reply.
        reason: Option<Text>,
        /// Whether the reply could be parsed.
        parse_ok: Option<bool>,
        /// The reply.
        text: Option<Text>,
        /// What went wrong.
        error: Option<Text>,
        /// `none`, `per_m_tokens` or `per_gpu_hour`.
        price_unit: Option<Text>,
        /// USD per million prompt tokens.
        rate_in: Option<f64>,
        /// USD per million output tokens.
        rate_out: Option<f64>,
        /// USD per GPU hour.
        rate_hr: Option<f64>,
        /// Where the prices came from.
        rate_source: Option<Text>,
        /// Pulse's estimate of the request's cost.
        est_cost_usd: Option<f64>,
        /// The digest of the set of articles.
        fixture_sha: Option<Text>,
        /// What the backend added, as JSON.
        extra: Option<Text>,
        /// How many cells of the row have a value. Of duplicate rows, silver keeps the fullest.
        n_filled_cells: i64,
        /// Any other columns.
        extra_json: Option<Text>,
    }
}

pub(super) const QUALITY_CSV: Layout = Layout {
    name: "a Pulse CSV of scored articles",
    table: PulseQualityRow::TABLE,
    required: &["batch_id", "article_id", "wall_ms", "score", "parse_ok"],
    filled: &["batch_id"],
    aliases: &[],
    is_typed_by_hand: false,
};

table! {
    /// One row per line of a Pulse CSV of scoring batches.
    pub struct PulseBatchRow in "bronze_pulse_quality_batches", PerFile, key() {
        /// The line on which the row starts.
        source_line: i64,
        /// The batch.
        batch_id: Text,
        /// When the batch ended.
        ts_utc: Option<Time>,
        /// The service that ran the model.
        backend: Option<Text>,
        /// The model as it was asked for.
        model: Option<Text>,
        /// The batch's name.
        label: Option<Text>,
        /// Where the model ran.
        host: Option<Text>,
        /// The GPU that the operator typed.
        gpu: Option<Text>,
        /// The worker that served the batch.
        worker_id: Option<Text>,
        /// How many requests were in flight at once.
        concurrency: Option<i64>,
        /// Articles sent.
        n: Option<i64>,
        /// Articles that got a reply.
        ok: Option<i64>,
        /// Replies that could be parsed.
        parse_ok: Option<i64>,
        /// The whole batch's wall time.
        wall_ms: Option<i64>,
        /// The model that the backend says it ran.
        served_model: Option<Text>,
        /// The endpoint's worker counts before the batch, as JSON.
        workers_before: Option<Text>,
        /// `none`, `per_m_tokens` or `per_gpu_hour`.
        price_unit: Option<Text>,
        /// USD per million prompt tokens.
        rate_in: Option<f64>,
        /// USD per million output tokens.
        rate_out: Option<f64>,
        /// USD per GPU hour.
        rate_hr: Option<f64>,
        /// Where the prices came from.
        rate_source: Option<Text>,
        /// Pulse's estimate of the batch's cost.
        est_cost_usd: Option<f64>,
        /// The digest of the set of articles.
        fixture_sha: Option<Text>,
        /// The operator's note.
        note: Option<Text>,
        /// How many cells of the row have a value. Of duplicate rows, silver keeps the fullest.
        n_filled_cells: i64,
        /// Any other columns.
        extra_json: Option<Text>,
    }
}

pub(super) const BATCHES_CSV: Layout = Layout {
    name: "a Pulse CSV of scoring batches",
    table: PulseBatchRow::TABLE,
    required: &["batch_id", "backend", "model", "n", "ok", "wall_ms"],
    // A spreadsheet's row of totals has a word in its first cell, and no backend.
    filled: &["batch_id", "backend"],
    aliases: &[],
    is_typed_by_hand: false,
};
