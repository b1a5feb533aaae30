//! The Rust types that a column can hold, and how they are read from Arrow arrays.

use anyhow::{Context, Result};
use arrow::array::{
    Array, ArrayRef, AsArray, BooleanArray, Float64Array, Int32Array, Int64Array, ListArray, RecordBatch, StringArray,
    TimestampMicrosecondArray,
};
use arrow::datatypes::{DataType, Int32Type};

use super::builder::ColumnBuilder;
use super::declaration::{Text, Time, Type};

pub enum ColumnReader {
    Bool(BooleanArray),
    Int(Int64Array),
    Float(Float64Array),
    Text(TextReader),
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
                DataType::Utf8 | DataType::Dictionary(..) => {
                    Self::Text(TextReader::of(array).with_context(|| format!("column {name} is not text"))?)
                }
                DataType::List(_) => Self::TextList(array.as_list().clone()),
                other => Self::Time(
                    array.as_primitive_opt().with_context(|| format!("column {name} has type {other}"))?.clone(),
                ),
            })
        };
        names.iter().map(reader).collect()
    }
}

/// Of plain text, or of a dictionary.
pub struct TextReader {
    values: StringArray,
    /// Each row's place among the values, if that is not the row's own.
    keys: Option<Int32Array>,
    /// The last one read, after its place. Most columns repeat it, and a clone is cheaper than a new one.
    last: (Option<usize>, Text),
}

impl TextReader {
    fn of(array: &ArrayRef) -> Option<Self> {
        let (values, keys) = match array.as_dictionary_opt::<Int32Type>() {
            Some(dictionary) => (dictionary.values(), Some(dictionary.keys().clone())),
            None => (array, None),
        };
        Some(Self { values: values.as_string_opt()?.clone(), keys, last: Default::default() })
    }

    /// `None` for a null.
    #[inline]
    fn place(&self, row: usize) -> Option<usize> {
        match &self.keys {
            Some(keys) => keys.is_valid(row).then(|| keys.value(row) as usize),
            None => self.values.is_valid(row).then_some(row),
        }
    }

    #[inline]
    pub fn borrowed(&self, row: usize) -> Option<&str> {
        Some(self.values.value(self.place(row)?))
    }

    #[inline]
    fn owned(&mut self, row: usize) -> Option<Text> {
        let place = self.place(row)?;
        let (last_place, last) = &mut self.last;
        if last_place.replace(place) != Some(place) && last != self.values.value(place) {
            *last = Text::new(self.values.value(place));
        }
        Some(last.clone())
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
        let ColumnReader::Text(texts) = column else { return None };
        texts.owned(row)
    }
}
