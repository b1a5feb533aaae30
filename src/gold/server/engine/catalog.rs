//! Each engine's names for the figures that gold gives.

use std::sync::LazyLock;

use foldhash::HashMap;

use crate::formats::server::prometheus::Engine::{self, Llamacpp, Sglang, Tgi, Vllm};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Figure {
    Running,
    Waiting,
    Swapped,
    Retracted,
    KvUsage,
    KvTokens,
    CacheConfig,
    PrefixHitRate,
    AcceptanceRate,
    AcceptedLength,
    PromptTokens,
    GenerationTokens,
    /// SGLang's, which rises at each step. Its other token counters rise only when a request ends.
    LiveTokens,
    Finished,
    /// TGI's, which `Finished` leaves out.
    Failed,
    /// SGLang's, which `Finished` counts too.
    Aborted,
    PrefixHits,
    PrefixQueries,
    Preemptions,
    Accepted,
    Drafted,
    /// llama.cpp's, added up over requests.
    PrefillSeconds,
    DecodeSeconds,
    Ttft,
    Itl,
    Tpot,
    TimePerToken,
    E2e,
    Queue,
    Prefill,
    Decode,
    Stage,
    Batch,
    PromptLength,
    OutputLength,
    ComputedLength,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    Gauge,
    Counter,
    /// With its name in `gold_server_histograms`, and its unit.
    Histogram {
        name: &'static str,
        unit: &'static str,
    },
}

impl Figure {
    pub fn shape(self) -> Shape {
        use Figure::*;
        match self {
            Running | Waiting | Swapped | Retracted | KvUsage | KvTokens | CacheConfig | PrefixHitRate
            | AcceptanceRate | AcceptedLength => Shape::Gauge,
            PromptTokens | GenerationTokens | LiveTokens | Finished | Failed | Aborted | PrefixHits | PrefixQueries
            | Preemptions | Accepted | Drafted | PrefillSeconds | DecodeSeconds => Shape::Counter,
            Ttft => Shape::Histogram { name: "ttft", unit: "s" },
            Itl => Shape::Histogram { name: "itl", unit: "s" },
            Tpot => Shape::Histogram { name: "tpot", unit: "s" },
            TimePerToken => Shape::Histogram { name: "time_per_token_with_prefill", unit: "s" },
            E2e => Shape::Histogram { name: "e2e", unit: "s" },
            Queue => Shape::Histogram { name: "queue", unit: "s" },
            Prefill => Shape::Histogram { name: "prefill", unit: "s" },
            Decode => Shape::Histogram { name: "decode", unit: "s" },
            Stage => Shape::Histogram { name: "stage", unit: "s" },
            Batch => Shape::Histogram { name: "batch", unit: "s" },
            PromptLength => Shape::Histogram { name: "prompt_tokens", unit: "tokens" },
            OutputLength => Shape::Histogram { name: "output_tokens", unit: "tokens" },
            ComputedLength => Shape::Histogram { name: "uncached_prompt_tokens", unit: "tokens" },
        }
    }

    /// The label by which its series are kept apart. They are added up over all others.
    pub fn split_by(self) -> Option<&'static str> {
        match self {
            Self::Finished => Some("finished_reason"),
            Self::LiveTokens => Some("mode"),
            Self::Ttft => Some("is_streaming"),
            Self::Stage => Some("stage"),
            Self::Batch => Some("method"),
            _ => None,
        }
    }

    /// Whether a busy server can lack it, because it appears with the first event that it counts.
    pub fn can_appear_late(self) -> bool {
        use Figure::*;
        matches!(self, Failed | Aborted | PrefixHits | Preemptions | Accepted | Drafted | Stage | Batch)
    }

    /// Whether it can count nothing until a request has ended.
    pub fn is_counted_at_finish(self) -> bool {
        use Figure::*;
        matches!(
            self,
            Finished
                | E2e
                | Tpot
                | TimePerToken
                | Queue
                | Prefill
                | Decode
                | PromptLength
                | OutputLength
                | ComputedLength
        )
    }
}

