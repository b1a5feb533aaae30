//! What charts are drawn of: each a bounded part of the lake, gathered for one view.

pub mod cold_starts;
pub mod measure;
pub mod phases;
pub mod recorded;
pub mod rivals;
pub mod servers;
pub mod trend;
