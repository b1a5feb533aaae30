//! From load-test runs to a decision. Gold and `benchlake plan` both call it; `docs/methods/capacity.md` has the rules.

pub mod candidate;
pub mod caution;
pub mod decision;
pub mod json;
pub mod layout;
pub mod load_point;
pub mod moving_target;
mod offline;
pub mod options;
pub mod ranking;
pub mod repeats;
pub mod run;
mod side_by_side;
pub mod sweep;
pub mod targets;
pub mod words;
