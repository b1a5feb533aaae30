//! Which logged server served each load-test run.

pub mod reports;
mod servers;
mod step;
mod table;

pub use servers::account_of;
pub use step::STEP;
pub use table::RunServer;
