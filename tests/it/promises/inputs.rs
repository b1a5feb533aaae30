//! Small input files, and projects that have run on them.

use std::io::Write;

use serde_json::{Value, json};

pub use crate::coldstart::series_json as series;
use crate::coldstart::{pulse_csv, request};
use crate::logs::{DOCKER, render, vllm_boot};
use crate::support::Project;

pub const MANIFEST: &str = "data/landing/manifest.json";

/// A Pulse CSV of cold requests, one a second. One with more seconds goes on from one with fewer.
pub fn pulse(seconds: std::ops::Range<u32>) -> String {
    pulse_csv(seconds.map(|second| request(second, "L4", "cold", 6000 + second * 37)))
}

/// A log with a boot of 9 lines in each of these hours.
pub fn log(hours: std::ops::Range<u32>) -> String {
    hours.map(|hour| render(&vllm_boot(&format!("2026-03-04T{hour:02}:00:00Z"), chrono_tz::UTC), DOCKER)).collect()
}

pub fn sweep(seed: u64, requests: u32) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    let record = |index: u32| {
        let arrival = f64::from(index) / 4.0;
        let first_token = arrival + 0.05 + random.f64();
        format!(
            r#"{{"request_id":"r{index}","arrival_s":{arrival},"first_token_s":{first_token},"finish_s":{},"prompt_tokens":100,"output_tokens":{},"success":true}}"#,
            first_token + 0.5 + random.f64(),
            random.u32(2..200)
        )
    };
    let records = (0..requests).map(record).collect::<Vec<_>>().join(",\n");
    let summary = json!({"num_requests": requests, "completed": requests, "failed": 0, "duration_s": requests / 4 + 2});
    format!(
        r#"{{"kind":"sweep","system":"s{seed}","server":"vllm","model":"demo/m","runs":[{{"request_rate":4,"summary":{summary},"records":[{records}]}}]}}"#
    )
}

pub fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

/// One file of each of four formats, by name.
pub fn mixed() -> [(&'static str, String); 4] {
    [
        ("in/a.json", series("a", &[9000, 12_000])),
        ("in/p.csv", pulse(0..3)),
        ("in/s.json", sweep(1, 8)),
        ("in/w.log", log(0..1)),
    ]
}

pub fn project_with<T: AsRef<[u8]>>(files: impl IntoIterator<Item = (impl AsRef<str>, T)>) -> Project {
    let project = Project::new();
    files.into_iter().for_each(|(path, content)| project.write(path.as_ref(), content));
    project
}

/// After `run in`.
pub fn built<T: AsRef<[u8]>>(files: impl IntoIterator<Item = (impl AsRef<str>, T)>) -> Project {
    let project = project_with(files);
    project.ok(["run", "in"]);
    project
}

pub fn copy_of(project: &Project) -> Project {
    let copy = Project::new();
    copy.copy_in(&project.path(""), ".");
    copy
}

pub fn json_at(project: &Project, path: &str) -> Value {
    serde_json::from_str(&project.read(path)).unwrap()
}

pub fn edit_json(project: &Project, path: &str, edit: impl FnOnce(&mut Value)) {
    let mut value = json_at(project, path);
    edit(&mut value);
    project.write(path, serde_json::to_vec_pretty(&value).unwrap());
}

pub fn remove(project: &Project, path: &str) {
    let path = project.path(path);
    if path.is_dir() { std::fs::remove_dir_all(path) } else { std::fs::remove_file(path) }.unwrap();
}

pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(<sha2::Sha256 as sha2::Digest>::digest(bytes))
}

/// A landing as the public dataset has it: the files, and a manifest with none of our additions.
pub fn dropped_in(files: &[(&str, &str, &[u8])]) -> Project {
    let project = project_with(files.iter().map(|(path, _, bytes)| (format!("data/landing/{path}"), bytes)));
    let entry = |(path, dataset, bytes): &(&str, &str, &[u8])| {
        json!({
            "dataset": dataset, "source_root": "/home/author/results", "source_relpath": path.split_once('/').unwrap().1,
            "landed_relpath": path, "bytes_source": bytes.len(), "bytes_landed": bytes.len(),
            "sha256_source": sha256(bytes), "sha256_landed": sha256(bytes), "lines": 1,
            "source_mtime_utc": "2026-09-23T18:05:34+00:00", "redactions": {},
        })
    };
    let manifest = json!({
        "landed_at_utc": "2026-10-02T00:00:00+00:00", "tool": "land.py", "source_roots": {"in": "/home/author/results"},
        "n_files": files.len(), "bytes_landed": 0, "redactions_total": 0, "files": files.iter().map(entry).collect::<Value>(),
    });
    project.write(MANIFEST, manifest.to_string());
    project
}
