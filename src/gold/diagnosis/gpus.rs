//! Joins runs to GPU telemetry, and measures the GPUs that were their own.

use std::collections::HashMap;

use anyhow::Result;
use itertools::Itertools;

use super::evidence::{EvidenceKind, RunEvidence};
use super::own_gpus::{BUSY, Gpu, Machine, OwnGpus};
use crate::lake::FileId;
use crate::silver::gpu::{GpuRecording, GpuSample};
use crate::silver::join::{self, JoinedBy, JoinedRun, Source, Window, Windows, seconds};
use crate::silver::loadtest::gpus::WatchedGpu;
use crate::silver::loadtest::summaries::Summary;
use crate::stats::{Sample, ratio};
use crate::step::Inputs;
use crate::table::Text;

pub struct GpuRecord {
    pub joined_by: JoinedBy,
    pub gpus: Vec<WatchedGpu>,
    pub evidence: Vec<RunEvidence>,
}

impl GpuRecord {
    pub fn utilization_mean(&self) -> Option<f64> {
        self.gpus.iter().map(|gpu| gpu.utilization_mean).collect::<Sample>().mean()
    }

    pub fn memory_used_mib_max(&self) -> Option<f64> {
        self.gpus.iter().filter_map(|gpu| gpu.memory_used_mib_max).reduce(f64::max)
    }

    /// Unknown unless that of each is known.
    pub fn power_w(&self) -> Option<f64> {
        self.gpus.iter().map(|gpu| gpu.power_w_mean).sum()
    }
}

/// One for each run: from samples, or else from what its harness summed up.
pub fn records(summaries: &[&Summary], runs: &[JoinedRun], inputs: &Inputs) -> Result<Vec<Option<GpuRecord>>> {
    let mut records = runs.iter().map(|_| None).collect_vec();
    let mut by_file = joined(summaries, runs, inputs)?;
    inputs.scan_files::<GpuSample>(|file, samples| {
        for (run, record) in measured(&file.id(), by_file.remove(&file.id()).unwrap_or_default(), samples) {
            records[run] = Some(record);
        }
        Ok(())
    })?;
    let mut reported = inputs.rows::<WatchedGpu>()?.into_iter().into_group_map_by(|gpu| gpu.run_id.clone());
    for (record, run) in records.iter_mut().zip(summaries).filter(|(record, _)| record.is_none()) {
        *record = reported.remove(&run.run_id).and_then(|watched| own_of_reported(watched, run));
    }
    Ok(records)
}

fn gpu_count(run: &Summary) -> Option<usize> {
    usize::try_from(run.gpu_count?).ok()
}

fn own_of_reported(mut gpus: Vec<WatchedGpu>, run: &Summary) -> Option<GpuRecord> {
    gpus.retain(|gpu| gpu.utilization_mean.is_none_or(|utilization| utilization >= BUSY));
    let is_told = gpus.len() == gpu_count(run).unwrap_or(1);
    is_told.then_some(GpuRecord { joined_by: JoinedBy::Link, gpus, evidence: Vec::new() })
}

struct Joined {
    run: usize,
    joined_by: JoinedBy,
    own: OwnGpus,
}

fn joined(summaries: &[&Summary], runs: &[JoinedRun], inputs: &Inputs) -> Result<HashMap<FileId, Vec<Joined>>> {
    let mut recordings = Vec::new();
    inputs.scan_files::<GpuRecording>(|file, rows| {
        recordings.extend(rows.map(|recording| (file.id(), recording)));
        Ok(())
    })?;
    let sources = recordings.iter().map(|(file, recording)| source(file, recording, inputs)).collect_vec();
    let mut proposals = join::propose(runs, &sources, |_| true);
    let mut by_file = proposals.iter_mut().into_group_map_by(|proposal| &recordings[proposal.source].0);
    let key = |run: usize, source: usize, window: Window| (run, source, window.from.to_bits());
    let mut found = HashMap::new();
    inputs.scan_files::<GpuSample>(|file, samples| {
        let Some(proposals) = by_file.remove(&file.id()) else { return Ok(()) };
        let recording = &recordings[proposals[0].source].1;
        let machine = Machine::of(span(recording), samples);
        for proposal in proposals.into_iter().filter(|proposal| may_have_run_on(summaries[proposal.run], recording)) {
            let count = gpu_count(summaries[proposal.run]);
            let own = match proposal.window {
                Some(window) => machine.during(window, count),
                None => runs[proposal.run].duration_s.and_then(|duration_s| machine.as_a_whole(duration_s, count)),
            };
            if let Some(own) = own {
                proposal.fit = own.fit;
                found.insert(key(proposal.run, proposal.source, proposal.window.unwrap_or(Window::ALWAYS)), own);
            }
        }
        Ok(())
    })?;
    let links = join::settle(&proposals, runs, &sources).into_iter().enumerate().filter_map(|(run, link)| {
        let link = link?;
        let own = found.remove(&key(run, link.source, link.window?))?;
        Some((recordings[link.source].0.clone(), Joined { run, joined_by: link.joined_by, own }))
    });
    Ok(links.into_group_map())
}

