//! `silver_sweep_percentiles`: every percentile that a summary reports, also those that have no column.

use itertools::Itertools;

use crate::formats::loadtest::latency::{Latencies, LatencyMetric};
use crate::table::{Output, Text, table};

table! {
    /// One row per latency percentile of a load-test run, as its harness reported it.
    pub struct ReportedPercentile in "silver_sweep_percentiles", Whole, key(run_id, metric, percentile) {
        /// The run in `silver_sweep_summaries`.
        run_id: Text,
        /// `ttft_ms`, `tpot_ms`, `itl_ms` or `e2e_ms`.
        metric: Text,
        /// From 0 to 100: 50 is the median, and 99.9 is p99.9.
        percentile: f64,
        /// Its value.
        latency_ms: f64,
    }
}

pub(super) fn write(run_id: &Text, latencies: &Latencies, output: &mut Output) {
    for metric in LatencyMetric::ALL {
        for reported in latencies.of(metric).percentiles.iter().sorted_by(|a, b| a.percent.total_cmp(&b.percent)) {
            output.push(&ReportedPercentile {
                run_id: run_id.clone(),
                metric: Text::new_static(metric.name()),
                percentile: reported.percent,
                latency_ms: reported.ms,
            });
        }
    }
}
