//! `gold_gateway_summary`.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::gateway::GatewayStatus;
use super::gateway_intervals::GatewayInterval;
use super::higher;
use super::pairing::{Pair, Placed};
use crate::table::{Output, Text, table};

table! {
    /// One row per gateway: all its intervals together, or with none, its latest snapshot.
    pub struct GatewaySummary in "gold_gateway_summary", Whole, key() {
        /// The latest snapshot's landed file.
        source_file: Text,
        /// The sha256 of that version of it.
        source_sha256: Text,
        /// The line on which that snapshot starts.
        source_line: i64,
        /// The target, or else the path of the gateway's first snapshot.
        server: Text,
        /// How many snapshots there are.
        snapshots: i64,
        /// What the counts cover: `between snapshots` or `since start`.
        covers: Text,
        /// The length of the intervals.
        duration_s: Option<f64>,
        /// Intervals in which a counter fell.
        restarts: Option<i64>,
        /// Requests admitted.
        admitted: Option<i64>,
        /// Requests refused after waiting too long.
        timed_out: Option<i64>,
        /// The most requests waiting at any snapshot.
        waiting_max: Option<i64>,
        /// The longest wait that any snapshot reports, which may be from before the first.
        queue_ms_max: Option<f64>,
        /// The least free memory on the GPU.
        vram_free_gib_min: Option<f64>,
        /// The highest share of it in use.
        vram_used_share_max: Option<f64>,
        /// Time with the LLM on the CPU.
        degraded_s: Option<f64>,
        /// The cost of rented machines, from their spend rates.
        spend_usd: Option<f64>,
        /// What they cost at the latest snapshot.
        spend_rate_usd_hr: Option<f64>,
    }
}

/// By series of snapshots.
#[derive(Default)]
pub(super) struct Summaries(BTreeMap<usize, Tally>);

#[derive(Default)]
struct Tally {
    /// The columns that come from snapshots.
    summary: GatewaySummary,
    /// Those that are added up over intervals.
    intervals: Option<GatewayInterval>,
    restarts: i64,
}

impl Summaries {
    pub(super) fn add_snapshot(&mut self, placed: &Placed, status: GatewayStatus) {
        let summary = &mut self.0.entry(placed.series).or_default().summary;
        summary.snapshots += 1;
        summary.waiting_max = higher(summary.waiting_max, status.waiting);
        summary.queue_ms_max = higher(summary.queue_ms_max, status.queue_ms_max);
        summary.vram_free_gib_min = summary.vram_free_gib_min.into_iter().chain(status.vram_free_gib).reduce(f64::min);
        summary.vram_used_share_max = higher(summary.vram_used_share_max, status.vram_used_share);
        if placed.is_latest() {
            (summary.source_file, summary.source_sha256) = (status.source_file, status.source_sha256);
            (summary.source_line, summary.server) = (status.source_line, status.server);
            (summary.admitted, summary.timed_out) = (status.admitted, status.timed_out);
            summary.spend_rate_usd_hr = status.spend_rate_usd_hr;
        }
    }

    pub(super) fn add_interval(&mut self, pair: Pair, interval: &GatewayInterval) {
        let tally = self.0.entry(pair.later.series).or_default();
        tally.restarts += i64::from(interval.restarted);
        let Some(sum) = &mut tally.intervals else {
            tally.intervals = Some(interval.clone());
            return;
        };
        let counts = |a: Option<i64>, b: Option<i64>| a?.checked_add(b?);
        let amounts = |a: Option<f64>, b: Option<f64>| Some(a? + b?);
        sum.admitted = counts(sum.admitted, interval.admitted);
        sum.timed_out = counts(sum.timed_out, interval.timed_out);
        sum.duration_s = amounts(sum.duration_s, interval.duration_s);
        sum.degraded_s = amounts(sum.degraded_s, interval.degraded_s);
        sum.spend_usd = amounts(sum.spend_usd, interval.spend_usd);
    }

    pub(super) fn write(self, output: &mut Output) {
        let rows = self.0.into_values().map(|Tally { summary, intervals, restarts }| match intervals {
            None => GatewaySummary { covers: Text::new_static("since start"), ..summary },
            Some(sum) => GatewaySummary {
                covers: Text::new_static("between snapshots"),
                duration_s: sum.duration_s,
                restarts: Some(restarts),
                admitted: sum.admitted,
                timed_out: sum.timed_out,
                degraded_s: sum.degraded_s,
                spend_usd: sum.spend_usd,
                ..summary
            },
        });
        rows.sorted_by(|a, b| a.server.cmp(&b.server)).for_each(|row| output.push(&row));
    }
}
