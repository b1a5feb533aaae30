//! One made-up run, as its harness prints and saves it.

use serde_json::{Value, json};

use crate::loadtest_support::{vllm, with};

pub const TITLE: &str = "============ Serving Benchmark Result ============\n";
pub const RULE: &str = "==================================================\n";

pub fn labelled(fields: &[(&str, &str)]) -> String {
    fields.iter().map(|(label, value)| format!("{:<40} {value:<10}\n", format!("{label}:"))).collect()
}

/// 200 requests of 400 tokens in and 100 out, in 41.237 s. `load` is the lines that state it.
pub fn block(load: &[(&str, &str)], mean_ttft_ms: &str) -> String {
    let figures = labelled(&[
        ("Benchmark duration (s)", "41.24"),
        ("Total input tokens", "80000"),
        ("Total generated tokens", "20000"),
        ("Request throughput (req/s)", "4.85"),
        ("Output token throughput (tok/s)", "485.00"),
        ("Peak output token throughput (tok/s)", "900.00"),
        ("Total Token throughput (tok/s)", "2425.01"),
    ]);
    let latencies = labelled(&[
        ("Mean TTFT (ms)", mean_ttft_ms),
        ("Median TTFT (ms)", "61.27"),
        ("P99 TTFT (ms)", "183.44"),
        ("Median TPOT (ms)", "15.83"),
    ]);
    let (completed, load) = (labelled(&[("Successful requests", "200")]), labelled(load));
    format!("{TITLE}{completed}{load}{figures}---------------Time to First Token----------------\n{latencies}{RULE}")
}

pub fn block_at(concurrency: &str) -> String {
    block(&[("Maximum request concurrency", concurrency)], "70.16")
}

pub fn namespace(model: &str, concurrency: &str, seed: u32) -> String {
    format!(
        "Namespace(dispatch_function=<function cmd at 0x7f>, seed={seed}, num_prompts=200, dataset_name='random', \
         sonnet_input_len=550, random_input_len=400, random_output_len=100, random_range_ratio=0.0, \
         limits={{'image': 2, 'seed': 9}}, backend='vllm', max_concurrency={concurrency}, model='{model}', \
         input_len=None, request_rate=inf, burstiness=1.0, metadata=None, ignore_eos=True)\n"
    )
}

/// The JSON of the run of `block_at("8")`.
pub fn saved(changes: Value) -> String {
    let duration = 41.237;
    let run = vllm(json!({
        "num_prompts": 200, "completed": 200, "request_rate": "inf", "max_concurrency": 8, "duration": duration,
        "total_input_tokens": 80_000, "total_output_tokens": 20_000, "request_throughput": 200.0 / duration,
        "output_throughput": 20_000.0 / duration, "total_token_throughput": 100_000.0 / duration,
        "mean_ttft_ms": 70.158_213, "median_ttft_ms": 61.274_902, "p99_ttft_ms": 183.436_55, "median_tpot_ms": 15.829_71,
    }));
    with(run, changes).to_string()
}

pub fn prefixed(prefix: &str, text: &str) -> String {
    text.lines().map(|line| format!("{prefix}{line}\n")).collect()
}
