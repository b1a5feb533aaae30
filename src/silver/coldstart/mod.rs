//! Requests to serverless endpoints, and scoring batches.

pub mod boots;
pub mod corrections;
mod duplicates;
mod lineage;
mod pulse;
pub mod requests;
pub mod series;
mod systems;
mod writer;

use crate::listing::listed;
use crate::step::Step;

listed! {
    STEPS: Step = STEP of [
        step,
        scoring,
    ]
}
