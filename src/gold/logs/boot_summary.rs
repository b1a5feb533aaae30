//! Like boots, side by side.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use crate::silver::identity::{BootSystem, Model};
use crate::silver::logs::boots::table::{LoggedBoot, Outcome};
use crate::stats::Sample;
use crate::step::pick::{Rows, such_that};
use crate::step::{Build, Inputs, Lineage, Step, Tracer};
use crate::table::{Output, Text, View, table};

table! {
    /// One row per engine version, model, GPU and state of the compile cache, most boots first. Medians are over the
    /// boots that got ready, each column on its own, so they need not add up.
    pub struct BootSummary in "gold_engine_boot_summary", Whole,
        key(engine, engine_version, model, gpu_model, gpu_memory_gib, tensor_parallel_size, compile_cache_hit) {
        /// The engine, such as `vllm`.
        engine: Option<Text>,
        /// Its version.
        engine_version: Option<Text>,
        /// The model, after aliases. Spellings of one path are one model, which has that of its first boot.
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
    version: 2,
    reads: &[LoggedBoot::TABLE],
    writes: &[BootSummary::TABLE],
    lineage: &[Lineage::Code(BootSummary::TABLE, boots_behind)],
    build: Build::Whole(build),
};

/// What the boots of one row have in common.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Likeness {
    system: BootSystem,
    compile_cache_hit: Option<bool>,
}

impl Likeness {
    fn of_boot(boot: &LoggedBoot) -> Self {
        Self { system: BootSystem::of(boot), compile_cache_hit: boot.compile_cache_hit }
    }

    fn of_row(row: BootSummary) -> Self {
        let system = BootSystem {
            engine: row.engine,
            engine_version: row.engine_version,
            model: row.model.as_deref().map(Model::spelt),
            gpu_model: row.gpu_model,
            gpu_memory_gib: row.gpu_memory_gib,
            tensor_parallel_size: row.tensor_parallel_size,
        };
        Self { system, compile_cache_hit: row.compile_cache_hit }
    }
}

#[derive(Default)]
struct LikeBoots {
    n_ready: i64,
    n_failed: i64,
    n_incomplete: i64,
    launch_to_ready: Sample,
    model_load: Sample,
    warmup: Sample,
    compile: Sample,
    graph_capture: Sample,
    other: Sample,
}

impl LikeBoots {
    fn add(&mut self, boot: &LoggedBoot) {
        match boot.outcome {
            Outcome::Failed => self.n_failed += 1,
            Outcome::Incomplete => self.n_incomplete += 1,
            Outcome::Ready => {
                self.n_ready += 1;
                self.launch_to_ready.add(boot.launch_to_ready_s);
                self.model_load.add(boot.model_load_s);
                self.warmup.add(boot.warmup_s);
                self.compile.add(boot.compile_s);
                self.graph_capture.add(boot.graph_capture_s);
                self.other.add(boot.other_s);
            }
        }
    }
}

fn build(inputs: &Inputs, output: &mut Output) -> Result<()> {
    let mut by_likeness = BTreeMap::<Likeness, LikeBoots>::new();
    inputs.scan(|boot: LoggedBoot| by_likeness.entry(Likeness::of_boot(&boot)).or_default().add(&boot))?;
    let mut rows = Vec::from_iter(by_likeness.into_iter().map(|(likeness, boots)| row(likeness, &boots)));
    rows.sort_by_key(|row| Reverse(row.n_ready + row.n_failed + row.n_incomplete));
    for row in &rows {
        output.push(row);
    }
    Ok(())
}

fn row(likeness: Likeness, boots: &LikeBoots) -> BootSummary {
    let system = likeness.system;
    BootSummary {
        engine: system.engine,
        engine_version: system.engine_version,
        model: system.model.map(|model| model.written),
        gpu_model: system.gpu_model,
        gpu_memory_gib: system.gpu_memory_gib,
        tensor_parallel_size: system.tensor_parallel_size,
        compile_cache_hit: likeness.compile_cache_hit,
        n_ready: boots.n_ready,
        n_failed: boots.n_failed,
        n_incomplete: boots.n_incomplete,
        n_timed: boots.launch_to_ready.count().cast_signed(),
        launch_to_ready_s_p50: boots.launch_to_ready.median(),
        launch_to_ready_s_max: boots.launch_to_ready.max(),
        model_load_s_p50: boots.model_load.median(),
        warmup_s_p50: boots.warmup.median(),
        compile_s_p50: boots.compile.median(),
        graph_capture_s_p50: boots.graph_capture.median(),
        other_s_p50: boots.other.median(),
    }
}

fn boots_behind(tracer: &mut dyn Tracer, rows: &Rows) -> Result<()> {
    let wanted = BTreeSet::from_iter(rows.typed()?.into_iter().map(Likeness::of_row));
    tracer.follow(LoggedBoot::TABLE, "boots", &such_that(|boot| wanted.contains(&Likeness::of_boot(boot))))
}
