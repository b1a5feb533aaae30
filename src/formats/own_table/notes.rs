//! Recognises a small JSON object that describes a run, such as a `meta.json` beside its summary.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::bronze::json_sample;
use super::columns::Columns;
use super::meaning::{Meaning, Quantity};
use super::words::Words;
use crate::formats::json::starts_like_json;

const MAX_BYTES: usize = 32 << 10;

/// It must name a model, a load test or a serving engine, and one more fact, so that the settings of a training run
/// or of an application are not landed.
pub fn recognise(head: &[u8]) -> bool {
    static MODEL: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(?i-u)model(.?(id|name|path))?"\s*:\s*[{"]"#).expect("a valid pattern"));
    if head.len() > MAX_BYTES || !starts_like_json(head) || !MODEL.is_match(head) {
        return false;
    }
    let rows = json_sample(head);
    let [row] = rows.as_slice() else { return false };
    let columns = Columns::of(&rows, None);
    let has = |is_wanted: &dyn Fn(&Meaning) -> bool| {
        columns.all.iter().any(|column| is_wanted(&column.meaning) && row.get(&column.name).is_some())
    };
    let has_tag = |start: &str| has(&|meaning| matches!(meaning, Meaning::Tag(key) if key.starts_with(start)));
    let is_of_load_test = has(&|meaning| meaning.is_load() || meaning.quantity() == Some(Quantity::Sent));
    let is_of_serving = has_tag("engine") || row.cells.keys().any(|name| Words::of(name).has("vllm sglang"));
    let facts = [
        is_of_load_test,
        is_of_serving,
        has_tag("gpu"),
        has(&|meaning| matches!(meaning, Meaning::Time(_))),
        has(&|meaning| meaning.quantity() == Some(Quantity::PromptLength)),
    ];
    row.shared.is_empty()
        && has(&|meaning| *meaning == Meaning::Model)
        && !has(&|meaning| meaning.is_any_figure() || matches!(meaning, Meaning::Foreign(_)))
        && (is_of_load_test || is_of_serving)
        && facts.into_iter().filter(|&fact| fact).count() >= 2
}
