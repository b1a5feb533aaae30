//! The tables' types and values, as Polars has them.

use std::sync::Arc;

use chrono::{DateTime, Days, NaiveDate};
use polars::prelude::{AnyValue, DataType, TimeUnit, TimeZone};

use crate::table::{Time, Type, Value};

pub const TIME: DataType = DataType::Datetime(TimeUnit::Microseconds, Some(TimeZone::UTC));
pub const INTERVAL: DataType = DataType::Duration(TimeUnit::Microseconds);
const FIRST_DAY: NaiveDate = DateTime::UNIX_EPOCH.naive_utc().date();

pub fn polars_type(kind: Type) -> DataType {
    match kind {
        Type::Bool => DataType::Boolean,
        Type::Int => DataType::Int64,
        Type::Float => DataType::Float64,
        Type::Text => DataType::String,
        Type::Time => TIME,
        Type::Date => DataType::Date,
        Type::TextList => DataType::List(Box::new(DataType::String)),
    }
}

pub fn from_polars(cell: &AnyValue) -> Value {
    match cell {
        AnyValue::Null => Some(Value::Null),
        AnyValue::Boolean(value) => Some(Value::Bool(*value)),
        AnyValue::Int64(value) => Some(Value::Int(*value)),
        AnyValue::Float64(value) => Some(Value::Float(*value)),
        AnyValue::Datetime(micros, ..) | AnyValue::DatetimeOwned(micros, ..) => {
            Time::from_timestamp_micros(*micros).map(Value::Time)
        }
        AnyValue::Date(days) => match Days::new(days.unsigned_abs().into()) {
            before if *days < 0 => FIRST_DAY.checked_sub_days(before).map(Value::Date),
            after => FIRST_DAY.checked_add_days(after).map(Value::Date),
        },
        AnyValue::Duration(micros, _) => Some(Value::Text(chrono::TimeDelta::microseconds(*micros).to_string().into())),
        other => Some(Value::Text(other.str_value().into())),
    }
    .unwrap_or(Value::Null)
}

pub fn to_polars(value: Value) -> AnyValue<'static> {
    match value {
        Value::Null => AnyValue::Null,
        Value::Bool(value) => AnyValue::Boolean(value),
        Value::Int(value) => AnyValue::Int64(value),
        Value::Float(value) => AnyValue::Float64(value),
        Value::Time(time) => {
            AnyValue::DatetimeOwned(time.timestamp_micros(), TimeUnit::Microseconds, Some(Arc::new(TimeZone::UTC)))
        }
        Value::Date(date) => AnyValue::Date((date - FIRST_DAY).num_days() as i32),
        text => AnyValue::StringOwned(text.to_string().into()),
    }
}
