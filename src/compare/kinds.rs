//! The kinds of measurement, and how each is read from the tables.

use std::hash::{BuildHasher, Hash};
use std::sync::{Arc, LazyLock};

use anyhow::Result;
use itertools::{Itertools, iproduct};
use smol_str::ToSmolStr;

use super::measurement::{Facets, Key, Kind, Lengths, Measurement, Metric, Reading, Role};
use super::side::Picker;
use crate::formats::Tags;
use crate::gold::loadtest::run::Run;
use crate::gold::logs::engine_boots::{EngineBoot, FAILED, INCOMPLETE, READY};
use crate::lake::FileId;
use crate::silver::coldstart::boots::Boot;
use crate::silver::coldstart::requests::{COLD, Request, UNKNOWN};
use crate::silver::loadtest::labels::is_of_the_system;
use crate::silver::loadtest::startup::StartupIteration;
use crate::silver::loadtest::summaries::{METRICS, STATISTICS, Summary};
use crate::step::Inputs;
use crate::table::{Text, Time, View, view};
use crate::text::number;

const fn assumable(facet: &'static str, columns: &'static [&'static str]) -> Key {
    Key { facet, columns, may_be_assumed: true }
}

const fn exact(facet: &'static str, columns: &'static [&'static str]) -> Key {
    Key { facet, columns, may_be_assumed: false }
}

const MODEL: Key = assumable("model", &["model", "served_model"]);
const GPU: Key = assumable("gpu_model", &["gpu_model", "gpu_label", "gpu_tier", "gpu_memory_gib"]);
const GPU_COUNT: Key = assumable("gpu_count", &["gpu_count", "tensor_parallel_size", "tp_size"]);
const LOAD_TEST_KEYS: &[Key] = &[
    MODEL,
    GPU,
    GPU_COUNT,
    exact("request_rate", &["request_rate", "is_unbounded", "load"]),
    exact("max_concurrency", &["max_concurrency", "load"]),
    exact("burstiness", &["burstiness"]),
    assumable("dataset", &["dataset", "dataset_name", "workload"]),
];
const BOOT_KEYS: &[Key] =
    &[MODEL, GPU, assumable("gpu_memory_gib", GPU.columns), assumable("tensor_parallel_size", GPU_COUNT.columns)];
const STARTUP_KEYS: &[Key] = &[MODEL, GPU, GPU_COUNT, exact("phase", &["phase"])];

fn metrics<'a>(listed: impl IntoIterator<Item = (&'a str, Role)>) -> impl Iterator<Item = Metric> {
    listed.into_iter().map(|(name, role)| Metric { name: name.into(), role })
}

pub static LOAD_TEST: LazyLock<Kind> = LazyLock::new(|| {
    let latencies = iproduct!(METRICS, STATISTICS).map(|(metric, statistic)| {
        let role = match (metric, statistic) {
            ("ttft_ms" | "tpot_ms", "p50") => Role::Decides,
            ("ttft_ms" | "tpot_ms" | "e2e_ms", "p50" | "p99") => Role::Shown,
            _ => Role::OnRequest,
        };
        Metric { name: format!("{metric}_{statistic}"), role }
    });
    let others = [
        ("output_tok_s", Role::Decides),
        ("total_tok_s", Role::OnRequest),
        ("requests_per_s", Role::Shown),
        ("failed_share", Role::Failures),
        ("output_tokens_mean", Role::OutputLength),
    ];
    Kind { name: "load_test", unit: "run", keys: LOAD_TEST_KEYS, metrics: latencies.chain(metrics(others)).collect() }
});

static COLD_START: LazyLock<Kind> = LazyLock::new(|| {
    let listed = [
        ("delay_ms", Role::Decides),
        ("exec_ms", Role::Shown),
        ("miss_share", Role::Misses),
        ("failed_share", Role::Failures),
    ];
    Kind { name: "cold_start", unit: "request", keys: &[MODEL, GPU], metrics: metrics(listed).collect() }
});

