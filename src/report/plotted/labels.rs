//! What the dashboard's filters know about a row.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::formats::Tags;
use crate::lake::FileId;
use crate::silver::coldstart::requests::UNKNOWN;
use crate::silver::identity::Model;
use crate::silver::identity::cold_start::NOT_CAPTURED;
use crate::step::Inputs;
use crate::table::Text;
use crate::text::abridged;

const MAX_LABEL_CHARS: usize = 200;
/// Tags that have a filter of their own, and that filter.
const FILTER_TAGS: [(&str, &str); 3] = [("model", "model"), ("gpu_model", "gpu"), ("engine", "engine")];

/// Such as `gpu:H100` and `tag:commit=abc`. A filter keeps the rows that have its label.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Labels(BTreeSet<String>);

/// What a row says of itself.
#[derive(Default)]
pub struct Described<'a> {
    pub model: Option<&'a str>,
    pub gpu: Option<&'a str>,
    pub engine: Option<&'a str>,
    pub harness: Option<&'a str>,
    pub tags: Tags,
}

impl Labels {
    pub fn of(inputs: &Inputs, Described { model, gpu, engine, harness, mut tags }: Described) -> Self {
        let mut labels = BTreeSet::from_iter(harness.map(|harness| format!("harness:{harness}")));
        for ((tag, filter), own) in FILTER_TAGS.into_iter().zip([model, gpu, engine]) {
            let tagged = tags.remove(tag);
            let value = own.filter(|own| *own != UNKNOWN && *own != NOT_CAPTURED).or(tagged.as_deref());
            let value = match value {
                Some(model) if tag == "model" => Some(Model::of(model, &inputs.settings).written),
                other => other.map(Text::new),
            };
            labels.extend(value.map(|value| format!("{filter}:{value}")));
        }
        labels.extend(tags.iter().map(|(key, value)| format!("tag:{key}={value}")));
        Self(labels.iter().map(|label| abridged(label, MAX_LABEL_CHARS)).collect())
    }

    /// A figure over several rows has only the labels that they all have, so no filter shows it beside part of them.
    pub fn common(all: impl IntoIterator<Item = Self>) -> Self {
        all.into_iter().reduce(|a, b| Self(&a.0 & &b.0)).unwrap_or_default()
    }
}

pub fn tags_in(json: Option<&str>) -> Tags {
    json.and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default()
}

pub fn tags_of_file(inputs: &Inputs, path: &Text, sha256: &Text) -> Tags {
    let file = inputs.files.get(&FileId { path: path.clone(), sha256: sha256.clone() });
    file.map(|file| file.tags.clone()).unwrap_or_default()
}
