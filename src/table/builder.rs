//! Collects a column's cells into an Arrow array. Every cell of every table passes here, so it does less for each than
//! Arrow's own builders do.

use std::sync::Arc;

use arrow::array::{
    ArrayRef, ArrowPrimitiveType, BooleanBufferBuilder, BooleanBuilder, DictionaryArray, ListBuilder, PrimitiveArray,
    StringArray, StringBuilder,
};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::datatypes::{DataType, Field, Float64Type, Int32Type, Int64Type, TimestampMicrosecondType};

use super::declaration::Type;

pub enum ColumnBuilder {
    Bool(BooleanBuilder),
    Int(Numbers<Int64Type>),
    Float(Numbers<Float64Type>),
    Text(Texts),
    Time(Numbers<TimestampMicrosecondType>),
    TextList(Box<ListBuilder<StringBuilder>>),
}

impl ColumnBuilder {
    pub(super) fn new(kind: Type, rows: usize, text_bytes: usize) -> Self {
        match kind {
            Type::Bool => Self::Bool(BooleanBuilder::with_capacity(rows)),
            Type::Int => Self::Int(Numbers::with_capacity(rows)),
            Type::Float => Self::Float(Numbers::with_capacity(rows)),
            Type::Text => Self::Text(Texts::with_capacity(rows, text_bytes)),
            Type::Time => Self::Time(Numbers::with_capacity(rows)),
            Type::TextList => {
                let element = Field::new("element", DataType::Utf8, true);
                Self::TextList(Box::new(ListBuilder::new(StringBuilder::new()).with_field(element)))
            }
            Type::Date => unreachable!("no row type has a date cell: only SQL models do, and they write batches"),
        }
    }

    #[inline]
    pub fn append_null(&mut self) {
        match self {
            Self::Bool(builder) => builder.append_null(),
            Self::Int(numbers) => numbers.append_option(None),
            Self::Float(numbers) => numbers.append_option(None),
            Self::Text(texts) => texts.keys.append_option(None),
            Self::Time(numbers) => numbers.append_option(None),
            Self::TextList(builder) => builder.append_null(),
        }
    }

    pub(super) fn text_bytes(&self) -> usize {
        if let Self::Text(texts) = self { texts.bytes.len() } else { 0 }
    }

    /// Text may come as a dictionary.
    pub(super) fn finish(self) -> ArrayRef {
        match self {
            Self::Bool(mut builder) => Arc::new(builder.finish()),
            Self::Int(numbers) => Arc::new(numbers.finish()),
            Self::Float(numbers) => Arc::new(numbers.finish()),
            Self::Text(texts) => texts.finish(),
            Self::Time(numbers) => Arc::new(numbers.finish().with_timezone("UTC")),
            Self::TextList(mut builder) => Arc::new(builder.finish()),
        }
    }
}

pub struct Numbers<T: ArrowPrimitiveType> {
    values: Vec<T::Native>,
    null_rows: Vec<usize>,
}

impl<T: ArrowPrimitiveType> Numbers<T> {
    fn with_capacity(rows: usize) -> Self {
        Self { values: Vec::with_capacity(rows), null_rows: Vec::new() }
    }

    #[inline]
    pub fn append_option(&mut self, value: Option<T::Native>) {
        if value.is_none() {
            self.null_rows.push(self.values.len());
        }
        self.values.push(value.unwrap_or_default());
    }

    fn nulls(&self) -> Option<NullBuffer> {
        let rows = self.values.len();
        match self.null_rows.len() {
            0 => None,
            all if all == rows => Some(NullBuffer::new_null(rows)),
            _ => {
                let mut is_valid = BooleanBufferBuilder::new(rows);
                is_valid.append_n(rows, true);
                self.null_rows.iter().for_each(|&row| is_valid.set_bit(row, false));
                Some(is_valid.finish().into())
            }
        }
    }

    fn finish(self) -> PrimitiveArray<T> {
        let nulls = self.nulls();
        PrimitiveArray::new(self.values.into(), nulls)
    }
}

/// Most cells repeat the one above. Such a run is kept once, and the Parquet writer then looks it up once.
pub struct Texts {
    /// The runs' texts, one after another.
    bytes: Vec<u8>,
    /// Where each of them starts.
    starts: Vec<i32>,
    /// Each row's run.
    keys: Numbers<Int32Type>,
}

impl Texts {
    /// The writer may copy a run's text for each of its rows, so a longer one has to count towards a batch's size.
    const LONGEST_IN_A_RUN: usize = 512;

    fn with_capacity(rows: usize, bytes: usize) -> Self {
        Self { bytes: Vec::with_capacity(bytes), starts: Vec::new(), keys: Numbers::with_capacity(rows) }
    }

    #[inline]
    pub fn append_value(&mut self, text: &str) {
        let repeats = text.len() <= Self::LONGEST_IN_A_RUN
            && self.starts.last().is_some_and(|&start| self.bytes[start as usize..] == *text.as_bytes());
        if !repeats {
            self.starts.push(self.bytes.len() as i32);
            self.bytes.extend_from_slice(text.as_bytes());
        }
        self.keys.append_option(Some(self.starts.len() as i32 - 1));
    }

    fn finish(mut self) -> ArrayRef {
        let has_a_run_for_each_row = self.starts.len() == self.keys.values.len();
        self.starts.push(self.bytes.len() as i32);
        let runs = Arc::new(StringArray::new(OffsetBuffer::new(self.starts.into()), self.bytes.into(), None));
        if has_a_run_for_each_row { runs } else { Arc::new(DictionaryArray::new(self.keys.finish(), runs)) }
    }
}

#[cfg(test)]
mod tests {
    use arrow::array::AsArray;
    use itertools::Itertools;

    use super::*;

    #[test]
    fn texts_come_back_whatever_repeats_or_is_missing() {
        let mut rng = fastrand::Rng::with_seed(1);
        for rows in 0..200 {
            let choices = [None, Some(""), Some("a"), Some("aa"), Some("é")];
            let cells = (0..rows % 7).map(|_| choices[rng.usize(..choices.len())]).collect_vec();
            let mut column = ColumnBuilder::new(Type::Text, 0, 0);
            for cell in &cells {
                match (cell, &mut column) {
                    (Some(text), ColumnBuilder::Text(texts)) => texts.append_value(text),
                    _ => column.append_null(),
                }
            }
            let plain = arrow::compute::cast(&column.finish(), &DataType::Utf8).unwrap();
            assert_eq!(plain.as_string::<i32>().iter().collect_vec(), cells);
        }
    }
}
