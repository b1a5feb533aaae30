//! `compare`: whether one set of measurements is worse than another. `docs/methods/compare.md` gives the method.

mod comparison;
mod judge;
mod latest;
mod load_test;
mod measurement;
mod overlap;
mod pair;
mod pairing;
mod picker;
mod read;
mod rules;
mod seeds;
mod side;
mod sides;
#[cfg(test)]
mod simulation;
mod subject;
mod systems;
mod trial;
mod verdict;
mod workloads;

pub use comparison::{Comparison, compare};
pub use rules::Rules;
pub use side::{Gathered, Side};
pub use sides::{SideName, Sides};
pub use subject::Subject;
pub use verdict::{Compared, Judged, Verdict};
