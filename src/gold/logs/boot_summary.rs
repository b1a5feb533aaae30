//! Like boots, side by side.

use std::collections::BTreeMap;

use anyhow::Result;

use super::engine_boots::{EngineBoot, FAILED, INCOMPLETE, READY};
use crate::stats::Sample;
use crate::step::{Build, Inputs, Step};
use crate::table::{Output, Text, View, table};

table! {
    /// One row per engine version, model, GPU and state of the compile cache, most boots first. Medians are over the
    /// boots that got ready, each column on its own, so they need not add up.
    pub struct BootSummary in "gold_engine_boot_summary", Whole,
        key(engine, engine_version, model, gpu_model, gpu_memory_gib, tensor_parallel_size, compile_cache_hit) {
        /// `vllm` or `sglang`.
        engine: Option<Text>,
        /// Its version.
        engine_version: Option<Text>,
        /// The model as the logs name it.
        model: Option<Text>,
        /// The logs' `gpu_model` tag.
        gpu_model: Option<Text>,
        /// One GPU's memory, to the nearest GiB.
        gpu_memory_gib: Option<i64>,
        /// How many GPUs share the model's layers.
        tensor_parallel_size: Option<i64>,
        /// Whether all compiled graphs came from the cache.
        compile_cache_hit: Option<bool>,
        /// Boots that got ready.
        n_ready: i64,
        /// Boots that failed.
        n_failed: i64,
        /// Boots whose log shows neither.
        n_incomplete: i64,
        /// Ready boots whose log has the launch too.
        n_timed: i64,
        /// The median from launch to ready.
        launch_to_ready_s_p50: Option<f64>,
        /// The longest.
        launch_to_ready_s_max: Option<f64>,
        /// Loading the model, with download and weights.
        model_load_s_p50: Option<f64>,
        /// Compiling, profiling and graph capture.
        warmup_s_p50: Option<f64>,
        /// Of that, compiling.
        compile_s_p50: Option<f64>,
        /// Of that, graph capture.
        graph_capture_s_p50: Option<f64>,
        /// The rest, such as imports and starting processes.
        other_s_p50: Option<f64>,
    }
}

pub const STEP: Step = Step {
    name: "engine_boot_summary",
    version: 1,
    reads: &[EngineBoot::TABLE],
    writes: &[BootSummary::TABLE],
    build: Build::Whole(build),
};

/// The card, its memory, and how many share the model.
type Gpus = (Option<Text>, Option<i64>, Option<i64>);

fn key(boot: &EngineBoot) -> (Option<Text>, Option<Text>, Option<Text>, Gpus, Option<bool>) {
    let gpus = (boot.gpu_model.clone(), boot.gpu_memory_gib.map(|gib| gib.round() as i64), boot.tensor_parallel_size);
    (boot.engine.clone(), boot.engine_version.clone(), boot.model.clone(), gpus, boot.compile_cache_hit)
}

impl BootSummary {
    pub fn is_over(&self, boot: &EngineBoot) -> bool {
        let row = self.clone();
        let gpus = (row.gpu_model, row.gpu_memory_gib, row.tensor_parallel_size);
        key(boot) == (row.engine, row.engine_version, row.model, gpus, row.compile_cache_hit)
    }
}

#[derive(Default)]
struct Group {
    n_by_outcome: BTreeMap<Text, i64>,
    launch_to_ready: Sample,
    model_load: Sample,
    warmup: Sample,
    compile: Sample,
    graph_capture: Sample,
    other: Sample,
}

fn build(inputs: &Inputs, output: &mut Output) -> Result<()> {
    let mut groups = BTreeMap::<_, Group>::new();
    inputs.scan(|boot: EngineBoot| {
        let group = groups.entry(key(&boot)).or_default();
        if boot.outcome == READY {
            group.launch_to_ready.add(boot.launch_to_ready_s);
            group.model_load.add(boot.model_load_s);
            group.warmup.add(boot.warmup_s);
            group.compile.add(boot.compile_s);
            group.graph_capture.add(boot.graph_capture_s);
            group.other.add(boot.other_s);
        }
        *group.n_by_outcome.entry(boot.outcome).or_default() += 1;
    })?;
    let mut groups = Vec::from_iter(groups);
    groups.sort_by_key(|(_, group)| -group.n_by_outcome.values().sum::<i64>());
    for ((engine, engine_version, model, gpus, compile_cache_hit), group) in groups {
        let (gpu_model, gpu_memory_gib, tensor_parallel_size) = gpus;
        let count = |outcome: &str| group.n_by_outcome.get(outcome).copied().unwrap_or(0);
        output.push(&BootSummary {
            engine,
            engine_version,
            model,
            gpu_model,
            gpu_memory_gib,
            tensor_parallel_size,
            compile_cache_hit,
            n_ready: count(READY),
            n_failed: count(FAILED),
            n_incomplete: count(INCOMPLETE),
            n_timed: group.launch_to_ready.count().cast_signed(),
            launch_to_ready_s_p50: group.launch_to_ready.median(),
            launch_to_ready_s_max: group.launch_to_ready.max(),
            model_load_s_p50: group.model_load.median(),
            warmup_s_p50: group.warmup.median(),
            compile_s_p50: group.compile.median(),
            graph_capture_s_p50: group.graph_capture.median(),
            other_s_p50: group.other.median(),
        });
    }
    Ok(())
}
