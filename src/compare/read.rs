//! Reads each kind of measurement from the tables.

use std::hash::{BuildHasher, Hash};
use std::sync::Arc;

use anyhow::Result;
use smol_str::ToSmolStr;

use super::load_test;
use super::measurement::{Load, Measurement, Origin, Reading};
use super::picker::Picker;
use super::rules::Rules;
use super::subject::Subject;
use crate::digest;
use crate::formats::Tags;
use crate::gold::logs::engine_boots::EngineBoot;
use crate::measure::{Kind, Metric};
use crate::plan::run::Run;
use crate::silver::coldstart::boots::Boot;
use crate::silver::coldstart::requests::{COLD, Request, UNKNOWN};
use crate::silver::identity::cold_start::system_of;
use crate::silver::identity::{BootSystem, Model, keys};
use crate::silver::loadtest::startup::StartupIteration;
use crate::silver::loadtest::summaries::Summary;
use crate::silver::logs::boots::table::Outcome;
use crate::step::Inputs;
use crate::table::{Text, Time, View, view};

view! {
    struct ColdRequest of Request {
        kind: Text, ok: bool, engine: Text, model: Option<Text>, gpu_model: Option<Text>, gpu_label: Option<Text>,
        weights_mode: Text, flashboot: Text, host_state: Text, endpoint_id: Option<Text>,
        request_ts_utc: Option<Time>, delay_ms: Option<i64>, exec_ms: Option<i64>, is_flashboot_hit: Option<bool>,
        series_label: Option<Text>, system_tags: Option<Text>, source_file: Text, source_sha256: Text,
        source_line: i64,
    }
}

pub struct Reader<'a, 'side> {
    pub inputs: &'a Inputs,
    pub picker: &'a mut Picker<'side>,
    pub subject: Subject,
    pub rules: &'a Rules,
    /// Whether the side is a file or folder, and so the only source of its tables.
    pub is_of_files: bool,
    pub measured: Vec<Measurement>,
}

impl Reader<'_, '_> {
    /// The measurements that the side picks.
    pub fn all(mut self) -> Result<Vec<Measurement>> {
        self.load_tests()?;
        self.cold_starts()?;
        self.boots()?;
        self.startups()?;
        Ok(self.measured)
    }

    /// Of a cold start, boot or startup. `columns` have the conditions of the start too, which are never pooled.
    fn origin(
        &self,
        model: Option<Model>,
        source_file: &Text,
        file_tags: &Tags,
        columns: &[(&str, Option<Text>)],
    ) -> Arc<Origin> {
        let mut tags = Tags::new();
        for (key, value) in file_tags.iter().filter(|(key, _)| keys::is_of_the_system(key)) {
            tags.insert(keys::canonical(key, value).into(), value.clone());
        }
        for (name, value) in columns {
            if let Some(value) = value
                && *value != UNKNOWN
            {
                tags.insert((*name).into(), value.to_string());
            }
        }
        // A file's rows have few setups, and a million cold requests should not hold a map each.
        let mut recent = self.measured.iter().rev().take(8).map(|earlier| &earlier.origin);
        if let Some(same) = recent.find(|its| its.source_file == *source_file && its.model == model && its.tags == tags)
        {
            return same.clone();
        }
        Arc::new(Origin {
            system_id: digest::short(&(model.as_ref().map(|model| &model.key), &tags)).into(),
            commit: file_tags.get(keys::COMMIT).map(Text::new),
            model,
            tags,
            words: Vec::new(),
            source_file: source_file.clone(),
            is_known_by_path: self.is_of_files,
        })
    }

