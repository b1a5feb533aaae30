//! What benchlake says in a Delta commit, and what it accepts of other tools' commits.

use std::collections::HashMap;

use anyhow::{Result, ensure};
use deltalake::kernel::{
    Action, Add, ArrayType, DataType, Metadata, MetadataExt, Protocol, Remove, StructField, StructType, new_metadata,
};
use itertools::Itertools;
use serde_json::json;

use super::record::DataFile;
use crate::table::{Table, Type};

/// Every Delta reader and writer knows these, and they promise nothing that a commit of ours could break.
const READER_VERSION: i32 = 1;
const WRITER_VERSION: i32 = 2;

pub(super) fn protocol() -> Result<Action> {
    let protocol = json!({"minReaderVersion": READER_VERSION, "minWriterVersion": WRITER_VERSION});
    Ok(Action::Protocol(serde_json::from_value(protocol)?))
}

pub(super) fn metadata(table: &Table, id: &str) -> Result<Action> {
    let fields = table.columns().map(|column| {
        StructField::nullable(column.name, delta_type(column.kind))
            .with_metadata([("comment", column.meaning().to_owned())])
    });
    let metadata = new_metadata(&StructType::try_new(fields)?, Vec::<String>::new(), Vec::<(String, String)>::new())?
        .with_table_id(id.into())?
        .with_name(table.name.into())?
        .with_description(table.description().into())?;
    Ok(Action::Metadata(metadata))
}

fn delta_type(kind: Type) -> DataType {
    match kind {
        Type::Bool => DataType::BOOLEAN,
        Type::Int => DataType::LONG,
        Type::Float => DataType::DOUBLE,
        Type::Text => DataType::STRING,
        Type::Time => DataType::TIMESTAMP,
        Type::Date => DataType::DATE,
        Type::TextList => ArrayType::new(DataType::STRING, true).into(),
    }
}

/// The only statistic is the row count: bounds would copy users' text into the log, and a wrong one loses rows.
pub(super) fn add(file: &DataFile, data_change: bool, now: i64) -> Action {
    Action::Add(Add {
        path: file.name.clone(),
        size: file.bytes as i64,
        modification_time: now,
        data_change,
        stats: Some(json!({"numRecords": file.rows}).to_string()),
        ..Add::default()
    })
}

pub(super) fn remove(file: &DataFile, data_change: bool, now: i64) -> Action {
    Action::Remove(Remove {
        path: file.name.clone(),
        data_change,
        deletion_timestamp: Some(now),
        extended_file_metadata: Some(true),
        partition_values: Some(HashMap::new()),
        size: Some(file.bytes as i64),
        ..Remove::default()
    })
}

/// An error for a table whose writers must follow rules that benchlake does not. With deletion vectors on, for one, a
/// plain `remove` removes nothing, and other readers count rows twice.
pub(super) fn refuse_foreign_rules(protocol: &Protocol, metadata: &Metadata) -> Result<()> {
    let (reader, writer) = (protocol.min_reader_version(), protocol.min_writer_version());
    ensure!(
        reader <= READER_VERSION && writer <= WRITER_VERSION,
        "another tool raised its protocol to reader {reader}, writer {writer}"
    );
    let properties = metadata.configuration().keys().sorted().join(", ");
    ensure!(properties.is_empty(), "another tool set table properties on it ({properties})");
    ensure!(metadata.partition_columns().is_empty(), "another tool partitioned it");
    for field in metadata.parse_schema()?.fields() {
        let is_constrained = !field.is_nullable() || field.metadata().contains_key("delta.invariants");
        ensure!(!is_constrained, "another tool put a constraint on its column {}", field.name());
    }
    Ok(())
}

/// What [`Table::shape`] is for a table with these columns.
pub(super) fn shape(schema: &StructType) -> String {
    let columns = schema.fields().map(|field| (field.name(), field.data_type().to_string()));
    crate::digest::short(&columns.collect_vec())
}
