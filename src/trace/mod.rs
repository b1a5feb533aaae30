//! `trace`: from a table's rows to the silver rows, seed rows, and lines of landed files behind them. It knows no
//! table: each step declares its own lineage.

mod listing;
mod tracer;

pub use listing::{FileLines, Listing, SeedRow, Trace};
pub use tracer::{Model, trace};
