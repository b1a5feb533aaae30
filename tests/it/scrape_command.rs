//! `scrape` around a command.

use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::thread;

use serde_json::{Value, json};

use crate::loadtest_support::vllm;
use crate::scrape::{Running, Server, wait_until};
use crate::server::{only, process};
use crate::support::{Project, Ran, files_in};

/// A server that has finished as many requests as the project's file `requests` has bytes.
fn serve(project: &Project) -> String {
    let (server, requests) = (Server::start(), project.path("requests"));
    let url = server.url("/metrics");
    let finished = |path: &PathBuf| path.metadata().map_or(0, |file| file.len() as u32);
    thread::spawn(move || server.requests.iter().for_each(|request| request.ok(&process(0, finished(&requests)))));
    url
}

/// It polls only before and after the script, and finds no `nvidia-smi` but one in the project's `bin`.
fn scrape(project: &Project, url: &str, options: &[&str], script: &str) -> Command {
    let mut command = project.command(["scrape", url, "--every", "1h", "--timeout", "2m"]);
    let script = format!("PATH=/usr/bin:/bin; {script}");
    command.args(options).args(["--", "/bin/sh", "-c", &script]).env("PATH", project.path("bin"));
    command
}

fn result(clients: u32) -> String {
    vllm(json!({"max_concurrency": clients})).to_string()
}

/// Of the one counted file whose path has this text.
fn tags_of(project: &Project, part: &str) -> Value {
    let files =
        project.sql(&format!("SELECT tags FROM silver_files WHERE state = 'counted' AND source_file LIKE '%{part}%'"));
    serde_json::from_str(only(&files, json!({}))["tags"].as_str().unwrap()).unwrap()
}

#[test]
fn the_command_keeps_its_streams_and_status_between_two_scrapes() {
    let project = Project::new();
    let url = serve(&project);
    project.write("requests", "..");
    let mut command = scrape(&project, &url, &[], "cat; echo oops >&2; printf ..... >> requests; exit 7");
    let mut running = Running::piped(command.stdin(Stdio::piped()));
    running.0.stdin.take().unwrap().write_all(b"typed").unwrap();
    let ran = running.end().exits(7).says("oops").says("2 scrapes landed, 0 failed polls");
    assert_eq!(ran.stdout, "typed");

    project.ok(["run", "--strict"]);
    assert_eq!(only(&project.gold("gold_server_intervals"), json!({}))["requests_finished"], 5);
}

#[test]
fn it_polls_while_the_command_runs() {
    let (project, server) = (Project::new(), Server::start());
    let mut command = project.command(["scrape", &server.url(""), "--every", "5ms", "--timeout", "2m", "--no-gpus"]);
    let mut running = Running::piped(command.args(["--", "cat"]).stdin(Stdio::piped()));
    (0..4).for_each(|requests| server.next().ok(&process(0, requests)));
    // The last scrape does not wait for a reply that is still due.
    let _unanswered = server.next();
    drop(running.0.stdin.take());
    server.next().ok(&process(0, 9));
    running.end().exits(0).says("5 scrapes landed, 0 failed polls");
}

#[test]
fn a_command_that_is_killed_or_missing_gives_a_shells_status_and_no_argument_is_shown() {
    let project = Project::new();
    let url = serve(&project);
    let killed = Ran::of(scrape(&project, &url, &[], "kill -KILL $$").args(["--password", "hunter2"])).exits(137);
    let missing = project.benchlake(["scrape", &url, "--no-gpus", "--", "KEY=hunter2", "hunter2"]).exits(127);
    assert!(!format!("{killed:?} {missing:?}").contains("hunter2"));
    assert_eq!(files_in(&project.path("data/landing/scrape")).len(), 2);
    assert!(files_in(&project.path("")).values().all(|bytes| !String::from_utf8_lossy(bytes).contains("hunter2")));
}

#[test]
fn a_signal_reaches_the_command_once_whether_it_was_sent_to_us_or_to_the_group() {
    let project = Project::new();
    let url = serve(&project);
    let script = "for name in INT HUP; do trap \"echo $name >> heard\" $name; done; trap 'exit 9' TERM; : > heard; \
                  while :; do sleep 0.01; done";
    let running = Running::piped(scrape(&project, &url, &[], script).process_group(0));
    let (us, group) = (running.0.id().to_string(), format!("-{}", running.0.id()));
    let send = |name: &str, to: &str| {
        assert!(Command::new("sh").args(["-c", &format!("kill -s {name} -- {to}")]).status().unwrap().success());
    };
    let has_heard = |count| {
        wait_until(|| fs::read_to_string(project.path("heard")).is_ok_and(|heard| heard.lines().count() >= count))
    };
    has_heard(0);
    send("INT", &us);
    has_heard(1);
    // Stopped, we can pass on the group's signal only after the command has dealt with its own.
    send("STOP", &us);
    send("INT", &group);
    has_heard(2);
    send("CONT", &us);
    send("HUP", &us);
    has_heard(3);
    send("TERM", &us);
    running.end().exits(9).says("2 scrapes landed");
    assert_eq!(project.read("heard"), "INT\nINT\nHUP\n");
}

