//! Tables of one's own: CSV, TSV, JSON and JSON Lines with one run a row, under whatever names their maker chose.
//!
//! Bronze keeps the cells as they were written, whatever the settings. What a column means is decided by [`Columns`]
//! each time it is asked, so a new `[formats.NAME]` applies to files that are landed already.

mod bronze;
mod cell;
mod columns;
mod context;
mod csv_rows;
mod hint;
mod json_rows;
mod json_tree;
mod meaning;
mod names;
mod notes;
mod row;
#[cfg(test)]
mod tests;
mod verdict;
mod vocabulary;
mod words;

pub use bronze::{FORMAT, NOTES, OwnTableRow};
pub use cell::{is_time, text};
pub use columns::Columns;
pub use hint::{Hint, asks_for_mapping, hint};
pub use meaning::{Doubt, Meaning, Moment, Quantity, Stat};
pub use names::{mapped_meaning, tag_key};
pub use row::Row;
pub use verdict::Verdict;
pub use words::folded;
