//! GPU telemetry: what each GPU drew and did over time.

mod aiperf;
mod columns;
mod csv;
pub mod sample;

use super::Format;

pub const FORMATS: &[&Format] = &[&aiperf::FORMAT, &csv::FORMAT];
