//! The guard between a user's SQL and Polars.
//!
//! Polars SQL gives wrong answers without a word for many ordinary queries: outer joins on inequalities, constants in
//! aggregates, running windows, `IS NOT TRUE`, differences of counts. So it is never handed a whole query. Each
//! clause is rewritten here into frame operations whose meaning is plain, Polars SQL translates the functions that it
//! gets right, and what is left is refused. `tests/python/sql_cases.sql` holds every construct to DuckDB's answer.

mod aggregate;
mod calls;
mod cast;
mod ending;
mod frame;
mod from;
mod functions;
mod names;
mod numbers;
mod planner;
mod polars_sql;
mod query;
mod refusal;
mod relation;
mod scope;
mod select;
mod stage;
mod subquery;
mod syntax;
mod term;
mod text;
mod time;
mod typed;
mod window;

pub use query::{Plan, plan};
pub use time::parse_time;
