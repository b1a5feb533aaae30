//! The executor: works out what is stale, builds it, and commits it.

mod build;
mod changes;
mod history;
mod integrity;
mod model_files;
pub mod models;
pub mod moves;
mod past_secrets;
mod per_file;
mod plan;
mod purge;
pub mod registry;
mod reports;
pub mod secrets;
mod seeds;
mod spark;
mod staged;
mod steps;
mod task;
mod upkeep;
mod verify;
mod workers;
mod workspace;

pub use build::{BuildRequest, Builder, Built};
pub use history::History;
pub use integrity::{CURE, check_landing, resized_files};
pub use plan::Plan;
pub use purge::{copies_of, purge};
pub use reports::write_reports;
pub use spark::{Spark, run_sent_task};
pub use upkeep::{Upkeep, free_space, maintain, plan_upkeep};
pub use verify::verify;
pub use workers::Workers;
pub use workspace::Workspace;
