//! Decides which of the columns that have no known meaning are tags: those whose values recur across loads.

use std::collections::{BTreeMap, HashMap, HashSet};

use itertools::Itertools;

use super::names;
use super::run::RowRun;
use crate::formats::loadtest::run::ReportedRun;
use crate::formats::own_table::{self, Meaning, tag_key};
use crate::silver::identity::{is_workload_name, keys};
use crate::stats::{ratio, relative_gap};
use crate::table::Text;

/// A longer text is a remark.
const LONGEST_TAG: usize = 120;
/// How far the mean lengths of one workload may differ from run to run.
const SAME_LENGTH: f64 = 0.15;
/// The keys under which people name a workload, or else a system.
const OF_A_WORKLOAD: &str = "profile scenario shape case use_case usecase test test_case test_name task preset category \
    prompt prompt_type prompt_size prompt_set length size";

/// A column's cell in one run.
pub struct Sighting {
    pub run: usize,
    /// Equal for equal loads.
    pub load: usize,
    pub value: Text,
    number: Option<f64>,
}

enum Role {
    Tag,
    Workload,
    /// Read as a file's name is, which keeps runs apart only where nothing explains it.
    Name,
    /// In the same way, after the words that differ from run to run are taken out.
    NameOfRun,
    Nothing,
}

pub fn add(runs: &mut [RowRun]) {
    for ((key, is_run_name), seen) in sightings(runs) {
        let role = if is_run_name { Role::NameOfRun } else { role(&key, &seen, runs) };
        let values = match role {
            Role::NameOfRun => names::lasting_words(&key, &seen, runs),
            Role::Nothing => continue,
            _ => seen.iter().map(|sighting| sighting.value.to_string()).collect(),
        };
        for (sighting, value) in seen.iter().zip(values).filter(|(_, value)| !value.is_empty()) {
            let tags = &mut runs[sighting.run].run.looked_up;
            match role {
                Role::Tag => drop(tags.entry(key.clone()).or_insert(value)),
                Role::Workload => drop(tags.entry("workload".into()).or_insert(value)),
                _ => {
                    let name = tags.entry(keys::ROW_NAME.into()).or_default();
                    *name = if name.is_empty() { value } else { format!("{name}_{value}") };
                }
            }
        }
    }
}

/// By key, and by whether the column is known to name runs.
fn sightings(runs: &[RowRun]) -> BTreeMap<(String, bool), Vec<Sighting>> {
    let mut loads = HashMap::new();
    let mut key_of = HashMap::new();
    let mut seen = BTreeMap::<_, Vec<_>>::new();
    for (index, RowRun { table, at, run }) in runs.iter().enumerate() {
        let next = loads.len();
        let load = *loads
            .entry(run.load.map(|load| (load.request_rate.map(f64::to_bits), load.max_concurrency)))
            .or_insert(next);
        for column in table
            .columns
            .all
            .iter()
            .filter(|column| matches!(column.meaning, Meaning::Other | Meaning::RunName | Meaning::Foreign(_)))
        {
            let Some(cell) = table.rows[*at].get(&column.name) else { continue };
            let key = key_of.entry(&column.name).or_insert_with(|| tag_key(&column.name)).clone();
            let is_run_name = column.meaning == Meaning::RunName;
            let value = if is_run_name { own_table::text(cell) } else { table.columns.tag_value(cell) };
            let sighting = Sighting { run: index, load, value, number: table.columns.plain_number(cell) };
            seen.entry((key, is_run_name)).or_default().push(sighting);
        }
    }
    seen
}

fn role(key: &str, seen: &[Sighting], runs: &[RowRun]) -> Role {
    if seen.iter().any(|sighting| sighting.value.len() > LONGEST_TAG) {
        return Role::Nothing;
    }
    let is_numeric = seen.iter().all(|sighting| sighting.number.is_some());
    if is_numeric {
        return if is_setting(seen) && !follows_lengths(seen, runs) { Role::Tag } else { Role::Nothing };
    }
    let is_of_workload = OF_A_WORKLOAD.split(' ').contains(key);
    let names_workloads = seen.iter().all(|sighting| {
        sighting.value.to_lowercase().split(|letter: char| !letter.is_alphabetic()).any(is_workload_name)
    });
    let has_numbers = seen.iter().all(|sighting| sighting.value.contains(|letter: char| letter.is_ascii_digit()));
    if (is_of_workload || names_workloads || has_numbers) && follows_lengths(seen, runs) {
        return Role::Nothing;
    }
    if is_of_workload && names_workloads && seen.iter().all(|sighting| lengths(&runs[sighting.run].run).is_none()) {
        return Role::Workload;
    }
    let recurring = recurring(seen.iter().map(|sighting| (sighting.value.as_str(), sighting.load)));
    let n_recurring = seen.iter().filter(|sighting| recurring.contains(sighting.value.as_str())).count();
    if has_one_load(seen) {
        if keys::OF_A_NAME.contains(&key) || key == "run" { Role::Name } else { Role::Tag }
    } else if 2 * n_recurring >= seen.len() {
        Role::Tag
    } else {
        Role::NameOfRun
    }
}

