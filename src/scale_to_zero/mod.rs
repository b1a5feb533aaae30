//! What it costs, in money and in waiting, to let a replica shut down when it is idle. `docs/scale-to-zero.md` has the model.

mod arrivals;
pub mod estimate;
pub mod layout;
mod model;
pub mod systems;
#[cfg(test)]
mod tests;
pub mod traffic;
mod traffic_file;
mod waits;

const SECONDS_AN_HOUR: f64 = 3600.0;
const SECONDS_A_DAY: f64 = 24.0 * SECONDS_AN_HOUR;
