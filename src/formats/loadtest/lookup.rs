//! Looks things up in a result whose layout varies. Whatever is absent, or of another type, is unknown.

use std::collections::BTreeMap;

use serde::{Serialize, Serializer};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::table::Text;

#[derive(Clone, Copy)]
pub struct Json<'a>(pub &'a Value);

impl<'a> Json<'a> {
    /// A path of keys and list positions, such as `models.items.0.name`.
    pub fn at(self, path: &str) -> Self {
        let step = |value: &'a Value, key: &str| value.get(key).or_else(|| value.get(key.parse::<usize>().ok()?));
        Self(path.split('.').try_fold(self.0, step).unwrap_or(&Value::Null))
    }

    /// The first of these paths that has a value.
    pub fn first(self, paths: &[&str]) -> Self {
        paths.iter().map(|path| self.at(path)).find(|found| found.exists()).unwrap_or(Self(&Value::Null))
    }

    /// Whether it is an object with this member, even a null one.
    pub fn has(self, key: &str) -> bool {
        self.0.get(key).is_some()
    }

    pub fn is_true(self) -> bool {
        *self.0 == Value::Bool(true)
    }

    pub fn exists(self) -> bool {
        !self.0.is_null()
    }

    /// A finite number from 0 up, also if it is written as text.
    pub fn number(self) -> Option<f64> {
        number(self.0).filter(|number| *number >= 0.0)
    }

    /// Counts stay far below the integers' limit, so that sums of them cannot overflow.
    pub fn count(self) -> Option<i64> {
        self.number().and_then(whole)
    }

    /// A scalar as text; empty text is none.
    pub fn text(self) -> Option<Text> {
        match self.0 {
            Value::String(text) if text.trim().is_empty() => None,
            Value::String(text) => Some(Text::new(text.trim())),
            // So that `4.0` is the same setting as `4`.
            Value::Number(number) if number.is_f64() => number.as_f64().map(|number| number.to_string().into()),
            Value::Number(_) | Value::Bool(_) => Some(self.0.to_string().into()),
            _ => None,
        }
    }

    pub fn items(self) -> impl Iterator<Item = Self> {
        self.0.as_array().into_iter().flatten().map(Self)
    }

    pub fn members(self) -> impl Iterator<Item = (&'a str, Self)> {
        self.0.as_object().into_iter().flatten().map(|(key, value)| (key.as_str(), Self(value)))
    }

    pub fn canonical(self) -> Canonical<'a> {
        Canonical(self)
    }
}

/// Serialises the same for any order of keys, and for `1` and `1.0`.
pub struct Canonical<'a>(Json<'a>);

impl Serialize for Canonical<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let json = self.0;
        match json.0 {
            Value::Number(number) => number.as_f64().serialize(serializer),
            Value::Array(_) => serializer.collect_seq(json.items().map(Canonical)),
            Value::Object(_) => {
                let sorted: BTreeMap<_, _> = json.members().map(|(key, value)| (key, Canonical(value))).collect();
                sorted.serialize(serializer)
            }
            other => other.serialize(serializer),
        }
    }
}

/// A finite number, also if it is written as text.
pub fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.trim().parse().ok()).filter(|number| number.is_finite())
}

pub fn whole(number: f64) -> Option<i64> {
    if (0.0..1e15).contains(&number) { Some(number.round() as i64) } else { None }
}

/// JSON that bronze has checked.
pub fn parsed(text: &str) -> Value {
    serde_json::from_str(text).unwrap_or_default()
}

/// Only some members of an object: a request's prompt and reply are long, and need not be valid Unicode.
pub fn parsed_members(text: &str, keys: &[&str]) -> Value {
    let members: BTreeMap<Text, &RawValue> = serde_json::from_str(text).unwrap_or_default();
    keys.iter().filter_map(|&key| Some((key, parsed(members.get(key)?.get())))).collect()
}
