//! `benchlake tag`, what landing again does to tags, and `forget` by glob and with a reason.

use std::fs;

use serde_json::json;

use crate::support::{Project, corpus};

/// An SGLang result, as a line of the file that it appends to. Its TTFT tells it from the others.
fn result(ttft_ms: u32) -> String {
    let result = json!({
        "backend": "sglang", "dataset_name": "random", "request_rate": 2.0, "duration": 50.0, "completed": 100,
        "total_input_tokens": 51_200, "total_output_tokens": 12_800, "total_output_tokens_retokenized": 12_790,
        "output_throughput": 256.0, "median_ttft_ms": ttft_ms,
    });
    format!("{result}\n")
}

fn landed(paths: &[&str]) -> Project {
    let project = Project::new();
    for (path, ttft_ms) in paths.iter().zip(1..) {
        project.write(path, result(ttft_ms));
    }
    project.ok(["land", "in"]);
    project
}

fn lines(project: &Project, query: &str) -> Vec<String> {
    project.ok(["sql", query, "--format", "csv"]).stdout.lines().skip(1).map(str::to_owned).collect()
}

/// Each run's TTFT and commit.
fn commits(project: &Project) -> Vec<String> {
    lines(project, "SELECT ttft_ms_p50::INT, commit FROM gold_sweep_latency ORDER BY 1")
}

fn tags(project: &Project) -> Vec<serde_json::Value> {
    let files = project.sql("SELECT tags FROM silver_files ORDER BY source_file");
    files.iter().map(|file| serde_json::from_str(file["tags"].as_str().unwrap()).unwrap()).collect()
}

#[test]
fn tags_are_set_changed_and_taken_away_by_glob() {
    let project = landed(&["in/a/r1.json", "in/a/r2.json", "in/tp=2/r1.json"]);
    project.ok(["tag", "in/a/*", "commit=A", "api_key=swordfish"]).says("2 files");
    project.ok(["tag", "r1.*", "commit=B"]).says("in/a/r1.json had commit=A");
    assert_eq!(commits(&project), ["1,B", "2,A", "3,B"]);
    assert_eq!(tags(&project)[1]["api_key"], "[REDACTED:api_key]");

    project.ok(["tag", "in/tp=2", "--unset", "commit,host"]).says("none of these files was tagged host");
    assert_eq!(project.gold("gold_sweep_latency").iter().filter(|run| run["commit"].is_null()).count(), 1);
    for wrong in [&["tag", "commit=C"][..], &["tag", "in"], &["tag", "ni/*/*", "a=b"], &["tag", "in", "gpu_count=two"]]
    {
        project.benchlake(wrong).exits(2);
    }
}

#[test]
fn a_seed_row_that_loses_is_reported() {
    let project = landed(&["in/a.json", "in/b.json"]);
    project.write("seeds/tags.csv", "path,key,value\nin,commit,early\nin,commit,seeded\n");
    let ran = project.ok(["tag", "in/a.json", "commit=A"]).says("line 3: commit=seeded loses to a --tag");
    assert!(!ran.stderr.contains("line 2"), "{}", ran.stderr);
    assert_eq!(commits(&project), ["1,A", "2,seeded"]);
}

#[test]
fn a_table_of_runs_gives_its_settings_and_not_its_measurements() {
    let project = landed(&["in/bench_base_0302.json", "in/other.json", "in/sub/wide.json"]);
    let table = "\u{feff}My runs\r\nRun;TP;GPU model;TTFT (ms);speed\r\nbase;1;L4;60,5;3\r\nwide.json;2.0;;41;4\r\nplanned;4;L4;;\r\n";
    project.write("runs.csv", table);
    let ran = project.ok(["tag", "--from", "runs.csv", "--match", "run"]).says("2 of 3 rows matched 2 files");
    ran.says("line 5 (`planned`)").says("1 file matched no row: in/other.json").says("speed, ttft_ms");
    assert_eq!(tags(&project), [json!({"gpu_model": "L4", "tp": "1"}), json!({}), json!({"tp": "2"})]);

    project.ok(["tag", "in/sub", "--from", "runs.csv", "--match", "run", "--keys", "speed"]);
    assert_eq!(tags(&project)[2], json!({"speed": "4", "tp": "2"}));
    project.benchlake(["tag", "--from", "runs.csv", "--match", "run", "--keys", "sped"]).exits(2).says("mean speed?");
    project.benchlake(["tag", "--from", "runs.csv", "--match", "name"]).exits(3).says("the columns name");

    let before = project.read("data/landing/manifest.json");
    project.write("runs.csv", "run,tp\nother,8\nbase,1\n0302,2\n");
    project.benchlake(["tag", "--from", "runs.csv", "--match", "run"]).exits(2).says("line 3 (`base`) and line 4");
    assert_eq!(project.read("data/landing/manifest.json"), before);
}

