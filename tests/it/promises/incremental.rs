//! A run does the work that its inputs call for, and no more.

use super::inputs::{MANIFEST, built, edit_json, json_at, mixed, series};
use super::lake::{assert_same, commits, committed_by, stored, table_dirs, tables};

const FIRST_RUN: &str = "data/lakehouse/_runs/1.json";

#[test]
fn a_run_with_nothing_new_commits_nothing() {
    let project = built(mixed());
    let before = stored(&project);
    project.ok(["run", "in"]).says("4 unchanged").says("nothing new");
    for (path, text) in mixed() {
        project.write(path, text);
    }
    for command in [&["run", "in"][..], &["land", "in"], &["bronze"], &["silver"], &["gold"], &["run"]] {
        project.ok(command);
    }
    assert!(stored(&project) == before);
}

#[test]
fn a_new_file_or_seed_rebuilds_only_what_depends_on_it() {
    let project = built(mixed());
    project.write("in/b.json", series("b", &[8000]));
    let by_file = committed_by(&project, &["run", "in"]);
    assert!(by_file.contains("bronze_coldstart_runs") && by_file.contains("gold_coldstart_events"), "{by_file:?}");
    assert!(!by_file.iter().any(|name| name.contains("sweep") || name.contains("worker_log")), "{by_file:?}");
    let actions = commits(&table_dirs(&project)["bronze_coldstart_runs"]).into_values().flatten().collect::<Vec<_>>();
    assert!(actions.iter().all(|action| action.get("remove").is_none()), "bronze only appends");

    project.write("seeds/gpu_labels.csv", "gpu_label,gpu_model,price_per_hr_usd\nL4,L4,0.5\n");
    let by_seed = committed_by(&project, &["run", "in", "--strict"]);
    assert!(by_seed.contains("dim_gpu_label") && by_seed.contains("gold_cost_per_job"), "{by_seed:?}");
    let is_unrelated =
        |name: &String| ["bronze_", "sweep", "worker_log", "dim_tags"].iter().any(|part| name.contains(part));
    assert!(!by_seed.iter().any(is_unrelated), "{by_seed:?}");

    project.write("seeds/gpu_labels.csv", "\u{feff}gpu_model;gpu_label;price_per_hr_usd\r\nL4;L4;0,50\r\n");
    assert!(committed_by(&project, &["run"]).is_empty(), "the same facts, saved by Excel");
}

/// Another release would have left other fingerprints: in the run record, and in each per-file table's footers.
#[test]
fn changed_logic_reloads_what_it_affects() {
    let project = built(mixed());
    let before = tables(&project);
    let entry = br#""fingerprint":""#;
    for (path, mut bytes) in stored(&project).into_iter().filter(|(path, _)| path.contains("bronze_ingest_log/part-")) {
        let Some(file) = memchr::memmem::rfind(&bytes, b"in/a.json") else { continue };
        let at = file + memchr::memmem::find(&bytes[file..], entry).unwrap() + entry.len();
        bytes[at] = b'x';
        project.write(&path, bytes);
    }
    edit_json(&project, FIRST_RUN, |record| {
        record["layers"] = serde_json::json!({"bronze": "old", "silver": "old", "gold": "old"});
        record["steps"]["findings"]["fingerprint"] = "old".into();
        record["tables"]["gold_findings"]["digest"] = "old".into();
        record["tables"]["gold_findings"]["shape"] = "old".into();
    });
    let reloaded = Vec::from_iter(committed_by(&project, &["run"]));
    assert_eq!(reloaded, ["bronze_coldstart_runs", "bronze_coldstart_series", "bronze_ingest_log", "gold_findings"]);
    let last_commit = commits(&table_dirs(&project)["gold_findings"]).pop_last().unwrap().1;
    assert!(last_commit.iter().any(|action| action.get("metaData").is_some()));
    assert_same(&tables(&project), &before, "after reloading");
}

#[test]
fn a_newer_format_is_refused_and_an_older_one_opens() {
    let project = built([("in/a.json", series("a", &[9000]))]);
    for path in [MANIFEST, FIRST_RUN] {
        edit_json(&project, path, |json| json["format_version"] = 99.into());
        let before = stored(&project);
        for command in [&["run", "in"][..], &["run", "--rebuild"], &["maintain"], &["forget", "--purge", "in"]] {
            project.benchlake(command).exits(3).says("format version 99").says("upgrade benchlake");
            assert!(stored(&project) == before, "{path}: {command:?}");
        }
        edit_json(&project, path, |json| json["format_version"] = 0.into());
    }
    project.write("in/b.json", series("b", &[8000]));
    project.ok(["run", "in"]);
    assert_eq!(json_at(&project, MANIFEST)["format_version"], 2);
    assert_eq!(project.gold("gold_coldstart_events").len(), 2);
}