type BootFigure = (&'static str, Role, fn(&EngineBoot) -> Option<f64>);
const BOOT_FIGURES: [BootFigure; 9] = [
    ("launch_to_ready_s", Role::Decides, |boot| boot.launch_to_ready_s),
    ("model_load_s", Role::Phase, |boot| boot.model_load_s),
    ("weights_download_s", Role::Shown, |boot| boot.weights_download_s),
    ("weights_load_s", Role::Phase, |boot| boot.weights_load_s),
    ("warmup_s", Role::Phase, |boot| boot.warmup_s),
    ("init_engine_s", Role::OnRequest, |boot| boot.init_engine_s),
    ("compile_s", Role::Phase, |boot| boot.compile_s),
    ("graph_capture_s", Role::Phase, |boot| boot.graph_capture_s),
    ("other_s", Role::Shown, |boot| boot.other_s),
];

static BOOT: LazyLock<Kind> = LazyLock::new(|| {
    let listed = BOOT_FIGURES.iter().map(|&(name, role, _)| (name, role)).chain([("failed_share", Role::Failures)]);
    Kind { name: "boot", unit: "boot", keys: BOOT_KEYS, metrics: metrics(listed).collect() }
});

static STARTUP: LazyLock<Kind> = LazyLock::new(|| {
    let listed = [("startup_s", Role::Decides), ("compilation_s", Role::Phase)];
    Kind { name: "startup", unit: "iteration", keys: STARTUP_KEYS, metrics: metrics(listed).collect() }
});

pub fn all() -> [&'static Kind; 4] {
    [&LOAD_TEST, &COLD_START, &BOOT, &STARTUP]
}

/// What `--metric` takes.
pub fn metric_names() -> impl Iterator<Item = &'static str> {
    all().into_iter().flat_map(|kind| &kind.metrics).map(|metric| metric.name.as_str()).unique()
}

/// The measurements that a side picks.
pub fn read(inputs: &Inputs, picker: &mut Picker) -> Result<Vec<Measurement>> {
    let mut reader = Reader { inputs, picker, measured: Vec::new() };
    reader.load_tests()?;
    reader.cold_starts()?;
    reader.boots()?;
    reader.startups()?;
    Ok(reader.measured)
}

view! {
    struct Asked of Request {
        kind: Text, ok: bool, engine: Text, model: Option<Text>, gpu_model: Option<Text>, gpu_label: Option<Text>,
        weights_mode: Text, flashboot: Text, host_state: Text, endpoint_id: Option<Text>,
        request_ts_utc: Option<Time>, delay_ms: Option<i64>, exec_ms: Option<i64>, is_flashboot_hit: Option<bool>,
        source_file: Text, source_sha256: Text,
    }
}

struct Reader<'a, 'side> {
    inputs: &'a Inputs,
    picker: &'a mut Picker<'side>,
    measured: Vec<Measurement>,
}

