//! What a table declaration is. The Delta schema, the key check and the docs all come from it.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, Schema, SchemaRef, TimeUnit};
use serde::{Deserialize, Serialize};

use super::units;

/// A text cell: short ones do not allocate, and a clone never copies.
pub type Text = smol_str::SmolStr;
pub type Time = chrono::DateTime<chrono::Utc>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Layer {
    Bronze,
    Silver,
    Gold,
}

impl Layer {
    pub const ALL: [Self; 3] = [Self::Bronze, Self::Silver, Self::Gold];

    /// The layer that a table's name puts it in. Seeds (`dim_`) are part of silver.
    pub fn of(table_name: &str) -> Self {
        match table_name.split('_').next() {
            Some("bronze") => Self::Bronze,
            Some("gold") => Self::Gold,
            _ => Self::Silver,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Bronze => "bronze",
            Self::Silver => "silver",
            Self::Gold => "gold",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refresh {
    /// Rows come and go with the file version they came from, and the writer adds the columns that say which.
    PerFile,
    /// Rebuilt when any of its inputs changes.
    Whole,
}

/// The column types that every Delta reader understands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Type {
    Bool,
    Int,
    Float,
    Text,
    Time,
    Date,
    TextList,
}

impl Type {
    pub fn arrow(self) -> DataType {
        match self {
            Self::Bool => DataType::Boolean,
            Self::Int => DataType::Int64,
            Self::Float => DataType::Float64,
            Self::Text => DataType::Utf8,
            Self::Time => DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())),
            Self::Date => DataType::Date32,
            Self::TextList => DataType::List(Arc::new(Field::new("element", DataType::Utf8, true))),
        }
    }

    /// Delta's name for the type.
    pub fn name(self) -> &'static str {
        match self {
            Self::Bool => "boolean",
            Self::Int => "long",
            Self::Float => "double",
            Self::Text => "string",
            Self::Time => "timestamp",
            Self::Date => "date",
            Self::TextList => "array<string>",
        }
    }
}

#[derive(Debug)]
pub struct Column {
    pub name: &'static str,
    pub kind: Type,
    pub doc: &'static str,
}

impl Column {
    pub fn meaning(&self) -> &'static str {
        self.doc.trim()
    }

    pub fn unit(&self) -> Option<&'static str> {
        matches!(self.kind, Type::Int | Type::Float).then(|| units::of(self.name)).flatten()
    }
}

/// What the writer puts before a per-file table's own columns. Only bronze has the last.
const PROVENANCE: [Column; 3] = [
    Column { name: "source_file", kind: Type::Text, doc: "The file's path in the landing." },
    Column { name: "source_sha256", kind: Type::Text, doc: "The sha256 of that version of the landed file." },
    Column { name: "ingested_at", kind: Type::Time, doc: "When bronze loaded it." },
];

#[derive(Debug)]
pub struct Table {
    pub name: &'static str,
    /// What one row is, then anything else a reader should know.
    pub doc: &'static str,
    pub refresh: Refresh,
    /// The columns that identify a row; in a per-file table, within its file version.
    pub key: &'static [&'static str],
    /// The columns of the row type, without provenance.
    pub own_columns: &'static [Column],
}

impl PartialEq for Table {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.name, other.name) || self.name == other.name
    }
}

impl Table {
    pub fn layer(&self) -> Layer {
        Layer::of(self.name)
    }

    pub fn description(&self) -> &'static str {
        self.doc.trim()
    }

    /// The first sentence of the description.
    pub fn grain(&self) -> &'static str {
        self.description().split_inclusive(". ").next().unwrap_or_default().trim()
    }

    pub fn provenance(&self) -> &'static [Column] {
        match (self.refresh, self.layer()) {
            (Refresh::Whole, _) => &[],
            (Refresh::PerFile, Layer::Bronze) => &PROVENANCE,
            (Refresh::PerFile, _) => &PROVENANCE[..2],
        }
    }

    /// Every stored column.
    pub fn columns(&self) -> impl Iterator<Item = &'static Column> + use<> {
        self.provenance().iter().chain(self.own_columns)
    }

    pub fn column(&self, name: &str) -> Option<&'static Column> {
        self.columns().find(|column| column.name == name)
    }

    pub fn has_column(&self, name: &str) -> bool {
        self.column(name).is_some()
    }

    pub fn schema(&self) -> SchemaRef {
        let fields = self.columns().map(|column| Field::new(column.name, column.kind.arrow(), true));
        Arc::new(Schema::new(fields.collect::<Vec<_>>()))
    }

    /// Changes when a column's name, type or place does.
    pub fn shape(&self) -> String {
        crate::digest::short(&self.columns().map(|column| (column.name, column.kind.name())).collect::<Vec<_>>())
    }
}
