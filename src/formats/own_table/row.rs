//! One row of a table, as it was written.

use serde_json::{Map, Value};

pub type Cells = Map<String, Value>;

#[derive(Clone, Default)]
pub struct Row {
    pub line: u64,
    /// By column. The names of nested JSON fields are joined with dots.
    pub cells: Cells,
    /// The fields of the JSON objects around it.
    pub shared: Cells,
    /// What parts the cells of a CSV file.
    pub separator: Option<char>,
}

impl Row {
    /// `None` if the cell is absent or empty, or says that it has no value.
    pub fn get(&self, column: &str) -> Option<&Value> {
        self.cells.get(column).or_else(|| self.shared.get(column)).filter(|value| !super::cell::is_null(value))
    }
}
