//! The two promises to those who use a release: its lakes open whole, and the names that it documented keep working.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

use serde_json::{Value, json};

use crate::other_writers::copy_of;
use crate::s3_support::requests_csv;
use crate::support::{Project, Ran, files_in, repository, shared};

const MANIFEST: &str = "data/landing/manifest.json";
const KILLED: i32 = 137;

/// Written by 0.1.0 in seven runs, with tags, kept versions, forgotten files and a model.
fn released_lake() -> Project {
    let project = Project::new();
    let archive = shared("released/format-1.tar.xz");
    Ran::of(Command::new("tar").arg("-xf").arg(archive).arg("-C").arg(project.path(""))).exits(0);
    project
}

fn json_at(project: &Project, path: &str) -> Value {
    serde_json::from_str(&project.read(path)).unwrap()
}

fn latest_record(project: &Project) -> Value {
    let runs = files_in(&project.path("data/lakehouse/_runs")).len();
    json_at(project, &format!("data/lakehouse/_runs/{runs}.json"))
}

/// The format of the manifest, and that of the latest run record.
fn formats(project: &Project) -> [u64; 2] {
    [json_at(project, MANIFEST), latest_record(project)].map(|json| json["format_version"].as_u64().unwrap())
}

/// Every row of a table that each run changed, as of the first.
fn first_run(project: &Project) -> Vec<Value> {
    let query = "SELECT * FROM silver_files ORDER BY source_file";
    serde_json::from_str(&project.ok(["sql", "--at", "1", query, "--format", "json"]).stdout).unwrap()
}

/// What must survive an upgrade.
#[derive(PartialEq)]
struct Holdings {
    landed: BTreeMap<String, Vec<u8>>,
    /// The manifest's lists, with every entry's tags.
    lists: [Value; 4],
    first_run: Vec<Value>,
}

impl Holdings {
    fn of(project: &Project) -> Self {
        let mut landed = files_in(&project.path("data/landing"));
        landed.retain(|path, _| path != "manifest.json" && !path.starts_with("_staging/"));
        let manifest = json_at(project, MANIFEST);
        let lists = ["files", "replaced", "forgotten", "keep_versions"].map(|list| manifest[list].clone());
        Self { landed, lists, first_run: first_run(project) }
    }
}

#[test]
#[ignore = "reads ../shared"]
fn a_released_lake_opens_and_reading_it_changes_nothing() {
    let project = released_lake();
    let before = files_in(&project.path(""));
    // The counts are those of its run records.
    assert_eq!(first_run(&project).len(), 26);
    assert_eq!(project.sql("SELECT count(*) AS n FROM silver_files"), [json!({"n": 82})]);
    project.ok(["status"]).says("80 files");
    project.ok(["history"]).says("run 7");
    project.ok(["tables"]).says("gold_slow_cold_starts");
    project.ok(["maintain", "--dry-run"]);
    project.ok(["systems"]).says("another release built the tables");
    project.ok(["trace", "gold_capacity"]).says("landed files");
    project.benchlake(["compare", "commit=c1", "commit=c2"]).says("ttft");
    // Its tables may be older than this build's logic, but nothing in it is damaged.
    let verified = project.benchlake(["verify"]);
    assert!(matches!(verified.code, Some(0 | 1)) && !verified.stderr.contains("damaged"), "{verified:?}");
    assert!(!verified.stderr.contains("does not match"), "{verified:?}");
    assert!(files_in(&project.path("")) == before);
}

