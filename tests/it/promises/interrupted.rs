//! Kills, full disks, races and readers.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::time::Instant;

use super::inputs::{built, copy_of, log, mixed, project_with, pulse, remove, series, sweep};
use super::lake::{assert_same, litter, live_files, reports, results, stored, table_dirs, tables};
use crate::support::{Project, Ran, files_in};

const KILLED: i32 = 137;

/// Stops a command at every `stride`th write, each time in a new copy of the project, until it gets through.
pub fn interrupt(project: &Project, args: &[&str], fault: &str, stride: usize, check: impl Fn(&Project, &str)) {
    let mut seen = Vec::new();
    for at in (1..).step_by(stride) {
        let (copy, fault) = (copy_of(project), format!("{fault}:{at}"));
        let ran = Ran::of(copy.command(args).env("BENCHLAKE_FAULT", &fault).env("RAYON_NUM_THREADS", "1"));
        match ran.code {
            Some(0) => return assert!(at > 1, "no fault was injected"),
            Some(KILLED) => {}
            _ => drop(ran.exits(3).says("no space left on device")),
        }
        // One more data file that nothing refers to yet is no new situation.
        let published =
            stored(&copy).into_iter().filter(|(path, _)| !path.contains("/part-") && !path.contains("/.tmp"));
        let published: Vec<_> = published.map(|(path, bytes)| (path, bytes.len())).collect();
        if std::mem::replace(&mut seen, published) != seen || at == 1 {
            check(&copy, &fault);
        }
    }
}

/// After each interruption of `args`, `run in` must give what it gives with none.
fn assert_recovers(project: &Project, args: &[&str], fault: &str, stride: usize) {
    let clean = copy_of(project);
    clean.ok(args);
    let landed = |project: &Project| {
        let mut files = files_in(&project.path("data/landing"));
        files.remove("manifest.json");
        files
    };
    let expected = tables(&clean);
    interrupt(project, args, fault, stride, |project, fault| {
        project.ok(["run", "in"]);
        assert_same(&tables(project), &expected, fault);
        assert!(reports(project) == reports(&clean) && landed(project) == landed(&clean), "{fault}");
        assert_eq!(litter(project), [""; 0], "{fault}");
    });
}

/// A built project in whose source one file is new, one has grown and one is replaced.
fn with_changes() -> Project {
    let project = built([("in/a.json", series("a", &[9000])), ("in/p.csv", pulse(0..2))]);
    project.write("in/a.json", series("a", &[7000]));
    project.write("in/b.json", series("b", &[8000]));
    project.write("in/p.csv", pulse(0..4));
    project
}

fn with_a_missing_file() -> Project {
    let project = built(mixed());
    let file = live_files(&table_dirs(&project)["bronze_sweep_records"]).pop_first().unwrap();
    remove(&project, &format!("data/lakehouse/bronze/bronze_sweep_records/{file}"));
    project
}

#[test]
fn a_kill_at_any_write_of_a_run_is_made_good_by_the_next() {
    assert_recovers(&with_changes(), &["run", "in"], "kill", 1);
}

#[test]
fn so_is_a_kill_in_the_first_run() {
    assert_recovers(&project_with(mixed()), &["run", "in"], "kill", 53);
}

#[test]
fn so_is_a_full_disk() {
    assert_recovers(&with_changes(), &["run", "in"], "full", 17);
}

fn assert_rebuild_resumes(stride: usize) {
    let expected = tables(&built(mixed()));
    interrupt(&with_a_missing_file(), &["run", "--rebuild"], "kill", stride, |project, fault| {
        let read = project.benchlake(["sql", "SELECT count(*) AS n FROM bronze_sweep_records", "--format", "csv"]);
        assert!(read.code == Some(3) || read.stdout == "n\n8\n", "{fault}: {read:?}");
        // Killed before its first write, it has not begun.
        project.ok(if fault == "kill:1" { &["run", "--rebuild"][..] } else { &["run"] });
        assert_same(&tables(project), &expected, fault);
    });
}

#[test]
fn a_killed_rebuild_shows_no_empty_table_and_is_finished_by_any_run() {
    assert_rebuild_resumes(71);
}

#[test]
#[ignore = "takes minutes"]
fn soak_every_write_of_a_first_run() {
    assert_recovers(&project_with(mixed()), &["run", "in"], "kill", 1);
}

#[test]
#[ignore = "takes minutes"]
fn soak_every_write_to_a_full_disk() {
    assert_recovers(&with_changes(), &["run", "in"], "full", 1);
}

#[test]
#[ignore = "takes minutes"]
fn soak_every_write_of_a_rebuild() {
    assert_rebuild_resumes(1);
}

#[test]
#[ignore = "takes minutes"]
fn soak_every_write_of_a_purge() {
    super::forget::assert_purge_resumes(1);
}

#[test]
#[ignore = "takes minutes"]
fn soak_every_write_of_maintain() {
    super::maintain::assert_maintain_survives(1);
}

