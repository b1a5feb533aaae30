//! A run with the figures that can be trusted in place of those that were reported.

use std::collections::HashMap;

use anyhow::{Context, Result};

use super::table::Soundness;
use crate::formats::loadtest::latency::LatencyMetric;
use crate::silver::loadtest::request_stats::RequestStats;
use crate::silver::loadtest::summaries::Summary;
use crate::stats::ratio;
use crate::step::Inputs;
use crate::table::Text;

/// More than this share of spoilt requests moves even a 99th percentile.
const NEGLIGIBLE_SHARE: f64 = 0.01;

/// Shows `each` every run with its trusted figures.
pub fn scan_trusted(inputs: &Inputs, mut each: impl FnMut(Summary, Option<RequestStats>, Soundness)) -> Result<()> {
    let mut stats = stats_by_run(inputs)?;
    let mut judged = HashMap::new();
    inputs.scan(|row: Soundness| drop(judged.insert(row.run_id.clone(), row)))?;
    inputs.try_scan(|mut summary: Summary| {
        let soundness = judged.remove(&summary.run_id).context("internal error: a run has not been judged")?;
        let mut requests = stats.remove(&summary.run_id);
        correct(&mut summary, requests.as_mut(), &soundness);
        each(summary, requests, soundness);
        Ok(())
    })
}

pub(super) fn stats_by_run(inputs: &Inputs) -> Result<HashMap<Text, RequestStats>> {
    Ok(inputs.rows::<RequestStats>()?.into_iter().map(|stats| (stats.run_id.clone(), stats)).collect())
}

/// Whether so many requests, of those that the harness counted as completed, move its figures.
pub(super) fn matter(requests: i64, reported: &Summary) -> bool {
    requests as f64 > reported.completed.unwrap_or(0) as f64 * NEGLIGIBLE_SHARE
}

/// Needs only the counts of `soundness`.
pub(super) fn correct(run: &mut Summary, requests: Option<&mut RequestStats>, soundness: &Soundness) {
    let has_empty_replies = matter(soundness.n_empty_replies, run);
    let has_zero_ttfts = matter(soundness.n_zero_ttfts, run);
    if soundness.n_empty_replies > 0 {
        count_empty_replies_as_failed(run, soundness);
    }
    let mut spoilt = Vec::new();
    if has_empty_replies {
        spoilt.extend([LatencyMetric::Ttft, LatencyMetric::E2e]);
    }
    if has_zero_ttfts {
        // With no first token, a harness takes the whole request for decoding.
        spoilt.extend([LatencyMetric::Ttft, LatencyMetric::Tpot]);
    }
    let all_listed = requests.as_deref().filter(|stats| Some(stats.n_ok) == run.completed);
    for metric in spoilt {
        run.set_latency(metric, |statistic| all_listed?.latency(metric, statistic));
    }
    if let Some(delivered) = run.delivered_output_tokens {
        count_delivered_output(run, delivered);
        if let Some(stats) = requests {
            stats.forget_tpot();
        }
    }
}

fn count_empty_replies_as_failed(run: &mut Summary, soundness: &Soundness) {
    let answered = soundness.completed.unwrap_or(0) as f64;
    let answered_share = ratio(answered, run.completed.unwrap_or(0) as f64).unwrap_or(0.0);
    run.completed = soundness.completed;
    run.failed = soundness.failed;
    run.requests_per_s = run.requests_per_s.map(|rate| rate * answered_share);
    run.output_tokens_mean = run.output_tokens.and_then(|tokens| ratio(tokens as f64, answered));
    // The prompts that got no reply are taken to be as long as the others.
    if let (Some(total), Some(output)) = (run.total_tok_s, run.output_tok_s) {
        run.total_tok_s = Some(output + (total - output) * answered_share);
    }
}

fn count_delivered_output(run: &mut Summary, delivered: i64) {
    let share = ratio(delivered as f64, run.output_tokens.unwrap_or(0) as f64).unwrap_or(0.0);
    // What it booked is what it asked for.
    run.planned_output_tokens = run.planned_output_tokens.or(run.output_tokens_mean);
    run.output_tokens = Some(delivered);
    run.output_tokens_mean = run.output_tokens_mean.map(|tokens| tokens * share);
    if let Some(booked_tok_s) = run.output_tok_s {
        run.output_tok_s = Some(booked_tok_s * share);
        run.total_tok_s = run.total_tok_s.map(|total| total - booked_tok_s * (1.0 - share));
    }
    // It divides by the booked tokens, and no file has each request's true count.
    run.set_latency(LatencyMetric::Tpot, |_| None);
}
