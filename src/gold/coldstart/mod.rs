//! How long a cold start takes and what it costs. One scan of the requests feeds every table but that of scoring.

pub mod by_gpu_image;
pub mod cost_per_job;
pub mod engine_comparison;
pub mod events;
pub mod hit_rate;
mod lineage;
pub mod observed;
pub mod summary;
mod warm_jobs;
pub mod warm_latency;

use crate::listing::listed;
use crate::step::Step;

listed! {
    STEPS: Step = STEP of [
        step,
        scoring,
    ]
}
