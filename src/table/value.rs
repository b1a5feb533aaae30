//! A cell of any column, for the code that prints tables it does not know.

use std::fmt;

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::datatypes::{DataType, Date32Type, Float64Type, Int64Type, TimestampMicrosecondType};
use arrow::row::{RowConverter, Rows, SortField};
use chrono::{NaiveDate, SecondsFormat};
use serde::Serialize;

use super::declaration::{Text, Time};

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Value {
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(Text),
    Time(Time),
    Date(NaiveDate),
    TextList(Vec<Text>),
}

impl Value {
    /// One cell of an array of a [`super::Type`].
    pub fn at(array: &dyn Array, row: usize) -> Self {
        if array.is_null(row) {
            return Self::Null;
        }
        match array.data_type() {
            DataType::Boolean => Some(Self::Bool(array.as_boolean().value(row))),
            DataType::Int64 => Some(Self::Int(array.as_primitive::<Int64Type>().value(row))),
            DataType::Float64 => Some(Self::Float(array.as_primitive::<Float64Type>().value(row))),
            DataType::Utf8 => Some(Self::Text(array.as_string::<i32>().value(row).into())),
            DataType::Date32 => array.as_primitive::<Date32Type>().value_as_date(row).map(Self::Date),
            DataType::List(_) => (array.as_list::<i32>().value(row).as_string_opt::<i32>())
                .map(|items| Self::TextList(items.iter().flatten().map(Text::new).collect())),
            _ => (array.as_primitive_opt::<TimestampMicrosecondType>())
                .and_then(|times| Time::from_timestamp_micros(times.value(row)))
                .map(Self::Time),
        }
        .unwrap_or(Self::Null)
    }
}

/// The exact value as text; a null is empty.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => Ok(()),
            Self::Bool(value) => value.fmt(f),
            Self::Int(value) => value.fmt(f),
            Self::Float(value) => value.fmt(f),
            Self::Text(value) => value.fmt(f),
            Self::Time(value) => rfc3339(*value).fmt(f),
            Self::Date(value) => value.fmt(f),
            Self::TextList(items) => items.join(";").fmt(f),
        }
    }
}

pub fn rfc3339(time: Time) -> String {
    time.to_rfc3339_opts(SecondsFormat::AutoSi, true)
}

/// Each row of some columns as bytes that are equal, and sort, as the rows do.
pub fn comparable_rows(columns: &[ArrayRef]) -> anyhow::Result<Rows> {
    let fields = columns.iter().map(|array| SortField::new(array.data_type().clone())).collect();
    Ok(RowConverter::new(fields)?.convert_columns(columns)?)
}
