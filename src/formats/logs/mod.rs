//! Worker and engine logs. A line is a [`prefix`] from whatever collected it, then a [`program_line`], whose message
//! may tell [`facts`]. All that is particular to one engine is its [`engine::Engine`], in [`engines`].

pub mod arguments;
pub mod cursor;
pub mod engine;
pub mod engines;
pub mod event;
pub mod facts;
pub mod failure;
pub mod header;
mod host;
mod json_line;
pub mod lines;
pub mod load_report;
mod own_format;
pub mod prefix;
pub mod program_line;
mod recognise;
pub mod stamp;
pub mod steps;
mod wording;

use super::format::Format;

pub const FORMATS: &[&Format] = &[&lines::FORMAT];