    fn load_tests(&mut self) -> Result<()> {
        let picks = self.picker.columns(self.inputs, Summary::TABLE)?;
        let metrics = self.rules.metrics_of(Kind::LoadTest);
        for (row, run) in Run::all(self.inputs)?.iter().enumerate() {
            let summary = &run.summary;
            let tags: Tags = serde_json::from_str(&summary.tags)?;
            let mut pickable = tags.clone();
            pickable.extend(summary.served_model.iter().map(|model| ("model".into(), model.to_string())));
            pickable.extend(summary.load().map(|load| ("load".into(), load)));
            if !self.picker.takes(&picks, row, &pickable) {
                continue;
            }
            let portrait = load_test::portrait(summary, &tags, self.is_of_files, &self.inputs.settings);
            self.measured.push(Measurement {
                kind: Kind::LoadTest,
                id: id_of(&summary.run_id),
                origin: Arc::new(load_test::origin(summary, &portrait, self.is_of_files)),
                started_at: summary.started_at_utc,
                source_line: summary.source_line,
                load: load_test::load(summary, &tags, self.subject),
                traffic: Some(Box::new(load_test::traffic(run, &tags, portrait.shape, self.subject))),
                readings: readings(&metrics, |metric| load_test::reading(run, metric)),
            });
        }
        Ok(())
    }

    /// Cold requests, and the boots that were labelled otherwise.
    fn cold_starts(&mut self) -> Result<()> {
        let inputs = self.inputs;
        let threshold_ms = i64::from(inputs.settings.coldstart.hit_threshold_ms);
        let (picks, mut rows) = (self.picker.columns(inputs, Request::TABLE)?, 0..);
        inputs.scan(|request: ColdRequest| {
            let row = rows.next().unwrap_or_default();
            let is_boot = request.delay_ms.is_some_and(|delay| delay >= threshold_ms);
            let is_cold = request.kind == COLD || (request.ok && is_boot);
            if !is_cold {
                return;
            }
            let tags = self.inputs.file_tags(&request.source_file, &request.source_sha256);
            if self.picker.takes(&picks, row, tags) {
                self.cold_start(request, is_boot, tags);
            }
        })?;
        let (picks, mut rows) = (self.picker.columns(inputs, Boot::TABLE)?, 0..);
        inputs.scan(|boot: Boot| {
            let (row, tags) =
                (rows.next().unwrap_or_default(), self.inputs.file_tags(&boot.source_file, &boot.source_sha256));
            if boot.request_id.is_none() && self.picker.takes(&picks, row, tags) {
                self.cold_start(warm_up(boot), true, tags);
            }
        })
    }

    fn cold_start(&mut self, request: ColdRequest, is_boot: bool, tags: &Tags) {
        let readings = readings(Kind::ColdStart.metrics(), |metric| cold_start_reading(&request, is_boot, metric));
        let system = system_of!(request);
        let mut columns = system.traits();
        columns.extend([("flashboot", Some(request.flashboot)), ("host_state", Some(request.host_state))]);
        let origin = self.origin(system.setup.model, &request.source_file, tags, &columns);
        self.measured.push(Measurement {
            kind: Kind::ColdStart,
            id: id_of((request.endpoint_id, request.request_ts_utc, request.delay_ms, request.exec_ms)),
            origin,
            started_at: request.request_ts_utc,
            source_line: Some(request.source_line),
            load: Load::default(),
            traffic: None,
            readings,
        });
    }

    fn boots(&mut self) -> Result<()> {
        let picks = self.picker.columns(self.inputs, EngineBoot::TABLE)?;
        for (row, boot) in self.inputs.rows::<EngineBoot>()?.into_iter().enumerate() {
            let tags = self.inputs.file_tags(&boot.source_file, &boot.source_sha256);
            if !self.picker.takes(&picks, row, tags) {
                continue;
            }
            let readings = readings(Kind::Boot.metrics(), |metric| boot_reading(&boot, metric));
            let system = BootSystem {
                engine: boot.engine,
                engine_version: boot.engine_version,
                model: boot.model.as_deref().map(Model::spelt),
                gpu_model: boot.gpu_model,
                gpu_memory_gib: boot.gpu_memory_gib.map(|gib| gib.round() as i64),
                tensor_parallel_size: boot.tensor_parallel_size,
            };
            let mut columns = system.traits();
            columns.push(("compile_cache_hit", boot.compile_cache_hit.map(|is_hit| is_hit.to_smolstr())));
            let origin = self.origin(system.model, &boot.source_file, tags, &columns);
            self.measured.push(Measurement {
                kind: Kind::Boot,
                id: id_of((boot.source_sha256, boot.worker_id, boot.boot_index)),
                origin,
                started_at: boot.launched_at_utc,
                source_line: Some(boot.source_line),
                load: Load::default(),
                traffic: None,
                readings,
            });
        }
        Ok(())
    }

