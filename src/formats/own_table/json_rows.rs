//! Finds the rows in JSON: objects that stand alone, in a list or under keys, at any depth.

use std::collections::HashMap;

use anyhow::Result;
use itertools::Itertools;

use super::cell;
use super::json_tree::{Extent, Member, Object};
use super::meaning::Meaning;
use super::names::meaning;
use super::row::{Cells, Row};
use super::words::Words;
use crate::formats::json::JsonReader;

/// Under a key with one of these words are targets, trials, or the tables of our own reports.
const ASIDE: &str = "slo slos sla target targets threshold thresholds limits budget warmup gold silver";
/// The column for the keys under which rows stand.
const GROUP: &str = "group";

/// How sure it is that some cells are those of a run.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Figures {
    None,
    Unclear,
    Understood,
}

pub struct RowFinder {
    meanings: HashMap<String, Meaning>,
    extent: Extent,
}

impl RowFinder {
    pub fn new(extent: Extent) -> Self {
        Self { meanings: HashMap::new(), extent }
    }

    /// The rows of the next value. Those before an error are given too.
    pub fn next_rows(&mut self, json: &mut JsonReader, rows: &mut Vec<Row>) -> Result<()> {
        let (object, ended) = Object::read(json, self.extent);
        let found = self.runs_in(&object, "");
        rows.extend(if found.is_empty() { rows_of_unknown_names(&object) } else { found });
        ended
    }

    fn meaning(&mut self, name: &str) -> &Meaning {
        if !self.meanings.contains_key(name) {
            self.meanings.insert(name.to_owned(), meaning(name));
        }
        &self.meanings[name]
    }

    /// Only the names of numbers are read, which spares most of any other JSON.
    fn has(&mut self, cells: &Cells, is_wanted: impl Fn(&Meaning) -> bool) -> bool {
        let mut numbers = cells.iter().filter(|(_, value)| cell::is_number(value) || cell::is_unlimited(value));
        numbers.any(|(name, _)| is_wanted(self.meaning(name)))
    }

    fn figures(&mut self, cells: &Cells) -> Figures {
        if self.has(cells, Meaning::is_figure) {
            Figures::Understood
        } else if self.has(cells, Meaning::is_unclear_figure) {
            Figures::Unclear
        } else {
            Figures::None
        }
    }

    /// The object itself, unless the objects in it are more like runs.
    fn runs_in(&mut self, object: &Object, own_key: &str) -> Vec<Row> {
        let own = object.cells(&[]);
        let figures = self.figures(&own);
        let is_whole_run = figures == Figures::Understood && self.has(&own, Meaning::is_load);
        let mut groups = Vec::new();
        for (key, member) in &object.members {
            let rows = match member {
                Member::Cell(_) => continue,
                Member::Object(inner) => self.runs_in(inner, key),
                Member::List(items) => self.runs_in_list(items),
            };
            if !rows.is_empty() && !Words::of(key).has(ASIDE) {
                groups.push((key.as_str(), rows));
            }
        }
        let inner = || groups.iter().flat_map(|(_, rows)| rows);
        let inner_figures = inner().map(|row| self.figures(&row.cells)).max().unwrap_or(Figures::None);
        let has_inner_loads = inner().any(|row| self.has(&row.cells, Meaning::is_load));
        let are_parts = groups.len() > 1 && inner().flat_map(|row| row.cells.keys()).all_unique();
        if inner_figures == Figures::None
            || (figures >= inner_figures && (is_whole_run || !has_inner_loads))
            || (are_parts && figures > Figures::None)
        {
            return if figures == Figures::None { Vec::new() } else { object.row().into_iter().collect() };
        }
        let shared = object.cells(&groups.iter().map(|(key, _)| *key).collect_vec());
        // In `"by_concurrency": {"8": …}` the keys are the load.
        let of_keys = own_key.trim_start_matches("by_");
        let (is_load, is_named) = (self.meaning(of_keys).is_load(), groups.len() > 1);
        let mut rows = Vec::new();
        for (key, group) in groups {
            for mut row in group {
                if is_load || is_named {
                    let mut names =
                        std::iter::once(GROUP.to_owned()).chain((2..).map(|level| format!("{GROUP}_{level}")));
                    let free = names.find(|name| row.get(name).is_none()).unwrap_or_default();
                    row.shared.insert(if is_load { of_keys.to_owned() } else { free }, key.into());
                }
                for (name, value) in &shared {
                    row.shared.entry(name).or_insert_with(|| value.clone());
                }
                rows.push(row);
            }
        }
        rows
    }

    /// Among runs, an item with no figures is a run that gave none.
    fn runs_in_list(&mut self, items: &[Object]) -> Vec<Row> {
        let found = items.iter().map(|item| self.runs_in(item, "")).collect_vec();
        if found.iter().all(Vec::is_empty) || items.iter().any(is_of_our_report) {
            return Vec::new();
        }
        items
            .iter()
            .zip(found)
            .flat_map(|(item, rows)| if rows.is_empty() { item.row().into_iter().collect() } else { rows })
            .collect()
    }
}

/// For a mapping to name: the items of the longest list, if they hold numbers, or else the object.
fn rows_of_unknown_names(object: &Object) -> Vec<Row> {
    let has_numbers = |item: &Object| item.cells(&[]).values().filter(|cell| cell.is_number()).count() > 1;
    let lists = object.members.iter().filter_map(|(key, member)| match member {
        Member::List(items) if has_numbers(items.first()?) && !Words::of(key).has(ASIDE) => Some(items),
        _ => None,
    });
    let shared = object.cells(&[]);
    match lists.filter(|items| !items.iter().any(is_of_our_report)).max_by_key(|items| items.len()) {
        Some(items) => items.iter().filter_map(Object::row).map(|row| Row { shared: shared.clone(), ..row }).collect(),
        None => object.row().into_iter().collect(),
    }
}

/// An answer of ours that was saved beside its study would count the runs again.
fn is_of_our_report(item: &Object) -> bool {
    item.members.iter().any(|(key, _)| key == "system_id")
}
