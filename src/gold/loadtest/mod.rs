//! What load tests answer: latency under load, capacity and cost.

pub mod capacity;
pub mod latency;
pub mod run;
pub mod startup;
pub mod targets;

use crate::step::Step;

pub const STEPS: &[&Step] = &[&latency::STEP, &capacity::STEP, &startup::STEP];
