//! The bronze table that all kinds of telemetry share.

use crate::table::{Text, Time, table};

pub const MIB_PER_GB: f64 = 1e9 / (1 << 20) as f64;

table! {
    /// One row per GPU and moment of a telemetry file, in our units.
    pub struct RawGpuSample in "bronze_gpu_samples", PerFile, key(source_line, gpu) {
        /// The line that holds it.
        source_line: i64,
        /// The GPU's index in its machine, or else its UUID or bus.
        gpu: Text,
        /// When it was taken. A time with no zone stands here as if it were UTC.
        sampled_at: Time,
        /// Whether the file gives the zone.
        has_zone: bool,
        /// The machine, if the file names it.
        host: Option<Text>,
        /// The card's UUID.
        gpu_uuid: Option<Text>,
        /// Its name, such as `NVIDIA A40`.
        gpu_name: Option<Text>,
        /// The share of the time in which it ran a kernel, from 0 to 1.
        utilization: Option<f64>,
        /// The memory in use.
        memory_used_mib: Option<f64>,
        /// All its memory.
        memory_total_mib: Option<f64>,
        /// The power that it drew.
        power_w: Option<f64>,
    }
}
