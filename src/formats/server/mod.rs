//! What a running server says about itself: Prometheus scrapes and gateway snapshots.

mod aiperf_export;
pub mod exposition;
pub mod gateway;
pub mod gateway_fields;
#[cfg(test)]
mod mutation;
pub mod origin;
pub mod prometheus;
pub mod test_edge;

use super::Format;

pub const FORMATS: &[&Format] = &[&prometheus::FORMAT, &gateway::FORMAT];
