//! A seed row is applied, or reported with its line.

use serde_json::json;

use crate::coldstart::{cells, pulse_csv, request, series_json};
use crate::support::Project;

const OVERRIDES: &str = "seeds/coldstart_request_overrides.csv";

fn project() -> Project {
    let project = Project::new();
    project.write("in/a.csv", pulse_csv([request(0, "small", "cold", 9000), request(1, "small", "cold", 8000)]));
    project.write("seeds/gpu_labels.csv", "gpu_label,gpu_model,price_per_hr_usd\nsmall,L4,0.4\nbig,H200,4\n");
    project
}

fn gpus(project: &Project) -> serde_json::Value {
    cells(&project.gold("gold_coldstart_events"), "gpu_model")
}

#[test]
fn an_override_that_misses_is_reported_unless_its_endpoint_is_absent() {
    let project = project();
    let rows = "endpoint_id,ts_utc,gpu_label\nep,2026-03-04 05:00:01-05:00,big\nelsewhere,2026-03-04T10:00:00Z,big\n";
    project.write(OVERRIDES, rows);
    project.ok(["run", "in", "--strict"]);
    assert_eq!(gpus(&project), json!([["L4"], ["H200"]]));

    project.write(OVERRIDES, format!("{rows}ep,2026-03-04T10:00:09Z,big\n"));
    let complaint = "line 4: endpoint ep at 2026-03-04T10:00:09Z matches no request";
    project.benchlake(["run", "in", "--strict"]).exits(1).says(complaint);
    assert!(project.read("gold/gold_report.md").contains(complaint));
    assert_eq!(gpus(&project), json!([["L4"], ["H200"]]));
}

#[test]
fn an_override_fits_copies_of_one_request_but_not_two_requests_in_two_files() {
    let project = project();
    project.write("in/b.csv", pulse_csv([request(0, "small", "cold", 9000), request(1, "small", "cold", 7000)]));
    project
        .write(OVERRIDES, "endpoint_id,ts_utc,gpu_label\nep,2026-03-04T10:00:00Z,big\nep,2026-03-04T10:00:01Z,big\n");
    project.ok(["run", "in"]).says("line 3: endpoint ep at 2026-03-04T10:00:01Z fits 2 files (in/a.csv, in/b.csv)");
    assert_eq!(gpus(&project), json!([["H200"], ["L4"], ["L4"]]));
}

#[test]
fn a_run_note_must_fit_one_run_of_one_file() {
    let project = Project::new();
    project.write("in/a.json", series_json("s", &[9000, 9001]));
    project.write("in/b.json", series_json("s", &[9002]));
    project
        .write("seeds/coldstart_run_notes.csv", "series_label,run_index,host_state\ns,0,x\ns,1,y\ns,2,z\nother,0,z\n");
    let ran = project.benchlake(["run", "in", "--strict"]).exits(1);
    let ran = ran.says("line 2: run 0 of series s fits 2 files").says("line 4: run 2 of series s matches no request");
    assert!(!ran.stderr.contains("series other"));
    assert_eq!(cells(&project.gold("gold_coldstart_events"), "host_state"), json!([["unknown"], ["y"], ["unknown"]]));
}

#[test]
fn rows_that_contradict_each_other_are_both_left_out() {
    let project = project();
    project.write("seeds/gpu_labels.csv", "gpu_label,gpu_model\nsmall,L4\n# the other one\nsmall,T4\n");
    project.benchlake(["run", "in", "--strict"]).exits(1).says("line 4: small already has a row, on line 2");
    assert_eq!(gpus(&project), json!([["not captured"], ["not captured"]]));
}

#[test]
fn a_seed_from_a_european_spreadsheet_gives_the_same_price_and_a_slip_in_its_header_is_named() {
    let project = project();
    project.write(
        "seeds/gpu_labels.csv",
        "\u{feff}GPU prices;;\r\n;;\r\nPrice per hr USD;GPU Label;GPU modle\r\n0,4;small\r\n",
    );
    project.ok(["run", "in", "--strict"]).says("column `GPU modle` is not used; is it gpu_model?");
    assert_eq!(cells(&project.gold("gold_cost_per_job"), "price_per_hr_usd n"), json!([[0.4, 2]]));
}

#[test]
fn non_breaking_spaces_and_cr_line_ends_are_spaces_and_line_ends() {
    let project = project();
    project.write("seeds/gpu_labels.csv", "gpu_label,gpu_model\r#\u{a0}a comment\rsmall,RTX\u{a0}4090\nbig,H200\r\n");
    project.ok(["run", "in", "--strict"]);
    assert_eq!(gpus(&project), json!([["RTX 4090"], ["RTX 4090"]]));
}
