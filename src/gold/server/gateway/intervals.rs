//! What a gateway did between two snapshots.

use super::paths::FieldPath;
use super::snapshot::{GatewaySnapshot, timed_out_share};
use crate::gold::server::numbers::{higher, share, sum, whole};
use crate::gold::server::pairing::Pair;
use crate::table::{Output, Text, Time, table};

table! {
    /// One row per pair of consecutive snapshots of one gateway. Counts and ratios cover only the time between the
    /// two, and after a restart only the time since it.
    pub struct GatewayInterval in "gold_gateway_intervals", Whole, key(source_file, source_sha256, scrape_index) {
        /// The later snapshot's landed file.
        source_file: Text,
        /// The sha256 of that version of it.
        source_sha256: Text,
        /// The line on which the later snapshot starts.
        source_line: i64,
        /// Its place in its file, from 0.
        scrape_index: i64,
        /// The earlier snapshot's landed file.
        previous_source_file: Text,
        /// The line on which the earlier snapshot starts.
        previous_source_line: i64,
        /// The target, or else the path of the gateway's first snapshot.
        server: Text,
        /// The gateway, as recorded or tagged.
        target: Option<Text>,
        /// What shows the two to be of one gateway: `target`, `path` or `file`.
        paired_by: Text,
        /// When the earlier snapshot was taken.
        previous_scraped_at: Option<Time>,
        /// When the later one was.
        scraped_at: Option<Time>,
        /// The time between them; null unless each has a time of its own.
        duration_s: Option<f64>,
        /// Whether any counter fell. All are then counted from 0.
        restarted: bool,
        /// Requests admitted.
        admitted: Option<i64>,
        /// The same over the duration.
        admitted_per_s: Option<f64>,
        /// Requests refused after waiting too long.
        timed_out: Option<i64>,
        /// Their share of admitted and refused requests.
        timed_out_share: Option<f64>,
        /// Requests waiting at the end.
        waiting: Option<i64>,
        /// The longest wait in the interval, which is known only if it set a record for its tier.
        queue_ms_record: Option<f64>,
        /// Accepted draft tokens over proposed ones.
        speculation_acceptance: Option<f64>,
        /// Sequences per step of the LLM.
        batch_mean: Option<f64>,
        /// How often a running sequence was stopped to free KV cache.
        kv_preemptions: Option<i64>,
        /// Failures towards proxied workers.
        proxy_failures: Option<i64>,
        /// Requests sent to a remote service because the GPU was full.
        overflow_saturated: Option<i64>,
        /// Requests sent there after a local failure.
        overflow_local_failed: Option<i64>,
        /// How often the breaker opened.
        breaker_opens: Option<i64>,
        /// How often the LLM was pushed off the GPU.
        llm_evictions: Option<i64>,
        /// How often it was loaded again.
        llm_reloads: Option<i64>,
        /// Time with the LLM on the CPU: the whole interval if both ends say so, half if one does.
        degraded_s: Option<f64>,
        /// The cost of rented machines: the mean of the two spend rates, over the duration.
        spend_usd: Option<f64>,
        /// The cost that was booked, which happens when a machine is released.
        booked_spend_usd: Option<f64>,
        /// The settings and models that differ.
        settings_changed: Vec<Text>,
    }
}

table! {
    /// One row per tier and row of `gold_gateway_intervals`.
    pub struct GatewayTierInterval in "gold_gateway_tier_intervals", Whole, key(source_file, source_sha256, scrape_index, tier) {
        /// The later snapshot's landed file.
        source_file: Text,
        /// The sha256 of that version of it.
        source_sha256: Text,
        /// The line on which the later snapshot starts.
        source_line: i64,
        /// Its place in its file, from 0.
        scrape_index: i64,
        /// As in `gold_gateway_intervals`.
        server: Text,
        /// When the later snapshot was taken.
        scraped_at: Option<Time>,
        /// The tier.
        tier: Text,
        /// Requests admitted.
        admitted: Option<i64>,
        /// The same over the duration.
        admitted_per_s: Option<f64>,
        /// Requests refused after waiting too long.
        timed_out: Option<i64>,
        /// Their share of the tier's admitted and refused requests.
        timed_out_share: Option<f64>,
        /// The longest wait in the interval, if it set a record.
        queue_ms_record: Option<f64>,
    }
}

const SECONDS_PER_HOUR: f64 = 3600.0;

