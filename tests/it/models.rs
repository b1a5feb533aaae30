use serde_json::json;

use crate::sql::{three_cold_starts, write_cold_starts};
use crate::support::{Project, files_in};

const TOTAL: &str = "-- Time spent <waiting>.\n-- In all.\nSELECT sum(delay_ms) AS total_ms FROM gold_coldstart_events";

fn has_table(project: &Project, name: &str) -> bool {
    let traces = [
        project.read("gold/gold.json").contains(name),
        project.read("gold/gold_report.md").contains(name),
        project.ok(["tables"]).stdout.contains(name),
        project.benchlake(["sql", &format!("SELECT * FROM {name}")]).code == Some(0),
    ];
    assert!(traces.iter().all(|&trace| trace == traces[0]), "{name}: {traces:?}");
    traces[0]
}

#[test]
fn models_are_built_in_dependency_order_and_shown() {
    let project = three_cold_starts();
    project.write("models/a_seconds.sql", "SELECT total_ms / 1000 AS total_s, max(total_ms) OVER () FROM GOLD_TOTAL;");
    project.write("models/total.sql", TOTAL);
    project.ok(["run", "results"]);
    assert_eq!(project.gold("gold_a_seconds"), [json!({"total_s": 90.0, "max_total_ms_OVER": 90_000})]);
    assert!(has_table(&project, "gold_total"));
    project.ok(["tables", "gold_total"]).says("Time spent <waiting>. In all.").says("total_ms");
    assert!(project.read("gold/gold_report.md").contains("Time spent &lt;waiting&gt;. In all."));
    project.ok(["verify"]);
}

#[test]
fn a_model_is_rebuilt_only_when_its_text_or_its_tables_change() {
    let project = three_cold_starts();
    project.write("models/total.sql", TOTAL);
    project.write("models/constant.sql", "WITH gold_constant AS (SELECT 1 AS one) SELECT * FROM gold_constant");
    project.ok(["run", "results"]);
    let stored = |name: &str| files_in(&project.path(&format!("data/lakehouse/{name}")));
    let (constant, runs, report) = (stored("gold/gold_constant"), stored("_runs"), project.read("gold/gold.json"));

    project.write("models/total.sql", format!("\u{feff}{}\r\n", TOTAL.replace('\n', "\r\n")));
    project.ok(["run"]);
    assert!(stored("_runs") == runs && project.read("gold/gold.json") == report);

    write_cold_starts(&project, "b.csv", "second", &[30_000]);
    project.ok(["run", "results"]);
    assert_eq!(project.gold("gold_total"), [json!({"total_ms": 120_000})]);

    project.write("models/total.sql", "SELECT 'other' AS kind");
    project.benchlake(["verify"]).exits(1).says("gold.json");
    project.ok(["gold"]);
    assert_eq!(project.sql("SELECT * FROM gold_total"), [json!({"kind": "other"})]);
    assert!(stored("gold/gold_constant") == constant);
    project.ok(["run", "--rebuild"]);
    project.ok(["verify"]);
}

#[test]
fn a_broken_or_deleted_model_leaves_no_figures_and_a_broken_one_keeps_its_history() {
    let project = three_cold_starts();
    project.write("models/total.sql", TOTAL);
    project.write("models/twice.sql", "SELECT total_ms * 2 AS twice_ms FROM gold_total");
    project.ok(["run", "results"]);

    project.write("models/total.sql", TOTAL.replace("delay_ms", "dealy_ms"));
    for _ in 0..2 {
        let ran = project.benchlake(["run"]).exits(3);
        ran.says("models/total.sql: there is no column dealy_ms; did you mean delay_ms?").says("models/twice.sql");
    }
    assert!(!has_table(&project, "gold_total") && !has_table(&project, "gold_twice"));
    assert_eq!(crate::promises::lake::table(&project, "gold_total"), [""; 0], "as other tools read it");
    project.ok(["verify"]);
    project.benchlake(["run", "--rebuild"]).exits(3);
    project.ok(["maintain"]);

    project.write("models/total.sql", TOTAL);
    project.ok(["run"]);
    let first = project.ok(["sql", "--at", "1", "SELECT * FROM gold_twice", "--format", "csv"]);
    assert_eq!(first.stdout, "twice_ms\n180000\n");
    assert_eq!(project.gold("gold_twice"), [json!({"twice_ms": 180_000})]);
    std::fs::remove_file(project.path("models/total.sql")).unwrap();
    project.benchlake(["run"]).exits(3).says("models/twice.sql");
    assert!(!has_table(&project, "gold_total") && !has_table(&project, "gold_twice"));
    assert!(!project.path("data/lakehouse/gold/gold_total").exists());
    project.ok(["verify"]);
}