#[test]
#[ignore = "reads ../shared"]
fn the_matrix_of_a_study_tags_its_runs() {
    let (project, study) = (Project::new(), corpus("studies/parallelism"));
    let results =
        ["sessionC", "sessionD"].map(|session| format!("{session}={}/results/raw/{session}/bench", study.display()));
    project.ok(["land", &results[0], &results[1]]);
    let matrix = study.join("configs/matrix.csv");
    project.ok(["tag", "--from", matrix.to_str().unwrap(), "--match", "run_id", "--keys", "tp,pp"]);
    // The study's own account of its four layouts.
    for (group, tp, pp) in [("G1", "1", "1"), ("G2", "2", "1"), ("G4", "4", "1"), ("P1", "1", "2")] {
        let found = project.sql(&format!("SELECT DISTINCT tags FROM silver_files WHERE source_file LIKE '%/{group}%'"));
        assert_eq!(found, [json!({"tags": json!({"pp": pp, "tp": tp}).to_string()})], "{group}");
    }
}

#[test]
fn landing_a_folder_again_leaves_the_tags_of_its_earlier_files() {
    let project = landed(&["in/a.json"]);
    project.ok(["land", "in", "--tag", "commit=A"]).says("in/a.json, landed earlier, also got the tag commit=A");
    project.write("in/b.json", result(2));
    for _ in 0..2 {
        project.ok(["run", "in", "--tag", "commit=B"]).says("in/a.json, landed earlier, kept the tag commit=A");
        assert_eq!(commits(&project), ["1,A", "2,B"]);
    }

    project.write("in/a.json", result(3));
    project.ok(["land", "in/a.json", "--tag", "commit=C"]);
    project.write("in/a.json", result(1));
    project.ok(["run", "in"]);
    assert_eq!(commits(&project), ["1,A", "2,B"]);

    fs::rename(project.path("in"), project.path("a_name")).unwrap();
    project.ok(["run", "a_name", "--tag", "commit=D"]).says("with commit=D and not commit=A");
}

#[test]
fn runs_that_are_appended_get_their_own_tags() {
    let project = Project::new();
    let mut text = String::new();
    for (ttft_ms, flags) in
        [(1, &["--tag", "commit=A"][..]), (2, &["--tag", "commit=B"]), (3, &[]), (4, &["--tag", "commit=C"])]
    {
        text += &result(ttft_ms);
        project.write("in/sglang.jsonl", &text);
        project.ok([&["land", "in"], flags].concat());
    }
    project.ok(["run", "in", "--tag", "gpu_model=L4"]);
    assert_eq!(commits(&project), ["1,A", "2,B", "3,B", "4,C"]);
    assert_eq!(lines(&project, "SELECT DISTINCT gpu_model FROM gold_sweep_latency"), ["L4"]);
    project.ok(["verify"]);

    project.write("in/sglang.jsonl", result(5));
    project.ok(["run", "in"]);
    assert_eq!(commits(&project), ["5,"]);
}

#[test]
fn a_forgotten_file_stays_out_when_its_folder_is_renamed_and_the_report_says_why() {
    let project = landed(&["in/r.json", "in/warmup_1.json", "in/warmup_2.json"]);
    project.ok(["forget", "in/warmup_*", "--reason", "a cold <cache>"]).says("2 files");
    assert!(project.read("gold/gold_report.md").contains("in/warmup_2.json: a cold &lt;cache&gt;"));

    fs::rename(project.path("in"), project.path("new")).unwrap();
    project.write("new/warmup_2.json", result(3) + &result(4));
    project.ok(["run", "new"]).says("new/warmup_1.json is the forgotten in/warmup_1.json");
    assert_eq!(commits(&project), ["1,"]);
    let reasons = lines(&project, "SELECT forgotten_reason FROM silver_files WHERE state = 'forgotten'");
    assert_eq!(reasons, ["a cold <cache>"; 4]);

    project.ok(["forget", "--undo", "new/*_1.json"]);
    project.ok(["run", "new"]);
    assert_eq!(commits(&project), ["1,", "2,"]);
}
