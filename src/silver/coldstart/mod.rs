//! Requests to serverless endpoints, and scoring batches.

pub mod boots;
pub mod corrections;
mod duplicates;
mod pulse;
pub mod requests;
pub mod scoring;
pub mod series;
mod systems;

use crate::step::Step;

pub const STEPS: &[&Step] = &[&requests::STEP, &scoring::STEP];
