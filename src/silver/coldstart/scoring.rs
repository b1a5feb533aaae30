//! Scored articles and their batches. A row that a second file repeats counts once.

use std::hash::Hash;

use anyhow::Result;

use super::duplicates::{CopyRule, Duplicates};
use crate::formats::coldstart::scoring::{PulseBatchRow, PulseQualityRow};
use crate::silver::identity::Model;
use crate::step::{Build, Inputs, SourceFile, Step};
use crate::table::{Output, Text, Time, View, table, view};

table! {
    /// One row per article that a model was asked to score.
    pub struct ScoringRequest in "silver_scoring_requests", Whole, key() {
        /// The batch.
        batch_id: Text,
        /// The article.
        article_id: Option<Text>,
        /// The article's subject.
        domain: Option<Text>,
        /// When the request ended.
        request_ts_utc: Option<Time>,
        /// The service that ran the model.
        backend: Option<Text>,
        /// The model, after aliases.
        model: Option<Text>,
        /// Whether there was no error.
        ok: bool,
        /// Whether the reply could be parsed.
        parse_ok: Option<bool>,
        /// The score in the reply.
        score: Option<f64>,
        /// The client's wall time.
        wall_ms: Option<i64>,
        /// The length of the prompt.
        prompt_tokens: Option<i64>,
        /// The length of the reply.
        completion_tokens: Option<i64>,
        /// Why the reply ended.
        finish_reason: Option<Text>,
        /// Pulse's estimate of the request's cost.
        est_cost_usd: Option<f64>,
        /// What went wrong.
        error: Option<Text>,
        /// The file's path in the landing.
        source_file: Text,
        /// The sha256 of that version of the landed file.
        source_sha256: Text,
        /// The line on which the row starts.
        source_line: i64,
    }
}

table! {
    /// One row per batch of articles sent to one model.
    pub struct ScoringBatch in "silver_scoring_batches", Whole, key(source_file, source_sha256, source_line) {
        /// The batch.
        batch_id: Text,
        /// When the batch ended.
        batch_ts_utc: Option<Time>,
        /// The service that ran the model.
        backend: Option<Text>,
        /// The model, after aliases.
        model: Option<Text>,
        /// The batch's name.
        label: Option<Text>,
        /// Where the model ran.
        host: Option<Text>,
        /// The card.
        gpu_model: Option<Text>,
        /// The worker that served the batch.
        worker_id: Option<Text>,
        /// How many requests were in flight at once.
        concurrency: Option<i64>,
        /// Articles sent.
        n: Option<i64>,
        /// Articles that got a reply.
        n_ok: Option<i64>,
        /// Replies that could be parsed.
        n_parse_ok: Option<i64>,
        /// The whole batch's wall time.
        wall_ms: Option<i64>,
        /// `none`, `per_m_tokens` or `per_gpu_hour`.
        price_unit: Option<Text>,
        /// The price of prompts.
        rate_in_usd_per_m: Option<f64>,
        /// The price of replies.
        rate_out_usd_per_m: Option<f64>,
        /// The price of the GPU.
        rate_usd_per_hr: Option<f64>,
        /// Where the prices came from.
        rate_source: Option<Text>,
        /// Pulse's estimate of the batch's cost.
        est_cost_usd: Option<f64>,
        /// The digest of the set of articles.
        fixture_sha: Option<Text>,
        /// The operator's note.
        note: Option<Text>,
        /// The file's path in the landing.
        source_file: Text,
        /// The sha256 of that version of the landed file.
        source_sha256: Text,
        /// The line on which the row starts.
        source_line: i64,
    }
}

pub const STEP: Step = Step {
    name: "scoring",
    version: 1,
    reads: &[PulseQualityRow::TABLE, PulseBatchRow::TABLE],
    writes: &[ScoringRequest::TABLE, ScoringBatch::TABLE],
    lineage: &[],
    build: Build::Whole(build),
};

view! {
    struct ArticleIdentity of PulseQualityRow {
        batch_id: Text, article_id: Option<Text>, ts_utc: Option<Time>, wall_ms: Option<i64>, n_filled_cells: i64,
    }
}

struct SameArticle;

impl CopyRule for SameArticle {
    type Row = ArticleIdentity;
    const WITHIN_A_FILE: bool = false;

    fn key(&self, _: &SourceFile, row: &ArticleIdentity) -> impl Hash {
        (&row.batch_id, &row.article_id, row.ts_utc, row.wall_ms)
    }

    fn filled_cells(row: &ArticleIdentity) -> i64 {
        row.n_filled_cells
    }
}

struct SameBatch;

impl CopyRule for SameBatch {
    type Row = PulseBatchRow;
    const WITHIN_A_FILE: bool = false;

    fn key(&self, _: &SourceFile, row: &PulseBatchRow) -> impl Hash {
        (&row.batch_id, row.ts_utc, row.wall_ms)
    }

    fn filled_cells(row: &PulseBatchRow) -> i64 {
        row.n_filled_cells
    }
}

fn build(inputs: &Inputs, output: &mut Output) -> Result<()> {
    Duplicates::find(inputs, &SameArticle)?.scan_kept::<PulseQualityRow>(inputs, |file, rows| {
        for row in rows {
            output.push(&request(inputs, file, row));
        }
    })?;
    Duplicates::find(inputs, &SameBatch)?.scan_kept::<PulseBatchRow>(inputs, |file, rows| {
        for row in rows {
            output.push(&batch(inputs, file, row));
        }
    })
}

fn model(inputs: &Inputs, file: &SourceFile, name: Option<Text>) -> Option<Text> {
    name.or_else(|| file.tag("model")).map(|name| Model::of(&name, &inputs.settings).written)
}

fn request(inputs: &Inputs, file: &SourceFile, row: PulseQualityRow) -> ScoringRequest {
    ScoringRequest {
        batch_id: row.batch_id,
        article_id: row.article_id,
        domain: row.domain,
        request_ts_utc: row.ts_utc,
        backend: row.backend,
        model: model(inputs, file, row.model),
        ok: row.error.is_none(),
        parse_ok: row.parse_ok,
        score: row.score,
        wall_ms: row.wall_ms,
        prompt_tokens: row.prompt_tokens,
        completion_tokens: row.completion_tokens,
        finish_reason: row.finish_reason,
        est_cost_usd: row.est_cost_usd,
        error: row.error,
        source_file: file.path.clone(),
        source_sha256: file.sha256.clone(),
        source_line: row.source_line,
    }
}

fn batch(inputs: &Inputs, file: &SourceFile, row: PulseBatchRow) -> ScoringBatch {
    ScoringBatch {
        batch_id: row.batch_id,
        batch_ts_utc: row.ts_utc,
        backend: row.backend,
        model: model(inputs, file, row.model),
        label: row.label,
        host: row.host,
        gpu_model: row.gpu.or_else(|| file.tag("gpu_model")),
        worker_id: row.worker_id,
        concurrency: row.concurrency,
        n: row.n,
        n_ok: row.ok,
        n_parse_ok: row.parse_ok,
        wall_ms: row.wall_ms,
        price_unit: row.price_unit,
        rate_in_usd_per_m: row.rate_in,
        rate_out_usd_per_m: row.rate_out,
        rate_usd_per_hr: row.rate_hr,
        rate_source: row.rate_source,
        est_cost_usd: row.est_cost_usd,
        fixture_sha: row.fixture_sha,
        note: row.note,
        source_file: file.path.clone(),
        source_sha256: file.sha256.clone(),
        source_line: row.source_line,
    }
}
