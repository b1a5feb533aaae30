//! Rust values to Arrow columns and back.

use std::sync::Arc;

use anyhow::{Context, Result};
use arrow::array::{
    Array, ArrayRef, AsArray, BooleanArray, BooleanBuilder, Float64Array, Float64Builder, Int64Array, Int64Builder,
    ListArray, ListBuilder, RecordBatch, StringArray, StringBuilder, TimestampMicrosecondArray,
    TimestampMicrosecondBuilder,
};
use arrow::datatypes::{DataType, Field};

use super::declaration::{Text, Time, Type};

pub enum ColumnBuilder {
    Bool(BooleanBuilder),
    Int(Int64Builder),
    Float(Float64Builder),
    Text(StringBuilder),
    Time(TimestampMicrosecondBuilder),
    TextList(ListBuilder<StringBuilder>),
}

impl ColumnBuilder {
    pub(super) fn new(kind: Type, rows: usize, text_bytes: usize) -> Self {
        match kind {
            Type::Bool => Self::Bool(BooleanBuilder::with_capacity(rows)),
            Type::Int => Self::Int(Int64Builder::with_capacity(rows)),
            Type::Float => Self::Float(Float64Builder::with_capacity(rows)),
            Type::Text => Self::Text(StringBuilder::with_capacity(rows, text_bytes)),
            Type::Time => Self::Time(TimestampMicrosecondBuilder::with_capacity(rows).with_timezone("UTC")),
            Type::TextList => Self::TextList(ListBuilder::new(StringBuilder::new()).with_field(Field::new(
                "element",
                DataType::Utf8,
                true,
            ))),
            Type::Date => unreachable!("no row type has a date cell: only SQL models do, and they write batches"),
        }
    }

    #[inline]
    fn append_null(&mut self) {
        match self {
            Self::Bool(builder) => builder.append_null(),
            Self::Int(builder) => builder.append_null(),
            Self::Float(builder) => builder.append_null(),
            Self::Text(builder) => builder.append_null(),
            Self::Time(builder) => builder.append_null(),
            Self::TextList(builder) => builder.append_null(),
        }
    }

    pub(super) fn text_bytes(&self) -> usize {
        if let Self::Text(builder) = self { builder.values_slice().len() } else { 0 }
    }

    pub(super) fn finish(&mut self) -> ArrayRef {
        match self {
            Self::Bool(builder) => Arc::new(builder.finish()),
            Self::Int(builder) => Arc::new(builder.finish()),
            Self::Float(builder) => Arc::new(builder.finish()),
            Self::Text(builder) => Arc::new(builder.finish()),
            Self::Time(builder) => Arc::new(builder.finish()),
            Self::TextList(builder) => Arc::new(builder.finish()),
        }
    }
}

pub enum ColumnReader {
    Bool(BooleanArray),
    Int(Int64Array),
    Float(Float64Array),
    /// With the last value read: most text columns repeat it, and a clone is cheaper than a new one.
    Text(StringArray, Text),
    Time(TimestampMicrosecondArray),
    TextList(ListArray),
}

impl ColumnReader {
    /// Readers of the named columns, in that order.
    pub fn for_columns(batch: &RecordBatch, names: &[&str]) -> Result<Vec<Self>> {
        let reader = |name: &&str| {
            let array = batch.column_by_name(name).with_context(|| format!("column {name} is missing"))?;
            Ok(match array.data_type() {
                DataType::Boolean => Self::Bool(array.as_boolean().clone()),
                DataType::Int64 => Self::Int(array.as_primitive().clone()),
                DataType::Float64 => Self::Float(array.as_primitive().clone()),
                DataType::Utf8 => Self::Text(array.as_string().clone(), Text::default()),
                DataType::List(_) => Self::TextList(array.as_list().clone()),
                other => Self::Time(
                    array.as_primitive_opt().with_context(|| format!("column {name} has type {other}"))?.clone(),
                ),
            })
        };
        names.iter().map(reader).collect()
    }
}

/// A Rust type that a column can hold. `Option` of it is the same column with nulls.
pub trait Cell: Sized {
    const TYPE: Type;
    fn write(&self, column: &mut ColumnBuilder);
    /// `None` for a null.
    fn read(column: &mut ColumnReader, row: usize) -> Option<Self>;
}

impl<T: Cell> Cell for Option<T> {
    const TYPE: Type = T::TYPE;

    #[inline]
    fn write(&self, column: &mut ColumnBuilder) {
        match self {
            Some(value) => value.write(column),
            None => column.append_null(),
        }
    }

    #[inline]
    fn read(column: &mut ColumnReader, row: usize) -> Option<Self> {
        Some(T::read(column, row))
    }
}

macro_rules! cell {
    ($rust:ty, $variant:ident, |$value:ident| $to_arrow:expr, |$stored:ident| $from_arrow:expr) => {
        impl Cell for $rust {
            const TYPE: Type = Type::$variant;

            #[inline]
            fn write(&self, column: &mut ColumnBuilder) {
                if let ($value, ColumnBuilder::$variant(builder)) = (self, column) {
                    builder.append_option($to_arrow);
                }
            }

            #[inline]
            fn read(column: &mut ColumnReader, row: usize) -> Option<Self> {
                let ColumnReader::$variant(array) = column else { return None };
                let $stored = array.is_valid(row).then(|| array.value(row))?;
                $from_arrow
            }
        }
    };
}

cell!(bool, Bool, |value| Some(*value), |stored| Some(stored));
cell!(i64, Int, |value| Some(*value), |stored| Some(stored));
// Readers disagree about NaN and infinity, so they are stored as unknown.
cell!(f64, Float, |value| value.is_finite().then_some(*value), |stored| Some(stored));
cell!(Time, Time, |value| Some(value.timestamp_micros()), |stored| Time::from_timestamp_micros(stored));
cell!(Vec<Text>, TextList, |value| Some(value.iter().map(Some)), |stored| Some(
    stored.as_string_opt::<i32>()?.iter().flatten().map(Text::new).collect()
));

impl Cell for Text {
    const TYPE: Type = Type::Text;

    #[inline]
    fn write(&self, column: &mut ColumnBuilder) {
        if let ColumnBuilder::Text(builder) = column {
            builder.append_value(self);
        }
    }

    #[inline]
    fn read(column: &mut ColumnReader, row: usize) -> Option<Self> {
        let ColumnReader::Text(array, last) = column else { return None };
        let value = array.is_valid(row).then(|| array.value(row))?;
        if last != value {
            *last = Text::new(value);
        }
        Some(last.clone())
    }
}
