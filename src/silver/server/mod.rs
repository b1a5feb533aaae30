//! Scrapes and snapshots, each with its origin and time.

pub mod gateway;
pub mod samples;
pub mod scrapes;

use crate::listing::listed;
use crate::step::Step;

listed! {
    STEPS: Step = STEP of [
        step,
    ]
}
