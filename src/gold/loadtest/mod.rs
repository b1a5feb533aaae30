//! What load tests answer: latency under load, capacity and cost.

pub mod by_target;
mod goodput;
mod lineage;
pub mod load_points;

use crate::listing::listed;
use crate::step::Step;

listed! {
    STEPS: Step = STEP of [
        systems,
        latency,
        capacity,
        startup,
    ]
}
