//! A JSON object with the lines of its parts, and without its lists of numbers, texts and requests.

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::bronze::ROWS_SAMPLED;
use super::meaning::{Foreign, Meaning};
use super::names::meaning;
use super::row::{Cells, Row};
use super::words::Words;
use crate::formats::json::JsonReader;

/// What lies deeper is passed over.
const MAX_DEPTH: usize = 8;
const MAX_FIELDS: usize = 1_000_000;
const FIELDS_SAMPLED: usize = 2000;

#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    Whole,
    /// The first items of each list, and the first fields. An object that this cuts still counts.
    Sample,
}

#[derive(Default)]
pub struct Object {
    line: u64,
    pub members: Vec<(String, Member)>,
    is_cut: bool,
}

pub enum Member {
    Cell(Value),
    Object(Object),
    List(Vec<Object>),
}

impl Object {
    /// As much as there was before an error.
    pub fn read(json: &mut JsonReader, extent: Extent) -> (Self, Result<()>) {
        TreeReader { extent, n_fields: 0 }.object(json, 0)
    }

    /// `None` if the file ends within it.
    pub fn row(&self) -> Option<Row> {
        if self.is_cut { None } else { Some(Row { line: self.line, cells: self.cells(&[]), ..Row::default() }) }
    }

    /// With those of the objects in it, but for some members.
    pub fn cells(&self, left_out: &[&str]) -> Cells {
        let mut cells = Cells::new();
        for (key, member) in self.members.iter().filter(|(key, _)| !left_out.contains(&key.as_str())) {
            match member {
                Member::Cell(value) => cells.extend([(key.clone(), value.clone())]),
                Member::Object(inner) => {
                    let inner = inner.cells(&[]);
                    // `"ttft": {"unit": "ms", "p50": 12}`
                    let unit = ["unit", "units"].iter().find_map(|key| inner.get(*key)?.as_str());
                    let unit = unit.map(|unit| format!(" ({unit})")).unwrap_or_default();
                    for (name, value) in inner {
                        let unit = if value.is_number() { unit.as_str() } else { "" };
                        cells.insert(format!("{key}.{name}{unit}"), value);
                    }
                }
                Member::List(_) => {}
            }
        }
        cells
    }

    fn is_request(&self) -> bool {
        let cells = self.cells(&[]);
        cells.keys().any(|name| meaning(name) == Meaning::Foreign(Foreign::Request))
            && !cells.keys().any(|name| Words::of(name).has("mean p50 p90 p95 p99"))
    }
}

struct TreeReader {
    extent: Extent,
    n_fields: usize,
}

impl TreeReader {
    fn object(&mut self, json: &mut JsonReader, depth: usize) -> (Object, Result<()>) {
        let mut object = Object::default();
        let ended = json.line().and_then(|line| {
            object.line = line;
            json.object(|json, key| self.member(json, key, &mut object, depth))
        });
        object.is_cut = ended.is_err() && self.extent == Extent::Whole;
        (object, ended)
    }

    fn member(&mut self, json: &mut JsonReader, key: &str, object: &mut Object, depth: usize) -> Result<()> {
        self.n_fields += 1;
        let limit = if self.extent == Extent::Whole { MAX_FIELDS } else { FIELDS_SAMPLED };
        ensure!(self.n_fields <= limit, "line {}: one object has more than the limit of {limit} fields", json.line()?);
        let (member, ended) = match json.peek()? {
            Some(b'{' | b'[') if depth >= MAX_DEPTH => return json.skip(),
            Some(b'{') => {
                let (inner, ended) = self.object(json, depth + 1);
                (Member::Object(inner), ended)
            }
            Some(b'[') => {
                let mut items = Vec::new();
                let ended = self.list(json, &mut items, depth + 1);
                (Member::List(items), ended)
            }
            _ => {
                let raw = json.value()?;
                (Member::Cell(raw.parse().with_context(|| format!("line {}: `{key}`", raw.line))?), Ok(()))
            }
        };
        object.members.push((key.to_owned(), member));
        ended
    }

    fn list(&mut self, json: &mut JsonReader, items: &mut Vec<Object>, depth: usize) -> Result<()> {
        let mut is_done = false;
        json.array(|json| {
            if is_done || json.peek()? != Some(b'{') {
                return json.value().map(drop);
            }
            let (item, ended) = self.object(json, depth);
            if items.is_empty() && item.is_request() {
                is_done = true;
            } else {
                items.push(item);
                is_done = self.extent == Extent::Sample && items.len() >= ROWS_SAMPLED;
            }
            ended
        })
    }
}
