//! What other tools do to our tables. The actions are those of the Delta protocol's specification.

use serde_json::{Value, json};

use crate::s3_support::{BRONZE, requests_csv};
use crate::support::{Project, Ran, files_in, python_code};

const TABLE: &str = "data/lakehouse/bronze/bronze_pulse_coldstart_requests";

fn commit_path(version: u32) -> String {
    format!("{TABLE}/_delta_log/{version:020}.json")
}

fn after_a_run() -> Project {
    let project = Project::new();
    project.write("in/a.csv", requests_csv("a", 3));
    project.ok(["run", "in"]);
    project
}

pub fn copy_of(project: &Project) -> Project {
    let copy = Project::new();
    copy.copy_in(&project.path(""), ".");
    copy
}

/// The table's first action of a kind.
fn action(project: &Project, kind: &str) -> Value {
    let commit = project.read(&commit_path(0));
    let mut actions = commit.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    actions.find(|action| action.get(kind).is_some()).unwrap()
}

fn metadata_with(project: &Project, key: &str, value: Value) -> Value {
    let mut metadata = action(project, "metaData");
    metadata["metaData"][key] = value;
    metadata
}

fn schema_with(project: &Project, from: &str, to: &str) -> Value {
    let schema = action(project, "metaData")["metaData"]["schemaString"].as_str().unwrap().replacen(from, to, 1);
    metadata_with(project, "schemaString", schema.into())
}

/// No command commits, and a rebuild leaves a plain table with every row once.
#[track_caller]
fn assert_is_damage(project: &Project, cause: &str) {
    project.benchlake(["verify"]).exits(1).says(&format!("{BRONZE}: it is damaged")).says(cause);
    project.write("in/a.csv", requests_csv("a", 5));
    project.ok(["land", "in"]);
    let before = files_in(&project.path("data/lakehouse"));
    for command in ["run", "maintain", "status"] {
        project.benchlake([command]).exits(3).says(cause).says("--rebuild");
    }
    assert!(files_in(&project.path("data/lakehouse")) == before, "{cause}");

    project.ok(["run", "--rebuild"]);
    project.ok(["verify"]);
    assert_eq!(action(project, "protocol"), json!({"protocol": {"minReaderVersion": 1, "minWriterVersion": 2}}));
    assert_eq!(action(project, "add")["add"]["stats"], r#"{"numRecords":5}"#);
    assert_eq!(files_in(&project.path(TABLE)).len(), 2, "one commit and one data file");
}

#[test]
fn rules_that_another_tool_gave_a_table_are_damage() {
    let sound = after_a_run();
    let protocol = |reader, writer| json!({"protocol": {"minReaderVersion": reader, "minWriterVersion": writer}});
    let mut deletion_vectors = protocol(3, 7);
    deletion_vectors["protocol"]["readerFeatures"] = json!(["deletionVectors"]);
    deletion_vectors["protocol"]["writerFeatures"] = json!(["deletionVectors"]);
    let changes = [
        (deletion_vectors, "protocol to reader 3, writer 7"),
        // The change feed, and column mapping.
        (protocol(1, 4), "protocol to reader 1, writer 4"),
        (protocol(2, 5), "protocol to reader 2, writer 5"),
        (metadata_with(&sound, "configuration", json!({"delta.appendOnly": "true"})), "(delta.appendOnly)"),
        (metadata_with(&sound, "partitionColumns", json!(["source_file"])), "partitioned it"),
        (schema_with(&sound, r#""nullable":true"#, r#""nullable":false"#), "constraint on its column source_file"),
    ];
    for (change, cause) in changes {
        let project = copy_of(&sound);
        project.write(&commit_path(1), change.to_string());
        assert_eq!(project.sql(&format!("SELECT count(*) AS n FROM {BRONZE}")), [json!({"n": 3})]);
        assert_is_damage(&project, cause);
    }
}

#[test]
#[ignore = "needs Python"]
fn python_so_is_what_the_deltalake_package_does() {
    let sound = after_a_run();
    for change in [
        "set_table_properties({'delta.enableChangeDataFeed': 'true'})",
        "set_table_properties({'delta.enableDeletionVectors': 'true'})",
        "add_constraint({'lines': 'source_line > 0'})",
    ] {
        let project = copy_of(&sound);
        let mut python = python_code(&format!("import deltalake\ndeltalake.DeltaTable(sys.argv[1]).alter.{change}"));
        Ran::of(python.arg(project.path(TABLE))).exits(0);
        assert_is_damage(&project, "another tool raised its protocol");
    }
}

#[test]
fn a_log_with_other_columns_than_the_rows_is_damage() {
    let sound = after_a_run();
    // Each keeps the file's size.
    for (from, to) in [("delay_ms", "delay_us"), (r#"\"long\""#, r#"\"date\""#)] {
        let project = copy_of(&sound);
        project.write(&commit_path(0), project.read(&commit_path(0)).replacen(from, to, 1));
        project.benchlake(["verify"]).exits(1).says(&format!("{BRONZE}/_delta_log has other columns"));
        project.ok(["run", "--rebuild"]);
        project.ok(["verify"]);
    }
}

#[test]
fn a_later_commit_that_changes_rows_or_columns_fails_verify_until_a_run_undoes_it() {
    let sound = after_a_run();
    let removal = json!({"remove": {"path": action(&sound, "add")["add"]["path"], "dataChange": true}});
    for change in [removal, schema_with(&sound, "delay_ms", "wait_ms")] {
        let project = copy_of(&sound);
        project.write(&commit_path(1), change.to_string());
        project.benchlake(["verify"]).exits(1).says(&format!("{BRONZE}: its Delta log goes on"));
        project.ok(["run"]);
        project.ok(["verify"]);
        assert!(project.path(&commit_path(2)).exists(), "it keeps its history");
    }
}

#[test]
fn maintain_spares_what_the_vacuum_of_delta_spares() {
    let project = after_a_run();
    let spared =
        ["_checkpoints/offsets/0", ".hidden/state", "_SUCCESS", "stream/_checkpoints/0", "_delta_log/_commits/0"];
    let deleted = ["stray.parquet", "folder/stray.parquet", "_change_data/cdc-0.parquet"];
    for name in spared.iter().chain(&deleted) {
        project.write(&format!("{TABLE}/{name}"), "not ours");
    }
    project.ok(["maintain", "--retain", "0s"]);
    let left = files_in(&project.path(TABLE));
    assert!(spared.iter().all(|name| left.contains_key(*name)), "{:?}", left.keys());
    assert!(!deleted.iter().any(|name| left.contains_key(*name)), "{:?}", left.keys());
}
