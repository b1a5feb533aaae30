use serde_json::{Value, json};

use crate::sql::{three_cold_starts, write_cold_starts};
use crate::support::Project;

const SLOWEST: &str = "SELECT max(delay_ms) AS ms FROM gold_coldstart_events";

/// Run 1 loads a file; run 2 replaces it and adds another; run 3 has a new seed and a new model.
fn three_runs() -> Project {
    let project = three_cold_starts();
    project.ok(["run", "results"]);
    write_cold_starts(&project, "a.csv", "first", &[10_000, 25_000, 70_000]);
    write_cold_starts(&project, "b.csv", "second", &[30_000]);
    project.ok(["run", "results"]);
    project.ok(["run", "results"]);
    project.write("seeds/tags.csv", "path,key,value\n**/b.csv,commit,abc\n");
    project.write("models/slowest.sql", SLOWEST);
    project.ok(["run"]);
    project
}

fn history(project: &Project, args: &[&str]) -> Value {
    serde_json::from_str(&project.ok([&["history", "--json"], args].concat()).stdout).unwrap()
}

fn slowest_at(project: &Project, moment: &str) -> String {
    project.ok(["sql", SLOWEST, "--at", moment, "--format", "csv"]).stdout
}

#[test]
fn runs_are_listed_with_what_they_took_in() {
    let project = three_runs();
    let listed = history(&project, &[]);
    let of_each = |pointer: &str| -> Value {
        listed["runs"].as_array().unwrap().iter().map(|run| run.pointer(pointer).unwrap().clone()).collect()
    };
    assert_eq!(of_each("/files_added/first"), json!([["results/a.csv"], ["results/b.csv"], []]));
    assert_eq!(of_each("/files_replaced/count"), json!([0, 1, 0]));
    assert_eq!(of_each("/seeds_changed"), json!([[], [], ["seeds/tags.csv"]]));
    assert_eq!(of_each("/models_changed"), json!([[], [], ["models/slowest.sql"]]));
    assert_eq!(of_each("/rows/gold_coldstart_events"), json!([3, 4, 4]));
    project.ok(["history"]).says("1 file replaced: results/a.csv").says("seeds/tags.csv");
}

#[test]
fn a_run_shows_the_figures_that_it_moved() {
    let project = three_runs();
    let run = history(&project, &["2"]);
    let events =
        run["gold"].as_array().unwrap().iter().find(|moves| moves["table"] == "gold_coldstart_events").unwrap();
    let changes = events["changes"].as_array().unwrap();
    let delays = changes.iter().filter(|change| change["column"] == "delay_ms");
    let delays: Value = delays.map(|change| json!([change["before"], change["after"]])).collect();
    assert_eq!(delays, json!([[20_000, 25_000], [60_000, 70_000]]));
    assert_eq!(changes.iter().filter(|change| change["change"] == "added").count(), 1);
    project.ok(["history", "2"]).says("delay_ms_p50").says("25000");
    project.benchlake(["history", "9"]).exits(3).says("no run 9");
}

#[test]
fn a_query_reads_the_tables_as_a_run_left_them() {
    let project = three_runs();
    let first_time = history(&project, &["1"])["finished_at"].as_str().unwrap().to_owned();
    assert_eq!([slowest_at(&project, "1"), slowest_at(&project, &first_time)], ["ms\n60000\n"; 2]);
    assert_eq!([slowest_at(&project, "2"), slowest_at(&project, "2999-01-01")], ["ms\n70000\n"; 2]);
    project.benchlake(["sql", "SELECT * FROM gold_slowest", "--at", "2"]).exits(3).says("no table gold_slowest");
    project.benchlake(["sql", SLOWEST, "--at", "2001-01-01 12:00"]).exits(3).says("no run had finished");
    project.benchlake(["sql", SLOWEST, "--at", "yesterday"]).exits(2);

    project.ok(["maintain", "--retain", "0s"]);
    for moment in ["1", &first_time] {
        project.benchlake(["sql", SLOWEST, "--at", moment]).exits(3).says("`benchlake maintain`");
    }
    assert_eq!(slowest_at(&project, "2999-01-01"), "ms\n70000\n");
    project.ok(["history"]);
}
