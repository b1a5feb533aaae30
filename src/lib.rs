//! The library behind the `benchlake` binary. The command line is the public interface; see `docs/architecture.md`.

mod bronze;
mod changes;
mod cli;
mod compare;
mod condition;
mod digest;
mod document;
mod explain;
mod findings;
mod formats;
mod gold;
mod lake;
mod land;
mod listing;
mod measure;
mod number;
mod overlap;
mod pipeline;
mod plan;
mod progress;
mod project;
mod query;
mod redact;
#[cfg(test)]
mod reference;
mod report;
mod run_table;
mod scale_to_zero;
mod scrape;
mod seeds;
mod silver;
mod stats;
mod step;
mod table;
#[cfg(test)]
mod table_tests;
mod text;
mod trace;

pub use cli::main;
