//! `explain`: a run's diagnosis in words, and what sets two runs apart. It judges nothing: gold has done that.

mod against;
mod explained;
mod layout;
mod next_step;
mod parts;
mod picking;
mod verdict;

pub use against::Contrast;
pub use explained::Explained;
pub use layout::{cautions, document};
pub use next_step::next_experiment;
pub use picking::pick;
pub use verdict::{headline, proof, ruled_out};
