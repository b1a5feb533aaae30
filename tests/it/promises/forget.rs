//! `forget`, its undoing, and `forget --purge`.

use super::inputs::{built, log, mixed, project_with, pulse, series};
use super::interrupted::interrupt;
use super::lake::{assert_same, holders_of, reports, results, states, table, tables};
use crate::support::Project;

/// Of no kind that the redactor knows.
const LEAK: &str = "zq7leak";

/// The leak is in two versions of a file, and from there in tables, a problem's text and the reports.
fn with_a_leak() -> Project {
    let leaky = |delay: u32| series(LEAK, &[delay]).replace(":20,", &format!(":\"{LEAK}\","));
    let project = built([("in/p.csv", pulse(0..2)), ("in/sub/leak.json", leaky(9000))]);
    project.write("in/sub/leak.json", leaky(8000));
    project.ok(["run", "in"]);
    project
}

#[test]
fn a_forgotten_file_leaves_silver_and_gold_until_that_is_undone() {
    let project = built(mixed());
    let (before, report) = (tables(&project), reports(&project));
    project.ok(["forget", "in/w.log", "in/s.json"]);
    project.write("in/w.log", log(0..2));
    project.ok(["run", "in"]).says("2 forgotten");
    assert_same(&results(&project), &results(&built(mixed().into_iter().take(2))), "after forgetting");
    assert_eq!(table(&project, "bronze_sweep_records").len(), 8);

    project.ok(["forget", "--undo", "in"]);
    assert_same(&tables(&project), &before, "after undoing");
    assert!(reports(&project) == report);
}

#[test]
fn a_file_is_found_by_any_path_that_someone_would_type() {
    let project = project_with([
        ("runs/night/a.json", series("a", &[9000])),
        ("runs/night/deep/b.json", series("b", &[8000])),
        ("runs/night/deeper.json", series("c", &[7000])),
        ("other/d.json", series("d", &[6000])),
    ]);
    project.ok(["run", "runs/night", "h100=other"]);
    let absolute = project.path("runs/night/a.json");
    for (typed, landed) in [
        ("night/deep/", "night/deep/b.json"),
        ("./data/landing/night/a.json", "night/a.json"),
        ("runs/night/deep", "night/deep/b.json"),
        (absolute.to_str().unwrap(), "night/a.json"),
        ("other/d.json", "h100/d.json"),
    ] {
        project.ok(["forget", "--undo", typed]).says(&format!("{landed}: no longer forgotten"));
    }
    for typed in ["night/b.json", "typo/night", "", "/"] {
        project.benchlake(["forget", "--purge", "night/a.json", typed]).exits(2);
    }
    assert!(project.path("data/landing/night/a.json").exists());
}

#[test]
fn a_purge_leaves_no_trace_and_the_file_does_not_come_back_unasked() {
    let project = with_a_leak();
    let holders = holders_of(&project, LEAK).join(" ");
    for place in ["landing/in/", "_replaced/", "bronze/", "silver/", "_runs/", "gold/gold_report.md"] {
        assert!(holders.contains(place), "{place} in {holders}");
    }
    project.ok(["forget", "--purge", "in/sub/leak.json"]).says("Git history").says("bucket versions");
    assert_eq!(holders_of(&project, LEAK), [""; 0]);
    assert_same(&tables(&project), &tables(&built([("in/p.csv", pulse(0..2))])), "after a purge");
    project.ok(["verify"]);

    project.ok(["run", "in", "renamed=in/sub", "--rebuild"]).says("the same bytes were purged");
    assert_eq!(holders_of(&project, LEAK), [""; 0]);
    project.write("in/sub/leak.json", series("cleaned", &[8000]));
    project.ok(["forget", "--undo", "in/sub/leak.json"]);
    project.ok(["run", "in"]);
    assert_eq!(states(&project), ["in/p.csv counted", "in/sub/leak.json counted"]);
}

#[test]
fn a_purge_names_the_copies_that_stay() {
    let project = built([("in/a.log", log(0..1)), ("in/longer.log", log(0..2)), ("in/other.log", log(5..6))]);
    let ran = project.ok(["forget", "--purge", "in/a.log"]).says("in/longer.log is a copy of a purged file");
    assert!(!ran.stderr.contains("other.log"));
}

pub fn assert_purge_resumes(stride: usize) {
    let expected = tables(&built([("in/p.csv", pulse(0..2))]));
    let commands = [&["status"][..], &["run", "in"], &["sql", "SELECT 1"], &["maintain"], &["run", "--rebuild"]];
    let next = std::cell::RefCell::new(commands.into_iter().cycle());
    interrupt(&with_a_leak(), &["forget", "--purge", "in/sub"], "kill", stride, |project, fault| {
        // Killed before its first write, it has not begun.
        project.ok(if fault == "kill:1" {
            &["forget", "--purge", "in/sub"]
        } else {
            next.borrow_mut().next().unwrap()
        });
        assert_eq!(holders_of(project, LEAK), [""; 0], "{fault}");
        assert_same(&tables(project), &expected, fault);
    });
}

#[test]
fn a_killed_purge_is_finished_by_whichever_command_comes_next() {
    assert_purge_resumes(47);
}
