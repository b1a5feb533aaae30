//! When the rules of redaction change: what the old ones let through is found and removed, and nothing counts twice.
//! A new pattern stands in for a new release.

use serde_json::json;

use super::inputs::{MANIFEST, built, dropped_in, json_at, log, project_with, remove, series};
use super::interrupted::interrupt;
use super::lake::{holders_of, states, stored};
use crate::support::Project;

const SECRET: &str = "corp-zq7leak";
const CURE: &str = "`benchlake run --rebuild`";

fn set_patterns(project: &Project, patterns: &str) {
    project.write("benchlake.toml", format!("redact.patterns = [{patterns}]\n"));
}

fn learn_the_secret(project: &Project) {
    set_patterns(project, r"'corp-\w+'");
}

fn delays(project: &Project) -> Vec<u64> {
    let rows = project.sql("SELECT delay_ms FROM gold_coldstart_events ORDER BY delay_ms");
    rows.iter().map(|row| row["delay_ms"].as_f64().unwrap() as u64).collect()
}

/// `run` says so until the cure, after which nothing holds the secret and the lake is sound and idle.
#[track_caller]
fn assert_reported_and_cured(project: &Project, run: &[&str], place: &str) {
    assert_ne!(holders_of(project, SECRET), [""; 0], "{place}");
    for _ in 0..2 {
        let ran = project.benchlake(run).exits(1).says("live secret").says(CURE);
        assert!(!format!("{ran:?}").contains(SECRET), "{place}: {ran:?}");
    }
    project.ok(["run", "--rebuild"]).says("Revoke it");
    assert_eq!(holders_of(project, SECRET), [""; 0], "{place}");
    let cured = stored(project);
    project.ok(run);
    assert!(stored(project) == cured, "{place}");
}

#[test]
fn a_secret_is_reported_wherever_it_lies_and_its_cure_keeps_the_measurements() {
    type Plant = fn(&Project);
    let places: [(&str, Plant); 6] = [
        ("an earlier version", |project| {
            project.write("in/a.json", series(SECRET, &[5000]));
            project.ok(["run", "in"]);
            project.write("in/a.json", series("a", &[9000]));
            project.ok(["run", "in"]);
        }),
        ("a forgotten file", |project| {
            project.write("in/b.json", series(SECRET, &[5000]));
            project.ok(["land", "in"]);
            project.ok(["forget", "in/b.json"]);
        }),
        ("a tag", |project| drop(project.ok(["run", "in", "--tag", &format!("note={SECRET}")]))),
        ("a name", |project| {
            std::fs::rename(project.path("in/a.json"), project.path(&format!("in/{SECRET}.json"))).unwrap();
            project.ok(["run", "in"]);
        }),
        ("a model's comment", |project| {
            project.write("models/one.sql", format!("-- Ask {SECRET}\nSELECT 1 AS one"));
            project.ok(["run", "in"]);
        }),
        ("only the rows of a file that is gone", |project| {
            project.write("in/w.log", format!("{}using {SECRET}\n", log(0..1)));
            project.ok(["run", "in"]);
            remove(project, "in/w.log");
            remove(project, "data/landing/in/w.log");
            project.ok(["run", "--rebuild"]);
        }),
    ];
    for (place, plant) in places {
        let project = project_with([("in/a.json", series("a", &[9000]))]);
        plant(&project);
        learn_the_secret(&project);
        assert_reported_and_cured(&project, &["run", "in"], place);
        assert_eq!(delays(&project), [9000], "{place}");
    }
}

#[test]
fn a_file_keeps_its_tags_and_counts_once_whether_or_not_its_source_is_landed_again() {
    for run in [&["run"][..], &["run", "in"]] {
        let project = project_with([("in/a.json", series(SECRET, &[9000]))]);
        project.ok(["run", "in", "--keep-versions", "--tag", "engine=vllm"]);
        learn_the_secret(&project);
        assert_reported_and_cured(&project, run, "a current file");
        assert_eq!(project.sql("SELECT engine FROM gold_coldstart_events"), [json!({"engine": "vllm"})]);
        project.ok(["verify"]);
    }
}

#[test]
fn a_killed_cure_is_asked_for_again() {
    let project = built([("in/a.json", series(SECRET, &[9000]))]);
    learn_the_secret(&project);
    interrupt(&project, &["run", "--rebuild"], "kill", 97, |project, fault| {
        if project.benchlake(["run"]).code != Some(0) {
            project.ok(["run", "--rebuild"]);
        }
        assert_eq!(holders_of(project, SECRET), [""; 0], "{fault}");
        assert_eq!(delays(project), [9000], "{fault}");
    });
}

#[test]
fn rules_that_take_out_less_or_otherwise_make_no_new_version() {
    let project = project_with([("in/a.json", series("team-red-1", &[9000]))]);
    set_patterns(&project, "'team-red'");
    project.ok(["run", "in", "--keep-versions", "--tag", "engine=vllm"]);
    for patterns in [r"'team-red-\d'", ""] {
        set_patterns(&project, patterns);
        project.ok(["run", "in"]).says("1 redacted anew");
        assert_eq!(project.sql("SELECT engine FROM gold_coldstart_events"), [json!({"engine": "vllm"})]);
    }
    assert_eq!(project.read("data/landing/in/a.json"), series("team-red-1", &[9000]));

    // Another measurement of the same size is still another version.
    set_patterns(&project, "'team-red'");
    project.write("in/a.json", series("team-red-1", &[8000]));
    project.benchlake(["run", "in"]).exits(1).says("1 replaced");
    assert_eq!(delays(&project), [8000, 9000]);
}

#[test]
fn on_a_shared_lake_an_overtaken_version_is_known_under_other_rules() {
    let team = project_with([
        ("a/in/r.json", series("team-red", &[9000])),
        ("a/benchlake.toml", "redact.patterns = ['team-red']".into()),
        ("b/in/r.json", series("blue", &[8000])),
    ]);
    team.ok(["land", "a/in", "-C", "a", "--lake", "data", "--tag", "host=a"]);
    team.ok(["land", "b/in", "-C", "b", "--lake", "data"]);
    team.ok(["run", "a/in", "-C", "elsewhere", "--lake", "data"]).says("1 unchanged");
    assert_eq!(delays(&team), [8000, 9000]);
    assert_eq!(json_at(&team, MANIFEST)["replaced"][0]["tags"], json!({"host": "a"}));
    team.ok(["verify", "-C", "elsewhere", "--lake", "data"]);
}

#[test]
fn a_secret_fails_the_run_however_many_problems_come_first() {
    let text = format!("{}using {SECRET}\n", log(0..1));
    let names: Vec<String> = (0..130).map(|number| format!("in/cut{number}.json")).collect();
    let mut files: Vec<(&str, &str, &[u8])> = vec![("in/z.log", "worker_log", text.as_bytes())];
    files.extend(names.iter().map(|name| (name.as_str(), "coldstart_series", &b"{"[..])));
    let project = dropped_in(&files);
    learn_the_secret(&project);
    project.benchlake(["bronze"]).exits(1).says("the landing holds a live secret, in in/z.log");
}

#[test]
fn a_rebuild_that_finds_no_secret_keeps_the_history() {
    let project = built([("in/a.json", series("a", &[9000]))]);
    learn_the_secret(&project);
    project.ok(["run", "--rebuild"]);
    project.ok(["sql", "--at", "1", "SELECT * FROM gold_coldstart_events"]);
    assert_eq!(states(&project), ["in/a.json counted"]);
}
