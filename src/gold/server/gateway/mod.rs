//! The snapshots of the omniserve-native gateway.

pub mod intervals;
mod lineage;
mod paths;
mod snapshot;
pub mod status;
mod step;
pub mod summary;

pub use step::STEP;