impl<'a> Reader<'a, '_> {
    fn file_tags(&self, path: &Text, sha256: &Text) -> &'a Tags {
        static NONE: Tags = Tags::new();
        let id = FileId { path: path.clone(), sha256: sha256.clone() };
        self.inputs.files.get(&id).map_or(&NONE, |file| &file.tags)
    }

    fn model(&self, name: &Option<Text>) -> Option<Text> {
        name.as_ref().map(|name| self.inputs.settings.model_name(name).into())
    }

    fn push<const N: usize>(
        &mut self,
        kind: &'static Kind,
        content: impl Hash,
        (tags, columns): (&Tags, [(&str, Option<Text>); N]),
        lengths: Lengths,
        readings: Vec<Reading>,
    ) {
        let tags = tags.iter().filter(|(key, _)| is_of_the_system(key)).map(|(key, value)| (key.into(), value.into()));
        let known = columns.into_iter().filter_map(|(name, value)| Some((name.into(), value?)));
        let facets: Facets = tags.chain(known.filter(|(_, value)| *value != UNKNOWN)).collect();
        // A file's rows have few setups, and a million cold requests should not hold a map each.
        let recent = self.measured.iter().rev().take(8).find(|earlier| *earlier.facets == facets);
        let facets = recent.map_or_else(|| Arc::new(facets), |earlier| earlier.facets.clone());
        let id = foldhash::quality::FixedState::default().hash_one(content);
        self.measured.push(Measurement { kind, id, facets, lengths, readings });
    }

    fn load_tests(&mut self) -> Result<()> {
        let picks = self.picker.columns(self.inputs, Summary::TABLE)?;
        for (row, run) in Run::all(self.inputs)?.iter().enumerate() {
            let summary = &run.summary;
            let mut tags: Tags = serde_json::from_str(&summary.tags)?;
            tags.extend(summary.served_model.iter().map(|model| ("model".into(), model.to_string())));
            let load = summary.load().map(|load| ("load".into(), load));
            if !self.picker.takes(&picks, row, &tags.clone().into_iter().chain(load).collect()) {
                continue;
            }
            let is_named = tags.contains_key("system") || summary.harness == "runpod_sweep";
            let is_all_at_once = summary.is_unbounded == Some(true) && summary.max_concurrency.is_none();
            let rate = summary.request_rate.map(number).or(is_all_at_once.then(|| "inf".into()));
            let columns = [
                ("model", self.model(&summary.served_model)),
                ("gpu_model", summary.gpu_model.clone()),
                ("gpu_count", whole(summary.gpu_count)),
                ("request_rate", rate.map(Text::from)),
                ("max_concurrency", whole(summary.max_concurrency)),
                ("dataset", summary.dataset.clone()),
                ("engine", summary.engine.clone()),
                ("harness", Some(summary.harness.clone())),
                ("system", is_named.then(|| summary.system.clone())),
                ("num_requests", whole(summary.num_requests.filter(|_| is_all_at_once))),
            ];
            let lengths = Lengths {
                prompt: summary.planned_prompt_tokens.or(summary.prompt_tokens_mean),
                output: summary.planned_output_tokens.or(summary.output_tokens_mean),
                is_output_planned: summary.planned_output_tokens.is_some(),
            };
            self.push(&LOAD_TEST, &summary.run_id, (&tags, columns), lengths, load_test_readings(run));
        }
        Ok(())
    }

    /// Cold requests, and the boots that were labelled otherwise.
    fn cold_starts(&mut self) -> Result<()> {
        let inputs = self.inputs;
        let threshold_ms = i64::from(inputs.settings.coldstart.hit_threshold_ms);
        let (picks, mut rows) = (self.picker.columns(inputs, Request::TABLE)?, 0..);
        inputs.scan(|request: Asked| {
            let row = rows.next().unwrap_or_default();
            let is_boot = request.delay_ms.is_some_and(|delay| delay >= threshold_ms);
            let tags = || self.file_tags(&request.source_file, &request.source_sha256);
            if let Some(tags) = (request.kind == COLD || (request.ok && is_boot)).then(tags)
                && self.picker.takes(&picks, row, tags)
            {
                self.cold_start(request, is_boot, tags);
            }
        })?;
        let (picks, mut rows) = (self.picker.columns(inputs, Boot::TABLE)?, 0..);
        inputs.scan(|boot: Boot| {
            let (row, tags) = (rows.next().unwrap_or_default(), self.file_tags(&boot.source_file, &boot.source_sha256));
            if boot.request_id.is_none() && self.picker.takes(&picks, row, tags) {
                self.cold_start(warm_up(boot), true, tags);
            }
        })
    }

    fn cold_start(&mut self, request: Asked, is_boot: bool, tags: &Tags) {
        let of_boot = |ms: Option<i64>| Reading::figure(ms.filter(|_| is_boot && request.ok).map(|ms| ms as f64));
        let is_hit = request.is_flashboot_hit.filter(|_| request.ok);
        let readings = vec![
            of_boot(request.delay_ms),
            of_boot(request.exec_ms),
            is_hit.map_or(Reading::Unknown, |is_hit| Reading::whether(!is_hit)),
            Reading::whether(!request.ok),
        ];
        let columns = [
            ("model", request.model),
            ("gpu_model", request.gpu_model.or(request.gpu_label)),
            ("engine", Some(request.engine)),
            ("weights_mode", Some(request.weights_mode)),
            ("flashboot", Some(request.flashboot)),
            ("host_state", Some(request.host_state)),
        ];
        let content = (request.endpoint_id, request.request_ts_utc, request.delay_ms, request.exec_ms);
        self.push(&COLD_START, content, (tags, columns), Lengths::default(), readings);
    }

    fn boots(&mut self) -> Result<()> {
        let picks = self.picker.columns(self.inputs, EngineBoot::TABLE)?;
        for (row, boot) in self.inputs.rows::<EngineBoot>()?.into_iter().enumerate() {
            let tags = self.file_tags(&boot.source_file, &boot.source_sha256);
            if !self.picker.takes(&picks, row, tags) {
                continue;
            }
            // An excerpt still times the phases that it holds.
            let figures = BOOT_FIGURES.map(|(.., figure)| figure(&boot).filter(|_| boot.outcome != FAILED));
            let failed =
                if boot.outcome == INCOMPLETE { Reading::Unknown } else { Reading::whether(boot.outcome != READY) };
            let memory = boot.gpu_memory_gib.filter(|_| boot.gpu_model.is_none()).map(|gib| gib.round() as i64);
            let columns = [
                ("model", self.model(&boot.model)),
                ("gpu_model", boot.gpu_model),
                ("gpu_memory_gib", whole(memory)),
                ("tensor_parallel_size", whole(boot.tensor_parallel_size)),
                ("engine", boot.engine),
                ("engine_version", boot.engine_version),
                ("compile_cache_hit", boot.compile_cache_hit.map(|is_hit| is_hit.to_smolstr())),
            ];
            let content = (boot.source_sha256, boot.worker_id, boot.boot_index);
            let readings = figures.into_iter().map(Reading::figure).chain([failed]).collect();
            self.push(&BOOT, content, (tags, columns), Lengths::default(), readings);
        }
        Ok(())
    }

    fn startups(&mut self) -> Result<()> {
        let picks = self.picker.columns(self.inputs, StartupIteration::TABLE)?;
        for (row, startup) in self.inputs.rows::<StartupIteration>()?.into_iter().enumerate() {
            let tags = self.file_tags(&startup.source_file, &startup.source_sha256);
            if self.picker.takes(&picks, row, tags) {
                let columns = [("model", self.model(&startup.model)), ("phase", Some(startup.phase.clone()))];
                let readings = [startup.startup_s, startup.compilation_s].map(Reading::figure).to_vec();
                let content = (startup.run_id, startup.phase, startup.iteration);
                self.push(&STARTUP, content, (tags, columns), Lengths::default(), readings);
            }
        }
        Ok(())
    }
}

