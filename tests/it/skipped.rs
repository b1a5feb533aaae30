//! What was not read is said, what can be read now is read anew, and nothing else becomes a run.

use std::fs;

use itertools::Itertools;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::loadtest_support::{loaded, summaries, vllm};
use crate::s3_support::requests_csv;
use crate::support::{Project, Ran, python, repository};

pub const MANIFEST: &str = "data/landing/manifest.json";
const REPORT: &str = "gold/gold_report.md";

const PRINTED_RESULT: &str = "\
============ Serving Benchmark Result ============
Successful requests:                     100
Benchmark duration (s):                  50.00
Total input tokens:                      20000
Total generated tokens:                  10000
Request throughput (req/s):              2.00
Output token throughput (tok/s):         200.00
---------------Time to First Token----------------
Median TTFT (ms):                        40.00
==================================================
";

/// Nothing in it says what the times are in.
const TABLE_WITHOUT_UNITS: &str = "concurrency,ttft_p50,latency_p50,tokens_per_sec\n1,0.04,1.5,90\n8,0.09,2.5,600\n";
const MAPPING: &str = "[formats.mine]\npath = 'sweep.csv'\n[formats.mine.columns]\nttft_p50 = 'ttft_p50_s'\n";

pub fn boot_log(weights_s: u32) -> String {
    format!(
        "INFO 06-03 14:0{weights_s}:01 [api_server.py:1] vLLM API server version 0.11.2\n\
         INFO 06-03 14:0{weights_s}:20 [default_loader.py:1] Loading weights took {weights_s}.00 seconds\n\
         INFO 06-03 14:0{weights_s}:50 [api_server.py:1] Starting vLLM API server 0 on http://127.0.0.1:8000\n\
         INFO:     Application startup complete.\n"
    )
}

pub fn counted_files(project: &Project) -> Vec<String> {
    let rows = project.sql("SELECT source_file FROM silver_files WHERE state = 'counted' ORDER BY source_file");
    rows.iter().map(|row| row["source_file"].as_str().unwrap().to_owned()).collect()
}

pub fn rows_in(project: &Project, table: &str) -> u64 {
    project.sql(&format!("SELECT count(*) AS n FROM {table}"))[0]["n"].as_u64().unwrap()
}

pub fn skipped_files(project: &Project) -> Value {
    serde_json::from_str::<Value>(&project.read("gold/gold.json")).unwrap()["skipped_files"].take()
}

/// A landing in storage format 1, of the source `in`. Each file is a name, a dataset and its bytes, and is tagged `site=lab`.
pub fn as_the_release_landed(project: &Project, files: &[(&str, &str, &[u8])]) {
    let entry = |&(name, dataset, bytes): &(&str, &str, &[u8])| {
        project.write(&format!("data/landing/in/{name}"), bytes);
        json!({
            "dataset": dataset, "source_root": "in", "source_relpath": name, "landed_relpath": format!("in/{name}"),
            "bytes_source": bytes.len(), "bytes_landed": bytes.len(), "sha256_landed": hex::encode(Sha256::digest(bytes)),
            "redactions": {}, "tags": {"site": "lab"},
        })
    };
    project.write(MANIFEST, json!({"format_version": 1, "files": files.iter().map(entry).collect_vec()}).to_string());
}

fn with_one_run(others: &[(&str, &str)]) -> Project {
    let project = Project::new();
    project.write("in/run.json", vllm(json!({})).to_string());
    others.iter().for_each(|(name, content)| project.write(&format!("in/{name}"), content));
    project
}

#[test]
fn the_counts_follow_the_sources() {
    let project = with_one_run(&[("a.py", "print(1)"), ("b.sh", "ls"), ("plot.png", "\0PNG"), ("README.md", "Notes")]);
    let ran = project.ok(["run", "--strict", "in"]);
    assert!(!ran.stderr.contains("note:"), "{ran:?}");
    assert_eq!(skipped_files(&project), json!({"code": 2, "image": 1, "prose": 1}));
    let said = "4 files of no known format (2 scripts or source files, 1 document, 1 image)";
    project.ok(["status"]).says(said);
    assert!(project.read(REPORT).contains(said) && project.read("gold/index.html").contains(said));
    assert!(!project.read(REPORT).contains("Every landed file") && !project.read(REPORT).contains("may be missing"));

    let written = || fs::metadata(project.path(MANIFEST)).unwrap().modified().unwrap();
    let before = written();
    project.ok(["run", "in"]).says("nothing new");
    project.ok(["run", "in/a.py"]).says("nothing new");
    assert_eq!(written(), before);

    fs::remove_file(project.path("in/b.sh")).unwrap();
    project.write("more/run.json", vllm(json!({"request_rate": 2})).to_string());
    project.write("more/c.py", "print(2)");
    project.write("sheets/a.xlsx", "PK\x03\x04\0");
    project.ok(["run", "in"]);
    project.ok(["run", "more", "sheets"]);
    assert_eq!(skipped_files(&project), json!({"code": 2, "image": 1, "prose": 1, "spreadsheet": 1}));
    assert!(project.read(REPORT).contains("**Some results may be missing.** Skipped: 1 spreadsheet."));

    project.ok(["forget", "more", "sheets"]);
    assert_eq!(skipped_files(&project), json!({"code": 1, "image": 1, "prose": 1}));
    project.ok(["forget", "--undo", "more"]);
    assert_eq!(skipped_files(&project)["code"], 2);
}

