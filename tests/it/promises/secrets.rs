//! A planted secret is in no written byte and no message.

use super::inputs::{MANIFEST, built, dropped_in, edit_json, gzip, json_at, log, project_with, pulse, series};
use super::interrupted::interrupt;
use super::lake::{assert_same, holders_of, states, tables};
use crate::support::{Project, Ran};

/// What is searched for: the start of every planted secret, after its prefix.
const PLANTED: &str = "Zq7Kx9";

fn token() -> String {
    format!("hf_{PLANTED}{}", "mN3pR5tV8wY2bD4fH6jL1sA0cE9g")
}

fn log_with(secret: &str) -> String {
    format!("{}2026-03-04T05:00:00Z using {secret} to log in\n{}", log(0..2), log(6..7))
}

#[track_caller]
fn assert_no_leak(project: &Project, ran: &Ran) {
    assert!(!format!("{ran:?}").contains(PLANTED), "{ran:?}");
    assert_eq!(holders_of(project, PLANTED), [""; 0]);
}

#[test]
#[cfg_attr(not(debug_assertions), ignore = "needs a debug build")]
fn wherever_it_is_planted() {
    let token = token();
    let utf16 = format!("\u{feff}{}", log_with(&token)).encode_utf16().flat_map(u16::to_le_bytes).collect();
    let project = project_with([
        ("in/label.json".to_owned(), series(&token, &[9000]).into_bytes()),
        ("in/problem.csv".to_owned(), pulse(0..2).replace(",6037,", &format!(",{token},")).into_bytes()),
        ("in/w.log.gz".to_owned(), gzip(&log_with(&format!("https://me:{PLANTED}pass@example.com/")))),
        ("in/wide.log".to_owned(), utf16),
        ("in/own.log".to_owned(), log_with(&format!("acme-{PLANTED}")).into_bytes()),
        (format!("in/{token}/named.json"), series("named", &[8000]).into_bytes()),
        (format!("in/skipped-{token}.txt"), b"notes".to_vec()),
    ]);
    project.write("benchlake.toml", "[redact]\npatterns = ['acme-\\w+']\n");
    project.write("seeds/tags.csv", format!("path,key,value\nin,note,{token}\n{token},a,b\n"));
    let (tag, named_tag) = (format!("note={token}"), format!("api_key={PLANTED}0f3a9c1b7d"));
    let run = ["run", "in", "-v", "--tag", &tag, "--tag", &named_tag];
    interrupt(&project, &run, "kill", 90, |project, fault| {
        assert_eq!(holders_of(project, PLANTED), [""; 0], "{fault}")
    });

    let source = format!("{token}=in/label.json");
    let forget = ["forget", "--json", &format!("in/{token}")];
    for command in [&run[..], &["run", &source, "--json"], &["status"], &["verify"], &forget] {
        assert_no_leak(&project, &project.ok(command));
    }
    assert_no_leak(&project, &project.benchlake(["run", &format!("absent/{token}")]).exits(3));
    assert!(holders_of(&project, "[REDACTED").iter().any(|path| path.contains("bronze_worker_log_lines")));
    let manifest = json_at(&project, MANIFEST);
    let redacted =
        manifest["files"].as_array().unwrap().iter().filter(|file| file["redactions"] != serde_json::json!({}));
    assert_eq!(redacted.map(|file| file["sha256_source"].is_null()).collect::<Vec<_>>(), [true; 6]);
}

#[test]
fn a_log_that_ends_mid_secret_is_completed_by_the_next_run() {
    let whole = log_with(&token());
    let (project, start) = (Project::new(), whole.find("hf_").unwrap());
    for end in [start + 1, start + 3, start + 12, start + 37, whole.len()] {
        project.write("in/w.log", &whole[..end]);
        assert_no_leak(&project, &project.ok(["run", "in"]));
    }
    assert_same(&tables(&project), &tables(&built([("in/w.log", whole)])), "after growth");
    assert!(!project.path("data/landing/_replaced").exists());
}

#[test]
fn a_live_secret_in_a_dropped_in_landing_is_refused_and_then_redacted() {
    let (text, clean) = (log_with(&token()), series("a", &[9000]));
    let archive = gzip(&(text.clone() + &log(7..20)));
    let project = dropped_in(&[
        ("in/a.json", "coldstart_series", clean.as_bytes()),
        ("in/cut.log.gz", "worker_log", &archive[..archive.len() - 20]),
        ("in/w.log", "worker_log", text.as_bytes()),
    ]);
    for command in ["bronze", "gold", "verify"] {
        let ran = project.benchlake([command]).exits(1).says("in/w.log").says("line 19: it holds a live secret");
        assert!(!format!("{ran:?}").contains(PLANTED));
    }
    assert_eq!(states(&project), ["in/a.json counted", "in/cut.log.gz rejected", "in/w.log rejected"]);
    assert!(holders_of(&project, PLANTED).iter().all(|path| path.starts_with("data/landing/")));

    project.write(&format!("data/landing/in/{}.json", token()), series(&token(), &[8000]));
    edit_json(&project, MANIFEST, |manifest| manifest["files"][0]["tags"] = serde_json::json!({"note": token()}));
    project.benchlake(["bronze"]).exits(1).says("the name or tags of in/a.json hold a live secret");
    assert_no_leak(&project, &project.ok(["run", "--rebuild"]).says("in/w.log held a live secret"));
    project.ok(["verify"]);
}
