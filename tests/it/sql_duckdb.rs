//! `sql --engine duckdb` and `tables --duckdb`, with the real `duckdb`.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use crate::sql::{three_cold_starts, write_cold_starts};
use crate::support::{Project, Ran, files_in, python};

const EVENTS: &str = "gold_coldstart_events";

/// The tests' Python has `duckdb` beside it.
pub fn folder_of_duckdb() -> PathBuf {
    Path::new(python().get_program()).parent().unwrap().to_owned()
}

fn command(project: &Project, args: &[&str]) -> Command {
    let mut command = project.command([&["sql", "--engine", "duckdb"], args].concat());
    command.env("PATH", folder_of_duckdb()).env("HOME", project.path("home"));
    command
}

fn duckdb(project: &Project, args: &[&str]) -> Ran {
    Ran::of(&mut command(project, args))
}

#[track_caller]
fn rows(project: &Project, args: &[&str]) -> Value {
    serde_json::from_str(&duckdb(project, &[args, &["--json"]].concat()).exits(0).stdout).unwrap()
}

fn built() -> Project {
    let project = three_cold_starts();
    project.ok(["run", "results"]);
    project
}

/// Over waits of 10, 20 and 60 s, a minute apart: the slope is 25 s a minute, and the geometric mean is ∛12,000 s.
#[test]
#[ignore = "needs Python"]
fn python_it_answers_what_the_builtin_engine_refuses() {
    let project = built();
    project.write("teams.csv", "endpoint_id,team\nfirst,red\n");
    let rolling = "median(delay_ms) OVER (ORDER BY request_ts_utc ROWS 1 PRECEDING)";
    let questions = [
        (
            "SELECT endpoint_id AS e, round(geomean(delay_ms)) AS g FROM $ GROUP BY e",
            json!([{"e": "first", "g": 22894.0}]),
        ),
        ("SELECT round(regr_slope(delay_ms, epoch(request_ts_utc)) * 60) AS s FROM $", json!([{"s": 25000.0}])),
        ("PIVOT (SELECT endpoint_id, delay_ms FROM $) ON endpoint_id USING sum(delay_ms)", json!([{"first": 90000}])),
        (
            &format!("SELECT {rolling} AS m FROM $ ORDER BY m DESC"),
            json!([{"m": 40000.0}, {"m": 15000.0}, {"m": 10000.0}]),
        ),
        ("SELECT DISTINCT team FROM $ JOIN read_csv('teams.csv') USING (endpoint_id)", json!([{"team": "red"}])),
        ("CREATE MACRO s(ms) AS ms // 1000;\nSELECT s(max(delay_ms)) AS s FROM $; -- end", json!([{"s": 60}])),
    ];
    for (question, answer) in questions {
        let question = question.replace('$', EVENTS);
        project.benchlake(["sql", &question]).exits(3).says("--engine duckdb");
        assert_eq!(rows(&project, &[&question]), answer, "{question}");
    }
    duckdb(&project, &[&format!("DESCRIBE {EVENTS}"), "--format", "csv"]).exits(0).says("\ndelay_ms,BIGINT,");
    duckdb(&project, &["SHOW TABLES"]).exits(0).says(EVENTS).says("silver_sweep_requests");
    duckdb(&project, &[&format!("COPY (SELECT min(delay_ms) AS m FROM {EVENTS}) TO 'out.csv'")]).exits(0);
    assert_eq!(project.read("out.csv"), "m\n10000\n");
}

#[test]
#[ignore = "needs Python"]
fn python_both_engines_print_the_same() {
    let project = three_cold_starts();
    project.write("models/slow.sql", format!("SELECT delay_ms AS \"order\" FROM {EVENTS} WHERE delay_ms > 10000"));
    project.ok(["run", "results"]);
    let queries = [
        format!("SELECT * FROM {EVENTS} ORDER BY delay_ms"),
        format!("SELECT sum(delay_ms) AS s, avg(delay_ms) AS a, max(CAST(request_ts_utc AS DATE)) AS d FROM {EVENTS}"),
        "SELECT '=1+1' AS \"@a\", '' AS b, CAST(NULL AS INT) AS c, ['x', 'é'] AS d, '\x1b[2J\n.quit' AS e, CAST('nan' AS DOUBLE) AS f".into(),
        "SELECT * FROM GOLD_SLOW ORDER BY ALL".into(),
        "SELECT * FROM silver_sweep_requests".into(),
    ];
    for query in queries {
        project.write("q.sql", format!("\u{feff}{query};\r\n"));
        for format in ["table", "csv", "json"] {
            let args = ["--file", "q.sql", "--format", format];
            assert_eq!(duckdb(&project, &args).exits(0).stdout, project.ok([&["sql"], &args[..]].concat()).stdout);
        }
    }
    let query = format!("SELECT max(delay_ms) AS m FROM {EVENTS}");
    project.write("out.parquet", command(&project, &[&query, "--format", "parquet"]).output().unwrap().stdout);
    assert_eq!(rows(&project, &["FROM 'out.parquet'"]), json!([{"m": 60000}]));
    let wide = duckdb(&project, &["SELECT 9223372036854775807::HUGEINT + 2 AS n, {'a': [1]} AS s", "--json"]).exits(0);
    assert_eq!(wide.stdout, "[\n{\"n\":9223372036854775809,\"s\":{\"a\":[1]}}\n]\n");
}

