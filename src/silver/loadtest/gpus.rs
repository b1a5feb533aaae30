//! `silver_reported_gpus`: the telemetry that a harness sums up in its own result.

use crate::formats::loadtest::run::ReportedGpu;
use crate::table::{Output, Text, table};

table! {
    /// One row per load-test run and GPU that its harness watched, busy or not. AIPerf does so.
    pub struct WatchedGpu in "silver_reported_gpus", Whole, key(run_id, host, gpu) {
        /// The run in `silver_sweep_summaries`.
        run_id: Text,
        /// The GPU's machine.
        host: Option<Text>,
        /// Its index there.
        gpu: Text,
        /// Its name, such as `NVIDIA A40`.
        gpu_name: Option<Text>,
        /// The share of the time in which it ran a kernel.
        utilization_mean: Option<f64>,
        /// The most memory in use.
        memory_used_mib_max: Option<f64>,
        /// The mean power that it drew.
        power_w_mean: Option<f64>,
    }
}

pub(super) fn write(run_id: &Text, gpus: &[ReportedGpu], output: &mut Output) {
    for gpu in gpus {
        output.push(&WatchedGpu {
            run_id: run_id.clone(),
            host: gpu.host.clone(),
            gpu: gpu.index.clone(),
            gpu_name: gpu.name.clone(),
            utilization_mean: gpu.utilization_mean,
            memory_used_mib_max: gpu.memory_used_mib_max,
            power_w_mean: gpu.power_w_mean,
        });
    }
}
