use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::json;

use crate::support::{Project, Ran, python_code, repository};

/// Writes a Pulse file with a cold request for each delay.
pub fn write_cold_starts(project: &Project, file: &str, endpoint: &str, delays_ms: &[u64]) {
    let header = "ts_utc,endpoint_id,gpu,model,kind,cycle,req,wall_ms,delay_ms,exec_ms,status,prompt_tokens,\
                  completion_tokens,finish_reason,text,workers_before,error\n";
    let rows = delays_ms.iter().enumerate().map(|(cycle, delay)| {
        let (time, wall) = (format!("2026-01-01T{:02}:{:02}:00+00:00", cycle / 60, cycle % 60), delay + 100);
        format!("{time},{endpoint},g,m,cold,{cycle},0,{wall},{delay},100,COMPLETED,1,1,length,,,\n")
    });
    project.write(&format!("results/{file}"), header.to_owned() + &rows.collect::<String>());
}

/// Cold starts of 10, 20 and 60 seconds, not loaded yet.
pub fn three_cold_starts() -> Project {
    let project = Project::new();
    write_cold_starts(&project, "a.csv", "first", &[10_000, 20_000, 60_000]);
    project
}

fn built() -> Project {
    let project = three_cold_starts();
    project.ok(["run", "results"]);
    project
}

/// Runs a script of `tests/python` in the project. It must succeed.
pub fn run_script(project: &Project, script: &str) {
    let scripts = repository().join("tests/python");
    let mut python = python_code("import runpy; runpy.run_path(sys.argv.pop(), run_name='__main__')");
    python.arg(scripts.join(script)).env("PYTHONPATH", scripts).current_dir(project.path(""));
    Ran::of(python.env("BENCHLAKE", env!("CARGO_BIN_EXE_benchlake"))).exits(0);
}

#[test]
#[ignore = "needs Python"]
fn python_every_construct_agrees_with_duckdb_or_is_refused() {
    let project = three_cold_starts();
    project.copy_in(&repository().join("tests/python/models"), "models");
    project.ok(["run", "results"]);
    run_script(&project, "sql_against_duckdb.py");
}

