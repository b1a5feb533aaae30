//! A project's tables as another tool sees them: from the Delta logs, with none of our code and no run record.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::path::{Path, PathBuf};

use parquet::file::reader::SerializedFileReader;
use parquet::record::{Field, Row};
use serde_json::Value;

use crate::support::{Project, files_in};

/// Each table's rows as text, sorted, without the time of loading.
pub type Tables = BTreeMap<String, Vec<String>>;

pub fn table_dirs(project: &Project) -> BTreeMap<String, PathBuf> {
    let layers = ["bronze", "silver", "gold"].map(|layer| project.path(&format!("data/lakehouse/{layer}")));
    let dirs = layers.iter().flat_map(std::fs::read_dir).flatten().map(Result::unwrap);
    dirs.map(|dir| (dir.file_name().into_string().unwrap(), dir.path())).collect()
}

fn parquet_rows(path: &Path) -> impl Iterator<Item = Row> + use<> {
    SerializedFileReader::new(File::open(path).unwrap()).unwrap().into_iter().map(Result::unwrap)
}

fn field<'a>(row: &'a Row, name: &str) -> &'a Field {
    row.get_column_iter().find(|(column, _)| *column == name).unwrap().1
}

/// Each commit's actions, by the name of its file.
pub fn commits(table_dir: &Path) -> BTreeMap<String, Vec<Value>> {
    let actions = |json: &[u8]| serde_json::Deserializer::from_slice(json).into_iter().map(Result::unwrap).collect();
    let log = files_in(&table_dir.join("_delta_log")).into_iter();
    log.filter(|(name, _)| name.ends_with(".json")).map(|(name, json)| (name, actions(&json))).collect()
}

pub fn live_files(table_dir: &Path) -> BTreeSet<String> {
    let log = files_in(&table_dir.join("_delta_log"));
    let checkpoint = log.keys().rfind(|name| name.ends_with(".checkpoint.parquet"));
    let mut live = BTreeSet::new();
    for row in checkpoint.into_iter().flat_map(|name| parquet_rows(&table_dir.join("_delta_log").join(name))) {
        if let Field::Group(add) = field(&row, "add")
            && let Field::Str(path) = field(add, "path")
        {
            live.insert(path.clone());
        }
    }
    let is_later = |name: &str| checkpoint.is_none_or(|checkpoint| name[..20] > checkpoint[..20]);
    for action in commits(table_dir).into_iter().filter(|(name, _)| is_later(name)).flat_map(|(_, actions)| actions) {
        live.extend(action["add"]["path"].as_str().map(str::to_owned));
        live.remove(action["remove"]["path"].as_str().unwrap_or_default());
    }
    live
}

pub fn table(project: &Project, name: &str) -> Vec<String> {
    rows_in(&table_dirs(project)[name])
}

fn rows_in(dir: &Path) -> Vec<String> {
    let text = |row: Row| {
        let cells = row.get_column_iter().filter(|(column, _)| *column != "ingested_at");
        cells.map(|(column, value)| format!("{column}={value} ")).collect::<String>()
    };
    let mut rows: Vec<_> = live_files(dir).iter().flat_map(|file| parquet_rows(&dir.join(file))).map(text).collect();
    rows.sort();
    rows
}

pub fn tables(project: &Project) -> Tables {
    table_dirs(project).into_iter().map(|(name, dir)| (name, rows_in(&dir))).collect()
}

/// Silver and gold, but for the list of files, which remembers those that no longer count.
pub fn results(project: &Project) -> Tables {
    let mut tables = tables(project);
    tables.retain(|name, _| !name.starts_with("bronze_") && name != "silver_files");
    tables
}

#[track_caller]
pub fn assert_same(found: &Tables, expected: &Tables, when: &str) {
    assert!(found.keys().eq(expected.keys()), "{when}: {:?}", found.keys());
    for (name, rows) in expected {
        assert_eq!(&found[name], rows, "{when}: {name}");
    }
}

pub fn reports(project: &Project) -> BTreeMap<String, Vec<u8>> {
    files_in(&project.path("gold"))
}

/// The files that a run may not touch without a reason: all but the caches.
pub fn stored(project: &Project) -> BTreeMap<String, Vec<u8>> {
    let mut files = files_in(&project.path(""));
    files.retain(|path, _| path.starts_with("gold/") || (path.starts_with("data/") && !path.contains("/_cache/")));
    files
}

/// The tables that a command commits to.
pub fn committed_by(project: &Project, args: &[&str]) -> BTreeSet<String> {
    let versions = || table_dirs(project).into_iter().map(|(name, dir)| (name, commits(&dir).len()));
    let before: BTreeMap<_, _> = versions().collect();
    project.ok(args);
    versions().filter(|(name, count)| before.get(name) != Some(count)).map(|(name, _)| name).collect()
}

/// Staged files, and data files that no commit ever added.
pub fn litter(project: &Project) -> Vec<String> {
    let files = stored(project);
    let logs = files.iter().filter(|(path, _)| path.contains("/_delta_log/"));
    let mut named: String = logs.map(|(_, bytes)| String::from_utf8_lossy(bytes)).collect();
    named.extend(
        table_dirs(project).values().filter(|dir| dir.join("_delta_log").exists()).flat_map(|dir| live_files(dir)),
    );
    let is_orphan = |path: &str| path.split_once("/part-").is_some_and(|(_, id)| !named.contains(id));
    files.keys().filter(|path| path.contains("_staging/") || is_orphan(path)).cloned().collect()
}

/// The written files that have this text in their name, their bytes or, for Parquet, their decoded rows.
pub fn holders_of(project: &Project, text: &str) -> Vec<String> {
    let holds = |(path, bytes): &(String, Vec<u8>)| {
        path.contains(text)
            || memchr::memmem::find(bytes, text.as_bytes()).is_some()
            || (bytes.starts_with(b"PAR1")
                && bytes.ends_with(b"PAR1")
                && parquet_rows(&project.path(path)).any(|row| row.to_string().contains(text)))
    };
    let is_written = |(path, _): &(String, _)| path.starts_with("data/") || path.starts_with("gold/");
    files_in(&project.path("")).into_iter().filter(is_written).filter(holds).map(|(path, _)| path).collect()
}

/// Each file version's path and state, by path and then by state.
pub fn states(project: &Project) -> Vec<String> {
    let files = project.sql("SELECT source_file, state FROM silver_files ORDER BY source_file, state");
    files.iter().map(|file| format!("{} {}", file["source_file"], file["state"]).replace('"', "")).collect()
}
