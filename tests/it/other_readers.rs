//! Readers that share none of our code must get our numbers.

use crate::demo;
use crate::sql::{run_script, three_cold_starts, write_cold_starts};
use crate::support::files_in;

#[test]
#[ignore = "needs Python"]
fn python_the_examples_of_the_querying_page_give_our_numbers() {
    let project = demo::built();
    run_script(&project, "querying_page.py");
    run_script(&project, "other_readers.py");
}

#[test]
#[ignore = "needs Python"]
fn python_after_an_overwrite_a_new_schema_and_a_checkpoint() {
    let project = three_cold_starts();
    project.write("models/own.sql", "SELECT count(*) AS n FROM gold_coldstart_events");
    project.ok(["run", "results"]);
    write_cold_starts(&project, "a.csv", "first", &[11_000, 22_000]);
    write_cold_starts(&project, "b.csv", "second", &[33_000]);
    let own = "SELECT CAST(request_ts_utc AS DATE) AS day, list(endpoint_id) AS endpoints, avg(delay_ms) AS n \
               FROM gold_coldstart_events GROUP BY day";
    project.write("models/own.sql", own);
    project.ok(["run", "results"]);
    run_script(&project, "other_readers.py");

    project.ok(["maintain", "--retain", "0s"]);
    let log = files_in(&project.path("data/lakehouse/gold/gold_coldstart_events/_delta_log"));
    assert!(log.contains_key("_last_checkpoint") && !log.contains_key("00000000000000000000.json"));
    write_cold_starts(&project, "c.csv", "third", &[44_000]);
    project.ok(["run", "results"]);
    run_script(&project, "other_readers.py");
}
