//! What the page's filters know about a row or a series.

use std::collections::BTreeSet;

use crate::formats::Tags;
use crate::silver::identity::Model;
use crate::silver::identity::cold_start::{NOT_CAPTURED, UNKNOWN};
use crate::step::Inputs;
use crate::text::abridged;

const MAX_LABEL_CHARS: usize = 200;

/// Pairs of a filter and a value, such as `gpu` and `H100`. A filter keeps what has the value chosen.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Labels(BTreeSet<(&'static str, String)>);

/// What a row says of itself.
#[derive(Default)]
pub struct Described<'a> {
    pub model: Option<&'a str>,
    pub gpu: Option<&'a str>,
    pub engine: Option<&'a str>,
    pub harness: Option<&'a str>,
    pub commit: Option<&'a str>,
    pub tags: Tags,
}

impl Labels {
    /// Each filter's name in the URL, and its title.
    pub const FILTERS: [(&str, &str); 5] =
        [("model", "Model"), ("gpu", "GPU"), ("engine", "Engine"), ("harness", "Harness"), ("tag", "Tag")];

    pub fn of(inputs: &Inputs, Described { model, gpu, engine, harness, commit, mut tags }: Described) -> Self {
        let mut known = |own: Option<&str>, tag: &str| {
            let tagged = tags.remove(tag);
            own.filter(|own| *own != UNKNOWN && *own != NOT_CAPTURED).map(String::from).or(tagged)
        };
        let own = [
            ("model", known(model, "model").map(|model| Model::of(&model, &inputs.settings).name.into())),
            ("gpu", known(gpu, "gpu_model")),
            ("engine", known(engine, "engine")),
            ("harness", harness.map(String::from)),
            ("tag", known(commit, "commit").map(|commit| format!("commit={commit}"))),
        ];
        let own = own.into_iter().filter_map(|(filter, value)| Some((filter, value?)));
        let all = own.chain(tags.iter().map(|(key, value)| ("tag", format!("{key}={value}"))));
        Self(all.map(|(filter, value)| (filter, abridged(&value, MAX_LABEL_CHARS))).collect())
    }

    /// A figure over several rows has only the labels that they all have, so no filter shows it beside part of them.
    pub fn common(all: impl IntoIterator<Item = Self>) -> Self {
        all.into_iter().reduce(|a, b| Self(&a.0 & &b.0)).unwrap_or_default()
    }

    pub fn iter(&self) -> impl Iterator<Item = &(&'static str, String)> {
        self.0.iter()
    }
}

pub fn tags_in(json: Option<&str>) -> Tags {
    json.and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default()
}
