//! Reads the names of a run's folders and file.

mod pieces;
mod reading;
mod terms;
mod vocabulary;

pub use reading::{Known, Reading, Word, read};
pub use vocabulary::{is_workload_name, tag_of};
