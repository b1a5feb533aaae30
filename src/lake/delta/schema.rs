//! A table's columns, as a Delta log states them.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::table::{Table, Type};

#[derive(Serialize, Deserialize)]
#[serde(tag = "type", rename = "struct")]
pub struct Schema {
    fields: Vec<Field>,
}

#[derive(Serialize, Deserialize)]
struct Field {
    name: String,
    #[serde(rename = "type")]
    kind: Value,
    nullable: bool,
    #[serde(default)]
    metadata: Map<String, Value>,
}

impl Schema {
    pub fn of(table: &Table) -> Self {
        let fields = table.columns().map(|column| Field {
            name: column.name.into(),
            kind: match column.kind {
                Type::TextList => text_list(),
                plain => plain.name().into(),
            },
            nullable: true,
            metadata: Map::from_iter([("comment".into(), column.meaning().into())]),
        });
        Self { fields: fields.collect() }
    }

    /// What [`Table::shape`] is for a table with these columns.
    pub fn shape(&self) -> String {
        let columns = self.fields.iter().map(|field| (&field.name, field.type_name()));
        crate::digest::short(&columns.collect_vec())
    }

    /// The first column whose values a writer has to check.
    pub fn constrained_column(&self) -> Option<&str> {
        let is_constrained = |field: &&Field| !field.nullable || field.metadata.contains_key("delta.invariants");
        self.fields.iter().find(is_constrained).map(|field| field.name.as_str())
    }
}

impl Field {
    fn type_name(&self) -> String {
        match &self.kind {
            Value::String(plain) => plain.clone(),
            nested if *nested == text_list() => Type::TextList.name().into(),
            nested => nested.to_string(),
        }
    }
}

fn text_list() -> Value {
    json!({"type": "array", "elementType": "string", "containsNull": true})
}
