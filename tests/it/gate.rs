//! The scripts of the GitHub Action, with the variables that a runner gives them.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::Path;
use std::process::Command;

use serde_json::json;

use crate::loadtest_support::{lines, vllm};
use crate::support::{Project, Ran, repository};

fn script(name: &str, job: &Project) -> Command {
    let mut command = Command::new(repository().join(".github/gate").join(name));
    command.current_dir(job.path("")).env("GITHUB_ACTION_PATH", repository());
    command
}

/// Against a base whose TTFT is 100 ms.
fn gate(new: &str, ttft_ms: f64, inputs: &[(&str, &str)]) -> (Ran, String) {
    let job = Project::new();
    let runs = |ttft_ms: f64| lines(&[1.0, 1.02, 0.99].map(|noise| vllm(json!({"median_ttft_ms": ttft_ms * noise}))));
    job.write("base/runs.json", runs(100.0));
    job.write(&format!("{new}/runs.json"), runs(ttft_ms));
    job.write("summary.md", "Earlier steps\n");
    let installed = Path::new(env!("CARGO_BIN_EXE_benchlake")).parent().unwrap();
    let mut compare = script("compare.sh", &job);
    compare.env("PATH", format!("{}:{}", installed.display(), std::env::var("PATH").unwrap()));
    compare.envs([("GITHUB_STEP_SUMMARY", "summary.md"), ("BASE", "base"), ("NEW", new), ("PROJECT", ".")]);
    compare.envs([("THRESHOLD", "5%"), ("METRICS", ""), ("FAIL_ON", "regressed"), ("ALLOW_MISSING", "false")]);
    (Ran::of(compare.envs(inputs.iter().copied())), job.read("summary.md"))
}

#[test]
fn a_regression_fails_the_job_and_is_in_its_summary() {
    let (ran, summary) = gate("-new; $(results)", 150.0, &[]);
    let log = ran.exits(1).says("regressed").stdout;
    assert!(summary.starts_with("Earlier steps\n") && summary.contains("regressed"), "{summary}");
    let resume = log.lines().next().unwrap().strip_prefix("::stop-commands::").unwrap();
    assert!(log.ends_with(&format!("::{resume}::\n")), "{log}");
}

#[test]
fn its_inputs_reach_compare() {
    gate("new", 101.0, &[]).0.exits(0);
    gate("new", 150.0, &[("THRESHOLD", "80%")]).0.exits(0);
    gate("new", 150.0, &[("METRICS", "tpot_ms_p50, output_tok_s"), ("ALLOW_MISSING", "true")]).0.exits(0);
    gate("new", 150.0, &[("ALLOW_MISSING", "maybe")]).0.exits(2).says("true or false");
}

#[test]
fn it_installs_the_released_wheel_of_the_runner() {
    let version = env!("CARGO_PKG_VERSION");
    let mut wheel = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    let member = format!("benchlake-{version}.data/scripts/benchlake");
    wheel.start_file(member, zip::write::SimpleFileOptions::default()).unwrap();
    wheel.write_all(b"#!/bin/sh\necho from the wheel\n").unwrap();
    let wheel = wheel.finish().unwrap().into_inner();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    let server = std::thread::spawn(move || {
        let (mut client, _) = listener.accept().unwrap();
        let request: Vec<_> =
            BufReader::new(&client).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
        write!(client, "HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n", wheel.len()).unwrap();
        client.write_all(&wheel).unwrap();
        request[0].clone()
    });

    let job = Project::new();
    let mut install = script("install.sh", &job);
    install.envs([
        ("GITHUB_SERVER_URL", address.as_str()),
        ("REPOSITORY", "team/benchlake"),
        ("NO_PROXY", "127.0.0.1"),
    ]);
    install.envs([("RUNNER_OS", "Linux"), ("RUNNER_ARCH", "ARM64"), ("WHEEL", ""), ("GITHUB_PATH", "path")]);
    Ran::of(install.env("RUNNER_TEMP", job.path(""))).exits(0);
    let name = format!("benchlake-{version}-py3-none-manylinux_2_28_aarch64.whl");
    assert_eq!(server.join().unwrap(), format!("GET /team/benchlake/releases/download/v{version}/{name} HTTP/1.1"));
    let installed = Path::new(job.read("path").trim_end()).join("benchlake");
    assert_eq!(Ran::of(&mut Command::new(installed)).exits(0).stdout, "from the wheel\n");

    Ran::of(install.env("RUNNER_OS", "Windows")).exits(1).says("no wheel for Windows");
}
