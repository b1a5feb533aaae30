//! The library behind the `benchlake` binary.

pub mod digest;
pub mod formats;
pub mod project;
pub mod stats;
pub mod table;
