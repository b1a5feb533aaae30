//! Results in a form that is not read, and what to save instead.

use super::json::has_text;
use super::kind::FileKind;

struct NearMiss {
    /// The file has one of these.
    marks: &'static [&'static str],
    advice: &'static str,
}

const NEAR_MISSES: &[NearMiss] = &[
    NearMiss {
        marks: &["Run Summary Info", "Benchmarks Stats:"],
        advice: "GuideLLM's console output is not read. Keep the benchmarks.json that it writes",
    },
    NearMiss {
        marks: &["| LLM Metrics", "  LLM Metrics  "],
        advice: "the console output of AIPerf and GenAI-Perf is not read. Keep the JSON files in their artifacts folder",
    },
    NearMiss {
        marks: &["Benchmarking summary:", "Time taken for tests (s)"],
        advice: "evalscope's results are not read. Save their figures as CSV, one run a row, under names such as ttft_p99_ms",
    },
    NearMiss {
        marks: &["Results for token benchmark for"],
        advice: "llmperf's console output is not read. Keep the JSON files that it writes to --results-dir",
    },
    NearMiss {
        marks: &["Response time percentiles (approximated)"],
        advice: "Locust's console output is not read. Keep the _stats.csv that --csv writes",
    },
    NearMiss {
        marks: &["Median TTFT (ms):", "Output token throughput (tok/s):"],
        advice: "only a part of a vLLM or SGLang result is here. Keep the block from its `Serving Benchmark Result` line on",
    },
];

/// For a file of no known format. Scripts, images and prose get none, whatever they quote.
pub fn advice_for(kind: FileKind, head: &[u8]) -> Option<&'static str> {
    match kind {
        FileKind::Spreadsheet => Some("spreadsheets are not read. If one holds results, save its sheet as CSV"),
        FileKind::Columnar => Some("Parquet and Arrow files are not read. If one holds results, export it as CSV"),
        FileKind::OtherArchive => Some("only zip, tar, gzip and zstd are opened. Unpack the rest first"),
        FileKind::Text | FileKind::Json | FileKind::Table => {
            let fits = |miss: &&NearMiss| miss.marks.iter().any(|mark| has_text(head, mark));
            NEAR_MISSES.iter().find(fits).map(|miss| miss.advice)
        }
        _ => None,
    }
}