/// Writes an interval and its tiers, unless the two snapshots turn out not to be consecutive.
pub(super) fn write_interval(
    pair: Pair,
    before: &GatewaySnapshot,
    after: &GatewaySnapshot,
    output: &mut Output,
) -> Option<GatewayInterval> {
    let restarted = after.restarted_since(before);
    if restarted && !pair.may_span_restart() {
        return None;
    }
    let change = if restarted { after.clone() } else { after.since(before) };
    let mut interval = GatewayInterval { restarted, ..interval(pair, before, &change) };
    for tier in change.tiers() {
        let old_record = if restarted { Some(0.0) } else { before.number_of(FieldPath::LongestWait, tier) };
        let row = tier_interval(&interval, &change, tier, old_record);
        interval.queue_ms_record = higher(interval.queue_ms_record, row.queue_ms_record);
        output.push(&row);
    }
    output.push(&interval);
    Some(interval)
}

fn tier_interval(
    interval: &GatewayInterval,
    change: &GatewaySnapshot,
    tier: &Text,
    old_record: Option<f64>,
) -> GatewayTierInterval {
    let admitted = change.number_of(FieldPath::Admitted, tier);
    let timed_out = change.number_of(FieldPath::TimedOut, tier);
    let queue_ms_record = match (change.number_of(FieldPath::LongestWait, tier), old_record) {
        (Some(longest), Some(old_record)) if longest > old_record => Some(longest),
        _ => None,
    };
    GatewayTierInterval {
        source_file: interval.source_file.clone(),
        source_sha256: interval.source_sha256.clone(),
        source_line: interval.source_line,
        scrape_index: interval.scrape_index,
        server: interval.server.clone(),
        scraped_at: interval.scraped_at,
        tier: tier.clone(),
        admitted: whole(admitted),
        admitted_per_s: share(admitted, interval.duration_s),
        timed_out: whole(timed_out),
        timed_out_share: timed_out_share(admitted, timed_out),
        queue_ms_record,
    }
}

/// The area under a gauge that moves in a straight line from one snapshot to the next.
fn integral(start: Option<f64>, end: Option<f64>, duration_s: Option<f64>) -> Option<f64> {
    Some(sum(start, end)? / 2.0 * duration_s?)
}

fn spend_usd_per_s(snapshot: &GatewaySnapshot) -> Option<f64> {
    Some(snapshot.rented(FieldPath::SpendRate)? / SECONDS_PER_HOUR)
}

fn interval(pair: Pair, before: &GatewaySnapshot, change: &GatewaySnapshot) -> GatewayInterval {
    let Pair { earlier, later } = pair;
    let duration_s = pair.duration_s();
    let (admitted, timed_out) = (change.number(FieldPath::Admitted), change.number(FieldPath::TimedOut));
    GatewayInterval {
        source_file: later.file.path.clone(),
        source_sha256: later.file.sha256.clone(),
        source_line: later.scrape.source_line,
        scrape_index: later.scrape.scrape_index,
        previous_source_file: earlier.file.path.clone(),
        previous_source_line: earlier.scrape.source_line,
        server: later.server.clone(),
        target: later.scrape.target.clone(),
        paired_by: pair.paired_by(),
        previous_scraped_at: earlier.scrape.scraped_at,
        scraped_at: later.scrape.scraped_at,
        duration_s,
        admitted: whole(admitted),
        admitted_per_s: share(admitted, duration_s),
        timed_out: whole(timed_out),
        timed_out_share: timed_out_share(admitted, timed_out),
        waiting: change.count(FieldPath::Waiting),
        speculation_acceptance: change.ratio(FieldPath::DraftsAccepted, FieldPath::Drafted),
        batch_mean: change.ratio(FieldPath::BatchRows, FieldPath::BatchSteps),
        kv_preemptions: change.count(FieldPath::KvPreemptions),
        proxy_failures: change.count(FieldPath::ProxyFailures),
        overflow_saturated: change.count(FieldPath::OverflowSaturated),
        overflow_local_failed: change.count(FieldPath::OverflowLocalFailed),
        breaker_opens: change.count(FieldPath::BreakerOpens),
        llm_evictions: change.count(FieldPath::LlmEvictions),
        llm_reloads: change.count(FieldPath::LlmReloads),
        degraded_s: integral(before.number(FieldPath::GpuDegraded), change.number(FieldPath::GpuDegraded), duration_s),
        spend_usd: integral(spend_usd_per_s(before), spend_usd_per_s(change), duration_s),
        booked_spend_usd: change.rented(FieldPath::BookedSpend),
        settings_changed: change.settings_changed_since(before),
        ..GatewayInterval::default()
    }
}
