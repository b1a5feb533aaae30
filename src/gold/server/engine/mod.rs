//! The Prometheus metrics of vLLM, SGLang and TGI.

pub mod catalog;
mod change;
mod figures;
mod histograms;
pub mod intervals;
mod labels;
mod lineage;
mod measure;
pub mod metrics;
mod reader;
mod reading;
mod step;
pub mod summary;
mod totals;

pub use step::STEP;
