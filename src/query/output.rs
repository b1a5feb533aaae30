//! An answer as rows, as Parquet, or as batches to store.

use std::fmt;
use std::io::Write;
use std::sync::Arc;

use anyhow::{Context, Result};
use arrow::array::{ArrayRef, AsArray, RecordBatch};
use arrow::datatypes::{Float64Type, SchemaRef};
use itertools::Itertools;
use parquet::arrow::arrow_reader::{ArrowReaderOptions, ParquetRecordBatchReaderBuilder};
use polars::prelude::{AnyValue, DataType, ParquetWriter};
use serde::Serialize;

use super::catalog::polars_type;
use super::plan::from_polars;
use super::{Answer, guarded};
use crate::table::{Type, Value};

/// A query can also make lists of numbers, and lists of lists.
#[derive(Serialize)]
#[serde(untagged)]
pub enum Cell {
    One(Value),
    List(Vec<Cell>),
}

impl Cell {
    /// For people, who need to tell a null from empty text.
    pub fn shown(&self) -> String {
        if matches!(self, Self::One(Value::Null)) { "NULL".to_owned() } else { self.to_string() }
    }

    fn of(value: &AnyValue) -> Self {
        match value {
            AnyValue::List(items) => Self::List(items.rechunk().iter().map(|item| Self::of(&item)).collect()),
            other => Self::One(from_polars(other)),
        }
    }
}

/// The exact value. A null is empty, and a list is JSON.
impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::One(value) => value.fmt(f),
            Self::List(items) => f.write_str(&serde_json::to_string(items).map_err(|_| fmt::Error)?),
        }
    }
}

impl Answer {
    /// Where the columns of numbers are.
    pub fn numeric_columns(&self) -> Vec<usize> {
        self.schema.iter_values().positions(|kind| kind.is_primitive_numeric()).collect()
    }

    pub fn rows(&self, each: &mut dyn FnMut(&[Cell]) -> Result<()>) -> Result<()> {
        let mut row = Vec::new();
        self.stream(&mut |mut batch| {
            batch.rechunk_mut();
            for at in 0..batch.height() {
                row.clear();
                for column in batch.columns() {
                    row.push(Cell::of(&column.get(at)?));
                }
                each(&row)?;
            }
            Ok(())
        })
    }

    pub fn write_parquet(&self, out: &mut dyn Write) -> Result<()> {
        // Polars hides the kind of an I/O error, so it writes to memory, which is passed on batch by batch.
        let buffer = Buffer::default();
        let mut writer = ParquetWriter::new(buffer.clone()).batched(&self.schema)?;
        self.stream(&mut |mut batch| {
            guarded(&mut || Ok(writer.write_batch(batch.rechunk_mut())?))?;
            Ok(out.write_all(&buffer.take())?)
        })?;
        writer.finish()?;
        Ok(out.write_all(&buffer.take())?)
    }

    /// The columns with the types that a table would give them.
    pub fn stored_columns(&self) -> Result<Vec<(&str, Type)>> {
        let stored = [Type::Bool, Type::Int, Type::Float, Type::Text, Type::Time, Type::Date, Type::TextList];
        let column = |(name, kind): (_, &DataType)| {
            let found = stored.into_iter().find(|&stored| polars_type(stored) == *kind);
            let hint = "epoch(…) turns an interval into seconds, and array_to_string(…) a list into text";
            Ok((name, found.with_context(|| format!("a table cannot hold column {name}, of type {kind}: {hint}"))?))
        };
        self.names().into_iter().zip(self.schema.iter_values()).map(column).collect()
    }

    /// The rows in batches whose sizes depend only on their number, so that equal rows make equal files.
    pub fn batches(&self, schema: &SchemaRef, each: &mut dyn FnMut(&RecordBatch) -> Result<()>) -> Result<()> {
        // Polars and the lake have different Arrow types, and Parquet is the bridge.
        let mut file = tempfile::tempfile()?;
        self.write_parquet(&mut file)?;
        let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
        for batch in ParquetRecordBatchReaderBuilder::try_new_with_options(file, options)?.build()? {
            let batch = batch?;
            let columns = batch.columns().iter().zip(schema.fields());
            let columns = columns.map(|(array, field)| arrow::compute::cast(&finite(array), field.data_type()));
            each(&RecordBatch::try_new(schema.clone(), columns.try_collect()?)?)?;
        }
        Ok(())
    }
}

/// As in every table, NaN and infinity are stored as unknown. Adding zero turns -0.0 into 0.0.
fn finite(array: &ArrayRef) -> ArrayRef {
    match array.as_primitive_opt::<Float64Type>() {
        Some(floats) => Arc::new(floats.unary_opt::<_, Float64Type>(|value| value.is_finite().then_some(value + 0.0))),
        None => array.clone(),
    }
}

#[derive(Clone, Default)]
struct Buffer(Arc<std::sync::Mutex<Vec<u8>>>);

impl Buffer {
    fn bytes(&self) -> std::sync::MutexGuard<'_, Vec<u8>> {
        self.0.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
    }

    fn take(&self) -> Vec<u8> {
        std::mem::take(&mut self.bytes())
    }
}

impl Write for Buffer {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.bytes().write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}
