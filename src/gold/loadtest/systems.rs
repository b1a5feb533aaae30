//! `gold_systems`: what was measured.

use std::collections::BTreeMap;

use anyhow::Result;
use itertools::Itertools;

use crate::formats::Tags;
use crate::silver::identity::keys;
use crate::silver::loadtest::summaries::Summary;
use crate::step::{Build, Inputs, Lineage, Step};
use crate::table::{Output, Text, View, table};

table! {
    /// One row per system that was load-tested: a model and how it is served. All its commits are one system.
    pub struct SystemRow in "gold_systems", Whole, key(system_id) {
        /// The model, in one spelling.
        model: Option<Text>,
        /// The model without an ending such as `-AWQ`: equal for rivals.
        model_family: Option<Text>,
        /// A short name, which says what sets it apart from its rivals.
        system: Text,
        /// Stays the same when rivals are landed.
        system_id: Text,
        /// The evidence that sets it apart, strongest first: `tag`, `server`, `metadata`, `path`. `model` if no more was needed.
        identified_by: Text,
        /// The serving engine.
        engine: Option<Text>,
        /// The GPU.
        gpu_model: Option<Text>,
        /// The GPUs of one replica.
        gpu_count: Option<i64>,
        /// The other tags about the system that all its runs have, as a JSON object of texts.
        tags: Text,
        /// Its runs.
        n_runs: i64,
        /// Its workloads.
        n_workloads: i64,
        /// Its different loads, over all workloads.
        n_loads: i64,
        /// Its commits; 0 if no run has a `commit` tag.
        n_commits: i64,
        /// The fewest runs at one commit, workload and load.
        n_repeats_min: i64,
        /// The most.
        n_repeats_max: i64,
        /// The workloads' names.
        workloads: Vec<Text>,
        /// The loads in words, the lowest first.
        loads: Vec<Text>,
        /// What the landed paths of its runs have in common, with `*` for the rest.
        paths: Text,
        /// True if only offline benchmarks measured it.
        is_offline: bool,
    }
}

pub const STEP: Step = Step {
    name: "systems",
    version: 2,
    reads: &[Summary::TABLE],
    writes: &[SystemRow::TABLE],
    lineage: &[Lineage::Join { table: SystemRow::TABLE, from: Summary::TABLE, on: &["system_id"], role: "runs" }],
    build: Build::Whole(build),
};

fn build(inputs: &Inputs, output: &mut Output) -> Result<()> {
    let runs = inputs.rows::<Summary>()?;
    let mut systems = BTreeMap::<_, Vec<&Summary>>::new();
    for run in &runs {
        systems.entry((&run.model_family, &run.system, &run.system_id)).or_default().push(run);
    }
    for runs in systems.values() {
        output.push(&row(runs)?);
    }
    Ok(())
}

fn row(runs: &[&Summary]) -> Result<SystemRow> {
    let repeats = runs.iter().counts_by(|run| (&run.commit, &run.workload, run.load()));
    let workloads = runs.iter().filter_map(|run| run.workload.clone()).sorted().dedup().collect_vec();
    let loads = loads(runs);
    Ok(SystemRow {
        model: runs[0].model.clone(),
        model_family: runs[0].model_family.clone(),
        system: runs[0].system.clone(),
        system_id: runs[0].system_id.clone(),
        identified_by: runs[0].identified_by.clone(),
        engine: shared(runs, |run| run.engine.clone()),
        gpu_model: shared(runs, |run| run.gpu_model.clone()),
        gpu_count: shared(runs, |run| run.gpu_count),
        tags: serde_json::to_string(&shared_tags(runs)?)?.into(),
        n_runs: runs.len() as i64,
        n_workloads: workloads.len() as i64,
        n_loads: loads.len() as i64,
        n_commits: runs.iter().filter_map(|run| run.commit.as_ref()).unique().count() as i64,
        n_repeats_min: repeats.values().min().copied().unwrap_or(0) as i64,
        n_repeats_max: repeats.values().max().copied().unwrap_or(0) as i64,
        workloads,
        loads,
        paths: shared_path(runs),
        is_offline: runs.iter().all(|run| run.is_offline),
    })
}

fn shared<T: PartialEq>(runs: &[&Summary], value: fn(&Summary) -> Option<T>) -> Option<T> {
    runs.iter().map(|run| value(run)).all_equal_value().ok()?
}

fn loads(runs: &[&Summary]) -> Vec<Text> {
    // The bits of numbers above 0 sort as the numbers do.
    let size = |run: &&&Summary| {
        (run.request_rate.unwrap_or(f64::INFINITY).to_bits(), run.max_concurrency.unwrap_or(i64::MAX))
    };
    runs.iter().sorted_by_key(size).filter_map(|run| run.load()).unique().map(Text::from).collect()
}

fn shared_tags(runs: &[&Summary]) -> Result<Tags> {
    let mut shared: Tags = serde_json::from_str(&runs[0].tags)?;
    shared.retain(|key, _| keys::is_of_the_system(key) && !keys::OF_A_NAME.contains(&key.as_str()));
    for tags in runs.iter().map(|run| &run.tags).dedup() {
        let tags: Tags = serde_json::from_str(tags)?;
        shared.retain(|key, value| tags.get(key) == Some(value));
    }
    Ok(shared)
}

fn shared_path(runs: &[&Summary]) -> Text {
    let paths = runs.iter().map(|run| run.source_file.as_str());
    let (first, last) = paths.minmax().into_option().unwrap_or_default();
    if first == last {
        return first.into();
    }
    let start: String = first.chars().zip(last.chars()).take_while(|(a, b)| a == b).map(|(a, _)| a).collect();
    format!("{start}*").into()
}