#[test]
fn each_mistake_names_its_file_and_the_rest_is_written() {
    let project = three_cold_starts();
    let mistakes = [
        ("a", "SELECT * FROM gold_b", "could not be built"),
        ("b", "SELECT * FROM gold_a", "models/a.sql → models/b.sql → models/a.sql"),
        ("itself", "SELECT * FROM gold_itself", "cycle"),
        ("coldstart_events", "SELECT 1", "built-in"),
        ("my model", "SELECT 1", "rename the file"),
        ("z/total", "SELECT 1", "models/total.sql makes gold_total already"),
        ("empty", "-- Later.", "empty"),
        ("write", "DROP TABLE gold_findings", "only SELECT"),
        ("clock", "SELECT now() AS t", "clock"),
        ("loaded", "SELECT max(ingested_at) AS t FROM bronze_ingest_log", "differs between builds"),
        ("span", "SELECT INTERVAL '1 day' AS d", "epoch"),
        ("checks/typo", "SELEC 1", "Line: 1"),
    ];
    project.write("models/total.sql", TOTAL);
    mistakes.iter().for_each(|(name, sql, _)| project.write(&format!("models/{name}.sql"), sql));
    let ran = project.benchlake(["run", "results"]).exits(3);
    for (name, _, cause) in mistakes {
        let prefix = format!("error: models/{name}.sql: ");
        assert!(
            ran.stderr.lines().any(|line| line.starts_with(&prefix) && line.contains(cause)),
            "{name}: {}",
            ran.stderr
        );
    }
    assert_eq!((project.gold("gold_coldstart_events").len(), project.gold("gold_total").len()), (3, 1));
}

#[test]
fn a_check_with_rows_fails_every_run_and_shows_them() {
    let project = three_cold_starts();
    let check = "-- No start is slow.\nSELECT endpoint_id, delay_ms FROM gold_coldstart_events WHERE delay_ms > 60000";
    project.write("models/checks/fast.sql", check);
    project.ok(["run", "results"]).says("1 passed");
    write_cold_starts(&project, "b.csv", "second", &[61_234]);
    for _ in 0..2 {
        project.benchlake(["run", "results"]).exits(1).says("models/checks/fast.sql failed").says("61234");
    }
    assert!(project.read("gold/gold_report.md").contains("second, delay_ms: 61234"));
    project.ok(["silver"]);
    std::fs::remove_file(project.path("models/checks/fast.sql")).unwrap();
    project.ok(["run"]);
}

#[test]
fn reports_do_not_depend_on_threads_or_the_order_of_arrival() {
    let from = "FROM bronze_pulse_coldstart_requests";
    let models = [
        format!("SELECT sum(delay_ms / 7) AS s, avg(1 / delay_ms) AS a, stddev(sqrt(delay_ms)) AS d {from}"),
        format!(
            "SELECT cycle % 3 AS k, sum(delay_ms / 7) AS s, first(delay_ms) AS f, list(endpoint_id) AS l {from} GROUP BY 1"
        ),
        format!(
            "SELECT delay_ms, row_number() OVER (ORDER BY cycle) AS n, sum(delay_ms / 7) OVER (ORDER BY cycle) AS s {from}"
        ),
        format!("SELECT DISTINCT ON (cycle) delay_ms {from} ORDER BY cycle LIMIT 9"),
        format!("SELECT endpoint_id, CAST(CAST(ts_utc AS TIMESTAMP) AS DATE) AS day {from} LIMIT 3"),
    ];
    let mut rng = fastrand::Rng::with_seed(3);
    let delays: Vec<Vec<u64>> = (0..3).map(|_| (0..150).map(|_| rng.u64(1..1 << 30)).collect()).collect();
    let reports = [("1", [0, 1, 2]), ("4", [2, 0, 1])].map(|(threads, order)| {
        let project = Project::new();
        for file in order {
            write_cold_starts(&project, &format!("{file}.csv"), &format!("e{file}"), &delays[file]);
            project.ok(["land", "results"]);
            project.ok(["bronze"]);
        }
        models.iter().enumerate().for_each(|(at, sql)| project.write(&format!("models/m{at}.sql"), sql));
        crate::support::Ran::of(project.command(["gold"]).env("POLARS_MAX_THREADS", threads)).exits(0);
        let exact = delays.iter().flatten().sum::<u64>() as f64 / 7.0;
        assert!((project.gold("gold_m0")[0]["s"].as_f64().unwrap() / exact - 1.0).abs() < 1e-15);
        files_in(&project.path("gold"))
    });
    assert!(reports[0] == reports[1]);
}

#[test]
fn a_credential_in_a_model_is_written_nowhere() {
    let project = three_cold_starts();
    let token = format!("hf_{}", "aB3xQ9".repeat(6));
    project.write("models/leak.sql", format!("-- Fetched with {token}\nSELECT '{token}' AS t"));
    project.ok(["run", "results"]);
    let written = files_in(&project.path("data")).into_iter().chain(files_in(&project.path("gold")));
    assert_eq!(written.filter(|(_, bytes)| String::from_utf8_lossy(bytes).contains(&token)).count(), 0);
    assert_ne!(project.sql("SELECT t FROM gold_leak")[0]["t"], token);
}
