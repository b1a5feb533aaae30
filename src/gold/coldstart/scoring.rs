//! `gold_scoring_cost_per_batch`.

use std::collections::BTreeMap;

use anyhow::Result;
use chrono::SubsecRound;
use itertools::Itertools;

use super::observed::ms;
use crate::silver::coldstart::scoring::{ScoringBatch, ScoringRequest};
use crate::stats::{Sample, ratio, round};
use crate::step::{Build, Inputs, Lineage, Step};
use crate::table::{Output, Text, Time, View, table, view};

table! {
    /// One row per batch of articles sent to one model. Figures from its articles are null if those are not landed.
    pub struct ScoringCost in "gold_scoring_cost_per_batch", Whole, key(source_file, source_sha256, source_line) {
        /// The batch.
        batch_id: Text,
        /// When the batch ended, cut to the second.
        batch_ts_utc: Option<Time>,
        /// The service that ran the model.
        backend: Option<Text>,
        /// The model.
        model: Option<Text>,
        /// The batch's name.
        label: Option<Text>,
        /// The card.
        gpu_model: Option<Text>,
        /// How many requests were in flight at once.
        concurrency: Option<i64>,
        /// Articles sent.
        n: Option<i64>,
        /// Articles that got a reply.
        n_ok: Option<i64>,
        /// Replies that could be parsed.
        n_usable: Option<i64>,
        /// The share of its articles whose reply could be parsed, to 3 places.
        parse_ok_rate: Option<f64>,
        /// Their mean score, to 3 places.
        mean_score: Option<f64>,
        /// The whole batch's wall time, with any boot that it waited for.
        wall_ms: Option<i64>,
        /// That time over the articles sent, to 3 places.
        wall_s_per_article: Option<f64>,
        /// The median wall time of an article.
        article_wall_ms_p50: Option<i64>,
        /// Its 90th percentile.
        article_wall_ms_p90: Option<i64>,
        /// The length of all prompts.
        prompt_tokens: Option<i64>,
        /// The length of all replies.
        completion_tokens: Option<i64>,
        /// `none`, `per_m_tokens` or `per_gpu_hour`.
        price_unit: Option<Text>,
        /// The price of prompts.
        rate_in_usd_per_m: Option<f64>,
        /// The price of replies.
        rate_out_usd_per_m: Option<f64>,
        /// The price of the GPU.
        rate_usd_per_hr: Option<f64>,
        /// Pulse's estimate of the batch's cost.
        est_cost_usd: Option<f64>,
        /// That cost over the articles sent, to 4 places.
        est_cost_usd_per_1k_articles: Option<f64>,
        /// That cost over the replies that could be parsed, to 4 places; null if there were none.
        est_cost_usd_per_1k_usable: Option<f64>,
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
    name: "scoring_cost",
    version: 1,
    reads: &[ScoringRequest::TABLE, ScoringBatch::TABLE],
    writes: &[ScoringCost::TABLE],
    lineage: &[
        Lineage::Join {
            table: ScoringCost::TABLE,
            from: ScoringBatch::TABLE,
            on: ScoringCost::TABLE.key,
            role: "batches",
        },
        Lineage::Join { table: ScoringCost::TABLE, from: ScoringRequest::TABLE, on: &["batch_id"], role: "articles" },
    ],
    build: Build::Whole(build),
};

view! {
    struct Article of ScoringRequest {
        batch_id: Text, parse_ok: Option<bool>, score: Option<f64>, wall_ms: Option<i64>, prompt_tokens: Option<i64>,
        completion_tokens: Option<i64>,
    }
}

#[derive(Default)]
struct Articles {
    /// 1 for a reply that parsed, and 0 for any other.
    parsed: Sample,
    score: Sample,
    wall: Sample,
    prompt_tokens: Sample,
    completion_tokens: Sample,
}

fn build(inputs: &Inputs, output: &mut Output) -> Result<()> {
    let mut by_batch = BTreeMap::<Text, Articles>::new();
    inputs.scan(|article: Article| {
        let articles = by_batch.entry(article.batch_id).or_default();
        articles.parsed.add(f64::from(article.parse_ok == Some(true)));
        articles.score.add(article.score);
        articles.wall.add(article.wall_ms.map(|ms| ms as f64));
        articles.prompt_tokens.add(article.prompt_tokens.map(|tokens| tokens as f64));
        articles.completion_tokens.add(article.completion_tokens.map(|tokens| tokens as f64));
    })?;
    let none = Articles::default();
    for batch in inputs.rows::<ScoringBatch>()?.into_iter().sorted_by_key(|batch| batch.batch_ts_utc) {
        let articles = by_batch.get(&batch.batch_id).unwrap_or(&none);
        output.push(&row(batch, articles));
    }
    Ok(())
}

fn row(batch: ScoringBatch, articles: &Articles) -> ScoringCost {
    let per = |total: Option<f64>, count: Option<i64>| ratio(total?, count? as f64);
    let cost_per_1k = |count| per(batch.est_cost_usd, count).map(|cost| round(cost * 1000.0, 4));
    let n_usable = usable_replies(&batch, articles);
    ScoringCost {
        batch_id: batch.batch_id,
        batch_ts_utc: batch.batch_ts_utc.map(|time| time.trunc_subsecs(0)),
        backend: batch.backend,
        model: batch.model,
        label: batch.label,
        gpu_model: batch.gpu_model,
        concurrency: batch.concurrency,
        n: batch.n,
        n_ok: batch.n_ok,
        n_usable,
        parse_ok_rate: articles.parsed.mean().map(|share| round(share, 3)),
        mean_score: articles.score.mean().map(|score| round(score, 3)),
        wall_ms: batch.wall_ms,
        wall_s_per_article: per(batch.wall_ms.map(|ms| ms as f64), batch.n).map(|ms| ms.round() / 1000.0),
        article_wall_ms_p50: ms(articles.wall.median()),
        article_wall_ms_p90: ms(articles.wall.percentile(90)),
        prompt_tokens: articles.prompt_tokens.sum().map(|tokens| tokens as i64),
        completion_tokens: articles.completion_tokens.sum().map(|tokens| tokens as i64),
        price_unit: batch.price_unit,
        rate_in_usd_per_m: batch.rate_in_usd_per_m,
        rate_out_usd_per_m: batch.rate_out_usd_per_m,
        rate_usd_per_hr: batch.rate_usd_per_hr,
        est_cost_usd: batch.est_cost_usd,
        est_cost_usd_per_1k_articles: cost_per_1k(batch.n),
        est_cost_usd_per_1k_usable: cost_per_1k(n_usable),
        note: batch.note,
        source_file: batch.source_file,
        source_sha256: batch.source_sha256,
        source_line: batch.source_line,
    }
}

/// Without the batch's own count, its articles' will do only if all of them are here.
fn usable_replies(batch: &ScoringBatch, articles: &Articles) -> Option<i64> {
    if batch.n_parse_ok.is_some() {
        return batch.n_parse_ok;
    }
    let has_all_articles = batch.n == Some(articles.parsed.count() as i64);
    if has_all_articles { Some(articles.parsed.sum()? as i64) } else { None }
}
