//! GPU telemetry in UTC, and what each file of it covers.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use chrono::TimeZone;
use chrono_tz::Tz;

use crate::formats::gpu::FORMATS;
use crate::formats::gpu::sample::RawGpuSample;
use crate::step::{Build, FileInputs, Inputs, PlannedFile, Step};
use crate::table::{Output, Text, Time, View, table};

table! {
    /// One row per GPU and moment of a telemetry file.
    pub struct GpuSample in "silver_gpu_samples", PerFile, key(source_line, gpu) {
        /// The line that holds it.
        source_line: i64,
        /// The GPU's index in its machine, or else its UUID or bus.
        gpu: Text,
        /// When it was taken.
        ts_utc: Time,
        /// True if the file gives local time, and UTC was assumed for want of a `[time_zones]` setting.
        is_zone_assumed: bool,
        /// The machine, if the file names it.
        host: Option<Text>,
        /// The GPU's name, such as `NVIDIA A40`.
        gpu_name: Option<Text>,
        /// The share of the time in which it ran a kernel.
        utilization: Option<f64>,
        /// The memory in use.
        memory_used_mib: Option<f64>,
        /// All its memory.
        memory_total_mib: Option<f64>,
        /// The power that it drew.
        power_w: Option<f64>,
    }
}

table! {
    /// One row per file of GPU telemetry.
    pub struct GpuRecording in "silver_gpu_recordings", PerFile, key() {
        /// Its earliest sample.
        first_at_utc: Time,
        /// Its latest sample.
        last_at_utc: Time,
        /// True if the file gives local time, and UTC was assumed for want of a `[time_zones]` setting.
        is_zone_assumed: bool,
        /// How many GPUs it covers.
        n_gpus: i64,
        /// Their names, each once.
        gpu_names: Vec<Text>,
        /// Its rows in `silver_gpu_samples`.
        n_samples: i64,
    }
}

pub const STEP: Step = Step {
    name: "gpu_samples",
    version: 1,
    reads: &[RawGpuSample::TABLE],
    writes: &[GpuSample::TABLE, GpuRecording::TABLE],
    lineage: &[],
    build: Build::PerFile { from: &[RawGpuSample::TABLE], plan, each },
};

fn plan(inputs: &Inputs) -> Result<Vec<PlannedFile>> {
    let files = FORMATS.iter().flat_map(|format| inputs.files_of(format.dataset));
    files.map(|file| PlannedFile::new(file, &inputs.settings.time_zone(&file.path))).collect()
}

fn each(file: &mut FileInputs, output: &mut Output) -> Result<()> {
    let zone: Option<Tz> = file.context()?;
    let mut coverage = Coverage::default();
    // Two collectors may report one card, under two names of its machine.
    let mut host_of_card = HashMap::new();
    file.read::<RawGpuSample, _>(|rows| {
        for mut raw in rows {
            if let Some(uuid) = raw.gpu_uuid.take() {
                raw.host = host_of_card.entry(uuid).or_insert(raw.host.take()).clone();
            }
            let sample = in_utc(raw, zone);
            coverage.add(&sample);
            output.push(&sample);
        }
    })?;
    if let Some(recording) = coverage.recording() {
        output.push(&recording);
    }
    Ok(())
}

fn in_utc(raw: RawGpuSample, zone: Option<Tz>) -> GpuSample {
    let local_zone = zone.filter(|_| !raw.has_zone);
    let zoned = local_zone.and_then(|zone| zone.from_local_datetime(&raw.sampled_at.naive_utc()).earliest());
    GpuSample {
        source_line: raw.source_line,
        gpu: raw.gpu,
        ts_utc: zoned.map_or(raw.sampled_at, |time| time.to_utc()),
        is_zone_assumed: !raw.has_zone && zoned.is_none(),
        host: raw.host,
        gpu_name: raw.gpu_name,
        utilization: raw.utilization,
        memory_used_mib: raw.memory_used_mib,
        memory_total_mib: raw.memory_total_mib,
        power_w: raw.power_w,
    }
}

#[derive(Default)]
struct Coverage {
    span: Option<(Time, Time)>,
    is_zone_assumed: bool,
    gpus: BTreeSet<(Option<Text>, Text)>,
    names: BTreeSet<Text>,
    n_samples: i64,
}

impl Coverage {
    fn add(&mut self, sample: &GpuSample) {
        let (first, last) = self.span.unwrap_or((sample.ts_utc, sample.ts_utc));
        self.span = Some((first.min(sample.ts_utc), last.max(sample.ts_utc)));
        self.is_zone_assumed |= sample.is_zone_assumed;
        self.gpus.insert((sample.host.clone(), sample.gpu.clone()));
        self.names.extend(sample.gpu_name.clone());
        self.n_samples += 1;
    }

    fn recording(self) -> Option<GpuRecording> {
        let (first_at_utc, last_at_utc) = self.span?;
        Some(GpuRecording {
            first_at_utc,
            last_at_utc,
            is_zone_assumed: self.is_zone_assumed,
            n_gpus: self.gpus.len() as i64,
            gpu_names: self.names.into_iter().collect(),
            n_samples: self.n_samples,
        })
    }
}
