//! Users' text in the reports and in `compare`: never huge, never an absolute path, and never markup.

use serde_json::{Value, json};

use crate::loadtest_support::{lines, vllm};
use crate::support::{Project, files_in};

/// Two systems, each at two rates so that there is a chart.
fn write_rivals(project: &Project, key: &str, values: [&str; 2]) {
    for (at, value) in values.into_iter().enumerate() {
        let run = |rate: f64| vllm(json!({key: value, "request_rate": rate, "median_ttft_ms": rate * (9 + at) as f64}));
        project.write(&format!("in/{at}.json"), lines(&[run(5.0), run(10.0)]));
    }
}

#[track_caller]
fn assert_in_no_report(project: &Project, text: &str) {
    let reports = files_in(&project.path("gold"));
    for (name, bytes) in reports {
        assert!(!String::from_utf8_lossy(&bytes).contains(text), "{name}");
    }
}

fn distinct(rows: &[Value], column: &str) -> usize {
    rows.iter().map(|row| row[column].as_str().unwrap()).collect::<std::collections::BTreeSet<_>>().len()
}

#[test]
fn huge_values_that_differ_in_the_middle_are_cut_and_told_apart() {
    let project = Project::new();
    let half = "q".repeat(50_000);
    write_rivals(&project, "server_config", [&format!("{half}a{half}"), &format!("{half}b{half}")]);
    project.write("models/checks/wide.sql", "SELECT system FROM gold_sweep_latency");
    project.benchlake(["run", "in"]).exits(1);
    assert_in_no_report(&project, &half[..1001]);
    let runs = project.gold("gold_sweep_latency");
    assert_eq!((distinct(&runs, "system"), distinct(&runs, "tags")), (2, 2));
    serde_json::from_str::<Value>(runs[0]["tags"].as_str().unwrap()).unwrap();
    let chart = project.read("gold/latency.svg");
    let legend: Vec<_> =
        chart.lines().filter(|line| line.contains("qqq")).map(|line| line.split("<text").nth(1)).collect();
    assert!(legend.len() == 2 && legend[0] != legend[1], "{legend:?}");
    assert!(project.sql("SELECT max(length(tags)) AS n FROM gold_sweep_latency")[0]["n"].as_u64() > Some(100_000));
    let compared = project.ok(["compare", "in", "in", "--format", "markdown"]).stdout;
    assert!(compared.contains("qqq") && !compared.contains(&half[..1001]));
}

#[test]
fn a_path_in_a_value_loses_its_folders() {
    let project = Project::new();
    write_rivals(&project, "draft", ["/home/ann/private/small", "/home/bob/private/small"]);
    project.ok(["run", "in"]);
    assert_in_no_report(&project, "/private/");
    assert_eq!(distinct(&project.gold("gold_sweep_latency"), "system"), 2);
}

#[test]
fn an_unreadable_landed_file_gives_the_same_reports_wherever_the_project_is() {
    let reports = ["here", "some where/else"].map(|folder| {
        let project = Project::new();
        write_rivals(&project, "draft", ["a", "b"]);
        project.ok(["-C", folder, "land", "in"]);
        let landed = project.path(&format!("{folder}/data/landing/in/1.json"));
        std::fs::remove_file(&landed).unwrap();
        std::os::unix::fs::symlink("1.json", &landed).unwrap();
        project.benchlake(["-C", folder, "run"]);
        assert!(project.read(&format!("{folder}/gold/gold_report.md")).contains(" in/1.json"));
        files_in(&project.path(&format!("{folder}/gold")))
    });
    assert!(reports[0] == reports[1]);
}

#[test]
fn a_name_opens_no_list() {
    let project = Project::new();
    write_rivals(&project, "system", ["1. baseline", "- fast"]);
    project.write("benchlake.toml", "[slo]\nttft_ms_p50 = 2000\n");
    project.ok(["run", "in"]);
    let report = project.read("gold/gold_report.md");
    assert!(report.contains("1. baseline") && !report.contains("- 1. ") && !report.contains("- - fast"), "{report}");
    for (system, escaped) in [("system=1. baseline", r"- 1\. baseline"), ("system=- fast", r"- \- fast")] {
        project.ok(["plan", "--where", system, "--gpu-price", "1", "--format", "markdown"]).says(escaped);
    }
}
