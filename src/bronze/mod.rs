//! Bronze: every landed file version, parsed faithfully, and a log of how that went.

mod check;
mod load;
mod log;

pub use check::{Fault, check_landed};
pub use load::{LoadJob, load, logic_fingerprint, tables};
pub use log::{IngestLog, LOADED, REJECTED, ingest_log};
