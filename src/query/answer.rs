//! A planned query, which gives its rows one by one, as Parquet, or as batches to store.

use std::io::Write;
use std::sync::Arc;

use anyhow::{Context, Result};
use arrow::array::{ArrayRef, AsArray, RecordBatch};
use arrow::datatypes::{self, Float64Type};
use itertools::Itertools;
use parquet::arrow::arrow_reader::{ArrowReaderOptions, ParquetRecordBatchReaderBuilder};
use polars::prelude::{AnyValue, DataFrame, DataType, Engine, LazyFrame, ParquetWriter, PlanCallback, SchemaRef};

use super::catalog::Piece;
use super::guard::guarded;
use super::rows::{Cell, Rows};
use super::types::{from_polars, polars_type};
use crate::table::Type;

pub struct Answer<'a> {
    schema: SchemaRef,
    source: Source<'a>,
}

type PlanOf<'a> = Box<dyn Fn(&Piece) -> Result<LazyFrame> + 'a>;

enum Source<'a> {
    Whole(Box<LazyFrame>),
    Pieces(Vec<Piece>, PlanOf<'a>),
}

impl<'a> Answer<'a> {
    pub(super) fn of(mut plan: LazyFrame) -> Result<Self> {
        Ok(Self { schema: guarded(|| Ok(plan.collect_schema()?))?, source: Source::Whole(Box::new(plan)) })
    }

    pub(super) fn in_pieces(self, pieces: Vec<Piece>, plan_of: impl Fn(&Piece) -> Result<LazyFrame> + 'a) -> Self {
        if pieces.len() > 1 { Self { source: Source::Pieces(pieces, Box::new(plan_of)), ..self } } else { self }
    }

    pub fn names(&self) -> Vec<&str> {
        self.schema.iter_names().map(|name| name.as_str()).collect()
    }

    fn stream(&self, mut each: impl FnMut(DataFrame) -> Result<()>) -> Result<()> {
        match &self.source {
            Source::Whole(plan) => run(LazyFrame::clone(plan), each),
            Source::Pieces(pieces, plan_of) => pieces.iter().try_for_each(|piece| run(plan_of(piece)?, &mut each)),
        }
    }

    pub fn rows(&self, mut each: impl FnMut(&[Cell]) -> Result<()>) -> Result<()> {
        let mut row = Vec::new();
        self.stream(|mut batch| {
            batch.rechunk_mut();
            for at in 0..batch.height() {
                row.clear();
                for column in batch.columns() {
                    row.push(cell(&column.get(at)?));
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
        self.stream(|mut batch| {
            guarded(|| Ok(writer.write_batch(batch.rechunk_mut())?))?;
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
    pub fn batches(
        &self,
        schema: &datatypes::SchemaRef,
        mut each: impl FnMut(&RecordBatch) -> Result<()>,
    ) -> Result<()> {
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

impl Rows for Answer<'_> {
    fn names(&self) -> Vec<&str> {
        self.names()
    }

    fn numeric_columns(&self) -> Vec<usize> {
        self.schema.iter_values().positions(|kind| kind.is_primitive_numeric()).collect()
    }

    fn for_each_row(&self, each: impl FnMut(&[Cell]) -> Result<()>) -> Result<()> {
        self.rows(each)
    }
}

/// Polars computes the next batch while `each` takes this one, and stops once `each` fails.
fn run(plan: LazyFrame, each: impl FnMut(DataFrame) -> Result<()>) -> Result<()> {
    let (sender, batches) = crossbeam_channel::bounded(1);
    let end = sender.clone();
    let send = PlanCallback::new(move |batch| Ok(sender.send(Some(batch)).is_err()));
    let plan = plan.sink_batches(send, true, None)?;
    std::thread::scope(|scope| {
        let running = scope.spawn(move || {
            let ran = guarded(|| Ok(plan.collect_with_engine(Engine::Streaming).map(drop)?));
            end.send(None).ok();
            ran
        });
        batches.into_iter().while_some().try_for_each(each)?;
        running.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

fn cell(value: &AnyValue) -> Cell {
    match value {
        AnyValue::List(items) => Cell::List(items.rechunk().iter().map(|item| cell(&item)).collect()),
        other => Cell::One(from_polars(other)),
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