#[test]
fn the_landing_alone_gives_the_same_report() {
    let project = with_one_run(&[("a.py", "print(1)")]);
    project.ok(["run", "in"]);
    let clone = Project::new();
    clone.copy_in(&project.path("data/landing"), "data/landing");
    clone.ok(["run"]);
    assert_eq!(skipped_files(&clone), json!({"code": 1}));
    assert_eq!((clone.read(REPORT), clone.read(MANIFEST)), (project.read(REPORT), project.read(MANIFEST)));
}

#[test]
fn files_that_look_like_results_get_one_hint_for_each_shape() {
    let project = with_one_run(&[
        ("evalscope.txt", "Benchmarking summary:\n| Time taken for tests (s) | 12.5 |\n"),
        ("aiperf.txt", "          NVIDIA AIPerf | LLM Metrics\n| Time to First Token (ms) | 40.1 |\n"),
        ("runs.parquet", "PAR1\0"),
        ("parse.py", "if 'Run Summary Info' in line: pass"),
        ("notes.md", "Look under Run Summary Info."),
    ]);
    for number in 0..30 {
        project.write(&format!("in/guide/{number}.txt"), format!("Run Summary Info\n| constant | {number} |\n"));
        project.write(&format!("in/tables/{number}.csv"), format!("{TABLE_WITHOUT_UNITS}16,0.2,3.5,9{number}\n"));
    }
    for _ in 0..2 {
        let ran = project.ok(["run", "--strict", "in"]).says("skipped 30 files (in/guide/0.txt, …): GuideLLM's");
        let ran = ran.says("in/evalscope.txt: evalscope").says("in/aiperf.txt: the console").says("export it as CSV");
        assert_eq!(
            (ran.stderr.matches("note:").count(), ran.stderr.matches("[formats.").count() > 0),
            (5, true),
            "{ran:?}"
        );
    }
    assert_eq!(skipped_files(&project), json!({"code": 1, "columnar": 1, "prose": 1, "unread_result": 62}));
    project.benchlake(["plan", "in/guide"]).says("GuideLLM's console output is not read");
}

#[test]
fn a_hint_holds_no_secret() {
    let token = format!("hf_{}", "Zq7PlantedInAHint".repeat(3));
    let table = TABLE_WITHOUT_UNITS.replace("latency_p50", &format!("latency {token}"));
    let project = with_one_run(&[(&format!("{token}.csv"), &table)]);
    let ran = project.ok(["run", "in", "--json"]).says("[formats.");
    assert!(!format!("{ran:?}").contains("Planted"), "{ran:?}");
    assert!(!project.read("data/lakehouse/_cache/sources.json").contains("Planted"));
}

