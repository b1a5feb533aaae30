//! The rules that name a run's bottleneck. The first that applies counts. `docs/methods/diagnosis.md` gives the reasons.

use super::readings::Readings;
use super::table::{Bottleneck, RunDiagnosis};
use crate::silver::loadtest::summaries::Summary;

/// From this share in use, a KV cache may have no room for the next prompt.
pub const FULL_KV_CACHE: f64 = 0.9;
/// A wait matters from this share of a request's time.
pub const MATERIAL_SHARE: f64 = 0.1;
/// And from this share of the time to first token.
pub const MATERIAL_SHARE_OF_TTFT: f64 = 1.0 / 3.0;
/// Preemptions matter from so many for each request.
const MATERIAL_PREEMPTIONS: f64 = 0.01;
/// A full cache with requests waiting matters from this share of the run's time, however few they are.
const MATERIAL_BLOCKED_SHARE: f64 = 0.25;
/// Less time than this outside the server is an ordinary network's.
const LEAST_OUTSIDE_S: f64 = 0.05;
/// From this many readings of this many requests in flight, it is no chance that the server never held them.
const READINGS_TO_MISS_REQUESTS: i64 = 5;
const FEWEST_IN_FLIGHT: f64 = 4.0;
/// Tokens are slowed by load from this multiple of their time at the lightest load.
pub const SLOWED: f64 = 1.25;
/// A server kept up if it achieved this share of the rate offered.
const KEPT_UP: f64 = 0.9;

pub fn of(row: &RunDiagnosis, run: &Summary, readings: &Readings) -> Bottleneck {
    let is_queueing = is_queueing(row, readings);
    if is_outside(row) || is_held_back(row, run, readings) {
        Bottleneck::Client
    } else if is_short_of_cache(row, run, readings, is_queueing) {
        Bottleneck::KvCache
    } else if is_queueing {
        Bottleneck::Queueing
    } else {
        without_a_wait(row, run)
    }
}

fn is_queueing(row: &RunDiagnosis, readings: &Readings) -> bool {
    let whole_s = row.server_e2e_s_mean.or(row.e2e_s_mean);
    let first_token_s = row.server_ttft_s_mean.or(row.ttft_s_mean).unwrap_or(0.0);
    match row.queue_s().zip(whole_s) {
        Some((queue_s, whole_s)) => {
            queue_s > 0.0 && queue_s >= whole_s * MATERIAL_SHARE && queue_s >= first_token_s * MATERIAL_SHARE_OF_TTFT
        }
        // With no latency to go by, the share of the requests that were waiting is that of their time.
        None if whole_s.is_none() => {
            readings.waiting_s > 0.0 && readings.waiting_s >= (readings.waiting_s + readings.running_s) * MATERIAL_SHARE
        }
        None => false,
    }
}

fn is_short_of_cache(row: &RunDiagnosis, run: &Summary, readings: &Readings, is_queueing: bool) -> bool {
    let least_preemptions = (run.completed.unwrap_or(0) as f64 * MATERIAL_PREEMPTIONS).max(1.0);
    let is_often_blocked =
        run.duration_s.is_some_and(|duration_s| readings.blocked_s >= duration_s * MATERIAL_BLOCKED_SHARE);
    let waited_for_cache =
        readings.waiting_for_cache_s > 0.0 && readings.waiting_for_cache_s >= readings.waiting_s / 2.0;
    row.preemptions.is_some_and(|preemptions| preemptions as f64 >= least_preemptions)
        || (waited_for_cache && (is_queueing || is_often_blocked))
}

/// By the server's own clock, half of a request's time, or of a first token's that matters, passed elsewhere.
fn is_outside(row: &RunDiagnosis) -> bool {
    let Some(outside_s) = row.outside_s_mean.filter(|_| !row.is_server_shared) else { return false };
    let whole_s = row.e2e_s_mean.or(row.ttft_s_mean).unwrap_or(f64::INFINITY);
    let delays_first_token = row.ttft_s_mean.zip(row.server_ttft_s_mean).is_some_and(|(client_s, server_s)| {
        client_s >= 2.0 * server_s && client_s - server_s >= whole_s * MATERIAL_SHARE
    });
    outside_s >= LEAST_OUTSIDE_S && (outside_s >= whole_s / 2.0 || delays_first_token)
}

/// The client had far more requests in flight than the server ever held.
fn is_held_back(row: &RunDiagnosis, run: &Summary, readings: &Readings) -> bool {
    let Some((rate, e2e_ms)) = run.requests_per_s.zip(run.e2e_ms_mean) else { return false };
    let in_flight = rate * e2e_ms / 1e3;
    let has_both_gauges = row.running_max > Some(0) && row.waiting_max.is_some();
    row.server_e2e_s_mean.is_none()
        && has_both_gauges
        && readings.count >= READINGS_TO_MISS_REQUESTS
        && in_flight >= FEWEST_IN_FLIGHT
        && (readings.held_max as f64) < in_flight / 2.0
}

fn without_a_wait(row: &RunDiagnosis, run: &Summary) -> Bottleneck {
    let Some((prefill_s, decode_s)) = row.prefill_s_mean.zip(row.decode_s_mean) else { return Bottleneck::Unknown };
    if prefill_s > decode_s {
        return Bottleneck::Prefill;
    }
    let is_alone = run.max_concurrency == Some(1) || row.running_max == Some(1);
    let kept_up =
        run.requests_per_s.zip(run.request_rate).is_some_and(|(achieved, offered)| achieved >= offered * KEPT_UP);
    match row.tpot_slowdown {
        Some(slowdown) if slowdown >= SLOWED => Bottleneck::Decode,
        Some(_) => Bottleneck::None,
        None if is_alone || kept_up => Bottleneck::None,
        None => Bottleneck::Decode,
    }
}
