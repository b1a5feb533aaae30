//! The actions of a Delta log, under the names that the protocol gives them, as far as reader 1 and writer 2 have them.

use std::collections::BTreeMap;

use anyhow::Result;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::schema::Schema;
use crate::lake::record::DataFile;
use crate::table::Table;

/// A path in the log is a URI.
const ESCAPED_IN_PATHS: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~').remove(b'/').remove(b'=');

type Properties = BTreeMap<String, Option<String>>;

/// One line of a commit, or one row of a checkpoint. It has one of these.
#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Action {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit_info: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub protocol: Option<Protocol>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub meta_data: Option<Metadata>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub txn: Option<Transaction>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub add: Option<Add>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remove: Option<Remove>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Protocol {
    pub min_reader_version: i32,
    pub min_writer_version: i32,
}

impl Protocol {
    /// Every Delta reader and writer knows these, and they promise nothing that a commit of ours could break.
    pub const OURS: Self = Self { min_reader_version: 1, min_writer_version: 2 };
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Metadata {
    pub id: String,
    name: Option<String>,
    description: Option<String>,
    format: Value,
    pub schema_string: String,
    pub partition_columns: Vec<String>,
    created_time: Option<i64>,
    pub configuration: Properties,
}

impl Metadata {
    pub fn of(table: &Table, id: &str, now: i64) -> Result<Self> {
        Ok(Self {
            id: id.into(),
            name: Some(table.name.into()),
            description: Some(table.description().into()),
            format: json!({"provider": "parquet", "options": {}}),
            schema_string: serde_json::to_string(&Schema::of(table))?,
            partition_columns: Vec::new(),
            created_time: Some(now),
            configuration: Properties::new(),
        })
    }
}

/// How far another application has got. benchlake writes none, and keeps those of others.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Transaction {
    pub app_id: String,
    version: i64,
    last_updated: Option<i64>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Add {
    pub path: String,
    partition_values: Properties,
    size: u64,
    modification_time: i64,
    pub data_change: bool,
    stats: Option<String>,
}

impl Add {
    /// The only statistic is the row count: bounds would copy users' text into the log, and a wrong one loses rows.
    pub fn of(file: &DataFile, data_change: bool, now: i64) -> Self {
        Self {
            path: path_of(file),
            partition_values: Properties::new(),
            size: file.bytes,
            modification_time: now,
            data_change,
            stats: Some(json!({"numRecords": file.rows}).to_string()),
        }
    }

    pub fn file(&self) -> DataFile {
        let stats = self.stats.as_deref().and_then(|stats| serde_json::from_str::<Value>(stats).ok());
        let rows = stats.and_then(|stats| stats["numRecords"].as_u64()).unwrap_or_default();
        DataFile { name: name_in(&self.path), bytes: self.size, rows }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Remove {
    pub path: String,
    pub deletion_timestamp: Option<i64>,
    pub data_change: bool,
    extended_file_metadata: Option<bool>,
    partition_values: Option<Properties>,
    size: Option<u64>,
}

impl Remove {
    pub fn of(file: &DataFile, data_change: bool, now: i64) -> Self {
        Self {
            path: path_of(file),
            deletion_timestamp: Some(now),
            data_change,
            extended_file_metadata: Some(true),
            partition_values: Some(Properties::new()),
            size: Some(file.bytes),
        }
    }
}

fn path_of(file: &DataFile) -> String {
    utf8_percent_encode(&file.name, ESCAPED_IN_PATHS).to_string()
}

pub fn name_in(path: &str) -> String {
    percent_decode_str(path).decode_utf8_lossy().into_owned()
}
