//! `changes`, and `compare` against the latest runs. The error rates are measured in `src/changes/simulation.rs`.

use serde_json::{Value, json};

use crate::coldstart::HEADER;
use crate::loadtest_support::{assert_has, assert_rows, findings, vllm, with};
use crate::support::Project;

/// About 1%, and 0 on average over any six nights.
fn ripple(night: usize) -> f64 {
    [1.0, 1.01, 0.99, 1.012, 0.995, 0.993][night % 6]
}

/// One run that ends at noon on that day of March. `slower` multiplies its TPOT.
fn run(night: usize, rate: usize, slower: f64) -> Value {
    vllm(json!({
        "date": format!("202603{night:02}-12{rate:02}00"), "request_rate": rate, "request_throughput": rate,
        "median_tpot_ms": (10 + rate) as f64 * slower * ripple(night + rate), "median_ttft_ms": 40.0 * ripple(2 * night + 1),
    }))
}

/// Nights from 1, each with a commit and three loads.
pub fn nightly(nights: usize, each: impl Fn(usize, usize) -> Value) -> Project {
    let project = Project::new();
    for night in 1..=nights {
        for rate in [2, 4, 8] {
            let result = with(json!({"commit": format!("c{night}")}), each(night, rate));
            project.write(&format!("nightly/night{night}/rate{rate}.json"), result.to_string());
        }
    }
    project
}

pub fn slower_from(first: usize, factor: f64) -> impl Fn(usize, usize) -> Value {
    move |night, rate| run(night, rate, if night >= first { factor } else { 1.0 })
}

#[track_caller]
fn answer(project: &Project, args: &str, code: i32) -> Value {
    serde_json::from_str(&project.benchlake(args.split(' ').chain(["--json"])).exits(code).stdout).unwrap()
}

fn changes(answer: &Value) -> &[Value] {
    answer["changes"].as_array().unwrap()
}

#[test]
fn a_slowdown_is_laid_at_its_commit_and_fails_the_check_until_it_is_accepted() {
    let project = nightly(30, slower_from(19, 1.06));
    let bare = answer(&project, "changes nightly --fail-on regressed", 1);
    let step = json!({
        "model": "small", "metric": "tpot_ms_p50", "direction": "regressed", "change": 0.06, "last_before": "c18",
        "first_after": "c19", "n_before": 18, "n_after": 12, "status": "stands", "is_at_all_loads": true,
    });
    assert_rows(changes(&bare), json!([step]));

    project.ok(["run", "nightly"]);
    assert_rows(&project.gold("gold_changes"), json!([step]));
    let message = "median TPOT rose 6.0% between c18 and c19, and has not recovered";
    assert_rows(&findings(&project, "performance_changed"), json!([{"severity": "warning", "message": message}]));
    project.ok(["changes"]).says("nightly/night19/rate2.json");
    project.ok(["trace", "gold_changes", "metric=tpot_ms_p50"]).says("nightly/night18/rate8.json");
    assert!(changes(&answer(&project, "changes --threshold 10% --fail-on regressed", 0)).is_empty());

    let seed = "rule,source_file,reason\nperformance_changed,nightly/night19/rate2.json,a safer kernel\n";
    project.write("seeds/accepted_findings.csv", seed);
    project.ok(["run", "--strict"]);
    assert_has(&changes(&answer(&project, "changes --fail-on regressed", 0))[0], json!({"status": "accepted"}));
    assert!(findings(&project, "performance_changed").is_empty());
}

#[test]
fn a_regression_that_was_undone_passes() {
    let project = nightly(18, |night, rate| run(night, rate, if (7..13).contains(&night) { 1.25 } else { 1.0 }));
    let expected = json!([
        {"direction": "regressed", "change": 0.25, "first_after": "c7", "status": "recovered", "recovered_at": "c13"},
        {"direction": "improved", "change": -0.2, "first_after": "c13"},
    ]);
    assert_rows(changes(&answer(&project, "changes nightly --fail-on regressed", 0)), expected);
}

#[test]
fn without_commits_a_change_has_dates_and_a_night_may_cross_midnight() {
    let project = Project::new();
    for night in 1..=12 {
        for (rate, date) in [(2, format!("202603{night:02}-235000")), (4, format!("202603{:02}-001000", night + 1))] {
            let result = with(slower_from(7, 1.2)(night, rate), json!({"date": date}));
            project.write(&format!("in/{date}.json"), result.to_string());
        }
    }
    let expected = json!([{"last_before": "2026-03-06", "first_after": "2026-03-07", "n_before": 6, "n_after": 6}]);
    assert_rows(changes(&answer(&project, "changes in", 0)), expected);
}

#[test]
fn a_date_in_the_path_places_a_run_that_has_none() {
    let project = Project::new();
    for night in 1..=12 {
        let result = with(slower_from(7, 1.2)(night, 2), json!({"date": null, "duration": 60 + night}));
        project.write(&format!("in/2026-04-{night:02}/result.json"), result.to_string());
    }
    assert_rows(changes(&answer(&project, "changes in", 0)), json!([{"first_after": "2026-04-07"}]));
}

