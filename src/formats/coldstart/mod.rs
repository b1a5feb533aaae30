//! Cold-start series, and the four kinds of CSV file that Pulse writes.

pub mod pulse;
pub mod scoring;
pub mod series;

use super::format::Format;

/// Pulse's throughput CSV is listed by its harness, among the load tests.
pub const FORMATS: &[&Format] = &[&series::FORMAT, &pulse::COLDSTART, &pulse::QUALITY, &pulse::BATCHES];
