//! Load tests of every harness, in one vocabulary.

mod draft;
mod harness;
mod json;
pub mod labels;
mod pairing;
pub mod requests;
mod runs;
pub mod startup;
pub mod summaries;
pub mod tally;
pub mod workloads;

use crate::step::Step;

pub const STEPS: &[&Step] = &[&runs::STEP, &requests::STEP, &startup::STEP];
