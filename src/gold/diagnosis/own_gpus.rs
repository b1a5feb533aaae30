//! Which of a machine's GPUs worked for a run.

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::silver::gpu::GpuSample;
use crate::silver::join::{Activity, Fit, Window, seconds};
use crate::table::Text;

/// From this utilisation a GPU is busy, and from this share of a run's time it was busy in that run.
pub const BUSY: f64 = 0.05;
/// A recording must cover this much of a run.
const LEAST_COVERAGE: f64 = 0.8;
/// A harness may warm the server up for this long before its run, and write its time this long after.
const WARM_UP_S: f64 = 60.0;
const EDGE_S: f64 = 15.0;
/// A GPU that is busy for this share of a run is so throughout.
const THROUGHOUT: f64 = 0.9;
const SHORTEST_PAUSE_S: f64 = 0.5;

/// Its machine and its index.
pub type Gpu = (Option<Text>, Text);

/// When each GPU of a recording was busy.
pub struct Machine {
    recorded: Window,
    busy: BTreeMap<Gpu, Activity>,
    has_utilization: bool,
}

pub struct OwnGpus {
    pub gpus: Vec<Gpu>,
    pub window: Window,
    pub fit: Fit,
}

impl Machine {
    pub fn of(recorded: Window, samples: impl Iterator<Item = GpuSample>) -> Self {
        let mut machine = Self { recorded, busy: BTreeMap::new(), has_utilization: false };
        let mut latest = BTreeMap::new();
        for sample in samples {
            let (gpu, at) = ((sample.host, sample.gpu), seconds(sample.ts_utc));
            let from = latest.insert(gpu.clone(), at).unwrap_or(at);
            let busy = machine.busy.entry(gpu).or_default();
            machine.has_utilization |= sample.utilization.is_some();
            if sample.utilization >= Some(BUSY) && from < at {
                busy.add_time(Window { from, to: at });
            }
        }
        machine
    }

    /// `None` if the recording is not of this run, or its GPUs cannot be told from others.
    pub fn during(&self, window: Window, gpu_count: Option<usize>) -> Option<OwnGpus> {
        if self.recorded.shared_with(window) < window.length() * LEAST_COVERAGE {
            return None;
        }
        if !self.has_utilization {
            let gpus = self.busy.keys().cloned().collect_vec();
            return (gpus.len() == gpu_count.unwrap_or(1)).then_some(OwnGpus { gpus, window, fit: Fit::Open });
        }
        let share = |gpu: &Gpu| self.busy[gpu].about(window) / window.length();
        let busy = self.busy.keys().filter(|gpu| share(gpu) >= BUSY).collect_vec();
        let following = busy.iter().copied().filter(|gpu| self.follows(gpu, window)).collect_vec();
        let own = match gpu_count {
            Some(count) => [&busy, &following].into_iter().find(|gpus| gpus.len() == count)?,
            None if busy.len() == 1 || (!busy.is_empty() && following == busy) => &busy,
            None => return None,
        };
        let fit = match own.iter().all(|gpu| following.contains(gpu)) {
            true if own.iter().all(|gpu| share(gpu) >= THROUGHOUT) => Fit::Sharp,
            true => Fit::Confirmed,
            false => Fit::Open,
        };
        Some(OwnGpus { gpus: own.iter().copied().cloned().collect(), window, fit })
    }

    /// For a run whose time is unknown: the GPUs' work must have lasted about as long as it did.
    pub fn as_a_whole(&self, duration_s: f64, gpu_count: Option<usize>) -> Option<OwnGpus> {
        let extents = self.busy.values().filter_map(Activity::extent);
        let worked = extents.reduce(|a, b| Window { from: a.from.min(b.from), to: a.to.max(b.to) })?;
        let is_as_long = (duration_s * LEAST_COVERAGE..=duration_s / LEAST_COVERAGE).contains(&worked.length());
        let own = self.during(worked, gpu_count).filter(|_| is_as_long)?;
        Some(OwnGpus { fit: Fit::Open, ..own })
    }

    /// Whether it was seen idle both before the run and at its end.
    fn follows(&self, gpu: &Gpu, run: Window) -> bool {
        let edges = [Window { from: run.from - WARM_UP_S, to: run.from }, Window::instant(run.to).widened(EDGE_S)];
        edges.into_iter().all(|edge| {
            let seen = Window { from: edge.from.max(self.recorded.from), to: edge.to.min(self.recorded.to) };
            seen.length() > 0.0 && seen.length() - self.busy[gpu].about(seen) >= SHORTEST_PAUSE_S
        })
    }
}
