//! Users' SQL, over one consistent set of tables.

mod answer;
mod catalog;
mod dialect;
pub mod duckdb;
mod guard;
mod limits;
mod plan;
mod rows;
mod statement;
mod types;

pub use answer::Answer;
pub use catalog::Catalog;
pub use plan::parse_time;
pub use rows::{Cell, Rows};
pub use statement::Query;
