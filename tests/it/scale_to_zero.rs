//! `plan --traffic`. The model is held to theory in `src/scale_to_zero/tests.rs`.

use serde_json::{Value, json};

use crate::coldstart::{pulse_csv, request};
use crate::loadtest_support::{assert_has, assert_rows, vllm};
use crate::support::{Project, corpus};

/// Ten cold starts of 60 s on each of two GPUs, of which only the A40 has a price.
fn measured() -> Project {
    let project = Project::new();
    for (name, gpu) in [("priced", "A40"), ("unpriced", "L4")] {
        let starts = (0..10).map(|minute| request(minute * 120 + u32::from(gpu == "L4"), gpu, "cold", 60_000));
        project.write(&format!("in/{name}.csv"), pulse_csv(starts));
    }
    project.write("seeds/tags.csv", "path,key,value\nin/priced.csv,price_per_hr_usd,2\n");
    project
}

#[track_caller]
fn answer(project: &Project, args: &str) -> Value {
    serde_json::from_str(&project.ok(["plan", "--json"].into_iter().chain(args.split(' '))).stdout).unwrap()
}

fn estimates(answer: &Value) -> &[Value] {
    answer["scale_to_zero"].as_array().unwrap()
}

/// A cycle has `0.2 + e` requests, of which 1.2 wait. For 5% it must have 24: `exp(T / 300 s)` is 23.8 at 950.9 s.
#[test]
fn a_rate_gives_the_figures_of_theory() {
    let project = measured();
    let found = answer(&project, "in --traffic 12/h");
    let cycle = 0.2 + std::f64::consts::E;
    let expected = json!([{
        "cold_starts_per_day": 288.0 / cycle, "cold_share": 1.2 / cycle, "billed_share": 1.0 - 1.0 / cycle,
        "usd_per_day": 48.0 * (1.0 - 1.0 / cycle), "usd_per_day_always_on": 48.0, "wait_s_mean": 55.0, "cheapest_idle_s": 951.0,
    }]);
    assert_rows(estimates(&found), expected);
    assert_rows(found["left_out"].as_array().unwrap(), json!([{"lacks": "price"}]));

    project.ok(["plan", "in", "--traffic", "12/h"]).says("always on, for $48.00 a day").says("want of a price");
    project.ok(["plan", "in", "--traffic", "1/h", "--max-cold-share", "50%"]).says("to zero after 42m 6s");
    let both = answer(&project, "in --traffic 0.2/min --gpu-price 1 --idle 0s --max-cold-share 1");
    let at_once = json!({"cold_share": 1.0, "usd_per_day": 24.0 / 6.0, "cheapest_idle_s": 0.0});
    assert_rows(estimates(&both), json!([at_once, at_once]));
    assert_rows(
        estimates(&answer(&project, "in --traffic 1/h --gpu-price 1 --where gpu_label=L4")),
        json!([{"gpu_model": "L4"}]),
    );
}

/// One request an hour always finds the replica off, unless it stays for an hour.
#[test]
fn a_file_of_request_times_is_played() {
    let project = measured();
    let times: String =
        (0..48).map(|hour| format!("2026-03-{:02} {:02}:00:00,chat\n", 1 + hour / 24, hour % 24)).collect();
    project.write("requests.csv", format!("Timestamp,route\n{times}"));
    let found = answer(&project, "in --traffic requests.csv");
    let expected =
        json!({"cold_starts_per_day": 24.0, "cold_share": 1.0, "billed_share": 0.1, "cheapest_idle_s": 3600.0});
    assert_has(&estimates(&found)[0], expected);
}

#[test]
fn hits_count_among_the_starts_but_are_not_enough() {
    let project = Project::new();
    let starts = [("A40", 500), ("A40", 99_500), ("L4", 700)];
    project
        .write("in/starts.csv", pulse_csv((0..).zip(starts).map(|(at, (gpu, ms))| request(at * 200, gpu, "cold", ms))));
    let found = answer(&project, "in --traffic 1/h --gpu-price 1");
    assert_rows(estimates(&found), json!([{"gpu_model": "A40", "n_boots": 1, "n_hits": 1, "boot_s_mean": 50.0}]));
    assert_rows(found["left_out"].as_array().unwrap(), json!([{"lacks": "full_boot"}]));
}

#[test]
fn what_cannot_be_answered_says_why() {
    let project = measured();
    project.benchlake(["plan", "in", "--traffic", "12"]).exits(2).says("no rate with its unit");
    project.benchlake(["plan", "in", "--idle", "1m"]).exits(2).says("--traffic");
    project.write("hours.csv", "hour,requests\n9,some\n");
    project
        .benchlake(["plan", "in", "--traffic", "hours.csv"])
        .exits(2)
        .says("hours.csv: line 2: `some` is not a number");
    project.write("run.json", vllm(json!({})).to_string());
    project.benchlake(["plan", "run.json", "--traffic", "1/s"]).exits(3).says("no cold start or boot was measured");
}

#[test]
#[ignore = "reads ../shared"]
fn corpus_baked_weights_have_the_best_median_and_cost_more() {
    let project = Project::new();
    project.copy_in(&corpus("runpod-seeds"), "seeds");
    project.write("benchlake.toml", include_str!("../../benchlake.toml"));
    let source = corpus("runpod");
    let found = answer(
        &project,
        &format!("{} --traffic 2/h --where engine=emberserve --where model=Qwen3-8B", source.display()),
    );
    let figure = |at: usize, key: &str| estimates(&found)[at][key].as_f64().unwrap();
    assert_rows(
        estimates(&found),
        json!([{"system": "baked", "boot_s_p50": 17.156}, {"system": "fetched", "boot_s_p50": 37.891}]),
    );
    assert_eq!([figure(0, "boot_s_mean").round(), figure(1, "boot_s_mean").round()], [95.0, 52.0]);
    assert!(figure(0, "usd_per_day") > figure(1, "usd_per_day"));
}
