//! Requests joined to the boots that they waited for.

use std::fs;

use chrono::TimeDelta;
use chrono_tz::UTC;
use serde_json::{Value, json};

use crate::logs::{DOCKER, EXPORT, Lines, assert_cells, render, vllm_boot};
use crate::support::{Project, corpus};

const ANATOMY: &str = "gold_coldstart_anatomy";
const OVERRIDES: &str = "seeds/coldstart_request_overrides.csv";

fn anatomy(project: &Project) -> Vec<Value> {
    let rows = project.gold(ANATOMY);
    for row in &rows {
        let parts = ["before_launch", "startup", "model_load", "warmup", "engine_boot", "handover", "unexplained"];
        let parts = parts.map(|part| row[format!("{part}_s")].as_f64().unwrap_or(0.0));
        assert!(parts.iter().all(|seconds| *seconds >= 0.0), "{row:#}");
        assert_cells(row, &json!({"total_s": parts.iter().sum::<f64>()}));
    }
    rows
}

fn mismatches(project: &Project) -> Vec<Value> {
    project.gold("gold_findings").into_iter().filter(|row| row["rule"] == "gpu_label_mismatch").collect()
}

#[test]
#[ignore = "reads ../shared"]
fn the_mislabelled_run_is_found_and_its_suggested_rows_settle_it() {
    let (series, pulse) = (corpus("runpod/emberserve"), corpus("runpod/pulse"));
    let project = Project::seeded();
    fs::remove_file(project.path(OVERRIDES)).unwrap();
    project.ok(["run".as_ref(), series.as_os_str(), pulse.as_os_str()]);

    let rows = anatomy(&project);
    let with = |total_s: f64| rows.iter().find(|row| row["total_s"] == total_s).unwrap();
    assert_eq!(["timeline", "log"].map(|from| rows.iter().filter(|row| row["explained_by"] == from).count()), [15, 5]);
    // The sixth log's job failed.
    assert!(rows.iter().all(|row| row["total_s"] != 311.157));
    // The harness's phases sum to 92.087 s, as they start when the client sent the request.
    let timed = json!({"before_launch_s": 68.71 - (92.087 - 91.731), "startup_s": 2.432, "engine_boot_s": 18.731, "handover_s": 2.214});
    assert_cells(with(91.731), &timed);
    let logged = json!({
        "joined_by": "time", "worker_id": "m4hstld1pdv8v6", "log_line": 10, "model_load_s": 50.969, "warmup_s": 56.34,
        "startup_s": 62.778, "handover_s": 5.55, "before_launch_s": 257.952 - 170.087 - 5.55,
    });
    assert_cells(with(257.952), &logged);

    let found = mismatches(&project);
    assert_eq!(found.len(), 1, "{found:#?}");
    assert!(found[0]["message"].as_str().unwrap().contains("24 GiB, but the request's worker logged 44.42 GiB"));
    let (advice, seed_rows) = found[0]["suggestion"].as_str().unwrap().split_once('\n').unwrap();
    assert!(advice.contains("48GB-1.22, 48GB-A40-1.22"), "{advice}");
    let times = Vec::from_iter(seed_rows.lines().map(|row| row.split(',').nth(1).unwrap()));
    assert_eq!(times, ["07", "09", "11"].map(|second| format!("2026-09-23T19:53:{second}+00:00")));

    project.write(OVERRIDES, format!("endpoint_id,ts_utc,gpu_label,evidence,note,source\n{seed_rows}\n"));
    project.ok(["run", "--strict"]);
    assert_eq!(mismatches(&project), [] as [Value; 0]);
}

/// A boot of 100 s from 20 s past the hour, whose worker takes a job 4 s later.
fn boot_with_job(hour: u32) -> Lines {
    let mut lines = vllm_boot(&format!("2026-06-01T{hour:02}:00:20Z"), UTC);
    lines.push((lines.last().unwrap().0 + TimeDelta::seconds(4), "Jobs in queue: 1".into()));
    lines
}

