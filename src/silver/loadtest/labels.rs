//! Builds `silver_sweep_summaries`: gives runs their tags, and asks `identity` which system and workload each measured.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use itertools::Itertools;

use super::conflicts::TagConflict;
use super::draft::Draft;
use super::implied;
use super::logged::hear_logs;
use super::summaries::Summary;
use super::twins::table::Twin;
use super::unlabelled::{self, RunClaims, UNLABELLED, from_json, to_json};
use crate::formats::Tags;
use crate::project::Analysis;
use crate::seeds::coldstart::GpuLabel;
use crate::silver::identity::evidence::{Evidence, Length, Shape};
use crate::silver::identity::{self, Identity, Model, keys};
use crate::silver::served::RunServer;
use crate::silver::tags::{gpu_count, number, price_per_hr_usd};
use crate::step::pick::{self, Rows};
use crate::step::{Build, Inputs, Lineage, Step, Tracer};
use crate::table::{Output, Text, View};

pub const STEP: Step = Step {
    name: "sweep_summaries",
    version: 6,
    reads: &[UNLABELLED, RunClaims::TABLE, RunServer::TABLE],
    writes: &[Summary::TABLE, TagConflict::TABLE],
    lineage: &[
        Lineage::Code(Summary::TABLE, follow_gpu_labels),
        Lineage::Join { table: Summary::TABLE, from: Twin::TABLE, on: &["run_id"], role: "other reports of the runs" },
        Lineage::Join { table: Summary::TABLE, from: RunServer::TABLE, on: &["run_id"], role: "servers' logs" },
    ],
    build: Build::Whole(build),
};

/// Tags that have a column of their own, and are not repeated in `tags`.
const COLUMN_TAGS: [&str; 4] = ["engine", "gpu_model", "gpu_count", "price_per_hr_usd"];

pub fn other_tags(tags: &Tags) -> Text {
    to_json(&tags.clone().into_iter().filter(|(key, _)| !COLUMN_TAGS.contains(&key.as_str())).collect())
}

/// Tags that cannot be used, each said once for its file.
#[derive(Default)]
pub struct Complaints(BTreeSet<(Text, String)>);

impl Complaints {
    fn usable<T>(&mut self, run: &Summary, value: Result<Option<T>>) -> Option<T> {
        value.unwrap_or_else(|error| {
            self.0.insert((run.source_file.clone(), error.to_string()));
            None
        })
    }

    pub fn report(self, output: &mut Output) {
        for (path, cause) in self.0 {
            output.problem(&path, None, cause);
        }
    }
}

fn build(inputs: &Inputs, output: &mut Output) -> Result<()> {
    let (mut runs, mut evidence) = (Vec::new(), Vec::new());
    for (mut run, claims) in unlabelled::read(inputs)? {
        let mut of_run = claimed_evidence(&run, &claims, &inputs.settings)?;
        implied::add_offline_lengths(&mut run, &mut of_run, &inputs.settings.systems);
        evidence.push(of_run);
        runs.push(run);
    }
    let mut servers: HashMap<_, _> =
        inputs.rows::<RunServer>()?.into_iter().map(|row| (row.run_id.clone(), row)).collect();
    let servers = runs.iter().map(|run| servers.remove(&run.run_id)).collect_vec();
    hear_logs(&mut evidence, &servers, &inputs.settings.systems)?;

    let mut complaints = Complaints::default();
    let identities = identity::identify(&evidence, &inputs.settings.systems);
    for ((run, evidence), identity) in runs.iter_mut().zip(&evidence).zip(identities) {
        apply(run, evidence, &identity, &mut complaints);
        output.push(run);
        for conflict in &identity.conflicts {
            output.push(&TagConflict::of(run, conflict));
        }
    }
    complaints.report(output);
    Ok(())
}

/// Fills in from tags what the file leaves out, and gathers what each witness says.
pub(super) fn hear(inputs: &Inputs, draft: Draft, complaints: &mut Complaints) -> (Summary, RunClaims) {
    let Draft {
        harness, mut run, metadata: told, looked_up: mut metadata, server, twin_paths, stated_for_twins, ..
    } = draft;
    metadata.extend(told);
    if !run.system.is_empty() {
        metadata.insert(keys::SYSTEM.into(), run.system.to_string());
    }
    let mut stated = inputs.file_tags(&run.source_file, &run.source_sha256).clone();
    stated.extend(stated_for_twins);
    if stated.contains_key("price_per_gpu_hr_usd") {
        metadata.remove("price_per_hr_usd");
    }

    let tags: Tags = metadata.clone().into_iter().chain(stated.clone()).collect();
    let text = |key: &str| tags.get(key).map(Text::new);
    let planned = number(&tags, "planned_output_tokens", "a number above 0", |tokens| tokens > 0.0);
    run.planned_output_tokens = complaints.usable(&run, planned).or(run.planned_output_tokens);
    run.served_model = run.served_model.take().or(text("model"));
    run.dataset = run.dataset.take().or(text("dataset")).or(text("dataset_name"));
    run.commit = text(keys::COMMIT);
    implied::add_request_rate(&mut run);

    let claims = RunClaims {
        run_id: run.run_id.clone(),
        is_appended: harness.traits.appends,
        twin_paths,
        stated: to_json(&stated),
        metadata: to_json(&metadata),
        server_tags: to_json(&server.tags),
        server_settings: to_json(&server.settings),
        boot: server.boot.map(Text::from),
    };
    (run, claims)
}

