//! The library behind the `benchlake` binary. The command line is the public interface; see `docs/architecture.md`.

mod bronze;
mod cli;
mod compare;
mod condition;
mod digest;
mod findings;
mod formats;
mod gold;
mod lake;
mod land;
mod overlap;
mod pipeline;
mod progress;
mod project;
mod query;
#[cfg(test)]
mod reference;
mod report;
mod scrape;
mod seeds;
mod silver;
mod stats;
mod step;
mod table;
mod text;
mod trace;

pub use cli::main;