#[test]
#[ignore = "reads ../shared"]
fn one_run_upgrades_it_and_loses_nothing() {
    let project = released_lake();
    let before = Holdings::of(&project);
    assert_eq!(formats(&project), [1, 1]);
    project.ok(["run"]);
    assert_eq!(formats(&project), [2, 2]);
    assert!(Holdings::of(&project) == before);
    project.ok(["verify"]);

    let files = project.sql("SELECT source_file, source_sha256, state, tags FROM silver_files");
    let [current, replaced, forgotten, _] = before.lists.map(|list| list.as_array().unwrap().clone());
    assert_eq!((current.len(), replaced.len(), forgotten.len(), files.len()), (80, 2, 2, 82));
    for entry in current.iter().chain(&replaced) {
        let path = &entry["landed_relpath"];
        let is_entry = |file: &&Value| file["source_file"] == *path && file["source_sha256"] == entry["sha256_landed"];
        let file = files.iter().find(is_entry).unwrap();
        let is_forgotten = forgotten.iter().any(|one| one["landed_relpath"] == *path);
        assert_eq!(file["state"] == "forgotten", is_forgotten, "{path}");
        assert!(file["state"] == "counted" || !replaced.contains(entry), "a kept version counts: {file}");
        let tags: Value = serde_json::from_str(file["tags"].as_str().unwrap_or("{}")).unwrap();
        for (key, value) in entry["tags"].as_object().unwrap() {
            assert_eq!(&tags[key], value, "{path}");
        }
    }
}

/// Kills the upgrading run at these writes, each time in a new copy of the lake, until one gets through.
fn assert_upgrade_survives(lake: &Project, writes: impl Iterator<Item = usize>) {
    let before = Holdings::of(lake);
    for write in writes {
        let project = copy_of(lake);
        let ran = Ran::of(project.command(["run"]).env("BENCHLAKE_FAULT", format!("kill:{write}")));
        if ran.code == Some(0) {
            return assert!(write > 2, "faults need a debug build");
        }
        ran.exits(KILLED);
        assert_eq!(formats(&project)[0], if write == 1 { 1 } else { 2 }, "the manifest is written first");
        assert!(Holdings::of(&project) == before, "after a kill at write {write}");
        project.ok(["run"]);
        assert_eq!(formats(&project), [2, 2]);
        assert!(Holdings::of(&project) == before, "after a kill at write {write} and a run");
        project.ok(["verify"]);
    }
}

#[test]
#[ignore = "reads ../shared"]
fn a_kill_during_its_upgrade_loses_nothing() {
    assert_upgrade_survives(&released_lake(), (2..).step_by(47));
}