/// All that is known of a run but for its server's log.
pub fn claimed_evidence(run: &Summary, claims: &RunClaims, settings: &Analysis) -> Result<Evidence> {
    Ok(Evidence {
        is_appended: claims.is_appended,
        twin_paths: claims.twin_paths.clone(),
        stated: from_json(&claims.stated)?,
        server: from_json(&claims.server_tags)?,
        server_settings: from_json(&claims.server_settings)?,
        boot: claims.boot.as_ref().map(Text::to_string),
        metadata: from_json(&claims.metadata)?,
        ..own_evidence(run, settings)
    })
}

/// What a run's own columns say, with no witness heard.
pub fn own_evidence(run: &Summary, settings: &Analysis) -> Evidence {
    Evidence {
        path: run.telling_path(),
        model: run.served_model.as_ref().map(|served| Model::of(served, settings)),
        load: run.load().map(Text::from),
        rate: if run.is_unbounded == Some(true) { Some(f64::INFINITY) } else { run.request_rate },
        concurrency: run.max_concurrency.map(|limit| limit as f64),
        requests: run.num_requests.or(run.completed).map(|requests| requests as f64),
        shape: shape(run),
        started_at: run.started_at_utc,
        requests_per_s: run.requests_per_s,
        ttft_ms_p50: run.ttft_ms_p50,
        tpot_ms_p50: run.tpot_ms_p50,
        ..Evidence::default()
    }
}

fn shape(run: &Summary) -> Shape {
    Shape {
        name: None,
        dataset: run.dataset.clone(),
        prompt: Length { stated: run.planned_prompt_tokens.or(run.asked_prompt_tokens), mean: run.prompt_tokens_mean },
        output: Length { stated: run.planned_output_tokens.or(run.asked_output_tokens), mean: run.output_tokens_mean },
        completed: run.completed,
        failed_share: run.failed_share(),
    }
}

fn apply(run: &mut Summary, evidence: &Evidence, identity: &Identity, complaints: &mut Complaints) {
    let mut tags = identity.tags.clone();
    // A tag stays under the key that it was given with, too.
    for (key, value) in [&evidence.stated, &evidence.server, &evidence.metadata].into_iter().flatten() {
        tags.entry(key.clone()).or_insert_with(|| value.clone());
    }
    if !evidence.stated.contains_key(keys::SYSTEM) {
        tags.remove(keys::SYSTEM);
    }
    complaints.usable(run, gpu_count(&tags));
    tags.remove("gpu_count");
    tags.remove(keys::ROW_NAME);
    run.gpu_count = identity.gpu_count;
    run.price_per_hr_usd = complaints.usable(run, price_per_hr_usd(&tags, run.gpu_count));
    run.engine = tags.get("engine").map(Text::new);
    run.gpu_model = tags.get("gpu_model").map(Text::new);
    run.tags = other_tags(&tags);
    run.model = identity.model.clone();
    run.model_family = identity.family.clone();
    run.system = identity.system.clone();
    run.system_id = identity.system_id.clone();
    run.identified_by = identity.identified_by.clone();
    run.workload = match (run.offline_kind(), &identity.workload) {
        (Some(kind), Some(workload)) => Some(format!("{kind}, {workload}").into()),
        (kind, workload) => workload.clone().or(kind.map(Text::new)),
    };
}

/// Traces runs to the seed rows that their GPU labels name.
fn follow_gpu_labels(tracer: &mut dyn Tracer, runs: &Rows) -> Result<()> {
    let mut labels = Vec::new();
    for run in runs.typed::<Summary>()? {
        labels.extend(serde_json::from_str::<Tags>(&run.tags)?.remove("gpu_label"));
    }
    let is_named = |seed: &GpuLabel| labels.iter().map(String::as_str).contains(seed.gpu_label.as_str());
    tracer.follow(GpuLabel::TABLE, "GPU labels", &pick::such_that(is_named))
}
