//! DuckDB's result as cells, so that it is printed just as our own engine's is.

use std::fs::File;

use anyhow::{Context, Result};
use arrow::array::{Array, AsArray};
use itertools::Itertools;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::query::plan::parse_time;
use crate::query::rows::{Cell, Rows};
use crate::table::Value;

pub struct DuckRows {
    columns: Vec<Heading>,
    /// Parquet, with every cell as JSON text.
    cells: File,
}

/// A row of `DESCRIBE`.
#[derive(Deserialize)]
struct Heading {
    column_name: String,
    column_type: String,
}

impl DuckRows {
    pub(super) fn new(described: &[u8], cells: File) -> Result<Self> {
        Ok(Self { columns: serde_json::from_slice(described).context("cannot read DuckDB's columns")?, cells })
    }
}

impl Rows for DuckRows {
    fn names(&self) -> Vec<&str> {
        self.columns.iter().map(|column| column.column_name.as_str()).collect()
    }

    fn numeric_columns(&self) -> Vec<usize> {
        self.columns.iter().positions(|column| column.is_integer() || column.is_fraction()).collect()
    }

    fn for_each_row(&self, mut each: impl FnMut(&[Cell]) -> Result<()>) -> Result<()> {
        let mut row = Vec::new();
        for batch in ParquetRecordBatchReaderBuilder::try_new(self.cells.try_clone()?)?.build()? {
            let batch = batch?;
            for at in 0..batch.num_rows() {
                row.clear();
                for (heading, array) in self.columns.iter().zip(batch.columns()) {
                    let texts = array.as_string_opt::<i32>().context("cannot read DuckDB's cells")?;
                    row.push(if texts.is_null(at) { Cell::One(Value::Null) } else { heading.cell(texts.value(at)) });
                }
                each(&row)?;
            }
        }
        Ok(())
    }
}

impl Heading {
    fn is_integer(&self) -> bool {
        self.column_type.ends_with("INT") || self.column_type.ends_with("INTEGER")
    }

    fn is_fraction(&self) -> bool {
        let kind = self.column_type.as_str();
        matches!(kind, "FLOAT" | "DOUBLE") || (kind.starts_with("DECIMAL(") && kind.ends_with(')'))
    }

    fn cell(&self, json: &str) -> Cell {
        if self.is_integer()
            && let Ok(whole) = json.parse()
        {
            return Cell::One(Value::Int(whole));
        }
        if self.is_fraction()
            && let Ok(fraction) = json.parse()
        {
            return Cell::One(Value::Float(fraction));
        }
        if let Ok(text) = serde_json::from_str::<String>(json) {
            if self.column_type.starts_with("TIMESTAMP")
                && let Some(time) = parse_time(&text)
            {
                return Cell::One(Value::Time(time));
            }
            return Cell::One(Value::Text(text.into()));
        }
        // A list that holds NaN is no JSON.
        RawValue::from_string(json.to_owned()).map_or_else(|_| Cell::One(Value::Text(json.into())), Cell::Json)
    }
}
