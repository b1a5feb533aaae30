//! When a system got slower or faster, and stayed so. Gold and `benchlake changes` both call it, and
//! `docs/methods/changes.md` has the rules.

pub mod change;
mod find;
pub mod history;
pub mod layout;
mod nights;
mod outdated;
mod read;
pub mod row;
mod search;
pub mod series;
#[cfg(test)]
mod simulation;
pub mod words;

pub use find::{MIN_CHANGE, Timeline};
pub use outdated::Outdated;
pub use read::{TABLES, histories, usual_histories};
