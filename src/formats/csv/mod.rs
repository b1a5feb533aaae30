//! CSV as harnesses write it and as spreadsheets and people save it, read into a declared table.
//!
//! The table's declaration drives the reading: header cells are matched to its columns by name, and each cell is read
//! as its column's type. A file whose columns only its header tells is an [`UndeclaredCsv`].

mod cell;
mod habits;
mod header;
mod header_line;
mod instant;
mod layout;
mod read;
mod records;
#[cfg(test)]
pub mod tests;
mod undeclared;

pub use cell::{boolean, means_null, shortened};
pub use header_line::best_layout;
pub use instant::{DateOrder, Instant, date_order_shown, parse as parse_instant};
pub use layout::Layout;
pub use undeclared::{UndeclaredCsv, UndeclaredRow};