#[test]
fn a_mapping_claims_a_skipped_file_with_no_source_named_and_lets_it_go() {
    let project = with_one_run(&[("sweep.csv", TABLE_WITHOUT_UNITS)]);
    project.ok(["run", "in", "--tag", "site=lab"]);
    let before = project.read(REPORT);
    assert_eq!(skipped_files(&project), json!({"unread_result": 1}));

    project.write("in/later.json", vllm(json!({"request_rate": 2})).to_string());
    project.write("benchlake.toml", MAPPING);
    project.ok(["run"]).says("1 new file");
    assert_eq!(counted_files(&project), ["in/run.json", "in/sweep.csv"]);
    assert_eq!(summaries(&project).len(), 3);
    assert_eq!(project.sql("SELECT DISTINCT tags FROM silver_files"), [json!({"tags": r#"{"site":"lab"}"#})]);
    assert_eq!(skipped_files(&project), json!({}));

    project.write("benchlake.toml", "");
    project.ok(["run", "--strict"]).says("in/sweep.csv, landed earlier: no longer of a known format");
    assert_eq!(project.read(REPORT), before);

    fs::remove_dir_all(project.path("in")).unwrap();
    project.write("benchlake.toml", MAPPING);
    project.ok(["run"]).says("now read as own_table");
    assert_eq!(summaries(&project).len(), 3);
    project.ok(["verify"]);
}

#[test]
fn a_mapping_claims_a_file_of_another_format_until_it_is_removed() {
    let project = loaded("", &[("sweep.csv", requests_csv("e", 3))]);
    let dataset = || project.sql("SELECT dataset FROM silver_files")[0]["dataset"].take();
    for (settings, expected) in [(MAPPING, "own_table"), ("", "pulse_coldstart")] {
        project.write("benchlake.toml", settings);
        project.ok(["run", "in"]);
        assert_eq!(dataset(), expected);
    }
}

#[test]
fn what_the_release_skipped_or_mistook_is_read_anew() {
    let source_code = format!("ROWS = '''\n{}'''\n", requests_csv("e", 3));
    let server_metrics = json!({
        "schema_version": "1.0", "aiperf_version": "0.5.0", "benchmark_id": "b1",
        "summary": {"endpoints_configured": ["http://127.0.0.1:8000/metrics"], "endpoints_successful": []},
        "metrics": {}, "input_config": {"endpoint": {"model_names": ["demo/small"]}},
    })
    .to_string();
    let landed = [
        ("rows.py", "pulse_coldstart", source_code.as_bytes()),
        ("server_metrics_export.json", "aiperf", server_metrics.as_bytes()),
    ];
    let (project, fresh) = (Project::new(), Project::new());
    for each in [&project, &fresh] {
        landed.iter().for_each(|(name, _, bytes)| each.write(&format!("in/{name}"), bytes));
        each.write("in/bench.txt", PRINTED_RESULT);
    }
    as_the_release_landed(&project, &landed);
    project.ok(["run", "--strict"]).says("no longer of a known format");
    assert_eq!((rows_in(&project, "silver_sweep_summaries"), rows_in(&project, "gold_coldstart_events")), (0, 0));

    let ran = project.ok(["run", "--strict", "in"]).says("1 new file");
    assert!(!ran.stderr.contains("no longer"), "{ran:?}");
    assert_eq!(summaries(&project)[0]["source_file"], "in/bench.txt");
    fresh.ok(["run", "--strict", "in"]);
    assert_eq!((counted_files(&project), skipped_files(&project)), (counted_files(&fresh), skipped_files(&fresh)));
}

#[test]
fn a_printed_result_is_found_after_megabytes_of_other_output_and_landed_whole() {
    let text = "Collecting torch (from vllm)\n".repeat(50_000) + PRINTED_RESULT;
    let project = loaded("", &[("ci.txt", text.clone())]);
    assert_eq!(summaries(&project).len(), 1);
    assert!(project.read("data/landing/in/ci.txt") == text);
}

#[test]
fn source_code_is_never_data_and_a_page_or_a_shell_script_gives_only_results() {
    let page = |text: &str| format!("# Results\n\n```\n{text}```\n");
    let files = [
        ("test.py", PRINTED_RESULT.to_owned()),
        ("rows.rs", requests_csv("e", 3)),
        ("run", format!("#!/bin/sh\n{PRINTED_RESULT}")),
        ("columns.md", page(&requests_csv("e", 3))),
        ("README.md", page(PRINTED_RESULT)),
        ("bench.sh", PRINTED_RESULT.replace("40.00", "41.00").lines().map(|line| format!("# {line}\n")).collect()),
    ];
    assert_eq!(counted_files(&loaded("", &files)), ["in/README.md", "in/bench.sh"]);
}

#[test]
fn a_binary_file_that_holds_log_lines_is_no_log_but_a_log_with_a_hole_is() {
    let lines = boot_log(1).repeat(5);
    let records: String = (0..2000_u32).map(|number| char::from((number % 8) as u8)).collect();
    let files =
        [("cache.db", format!("{records}\n{lines}")), ("rotated.log", format!("{}\n{lines}", "\0".repeat(4096)))];
    assert_eq!(counted_files(&loaded("", &files)), ["in/rotated.log"]);
}

/// The dataset and path of each file that these folders land.
fn landed_from(folders: impl IntoIterator<Item = std::path::PathBuf>) -> Vec<(String, String)> {
    let project = with_one_run(&[]);
    Ran::of(project.command(["land", "in"]).args(folders)).exits(0);
    let manifest: Value = serde_json::from_str(&project.read(MANIFEST)).unwrap();
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let files = manifest["files"].as_array().unwrap().iter().filter(|entry| entry["source_root"] != "in");
    files.map(|entry| (text(&entry["dataset"]), text(&entry["landed_relpath"]))).collect()
}

#[test]
fn this_repository_holds_no_run() {
    let own = ["src", "tests", "docs", "python", "models", "tools", "README.md", "CONTRIBUTING.md", "CHANGELOG.md"];
    let mut landed = landed_from(own.map(|name| repository().join(name)));
    // A table test is a page with whole results in it, as a study's README is.
    landed.retain(|(dataset, path)| !(path.starts_with("tests/tables/") && dataset == "console"));
    assert_eq!(landed, []);
}

#[test]
#[ignore = "needs Python"]
fn python_environment_holds_no_run() {
    let folder =
        Ran::of(python().args(["-c", "import sysconfig; print(sysconfig.get_path('purelib'))"])).exits(0).stdout;
    assert_eq!(landed_from([folder.trim().into()]), []);
}