    fn startups(&mut self) -> Result<()> {
        let picks = self.picker.columns(self.inputs, StartupIteration::TABLE)?;
        for (row, startup) in self.inputs.rows::<StartupIteration>()?.into_iter().enumerate() {
            let tags = self.inputs.file_tags(&startup.source_file, &startup.source_sha256);
            if !self.picker.takes(&picks, row, tags) {
                continue;
            }
            let model = startup.model.as_ref().map(|name| Model::of(name, &self.inputs.settings));
            let origin = self.origin(model, &startup.source_file, tags, &[]);
            let phase = if self.subject == Subject::Load { None } else { Some(startup.phase.clone()) };
            self.measured.push(Measurement {
                kind: Kind::Startup,
                id: id_of((&startup.run_id, &startup.phase, startup.iteration)),
                origin,
                started_at: None,
                source_line: startup.source_line,
                load: Load { name: phase, ..Load::default() },
                traffic: None,
                readings: readings(Kind::Startup.metrics(), |metric| startup_reading(&startup, metric)),
            });
        }
        Ok(())
    }
}

/// `content` tells the measurement from every other.
fn id_of(content: impl Hash) -> u64 {
    foldhash::quality::FixedState::default().hash_one(content)
}

fn readings(metrics: &[Metric], read: impl Fn(Metric) -> Option<Reading>) -> Vec<(Metric, Reading)> {
    metrics.iter().filter_map(|&metric| Some((metric, read(metric)?))).collect()
}

fn cold_start_reading(request: &ColdRequest, is_boot: bool, metric: Metric) -> Option<Reading> {
    match metric {
        Metric::FailedShare => Some(Reading::whether(!request.ok)),
        _ if !request.ok => None,
        Metric::Delay if is_boot => Reading::figure(request.delay_ms.map(|ms| ms as f64)),
        Metric::Execution if is_boot => Reading::figure(request.exec_ms.map(|ms| ms as f64)),
        Metric::MissShare => request.is_flashboot_hit.map(|is_hit| Reading::whether(!is_hit)),
        _ => None,
    }
}

/// An excerpt does not say whether the boot failed, and still times the phases that it holds.
fn boot_reading(boot: &EngineBoot, metric: Metric) -> Option<Reading> {
    match metric {
        Metric::FailedShare if boot.outcome != Outcome::Incomplete => {
            Some(Reading::whether(boot.outcome != Outcome::Ready))
        }
        _ if boot.outcome == Outcome::Failed => None,
        Metric::LaunchToReady => Reading::figure(boot.launch_to_ready_s),
        Metric::ModelLoad => Reading::figure(boot.model_load_s),
        Metric::WeightsDownload => Reading::figure(boot.weights_download_s),
        Metric::WeightsLoad => Reading::figure(boot.weights_load_s),
        Metric::Warmup => Reading::figure(boot.warmup_s),
        Metric::InitEngine => Reading::figure(boot.init_engine_s),
        Metric::Compile => Reading::figure(boot.compile_s),
        Metric::GraphCapture => Reading::figure(boot.graph_capture_s),
        Metric::OtherBootTime => Reading::figure(boot.other_s),
        _ => None,
    }
}

fn startup_reading(startup: &StartupIteration, metric: Metric) -> Option<Reading> {
    match metric {
        Metric::Startup => Reading::figure(startup.startup_s),
        Metric::StartupCompile => Reading::figure(startup.compilation_s),
        _ => None,
    }
}

/// A throughput run's warm-up is a boot with no row among the requests.
fn warm_up(boot: Boot) -> ColdRequest {
    ColdRequest {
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
        series_label: boot.series_label,
        system_tags: boot.system_tags,
        source_file: boot.source_file,
        source_sha256: boot.source_sha256,
        source_line: boot.source_line,
    }
}
