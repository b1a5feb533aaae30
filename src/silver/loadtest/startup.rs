//! `silver_startup_iterations`, from `vllm bench startup`.

use std::collections::BTreeSet;

use anyhow::Result;

use super::json::{Json, parsed};
use super::labels::{Hardware, other_tags};
use crate::digest;
use crate::formats::loadtest::harness::HarnessResult;
use crate::formats::loadtest::kind;
use crate::step::{Build, Inputs, SourceFile, Step};
use crate::table::{Output, Text, View, table};

table! {
    /// One row per iteration of `vllm bench startup`. Its clock covers building the engine in a new process: not the
    /// image pull, the container's start or HTTP readiness.
    pub struct StartupIteration in "silver_startup_iterations", Whole, key(run_id, phase, iteration) {
        /// A digest of the result's content.
        run_id: Text,
        /// `cold` (empty vLLM and compile caches) or `warm`.
        phase: Text,
        /// Its position in the phase, from 0.
        iteration: i64,
        /// The `model` tag: the file names none.
        model: Option<Text>,
        /// The `engine` tag, or `vllm`.
        engine: Text,
        /// The GPU, from a tag.
        gpu_model: Option<Text>,
        /// How many GPUs, from a tag.
        gpu_count: Option<i64>,
        /// The other tags, as a JSON object.
        tags: Text,
        /// The whole startup.
        startup_s: Option<f64>,
        /// The part of it spent compiling.
        compilation_s: Option<f64>,
        /// The part of it spent compiling a multimodal encoder.
        encoder_compilation_s: Option<f64>,
        /// The landed file.
        source_file: Text,
        /// The sha256 of that version of the file.
        source_sha256: Text,
        /// The line on which the result starts.
        source_line: Option<i64>,
    }
}

pub const STEP: Step = Step {
    name: "startup_iterations",
    version: 1,
    reads: &[HarnessResult::TABLE],
    writes: &[StartupIteration::TABLE],
    build: Build::Whole(build),
};

fn build(inputs: &Inputs, output: &mut Output) -> Result<()> {
    let mut seen = BTreeSet::new();
    inputs.scan_files::<HarnessResult>(|file, results| {
        for row in results.filter(|row| row.kind == kind::VLLM_STARTUP) {
            let result = parsed(&row.result_json);
            let run_id = digest::short(&Json(&result).canonical());
            if seen.insert(run_id.clone()) {
                let shared =
                    StartupIteration { run_id: run_id.into(), source_line: row.source_line, ..tagged(file, output) };
                write_iterations(Json(&result), &shared, output);
            }
        }
        Ok(())
    })
}

fn tagged(file: &SourceFile, output: &mut Output) -> StartupIteration {
    let hardware = Hardware::of(&file.tags, &mut |error| output.problem(&file.path, None, error));
    StartupIteration {
        model: file.tag("model"),
        engine: hardware.engine.unwrap_or(kind::VLLM.into()),
        gpu_model: hardware.gpu_model,
        gpu_count: hardware.gpu_count,
        tags: other_tags(&file.tags),
        source_file: file.path.clone(),
        source_sha256: file.sha256.clone(),
        ..StartupIteration::default()
    }
}

fn write_iterations(result: Json, shared: &StartupIteration, output: &mut Output) {
    for phase in ["cold", "warm"] {
        for (iteration, startup) in (0..).zip(result.at(&format!("{phase}_startup_times")).items()) {
            if startup.number().is_none() {
                let cause =
                    format!("item {iteration} of `{phase}_startup_times` is {}, not a number of seconds", startup.0);
                output.problem(&shared.source_file, None, cause);
            }
            let part = |name: &str| result.at(&format!("{phase}_{name}_times.{iteration}")).number();
            output.push(&StartupIteration {
                phase: phase.into(),
                iteration,
                startup_s: startup.number(),
                compilation_s: part("compilation"),
                encoder_compilation_s: part("encoder_compilation"),
                ..shared.clone()
            });
        }
    }
}
