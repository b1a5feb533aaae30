//! Each engine's names for the figures that gold gives.

use std::sync::LazyLock;

use foldhash::HashMap;

use crate::formats::server::prometheus::Engine::{self, Sglang, Tgi, Vllm};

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
    Finished,
    /// TGI's, which `Finished` leaves out.
    Failed,
    PrefixHits,
    PrefixQueries,
    Preemptions,
    Accepted,
    Drafted,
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
    Histogram(&'static str, &'static str),
}

impl Figure {
    pub fn shape(self) -> Shape {
        use Figure::*;
        match self {
            Running | Waiting | Swapped | Retracted | KvUsage | KvTokens | CacheConfig | PrefixHitRate
            | AcceptanceRate | AcceptedLength => Shape::Gauge,
            PromptTokens | GenerationTokens | Finished | Failed | PrefixHits | PrefixQueries | Preemptions
            | Accepted | Drafted => Shape::Counter,
            Ttft => Shape::Histogram("ttft", "s"),
            Itl => Shape::Histogram("itl", "s"),
            Tpot => Shape::Histogram("tpot", "s"),
            TimePerToken => Shape::Histogram("time_per_token_with_prefill", "s"),
            E2e => Shape::Histogram("e2e", "s"),
            Queue => Shape::Histogram("queue", "s"),
            Prefill => Shape::Histogram("prefill", "s"),
            Decode => Shape::Histogram("decode", "s"),
            Stage => Shape::Histogram("stage", "s"),
            Batch => Shape::Histogram("batch", "s"),
            PromptLength => Shape::Histogram("prompt_tokens", "tokens"),
            OutputLength => Shape::Histogram("output_tokens", "tokens"),
            ComputedLength => Shape::Histogram("uncached_prompt_tokens", "tokens"),
        }
    }

    /// The label by which its series are kept apart. They are added up over all others.
    pub fn split_by(self) -> Option<&'static str> {
        match self {
            Self::Finished => Some("finished_reason"),
            Self::Ttft => Some("is_streaming"),
            Self::Stage => Some("stage"),
            Self::Batch => Some("method"),
            _ => None,
        }
    }

    /// Whether a busy server can lack it, because it appears with the first event that it counts.
    pub fn can_appear_late(self) -> bool {
        matches!(self, Self::Failed | Self::PrefixHits | Self::Preemptions | Self::Stage | Self::Batch)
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
    (Sglang, Figure::PrefixHits, &["cached_tokens"]),
    (Sglang, Figure::Ttft, &["time_to_first_token_seconds"]),
    (Sglang, Figure::Itl, &["inter_token_latency_seconds", "time_per_output_token_seconds"]),
    (Sglang, Figure::E2e, &["e2e_request_latency_seconds"]),
    (Sglang, Figure::Queue, &["queue_time_seconds"]),
    (Sglang, Figure::Stage, &["per_stage_req_latency_seconds"]),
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
];

/// Which part of a series a sample is.
#[derive(Clone, Copy)]
pub enum Part {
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
    pub part: Part,
}

pub fn meaning(sample_name: &str) -> Option<Meaning> {
    static BY_NAME: LazyLock<[HashMap<String, Meaning>; 3]> = LazyLock::new(|| {
        let mut by_name: [HashMap<_, _>; 3] = Default::default();
        for &(engine, figure, names) in NAMES {
            for (preference, name) in names.iter().enumerate() {
                for &(suffix, part) in suffixes(figure.shape()) {
                    by_name[engine as usize]
                        .insert([name, suffix].concat(), Meaning { engine, figure, preference, part });
                }
            }
        }
        by_name
    });
    let (engine, name) = Engine::of(sample_name)?;
    BY_NAME[engine as usize].get(name).copied()
}

fn suffixes(shape: Shape) -> &'static [(&'static str, Part)] {
    match shape {
        Shape::Gauge => &[("", Part::Value)],
        Shape::Counter => &[("", Part::Value), ("_total", Part::Value), ("_created", Part::Created)],
        Shape::Histogram(..) => {
            &[("_sum", Part::Value), ("_count", Part::Count), ("_bucket", Part::Bucket), ("_created", Part::Created)]
        }
    }
}
