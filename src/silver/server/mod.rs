//! Scrapes and snapshots, each with its origin and time.

pub mod gateway;
pub mod samples;
pub mod scrapes;

use crate::step::Step;

pub const STEPS: &[&Step] = &[&scrapes::STEP];