fn span(recording: &GpuRecording) -> Window {
    Window { from: seconds(recording.first_at_utc), to: seconds(recording.last_at_utc) }
}

fn source(file: &FileId, recording: &GpuRecording, inputs: &Inputs) -> Source {
    let mut source = Source::of(file, inputs);
    source.party.window = Some(span(recording));
    source.party.is_zone_assumed = recording.is_zone_assumed;
    source.n_readings = recording.n_samples;
    // Two files of one recording are two pollers' views of one machine. Any other two may be of two machines.
    source.address = Some(source.party.recording.clone().unwrap_or(file.path.clone()));
    source
}

/// People write `A100-80GB` for an `NVIDIA A100-SXM4-80GB`, so only the first number of the name must be found.
fn may_have_run_on(run: &Summary, recording: &GpuRecording) -> bool {
    let numbers = |name: &str| {
        let digits = name.split(|character: char| !character.is_ascii_digit());
        digits.filter(|number| number.len() > 1).map(Text::new).collect_vec()
    };
    let Some(wanted) = run.gpu_model.as_deref().and_then(|name| numbers(name).into_iter().next()) else { return true };
    recording.gpu_names.is_empty() || recording.gpu_names.iter().any(|name| numbers(name).contains(&wanted))
}

/// The samples of one GPU in one run.
#[derive(Default)]
struct Tally {
    lines: Option<(i64, i64)>,
    /// Each a sum and a count.
    utilization: (f64, f64),
    power_w: (f64, f64),
    memory_used_mib_max: Option<f64>,
}

impl Tally {
    fn add(&mut self, sample: &GpuSample) {
        let add = |(sum, count): (f64, f64), value: Option<f64>| {
            value.map_or((sum, count), |value| (sum + value, count + 1.0))
        };
        self.lines = Some((self.lines.map_or(sample.source_line, |(first, _)| first), sample.source_line));
        self.utilization = add(self.utilization, sample.utilization);
        self.power_w = add(self.power_w, sample.power_w);
        self.memory_used_mib_max = self.memory_used_mib_max.into_iter().chain(sample.memory_used_mib).reduce(f64::max);
    }

    fn figures(&self, (host, gpu): &Gpu) -> WatchedGpu {
        WatchedGpu {
            host: host.clone(),
            gpu: gpu.clone(),
            utilization_mean: ratio(self.utilization.0, self.utilization.1),
            power_w_mean: ratio(self.power_w.0, self.power_w.1),
            memory_used_mib_max: self.memory_used_mib_max,
            ..WatchedGpu::default()
        }
    }
}

/// A run in whose time one of its GPUs has no sample is left out.
fn measured(file: &FileId, joined: Vec<Joined>, samples: impl Iterator<Item = GpuSample>) -> Vec<(usize, GpuRecord)> {
    if joined.is_empty() {
        return Vec::new();
    }
    let windows = Windows::of(joined.iter().enumerate().map(|(at, joined)| (joined.own.window, at)));
    let mut tallies =
        joined.iter().map(|joined| joined.own.gpus.iter().map(|_| Tally::default()).collect_vec()).collect_vec();
    for sample in samples {
        for at in windows.meeting(Window::instant(seconds(sample.ts_utc)), usize::MAX) {
            if let Some(gpu) =
                joined[at].own.gpus.iter().position(|(host, gpu)| (host, gpu) == (&sample.host, &sample.gpu))
            {
                tallies[at][gpu].add(&sample);
            }
        }
    }
    let record = |(Joined { run, joined_by, own }, tallies): (Joined, Vec<Tally>)| {
        let mut record = GpuRecord { joined_by, gpus: Vec::new(), evidence: Vec::new() };
        for (gpu, tally) in own.gpus.iter().zip(tallies) {
            let stretch = RunEvidence::of(EvidenceKind::Gpu, joined_by, file, tally.lines?, own.window);
            record.evidence.push(RunEvidence { host: gpu.0.clone(), gpu: Some(gpu.1.clone()), ..stretch });
            record.gpus.push(tally.figures(gpu));
        }
        Some((run, record))
    };
    joined.into_iter().zip(tallies).filter_map(record).collect()
}
