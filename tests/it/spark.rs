//! `run --spark` on a master and two executors, all on loopback.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use crate::s3_support::{Machine, SILVER, Server, aim, requests_csv};
use crate::support::{Project, Ran, corpus, files_in, python, repository};

const CLUSTER: &str = "local-cluster[2,1,1024]";

fn on_spark(project: &Project, source: &str) -> Command {
    with_spark(project.command(["run", source, "--spark", CLUSTER]))
}

fn with_spark(mut command: Command) -> Command {
    let mut python = python();
    let home = Ran::of(python.args(["-c", "import pyspark; print(pyspark.__path__[0])"])).exits(0).stdout;
    command.env_remove("PYSPARK_PYTHON");
    command.env("PYSPARK_DRIVER_PYTHON", python.get_program()).env("SPARK_HOME", home.trim()).envs([
        ("SPARK_LOCAL_IP", "127.0.0.1"),
        ("SPARK_LOCAL_HOSTNAME", "localhost"),
        ("SPARK_SCALA_VERSION", "2.13"),
        (
            "PYSPARK_SUBMIT_ARGS",
            "--conf spark.driver.host=127.0.0.1 --conf spark.driver.bindAddress=127.0.0.1 \
             --conf spark.ui.enabled=false --conf spark.executor.memory=512m pyspark-shell",
        ),
    ]);
    command
}

fn write_program(project: &Project, path: &str, script: &str) {
    project.write(path, script);
    fs::set_permissions(project.path(path), PermissionsExt::from_mode(0o755)).unwrap();
}

fn assert_equals_a_local_run(project: &Project, source: &str) {
    let local = Project::seeded();
    local.ok(["run", source]);
    assert!(files_in(&project.path("gold")) == files_in(&local.path("gold")));
    assert_eq!(project.gold("gold_coldstart_events").len(), 47);
    project.ok(["verify"]);
}

#[test]
#[ignore = "needs Spark: make test-services"]
fn a_cluster_gives_the_reports_of_a_local_run_on_the_corpus() {
    let source = corpus("runpod");
    let (project, source) = (Project::seeded(), source.to_str().unwrap());
    let mut run = on_spark(&project, source);
    Ran::of(&mut run).exits(0);
    assert_equals_a_local_run(&project, source);
}

#[test]
#[ignore = "needs Spark: make test-services"]
fn a_task_killed_midway_is_retried_and_doubles_nothing_of_the_corpus() {
    let source = corpus("runpod");
    let (project, source) = (Project::seeded(), source.to_str().unwrap());
    // The first task of each kind writes its files, and is killed before it can say so.
    let (binary, killed) = (env!("CARGO_BIN_EXE_benchlake"), project.path("killed"));
    fs::create_dir(&killed).unwrap();
    let script = format!(
        r#"#!/bin/sh
task=$(cat)
kind=$(printf %s "$task" | sed 's/.*"task":{{"\([A-Za-z]*\)".*/\1/')
if mkdir "{}/$kind" 2>/dev/null; then printf %s "$task" | "{binary}" task >/dev/null; kill -9 $$; fi
printf %s "$task" | "{binary}" task
"#,
        killed.display()
    );
    write_program(&project, "flaky", &script);

    let mut run = on_spark(&project, source);
    Ran::of(run.env("BENCHLAKE_SPARK_BINARY", project.path("flaky"))).exits(0);
    assert!(["Copy", "Load", "Build"].iter().all(|kind| killed.join(kind).exists()));
    assert_equals_a_local_run(&project, source);
}

#[test]
#[ignore = "needs Spark and SeaweedFS: make test-services"]
fn a_cluster_works_on_a_bucket() {
    let server = Server::start();
    server.put([("in/a.csv".to_owned(), requests_csv("a", 3)), ("in/b.csv".to_owned(), requests_csv("b", 2))]);
    let machine = Machine::new(server.port);
    let mut run = on_spark(&machine.project, "s3://team/in");
    Ran::of(aim(&mut run, server.port)).exits(0);
    assert_eq!(machine.rows(SILVER), 5);
    machine.ok(&["verify"]);
}

#[test]
#[ignore = "needs Spark: make test-services"]
fn workers_use_the_python_of_the_driver_and_not_that_of_the_path() {
    for master in ["local[2]", "local-cluster[1,1,1024]"] {
        let project = Project::new();
        project.write("in/a.csv", requests_csv("a", 3));
        write_program(&project, "bin/python3", "#!/bin/sh\necho 'of another version' >&2\nexit 1\n");
        let path = format!("{}:{}", project.path("bin").display(), std::env::var("PATH").unwrap());
        Ran::of(with_spark(project.command(["run", "in", "--spark", master])).env("PATH", path)).exits(0);
        assert_eq!(project.gold("gold_coldstart_events").len(), 3, "{master}");
    }
}

#[test]
#[ignore = "needs Spark: make test-services"]
fn the_slots_are_those_of_executors_that_have_registered() {
    let project = Project::new();
    project.write("question", "null\n");
    let mut driver = with_spark(python());
    driver.arg(repository().join("python/benchlake/spark_driver.py"));
    driver.args(["local-cluster[1,7,1024]", "benchlake", "installed"]).current_dir(project.path(""));
    let answer = Ran::of(driver.stdin(fs::File::open(project.path("question")).unwrap())).exits(0).stdout;
    assert_eq!(answer, "{\"Ok\": 7}\n");
}

#[test]
fn a_missing_python_is_named() {
    let project = Project::new();
    project.write("in/notes.txt", "anything");
    let mut run = project.command(["run", "in", "--spark", "local[1]"]);
    Ran::of(run.env("PYSPARK_DRIVER_PYTHON", "no-such-python")).exits(3).says("cannot start no-such-python");
}
