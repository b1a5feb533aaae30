//! Damage is named, never passes for fewer rows, and is mended by `run --rebuild`.

use serde_json::json;

use super::inputs::{MANIFEST, built, copy_of, dropped_in, edit_json, json_at, project_with, remove, series, sha256};
use super::lake::{assert_same, live_files, reports, results, states, table, table_dirs, tables};
use crate::support::{Project, files_in};

type Harm = fn(&Project);

const RUNS: &str = "data/lakehouse/bronze/bronze_coldstart_runs";
const COUNT: [&str; 4] = ["sql", "SELECT count(*) AS n FROM bronze_coldstart_runs", "--format", "csv"];

fn cut(project: &Project, path: &str, share: f64) {
    let bytes = std::fs::read(project.path(path)).unwrap();
    project.write(path, &bytes[..(bytes.len() as f64 * share) as usize]);
}

fn commit(version: u32) -> String {
    format!("{RUNS}/_delta_log/{version:020}.json")
}

fn a_data_file(project: &Project) -> String {
    format!("{RUNS}/{}", live_files(&table_dirs(project)["bronze_coldstart_runs"]).pop_first().unwrap())
}

/// Two runs, with a tagged, a replaced and a forgotten file.
fn lived_in() -> Project {
    let project = project_with([("in/a.json", series("a", &[9000])), ("in/b.json", series("b", &[8000]))]);
    project.ok(["run", "in", "--tag", "engine=vllm", "--keep-versions"]);
    project.write("in/a.json", series("a", &[7000]));
    project.write("in/c.json", series("c", &[6000]));
    project.ok(["land", "in"]);
    project.ok(["forget", "in/c.json"]);
    project
}

#[test]
fn a_damaged_table_is_named_and_rebuilt() {
    let sound = lived_in();
    let harms: [(Harm, &str); 5] = [
        (|project| cut(project, &commit(1), 0.0), "bronze_coldstart_runs is damaged"),
        (|project| cut(project, &commit(0), 0.5), "bronze_coldstart_runs is damaged"),
        (|project| remove(project, &a_data_file(project)), "is missing"),
        (|project| remove(project, RUNS), "bronze_coldstart_runs is damaged"),
        (|project| cut(project, "data/lakehouse/_runs/2.json", 0.5), "2.json is damaged"),
    ];
    for (harm, message) in harms {
        let project = copy_of(&sound);
        harm(&project);
        for command in [&COUNT[..], &["run"], &["status"], &["maintain"]] {
            project.benchlake(command).exits(3).says(message).says("--rebuild");
        }
        project.ok(["run", "--rebuild"]);
        assert_same(&tables(&project), &tables(&sound), message);
    }
}

