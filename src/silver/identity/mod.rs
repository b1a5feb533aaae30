//! The one place that says what is the same model, system or workload, for load tests, cold starts and boots.
//! In doubt it keeps things apart: a wrong split is seen at once, and a wrong pool is a confident wrong number.

mod account;
mod boot;
pub mod cold_start;
pub mod evidence;
pub mod keys;
mod leftovers;
mod model;
mod name;
mod naming;
mod portrait;
mod systems;
mod versions;
mod workload;

pub use account::{Conflict, agree};
pub use boot::BootSystem;
pub use model::Model;
pub use name::is_workload_name;
pub use portrait::{Portrait, conflicts_of_name, path_gives};
pub use systems::{Identity, identify};
pub use workload::{Likeness, hides_its_lengths};
