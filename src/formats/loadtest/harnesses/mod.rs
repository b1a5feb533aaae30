//! One file per harness. `docs/reference/load-tests.md` lists them.

use super::harness::{Harness, Traits};
use crate::listing::listed;

listed! {
    /// In the order in which they are tried. vLLM comes late, since other harnesses reuse its keys, and tables of
    /// one's own come last, since they may reuse anyone's.
    HARNESSES: Harness = HARNESS of [
        pulse,
        runpod,
        guidellm,
        aiperf,
        genai_perf,
        llm_d,
        inference_perf,
        genai_bench,
        inferencex,
        llama_bench,
        llmperf,
        trtllm,
        mlperf,
        vllm_startup,
        vllm_throughput,
        vllm_latency,
        sglang,
        vllm,
        own_table,
    ]
}

pub fn named(name: &str) -> Option<&'static Harness> {
    HARNESSES.iter().copied().find(|harness| harness.name == name)
}

/// The traits behind a `harness` column.
pub fn traits_of(name: &str) -> Traits {
    named(name).map_or(Traits::NONE, |harness| harness.traits)
}
