//! Seeds: CSV files of facts and corrections that people keep by hand. Each becomes a `dim_` table.

pub mod accepted_findings;
pub mod coldstart;
mod seed;
pub mod tags;

pub use seed::{LINE_COLUMN, Seed};

pub const ALL: &[&Seed] = &[
    &coldstart::SERIES,
    &coldstart::GPU_LABELS,
    &coldstart::OVERRIDES,
    &coldstart::RUN_NOTES,
    &tags::SEED,
    &accepted_findings::SEED,
];
