//! What a kind of CSV file is.

use crate::table::Table;

/// A kind of CSV file. Besides the file's own columns, its table may have `source_line` or `seed_line`,
/// `n_filled_cells`, and `extra_json` for the columns that it does not know.
pub struct Layout {
    /// What to call it in a message.
    pub name: &'static str,
    pub table: &'static Table,
    /// The columns that the header must have.
    pub required: &'static [&'static str],
    /// The columns in which every row must have a value.
    pub filled: &'static [&'static str],
    /// Other names that a header may use, each with the column that it means.
    pub aliases: &'static [(&'static str, &'static str)],
    /// People leave out a row's last empty cells and write comments. A harness's short row was cut off.
    pub is_typed_by_hand: bool,
}