pub fn has_one_load(seen: &[Sighting]) -> bool {
    seen.iter().map(|sighting| sighting.load).all_equal()
}

/// The values that were seen at more than one load.
pub fn recurring<'a>(seen: impl Iterator<Item = (&'a str, usize)>) -> HashSet<&'a str> {
    seen.unique().map(|(value, _)| value).duplicates().collect()
}

/// Whether a column of numbers was chosen rather than measured.
fn is_setting(seen: &[Sighting]) -> bool {
    let numbers = || seen.iter().filter_map(|sighting| sighting.number);
    let are_round = numbers().all(is_round);
    if has_one_load(seen) {
        return are_round;
    }
    let recurring = recurring(seen.iter().map(|sighting| (sighting.value.as_str(), sighting.load)));
    let n_values = seen.iter().map(|sighting| &sighting.value).unique().count();
    let is_coarse = |number: f64| (number * 1e3 - (number * 1e3).round()).abs() < 1e-6;
    // A setting that was varied at only one load still tells that load's runs apart.
    let parts_a_load = || {
        seen.iter()
            .map(|sighting| (sighting.load, &sighting.value))
            .unique()
            .map(|(load, _)| load)
            .duplicates()
            .next()
            .is_some()
    };
    (2 * recurring.len() > n_values && numbers().all(is_coarse))
        || (are_round && recurring.iter().any(|&value| value != "0") && parts_a_load())
}

/// As people choose them: 3, 48, 500 or 0.85.
fn is_round(number: f64) -> bool {
    let is_multiple = |step: f64| (number / step - (number / step).round()).abs() < 1e-9;
    is_multiple(8.0)
        || is_multiple(10.0)
        || (number <= 16.0 && is_multiple(1.0))
        || (number <= 2.0 && is_multiple(0.05))
}

/// Whether it has several values, and they only say again which lengths a run had.
fn follows_lengths(seen: &[Sighting], runs: &[RowRun]) -> bool {
    let known = seen.iter().filter_map(|sighting| Some((&sighting.value, lengths(&runs[sighting.run].run)?)));
    let by_value = known.into_group_map();
    let are_alike = |a: &[f64; 2], b: &[f64; 2]| a.iter().zip(b).all(|(a, b)| relative_gap(*a, *b) <= SAME_LENGTH);
    let in_order =
        by_value.values().map(|all| all[0]).sorted_by(|a, b| a[0].total_cmp(&b[0]).then(a[1].total_cmp(&b[1])));
    by_value.len() > 1
        && by_value.values().all(|all| all.iter().all(|one| are_alike(one, &all[0])))
        && in_order.tuple_windows().all(|(a, b)| !are_alike(&a, &b))
}

/// Of the prompt and the reply, as they were asked for or as the figures show them. A reply of unknown length is 0.
fn lengths(run: &ReportedRun) -> Option<[f64; 2]> {
    let per_request = |tok_s: Option<f64>| ratio(tok_s?, run.requests_per_s?);
    let per_completed = |tokens: Option<i64>| ratio(tokens? as f64, run.completed? as f64);
    let prompt_tok_s = run.total_tok_s.zip(run.output_tok_s).map(|(total, output)| total - output);
    let prompt =
        [run.asked_prompt_tokens, run.prompt_tokens_mean, per_completed(run.prompt_tokens), per_request(prompt_tok_s)];
    let output = [
        run.asked_output_tokens,
        run.output_tokens_mean,
        per_completed(run.output_tokens),
        per_request(run.output_tok_s),
    ];
    Some([prompt.into_iter().flatten().next()?, output.into_iter().flatten().next().unwrap_or(0.0)])
}
