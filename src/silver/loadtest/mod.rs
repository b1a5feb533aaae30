//! Load tests of every harness, in one vocabulary.

mod bronze_file;
pub mod conflicts;
mod draft;
pub mod gpus;
mod implied;
mod logged;
mod own_tables;
mod pairing;
pub mod percentiles;
mod reported;
pub mod request_stats;
pub mod summaries;
pub mod twins;
pub mod unlabelled;

use crate::listing::listed;
use crate::step::Step;

listed! {
    STEPS: Step = STEP of [
        runs,
        labels,
        requests,
        soundness,
        startup,
    ]
}
