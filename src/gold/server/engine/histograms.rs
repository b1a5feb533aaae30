//! `gold_server_histograms`.

use super::catalog::Shape;
use super::metrics::ServerMetrics;
use super::totals::{FigurePart, Totals};
use crate::gold::server::numbers::whole;
use crate::table::{Output, Text, Time, table};

table! {
    /// One row per scrape, model and histogram, since the server started. The mean is exact. A percentile is
    /// interpolated as PromQL's `histogram_quantile` does, and only known to lie between its `_low` and `_high`.
    pub struct ServerHistogram in "gold_server_histograms", Whole, key(source_file, source_sha256, source_line, line_part, histogram, part) {
        /// The landed file.
        source_file: Text,
        /// The sha256 of that version of it.
        source_sha256: Text,
        /// As in `gold_server_metrics`.
        source_line: i64,
        /// Likewise.
        line_part: i64,
        /// When the scrape was taken.
        scraped_at: Option<Time>,
        /// `vllm`, `sglang`, `tgi` or `llamacpp`.
        engine: Text,
        /// The model.
        model: Option<Text>,
        /// `ttft`, `itl`, `tpot`, `e2e`, `queue`, `prefill`, `decode`, `prompt_tokens`, `uncached_prompt_tokens`,
        /// `output_tokens`, SGLang's `stage`, or TGI's `batch` and `time_per_token_with_prefill`.
        histogram: Text,
        /// The label that splits it, such as `is_streaming=true` or `method=decode`.
        part: Option<Text>,
        /// `s` or `tokens`.
        unit: Text,
        /// Observations.
        count: Option<i64>,
        /// Their mean.
        mean: Option<f64>,
        /// The median.
        p50: Option<f64>,
        /// Its bucket's lower bound.
        p50_low: Option<f64>,
        /// Its bucket's upper bound; null if it has none, and the percentile is then a lower bound.
        p50_high: Option<f64>,
        /// The 90th percentile.
        p90: Option<f64>,
        /// Its bucket's lower bound.
        p90_low: Option<f64>,
        /// Its bucket's upper bound.
        p90_high: Option<f64>,
        /// The 95th percentile.
        p95: Option<f64>,
        /// Its bucket's lower bound.
        p95_low: Option<f64>,
        /// Its bucket's upper bound.
        p95_high: Option<f64>,
        /// The 99th percentile.
        p99: Option<f64>,
        /// Its bucket's lower bound.
        p99_low: Option<f64>,
        /// Its bucket's upper bound.
        p99_high: Option<f64>,
    }
}

/// The columns that tell one model's histograms apart.
#[derive(Clone, PartialEq)]
pub struct HistogramName {
    pub histogram: Text,
    pub part: Option<Text>,
}

impl HistogramName {
    /// `None` for a figure that is no histogram.
    pub fn of(key: &FigurePart) -> Option<Self> {
        let Shape::Histogram { name, .. } = key.figure.shape() else { return None };
        let part = match (key.figure.split_by(), &key.part) {
            (Some(label), Some(value)) => Some(format!("{label}={value}").into()),
            _ => None,
        };
        Some(Self { histogram: Text::new_static(name), part })
    }
}

pub fn write(scrape: &ServerMetrics, totals: &Totals, output: &mut Output) {
    for (key, measure) in totals.parts() {
        let Shape::Histogram { unit, .. } = key.figure.shape() else { continue };
        let Some(HistogramName { histogram, part }) = HistogramName::of(key) else { continue };
        let [p50, p90, p95, p99] = [0.5, 0.9, 0.95, 0.99].map(|q| measure.quantile(q));
        output.push(&ServerHistogram {
            source_file: scrape.source_file.clone(),
            source_sha256: scrape.source_sha256.clone(),
            source_line: scrape.source_line,
            line_part: scrape.line_part,
            scraped_at: scrape.scraped_at,
            engine: scrape.engine.clone(),
            model: scrape.model.clone(),
            histogram,
            part,
            unit: Text::new_static(unit),
            count: whole(measure.count),
            mean: measure.mean(),
            p50: p50.value,
            p50_low: p50.low,
            p50_high: p50.high,
            p90: p90.value,
            p90_low: p90.low,
            p90_high: p90.high,
            p95: p95.value,
            p95_low: p95.low,
            p95_high: p95.high,
            p99: p99.value,
            p99_low: p99.low,
            p99_high: p99.high,
        });
    }
}
