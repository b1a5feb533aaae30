//! The load figures that an engine logs while it serves.

use crate::table::{Text, Time, table};

table! {
    /// One row per periodic throughput line of an engine log. vLLM skips idle intervals, so a gap is not an outage.
    pub struct EngineStats in "silver_engine_stats", PerFile, key(source_line, line_part) {
        /// The line in the log.
        source_line: i64,
        /// 0, unless carriage returns put several reports on one line.
        line_part: i64,
        /// The worker that the prefix names.
        worker_id: Option<Text>,
        /// The engine, such as `vllm`.
        engine: Text,
        /// vLLM's engine number or SGLang's ranks, as written.
        engine_rank: Option<Text>,
        /// `interval` for vLLM; `prefill` or `decode` for SGLang, which reports batches. llama.cpp reports a
        /// change in its busy `slots`, and the speeds of one request as `request_prefill` and `request_decode`.
        kind: Text,
        /// When it was written, if the log or the files around it give a year.
        ts_utc: Option<Time>,
        /// Otherwise the engine's clock, counted from 1 January of the log's first year; llama.cpp's, from its launch.
        clock_s: Option<f64>,
        /// Prompt tokens a second since the last report.
        prompt_tok_s: Option<f64>,
        /// Generated tokens a second since the last report.
        decode_tok_s: Option<f64>,
        /// Requests being served.
        running: Option<i64>,
        /// Requests in the queue.
        waiting: Option<i64>,
        /// Preemptions, where vLLM reports them.
        preemptions: Option<i64>,
        /// The share of the GPU's KV cache in use; of a hybrid model's two pools, the fuller.
        kv_cache_usage: Option<f64>,
        /// vLLM's recent share of prompt tokens found in its prefix cache.
        prefix_cache_hit_rate: Option<f64>,
        /// Prompt tokens that an SGLang prefill batch, or a request to llama.cpp, computed.
        new_tokens: Option<i64>,
        /// Prompt tokens that it found in the cache.
        cached_tokens: Option<i64>,
    }
}