#[test]
fn formats() {
    let project = built();
    let query = "SELECT delay_ms, request_ts_utc AS ts, ['a', 'b'] AS l, NULL AS n FROM gold_coldstart_events \
                 WHERE delay_ms = 20000";
    let printed = |format| project.ok(["sql", query, "--format", format]).stdout;
    assert_eq!(
        project.sql(query),
        [json!({"delay_ms": 20000, "ts": "2026-01-01T00:01:00Z", "l": ["a", "b"], "n": null})]
    );
    assert_eq!(printed("csv"), "delay_ms,ts,l,n\n20000,2026-01-01T00:01:00Z,\"[\"\"a\"\",\"\"b\"\"]\",\n");
    let table = printed("table");
    let words: Vec<&str> = table.split_whitespace().collect();
    assert_eq!(words, ["delay_ms", "ts", "l", "n", "20000", "2026-01-01T00:01:00Z", r#"["a","b"]"#, "NULL"]);

    let parquet = project.command(["sql", query, "--format", "parquet"]).output().unwrap().stdout;
    let reader = parquet::arrow::arrow_reader::ParquetRecordBatchReader::try_new(bytes::Bytes::from(parquet), 8);
    let batch = reader.unwrap().next().unwrap().unwrap();
    assert_eq!(batch["delay_ms"].as_ref(), &arrow::array::Int64Array::from(vec![20_000]) as &dyn arrow::array::Array);

    let failing = "SELECT CAST(endpoint_id AS INT) FROM gold_coldstart_events";
    assert_eq!(project.benchlake(["sql", failing, "--format", "csv"]).exits(3).stdout, "");
    assert!(project.sql("SELECT * FROM silver_sweep_requests").is_empty());
    assert_eq!(project.ok(["sql", "SELECT ok FROM silver_sweep_requests", "--format", "csv"]).stdout, "ok\n");
}

#[test]
fn text_stays_text() {
    let project = built();
    let query = "SELECT '=1+1' AS \"@a\", '-x' AS b, -1.5 AS c, '-2' AS d, '\x1b[2J' AS e";
    assert_eq!(project.ok(["sql", query, "--format", "csv"]).stdout, "'@a,b,c,d,e\n'=1+1,'-x,-1.5,-2,\x1b[2J\n");
    assert!(!project.ok(["sql", query]).stdout.contains('\x1b'));
}

#[test]
fn a_query_comes_from_a_file_or_standard_input() {
    let project = built();
    let query = "-- How many?\r\nSELECT count(*) AS n FROM gold_coldstart_events;\r\n";
    project.write("q.sql", format!("\u{feff}{query}"));
    for source in [&["--file", "q.sql"][..], &[query], &[&query.replace('\n', "")]] {
        assert_eq!(project.ok([&["sql", "--format", "csv"], source].concat()).stdout, "n\n3\n");
    }
    for source in [&["-"][..], &[]] {
        let mut command = project.command([&["sql", "--format", "csv"], source].concat());
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(query.as_bytes()).unwrap();
        assert_eq!(child.wait_with_output().unwrap().stdout, b"n\n3\n");
    }
    project.benchlake(["sql", "--file", "missing.sql"]).exits(3).says("cannot read missing.sql");
    project.benchlake(["sql", "q.sql"]).exits(2).says("--file q.sql");
    project.benchlake(["sql", "--fromat"]).exits(2);
}

#[test]
fn a_large_result_streams_and_a_closed_pipe_is_quiet() {
    let project = Project::new();
    write_cold_starts(&project, "a.csv", "first", &[10_000; 300]);
    project.ok(["run", "results"]);
    let query = "SELECT a.source_line, b.source_file FROM gold_coldstart_events a, gold_coldstart_events b";
    for format in ["table", "csv", "json", "parquet"] {
        let mut command = project.command(["sql", query, "--format", format]);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        BufReader::new(child.stdout.take().unwrap()).fill_buf().unwrap();
        let ended = child.wait_with_output().unwrap();
        assert_eq!((ended.status.code(), String::from_utf8_lossy(&ended.stderr).as_ref()), (Some(0), ""), "{format}");
    }
    assert_eq!(project.ok(["sql", query, "--format", "csv"]).stdout.lines().count(), 90_001);
}

#[test]
fn a_table_in_several_pieces_is_one_table() {
    let project = built();
    write_cold_starts(&project, "b.csv", "second", &[20_000, 30_000]);
    project.ok(["run", "results"]);
    for (query, expected) in [
        ("SELECT delay_ms // 1000 FROM t WHERE delay_ms > 10000", "20 60 20 30"),
        ("SELECT s FROM (SELECT delay_ms // 1000 AS s FROM t) WHERE s < 30", "10 20 20"),
        ("SELECT count(*) FROM t", "5"),
        ("SELECT n FROM (SELECT count(*) AS n FROM t)", "5"),
        ("SELECT DISTINCT kind FROM t", "cold"),
        ("SELECT kind FROM t LIMIT 1", "cold"),
        ("SELECT kind FROM t OFFSET 4", "cold"),
        ("SELECT delay_ms // 1000 FROM t ORDER BY 1", "10 20 20 30 60"),
        ("SELECT count(*) OVER () FROM t", "5 5 5 5 5"),
        ("SELECT endpoint_id FROM t WHERE delay_ms = (SELECT max(delay_ms) FROM t)", "first"),
        ("SELECT b.endpoint_id FROM t a JOIN t b USING (delay_ms) WHERE a.endpoint_id < b.endpoint_id", "second"),
        ("SELECT b.endpoint_id FROM t a, t b WHERE a.delay_ms = 10000 AND b.delay_ms = 30000", "second"),
        ("SELECT kind FROM t UNION SELECT kind FROM t", "cold"),
    ] {
        let query = format!("WITH t AS (SELECT * FROM bronze_pulse_coldstart_requests) {query}");
        let printed = project.ok(["sql", &query, "--format", "csv"]).stdout;
        assert_eq!(printed.lines().skip(1).collect::<Vec<_>>().join(" "), expected, "{query}");
    }
    let times = project.sql("SELECT now() AS at FROM bronze_pulse_coldstart_requests");
    assert!(times.len() == 5 && times.iter().all(|time| *time == times[0]), "{times:?}");
}

#[test]
fn damage_is_named_and_stops_only_the_queries_that_read_it() {
    let project = built();
    let folder = project.path("data/lakehouse/gold/gold_coldstart_events");
    let file =
        std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).find(|path| path.is_file()).unwrap();
    let size = file.metadata().unwrap().len() as usize;
    for content in [vec![7; size], vec![7; 10]] {
        std::fs::write(&file, content).unwrap();
        let ran = project.benchlake(["sql", "SELECT * FROM gold_coldstart_events"]).exits(3);
        assert!(!ran.stderr.contains("duckdb"), "another engine would not help: {}", ran.stderr);
        assert_eq!(ran.says("gold_coldstart_events is damaged").says("--rebuild").stdout, "");
    }
    assert_eq!(project.sql("SELECT count(*) AS n FROM silver_coldstart_requests"), [json!({"n": 3})]);
}

#[test]
fn a_project_path_is_no_pattern() {
    let project = three_cold_starts();
    let dir = "a [b]*/k=v %20";
    project.ok(["-C", dir, "run", "results"]);
    let ran = project.ok(["-C", dir, "sql", "SELECT max(delay_ms) AS m FROM gold_coldstart_events", "--format", "csv"]);
    assert_eq!(ran.stdout, "m\n60000\n");
    project.benchlake(["sql", "SELECT 1"]).exits(3).says("no tables yet");
}

#[test]
fn cut_and_mutated_queries_cause_no_panic() {
    let project = three_cold_starts();
    project.copy_in(&repository().join("tests/python/models"), "models");
    let cases = std::fs::read_to_string(repository().join("tests/python/sql_cases.sql")).unwrap();
    let awkward = ["NULL", "''", "'é'", "0", "-1", "9223372036854775807", "1e308", "*", "s", "ts", "tags", "ok", "()"];
    let operand = regex::Regex::new(r"'[^']*'|\b(\d+|[nxgs]|id)\b").unwrap();
    let mut rng = fastrand::Rng::with_seed(5);
    for (at, case) in cases.lines().filter(|line| line.starts_with("SELECT")).enumerate() {
        let operands: Vec<_> = operand.find_iter(case).collect();
        let mutated = match rng.choice(operands).filter(|_| at % 8 != 0) {
            Some(old) => format!("{}{}{}", &case[..old.start()], rng.choice(awkward).unwrap(), &case[old.end()..]),
            None => case.chars().take(rng.usize(..case.len())).collect(),
        };
        project.write(&format!("models/checks/c{at}.sql"), mutated);
    }
    let ran = project.benchlake(["run", "results"]).exits(3);
    let is_panic = |line: &&str| line.contains("panicked") || line.contains("Polars could not run");
    assert_eq!(ran.stderr.lines().filter(is_panic).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn colour_is_for_those_who_ask() {
    let project = Project::new();
    let error = |variable: &str| {
        let mut command = project.command(["sql", "SELECT 1"]);
        Ran::of(command.env_remove("NO_COLOR").env_remove("CLICOLOR_FORCE").env(variable, "1")).exits(3).stderr
    };
    assert!(error("CLICOLOR").starts_with("error: "));
    assert!(error("CLICOLOR_FORCE").starts_with("\x1b["));
}