#[test]
fn numbered_builds_are_nights_of_one_system() {
    for folder in [|night: usize| format!("build-{}", 4410 + 3 * night), |night: usize| format!("{night:03}")] {
        let project = Project::new();
        for (night, rate) in (1..=12).flat_map(|night| [(night, 2), (night, 4)]) {
            let result = slower_from(7, 1.2)(night, rate);
            project.write(&format!("in/{}/rate{rate}.json", folder(night)), result.to_string());
        }
        assert_rows(changes(&answer(&project, "changes in", 0)), json!([{"first_after": "2026-03-07"}]));
    }
}

#[test]
fn other_hardware_is_another_system() {
    let gpu = |night| json!({"gpu_model": if night < 9 { "H100" } else { "A100" }});
    let project = nightly(16, |night, rate| with(slower_from(9, 1.5)(night, rate), gpu(night)));
    let found = answer(&project, "changes nightly --fail-on regressed", 0);
    assert!(changes(&found).is_empty());
    assert_rows(found["histories"].as_array().unwrap(), json!([{"n_nights": 8, "is_judged": true}, {"n_nights": 8}]));
}

#[test]
fn a_bad_last_night_is_too_early_to_call() {
    let project = nightly(12, slower_from(12, 1.5));
    project.ok(["changes", "nightly", "--fail-on", "regressed"]).says("Too early to call: median TPOT is +4");
}

#[test]
fn runs_that_begin_to_fail_are_a_regression_however_fast_they_look() {
    let project = nightly(12, |night, rate| match (night, rate) {
        (7.., 8) => with(
            run(night, rate, 0.5),
            json!({"completed": 300, "total_input_tokens": 120_000, "total_output_tokens": 30_000}),
        ),
        _ => run(night, rate, 1.0),
    });
    let expected = json!([{"metric": "failed_share", "direction": "regressed", "change": 0.5, "loads": ["rate 8"]}]);
    assert_rows(changes(&answer(&project, "changes nightly --fail-on regressed", 1)), expected);
}

#[test]
fn cold_starts_and_boots_have_histories_too() {
    let project = Project::new();
    let mut csv = format!("{HEADER}\n");
    for day in 1..=12 {
        let slower = if day >= 7 { 1.5 } else { 1.0 };
        for cycle in 0..3 {
            let delay = (40_000.0 * slower * ripple(day + cycle)).round();
            let time = format!("2026-03-{day:02}T10:{cycle}0:00+00:00");
            csv += &format!("{time},ep,A40,acme/m,cold,{cycle},0,{},{delay},1000,COMPLETED,32\n", delay + 1000.0);
        }
        let line = |second: usize, text: &str| {
            format!("2026-03-{day:02}T09:00:{second:02}Z INFO 03-{day:02} 09:00:{second:02} {text}\n")
        };
        let log = line(0, "[api_server.py:1] vLLM API server version 0.11.0")
            + &line(
                9,
                &format!(
                    "[gpu_model_runner.py:2] Model loading took 1.0 GiB and {} seconds",
                    8.0 * slower * ripple(day)
                ),
            )
            + &line(30, "[api_server.py:3] Starting vLLM API server 0 on http://127.0.0.1:8000");
        project.write(&format!("in/boot{day}.log"), log);
    }
    project.write("in/results.csv", csv);
    let expected = json!([
        {"kind": "cold_start", "metric": "delay_ms", "change": 0.5, "first_after": "2026-03-07"},
        {"kind": "boot", "metric": "model_load_s", "change": 0.5, "last_before": "2026-03-06"},
    ]);
    assert_rows(changes(&answer(&project, "changes in", 0)), expected);
}

#[test]
fn a_study_of_one_day_says_what_a_history_takes() {
    let project = nightly(2, slower_from(2, 2.0));
    project.ok(["changes", "nightly", "--fail-on", "regressed"]).says("long enough to judge");
}

#[test]
fn the_latest_runs_since_the_last_change_are_a_base() {
    let project = nightly(18, slower_from(13, 1.3));
    project.write("nightly/other.json", vllm(json!({"model_id": "demo/large"})).to_string());
    project.ok(["run", "nightly"]);
    for (name, slower, rates) in [("same", 1.3, &[2, 4, 8][..]), ("worse", 1.6, &[2, 4, 8]), ("crashed", 1.3, &[2, 4])]
    {
        for &rate in rates {
            project.write(&format!("{name}/rate{rate}.json"), run(24, rate, slower).to_string());
        }
    }
    let setups = |answer: Value| answer["compared"].as_array().unwrap().clone();
    let same = json!({"verdict": "unchanged", "n_base": 6, "n_new": 1});
    assert_rows(&setups(answer(&project, "compare last:10 same", 0)), json!([same, same, same]));
    assert_has(&setups(answer(&project, "compare last:4 worse", 1))[0], json!({"verdict": "regressed", "n_base": 4}));
    assert_has(&setups(answer(&project, "compare last:10 commit=c18", 0))[0], json!({"n_base": 5, "n_new": 1}));
    assert_rows(
        answer(&project, "compare last:10 crashed", 1)["missing"].as_array().unwrap(),
        json!([{"setup": "rate 8"}]),
    );
    project.benchlake(["compare", "same", "last:3"]).exits(2).says("can only be BASE");
    project.benchlake(["compare", "last:0", "same"]).exits(2).says("takes a number of runs");
}
