//! The engines whose logs are read.

use super::engine::Engine;
use crate::listing::listed;

listed! {
    /// In the order in which their layouts are tried.
    ENGINES: Engine = ENGINE of [
        vllm,
        sglang,
        llamacpp,
        tgi,
    ]
}

/// The engine of an `engine` column.
pub fn named(name: &str) -> Option<&'static Engine> {
    ENGINES.iter().copied().find(|engine| engine.name == name)
}

/// The engine that a label such as `worker-vllm` speaks of.
pub fn mentioned_in(label: &str) -> Option<&'static Engine> {
    let label = label.to_lowercase();
    ENGINES.iter().copied().find(|engine| label.contains(engine.name))
}
