//! What every command has in common, and starting a project.

use std::process::Stdio;

use serde_json::Value;

use crate::support::{Project, Ran, files_in};

#[test]
fn every_command_has_help_with_an_example() {
    let project = Project::new();
    let help = project.ok(["--help"]).stdout;
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let commands: Vec<_> = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next()).collect();
    assert!(commands.contains(&"run") && commands.contains(&"verify"));
    for command in commands.into_iter().filter(|command| !["", "help"].contains(command)) {
        project.ok([command, "--help"]).says("Example").says(&format!("benchlake {command}"));
    }
    project.ok(["--version"]).says(env!("CARGO_PKG_VERSION"));
    project.ok(["completions", "bash"]).says("--keep-versions");
    assert!(files_in(&project.path("")).is_empty());
}

#[test]
fn init_writes_templates_that_load_and_overwrites_nothing() {
    let project = Project::new();
    project.write("seeds/tags.csv", "path,key,value\npulse,commit,abc\n");
    project.ok(["init"]);
    assert_eq!(project.read("seeds/tags.csv"), "path,key,value\npulse,commit,abc\n");

    let settings = project.read("benchlake.toml");
    let is_example = |line: &&str| line.contains(" = ") && !line.starts_with("lake") || line.starts_with('[');
    let examples: Vec<_> = settings.lines().filter_map(|line| line.strip_prefix("# ")).filter(is_example).collect();
    project.write("benchlake.toml", examples.join("\n"));
    let sample = Project::sample();
    project.ok(["run", "--strict", sample.path("data/landing/pulse").to_str().unwrap()]);
    project.benchlake(["init", "--sample"]).exits(2).says("a landing of its own");
}

#[test]
fn scripts_get_json_silence_or_a_quiet_end() {
    let project = Project::sample();
    let summary: Value = serde_json::from_str(&project.ok(["bronze", "--json"]).stdout).unwrap();
    assert_eq!(summary["bronze"]["run"], 1);
    let quiet = project.ok(["bronze", "--quiet"]);
    assert_eq!((quiet.stdout.as_str(), quiet.stderr.as_str()), ("", ""));
    let status: Value = serde_json::from_str(&project.ok(["status", "--json"]).stdout).unwrap();
    assert_eq!((&status["bronze"]["state"], &status["gold"]["state"]), (&"up to date".into(), &"not built".into()));

    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    assert_eq!(Ran::of(project.command(["tables"]).stdout(Stdio::from(writer))).exits(0).stderr, "");
}

#[test]
fn mistakes_are_named() {
    let project = Project::new();
    project.benchlake(["run", "nowhere"]).exits(3).says("nowhere");
    project.benchlake(["run", ".", "--tag", "price_per_hr_usd=cheap"]).exits(2).says("must be a number");
    project.benchlake(["tables", "gold_sweep_latancy"]).exits(2).says("gold_sweep_latency");
    project.write("benchlake.toml", "[coldstart]\nhit_treshold_ms = 1\n");
    project.benchlake(["run"]).exits(3).says("benchlake.toml").says("line 2").says("hit_threshold_ms");
}

#[test]
fn a_mistyped_argument_does_not_show_its_secret() {
    let token = format!("hf_{}", "aB3dE".repeat(7));
    for args in [["land", "--tag", token.as_str()], ["status", "--lake", "s3://me:hunter2x@bucket"]] {
        let ran = Project::new().benchlake(args).exits(2).says("[REDACTED:");
        assert!(!ran.stderr.contains(&token) && !ran.stderr.contains("hunter2x"), "{ran:?}");
    }
}
