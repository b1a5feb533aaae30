//! `gold_gateway_summary`.

use std::collections::BTreeMap;

use super::intervals::GatewayInterval;
use super::status::GatewayStatus;
use crate::gold::server::numbers::{higher, lower, sum};
use crate::gold::server::pairing::{Pair, PlacedScrape};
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

#[derive(Default)]
pub(super) struct GatewaySummaries {
    by_series: BTreeMap<usize, GatewayHistory>,
}

#[derive(Default)]
struct GatewayHistory {
    /// The row as it is if there is no interval.
    since_start: GatewaySummary,
    summed_intervals: Option<GatewayInterval>,
    restarts: i64,
}

impl GatewaySummaries {
    pub fn add_snapshot(&mut self, placed: &PlacedScrape, status: GatewayStatus) {
        let summary = &mut self.by_series.entry(placed.series).or_default().since_start;
        summary.snapshots += 1;
        summary.waiting_max = higher(summary.waiting_max, status.waiting);
        summary.queue_ms_max = higher(summary.queue_ms_max, status.queue_ms_max);
        summary.vram_free_gib_min = lower(summary.vram_free_gib_min, status.vram_free_gib);
        summary.vram_used_share_max = higher(summary.vram_used_share_max, status.vram_used_share);
        if placed.is_latest() {
            summary.source_file = status.source_file;
            summary.source_sha256 = status.source_sha256;
            summary.source_line = status.source_line;
            summary.server = status.server;
            summary.admitted = status.admitted;
            summary.timed_out = status.timed_out;
            summary.spend_rate_usd_hr = status.spend_rate_usd_hr;
        }
    }

    pub fn add_interval(&mut self, pair: Pair, interval: &GatewayInterval) {
        let history = self.by_series.entry(pair.later.series).or_default();
        history.restarts += i64::from(interval.restarted);
        let Some(total) = &mut history.summed_intervals else {
            history.summed_intervals = Some(interval.clone());
            return;
        };
        let sum_of_counts = |a: Option<i64>, b: Option<i64>| a?.checked_add(b?);
        total.admitted = sum_of_counts(total.admitted, interval.admitted);
        total.timed_out = sum_of_counts(total.timed_out, interval.timed_out);
        total.duration_s = sum(total.duration_s, interval.duration_s);
        total.degraded_s = sum(total.degraded_s, interval.degraded_s);
        total.spend_usd = sum(total.spend_usd, interval.spend_usd);
    }

    pub fn write(self, output: &mut Output) {
        let mut rows = Vec::from_iter(self.by_series.into_values().map(GatewayHistory::summary));
        rows.sort_by(|a, b| a.server.cmp(&b.server));
        for row in &rows {
            output.push(row);
        }
    }
}

impl GatewayHistory {
    fn summary(self) -> GatewaySummary {
        let Some(total) = self.summed_intervals else {
            return GatewaySummary { covers: Text::new_static("since start"), ..self.since_start };
        };
        GatewaySummary {
            covers: Text::new_static("between snapshots"),
            duration_s: total.duration_s,
            restarts: Some(self.restarts),
            admitted: total.admitted,
            timed_out: total.timed_out,
            degraded_s: total.degraded_s,
            spend_usd: total.spend_usd,
            ..self.since_start
        }
    }
}
