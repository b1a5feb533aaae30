//! Percentiles, sums and rounding whose results do not depend on the order of their input.

mod arithmetic;
pub mod difference;
pub mod intervals;
mod sample;
#[cfg(test)]
pub mod simulated;
pub mod steps;

pub use arithmetic::{ratio, relative_gap, round};
pub use sample::Sample;
