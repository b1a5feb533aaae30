//! Splits a run's mean latency into its parts, as far as the evidence allows.

use super::bottleneck::{MATERIAL_SHARE, MATERIAL_SHARE_OF_TTFT};
use super::readings::Readings;
use super::table::RunDiagnosis;
use crate::silver::loadtest::summaries::Summary;
use crate::stats::ratio;

/// Fewer readings than this cannot show that there was no queue.
const FEWEST_READINGS: i64 = 3;
/// A run with at most this many requests for each client sends them in a few bursts.
const MOST_WAVES_OF_A_BURST: i64 = 2;

/// The client's mean time to the first token and to the last, in seconds.
pub fn as_the_client_saw(run: &Summary) -> (Option<f64>, Option<f64>) {
    // A gap may hold several tokens, and TPOT weighs short replies as much as long ones. Each can only be too high.
    let pace_ms = run.itl_ms_mean.into_iter().chain(run.tpot_ms_mean).reduce(f64::min);
    let from_pace = || Some(run.ttft_ms_mean? + pace_ms? * (run.output_tokens_mean? - 1.0).max(0.0));
    (run.ttft_ms_mean.map(|ms| ms / 1e3), run.e2e_ms_mean.or_else(from_pace).map(|ms| ms / 1e3))
}

/// Needs the client's means and the server's own.
pub fn split(row: &mut RunDiagnosis, run: &Summary, readings: &Readings, timed_prefill_s: Option<f64>) {
    let less = |whole: Option<f64>, part: Option<f64>| Some((whole? - part?).max(0.0));
    if row.queue_s_mean.is_none() {
        // llama.cpp answers a scrape only between two steps, so its readings show a queue but understate it.
        let before_prefill_s = less(row.ttft_s_mean, timed_prefill_s).filter(|_| readings.waiting_max() > Some(0));
        row.queue_s_estimate = estimated_wait(row, run, readings).map(|wait_s| before_prefill_s.unwrap_or(wait_s));
    }
    row.prefill_s_mean = less(row.server_ttft_s_mean.or(row.ttft_s_mean), row.queue_s());
    row.decode_s_mean = less(row.server_e2e_s_mean, row.server_ttft_s_mean).or(less(row.e2e_s_mean, row.ttft_s_mean));
    // A latency that was only worked out from the pace is too rough to be held against the server's.
    let measured_e2e_s = run.e2e_ms_mean.and(row.e2e_s_mean);
    if row.server_ttft_s_mean.is_some() || row.ttft_s_mean.is_none() {
        row.outside_s_mean =
            less(measured_e2e_s, row.server_e2e_s_mean).or(less(row.ttft_s_mean, row.server_ttft_s_mean));
    }
}

/// By Little's law, the time that all requests waited over their number. No wait is longer than the first token's.
fn estimated_wait(row: &RunDiagnosis, run: &Summary, readings: &Readings) -> Option<f64> {
    let has_seen_a_queue = readings.waiting_max()? > 0;
    let wait_s = ratio(readings.waiting_s, run.num_requests.or(run.completed)? as f64)?;
    let longest_s = row.server_ttft_s_mean.or(row.ttft_s_mean).or(row.e2e_s_mean).unwrap_or(f64::INFINITY);
    let is_plain = has_seen_a_queue && wait_s >= longest_s * MATERIAL_SHARE_OF_TTFT;
    if is_plain || could_see_a_queue(row, run, readings) { Some(wait_s.min(longest_s)) } else { None }
}

/// A steady load shows its queue to a few readings. That of a burst comes and goes within the time to first token.
fn could_see_a_queue(row: &RunDiagnosis, run: &Summary, readings: &Readings) -> bool {
    let clients = run.max_concurrency.unwrap_or(i64::MAX);
    let is_paced = run.request_rate.is_some() || run.ramp_strategy.is_some();
    let has_few_waves = run.num_requests.or(run.completed) <= Some(clients.saturating_mul(MOST_WAVES_OF_A_BURST));
    let is_a_burst = !is_paced && run.is_unbounded.is_some() && clients > 1 && has_few_waves;
    let apart_s = run.duration_s.and_then(|duration_s| ratio(duration_s, readings.count as f64));
    let are_close = apart_s.zip(row.ttft_s_mean).is_some_and(|(apart_s, ttft_s)| apart_s <= ttft_s);
    let hides_nothing =
        row.ttft_s_mean.zip(row.e2e_s_mean).is_some_and(|(ttft_s, e2e_s)| ttft_s < e2e_s * MATERIAL_SHARE);
    readings.count >= FEWEST_READINGS && (!is_a_burst || are_close || hides_nothing)
}
