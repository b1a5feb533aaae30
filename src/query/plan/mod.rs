//! A user's SQL to a Polars plan.
//!
//! Polars' own SQL gives wrong answers without a word for many ordinary queries: outer joins on inequalities, constants
//! in aggregates, running windows, `IS NOT TRUE`, differences of counts. So each clause is rewritten here into frame
//! operations whose meaning is plain, and what is left is refused. `tests/python/sql_cases.sql` holds every construct
//! to DuckDB's answer.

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