#[test]
fn a_commit_that_no_run_made_is_undone_or_named() {
    let sound = lived_in();
    let project = copy_of(&sound);
    let file = a_data_file(&project).replace(&format!("{RUNS}/"), "");
    project.write(&commit(2), json!({"remove": {"path": file, "dataChange": true}}).to_string());
    assert_eq!(project.ok(COUNT).stdout, "n\n4\n");
    project.ok(["run"]);
    assert_same(&tables(&project), &tables(&sound), "after another tool's delete");

    project.write(&commit(4), r#"{"add": {"pa"#);
    project.benchlake(["run"]).exits(3).says("bronze_coldstart_runs is damaged");
    project.ok(["run", "--rebuild"]);
    assert_same(&tables(&project), &tables(&sound), "after a torn commit");
}

#[test]
fn a_damaged_manifest_is_named_and_made_anew() {
    let sound = lived_in();
    let harms: [Harm; 6] = [
        |project| cut(project, MANIFEST, 0.0),
        |project| remove(project, MANIFEST),
        |project| edit_json(project, MANIFEST, |manifest| manifest["replaced"] = json!([])),
        |project| edit_json(project, MANIFEST, |manifest| manifest["files"][1]["sha256_landed"] = sha256("x").into()),
        |project| {
            edit_json(project, MANIFEST, |manifest| {
                manifest["files"].as_array_mut().unwrap().remove(1);
                manifest["n_files"] = 2.into();
            });
        },
        |project| {
            // A merge conflict, in a clone that has no cache to fall back on.
            remove(project, "data/lakehouse/_cache");
            project.write(MANIFEST, project.read(MANIFEST).replace("  \"tool\"", "<<<<<<< HEAD\n  \"tool\""));
        },
    ];
    for (index, harm) in harms.into_iter().enumerate() {
        let project = copy_of(&sound);
        harm(&project);
        project.benchlake(["run"]).exits(3).says("--rebuild");
        assert_eq!(project.ok(COUNT).stdout, "n\n4\n", "{index}");
        project.ok(["run", "--rebuild"]).says("warning");
        assert_same(&tables(&project), &tables(&sound), &format!("harm {index}"));
        assert!(reports(&project) == reports(&sound), "{index}");
    }
}

#[test]
fn a_rebuild_takes_the_landing_as_it_is_and_loses_no_bytes() {
    let project = lived_in();
    remove(&project, "data/lakehouse");
    remove(&project, "data/landing/in/c.json");
    project.write("data/landing/in/b.json", series("b", &[8001]));
    project.write("data/landing/in/d.json", series("d", &[5500]));
    project.write("data/landing/in/notes.txt", "mine");
    project.write("data/landing/_replaced/unknown", series("e", &[5600]));
    let contents = |project: &Project| {
        let files = files_in(&project.path("data/landing")).into_iter().filter(|(path, _)| path != "manifest.json");
        files.map(|(_, bytes)| bytes).collect::<std::collections::BTreeSet<_>>()
    };
    let before = contents(&project);

    let ran = project.ok(["run", "--rebuild"]);
    ran.says("in/c.json is missing").says("in/b.json had changed").says("in/d.json was not in the manifest");
    assert!(contents(&project) == before);
    let counted = ["in/a.json counted", "in/a.json counted", "in/b.json counted", "in/d.json counted"];
    assert_eq!(states(&project), [&counted[..], &["in/notes.txt rejected", "recovered/unknown replaced"]].concat());
    assert_eq!(json_at(&project, MANIFEST)["files"][1]["tags"], json!({"engine": "vllm"}));
    project.ok(["verify"]);
}

#[test]
fn a_source_puts_back_what_was_changed_and_the_change_is_kept_aside() {
    let project = lived_in();
    let before = results(&project);
    project.write("data/landing/in/b.json", series("b", &[8001]));
    remove(&project, "data/landing/in/a.json");
    project.benchlake(["gold"]).exits(3).says("in/a.json: it is missing");
    project.ok(["run", "in", "--rebuild"]).says("2 restored");
    assert_same(&results(&project), &before, "after restoring");
    assert!(project.path(&format!("data/landing/_replaced/{}", sha256(series("b", &[8001])))).exists());
    project.ok(["verify"]);
}

#[test]
fn a_landed_file_that_the_manifest_lost_is_not_overwritten() {
    let project = built([("in/a.json", series("a", &[9000])), ("in/b.json", series("b", &[8000]))]);
    edit_json(&project, MANIFEST, |manifest| {
        manifest["files"].as_array_mut().unwrap().pop();
        manifest["n_files"] = 1.into();
    });
    project.write("in/b.json", series("b", &[7000]));
    project.benchlake(["land", "in"]).exits(3).says("in/b.json: it would overwrite");
    assert_eq!(project.read("data/landing/in/b.json"), series("b", &[8000]));
}

#[test]
fn a_failed_read_is_not_a_loaded_file() {
    let (a, b) = (series("a", &[9000]), series("b", &[8000]));
    let project =
        dropped_in(&[("in/a.json", "coldstart_series", a.as_bytes()), ("in/b.json", "coldstart_series", b.as_bytes())]);
    remove(&project, "data/landing/in/b.json");
    project.benchlake(["run"]).exits(3).says("in/b.json: it is missing");
    assert_eq!(table(&project, "bronze_ingest_log").len(), 1);
    project.ok(COUNT).says("the tables lack landed files");
    project.write("data/landing/in/b.json", b);
    project.ok(["run", "--strict"]);
    let ran = project.ok(COUNT);
    assert_eq!((ran.stdout.as_str(), ran.stderr.as_str()), ("n\n2\n", ""));
}