/// Names without prefix and `_total`. Of several for one figure, the first that a scrape has is used.
const NAMES: &[(Engine, Figure, &[&str])] = &[
    (Vllm, Figure::Running, &["num_requests_running"]),
    (Vllm, Figure::Waiting, &["num_requests_waiting"]),
    (Vllm, Figure::Swapped, &["num_requests_swapped"]),
    (Vllm, Figure::KvUsage, &["kv_cache_usage_perc", "gpu_cache_usage_perc"]),
    (Vllm, Figure::CacheConfig, &["cache_config_info"]),
    (Vllm, Figure::PrefixHitRate, &["gpu_prefix_cache_hit_rate"]),
    (Vllm, Figure::PromptTokens, &["prompt_tokens"]),
    (Vllm, Figure::GenerationTokens, &["generation_tokens"]),
    (Vllm, Figure::Finished, &["request_success"]),
    (Vllm, Figure::PrefixHits, &["prefix_cache_hits", "gpu_prefix_cache_hits"]),
    (Vllm, Figure::PrefixQueries, &["prefix_cache_queries", "gpu_prefix_cache_queries"]),
    (Vllm, Figure::Preemptions, &["num_preemptions"]),
    (Vllm, Figure::Accepted, &["spec_decode_num_accepted_tokens"]),
    (Vllm, Figure::Drafted, &["spec_decode_num_draft_tokens"]),
    (Vllm, Figure::Ttft, &["time_to_first_token_seconds"]),
    (Vllm, Figure::Itl, &["inter_token_latency_seconds", "time_per_output_token_seconds"]),
    (Vllm, Figure::Tpot, &["request_time_per_output_token_seconds"]),
    (Vllm, Figure::E2e, &["e2e_request_latency_seconds"]),
    (Vllm, Figure::Queue, &["request_queue_time_seconds", "time_in_queue_requests"]),
    (Vllm, Figure::Prefill, &["request_prefill_time_seconds"]),
    (Vllm, Figure::Decode, &["request_decode_time_seconds"]),
    (Vllm, Figure::PromptLength, &["request_prompt_tokens"]),
    (Vllm, Figure::OutputLength, &["request_generation_tokens"]),
    (Vllm, Figure::ComputedLength, &["request_prefill_kv_computed_tokens"]),
    (Sglang, Figure::Running, &["num_running_reqs"]),
    (Sglang, Figure::Waiting, &["num_queue_reqs"]),
    (Sglang, Figure::Retracted, &["num_retracted_reqs"]),
    (Sglang, Figure::KvUsage, &["token_usage"]),
    (Sglang, Figure::KvTokens, &["max_total_num_tokens"]),
    (Sglang, Figure::AcceptanceRate, &["spec_accept_rate"]),
    (Sglang, Figure::AcceptedLength, &["spec_accept_length"]),
    (Sglang, Figure::PromptTokens, &["prompt_tokens"]),
    (Sglang, Figure::GenerationTokens, &["generation_tokens"]),
    (Sglang, Figure::Finished, &["num_requests"]),
    (Sglang, Figure::LiveTokens, &["realtime_tokens"]),
    (Sglang, Figure::Aborted, &["num_aborted_requests"]),
    (Sglang, Figure::Preemptions, &["num_retracted_requests"]),
    (Sglang, Figure::PrefixHits, &["cached_tokens"]),
    (Sglang, Figure::Ttft, &["time_to_first_token_seconds"]),
    (Sglang, Figure::Itl, &["inter_token_latency_seconds", "time_per_output_token_seconds"]),
    (Sglang, Figure::Tpot, &["request_time_per_output_token_seconds"]),
    (Sglang, Figure::E2e, &["e2e_request_latency_seconds"]),
    (Sglang, Figure::Queue, &["queue_time_seconds"]),
    (Sglang, Figure::Stage, &["per_stage_req_latency_seconds"]),
    (Sglang, Figure::PromptLength, &["prompt_tokens_histogram"]),
    (Sglang, Figure::OutputLength, &["generation_tokens_histogram"]),
    (Sglang, Figure::ComputedLength, &["uncached_prompt_tokens_histogram"]),
    (Tgi, Figure::Running, &["batch_current_size"]),
    (Tgi, Figure::Waiting, &["queue_size"]),
    (Tgi, Figure::Finished, &["request_success"]),
    (Tgi, Figure::Failed, &["request_failure"]),
    (Tgi, Figure::TimePerToken, &["request_mean_time_per_token_duration"]),
    (Tgi, Figure::E2e, &["request_duration"]),
    (Tgi, Figure::Queue, &["request_queue_duration"]),
    (Tgi, Figure::Batch, &["batch_inference_duration"]),
    (Tgi, Figure::PromptLength, &["request_input_length"]),
    (Tgi, Figure::OutputLength, &["request_generated_tokens"]),
    (Llamacpp, Figure::Running, &["requests_processing"]),
    (Llamacpp, Figure::Waiting, &["requests_deferred"]),
    (Llamacpp, Figure::PromptTokens, &["prompt_tokens"]),
    (Llamacpp, Figure::GenerationTokens, &["tokens_predicted"]),
    (Llamacpp, Figure::PrefillSeconds, &["prompt_seconds"]),
    (Llamacpp, Figure::DecodeSeconds, &["tokens_predicted_seconds"]),
];

/// Which of the samples of a series it is.
#[derive(Clone, Copy, PartialEq)]
pub enum Component {
    /// A histogram's is its sum.
    Value,
    Count,
    Bucket,
    Created,
}

#[derive(Clone, Copy)]
pub struct Meaning {
    pub engine: Engine,
    pub figure: Figure,
    /// The name's place among the figure's names.
    pub preference: usize,
    pub component: Component,
}

pub fn meaning(sample_name: &str) -> Option<Meaning> {
    static BY_NAME: LazyLock<HashMap<Engine, HashMap<String, Meaning>>> = LazyLock::new(all_meanings);
    let (engine, name) = Engine::of(sample_name)?;
    BY_NAME.get(&engine)?.get(name).copied()
}

fn all_meanings() -> HashMap<Engine, HashMap<String, Meaning>> {
    let mut by_engine: HashMap<Engine, HashMap<String, Meaning>> = HashMap::default();
    for &(engine, figure, names) in NAMES {
        let by_name = by_engine.entry(engine).or_default();
        for (preference, name) in names.iter().enumerate() {
            for &(suffix, component) in suffixes(figure.shape()) {
                by_name.insert(format!("{name}{suffix}"), Meaning { engine, figure, preference, component });
            }
        }
    }
    by_engine
}

fn suffixes(shape: Shape) -> &'static [(&'static str, Component)] {
    match shape {
        Shape::Gauge => &[("", Component::Value)],
        Shape::Counter => &[("", Component::Value), ("_total", Component::Value), ("_created", Component::Created)],
        Shape::Histogram { .. } => &[
            ("_sum", Component::Value),
            ("_count", Component::Count),
            ("_bucket", Component::Bucket),
            ("_created", Component::Created),
        ],
    }
}
