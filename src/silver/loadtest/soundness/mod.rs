//! The one definition of a sound run, and of the figures that can be trusted.

mod judge;
mod limits;
mod table;
mod trusted;

pub use judge::STEP;
pub use limits::{Limit, MAX_FAILED, MIN_DELIVERED};
pub use table::Soundness;
pub use trusted::scan_trusted;
