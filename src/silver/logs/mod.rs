//! What the lines of worker and engine logs tell, read in one pass, and the boots that this adds up to.

pub mod clock;
pub mod events;
mod reader;
pub mod stats;
pub mod uptimes;
mod workers;
mod year;

use crate::listing::listed;
use crate::step::Step;

listed! {
    STEPS: Step = STEP of [
        dates,
        step,
        boots,
    ]
}
