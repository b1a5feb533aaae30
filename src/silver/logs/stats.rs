//! The load figures that an engine logs while it serves.

use crate::formats::logs::message::{SGLANG, VLLM};
use crate::formats::logs::stamp::Cursor;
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
        /// `vllm` or `sglang`.
        engine: Text,
        /// vLLM's engine number or SGLang's ranks, as written.
        engine_rank: Option<Text>,
        /// `interval` for vLLM; `prefill` or `decode` for SGLang, which reports batches.
        kind: Text,
        /// When it was written, if the log gives a year.
        ts_utc: Option<Time>,
        /// Otherwise the engine's clock, counted from 1 January of the log's first year.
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
        /// Prompt tokens that an SGLang prefill batch computed.
        new_tokens: Option<i64>,
        /// Prompt tokens that it found in the cache.
        cached_tokens: Option<i64>,
    }
}

impl EngineStats {
    /// The figures of a periodic message, without its place and time.
    pub fn parse(message: &str, process: Option<&str>) -> Option<Self> {
        let mut rest = Cursor(message);
        let vllm_rank =
            rest.attempt(|rest| rest.eat("Engine ").and_then(|()| rest.until(b':')).or_else(|| summed(rest)));
        rest.skip_spaces();
        let (engine, kind, rank) = if rest.0.starts_with("Avg prompt throughput: ") {
            (VLLM, "interval", vllm_rank)
        } else if rest.eat("Prefill batch").is_some() {
            (SGLANG, "prefill", process)
        } else {
            rest.eat("Decode batch")?;
            (SGLANG, "decode", process)
        };
        if engine == SGLANG {
            rest.take_while(|byte| byte != b'#');
        }
        let (engine, kind) = (Text::new_static(engine), Text::new_static(kind));
        let mut stats = Self { engine, kind, engine_rank: rank.map(Text::new), ..Self::default() };
        while let Some(colon) = memchr::memchr(b':', rest.0.as_bytes()) {
            let (before, after) = (&rest.0[..colon], rest.0[colon + 1..].trim_ascii_start());
            let key = memchr::memrchr(b',', before.as_bytes()).map_or(before, |comma| &before[comma + 1..]);
            rest.0 = after;
            if let Ok((value, length)) = fast_float2::parse_partial(after) {
                rest.0 = &after[length..];
                stats.set(key.trim_ascii_start(), value, rest.0);
            }
        }
        Some(stats)
    }

    /// vLLM ends its figures with a unit, so one without it was cut off.
    fn set(&mut self, key: &str, value: f64, rest: &str) {
        let ended = Some(value).filter(|_| !rest.is_empty());
        let share = || rest.starts_with('%').then(|| (value * 1e4).round() / 1e6);
        let count = (value.is_finite() && value >= 0.0).then_some(value as i64);
        match key {
            "Avg prompt throughput" => self.prompt_tok_s = ended,
            "Avg generation throughput" => self.decode_tok_s = ended,
            "Running" => self.running = ended.and(count),
            "Waiting" | "Pending" => self.waiting = ended.and(count),
            "Preemptions" => self.preemptions = ended.and(count),
            "GPU KV cache usage" => self.kv_cache_usage = share(),
            "Prefix cache hit rate" => self.prefix_cache_hit_rate = share(),
            "input throughput (token/s)" => self.prompt_tok_s = Some(value),
            "gen throughput (token/s)" => self.decode_tok_s = Some(value),
            "#running-req" => self.running = count,
            "#queue-req" => self.waiting = count,
            "#new-token" => self.new_tokens = ended.and(count),
            "#cached-token" => self.cached_tokens = ended.and(count),
            "token usage" | "full token usage" | "swa token usage" => {
                self.kv_cache_usage = ended.into_iter().chain(self.kv_cache_usage).reduce(f64::max);
            }
            _ => {}
        }
    }
}

/// `4 Engines Aggregated:`, which a data-parallel server writes in place of an engine's number.
fn summed<'a>(rest: &mut Cursor<'a>) -> Option<&'a str> {
    rest.take_while(|byte| byte.is_ascii_digit());
    rest.eat(" Engines Aggregated:").map(|()| "all")
}
