//! The columns that a scrape, an interval and a summary have in common, and how each is worked out.

use super::catalog::Figure;
use super::totals::Totals;
use crate::formats::server::prometheus::Engine;
use crate::gold::server::numbers::{share, sum};
use crate::stats::ratio;

/// Declares a table with the shared figures between its own columns, and `from_totals`, which fills them in.
macro_rules! table_with_figures {
    ($(#[doc = $doc:literal])+ pub struct $row:ident in $name:literal, key($($key:ident),*) { $($before:tt)+ } then { $($after:tt)+ }) => {
        $crate::table::table! {
            $(#[doc = $doc])+
            pub struct $row in $name, Whole, key($($key),*) {
                $($before)+
                /// Requests that ended, for whatever reason.
                requests_finished: Option<i64>,
                /// Those that were aborted or ended in an error.
                requests_failed: Option<i64>,
                /// Prompt tokens, cached ones included; llama.cpp leaves those out.
                prompt_tokens_total: Option<i64>,
                /// Output tokens.
                generation_tokens_total: Option<i64>,
                /// The share of prompt tokens that the prefix cache held.
                prefix_cache_hit_rate: Option<f64>,
                /// How often a running request was stopped to free KV cache. SGLang calls that a retraction.
                preemptions: Option<i64>,
                /// Accepted draft tokens over proposed ones. SGLang's is that of its last few steps.
                speculation_acceptance: Option<f64>,
                /// First tokens.
                ttft_count: Option<i64>,
                /// The mean time to first token, which is exact.
                ttft_mean_s: Option<f64>,
                /// Its median, interpolated in a bucket.
                ttft_p50_s: Option<f64>,
                /// That bucket's lower bound.
                ttft_p50_low_s: Option<f64>,
                /// That bucket's upper bound; null if it has none.
                ttft_p50_high_s: Option<f64>,
                /// Its 95th percentile, interpolated in a bucket.
                ttft_p95_s: Option<f64>,
                /// That bucket's lower bound.
                ttft_p95_low_s: Option<f64>,
                /// That bucket's upper bound; null if it has none.
                ttft_p95_high_s: Option<f64>,
                /// SGLang: first tokens of streamed requests. The TTFT of the others is not comparable.
                ttft_streaming_count: Option<i64>,
                /// SGLang: the mean TTFT of streamed requests alone.
                ttft_streaming_mean_s: Option<f64>,
                /// The mean gap between output tokens. With speculation, vLLM's is between steps.
                itl_mean_s: Option<f64>,
                /// The mean over requests of each one's mean gap.
                tpot_mean_s: Option<f64>,
                /// The mean time from a request's arrival to its end.
                e2e_mean_s: Option<f64>,
                /// The mean wait in the queue.
                queue_mean_s: Option<f64>,
                /// Its median, interpolated in a bucket that may be far wider than the mean.
                queue_p50_s: Option<f64>,
                /// That bucket's lower bound.
                queue_p50_low_s: Option<f64>,
                /// That bucket's upper bound; null if it has none.
                queue_p50_high_s: Option<f64>,
                /// Finished requests' prompt tokens over their prefill time: one request's speed, not the server's.
                prompt_tok_s: Option<f64>,
                /// The same without cached tokens. Before vLLM 0.15 it is estimated from the cache's misses.
                uncached_prompt_tok_s: Option<f64>,
                /// One request's speed after its first token. llama.cpp counts that token too.
                decode_tok_s: Option<f64>,
                $($after)+
            }
        }

        impl $row {
            fn from_totals(
                engine: $crate::formats::server::prometheus::Engine,
                totals: &super::totals::Totals,
            ) -> Self {
                use super::catalog::Figure;
                use super::figures;
                use $crate::gold::server::numbers::{share, whole};
                let ttft = totals.all(Figure::Ttft).unwrap_or_default();
                let streamed = totals.of_parts(Figure::Ttft, &["true"]).unwrap_or_default();
                let queue = totals.all(Figure::Queue).unwrap_or_default();
                let (ttft_p50, ttft_p95, queue_p50) = (ttft.quantile(0.5), ttft.quantile(0.95), queue.quantile(0.5));
                Self {
                    engine: engine.name().into(),
                    requests_finished: whole(figures::finished(totals)),
                    requests_failed: whole(figures::failed(totals)),
                    prompt_tokens_total: whole(figures::prompt_tokens(engine, totals)),
                    generation_tokens_total: whole(figures::output_tokens(engine, totals)),
                    prefix_cache_hit_rate: figures::hit_rate(engine, totals),
                    preemptions: whole(totals.value(Figure::Preemptions)),
                    speculation_acceptance: figures::acceptance(totals),
                    ttft_count: whole(ttft.count),
                    ttft_mean_s: ttft.mean(),
                    ttft_p50_s: ttft_p50.value,
                    ttft_p50_low_s: ttft_p50.low,
                    ttft_p50_high_s: ttft_p50.high,
                    ttft_p95_s: ttft_p95.value,
                    ttft_p95_low_s: ttft_p95.low,
                    ttft_p95_high_s: ttft_p95.high,
                    ttft_streaming_count: whole(streamed.count),
                    ttft_streaming_mean_s: streamed.mean(),
                    itl_mean_s: totals.mean(Figure::Itl),
                    tpot_mean_s: totals.mean(Figure::Tpot),
                    e2e_mean_s: totals.mean(Figure::E2e),
                    queue_mean_s: queue.mean(),
                    queue_p50_s: queue_p50.value,
                    queue_p50_low_s: queue_p50.low,
                    queue_p50_high_s: queue_p50.high,
                    prompt_tok_s: share(totals.value(Figure::PromptLength), totals.value(Figure::Prefill)),
                    uncached_prompt_tok_s: figures::uncached_prompt_speed(totals),
                    decode_tok_s: figures::decode_speed(totals),
                    ..Self::default()
                }
            }
        }
    };
}

pub(super) use table_with_figures;

pub fn finished(totals: &Totals) -> Option<f64> {
    match (totals.all(Figure::Finished), totals.all(Figure::Failed)) {
        (Some(finished), Some(failed)) => sum(finished.value, failed.value),
        (Some(only), None) | (None, Some(only)) => only.value,
        (None, None) => None,
    }
}

pub fn failed(totals: &Totals) -> Option<f64> {
    match totals.all(Figure::Failed).or(totals.all(Figure::Aborted)) {
        Some(failed) => failed.value,
        None => totals.of_parts(Figure::Finished, &["abort", "error"])?.value,
    }
}

pub fn prompt_tokens(engine: Engine, totals: &Totals) -> Option<f64> {
    totals.value(if engine == Engine::Tgi { Figure::PromptLength } else { Figure::PromptTokens })
}

pub fn output_tokens(engine: Engine, totals: &Totals) -> Option<f64> {
    totals.value(if engine == Engine::Tgi { Figure::OutputLength } else { Figure::GenerationTokens })
}

pub fn hit_rate(engine: Engine, totals: &Totals) -> Option<f64> {
    let queries = if engine == Engine::Sglang { Figure::PromptTokens } else { Figure::PrefixQueries };
    share(totals.value(Figure::PrefixHits), totals.value(queries))
}

pub fn acceptance(totals: &Totals) -> Option<f64> {
    if let Some(counted) = share(totals.value(Figure::Accepted), totals.value(Figure::Drafted)) {
        return Some(counted);
    }
    // SGLang writes 0 for both gauges when it does not speculate.
    let recent = totals.mean(Figure::AcceptanceRate)?;
    let is_speculating = recent > 0.0 || totals.mean(Figure::AcceptedLength) > Some(0.0);
    if is_speculating { Some(recent) } else { None }
}

pub fn uncached_prompt_speed(totals: &Totals) -> Option<f64> {
    match totals.value(Figure::PrefillSeconds) {
        Some(seconds) => share(totals.value(Figure::PromptTokens), Some(seconds)),
        None => share(uncached_tokens(totals), totals.value(Figure::Prefill)),
    }
}

/// Before vLLM 0.15, the cache's misses stand in. They also count prompts whose requests have not ended.
fn uncached_tokens(totals: &Totals) -> Option<f64> {
    if let Some(computed) = totals.value(Figure::ComputedLength) {
        return Some(computed);
    }
    let (queries, hits) = (totals.value(Figure::PrefixQueries)?, totals.value(Figure::PrefixHits)?);
    let miss_rate = ratio(queries - hits, queries)?;
    if totals.cache_may_count_blocks {
        // The share of misses is the same in either unit.
        return Some(miss_rate * totals.value(Figure::PromptLength).or(totals.value(Figure::PromptTokens))?);
    }
    Some(queries - hits)
}

/// vLLM records one gap per step, and a step yields one token and the accepted drafts.
pub fn decode_speed(totals: &Totals) -> Option<f64> {
    if let Some(seconds) = totals.value(Figure::DecodeSeconds) {
        return share(totals.value(Figure::GenerationTokens), Some(seconds));
    }
    let gaps = totals.all(Figure::Itl)?;
    let tokens = match totals.all(Figure::Accepted) {
        Some(accepted) => sum(gaps.count, accepted.value),
        None => gaps.count,
    };
    share(tokens, gaps.value)
}
