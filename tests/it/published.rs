//! Compares a gold table with the published one in `../shared/expected`, cell by cell.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::support::{Project, corpus, shared};

pub type Cells = BTreeMap<String, String>;

/// A project with our seeds and settings, after a run on the Runpod corpus.
pub fn runpod_project() -> Project {
    let (series, pulse) = (corpus("runpod/emberserve"), corpus("runpod/pulse"));
    let project = Project::seeded();
    project.ok(["run".as_ref(), series.as_os_str(), pulse.as_os_str()]);
    project
}

/// The rows of `NAME.csv`. Change the cells that are meant to differ, and remove those that cannot be reproduced.
pub fn published(name: &str) -> Vec<Cells> {
    let path = shared(&format!("expected/{name}.csv"));
    csv::Reader::from_path(path).unwrap().deserialize().map(Result::unwrap).collect()
}

/// Both have the same rows by `key`, and every published cell is ours within `tolerance`.
#[track_caller]
pub fn assert_same_cells(ours: &[Value], published: &[Cells], key: &[&str], tolerance: f64) {
    assert_eq!(ours.len(), published.len(), "rows");
    let mut differences = Vec::new();
    for expected in published {
        let name: Vec<_> = key.iter().map(|&column| &expected[column]).collect();
        let has_key = |row: &&Value| key.iter().all(|&column| is_same(&row[column], &expected[column], tolerance));
        let [row] = ours.iter().filter(has_key).collect::<Vec<_>>()[..] else {
            differences.push(format!("{name:?} is not exactly one row"));
            continue;
        };
        for (column, cell) in expected {
            if !row.get(column).is_some_and(|value| is_same(value, cell, tolerance)) {
                differences.push(format!("{name:?} {column}: published `{cell}`, ours {:?}", row.get(column)));
            }
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

fn is_same(value: &Value, cell: &str, tolerance: f64) -> bool {
    match value {
        Value::Null => cell.is_empty(),
        Value::Bool(value) => cell.eq_ignore_ascii_case(&value.to_string()),
        Value::Number(value) => {
            cell.parse::<f64>().is_ok_and(|cell| (cell - value.as_f64().unwrap()).abs() <= tolerance)
        }
        Value::String(value) => value == cell,
        Value::Array(items) => items.iter().map(|item| item.as_str().unwrap()).collect::<Vec<_>>().join(";") == cell,
        Value::Object(_) => false,
    }
}
