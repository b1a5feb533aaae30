//! The lock of a lake in a folder. A test that holds only the lock's file is what a command on another host is to NFS.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use crate::s3_support::requests_csv;
use crate::support::{Project, files_in};

const LOCK: &str = "data/lakehouse/_lock";

fn after_a_run() -> Project {
    let project = Project::new();
    project.write("in/a.csv", requests_csv("a", 2));
    project.ok(["run", "in"]);
    project
}

fn held(project: &Project) -> File {
    let file = File::open(project.path(LOCK)).unwrap();
    assert!(file.metadata().unwrap().is_file());
    file.try_lock().unwrap();
    file
}

#[track_caller]
fn waiting(project: &Project, args: &[&str]) -> Child {
    let mut child = project.command(args).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut said = String::new();
    BufReader::new(child.stderr.as_mut().unwrap()).read_line(&mut said).unwrap();
    assert!(said.contains("waiting for another benchlake command"), "{said}");
    child
}

#[track_caller]
fn succeeds(child: Child) {
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

#[test]
fn a_writer_on_another_host_keeps_out_writers_and_verify_but_no_query() {
    let project = after_a_run();
    project.write("in/b.csv", requests_csv("b", 2));
    for args in [&["verify"][..], &["maintain"], &["land", "in"]] {
        let other_host = held(&project);
        let command = waiting(&project, args);
        project.ok(["sql", "SELECT count(*) FROM silver_files"]);
        assert!(!project.path("data/landing/in/b.csv").exists());
        other_host.unlock().unwrap();
        succeeds(command);
    }
    let landing: Vec<String> = files_in(&project.path("data/landing")).into_keys().collect();
    assert_eq!(landing, [".gitattributes", "in/a.csv", "in/b.csv", "manifest.json"]);
}

#[test]
fn a_lock_that_is_deleted_during_the_wait_is_made_again() {
    let project = after_a_run();
    let other_host = held(&project);
    let first = waiting(&project, &["run", "in"]);
    std::fs::remove_dir_all(project.path("data/lakehouse")).unwrap();
    other_host.unlock().unwrap();
    succeeds(first);
    held(&project);
    project.ok(["verify"]);
}

#[test]
fn a_lock_that_is_a_link_is_not_written_through() {
    let project = after_a_run();
    std::fs::remove_file(project.path(LOCK)).unwrap();
    std::os::unix::fs::symlink(project.path("elsewhere"), project.path(LOCK)).unwrap();
    project.benchlake(["run"]).exits(3).says("_lock: it is a link");
    assert!(!project.path("elsewhere").exists());
}