#[test]
#[ignore = "needs Python"]
fn python_it_reads_only_the_files_that_a_run_pins() {
    let project = built();
    write_cold_starts(&project, "b.csv", "second", &[30_000]);
    project.ok(["run", "results"]);
    let query = format!("SELECT count(*) AS n FROM {EVENTS}");
    assert_eq!(rows(&project, &[&query]), json!([{"n": 4}]));
    assert_eq!(rows(&project, &[&query, "--at", "1"]), json!([{"n": 3}]));
    project.ok(["maintain", "--retain", "0s"]);
    duckdb(&project, &[&query, "--at", "1"]).exits(3);

    std::fs::remove_dir_all(project.path(&format!("data/lakehouse/gold/{EVENTS}"))).unwrap();
    assert_eq!(duckdb(&project, &[&query]).exits(3).says("damaged").stdout, "");
    assert_eq!(rows(&project, &["SELECT count(*) AS n FROM silver_coldstart_requests"]), json!([{"n": 4}]));
}

#[test]
#[ignore = "needs Python"]
fn python_mistakes_exit_3_and_nothing_is_installed() {
    let project = built();
    assert_eq!(duckdb(&project, &["SELECT no_such_column"]).exits(3).says("no_such_column").stdout, "");
    duckdb(&project, &["SELEC 1"]).exits(3).says("syntax error");
    duckdb(&project, &["SELECT 1; SELECT 2"]).exits(3).says("one query at a time");
    duckdb(&project, &["SELECT count(*) FROM query_table('gold_' || 'findings')"]).exits(3).says("has its name in it");
    duckdb(&project, &["EXPLAIN SELECT 1", "--format", "parquet"]).exits(2);
    let setting = "SELECT current_setting('autoinstall_known_extensions') AS installs";
    assert_eq!(rows(&project, &[setting]), json!([{"installs": false}]));
    assert!(!project.path("home").exists() || files_in(&project.path("home")).is_empty());
}

#[test]
fn a_missing_duckdb_says_how_to_install_it() {
    let project = built();
    let mut command = project.command(["sql", "--engine", "duckdb", "SELECT 1"]);
    Ran::of(command.env("PATH", project.path("results"))).exits(3).says("pip install duckdb-cli");
}

#[test]
#[ignore = "needs Python"]
fn python_a_path_stays_text() {
    let project = built();
    // Each is a copy, so a path that is taken for a pattern also finds the others.
    let folders = ["a*", "a?", "a[b]", "ab", "50%20 it's \"x\"", "delay_ms=1", "a\r\n.quit\n;", "a\\b*", "{a,b}"];
    for folder in folders {
        project.copy_in(&project.path("data"), &format!("{folder}/data"));
    }
    let query = format!("SELECT sum(delay_ms)::BIGINT AS s FROM {EVENTS}");
    for folder in folders {
        assert_eq!(rows(&project, &["-C", folder, &query]), json!([{"s": 90000}]), "{folder}");
        project.write("lake.sql", project.ok(["-C", folder, "tables", "--duckdb"]).stdout);
        let mut own = Command::new(folder_of_duckdb().join("duckdb"));
        own.args(["-cmd", "SET autoinstall_known_extensions = false", "-csv", "-init"]).arg(project.path("lake.sql"));
        assert_eq!(Ran::of(own.args(["-c", &query])).exits(0).stdout, "s\n90000\n", "{folder}");
    }
}

#[test]
#[ignore = "needs Python"]
fn python_with_no_query_on_a_terminal_it_opens_the_shell() {
    let project = built();
    let mut python = python();
    python.arg("-B").arg(crate::support::repository().join("tests/python/duckdb_shell.py"));
    python.current_dir(project.path("")).env("BENCHLAKE", env!("CARGO_BIN_EXE_benchlake"));
    Ran::of(python.env("PATH", folder_of_duckdb()).env("HOME", project.path(""))).exits(0);
}
