//! A table's rows as structs.

use anyhow::Result;
use arrow::array::RecordBatch;

use super::builder::ColumnBuilder;
use super::cell::ColumnReader;
use super::declaration::Table;

/// Some or all of a table's own columns as a struct: see `table!` and `view!`.
pub trait View: Sized {
    const TABLE: &'static Table;
    const COLUMNS: &'static [&'static str];
    fn read(columns: &mut [ColumnReader], row: usize) -> Self;
}

/// A whole row, which can also be written.
pub trait Row: View {
    fn write(&self, columns: &mut [ColumnBuilder]);
}

/// The rows of a batch.
pub fn decode_rows<V: View>(batch: &RecordBatch) -> Result<impl Iterator<Item = V> + use<V>> {
    let mut columns = ColumnReader::for_columns(batch, V::COLUMNS)?;
    Ok((0..batch.num_rows()).map(move |row| V::read(&mut columns, row)))
}
