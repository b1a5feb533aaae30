//! Silver: the file versions that count, typed, in UTC, in one vocabulary, deduplicated, with seeds applied.

pub mod coldstart;
pub mod files;
pub mod gpu;
pub mod identity;
pub mod join;
pub mod loadtest;
pub mod logs;
mod seed_rules;
pub mod served;
pub mod server;
pub mod tags;
mod unpacked;

use crate::step::Step;

pub fn steps() -> impl Iterator<Item = &'static Step> {
    [coldstart::STEPS, loadtest::STEPS, logs::STEPS, server::STEPS, &[&gpu::STEP, &served::STEP]]
        .into_iter()
        .flatten()
        .copied()
}
