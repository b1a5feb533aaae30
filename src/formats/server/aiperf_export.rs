//! AIPerf's `server_metrics_export.jsonl`: the Prometheus scrapes that it took during a run, one a line.
//!
//! It keeps no types, drops `_total` from a counter's name, and leaves out `_created`, `_info` and summaries.

use std::collections::BTreeMap;
use std::io::BufRead;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::origin;
use super::prometheus::{RawSample, RawScrape};
use crate::formats::json::{JsonReader, has_keys};
use crate::table::{Output, Text};

/// The keys that show the format come before the metrics.
pub const BYTES_TO_RECOGNISE: usize = 2048;

#[derive(Deserialize)]
struct ExportedScrape {
    endpoint_url: Text,
    timestamp_ns: f64,
    metrics: BTreeMap<Text, Vec<ExportedSeries>>,
}

#[derive(Deserialize)]
struct ExportedSeries {
    labels: Option<BTreeMap<Text, Text>>,
    value: Option<f64>,
    /// By upper bound, each with those below it.
    buckets: Option<BTreeMap<Text, Option<f64>>>,
    sum: Option<f64>,
    count: Option<f64>,
}

pub fn recognise(head: &[u8]) -> bool {
    has_keys(&head[..head.len().min(BYTES_TO_RECOGNISE)], &["endpoint_latency_ns", "endpoint_url", "metrics"])
}

pub fn parse(input: &mut dyn BufRead, output: &mut Output) -> Result<()> {
    let (mut scrape_index, mut source_line, mut line_part) = (0, 0, 0);
    JsonReader::new(input).top_level_values(|reader| {
        let record = reader.value()?;
        let (scrape, samples) = match record.parse().and_then(rows) {
            Ok(rows) => rows,
            Err(error) => {
                output.bad_record(record.line, error);
                return Ok(());
            }
        };
        if source_line != record.line as i64 {
            (source_line, line_part) = (record.line as i64, 0);
        }
        for sample in samples {
            output.push(&RawSample { source_line, line_part, scrape_index, ..sample });
            line_part += 1;
        }
        output.push(&RawScrape { source_line, scrape_index, ..scrape });
        scrape_index += 1;
        Ok(())
    })?;
    ensure!(scrape_index > 0, "the file has no sample");
    Ok(())
}

/// Without their places in the file.
fn rows(exported: ExportedScrape) -> Result<(RawScrape, Vec<RawSample>)> {
    let mut samples = Vec::new();
    for (family, all_series) in exported.metrics {
        for series in all_series {
            add_samples(&family, series, &mut samples)?;
        }
    }
    ensure!(!samples.is_empty(), "the scrape has no metrics");
    let scraped_at = origin::from_unix(exported.timestamp_ns / 1e9).context("`timestamp_ns` is no time")?;
    let scrape = RawScrape {
        target: Some(exported.endpoint_url),
        scraped_at: Some(scraped_at),
        polled_by: Some(Text::new_static("aiperf")),
        ..RawScrape::default()
    };
    Ok((scrape, samples))
}

/// A histogram gets back the samples that the server wrote for it.
fn add_samples(family: &Text, series: ExportedSeries, samples: &mut Vec<RawSample>) -> Result<()> {
    let mut labels = series.labels.unwrap_or_default();
    labels.retain(|_, value| !value.is_empty());
    let le = labels.remove("le");
    let labels = Text::from(serde_json::to_string(&labels)?);
    let Some(buckets) = series.buckets else {
        samples.push(RawSample { name: family.clone(), labels, le, value: series.value, ..RawSample::default() });
        return Ok(());
    };
    let part = |suffix: &str, le, value| RawSample {
        name: format!("{family}_{suffix}").into(),
        metric_type: Some(Text::new_static("histogram")),
        labels: labels.clone(),
        le,
        value,
        ..RawSample::default()
    };
    samples.extend(buckets.into_iter().map(|(bound, count)| part("bucket", Some(bound), count)));
    samples.extend([part("sum", None, series.sum), part("count", None, series.count)]);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::super::mutation::mutated;
    use super::super::prometheus::FORMAT;
    use super::*;

    #[test]
    fn no_input_panics_or_leaves_a_sample_without_its_scrape() {
        let line = r#"{"endpoint_url":"a","timestamp_ns":1e18,"endpoint_latency_ns":2,"metrics":{"b":[{"value":1}],"c":[{"buckets":{"+Inf":2},"sum":1,"count":2}]}}"#;
        for bytes in mutated(format!("{line}\n{line}\n").as_bytes()) {
            let batches = FORMAT.parse_bytes(&bytes).0;
            let scrapes = batches.rows::<RawScrape>().unwrap().len() as i64;
            assert!(batches.rows::<RawSample>().unwrap().iter().all(|sample| sample.scrape_index < scrapes));
        }
    }
}