#[test]
fn no_table_is_committed_unless_its_files_are_landed() {
    let project = project_with(mixed());
    // The staged files can be read, and cannot be moved here.
    std::fs::create_dir_all(project.path("data/landing")).unwrap();
    std::os::unix::fs::symlink(project.path("elsewhere"), project.path("data/landing/in")).unwrap();
    project.benchlake(["run", "in"]).exits(3).says("does not write through links");
    assert!(!project.path("data/lakehouse/_runs").exists());

    std::fs::remove_file(project.path("data/landing/in")).unwrap();
    project.ok(["run"]);
    assert_same(&tables(&project), &tables(&built(mixed())), "once the way is clear");
}

#[test]
fn files_are_landed_though_the_build_fails() {
    let project = project_with(mixed());
    project.write("data/lakehouse/_runs/1.json", "damaged");
    project.benchlake(["run", "in"]).exits(3).says("--rebuild");
    assert!(files_in(&project.path("data/landing/in")) == files_in(&project.path("in")));
}

#[test]
fn failed_runs_leave_no_growing_litter() {
    let project = with_changes();
    let after = |fault: &str| {
        Ran::of(project.command(["run", "in"]).env("BENCHLAKE_FAULT", fault));
        litter(&project).len()
    };
    project.ok(["land", "in"]);
    let first = after("kill:15");
    assert!(first > 5 || !cfg!(debug_assertions), "{first}");
    assert!((0..3).all(|_| after("kill:15") <= first + 2));
    assert_eq!(after("full:10"), 0);
}

#[test]
fn a_second_run_says_that_it_waits_and_doubles_nothing() {
    let project = project_with(mixed());
    std::fs::create_dir_all(project.path("data/landing")).unwrap();
    let holder = File::open(project.path("data/landing")).unwrap();
    holder.lock().unwrap();
    let start = |_| {
        let mut run = project.command(["run", "in", "-q"]).stderr(Stdio::piped()).spawn().unwrap();
        let mut said = String::new();
        BufReader::new(run.stderr.as_mut().unwrap()).read_line(&mut said).unwrap();
        assert!(said.contains("waiting for another benchlake command"), "{said}");
        run
    };
    let runs: Vec<_> = (0..3).map(start).collect();
    holder.unlock().unwrap();
    runs.into_iter().for_each(|run| assert!(run.wait_with_output().unwrap().status.success()));
    assert_same(&tables(&project), &tables(&built(mixed())), "after a race");
    assert_eq!(files_in(&project.path("data/lakehouse/_runs")).len(), 1);
}

#[test]
#[cfg_attr(not(debug_assertions), ignore = "needs a debug build")]
fn readers_see_the_tables_before_a_run_or_after_it() {
    const QUERY: &str = "SELECT count(*) AS n FROM bronze_pulse_coldstart_requests \
        UNION ALL SELECT count(*) AS n FROM silver_coldstart_requests UNION ALL SELECT count(*) AS n FROM gold_coldstart_events";
    let project = built([("in/p.csv", pulse(0..2))]);
    project.write("in/p.csv", pulse(0..5));
    let assert_whole = |project: &Project, when: &str| {
        let counts = project.ok(["sql", QUERY, "--format", "csv"]).stdout;
        assert!(["n\n2\n2\n2\n", "n\n5\n5\n5\n"].contains(&counts.as_str()), "{when}: {counts}");
    };
    interrupt(&project, &["run", "in"], "kill", 7, assert_whole);
    let mut run = project.command(["run", "in", "-q"]).spawn().unwrap();
    while run.try_wait().unwrap().is_none() {
        assert_whole(&project, "during a run");
    }
    assert_whole(&project, "after it");
}

#[test]
#[ignore = "takes minutes"]
fn soak() {
    let mut random = fastrand::Rng::with_seed(200);
    let (mut kills, mut round) = (0, 0);
    while kills < 200 {
        round += 1;
        let project = project_with(mixed());
        let started = Instant::now();
        copy_of(&project).ok(["run", "in"]);
        let whole_run = started.elapsed();
        for step in 1..=12 {
            match random.u8(..5) {
                0 => project.write("in/w.log", log(0..1 + step)),
                1 => project.write("in/s.json", sweep(step.into(), 50)),
                2 => project.write(&format!("in/{step}.csv"), pulse(step * 10..step * 10 + 5)),
                _ => {}
            }
            let args: &[&str] = match random.u8(..8) {
                0 => &["run", "in", "--rebuild"],
                1 => &["maintain", "--retain", "0s"],
                _ => &["run", "in"],
            };
            let mut run = project.command(args).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
            std::thread::sleep(whole_run.mul_f64(random.f64()));
            run.kill().unwrap();
            kills += u32::from(run.wait().unwrap().code().is_none());
        }
        project.ok(["run", "in"]);
        project.ok(["verify"]);
        let clean = Project::new();
        clean.copy_in(&project.path("in"), "in");
        clean.ok(["run", "in"]);
        assert_same(&results(&project), &results(&clean), &format!("round {round}"));
        assert_eq!(litter(&project), [""; 0], "round {round}");
    }
}
