//! Gives runs their tags, and tells one system from another.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::draft::Draft;
use super::harness::pulse;
use super::summaries::Summary;
use crate::digest;
use crate::formats::Tags;
use crate::formats::loadtest::{folder_of, kind};
use crate::lake::FileId;
use crate::silver::tags::{gpu_count, number, price_per_hr_usd};
use crate::step::Inputs;
use crate::table::{Output, Text};

/// Tags that have a column of their own, and are not repeated in `tags`.
const COLUMN_TAGS: [&str; 4] = ["engine", "gpu_model", "gpu_count", "price_per_hr_usd"];
/// Tags about the load, the workload, the repeat or the price, which do not make another system.
const NOT_OF_THE_SYSTEM: &str = "run run_number run_id repeat trial iteration seed date time timestamp \
    rate qps rps request_rate concurrency max_concurrency num_prompts \
    input_len output_len isl osl random_input_len random_output_len dataset dataset_name planned_output_tokens \
    model system price_per_hr_usd price_per_gpu_hr_usd";

pub fn is_of_the_system(tag: &str) -> bool {
    !NOT_OF_THE_SYSTEM.split(' ').contains(&tag)
}

/// What tags say of the hardware.
#[derive(Default)]
pub struct Hardware {
    pub engine: Option<Text>,
    pub gpu_model: Option<Text>,
    pub gpu_count: Option<i64>,
}

impl Hardware {
    pub fn of(tags: &Tags, complain: &mut dyn FnMut(anyhow::Error)) -> Self {
        Self {
            engine: tags.get("engine").map(Text::new),
            gpu_model: tags.get("gpu_model").map(Text::new),
            gpu_count: gpu_count(tags).map_err(complain).ok().flatten(),
        }
    }
}

pub fn other_tags(tags: &Tags) -> Text {
    let others: Tags = tags.clone().into_iter().filter(|(key, _)| !COLUMN_TAGS.contains(&key.as_str())).collect();
    serde_json::to_string(&others).expect("a map of texts serialises").into()
}

/// The runs with their tags. A landing's tags win over a harness's metadata.
pub fn labelled(inputs: &Inputs, drafts: Vec<Draft>, output: &mut Output) -> Vec<Summary> {
    let mut complaints = BTreeSet::new();
    let (mut runs, mut traits) = (Vec::new(), Vec::new());
    for Draft { mut run, metadata, looked_up: mut tags, .. } in drafts {
        tags.extend(metadata);
        let path = run.source_file.clone();
        if let Some(file) = inputs.files.get(&FileId { path: path.clone(), sha256: run.source_sha256.clone() }) {
            if file.tags.contains_key("price_per_gpu_hr_usd") {
                tags.remove("price_per_hr_usd");
            }
            tags.extend(file.tags.clone());
        }
        apply(&mut run, &tags, &mut |error| complaints.extend([(path.clone(), error.to_string())]));
        tags.retain(|key, _| is_of_the_system(key));
        run.system_id = digest::short(&(&run.system, &run.served_model, unnamed_origin(&run), &tags)).into();
        runs.push(run);
        traits.push(tags);
    }
    for (path, cause) in complaints {
        output.problem(&path, None, cause);
    }
    name_systems(&mut runs, &traits);
    runs
}

fn apply(run: &mut Summary, tags: &Tags, complain: &mut dyn FnMut(anyhow::Error)) {
    let text = |key: &str| tags.get(key).map(Text::new);
    Hardware { engine: run.engine, gpu_model: run.gpu_model, gpu_count: run.gpu_count } = Hardware::of(tags, complain);
    run.price_per_hr_usd = price_per_hr_usd(tags, run.gpu_count).map_err(&mut *complain).ok().flatten();
    let planned = number(tags, "planned_output_tokens", "a number above 0", |tokens| tokens > 0.0);
    run.planned_output_tokens = planned.map_err(complain).ok().flatten().or(run.planned_output_tokens);
    run.served_model = run.served_model.take().or(text("model"));
    run.dataset = run.dataset.take().or(text("dataset")).or(text("dataset_name"));
    run.system = text("system").unwrap_or(run.system.clone());
    run.commit = text("commit");
    run.tags = other_tags(tags);
}

/// With neither a name nor a model, only its place says which system a run measured: the file if the harness appends
/// to it, and otherwise the folder.
fn unnamed_origin(run: &Summary) -> Option<&str> {
    let appends = [kind::SGLANG, pulse::HARNESS].contains(&run.harness.as_str());
    let origin = if appends { &run.source_file } else { folder_of(&run.source_file) };
    (run.system.is_empty() && run.served_model.is_none()).then_some(origin)
}

/// Names each unnamed system by its model, and by the tags in which systems of that model differ. The commit is left
/// out, so that a system keeps its name over time.
fn name_systems(runs: &mut [Summary], traits: &[Tags]) {
    let unnamed = runs.iter_mut().zip(traits).filter(|(run, _)| run.system.is_empty());
    let base_name = |run: &Summary| run.served_model.clone().or(unnamed_origin(run).map(Text::new)).unwrap_or_default();
    for (base, group) in unnamed.into_group_map_by(|(run, _)| base_name(run)) {
        let setups = group.iter().map(|(_, tags)| *tags).unique().collect_vec();
        let differs = |key: &&String| *key != "commit" && !setups.iter().map(|tags| tags.get(*key)).all_equal();
        let keys = setups.iter().flat_map(|tags| tags.keys()).unique().filter(differs).sorted().collect_vec();
        for (run, tags) in group {
            let marks = keys.iter().filter_map(|&key| Some(format!("{key}={}", tags.get(key)?))).join(", ");
            run.system = if marks.is_empty() { base.clone() } else { format!("{base} ({marks})").into() };
        }
    }
}