fn whole(value: Option<i64>) -> Option<Text> {
    value.map(|value| value.to_smolstr())
}

fn load_test_readings(run: &Run) -> Vec<Reading> {
    let summary = &run.summary;
    let latencies = iproduct!(0..METRICS.len(), 0..STATISTICS.len()).map(|(metric, of)| run.latency(metric, of));
    let figures = latencies.chain([summary.output_tok_s, summary.total_tok_s, summary.requests_per_s]);
    let guards = [Reading::share(summary.failed, summary.completed), Reading::figure(summary.output_tokens_mean)];
    figures.map(Reading::figure).chain(guards).collect()
}

/// A throughput run's warm-up is a boot with no row among the requests.
fn warm_up(boot: Boot) -> Asked {
    Asked {
        kind: boot.kind,
        ok: boot.ok,
        engine: boot.engine,
        model: boot.model,
        gpu_model: boot.gpu_model,
        gpu_label: boot.gpu_label,
        weights_mode: boot.weights_mode,
        flashboot: boot.flashboot,
        host_state: boot.host_state,
        endpoint_id: boot.endpoint_id,
        request_ts_utc: boot.request_ts_utc,
        delay_ms: Some(boot.delay_ms),
        exec_ms: boot.exec_ms,
        is_flashboot_hit: None,
        source_file: boot.source_file,
        source_sha256: boot.source_sha256,
    }
}