fn mark_as_format_1(project: &Project) {
    let records = files_in(&project.path("data/lakehouse/_runs")).into_keys();
    for path in records.map(|name| format!("data/lakehouse/_runs/{name}")).chain([MANIFEST.to_owned()]) {
        project.write(&path, project.read(&path).replacen(r#""format_version": 2"#, r#""format_version": 1"#, 1));
    }
}

/// Up to date in all but its format.
fn idle_lake() -> Project {
    let project = Project::new();
    project.write("in/a.csv", requests_csv("a", 3));
    project.ok(["run", "in", "--tag", "commit=c1"]);
    mark_as_format_1(&project);
    project
}

#[test]
fn an_idle_run_upgrades_too_and_survives_a_kill_at_each_write() {
    assert_upgrade_survives(&idle_lake(), 1..);
}

#[test]
fn each_command_that_writes_upgrades_the_manifest() {
    let project = idle_lake();
    for command in [&["land", "in"][..], &["bronze"], &["maintain"], &["run", "--rebuild"], &["forget", "in/a.csv"]] {
        mark_as_format_1(&project);
        project.ok(command);
        assert_eq!(formats(&project)[0], 2, "{command:?}");
    }
}

#[test]
fn an_upgrade_finds_a_raised_protocol_that_format_1_committed_over() {
    let project = idle_lake();
    let commit = format!("data/lakehouse/silver/silver_files/_delta_log/{:020}.json", 0);
    project.write(&commit, project.read(&commit).replace(r#""minWriterVersion":2"#, r#""minWriterVersion":4"#));
    project.benchlake(["run"]).exits(3).says("silver_files is damaged: another tool raised its protocol");
    project.ok(["run", "--rebuild"]);
    assert_eq!(formats(&project), [2, 2]);
}

/// The path of each key in some JSON, as in `json run .gold.rows`.
fn add_json_keys(value: &Value, path: &str, names: &mut BTreeSet<String>) {
    for item in value.as_array().into_iter().flatten() {
        add_json_keys(item, &format!("{path}[]"), names);
    }
    for (key, item) in value.as_object().into_iter().flatten() {
        names.insert(format!("{path}.{key}"));
        add_json_keys(item, &format!("{path}.{key}"), names);
    }
}

/// This build's commands, flags, JSON keys and typed columns, written as in a release's list.
fn names_today(project: &Project) -> BTreeSet<String> {
    let answer = |args: &[&str]| serde_json::from_str::<Value>(&project.ok(args).stdout).unwrap();
    let mut names = BTreeSet::new();
    let command_line = regex::Regex::new(r"(?m)^  ([a-z]+)  ").unwrap();
    let flag_line = regex::Regex::new(r"(?m)^ +(?:-\w, )?(--[a-z-]+)").unwrap();
    for command in command_line.captures_iter(&project.ok(["--help"]).stdout) {
        names.insert(format!("command {}", &command[1]));
        for flag in flag_line.captures_iter(&project.ok(["help", &command[1]]).stdout) {
            names.insert(format!("flag {} {}", &command[1], &flag[1]));
        }
    }
    for command in ["run", "status", "tables", "verify"] {
        add_json_keys(&answer(&[command, "--json"]), &format!("json {command} "), &mut names);
    }
    add_json_keys(&answer(&["compare", "commit=c1", "commit=c2", "--format", "json"]), "json compare ", &mut names);
    add_json_keys(&json_at(project, "gold/gold.json"), "json gold.json ", &mut names);
    for table in answer(&["tables", "--json"])["tables"].as_array().unwrap() {
        let table = table["name"].as_str().unwrap();
        names.insert(format!("table {table}"));
        for column in answer(&["tables", table, "--json"])["columns"].as_array().unwrap() {
            let [name, kind] = ["name", "type"].map(|key| column[key].as_str().unwrap());
            names.insert(format!("column {table} {name} {kind}"));
        }
    }
    names
}

/// Whether one step of the changelog has, as code, all the words that identify a name which is gone.
fn has_upgrade_step(name: &str, today: &BTreeSet<String>, changelog: &str) -> bool {
    let words = match name.split(' ').collect::<Vec<_>>()[..] {
        ["column", table, ..] if !today.contains(&format!("table {table}")) => vec![table],
        ["column", table, column, _] => vec![table, column],
        ["flag", command, _] if !today.contains(&format!("command {command}")) => vec![command],
        ["flag", command, flag] => vec![command, flag],
        ["json", output, path] => vec![output, path.rsplit('.').next().unwrap()],
        ["command", command] => vec![command],
        _ => panic!("`{name}` is no kind of name"),
    };
    changelog.split("\n- ").any(|step| {
        let code = step.split('`').skip(1).step_by(2);
        let named: BTreeSet<&str> = code.flat_map(|code| code.split(' ').chain(code.split([' ', '.']))).collect();
        words.iter().all(|word| named.contains(word))
    })
}

/// Every listed name counts as promised: a shallow clone lacks the release's pages that say which were documented.
#[test]
#[ignore = "reads ../shared"]
fn each_released_name_is_still_there_or_has_its_upgrade_step() {
    let today = names_today(&released_lake());
    let changelog = std::fs::read_to_string(repository().join("CHANGELOG.md")).unwrap();
    let released = std::fs::read_to_string(shared("released/4c49334.txt")).unwrap();
    assert!(released.lines().count() > 1000);
    let is_broken = |name: &&str| !today.contains(*name) && !has_upgrade_step(name, &today, &changelog);
    let broken: Vec<&str> = released.lines().filter(is_broken).collect();
    assert!(broken.is_empty(), "gone or retyped, and not in CHANGELOG.md:\n{}", broken.join("\n"));
}

#[test]
fn an_upgrade_step_must_name_what_went() {
    let today = BTreeSet::from(["table gold_a".to_owned()]);
    let changelog = "# Steps\n- `gold_a.wait_s` is now `wait_ms`.\n- `gold_b` and its cost are gone.";
    assert!(has_upgrade_step("column gold_a wait_s double", &today, changelog));
    assert!(has_upgrade_step("column gold_b n long", &today, changelog));
    assert!(!has_upgrade_step("column gold_a wait double", &today, changelog));
    assert!(!has_upgrade_step("column gold_a cost double", &today, changelog));
}
