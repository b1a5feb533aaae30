//! Result files of load-test harnesses, and how each harness's fields map into one vocabulary.

pub mod bronze;
pub mod console;
pub mod files;
pub mod harness;
pub mod harnesses;
pub mod latency;
pub mod lookup;
mod perf_csv;
pub mod report;
pub mod request;
mod results;
pub mod run;
pub mod totals;
mod yaml;

#[cfg(test)]
mod tests;
