//! A secret in a seed, a setting, a tag or a model is in no written byte and no message.

use serde_json::json;

use super::lake::holders_of;
use crate::coldstart::{cells, pulse_csv, request};
use crate::support::{Project, Ran};

/// The start of every planted secret. It has no shape that gives it away.
const PLANTED: &str = "swordfish";

fn project() -> Project {
    let project = Project::new();
    project.write("in/a.csv", pulse_csv([request(0, "small", "cold", 9000)]));
    project
}

#[track_caller]
fn assert_no_leak(project: &Project, ran: &Ran) {
    assert!(!format!("{ran:?}").contains(PLANTED), "{ran:?}");
    assert_eq!(holders_of(project, PLANTED), [""; 0]);
}

#[test]
fn no_way_in_passes_the_redactor_by() {
    let project = project();
    let write = |path: &str, text: &str| project.write(path, text.replace('§', PLANTED));
    write(
        "seeds/tags.csv",
        "value;key;path\n§;api_key;in\n\"§, and more\";DB Password;in\ncorp-§;price_per_hr_usd;in\n",
    );
    write(
        "seeds/gpu_labels.csv",
        "Prices,by,ops,today,x\ngpu_label,hf_token,notes,corp-§,price_per_hr_usd\nsmall,§ x,API key: §,1,2\nbig,§,,,corp-§\n",
    );
    write("seeds/coldstart_series.csv", "series_label,notes\npassword=§,a\npassword=§,b\n");
    write("seeds/accepted_findings.csv", "rule,reason\ncorp-§,ENV HF_TOKEN §\n");
    write(
        "benchlake.toml",
        "redact.patterns = ['corp-\\w+']\npulse.engine = 'vllm --api-key §'\nmodel_aliases.m = 'corp-§'\n\
         sources.corp-§.path = 'in'\nsources.corp-§.keep_versions = true\n",
    );
    write("models/mine.sql", "-- API key: §\nSELECT 'https://me:§#1@a.example' AS address");
    let tags = [format!("token={PLANTED}9"), format!("Access Key=a, {PLANTED}")];
    let ran = project.ok(["run", "in", "-v", "--tag", &tags[0], "--tag", &tags[1]]);
    assert_no_leak(&project, &ran.says("seeds/gpu_labels.csv, line 4").says("seeds/tags.csv, line 4"));
    assert_eq!(cells(&project.gold("gold_coldstart_events"), "engine"), json!([["vllm --api-key [REDACTED:api_key]"]]));
    for command in [&["run", "--json"][..], &["status"], &["status", "--json"], &["history"], &["verify"]] {
        assert_no_leak(&project, &project.ok(command));
    }

    write("models/broken.sql", "SELECT 1 FROM 'password=§' WHERE");
    assert_no_leak(&project, &project.benchlake(["run"]).exits(3).says("models/broken.sql"));
    write("benchlake.toml", "[slo]\nkey = \"§");
    assert_no_leak(&project, &project.benchlake(["run"]).exits(3).says("benchlake.toml: line 2"));
}

#[test]
fn a_secret_that_earlier_rules_stored_is_reported_until_its_cure_removes_it() {
    for (path, text) in [
        ("seeds/tags.csv", "path,key,value\nin,note,corp-§\n"),
        ("seeds/gpu_labels.csv", "gpu_label,price_per_hr_usd\nsmall,corp-§\n"),
        ("benchlake.toml", "pulse.engine = 'corp-§'\n"),
    ] {
        let project = project();
        project.write("benchlake.toml", "");
        project.write(path, text.replace('§', PLANTED));
        project.ok(["run", "in"]);
        assert_ne!(holders_of(&project, PLANTED), [""; 0]);

        project.write("benchlake.toml", project.read("benchlake.toml") + "redact.patterns = ['corp-\\w+']\n");
        for _ in 0..2 {
            project.benchlake(["run"]).exits(1).says("run 1").says("`benchlake run --rebuild`");
        }
        project.ok(["run", "--rebuild"]);
        assert_no_leak(&project, &project.ok(["run"]));
    }
}

#[test]
fn a_new_pattern_that_matches_nothing_raises_no_alarm() {
    let project = project();
    project.ok(["run", "in", "--tag", "api_key=abc", "--tag", "MODEL_KEY=llama-fp8"]);
    project.write("benchlake.toml", "redact.patterns = ['corp-\\w+']\npulse.engine = 'vllm'\n");
    project.ok(["run", "in", "--tag", "gpu_count=2"]);
}
