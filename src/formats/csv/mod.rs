//! CSV as harnesses write it and as spreadsheets and people save it, read into a declared table.
//!
//! The table's declaration drives the reading: header cells are matched to its columns by name, and each cell is read
//! as its column's type.

mod cell;
mod header;
mod header_line;
mod instant;
mod layout;
mod read;
mod records;
#[cfg(test)]
pub mod tests;

pub use cell::boolean;
pub use header_line::best_layout;
pub use layout::Layout;
