//! What a request ran on. The file speaks first, then the seeds, then the file's tags, then the settings.

use std::collections::BTreeMap;

use anyhow::Result;

use super::requests::{FROM_PULSE, FROM_SERIES, Request, UNKNOWN};
use crate::formats::coldstart::pulse::COLDSTART as PULSE;
use crate::formats::coldstart::series::FORMAT as SERIES;
use crate::formats::csv::boolean;
use crate::project::Analysis;
use crate::seeds::coldstart::{GpuLabel, SeriesSeed};
use crate::silver::identity::Model;
use crate::silver::identity::cold_start::system_tags;
use crate::silver::tags::price_per_hr_usd;
use crate::step::{Inputs, SourceFile};
use crate::table::{Output, Text};

pub struct Systems<'a> {
    settings: &'a Analysis,
    series: BTreeMap<Text, SeriesSeed>,
    gpus: BTreeMap<Text, GpuLabel>,
}

impl<'a> Systems<'a> {
    pub fn load(inputs: &'a Inputs) -> Result<Self> {
        Ok(Self {
            settings: &inputs.settings,
            series: inputs.rows::<SeriesSeed>()?.into_iter().map(|row| (row.series_label.clone(), row)).collect(),
            gpus: inputs.rows::<GpuLabel>()?.into_iter().map(|row| (row.gpu_label.clone(), row)).collect(),
        })
    }

    pub fn knows_gpu_label(&self, label: &str) -> bool {
        self.gpus.contains_key(label)
    }

    /// What all requests of a series share.
    pub fn of_series(&self, file: &SourceFile, label: Option<&Text>) -> Request {
        let seed = label.and_then(|label| self.series.get(label)).cloned().unwrap_or_default();
        let gpu_label = said(seed.gpu_model, file, "gpu_model");
        let system = self.of_file(file, gpu_label.clone());
        Request {
            source: FROM_SERIES,
            series_label: label.cloned(),
            engine: said(seed.engine, file, "engine").unwrap_or(UNKNOWN),
            engine_build: seed.engine_build.or(system.engine_build.clone()),
            model: self.model(said(seed.model, file, "model")),
            flashboot: switch(said(seed.flashboot, file, "flashboot")),
            weights_mode: said(seed.weights_mode, file, "weights_mode").unwrap_or(UNKNOWN),
            gpu_model: gpu_label,
            ..system
        }
    }

    /// What a Pulse file's requests for one model and GPU label share.
    pub fn of_pulse(&self, file: &SourceFile, model: Option<Text>, gpu_label: Option<Text>) -> Request {
        let pulse = &self.settings.pulse;
        let is_in_label = |text: &str| gpu_label.as_ref().is_some_and(|label| label.contains(text));
        let by_label = pulse.weights_mode_by_label.iter().filter(|(text, _)| is_in_label(text));
        let weights_mode = by_label.max_by_key(|(text, _)| text.len()).map(|(_, mode)| Text::new(mode));
        let or_setting = |said: Option<Text>, setting: &Option<String>| said.or(setting.as_ref().map(Text::new));
        Request {
            source: FROM_PULSE,
            engine: or_setting(file.tag("engine"), &pulse.engine).unwrap_or(UNKNOWN),
            model: self.model(said(model, file, "model")),
            flashboot: switch(file.tag("flashboot")),
            weights_mode: or_setting(said(weights_mode, file, "weights_mode"), &pulse.weights_mode).unwrap_or(UNKNOWN),
            ..self.of_file(file, gpu_label)
        }
    }

    fn of_file(&self, file: &SourceFile, gpu_label: Option<Text>) -> Request {
        let gpu = gpu_label.as_ref().and_then(|label| self.gpus.get(label)).cloned().unwrap_or_default();
        Request {
            engine_build: file.tag("commit"),
            gpu_label,
            gpu_model: said(gpu.gpu_model, file, "gpu_model"),
            gpu_tier: gpu.tier,
            gpu_memory_gib: gpu.gpu_memory_gib,
            price_per_hr_usd: gpu.price_per_hr_usd.or_else(|| price_per_hr_usd(&file.tags, None).ok()?),
            host_state: file.tag("host_state").unwrap_or(UNKNOWN),
            tags: if file.tags.is_empty() { None } else { Some(serde_json::json!(file.tags).to_string().into()) },
            system_tags: system_tags(&file.tags),
            source_file: file.path.clone(),
            source_sha256: file.sha256.clone(),
            ..Request::default()
        }
    }

    fn model(&self, name: Option<Text>) -> Option<Text> {
        name.map(|name| Model::of(&name, self.settings).written)
    }
}

/// A value, or the file's tag where there is none or it is `unknown`.
fn said(value: Option<Text>, file: &SourceFile, tag: &str) -> Option<Text> {
    match value {
        Some(value) if !value.eq_ignore_ascii_case(&UNKNOWN) => Some(value),
        _ => file.tag(tag),
    }
}

fn switch(value: Option<Text>) -> Text {
    let Some(value) = value else { return UNKNOWN };
    match boolean(&value) {
        Some(true) => Text::new_static("on"),
        Some(false) => Text::new_static("off"),
        None => value,
    }
}

/// A price that was given and cannot be used would otherwise leave costs null without a word.
pub fn report_unusable_prices(inputs: &Inputs, output: &mut Output) {
    let files = [SERIES.dataset, PULSE.dataset].into_iter().flat_map(|dataset| inputs.files_of(dataset));
    for file in files {
        if let Err(error) = price_per_hr_usd(&file.tags, None) {
            output.problem(&file.path, None, error);
        }
    }
}
