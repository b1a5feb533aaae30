//! Worker and engine logs. A line is a [`prefix`] from whatever collected it, then a [`record`] from the program,
//! whose [`message`] may mean an [`event`].

pub mod event;
pub mod failure;
pub mod lines;
pub mod message;
pub mod prefix;
mod recognise;
pub mod record;
pub mod stamp;

use super::Format;

pub const FORMATS: &[&Format] = &[&lines::FORMAT];
