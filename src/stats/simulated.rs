//! What the simulations of error rates share.

use fastrand::Rng;

/// A draw from the standard normal distribution.
pub fn normal(rng: &mut Rng) -> f64 {
    (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (std::f64::consts::TAU * rng.f64()).cos()
}

/// `BENCHLAKE_TEST_CALLS` raises their number, for steadier figures.
pub fn repeats() -> u32 {
    std::env::var("BENCHLAKE_TEST_CALLS").map_or(300, |calls| calls.parse().unwrap())
}
