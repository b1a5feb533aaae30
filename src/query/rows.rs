//! A result as it is printed.

use std::fmt;

use anyhow::Result;
use serde::Serialize;
use serde_json::value::RawValue;

use crate::table::Value;

/// The result of either engine.
pub trait Rows {
    fn names(&self) -> Vec<&str>;
    /// Where the columns of numbers are.
    fn numeric_columns(&self) -> Vec<usize>;
    /// Stops once `each` fails.
    fn for_each_row(&self, each: impl FnMut(&[Cell]) -> Result<()>) -> Result<()>;
}

/// A query can also make lists of numbers, and lists of lists.
#[derive(Serialize)]
#[serde(untagged)]
pub enum Cell {
    One(Value),
    List(Vec<Cell>),
    /// From DuckDB: a list, struct or map, or a number that is too wide for an integer.
    Json(Box<RawValue>),
}

impl Cell {
    /// For people, who need to tell a null from empty text.
    pub fn shown(&self) -> String {
        if matches!(self, Self::One(Value::Null)) { "NULL".to_owned() } else { self.to_string() }
    }
}

/// The exact value. A null is empty, and a list is JSON.
impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::One(value) => value.fmt(f),
            Self::Json(json) => f.write_str(json.get()),
            Self::List(items) => f.write_str(&serde_json::to_string(items).map_err(|_| fmt::Error)?),
        }
    }
}
