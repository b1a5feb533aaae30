//! What is being compared, and so need not be equal between partners.

use crate::condition::Condition;
use crate::silver::identity::keys;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subject {
    Model,
    /// Whole systems, or their GPUs.
    System,
    Workload,
    Load,
    Rate,
    Concurrency,
    Burstiness,
    /// Files, commits, or any other tag.
    Other,
}

impl Subject {
    /// That of the columns by which both sides are picked.
    pub fn of(base: Option<&Condition>, new: Option<&Condition>) -> Self {
        match (base.map(Self::of_column), new.map(Self::of_column)) {
            (Some(base), Some(new)) if base == new => base,
            _ => Self::Other,
        }
    }

    fn of_column(condition: &Condition) -> Self {
        match keys::canonical(&condition.column, &condition.value) {
            "model" | "served_model" | "model_family" => Self::Model,
            "system" | "system_id" | "tp" | "pp" | "dp" => Self::System,
            "gpu_model" | "gpu_label" | "gpu_tier" | "gpu_memory_gib" | "gpu_count" => Self::System,
            "workload" | "dataset" | "dataset_name" => Self::Workload,
            "planned_prompt_tokens" | "asked_prompt_tokens" | "prompt_tokens_mean" => Self::Workload,
            "planned_output_tokens" | "asked_output_tokens" | "output_tokens_mean" => Self::Workload,
            key if keys::OF_THE_PROMPT.contains(&key) || keys::OF_THE_OUTPUT.contains(&key) => Self::Workload,
            "load" | "phase" => Self::Load,
            "request_rate" | "is_unbounded" | "ramp_strategy" => Self::Rate,
            "max_concurrency" => Self::Concurrency,
            "burstiness" => Self::Burstiness,
            _ => Self::Other,
        }
    }
}
