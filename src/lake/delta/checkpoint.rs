//! A checkpoint: a table's state as a Parquet file, with one action in each row.

use std::sync::Arc;

use anyhow::Result;
use arrow::datatypes::{DataType, Field, Schema};
use arrow::json::{LineDelimitedWriter, ReaderBuilder};
use bytes::Bytes;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;

use super::actions::Action;

pub fn encode(actions: &[Action]) -> Result<Vec<u8>> {
    let schema = Arc::new(schema());
    let mut rows = ReaderBuilder::new(schema.clone()).build_decoder()?;
    rows.serialize(actions)?;
    let mut writer = ArrowWriter::try_new(Vec::new(), schema, None)?;
    if let Some(batch) = rows.flush()? {
        writer.write(&batch)?;
    }
    Ok(writer.into_inner()?)
}

pub fn decode(parquet: Vec<u8>) -> Result<Vec<Action>> {
    let mut lines = LineDelimitedWriter::new(Vec::new());
    for batch in ParquetRecordBatchReaderBuilder::try_new(Bytes::from(parquet))?.build()? {
        lines.write(&batch?)?;
    }
    lines.finish()?;
    super::parse_actions(&lines.into_inner())
}

/// As "Checkpoint Schema" in the Delta protocol gives it.
fn schema() -> Schema {
    let text = |name: &str| Field::new(name, DataType::Utf8, true);
    let int = |name: &str| Field::new(name, DataType::Int32, true);
    let long = |name: &str| Field::new(name, DataType::Int64, true);
    let flag = |name: &str| Field::new(name, DataType::Boolean, true);
    let group = |name: &str, fields: Vec<Field>| Field::new_struct(name, fields, true);
    let map =
        |name: &str| Field::new_map(name, "key_value", text("key").with_nullable(false), text("value"), false, true);
    let metadata = vec![
        text("id"),
        text("name"),
        text("description"),
        group("format", vec![text("provider"), map("options")]),
        text("schemaString"),
        Field::new_list("partitionColumns", text("element"), true),
        long("createdTime"),
        map("configuration"),
    ];
    let add = vec![
        text("path"),
        map("partitionValues"),
        long("size"),
        long("modificationTime"),
        flag("dataChange"),
        text("stats"),
    ];
    let remove = vec![
        text("path"),
        long("deletionTimestamp"),
        flag("dataChange"),
        flag("extendedFileMetadata"),
        map("partitionValues"),
        long("size"),
    ];
    Schema::new(vec![
        group("protocol", vec![int("minReaderVersion"), int("minWriterVersion")]),
        group("metaData", metadata),
        group("txn", vec![text("appId"), long("version"), long("lastUpdated")]),
        group("add", add),
        group("remove", remove),
    ])
}
