//! What a silver or gold step is, what it can see, and how it says where its rows come from.

mod declaration;
mod inputs;
mod lineage;
pub mod pick;
mod shared;

pub use declaration::{Build, Step};
pub use inputs::{CountedFiles, FileInputs, Inputs, PlannedFile, SourceFile};
pub use lineage::{Lineage, Tracer};
pub use shared::Shared;