#[test]
fn under_nohup_the_command_ignores_a_hangup() {
    let project = Project::new();
    let url = serve(&project);
    let mut command = Command::new("nohup");
    command.args([env!("CARGO_BIN_EXE_benchlake"), "scrape", &url, "--no-gpus", "--", "sh", "-c", "kill -HUP $$"]);
    Ran::of(command.current_dir(project.path(""))).exits(0);
}

#[test]
fn only_the_files_that_a_command_wrote_are_linked_to_its_scrapes() {
    let project = Project::new();
    let url = serve(&project);
    project.write("out/c1.json", result(1));
    for (clients, status) in [(2, 0), (4, 1)] {
        project.write("next", result(clients));
        let script = format!("cp next out/c{clients}.json; printf .. >> requests; exit {status}");
        let target = format!("target=port{clients}");
        let options = ["--results", "out", "--tag", "commit=abc", "--tag", &target];
        Ran::of(&mut scrape(&project, &url, &options, &script)).exits(status).says("1 new file");
    }
    project.ok(["run", "--strict"]);

    assert_eq!(tags_of(&project, "c1.json"), json!({}));
    let links = [2, 4].map(|clients| {
        let link = tags_of(&project, &format!("scrape/port{clients}"))["recording"].clone();
        assert_eq!(tags_of(&project, &format!("c{clients}.json")), json!({"commit": "abc", "recording": link}));
        link
    });
    assert!(links[0].is_string() && links[0] != links[1]);

    // The link makes no system and no run.
    let plain = Project::new();
    plain.copy_in(&project.path("out"), "out");
    plain.ok(["run", "out"]);
    let ids = |project: &Project| project.sql("SELECT run_id, system_id FROM silver_sweep_summaries ORDER BY run_id");
    assert_eq!(ids(&project).len(), 3);
    assert_eq!(ids(&project), ids(&plain));
}

#[test]
fn results_that_are_missing_fail_a_command_that_did_not() {
    let project = Project::new();
    let url = serve(&project);
    Ran::of(&mut scrape(&project, &url, &["--results", "out"], "true")).exits(3).says("left nothing at out");
    Ran::of(&mut scrape(&project, &url, &["--results", "out"], "exit 5")).exits(5);
    project.benchlake(["scrape", &url, "--results", "out"]).exits(2);
    project.benchlake(["scrape", &url, "--for", "1s", "--", "true"]).exits(2);
}

#[test]
fn a_server_that_never_answers_does_not_keep_the_results_from_landing() {
    let (project, server) = (Project::new(), Server::start());
    let url = server.url("/metrics");
    thread::spawn(move || server.requests.iter().for_each(|request| request.answer("404 Not Found", "")));
    project.write("next", result(2));
    let mut command = scrape(&project, &url, &["--results", "new=one.json"], "cp next one.json");
    Ran::of(&mut command).exits(0).says("no poll got a usable reply");
    assert_eq!(project.read("data/landing/new/one.json"), result(2));
}

fn install_nvidia_smi(project: &Project, script: &str) {
    project.write("bin/nvidia-smi", format!("#!/bin/sh\n{script}\n"));
    fs::set_permissions(project.path("bin/nvidia-smi"), Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn gpus_are_sampled_on_our_clock_and_linked() {
    let project = Project::new();
    let url = serve(&project);
    install_nvidia_smi(
        &project,
        "echo 'timestamp, index, uuid, name, utilization.gpu [%], memory.used [MiB], memory.total [MiB], power.draw [W]'
         echo '2001/02/03 04:05:06.007, 0, GPU-a, NVIDIA A40, 50 %, 100 MiB, 46068 MiB, 120.50 W'
         echo '2001/02/03 04:05:06.008, 1, GPU-b, NVIDIA A40, 0 %, 1 MiB, 46068 MiB, [N/A]'",
    );
    Ran::of(&mut scrape(&project, &url, &["--tag", "recording=mine"], "true")).exits(0).says("and 2 GPU readings");
    project.ok(["run", "--strict"]);
    assert_eq!(tags_of(&project, "nvidia-smi"), json!({"recording": "mine"}));
    let samples = project.sql(
        "SELECT gpu, power_w FROM bronze_gpu_samples WHERE has_zone AND sampled_at > '2020-01-01' ORDER BY source_line",
    );
    let round = [json!({"gpu": "0", "power_w": 120.5}), json!({"gpu": "1", "power_w": null})];
    assert_eq!(samples, [round.clone(), round].concat());

    let ran = Ran::of(&mut scrape(&project, &url, &["--no-gpus"], "true")).exits(0);
    assert!(!ran.stderr.contains("GPU"));
    install_nvidia_smi(&project, "echo 'No devices were found'; exit 6");
    let ran = Ran::of(&mut scrape(&project, &url, &[], "true")).exits(0).says("2 scrapes and 0 GPU readings");
    assert_eq!(ran.stderr.matches("No devices were found").count(), 1);
}
