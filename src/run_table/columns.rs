//! Which of the table's columns become tags. A measurement as a tag would make each run a system of its own.

use std::collections::BTreeSet;

use anyhow::{Result, bail};

use super::read::{RunRow, key_of};
use crate::formats::Tags;
use crate::silver::tags::check_numbers;
use crate::text::did_you_mean;

/// A heading with one of these words tells what came of a run, names it, or is a remark on it.
const OUTCOME_WORDS: &str = "\
    ttft tpot itl e2e e2el latency throughput goodput duration elapsed mean median avg average std stdev peak \
    total achieved actual measured observed used usage completed failed failures success successful errors error \
    status result outcome verdict passed ok oom hit score accuracy ms s sec seconds tps watts joules date time \
    timestamp started finished note notes comment comments description file filename log url remark remarks id \
    uuid path dir folder run job";
/// A column of numbers is a setting only if its heading has one of these.
const SETTING_WORDS: &str = "\
    tp pp dp ep parallel parallelism gpus nodes replicas workers prefill decode price seed rep repeat trial \
    concurrency isl osl len size seqs batched prompts burstiness fraction bits version commit enable enabled";
const SETTING_KEYS: &[&str] = &["gpu_count", "request_rate", "rate", "gpu_memory_utilization", "max_tokens", "batch"];
/// How people and programs write an empty cell.
const BLANKS: &[&str] = &["nan", "null", "n/a", "na", "-"];

pub struct TagColumns {
    pub taken: BTreeSet<String>,
    /// Those that were not asked for and do not look like settings.
    pub left_out: BTreeSet<String>,
}

impl TagColumns {
    /// The columns that were asked for, or else those that say how a run was set up.
    pub fn choose(rows: &[RunRow], match_column: &str, asked_for: &[String]) -> Result<Self> {
        let mut all: BTreeSet<String> = rows.iter().flat_map(|row| row.cells.keys().cloned()).collect();
        if asked_for.is_empty() {
            all.remove(&key_of(match_column));
            let (taken, left_out) = all.into_iter().partition(|key| is_setting(key, rows));
            return Ok(Self { taken, left_out });
        }
        let taken: BTreeSet<String> = asked_for.iter().map(|heading| key_of(heading)).collect();
        if let Some(absent) = taken.difference(&all).next() {
            let hint = did_you_mean(absent, all.iter().map(String::as_str)).unwrap_or_default();
            bail!("no row has a value in a column {absent}{hint}");
        }
        Ok(Self { taken, left_out: BTreeSet::new() })
    }

    pub fn tags_of(&self, row: &RunRow) -> Result<Tags> {
        let mut tags = Tags::new();
        for key in &self.taken {
            if let Some(cell) = filled_cell(row, key) {
                tags.insert(key.clone(), plain_value(key, cell).into());
            }
        }
        check_numbers(&tags)?;
        Ok(tags)
    }
}

fn filled_cell<'a>(row: &'a RunRow, key: &str) -> Option<&'a str> {
    let cell = row.cells.get(key)?;
    if BLANKS.iter().any(|blank| cell.eq_ignore_ascii_case(blank)) { None } else { Some(cell) }
}

fn is_setting(key: &str, rows: &[RunRow]) -> bool {
    let has_word = |words: &str| key.split('_').any(|word| words.split(' ').any(|known| known == word));
    let is_unnamed = key.is_empty() || key.starts_with("column_") || key.starts_with("unnamed_");
    if is_unnamed || has_word(OUTCOME_WORDS) || key.split('_').any(is_percentile) {
        return false;
    }
    if SETTING_KEYS.contains(&key) || has_word(SETTING_WORDS) {
        return true;
    }
    let cells = rows.iter().filter_map(|row| filled_cell(row, key)).collect::<Vec<_>>();
    // A few cells such as `OOM` do not make a column of figures text.
    2 * cells.iter().filter(|cell| is_figure(cell)).count() < cells.len()
}

fn is_percentile(word: &str) -> bool {
    word.strip_prefix('p').is_some_and(|digits| digits.len() >= 2 && digits.bytes().all(|byte| byte.is_ascii_digit()))
}

/// `12.5`, `1,250`, `$3`, `97%`, `41 ms` or a date; not `8B` or `1p3d`.
fn is_figure(cell: &str) -> bool {
    let cell = cell.trim_start_matches(['$', '€', '~', '<', '>', '+', '-', ' ']);
    let unit = cell.trim_start_matches(|character: char| character.is_ascii_digit() || ".,:-/T'".contains(character));
    if !cell.starts_with(|first: char| first.is_ascii_digit() || first == '.') {
        return false;
    }
    let is_unit =
        ["", "%", "ms", "s", "x", "W", "Z"].contains(&unit) || unit.starts_with([' ', '±']) || unit.ends_with("/s");
    is_unit || cell.parse::<f64>().is_ok()
}

/// pandas writes `2.0` in a column with gaps.
fn plain_value<'a>(key: &str, cell: &'a str) -> &'a str {
    match cell.strip_suffix(".0") {
        Some(whole) if !key.contains("version") && whole.parse::<u64>().is_ok() => whole,
        _ => cell,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn settings_become_tags_and_measurements_do_not() {
        let settings =
            [("GPU model", "H100"), ("tp", "2"), ("layout", "1p3d"), ("max_num_seqs", "32"), ("weights", "8B")];
        let measured = [
            ("req/s", "4"),
            ("p99", "OOM"),
            ("mean_input_len", "205"),
            ("prefill_time", "3"),
            ("speed", "41.5 tok/s"),
            ("kv", "97%"),
            ("x", "1.5e3"),
            ("when", "2026-03-02T09:00:00Z"),
            ("Notes", "a bit slow"),
        ];
        let cells = settings.iter().chain(&measured).map(|(heading, cell)| (key_of(heading), cell.to_string()));
        let rows = [RunRow { line: 2, name: "a".into(), cells: cells.collect() }];
        let columns = TagColumns::choose(&rows, "run", &[]).unwrap();
        assert_eq!(columns.taken, settings.map(|(heading, _)| key_of(heading)).into());
    }
}
