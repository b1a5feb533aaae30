//! Secrets are assembled when the tests run, so that none is committed.

mod layouts;
mod patterns;
mod properties;
mod samples;
mod settings;

use std::sync::LazyLock;

use regex::Regex;

use super::{Redactions, Redactor};

fn plain() -> Redactor {
    Redactor::new(&[], false).unwrap()
}

fn copy_bytes(redactor: &Redactor, mut input: &[u8]) -> (Vec<u8>, Redactions) {
    let mut output = Vec::new();
    let redactions = redactor.copy(&mut input, &mut output).unwrap();
    (output, redactions)
}

/// Also checks that lines are kept and that a second pass finds nothing.
fn copy(redactor: &Redactor, input: &str) -> String {
    let output = String::from_utf8(copy_bytes(redactor, input.as_bytes()).0).unwrap();
    assert_eq!(output.matches('\n').count(), input.matches('\n').count(), "{output}");
    let (again, redactions) = copy_bytes(redactor, output.as_bytes());
    assert_eq!(String::from_utf8_lossy(&again), output, "second pass over {input}");
    assert_eq!(redactions, Redactions::default(), "second pass over {output}");
    output
}

/// With `¤` for each marker.
fn outline(redactor: &Redactor, input: &str) -> String {
    static MARKER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\[REDACTED:[a-z_]+\]").unwrap());
    MARKER.replace_all(&copy(redactor, input), "¤").into_owned()
}

fn with_patterns(patterns: &[&str]) -> anyhow::Result<Redactor> {
    Redactor::new(&patterns.iter().map(|pattern| pattern.to_string()).collect::<Vec<_>>(), false)
}

#[track_caller]
fn assert_none(failures: &[String]) {
    assert!(failures.is_empty(), "{} failures:\n{}", failures.len(), failures.join("\n"));
}

fn as_json(text: &str) -> String {
    serde_json::json!({"log": text, "n": 1}).to_string()
}

fn as_csv(text: &str) -> String {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(["7", text, "8"]).unwrap();
    String::from_utf8(writer.into_inner().unwrap()).unwrap()
}

/// The ways in which a line ends up inside another file.
const WRAPPINGS: [fn(&str) -> String; 6] = [
    |text| format!("INFO {text}\nready\n"),
    as_json,
    |text| as_json(&as_json(text)),
    |text| as_json(text).replace('/', "\\/").replace('&', "\\u0026"),
    as_csv,
    |text| as_csv(&as_json(text)),
];
