//! What a small JSON file beside a table says of its runs.

use std::collections::HashMap;

use itertools::Itertools;
use serde_json::{Map, Value};

use crate::formats::loadtest::run::{file_name, folder_of};
use crate::formats::own_table::{self, Columns, Meaning, Row, folded, tag_key};

/// Words of a file's name that say what kind of file it is, and not of which run.
const KINDS: &str = "meta metadata config configuration args arguments params settings env environment info manifest \
    run bench benchmark summary result results metrics stats report json jsonl csv tsv gz zst";
const ENGINES: [&str; 2] = ["vllm", "sglang"];

/// By folder.
#[derive(Default)]
pub struct Notes(HashMap<String, Vec<Note>>);

struct Note {
    /// What its file's name says of which run it is.
    of_run: Vec<String>,
    model: Option<String>,
    facts: Map<String, Value>,
}

impl Notes {
    /// Keeps only the fields that have a known meaning: the rest is mostly about the client.
    pub fn add(&mut self, path: &str, rows: &[Row]) {
        let [row] = rows else { return };
        let columns = Columns::of(rows, None);
        let is_fact = |meaning: &Meaning| match meaning {
            Meaning::Number(quantity, _) => quantity.is_chosen(),
            other => matches!(other, Meaning::Model | Meaning::Dataset | Meaning::Time(_) | Meaning::Tag(_)),
        };
        let known = columns.all.iter().filter(|column| is_fact(&column.meaning));
        let mut facts: Map<_, _> =
            known.filter_map(|column| Some((column.name.clone(), row.get(&column.name)?.clone()))).collect();
        if let Some((engine, version)) = engine_by_version(row) {
            facts.entry("engine").or_insert(engine.into());
            facts.entry("engine_version").or_insert(version.clone());
        }
        let note = Note { of_run: words_of_run(path), model: model(row, &columns), facts };
        self.0.entry(folder_of(path).to_owned()).or_default().push(note);
    }

    /// Adds to each row what the notes beside its file say, unless they are of another run or model. False if
    /// there are none.
    pub fn complete(&self, path: &str, rows: &mut [Row], columns: &Columns) -> bool {
        let Some(beside) = self.0.get(folder_of(path)) else { return false };
        let of_run = words_of_run(path);
        // The notes of this very run come before those of the whole folder.
        let own = beside.iter().filter(|note| !note.of_run.is_empty() && note.of_run == of_run);
        let notes = own.chain(beside.iter().filter(|note| note.of_run.is_empty())).collect_vec();
        for row in rows {
            let model = model(row, columns);
            for note in &notes {
                if model.as_ref().zip(note.model.as_ref()).is_none_or(|(a, b)| a.contains(b) || b.contains(a)) {
                    for (name, value) in &note.facts {
                        row.shared.entry(name).or_insert_with(|| value.clone());
                    }
                }
            }
        }
        !notes.is_empty()
    }
}

fn model(row: &Row, columns: &Columns) -> Option<String> {
    columns.value(row, &Meaning::Model).map(|model| folded(&own_table::text(model)))
}

/// As in `"vllm": "0.11.0"`, if only one engine is listed.
fn engine_by_version(row: &Row) -> Option<(&'static str, &Value)> {
    let engine = |name: &str| ENGINES.into_iter().find(|engine| tag_key(name).trim_end_matches("_version") == *engine);
    let versions =
        row.cells.iter().filter(|(_, value)| value.as_str().is_some_and(|text| text.starts_with(char::is_numeric)));
    versions
        .filter_map(|(name, version)| Some((engine(name)?, version)))
        .unique_by(|(engine, _)| *engine)
        .exactly_one()
        .ok()
}

fn words_of_run(path: &str) -> Vec<String> {
    let words = file_name(path).split(|letter: char| !letter.is_alphanumeric()).map(str::to_lowercase);
    words.filter(|word| !word.is_empty() && !KINDS.split(' ').contains(word.as_str())).collect()
}
