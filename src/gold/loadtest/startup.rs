//! `gold_startup_times`: how long vLLM takes to build its engine, with empty caches and with full ones.

use anyhow::Result;

use crate::silver::loadtest::startup::StartupIteration;
use crate::stats::Sample;
use crate::step::{Build, Inputs, Lineage, Step};
use crate::table::{Output, Text, View, table};

table! {
    /// One row per phase of a `vllm bench startup` result. It has only a few iterations, so there is no tail percentile.
    pub struct StartupTime in "gold_startup_times", Whole, key(run_id, phase) {
        /// The result in `silver_startup_iterations`.
        run_id: Text,
        /// The `model` tag.
        model: Option<Text>,
        /// The engine.
        engine: Text,
        /// The GPU.
        gpu_model: Option<Text>,
        /// `cold` (empty vLLM and compile caches) or `warm`.
        phase: Text,
        /// Iterations.
        n: i64,
        /// The median startup.
        startup_s_p50: Option<f64>,
        /// The mean startup.
        startup_s_mean: Option<f64>,
        /// The fastest.
        startup_s_min: Option<f64>,
        /// The slowest.
        startup_s_max: Option<f64>,
        /// The median time spent compiling, which is part of the startup.
        compilation_s_p50: Option<f64>,
        /// The median time spent compiling a multimodal encoder.
        encoder_compilation_s_p50: Option<f64>,
        /// The landed file.
        source_file: Text,
    }
}

pub const STEP: Step = Step {
    name: "startup_times",
    version: 1,
    reads: &[StartupIteration::TABLE],
    writes: &[StartupTime::TABLE],
    lineage: &[Lineage::Join {
        table: StartupTime::TABLE,
        from: StartupIteration::TABLE,
        on: StartupTime::TABLE.key,
        role: "iterations",
    }],
    build: Build::Whole(build),
};

fn build(inputs: &Inputs, output: &mut Output) -> Result<()> {
    for phase in inputs.rows::<StartupIteration>()?.chunk_by(|a, b| (&a.run_id, &a.phase) == (&b.run_id, &b.phase)) {
        let sample = |figure: fn(&StartupIteration) -> Option<f64>| phase.iter().map(figure).collect::<Sample>();
        let (first, startup) = (phase[0].clone(), sample(|row| row.startup_s));
        output.push(&StartupTime {
            run_id: first.run_id,
            model: first.model,
            engine: first.engine,
            gpu_model: first.gpu_model,
            phase: first.phase,
            n: startup.count() as i64,
            startup_s_p50: startup.median(),
            startup_s_mean: startup.mean(),
            startup_s_min: startup.min(),
            startup_s_max: startup.max(),
            compilation_s_p50: sample(|row| row.compilation_s).median(),
            encoder_compilation_s_p50: sample(|row| row.encoder_compilation_s).median(),
            source_file: first.source_file,
        });
    }
    Ok(())
}
