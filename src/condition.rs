//! `COLUMN=VALUE`, as people type it to pick rows.

use std::fmt;
use std::str::FromStr;

use chrono::DateTime;

use crate::number::as_printed;
use crate::table::Value;
use crate::text::number;

#[derive(Clone, Debug, PartialEq)]
pub struct Condition {
    pub column: String,
    pub value: String,
    /// The value as a number, with or without the thousands separators that reports print.
    number: Option<f64>,
}

impl FromStr for Condition {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (column, value) =
            text.split_once('=').filter(|(column, _)| !column.trim().is_empty()).ok_or("expected COLUMN=VALUE")?;
        let value = value.trim();
        let number = as_printed(value).ok();
        Ok(Self { column: column.trim().into(), value: value.into(), number })
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}={}", self.column, self.value)
    }
}

impl Condition {
    pub fn holds(&self, cell: &Value) -> bool {
        match cell {
            // An unlimited rate is stored as null and printed as `inf`.
            Value::Null => ["", "null", "inf"].iter().any(|word| self.value.eq_ignore_ascii_case(word)),
            Value::Bool(cell) => self.value.to_lowercase().parse() == Ok(*cell),
            Value::Int(cell) => self.number == Some(*cell as f64),
            // Also as the report rounds it.
            Value::Float(cell) => {
                self.number.is_some_and(|typed| typed == *cell || as_printed(&number(*cell)).ok() == Some(typed))
            }
            Value::Text(cell) => *cell == self.value,
            Value::Time(cell) => DateTime::parse_from_rfc3339(&self.value).is_ok_and(|time| time == *cell),
            Value::Date(cell) => self.value.parse() == Ok(*cell),
            Value::TextList(items) => items.iter().any(|item| *item == self.value),
        }
    }
}
