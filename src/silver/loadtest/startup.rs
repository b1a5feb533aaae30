//! `silver_startup_iterations`, from `vllm bench startup`.

use std::collections::BTreeSet;

use anyhow::Result;

use super::labels::other_tags;
use crate::digest;
use crate::formats::loadtest::bronze::HarnessResult;
use crate::formats::loadtest::harness::{Mapping, ReportedStartup};
use crate::formats::loadtest::harnesses;
use crate::formats::loadtest::lookup::{Json, parsed};
use crate::silver::tags::gpu_count;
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
    lineage: &[],
    build: Build::Whole(build),
};

fn build(inputs: &Inputs, output: &mut Output) -> Result<()> {
    let mut seen = BTreeSet::new();
    inputs.scan_files::<HarnessResult>(|file, results| {
        for row in results {
            let Some(harness) = harnesses::named(&row.kind) else { continue };
            let Mapping::Startups(read) = harness.mapping else { continue };
            let result = parsed(&row.result_json);
            let run_id = digest::short(&Json(&result).canonical());
            if !seen.insert(run_id.clone()) {
                continue;
            }
            let shared =
                StartupIteration { run_id: run_id.into(), source_line: row.source_line, ..tagged(file, output) };
            for startup in read(Json(&result)) {
                write_iteration(startup, shared.clone(), output);
            }
        }
        Ok(())
    })
}

fn tagged(file: &SourceFile, output: &mut Output) -> StartupIteration {
    let gpu_count = gpu_count(&file.tags).unwrap_or_else(|error| {
        output.problem(&file.path, None, error);
        None
    });
    StartupIteration {
        model: file.tag("model"),
        engine: file.tag("engine").unwrap_or_default(),
        gpu_model: file.tag("gpu_model"),
        gpu_count,
        tags: other_tags(&file.tags),
        source_file: file.path.clone(),
        source_sha256: file.sha256.clone(),
        ..StartupIteration::default()
    }
}

fn write_iteration(startup: ReportedStartup, mut row: StartupIteration, output: &mut Output) {
    if row.engine.is_empty() {
        row.engine = startup.engine.into();
    }
    match startup.startup_s {
        Ok(seconds) => row.startup_s = Some(seconds),
        Err(error) => output.problem(&row.source_file, None, error),
    }
    output.push(&StartupIteration {
        phase: startup.phase.into(),
        iteration: startup.iteration,
        compilation_s: startup.compilation_s,
        encoder_compilation_s: startup.encoder_compilation_s,
        ..row
    });
}
