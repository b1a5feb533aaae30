//! The one assembly of boots from the events of logs.

mod account;
mod copies;
mod found;
pub mod length;
mod lineage;
mod nodes;
mod row;
mod split;
mod step;
pub mod table;

pub use step::STEP;
