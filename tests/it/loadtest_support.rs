//! Small results of each harness, and a way to compare rows.

use serde_json::{Value, json};

use crate::support::Project;

/// Every field of `expected` is in `row`. Numbers agree to five digits, and text need only be contained.
#[track_caller]
pub fn assert_has(row: &Value, expected: Value) {
    for (column, wanted) in expected.as_object().unwrap() {
        let found = row.get(column).unwrap_or_else(|| panic!("no column {column} in {row}"));
        let is_same = match (found.as_f64().zip(wanted.as_f64()), found.as_str().zip(wanted.as_str())) {
            (Some((found, wanted)), _) => (found - wanted).abs() <= wanted.abs() * 5e-5,
            (_, Some((found, wanted))) => found.contains(wanted),
            _ => found == wanted,
        };
        assert!(is_same, "{column} is {found}, not {wanted}, in {row}");
    }
}

#[track_caller]
pub fn assert_rows(rows: &[Value], expected: Value) {
    let expected = expected.as_array().unwrap();
    assert_eq!(rows.len(), expected.len(), "{rows:#?}");
    for (row, expected) in rows.iter().zip(expected) {
        assert_has(row, expected.clone());
    }
}

pub fn with(mut object: Value, changes: Value) -> Value {
    object.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    object
}

/// A minute at 10 requests a second, of 400 tokens in and 100 out.
pub fn vllm(changes: Value) -> Value {
    let run = json!({
        "date": "20260301-120100", "backend": "vllm", "model_id": "demo/small", "num_prompts": 600, "request_rate": 10.0,
        "max_concurrency": null, "duration": 60.0, "completed": 600, "total_input_tokens": 240_000,
        "total_output_tokens": 60_000, "request_throughput": 10.0, "output_throughput": 1000.0,
        "total_token_throughput": 5000.0, "median_ttft_ms": 31.0, "p99_ttft_ms": 90.0, "median_tpot_ms": 10.0,
    });
    with(run, changes)
}

pub fn lines(values: &[Value]) -> String {
    values.iter().map(|value| format!("{value}\n")).collect()
}

/// A project after `run --strict in`, on these files under `in/`.
#[track_caller]
pub fn loaded(settings: &str, files: &[(&str, String)]) -> Project {
    let project = Project::new();
    project.write("benchlake.toml", settings);
    for (name, content) in files {
        project.write(&format!("in/{name}"), content);
    }
    project.ok(["run", "--strict", "in"]);
    project
}

pub fn summaries(project: &Project) -> Vec<Value> {
    project.sql("SELECT * FROM silver_sweep_summaries ORDER BY source_file, run_index")
}

pub fn requests(project: &Project) -> Vec<Value> {
    project.sql("SELECT * FROM silver_sweep_requests ORDER BY source_file, source_line, request_index")
}

pub fn findings(project: &Project, rule: &str) -> Vec<Value> {
    project.gold("gold_findings").into_iter().filter(|finding| finding["rule"] == rule).collect()
}