#[test]
fn a_log_joins_by_time_only_if_the_match_is_unique_and_nothing_contradicts_it() {
    let project = Project::new();
    let mut csv = "ts_utc,endpoint_id,gpu,model,kind,cycle,req,wall_ms,delay_ms,exec_ms,status,prompt_tokens,\
                   completion_tokens,finish_reason,text,workers_before,error\n"
        .to_owned();
    let mut request = |hour: u32, endpoint: &str, model: &str, delay_s: u32| {
        let (wall_ms, delay_ms) = (delay_s * 1000 + 1000, delay_s * 1000);
        csv += &format!(
            "2026-06-01T{hour:02}:02:05+00:00,{endpoint},g,{model},cold,{hour},0,{wall_ms},{delay_ms},1000,COMPLETED,1,1,stop,,,\n"
        );
    };
    let log = |name: &str, text: String| project.write(&format!("in/{name}.log"), text);
    request(1, "plain", "Demo/M", 124);
    log("plain", render(&boot_with_job(1), DOCKER));
    request(2, "saved_twice", "demo/m", 124);
    log("saved_twice_a", render(&boot_with_job(2), DOCKER));
    log("saved_twice_b", render(&boot_with_job(2), EXPORT));
    request(3, "other_model", "demo/other", 124);
    log("other_model", render(&boot_with_job(3), DOCKER));
    request(4, "two_requests_a", "demo/m", 124);
    request(4, "two_requests_b", "demo/m", 123);
    log("two_requests", render(&boot_with_job(4), DOCKER));
    request(5, "two_boots", "demo/m", 124);
    log("two_boots_a", render(&boot_with_job(5), DOCKER));
    log("two_boots_b", render(&boot_with_job(5), DOCKER).replace("30.000000", "31.000000"));
    request(6, "no_job_logged", "demo/m", 124);
    log("no_job_logged", render(&vllm_boot("2026-06-01T06:00:20Z", UTC), EXPORT));
    request(7, "launched_before_the_request", "demo/m", 60);
    log("launched_before_the_request", render(&boot_with_job(7), DOCKER));
    project.write("in/results.csv", csv);
    project.ok(["run", "in", "--strict"]);

    let rows = anatomy(&project);
    assert_eq!(Vec::from_iter(rows.iter().map(|row| &row["endpoint_id"])), ["plain", "saved_twice"]);
    let parts = json!({"before_launch_s": 20, "startup_s": 20, "model_load_s": 30, "warmup_s": 50, "handover_s": 4});
    assert_cells(&rows[0], &parts);
    assert_cells(&rows[1], &json!({"joined_by": "time", "worker_id": "w1", "unexplained_s": 0}));
}

#[test]
fn an_undated_request_joins_by_worker_id_and_leaves_its_first_part_unexplained() {
    let project = Project::new();
    let run = |worker: &str| {
        let request =
            |delay_ms| json!({"status": 200, "ok": true, "delay_ms": delay_ms, "execution_ms": 9, "worker_id": worker});
        json!({"cold": request(130_000), "warm": request(10)})
    };
    let runs = ["w1", "booted_twice", "no_log"].map(run);
    project.write("in/series.json", json!({"kind": "serverless_coldstart", "label": "s", "runs": runs}).to_string());
    project.write("in/once.log", render(&boot_with_job(1), EXPORT));
    project.write(
        "in/twice.log",
        render(&[boot_with_job(2), boot_with_job(3)].concat(), EXPORT).replace("w1", "booted_twice"),
    );
    project.ok(["run", "in"]);

    let rows = anatomy(&project);
    assert_eq!(rows.len(), 1, "{rows:#?}");
    assert_cells(&rows[0], &json!({"joined_by": "worker_id", "before_launch_s": null, "unexplained_s": 26}));
}
