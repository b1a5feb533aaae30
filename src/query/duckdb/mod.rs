//! The other engine: the `duckdb` on the path, with a view of each table.

mod program;
mod result;
mod script;
mod views;

pub use program::DuckDb;
pub use script::Script;
pub use views::{Source, View, define_views};
