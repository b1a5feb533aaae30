//! What a run's own name says of its system: `fp8` in `fp8-c8-0193`, and nothing in `exp-17`.

use std::collections::HashSet;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::run::RowRun;
use super::tags::{Sighting, has_one_load, recurring};
use crate::formats::loadtest::run::{Load, ReportedRun};

/// One for each sighting. Where most names have a word that no other load has, those words are serial numbers,
/// times or made up, and are taken out. Otherwise such a word may be a system that ran once.
pub fn lasting_words(key: &str, seen: &[Sighting], runs: &[RowRun]) -> Vec<String> {
    let names = seen.iter().map(|sighting| words(&sighting.value)).collect_vec();
    let is_id = key == "id" || key.ends_with("_id");
    if has_one_load(seen) && !is_id {
        return names.iter().map(|words| words.join("_")).collect();
    }
    // At one load, an id's words can only recur from run to run.
    let is_one_load = has_one_load(seen);
    let occasion = |sighting: &Sighting| if is_one_load { sighting.run } else { sighting.load };
    let used = seen.iter().zip(&names).flat_map(|(sighting, words)| {
        words.iter().flat_map(|&word| [word, before_number(word)]).map(|word| (word, occasion(sighting)))
    });
    let recurring: HashSet<_> = recurring(used);
    let is_stray =
        |word: &str, sighting: &Sighting| !recurring.contains(word) && !spells_load(word, &runs[sighting.run].run);
    let has_stray = |(sighting, words): &(&Sighting, &Vec<&str>)| words.iter().any(|word| is_stray(word, sighting));
    let are_strays_usual = 2 * seen.iter().zip(&names).filter(has_stray).count() > seen.len();
    let lasting = |(sighting, words): (&Sighting, &Vec<&str>)| {
        let kept = words.iter().filter_map(|&word| match are_strays_usual && is_stray(word, sighting) {
            false => Some(word),
            true => Some(before_number(word)).filter(|start| recurring.contains(start)),
        });
        kept.collect_vec().join("_")
    };
    seen.iter().zip(&names).map(lasting).collect()
}

/// A number stays with the word before it, as in `tp_2`. A file's extension is no word.
fn words(name: &str) -> Vec<&str> {
    static WORD: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"[A-Za-z]+[-_ =][0-9]+(?:\.[0-9]+)?(?-u:\b|_)|[^-_ =/,;:]+").expect("a valid pattern")
    });
    let extension = [".json", ".jsonl", ".csv", ".log", ".txt"].into_iter().find(|extension| name.ends_with(extension));
    let stem = &name[..name.len() - extension.map_or(0, str::len)];
    WORD.find_iter(stem).map(|word| word.as_str().trim_end_matches('_')).collect()
}

fn before_number(word: &str) -> &str {
    word.split(['-', '_', ' ', '=']).next().unwrap_or(word)
}

fn spells_load(word: &str, run: &ReportedRun) -> bool {
    let number = word.trim_matches(|letter: char| !letter.is_ascii_digit()).parse::<f64>().ok();
    let is_load = |load: Load| {
        number.is_some() && (number == load.request_rate || number == load.max_concurrency.map(|limit| limit as f64))
    };
    run.load.is_some_and(is_load)
}
